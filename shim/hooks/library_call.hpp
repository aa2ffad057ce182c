#pragma once

#include <cstdint>
#include <span>

#include "core/formats/workload.hpp"

namespace kernmark {

// Every parameter of cuBLAS's and cuDNN's functions is an integer or a pointer, which the calling conventions
// pass as one word. So the shim needs neither library's headers.
struct LibraryCall {
  const void* function;
  std::span<const std::uintptr_t> words;
  bool has_wide_sizes = false;

  // The upper half of an `int`'s word is undefined.
  int integer(std::size_t position) const { return static_cast<int>(words[position]); }
  std::int64_t size(std::size_t position) const {
    return has_wide_sizes ? static_cast<std::int64_t>(words[position]) : integer(position);
  }
};

// The result is empty if the work is not known.
using DescribeWork = Workload(const LibraryCall& call);

}  // namespace kernmark
