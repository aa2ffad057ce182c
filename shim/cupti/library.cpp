#include "shim/cupti/library.hpp"

#include <dlfcn.h>

namespace kernmark::recording {
namespace {

// glibc's own. Through the shim's, the recorder would take its own calls for another profiler's.
auto plain_dlsym() {
  static const auto found =
      reinterpret_cast<decltype(&dlsym)>(dlsym(dlopen("libdl.so.2", RTLD_LAZY), "dlsym"));
  return found ? found : dlsym;
}

}  // namespace

std::optional<Cupti> Cupti::load(const std::string& path) {
  void* library = dlopen(path.c_str(), RTLD_LAZY);
  bool is_whole = library != nullptr;
  Cupti cupti{library};
#define KERNMARK_FIND(member, symbol) \
  is_whole =                          \
      is_whole && (cupti.member = reinterpret_cast<decltype(&symbol)>(plain_dlsym()(library, #symbol)));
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

int driver_release() {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  const auto ask = reinterpret_cast<int (*)(int*)>(driver ? dlsym(driver, "cuDriverGetVersion") : nullptr);
  dlerror();
  int version = 0;
  return (ask && ask(&version) == 0 ? version : CUDA_VERSION) / 1000;
}

}  // namespace kernmark::recording
