/* How allocator_hooks.cpp, which is compiled against the user's PyTorch, calls kernmark's tracker. They may
 * come from different compilers, so this is plain C. */
#ifndef KERNMARK_ALLOCATOR_HOOKS_H
#define KERNMARK_ALLOCATOR_HOOKS_H

#include <stdint.h>

struct KernmarkBlock {
  int device;
  uintptr_t address;
  uint64_t size;  /* as it was requested */
  int is_in_pool; /* a private one */
};

struct KernmarkAllocatorListener {
  /* These four run under the allocator's lock. The last two are about its segments. */
  void (*allocated)(const struct KernmarkBlock* block);
  void (*freed)(const struct KernmarkBlock* block);
  void (*reserved)(const struct KernmarkBlock* segment);
  void (*released)(const struct KernmarkBlock* segment);
  /* The limit is the device's memory, or the fraction of it that the program has set. */
  void (*failed)(const struct KernmarkBlock* block, uint64_t free, uint64_t limit);
};

/* Takes the address of PyTorch's variable that points to its allocator. */
typedef void KernmarkInstallAllocatorHooks(const void* variable,
                                           const struct KernmarkAllocatorListener* listener);

#endif
