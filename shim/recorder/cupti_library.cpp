#include "recorder/cupti_library.hpp"

#include <dlfcn.h>

namespace kernmark::recording {

std::optional<Cupti> Cupti::load(const std::string& path) {
  void* library = dlopen(path.c_str(), RTLD_LAZY);
  bool is_whole = library != nullptr;
  Cupti cupti{};
#define KERNMARK_FIND(member, symbol) \
  is_whole = is_whole && (cupti.member = reinterpret_cast<decltype(&symbol)>(dlsym(library, #symbol)));
  KERNMARK_CUPTI_FUNCTIONS(KERNMARK_FIND)
  if (is_whole) return cupti;
  dlerror();
  return std::nullopt;
}

std::string Cupti::name_of(CUptiResult result) const {
  const char* name = nullptr;
  describe_result(result, &name);
  return name ? name : "error " + std::to_string(result);
}

bool Cupti::owns(const void* function) const {
  const auto library_of = [](const void* address) {
    Dl_info found{};
    return dladdr(address, &found) != 0 ? found.dli_fbase : nullptr;
  };
  // Not a function that the shim wraps.
  return library_of(function) == library_of(reinterpret_cast<const void*>(finalize));
}

bool call_driver(const char* symbol, void* argument) {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  const auto function = reinterpret_cast<CUresult (*)(void*)>(driver ? dlsym(driver, symbol) : nullptr);
  dlerror();
  return function && function(argument) == CUDA_SUCCESS;
}

int driver_release() {
  int version = 0;
  return (call_driver("cuDriverGetVersion", &version) ? version : CUDA_VERSION) / 1000;
}

}  // namespace kernmark::recording
