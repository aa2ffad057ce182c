// What a library call or an op computes, as its arguments show. No map has that, so the shim hands it to the
// report inside the trace: as the attributes of an op's site (see op_site.hpp), whose id is in a context.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace kernmark {

enum class WorkKind : std::uint8_t { other, product, convolution, attention, collective };
inline constexpr std::array<std::string_view, 5> kWorkKindNames{"other", "product", "convolution",
                                                                "attention", "collective"};

// The type that the arithmetic is done in, which decides the peak rate.
enum class DataType : std::uint8_t {
  unknown,
  float64,
  float32,
  tf32,
  float16,
  bfloat16,
  float8,
  float4,
  int8,
  bfloat16x9  // float32, emulated
};
inline constexpr std::array<std::string_view, 10> kDataTypeNames{
    "", "float64", "float32", "tf32", "float16", "bfloat16", "float8", "float4", "int8", "bfloat16x9"};

// These give the first value for a name that they do not know.
WorkKind work_kind_named(std::string_view name);
DataType data_type_named(std::string_view name);

// Making one allocates nothing, since that happens at every call.
struct Workload {
  static constexpr std::int64_t kEndOfShape = -1;

  WorkKind kind = WorkKind::other;
  DataType dtype = DataType::unknown;
  std::uint8_t size_count = 0;
  double flops = 0;
  double bytes = 0;
  // A size that keeps tensor cores from their aligned loads, or 0.
  std::int64_t unaligned_size = 0;
  // For a product: m, n, k and the batch. For a collective: its bytes, its ranks and its group. Otherwise
  // some shapes.
  std::array<std::int64_t, 18> sizes{};

  bool operator==(const Workload&) const = default;
  bool empty() const { return flops <= 0 && bytes <= 0 && kind != WorkKind::collective; }
  // A shape that finds no room is left out.
  void add_shape(std::span<const std::int64_t> shape);
};

// Tensor cores load 16 bytes of a row at once. A huge count does not overflow.
constexpr bool is_aligned(std::int64_t elements, std::int64_t bits_of_each) {
  constexpr std::int64_t kBitsOfLoad = 128;
  return elements % kBitsOfLoad * bits_of_each % kBitsOfLoad == 0;
}

std::size_t hash_value(const Workload& workload);

// A JSON object. docs/reference/map-format.md lists the keys.
std::string workload_attributes(const Workload& workload);

// Ids are even. This is added for all launches of one run but the first.
inline constexpr std::uint64_t kContinuesWork = 1;
constexpr std::uint64_t workload_id(std::uint64_t workload) { return workload & ~kContinuesWork; }

}  // namespace kernmark
