// A sample that spans several kernels is shared in proportion to their time in it and to their rates, which
// then follow anew from the shares (Richardson-Lucy). Steps repeat, and the samples fall differently in each,
// so this also finds the rates of kernels that are shorter than a sample.
#include "analysis/counters/rate_fit.hpp"

#include <algorithm>
#include <utility>

namespace kernmark {
namespace {

constexpr int kRounds = 60;

class RateFit {
 public:
  explicit RateFit(std::size_t groups) : rates_(groups), unshared_(groups) {}

  void add(const CounterSample& sample, Time shift, std::span<const GroupRun> open) {
    const Time start = sample.start + shift;
    const Time end = sample.end + shift;
    const std::size_t first = parts_.size();
    Time busy = 0;
    Time busy_until = start;
    std::uint32_t last_group = 0;
    for (const GroupRun& run : open) {
      const Time from = std::max(run.start, start);
      const Time to = std::min(run.end, end);
      const auto overlap = static_cast<double>(std::max<Time>(0, std::min(to, busy_until) - from));
      for (const std::uint32_t group : {run.group, last_group}) rates_[group].overlapped_ns += overlap;
      add_part(run.group, to - from);
      if (to <= busy_until) continue;
      busy += to - std::max(from, std::exchange(busy_until, to));
      last_group = run.group;
    }
    add_part(0, end - start - busy);
    Counts counts{};
    std::ranges::copy(sample.counts, counts.begin());
    if (parts_.size() > first + 1) return shared_.push_back({counts, first, parts_.size()});
    if (parts_.size() == first) return;
    unshared_[parts_.back().group].add(counts);
    parts_.pop_back();
  }

  std::vector<GroupRates> solve() {
    for (GroupRates& each : rates_) each.per_ns.fill(1);
    for (int round = 0; round < kRounds; ++round) {
      std::vector<Counts> sums = unshared_;
      for (const SharedSample& sample : shared_) share(sample, sums);
      for (std::size_t group = 0; group < rates_.size(); ++group) {
        rates_[group].per_ns = {};
        rates_[group].per_ns.add(sums[group], 1 / std::max(rates_[group].sampled_ns, 1.0));
      }
    }
    return std::move(rates_);
  }

 private:
  struct Part {
    std::uint32_t group;
    double ns;
  };
  struct SharedSample {
    Counts counts;
    std::size_t first_part;
    std::size_t end_of_parts;
  };

  void add_part(std::uint32_t group, Time ns) {
    if (ns <= 0) return;
    parts_.push_back({group, static_cast<double>(ns)});
    rates_[group].sampled_ns += static_cast<double>(ns);
  }

  void share(const SharedSample& sample, std::vector<Counts>& sums) const {
    const std::span parts(&parts_[sample.first_part], sample.end_of_parts - sample.first_part);
    Counts expected{};
    for (const Part& part : parts) expected.add(rates_[part.group].per_ns, part.ns);
    for (std::size_t counter = 0; counter < kCounters; ++counter) {
      const double ratio = expected[counter] > 0 ? sample.counts[counter] / expected[counter] : 0;
      for (const Part& part : parts)
        sums[part.group][counter] += ratio * part.ns * rates_[part.group].per_ns[counter];
    }
  }

  std::vector<GroupRates> rates_;
  std::vector<Counts> unshared_;
  std::vector<Part> parts_;
  std::vector<SharedSample> shared_;
};

}  // namespace

std::vector<GroupRates> fit_rates(std::span<const CounterSample> samples, const SampleChoice& choice,
                                  std::span<const GroupRun> runs, std::size_t groups) {
  RateFit fit(groups);
  std::vector<GroupRun> open;
  auto next = runs.begin();
  for (std::size_t index = choice.first; index < samples.size(); index += choice.stride) {
    const CounterSample& sample = samples[index];
    for (; next != runs.end() && next->start < sample.end + choice.shift; ++next) open.push_back(*next);
    std::erase_if(open, [&](const GroupRun& run) { return run.end <= sample.start + choice.shift; });
    fit.add(sample, choice.shift, open);
  }
  return fit.solve();
}

}  // namespace kernmark
