// Works out, from what a heap has kept, the peak's rows, the curve of its step, and what is growing.
#include <algorithm>
#include <numeric>

#include "shim/allocations/heap.hpp"

namespace kernmark {
namespace {

constexpr std::size_t kCurvePoints = 400;
// A variable that lasts until the next step's replaces it makes one rise, and a prefetcher makes two.
constexpr std::uint64_t kFewestRises = 3;

}  // namespace

// `visit` gets each allocation that was alive in the window, its kind, and the tick of its end.
void Heap::for_each_in(const Window& window, auto visit) const {
  for (const Freed& freed : window.freed) visit(freed.allocation, *freed.allocation.kind, freed.tick);
  for (const Allocations* live : {&of_framework_, &of_driver_}) {
    for (const auto& [address, allocation] : *live) {
      if (allocation.born <= window.end) visit(allocation, kind_of(allocation, End::none), kNever);
    }
  }
}

MemoryMoment Heap::moment_at(Tick tick, const Window& window) const {
  struct Sum {
    MemoryRow row;
    Tick first = kNever;
    bool is_counted = false;
  };
  boost::unordered_flat_map<std::tuple<const Origin*, MemoryKind, bool>, Sum> sums;
  for_each_in(window, [&](const Allocation& allocation, MemoryKind kind, Tick end) {
    if (allocation.born > tick || end <= tick) return;
    Sum& sum = sums[{allocation.origin, kind, is_counted(allocation)}];
    sum = {{allocation.origin->site, kind, sum.row.bytes + allocation.size, sum.row.count + 1},
           std::min(sum.first, allocation.born),
           is_counted(allocation)};
  });
  std::vector<const Sum*> in_order;
  in_order.reserve(sums.size());
  for (const auto& [key, sum] : sums) in_order.push_back(&sum);
  std::ranges::sort(in_order, {}, &Sum::first);
  MemoryMoment moment;
  for (const Sum* sum : in_order) (sum->is_counted ? moment.rows : moment.outside).push_back(sum->row);
  return moment;
}

// Each point is the fullest moment of its stretch, so the peak is among them.
void Heap::add_curve(DeviceMemory& memory) const {
  struct Change {
    Bytes bytes = 0;  // a free wraps around
    MemoryKind kind = MemoryKind::other;
    const Origin* origin = nullptr;
  };
  const Window& window = window_of_peak();
  const Tick last = std::min(window.end, clock_);
  std::vector<Change> changes(last - window.start);
  CurvePoint now;
  for_each_in(window, [&](const Allocation& allocation, MemoryKind kind, Tick end) {
    if (!is_counted(allocation)) return;
    if (end <= last) changes[end - window.start - 1] = {0 - allocation.size, kind};
    if (allocation.born <= window.start) {
      now.bytes.at(static_cast<std::size_t>(kind)) += allocation.size;
      return;
    }
    changes[allocation.born - window.start - 1] = {allocation.size, kind, allocation.origin};
    if (kind == MemoryKind::activations && allocation.origin->pass == Pass::recompute)
      memory.recomputed += allocation.size;
  });
  std::erase_if(changes, [](const Change& change) { return change.bytes == 0; });
  const auto sum_of = [](const CurvePoint& point) {
    return std::reduce(point.bytes.begin(), point.bytes.end());
  };
  memory.curve.resize(std::min(changes.size(), kCurvePoints));
  for (std::size_t index = 0; index < changes.size(); ++index) {
    const Change& change = changes[index];
    now.bytes.at(static_cast<std::size_t>(change.kind)) += change.bytes;
    if (change.origin) now.phase = change.origin->site.label.phase;
    CurvePoint& point = memory.curve[index * memory.curve.size() / changes.size()];
    if (sum_of(now) >= sum_of(point)) point = now;
  }
}

std::vector<MemoryGrowth> Heap::growth() const {
  std::vector<MemoryGrowth> found;
  for (const Origin& origin : origins_) {
    const Level& first = origin.first_rise;
    const Level& last = origin.last_rise;
    if (origin.rises < kFewestRises || last.bytes <= first.bytes) continue;
    // A buffer of fixed length has stopped growing once it is full.
    const std::uint64_t interval = (last.round - first.round) / (origin.rises - 1);
    if (round_ - last.round > 2 * interval) continue;
    const bool counts_steps = last.steps > first.steps;
    const std::uint64_t rounds = counts_steps ? last.steps - first.steps : origin.rises - 1;
    found.push_back(
        {origin.site, last.bytes, (last.bytes - first.bytes) / rounds, origin.rises, counts_steps});
  }
  return found;
}

DeviceMemory Heap::report() const {
  DeviceMemory memory{.allocator = has_framework_ ? Allocator::pytorch : Allocator::driver,
                      .total = total_,
                      .most_reserved = most_reserved_,
                      .growth = growth(),
                      .failure = failure_};
  if (!peak_.origin) return memory;
  memory.peak = moment_at(peak_.tick, window_of_peak());
  memory.peak.site = peak_.origin->site;
  memory.peak.step = steps_ > 0 ? peak_.step : 0;
  memory.peak.reserved = peak_.reserved;
  memory.peak.kept_for_graphs = peak_.kept_for_graphs;
  memory.peak.foreign = foreign_;
  add_curve(memory);
  return memory;
}

}  // namespace kernmark
