/* kernmark's C API: your own scopes and frames, steps, hints from a compiler's runtime, and the built-in
 * recorder.
 *
 * There is nothing to link but libdl. Each function finds the preloaded shim at its first call, and does
 * nothing if there is none, or if no profiler listens. Scopes, frames and hints act on the calling thread. */
#ifndef KERNMARK_KERNMARK_H
#define KERNMARK_KERNMARK_H

#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

/* NOLINTBEGIN(modernize-use-nullptr): this is C. */
#ifdef KERNMARK_BUILDING_SHIM
#define KERNMARK_FUNCTION(type, name, parameters, call) \
  extern "C" __attribute__((visibility("default"))) type name parameters;
#else
/* The shim exports each function under the same name. A null handle is RTLD_DEFAULT. */
#define KERNMARK_FUNCTION(type, name, parameters, call)    \
  static inline type name parameters {                     \
    static void* address;                                  \
    static int was_sought;                                 \
    type(*shim) parameters;                                \
    void* found;                                           \
    if (!__atomic_load_n(&was_sought, __ATOMIC_ACQUIRE)) { \
      found = dlsym(NULL, #name);                          \
      if (!found) dlerror();                               \
      __atomic_store_n(&address, found, __ATOMIC_RELAXED); \
      __atomic_store_n(&was_sought, 1, __ATOMIC_RELEASE);  \
    }                                                      \
    found = __atomic_load_n(&address, __ATOMIC_RELAXED);   \
    memcpy(&shim, &found, sizeof shim);                    \
    call;                                                  \
  }
#endif

typedef struct kernmark_program kernmark_program;
typedef struct kernmark_frame kernmark_frame;
typedef struct kernmark_path kernmark_path;

/* What a frame stands for. Users' frames, modules and functions show at the scope level, and ops at the
 * buffer level. */
typedef enum kernmark_frame_kind {
  KERNMARK_FRAME_USER = 1,
  KERNMARK_FRAME_PROGRAM = 2,
  KERNMARK_FRAME_PHASE = 3,
  KERNMARK_FRAME_MODULE = 4,
  KERNMARK_FRAME_OP = 5,
  KERNMARK_FRAME_FUNCTION = 6
} kernmark_frame_kind;

/* The shim's version, such as "0.1.0"; NULL without the shim. */
KERNMARK_FUNCTION(const char*, kernmark_version, (void), return shim ? shim() : NULL)

/* Whether a level gets ranges: 1 program, 2 phase, 3 scope, 4 buffer, 5 kernel. */
KERNMARK_FUNCTION(int, kernmark_level_is_on, (int level), return shim ? shim(level) : 0)

/* Opens a scope, until the matching pop. `flops` and `bytes` are the work inside it, or 0. The name is
 * copied; each distinct name is kept until the process ends. */
KERNMARK_FUNCTION(void, kernmark_scope_push, (const char* name, double flops, double bytes),
                  if (shim) shim(name, flops, bytes))
KERNMARK_FUNCTION(void, kernmark_scope_pop, (void), if (shim) shim())

/* A frame is made once, and entered any number of times, on any thread. The name is copied. The result may be
 * NULL, and stays valid until the process ends. */
KERNMARK_FUNCTION(const kernmark_frame*, kernmark_frame_make, (kernmark_frame_kind kind, const char* name),
                  return shim ? shim(kind, name) : NULL)

/* Adds the frame to this thread's path, until the matching leave. It gets a range only once a kernel or a
 * graph is launched inside it. NULL is allowed. Frames and scopes nest in each other. */
KERNMARK_FUNCTION(void, kernmark_frame_enter, (const kernmark_frame* frame), if (shim) shim(frame))
KERNMARK_FUNCTION(void, kernmark_frame_leave, (void), if (shim) shim())

/* This thread's frames and scopes, for work that another thread does on its behalf. NULL is the empty path. A
 * path stays valid until the process ends. Restoring one replaces the thread's own until the matching
 * kernmark_frame_leave. */
KERNMARK_FUNCTION(const kernmark_path*, kernmark_path_save, (void), return shim ? shim() : NULL)
KERNMARK_FUNCTION(void, kernmark_path_restore, (const kernmark_path* path), if (shim) shim(path))

/* Ends a step, for the whole process. Steps are numbered from 1. */
KERNMARK_FUNCTION(void, kernmark_step, (void), if (shim) shim())

/* The program with this name, and with this phase unless that is NULL. It is sought in `map_file`, or if
 * that is NULL in the maps of KERNMARK_MAP. The result may be NULL, and stays valid in every thread. */
KERNMARK_FUNCTION(const kernmark_program*, kernmark_program_find,
                  (const char* name, const char* phase, const char* map_file),
                  return shim ? shim(name, phase, map_file) : NULL)

/* One invocation lies between these. They nest, and NULL is allowed. */
KERNMARK_FUNCTION(void, kernmark_program_begin, (const kernmark_program* program), if (shim) shim(program))
KERNMARK_FUNCTION(void, kernmark_program_end, (void), if (shim) shim())

/* The site with this number in the program's "launches" is next. It lasts until the next site, or until
 * kernmark_site_end. Until either is called, the sites of a hinted program are inferred from their order. */
KERNMARK_FUNCTION(void, kernmark_site_begin, (unsigned index), if (shim) shim(index))
KERNMARK_FUNCTION(void, kernmark_site_end, (void), if (shim) shim())

/* The built-in recorder, for the whole process. Each stretch of recording is a period with a file of its own.
 * Starting gives 0 if there is no recorder. The other two give the file of the period that they end, or NULL
 * if it has none; the text lasts until this thread's next call. They do not wait for the GPU: work that it
 * finishes later is added to the file then. */
KERNMARK_FUNCTION(int, kernmark_recording_start, (void), return shim ? shim() : 0)
KERNMARK_FUNCTION(const char*, kernmark_recording_next_period, (void), return shim ? shim() : NULL)
KERNMARK_FUNCTION(const char*, kernmark_recording_stop, (void), return shim ? shim() : NULL)
/* NOLINTEND(modernize-use-nullptr) */

#undef KERNMARK_FUNCTION
#endif
