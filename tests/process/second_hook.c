/* Another preload that hooks dlsym and cuLaunchKernel, as GPU-sharing tools do. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

typedef unsigned U;
typedef int Launch(void*, U, U, U, U, U, U, U, void*, void**, void**);
typedef void* Dlsym(void*, const char*);

static Launch* from_handle;

static Dlsym* next_dlsym(void) {
  Dlsym* glibc = (Dlsym*)dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5");
  if (!glibc) glibc = (Dlsym*)dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.17");
  return (Dlsym*)glibc(RTLD_NEXT, "dlsym");
}

static int launch(void* kernel, U x, U y, U z, U bx, U by, U bz, U shared, void* stream, void** a, void** b) {
  puts("second hook");
  return from_handle(kernel, x, y, z, bx, by, bz, shared, stream, a, b);
}

void* dlsym(void* handle, const char* symbol) {
  void* found = next_dlsym()(handle, symbol);
  if (!found || strcmp(symbol, "cuLaunchKernel") != 0) return found;
  from_handle = (Launch*)found;
  return (void*)launch;
}
