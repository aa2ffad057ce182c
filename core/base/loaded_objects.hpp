// The executable and the libraries of this process, in the loader's order.
#pragma once

#include <link.h>

#include <string>
#include <vector>

namespace kernmark {

// The visitor runs under the loader's lock, and returns whether to go on.
template <class Visit>
void for_each_loaded_object(Visit visit) {
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* data) { return (*static_cast<Visit*>(data))(*info) ? 0 : 1; },
      &visit);
}

// The executable's name is empty.
inline std::vector<std::string> loaded_files() {
  std::vector<std::string> files;
  for_each_loaded_object([&](const dl_phdr_info& object) {
    files.emplace_back(object.dlpi_name);
    return true;
  });
  return files;
}

}  // namespace kernmark
