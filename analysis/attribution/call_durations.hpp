#pragma once

#include <array>

#include "analysis/trace/records.hpp"

namespace kernmark {

// A histogram of launch calls. It leaves out those of over 50 us, which have waited for room in the queue or
// loaded their kernel.
class CallDurations {
 public:
  void add(std::uint32_t ns) {
    if (ns / kBinNs >= counts_.size()) return;
    ++counts_[ns / kBinNs];
    ++total_;
  }

  // 0 if there are none.
  Time median() const {
    Time bin = 0;
    for (std::uint64_t seen = counts_[0]; 2 * seen < total_;) seen += counts_.at(++bin);
    return bin * kBinNs;
  }

 private:
  static constexpr std::uint32_t kBinNs = 50;

  std::array<std::uint64_t, 1000> counts_{};
  std::uint64_t total_ = 0;
};

}  // namespace kernmark
