// What the driver's hooks and a framework's tracker tell the ledger.
#pragma once

#include "core/formats/memory_profile.hpp"

namespace kernmark {

struct MemoryRequest {
  std::uint32_t device = 0;
  std::uintptr_t address = 0;
  Bytes size = 0;
  bool is_of_framework = false;
  bool is_in_pool = false;  // a private one, such as a CUDA graph has
  bool is_in_backward = false;
};

// A framework has found the storage at this address in a model or an optimizer.
struct KnownTensor {
  std::uintptr_t address;
  MemoryKind kind;
  Label owner;  // may be empty
};

}  // namespace kernmark
