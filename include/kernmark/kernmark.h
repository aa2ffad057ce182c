/* kernmark's C API. */
#ifndef KERNMARK_KERNMARK_H
#define KERNMARK_KERNMARK_H

#ifdef __cplusplus
extern "C" {
#endif

/* The library's version, such as "0.1.0". Look it up with dlsym to learn whether the shim is loaded. */
__attribute__((visibility("default"))) const char* kernmark_version(void);

#ifdef __cplusplus
}
#endif

#endif
