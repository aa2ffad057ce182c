// A libcuda that only passes calls on to another library, found with dlsym, as the one in WSL2 does.
#include <dlfcn.h>

#include <cstdlib>

namespace {

template <class... Arguments>
int forward(const char* symbol, Arguments... arguments) {
  static void* const library = dlopen(std::getenv("STANDIN_INNER_DRIVER"), RTLD_NOW);
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(library, symbol))(arguments...);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
using U = unsigned;
int cuModuleLoadData(void** module, const void* image) { return forward(__func__, module, image); }
int cuModuleGetFunction(void** out, void* module, const char* name) {
  return forward(__func__, out, module, name);
}
int cuLaunchKernel(void* kernel, U x, U y, U z, U bx, U by, U bz, U shared, void* stream, void** a,
                   void** b) {
  return forward(__func__, kernel, x, y, z, bx, by, bz, shared, stream, a, b);
}
}
// NOLINTEND(readability-identifier-naming)
