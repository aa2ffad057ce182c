/* How op_hooks.cpp, which is compiled against the user's PyTorch, and kernmark's tracker call each other.
 * They may come from different compilers, so this is plain C. All of it acts on the calling thread. */
#ifndef KERNMARK_OP_HOOKS_H
#define KERNMARK_OP_HOOKS_H

#include <stdint.h>

/* NOLINTBEGIN(readability-redundant-*): this is C. */
struct KernmarkArgument {
  /* Of a tensor on the GPU, or of all in a list of them; else 0. A dimension that is broadcast counts once.
   */
  int64_t bytes;
  /* Of the first tensor. */
  const int64_t* sizes;
  int dimensions;
  const char* dtype;
  /* Of a bool or an integer, or the first two of a list of integers. */
  int integer_count;
  int64_t integers[2];
};

struct KernmarkOpListener {
  /* The key tells this run from all others that are going on. The name is good until it ends. A range is
   * one of `record_function`. */
  void (*began)(const void* key, const char* name, int is_range);
  void (*ended)(const void* key);
  /* In the place of `ended`, for a range that another thread began. */
  void (*ended_elsewhere)(const void* key, uint64_t its_thread);
  /* An optimizer's `step` is about to return. During a pause, only this is called. */
  void (*optimizer_ended)(void);
  /* It follows `began`. Asking PyTorch for the arguments slows every op down, so this may be null. */
  void (*has_arguments)(const void* key, const char* name, const struct KernmarkArgument* arguments,
                        unsigned count);
};

/* A node of autograd's graph, and the thread and count under which the forward pass made it. */
struct KernmarkNode {
  const void* address;
  uint64_t thread;
  uint64_t sequence_number;
  /* Equal for the nodes of one class. */
  const void* type;
};

/* The process group of a collective. Its id is the same on all its ranks, and is never 0. */
struct KernmarkGroup {
  int ranks;
  uint32_t id;
};

struct KernmarkTorch {
  uint64_t (*thread)(void);
  uint64_t (*next_sequence_number)(void);
  /* The node that is running, whose address is null if none is. */
  struct KernmarkNode (*running_node)(void);
  /* Calls `visit` for each node that will run on its results. */
  void (*for_each_next_node)(void (*visit)(void* context, struct KernmarkNode node), void* context);
  /* Copies the name of the collective that is being launched, and gives its size in bytes, or -1 if none is.
   */
  int64_t (*collective)(char* name, unsigned room, struct KernmarkGroup* group);
  /* Autograd hands a thread's state on to the threads that work for it. `mark_thread` puts a new number into
   * that state, and `thread_mark` gives the one that is there, or 0. */
  uint64_t (*mark_thread)(void);
  uint64_t (*thread_mark)(void);
  /* For all threads. */
  void (*follow)(int ops, int ranges);
};

typedef const struct KernmarkTorch* KernmarkInstallOpHooks(const struct KernmarkOpListener* listener);
/* NOLINTEND(readability-redundant-*) */

#endif
