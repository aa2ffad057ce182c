#include "analysis/findings/serving.hpp"

#include <algorithm>

#include "analysis/findings/percentile.hpp"

namespace kernmark {
namespace {

struct EngineStep {
  const StepRow* row;
  Batch batch;
};

Serving::Phase sum_of(Batch::Phase phase, const std::vector<EngineStep>& steps) {
  Serving::Phase sum{phase};
  std::vector<Time> walls;
  std::vector<std::uint32_t> requests;
  for (const auto& [row, batch] : steps) {
    if (batch.phase != phase) continue;
    ++sum.steps;
    sum.ns += row->wall();
    sum.tokens += batch.tokens;
    sum.padded += batch.padded;
    walls.push_back(row->wall());
    requests.push_back(batch.requests);
  }
  if (sum.steps == 0) return sum;
  sum.p50_ns = at_percent(walls, 50);
  sum.p99_ns = at_percent(walls, 99);
  sum.median_requests = at_percent(requests, 50);
  return sum;
}

// A mixed step gives its decoding requests their tokens late. Requests that are left out wait for all of it.
void add_hold_ups(Serving& serving, const std::vector<EngineStep>& steps, Time decode_ns) {
  Time since_token = 0;
  for (const auto& [row, batch] : steps) {
    const Time ns = batch.phase == Batch::Phase::mixed ? std::max<Time>(row->wall() - decode_ns, 0)
                    : batch.phase == Batch::Phase::prefill && batch.waiting > 0 ? row->wall()
                                                                                : 0;
    serving.held_up_ns += ns;
    serving.longest_hold_up_ns = std::max(serving.longest_hold_up_ns, since_token += ns);
    if (batch.decoding > 0 || batch.waiting == 0) since_token = 0;
  }
}

}  // namespace

const Serving::Phase* Serving::find(std::optional<Batch::Phase> phase) const {
  const auto found = std::ranges::find_if(phases, [&](const Phase& each) { return each.phase == phase; });
  return found == phases.end() ? nullptr : &*found;
}

std::optional<Serving> Serving::of(const Tables& tables, const Peaks& peaks) {
  Serving serving;
  std::vector<EngineStep> steps;
  for (const StepRow& row : tables.steps().rows()) {
    const std::optional<Batch> batch = tables.steps().batch_of(row);
    if (!batch || !tables.is_chosen(row) || (!tables.is_in_mean(row) && row.role != StepRole::stall))
      continue;
    if (!steps.empty() && steps.back().row->number + 1 == row.number)
      serving.idle_ns += row.gpu_start - steps.back().row->gpu_end;
    serving.busy_ns += row.wall();
    serving.read_bytes += static_cast<double>(batch->read_bytes);
    steps.push_back({&row, *batch});
  }
  if (steps.empty()) return std::nullopt;
  serving.steps = steps.size();
  for (const Batch::Phase phase : {Batch::Phase::decode, Batch::Phase::mixed, Batch::Phase::prefill}) {
    if (const Phase sum = sum_of(phase, steps); sum.steps > 0) serving.phases.push_back(sum);
  }
  std::ranges::stable_sort(serving.phases, std::greater{}, &Phase::ns);
  const Phase* decode = serving.find(Batch::Phase::decode);
  add_hold_ups(serving, steps, decode ? decode->p50_ns : 0);
  serving.read_bytes = decode ? serving.read_bytes / static_cast<double>(decode->steps) : 0;
  if (peaks.bytes > 0) serving.least_decode_ns = 1e9 * serving.read_bytes / peaks.bytes;
  return serving;
}

}  // namespace kernmark
