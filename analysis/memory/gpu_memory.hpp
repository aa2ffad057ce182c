#pragma once

#include <memory>

#include "analysis/account/costs.hpp"
#include "core/formats/memory_profile.hpp"

namespace kernmark {

// As in "1.25 GiB", which is how PyTorch's errors and nvidia-smi count.
std::string size_text(Bytes bytes);

Bytes sum_of(const std::vector<MemoryRow>& rows);
BytesByKind by_kind(const std::vector<MemoryRow>& rows);
inline Bytes bytes_of(const BytesByKind& kinds, MemoryKind kind) {
  return kinds.at(static_cast<std::size_t>(kind));
}
// What grows with the size of a batch.
inline Bytes bytes_of_batch(const BytesByKind& kinds) {
  return bytes_of(kinds, MemoryKind::activations) + bytes_of(kinds, MemoryKind::temporary);
}

// What one process has held on one device.
struct GpuMemory : DeviceMemory {
  std::shared_ptr<TextPool> pool;  // has its texts
  std::string process;             // as in "rank 3"
  std::uint32_t process_id = 0;
  std::optional<int> exit_status;  // of the job

  std::string name() const { return process + ", GPU " + std::to_string(device); }
  Where where(const AllocationSite& site) const;
  Bytes peak_bytes() const { return sum_of(peak.rows); }
  // What could have been allocated on top of the peak.
  std::optional<Bytes> headroom() const;

  // The growth that would fill the device within a long job, the fastest first.
  std::vector<MemoryGrowth> leaks() const;
  Bytes leaked_per_round() const;
  // Not if the program has caught the error and gone on.
  bool has_run_out() const;
  std::pair<bool, Bytes> fullness() const { return {has_run_out(), peak_bytes()}; }
};

// The one that has run out, or else the one with the highest peak. Null if there is none.
const GpuMemory* fullest_of(const std::vector<GpuMemory>& all);

}  // namespace kernmark
