#pragma once

#include <allocator_hooks.h>

namespace kernmark::pytorch {

// Hands the events of PyTorch's allocator to the shim.
extern const KernmarkAllocatorListener kAllocatorListener;

}  // namespace kernmark::pytorch
