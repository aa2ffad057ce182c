#pragma once

#include <cstdint>
#include <map>

namespace kernmark::recording {

// The period in which each call was made, by its correlation id. The ids grow with time, but threads report
// them out of order, and they wrap around.
class CallPeriods {
 public:
  void note(std::uint32_t correlation, std::uint32_t period) {
    const std::int64_t id = unwrapped(correlation);
    const std::uint32_t before = period_at(id);
    if (before != period) {
      if (id < newest_) first_ids_.try_emplace(id + 1, before);
      first_ids_[id] = period;
      // Without joining its neighbours, each call that is reported late would stay a run of its own.
      if (period_at(id + 1) == period) first_ids_.erase(id + 1);
      if (period_at(id - 1) == period) first_ids_.erase(id);
    }
    newest_ = std::max(newest_, id);
    while (first_ids_.size() > kMostRuns) first_ids_.erase(first_ids_.begin());
  }

  // A call that was not noted counts as made with the one before it. 0 if there is none.
  std::uint32_t period_of(std::uint32_t correlation) const { return period_at(unwrapped(correlation)); }

 private:
  static constexpr std::size_t kMostRuns = 1 << 14;

  std::int64_t unwrapped(std::uint32_t correlation) const {
    if (first_ids_.empty()) return correlation;
    return newest_ + static_cast<std::int32_t>(correlation - static_cast<std::uint32_t>(newest_));
  }

  std::uint32_t period_at(std::int64_t id) const {
    const auto after = first_ids_.upper_bound(id);
    return after == first_ids_.begin() ? 0 : std::prev(after)->second;
  }

  std::map<std::int64_t, std::uint32_t> first_ids_;
  std::int64_t newest_ = 0;
};

}  // namespace kernmark::recording
