/* Another preload: an allocator that finds the real one with dlsym, and counts allocations and locks,
 * the loader's too. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stddef.h>

static __thread __attribute__((tls_model("initial-exec"))) long calls;

long spy_calls(void) { return calls; }

void* malloc(size_t size) {
  static void* (*next)(size_t);
  if (!next) next = (void* (*)(size_t))dlsym(RTLD_NEXT, "malloc");
  ++calls;
  return next(size);
}

int pthread_mutex_lock(pthread_mutex_t* mutex) {
  static int (*next)(pthread_mutex_t*);
  if (!next) next = (int (*)(pthread_mutex_t*))dlsym(RTLD_NEXT, "pthread_mutex_lock");
  ++calls;
  return next(mutex);
}

int dladdr(const void* address, Dl_info* found) {
  ++calls;
  return ((int (*)(const void*, Dl_info*))dlsym(RTLD_NEXT, "dladdr"))(address, found);
}

typedef int (*Visit)(struct dl_phdr_info*, size_t, void*);

int dl_iterate_phdr(Visit visit, void* data) {
  ++calls;
  return ((int (*)(Visit, void*))dlsym(RTLD_NEXT, "dl_iterate_phdr"))(visit, data);
}
