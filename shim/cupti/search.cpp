#include "shim/cupti/search.hpp"

#include <glob.h>
#include <sys/auxv.h>

#include <algorithm>
#include <cstdlib>

#include "core/base/loaded_objects.hpp"

namespace kernmark::recording {
namespace {

using Paths = std::vector<std::string>;

// The releases whose records the recorder knows.
constexpr int kOldestRelease = 12;
constexpr int kNewestRelease = 13;

void add_new(Paths& paths, const std::string& path) {
  if (std::ranges::find(paths, path) == paths.end()) paths.push_back(path);
}

// Only `pattern` may hold wildcards. Later versions come first.
void add_matches(Paths& paths, const std::string& folder, const std::string& pattern) {
  std::string literal;
  for (const char c : folder) (literal += '\\') += c;
  glob_t found{};
  if (glob((literal + pattern).c_str(), 0, nullptr, &found) == 0) {
    for (std::size_t index = found.gl_pathc; index > 0; --index) add_new(paths, found.gl_pathv[index - 1]);
  }
  globfree(&found);
}

std::string folder_of(const std::string& file) {
  const std::size_t slash = file.rfind('/');
  return slash == std::string::npos ? "." : file.substr(0, slash);
}

Paths values_of(std::initializer_list<const char*> variables) {
  Paths values;
  for (const char* variable : variables) {
    if (const char* value = std::getenv(variable); value && *value != '\0') values.emplace_back(value);
  }
  return values;
}

Paths python_package_folders(const Paths& loaded) {
  constexpr std::string_view kPackages = "-packages/";
  Paths folders;
  for (const std::string& file : loaded) {
    if (const std::size_t at = file.find(kPackages); at != std::string::npos)
      add_new(folders, file.substr(0, at + kPackages.size() - 1));
  }
  Paths prefixes = values_of({"VIRTUAL_ENV", "CONDA_PREFIX"});
  // As it was typed, since an environment's python is a link.
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  if (const auto* program = reinterpret_cast<const char*>(getauxval(AT_EXECFN)))
    prefixes.insert(prefixes.begin(), folder_of(program) + "/..");
  for (const std::string& prefix : prefixes) add_matches(folders, prefix, "/lib/python3*/*-packages");
  return folders;
}

}  // namespace

Paths cupti_candidates(int driver_release) {
  if (Paths chosen = values_of({"KERNMARK_CUPTI"}); !chosen.empty()) return chosen;
  const Paths loaded = loaded_files();
  Paths names;
  for (int release = std::min(driver_release, kNewestRelease); release >= kOldestRelease; --release)
    names.push_back("/libcupti.so." + std::to_string(release));

  // Whatever the program loads later under the same name will be this copy, so its own come first.
  Paths candidates;
  const auto look_in = [&](const std::string& folder, std::initializer_list<const char*> places) {
    for (const std::string& name : names) {
      for (const char* place : places) add_matches(candidates, folder, place + name);
    }
  };
  for (const std::string& file : loaded) {
    if (std::ranges::any_of(names, [&](const auto& name) { return file.ends_with(name); }))
      add_new(candidates, file);
  }
  for (const std::string& folder : python_package_folders(loaded))
    look_in(folder, {"/nvidia/cu*/lib", "/triton/backends/nvidia/lib/cupti"});
  for (const std::string& name : names) add_new(candidates, name.substr(1));

  Paths toolkits = values_of({"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"});
  for (const std::string& file : loaded) {
    if (file.find("/libcudart.so") != std::string::npos) toolkits.push_back(folder_of(file) + "/..");
  }
  for (const char* place : {"/usr/local/cuda", "/usr/local/cuda-*", "/opt/cuda"})
    add_matches(toolkits, "", place);
  for (const std::string& toolkit : toolkits) look_in(toolkit, {"/lib64", "/lib", "/extras/CUPTI/lib64"});
  return candidates;
}

}  // namespace kernmark::recording
