#pragma once

#include "shim/pytorch/module_tree.hpp"

namespace kernmark::pytorch {

// Where in the program an op is. Backward has the place of its forward op.
struct CodeLocation {
  Module* module = nullptr;
  // The module that has called `checkpoint`, if one has. A recompute starts there.
  Module* checkpointer = nullptr;
  const SourceLine* source = nullptr;

  bool operator==(const CodeLocation&) const = default;
};

// What is true of both.
inline CodeLocation agreement(const CodeLocation& a, const CodeLocation& b) {
  const bool shares_line = a.source && b.source && a.source->alone == b.source->alone;
  return {common_owner(a.module, b.module), nullptr,
          a.source == b.source ? a.source
          : shares_line        ? a.source->alone
                               : nullptr};
}

}  // namespace kernmark::pytorch
