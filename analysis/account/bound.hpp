#pragma once

#include "analysis/account/peaks.hpp"
#include "analysis/counters/measured.hpp"

namespace kernmark {

// What holds kernels back, by their counters. With `unclear`, they fill the GPU, but use no sampled unit
// much: they wait for a cache, for atomics, or for one another.
enum class Bound : std::uint8_t { memory, tensor_cores, arithmetic, parallelism, unclear };
inline constexpr std::array<std::string_view, 5> kBoundNames{"memory", "tensor_cores", "arithmetic",
                                                             "parallelism", "unclear"};

// Of the memory's peak; 0 if that is not known.
double dram_share(const Measured& measured, const Peaks& peaks);
Bound bound_of(const Measured& measured, const Peaks& peaks);

}  // namespace kernmark
