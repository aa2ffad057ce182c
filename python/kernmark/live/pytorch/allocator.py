"""Has the tracker follow PyTorch's caching allocator, and find out what its tensors are."""

from __future__ import annotations

import atexit
import gc
import sys
from typing import Any

_ALLOCATOR = "_ZN3c104cuda20CUDACachingAllocator9allocatorE"


def follow_allocator(torch: Any, tracker: Any) -> None:
    if not tracker.wants_allocator():
        return
    from kernmark.live.pytorch.hooks import ALLOCATOR_HOOKS, address, built_for

    # These are native, so no Python code runs for them: neither a subclass's, nor a signal's handler.
    tensor = torch._C.TensorBase
    tracker.follow_allocator(
        {
            "install": address(built_for(torch, ALLOCATOR_HOOKS), "kernmark_install_allocator_hooks"),
            "allocator": address(torch._C.__file__, _ALLOCATOR),
            "tensor_type": torch.Tensor,
            "without_overrides": torch._C.DisableTorchFunction,
            "data_ptr": tensor.data_ptr,
            "storage_offset": tensor.storage_offset,
            "element_size": tensor.element_size,
            "is_leaf": tensor.is_leaf.__get__,
            "grad": tensor.grad.__get__,
            "all_objects": gc.get_objects,
        }
    )
    atexit.register(_note_ending, torch, tracker)


def _note_ending(torch: Any, tracker: Any) -> None:
    """Python keeps an exception that nothing has caught."""
    error: BaseException | None = getattr(sys, "last_value", None)
    chain: list[BaseException] = []
    while error and not any(error is each for each in chain):
        chain.append(error)
        error = error.__cause__ or error.__context__
    if chain:
        tracker.note_uncaught_error(any(isinstance(each, torch.OutOfMemoryError) for each in chain))
