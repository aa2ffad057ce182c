#include "analysis/views/counter_formats.hpp"

#include <fmt/format.h>

#include <cmath>

#include "analysis/account/bound.hpp"

namespace kernmark {
namespace {

// A matmul reads its operands several times whatever is done, which is no fault until memory is its bound.
constexpr double kMuchMoreTraffic = 2;

struct Coverage {
  double measured;
  double overlapped;

  explicit Coverage(const KindOfStep& kind) {
    const Cost all = total_of(kind.account.places_of(Use::compute));
    const auto ns = static_cast<double>(std::max<Time>(all.ns, 1));
    measured = static_cast<double>(all.measured.ns) / ns;
    overlapped = static_cast<double>(all.measured.overlapped_ns) / ns;
  }
};

// The measured traffic over that of the operands, or 0.
double traffic_ratio(const Measured& measured, Time ns, double operand_bytes) {
  const double share = static_cast<double>(measured.ns) / static_cast<double>(ns);
  return operand_bytes > 0 ? measured.sums.dram_bytes() / share / operand_bytes : 0;
}

bool has_excess_traffic(const Measured& measured, const Peaks& peaks, double ratio) {
  return ratio >= kMuchMoreTraffic && bound_of(measured, peaks) == Bound::memory;
}

// Bytes are per step, for all launches. The others are means over their time.
void write_counts(JsonWriter& json, const Counts& counts, double measured_ns, double ns_per_step) {
  const auto per_ns = [&](Counter counter) { return counts.of(counter) / measured_ns; };
  const auto share = [&](Counter counter) { return std::round(1000 * per_ns(counter)) / 1000; };
  json.key("dram_read_bytes").integer(std::llround(per_ns(Counter::dram_read_bytes) * ns_per_step));
  json.key("dram_write_bytes").integer(std::llround(per_ns(Counter::dram_write_bytes) * ns_per_step));
  json.key("tensor_active").number(share(Counter::tensor_active_ns));
  json.key("sm_active").number(share(Counter::sm_active_ns));
  json.key("issue_active").number(share(Counter::issue_active_ns));
  json.key("clock_hz").integer(std::llround(1e9 * per_ns(Counter::cycles)));
}

}  // namespace

std::string what_throttled_the_gpu(const KindOfStep& kind) {
  constexpr double kOften = 0.1;
  constexpr double kNotablyLower = 0.97;
  const Clocks& clocks = kind.clocks;
  const ThrottleReason* reason = clocks.main_reason();
  if (!reason || clocks.share_of(*reason) < kOften || clocks.sm_hz() > kNotablyLower * kind.peaks.clock_hz)
    return "";
  return fmt::format(
      "The GPU was throttled by {} {:.0f}% of the time: its clock averaged {:.2f} of {:.2f} GHz, at {:.0f} "
      "W.",
      reason->words, 100 * clocks.share_of(*reason), clocks.sm_hz() / 1e9, kind.peaks.clock_hz / 1e9,
      clocks.watts());
}

std::string what_the_counters_lack(const KindOfStep& kind) {
  constexpr double kNearlyAll = 0.9;
  if (!kind.counters.has_samples) return "";
  const Coverage coverage(kind);
  if (coverage.measured >= kNearlyAll) return "";
  return fmt::format(
      "Counters cover {} of the compute{}.", percent_text(coverage.measured, 1),
      kind.counters.is_gpu_shared ? ": another process used the GPU, and its share cannot be told"
      : 2 * coverage.overlapped > 1 - coverage.measured ? ": kernels overlap, and their shares cannot be told"
                                                        : "; a longer run would sample the rest");
}

Cells counter_heading() { return {"time", "DRAM", "error", "tensor", "SMs", "lost", "bound"}; }

Cells counter_row(const KindOfStep& kind, const Cost& cost) {
  const Measured& measured = cost.measured;
  const std::string time = duration_text(kind.account.per_step(cost.ns));
  if (!measured.covers(cost.ns))
    return {time, "", "", "", "", "", measured.overlapped_ns > 0 ? "overlaps others" : "not sampled"};
  const auto ns = static_cast<double>(measured.ns);
  const auto percent = [](double share) { return fmt::format("{:.0f}%", 100 * share); };
  const double ratio = traffic_ratio(measured, cost.ns, cost.work.bytes);
  std::string bound(kBoundNames.at(static_cast<std::size_t>(bound_of(measured, kind.peaks))));
  std::ranges::replace(bound, '_', ' ');
  if (has_excess_traffic(measured, kind.peaks, ratio)) bound += fmt::format(", {:.1f}x its operands", ratio);
  return {time,
          rate_text(1e9 * measured.sums.dram_bytes() / ns, "B/s"),
          percent(measured.errors.dram_bytes() / std::max(measured.sums.dram_bytes(), 1.0)),
          percent(measured.per_ns(Counter::tensor_active_ns)),
          percent(measured.per_ns(Counter::sm_active_ns)),
          cost.ns_with_roofline > 0 ? duration_text(kind.account.per_step(cost.lost_ns())) : "",
          bound};
}

void write_counters(JsonWriter& json, const KindOfStep& kind, const Measured& measured, Time ns,
                    double operand_bytes) {
  if (!kind.counters.has_samples) return;
  if (!measured.covers(ns)) {
    json.key("counters").null();
    json.key("is_overlapped").boolean(measured.overlapped_ns > 0);
    return;
  }
  json.key("counters").object([&] {
    const auto measured_ns = static_cast<double>(measured.ns);
    write_counts(json, measured.sums, measured_ns, kind.account.per_step(ns));
    json.key("uncertainty").object([&] {
      write_counts(json, measured.errors, measured_ns, kind.account.per_step(ns));
    });
    json.key("bound").text(kBoundNames.at(static_cast<std::size_t>(bound_of(measured, kind.peaks))));
    const double ratio = traffic_ratio(measured, ns, operand_bytes);
    if (ratio == 0) return;
    json.key("traffic_ratio").number(std::round(100 * ratio) / 100);
    json.key("has_excess_traffic").boolean(has_excess_traffic(measured, kind.peaks, ratio));
  });
}

void write_clocks_and_counters(JsonWriter& json, const KindOfStep& kind) {
  if (const Clocks& clocks = kind.clocks; clocks.samples > 0) {
    json.key("clocks").object([&] {
      json.key("samples").integer(std::llround(clocks.samples));
      json.key("sm_hz").integer(std::llround(clocks.sm_hz()));
      json.key("highest_sm_hz").integer(std::llround(kind.peaks.clock_hz));
      json.key("memory_hz").integer(std::llround(clocks.memory_hz()));
      json.key("watts").integer(std::llround(clocks.watts()));
      json.key("throttled").object([&] {
        for (const ThrottleReason& reason : kThrottleReasons)
          json.key(reason.key).number(clocks.share_of(reason));
      });
    });
  }
  if (!kind.counters.has_samples) return;
  json.key("counters").object([&] {
    const Coverage coverage(kind);
    json.key("covered_share").number(coverage.measured);
    json.key("overlapped_share").number(coverage.overlapped);
    json.key("is_gpu_shared").boolean(kind.counters.is_gpu_shared);
  });
}

}  // namespace kernmark
