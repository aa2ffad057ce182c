// What a process has held on its GPUs. It lies beside the trace as a small JSON file, which the process
// replaces as it learns more. docs/internals/memory.md has the format.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "core/match/label.hpp"

namespace kernmark {

inline constexpr std::string_view kMemoryExtension = ".kmmem";
// `kernmark run` sets it to the stem of those files.
inline constexpr const char* kMemoryStemVariable = "KERNMARK_MEMORY_FILES";

using Bytes = std::uint64_t;

enum class MemoryKind : std::uint8_t { parameters, gradients, optimizer, activations, temporary, other };
inline constexpr std::array<std::string_view, 6> kMemoryKindNames{"parameters",  "gradients", "optimizer",
                                                                  "activations", "temporary", "other"};
inline std::string_view name_of(MemoryKind kind) {
  return kMemoryKindNames.at(static_cast<std::size_t>(kind));
}
using BytesByKind = std::array<Bytes, kMemoryKindNames.size()>;

// Whose allocations make the peak. XLA's are those that its compiler has planned.
enum class Allocator : std::uint8_t { driver, pytorch, xla };
inline constexpr std::array<std::string_view, 3> kAllocatorNames{"driver", "pytorch", "xla"};

// Where memory was asked for.
struct AllocationSite {
  Label label;
  const Text* source = nullptr;
  const Text* user_source = nullptr;
  const Text* stack = nullptr;  // where nothing else names it; see call_stack.hpp

  bool operator==(const AllocationSite&) const = default;
};

struct MemoryRow {
  AllocationSite site;
  MemoryKind kind = MemoryKind::other;
  Bytes bytes = 0;
  std::uint64_t count = 0;
};

// One device's memory at the moment of a request.
struct MemoryMoment {
  AllocationSite site;
  std::uint64_t step = 0;  // 0 if the program has marked none
  std::vector<MemoryRow> rows;
  std::vector<MemoryRow> outside;  // the driver's allocations that are not the allocator's
  Bytes reserved = 0;              // by the allocator
  Bytes kept_for_graphs = 0;       // of that, what is unused in private pools
  Bytes foreign = 0;               // the CUDA context's, and other processes'
};

// A site whose live allocations have kept growing in number, until the run's end.
struct MemoryGrowth {
  AllocationSite site;
  Bytes bytes = 0;  // that have piled up
  Bytes bytes_per_round = 0;
  std::uint64_t rises = 0;
  bool counts_steps = false;  // or else a round is a call of a model
};

struct FailedAllocation {
  enum class Outcome : std::uint8_t {
    last,      // nothing was allocated after it
    survived,  // something was, or another error has ended the program
    fatal      // its exception has ended the program
  };
  MemoryMoment moment;
  Bytes requested = 0;
  Bytes limit = 0;  // the allocator's own, if it has one
  Outcome outcome = Outcome::last;
};

struct CurvePoint {
  const Text* phase = nullptr;
  BytesByKind bytes{};
};

struct DeviceMemory {
  std::uint32_t device = 0;
  Allocator allocator = Allocator::driver;
  Bytes total = 0;  // 0 if it is not known
  Bytes most_reserved = 0;
  MemoryMoment peak;
  // These two are of the step that has the peak. The points divide its allocations and frees evenly.
  std::vector<CurvePoint> curve;
  Bytes recomputed = 0;  // the activations that checkpoints have made again
  std::vector<MemoryGrowth> growth;
  std::optional<FailedAllocation> failure;  // the last
};

struct MemoryProfile {
  std::uint32_t process_id = 0;
  std::optional<unsigned> rank;
  std::vector<DeviceMemory> devices;
};

std::string encode_memory_profile(const MemoryProfile& profile);
// Throws std::runtime_error, with the cause.
MemoryProfile decode_memory_profile(std::string_view text, TextPool& pool);

}  // namespace kernmark
