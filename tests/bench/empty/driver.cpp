// A driver that does nothing at all, so that only the shim's time is left. A kernel's handle is its name.
#include <cstring>

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
int cuInit() { return 0; }
int cuDevicePrimaryCtxRetain() { return 0; }
int cuCtxSetCurrent() { return 0; }
int cuCtxSynchronize() { return 0; }
int cuModuleLoadData() { return 0; }
int cuLaunchKernel() { return 0; }

int cuModuleGetFunction(char** kernel, void* /*module*/, const char* name) {
  *kernel = strdup(name);
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
