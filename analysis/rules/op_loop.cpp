// A Python loop launches small ops whose trips could be one: over parameters, samples, experts or
// micro-batches.
#include <fmt/format.h>

#include <map>

#include "analysis/rules/rules.hpp"
#include "core/formats/phases.hpp"

namespace kernmark::rules {
namespace {

constexpr std::size_t kFewestTrips = 8;
constexpr std::size_t kFewestMicroBatches = 4;
// In launches. An expert's backward has about 70, and a longer trip is a call of a whole model.
constexpr Index kLongestTrip = 128;
// What any kernel takes, however little it does.
constexpr double kShortestKernelNs = 2000;

// The nodes from `first` up to `end`. Those before `second` are the first trip.
struct PythonLoop {
  Index first;
  Index second;
  Index end;
  std::size_t trips;
};

Nodes nodes_of(const PythonLoop& loop) {
  Nodes nodes;
  for (Index node = loop.first; node < loop.end; ++node) nodes.push_back(node);
  return nodes;
}

// Layers run the same lines too, but each in a module of its own. So a loop is one op, line and module, which
// comes again and again. The rarest of a trip's ops counts the trips.
std::vector<PythonLoop> loops_in(const Evidence& evidence) {
  std::vector<Nodes> repeats;
  boost::unordered_flat_map<std::pair<const Frame*, const Text*>, std::size_t> open;
  for (Index index = 0; index < evidence.size(); ++index) {
    const StepModel::Node& node = evidence.node(index);
    if (!node.op() || !node.source() || !node.starts_site || evidence.is_in_compiled_graph(index) ||
        evidence.class_at(index) == KernelClass::foreach)
      continue;
    const auto [known, is_new] = open.try_emplace({node.frame, node.source()}, repeats.size());
    if (is_new || index - repeats[known->second].back() > kLongestTrip ||
        evidence.node(repeats[known->second].back()).step != node.step) {
      known->second = repeats.size();
      repeats.emplace_back();
    }
    repeats[known->second].push_back(index);
  }
  std::vector<PythonLoop> loops;
  for (const Nodes& each : repeats) {
    if (each.size() < kFewestTrips) continue;
    if (loops.empty() || each[0] >= loops.back().end) loops.push_back({each[0], each[1], 0, each.size()});
    loops.back().end = std::max(loops.back().end, each.back() + 1);
    loops.back().trips = std::min(loops.back().trips, each.size());
  }
  return loops;
}

enum class Over : std::uint8_t { tensors, experts, unknown };

// A trip with a matmul may need the one before, as in a recurrent net, unless it picks its own rows. So may
// one whose result goes through the host.
Over what_loop_is_over(const Evidence& evidence, const PythonLoop& loop) {
  const Nodes nodes = nodes_of(loop);
  const auto in_each_trip = [&](auto fits) {
    return 2 * std::ranges::count_if(nodes, fits) >= static_cast<std::ptrdiff_t>(loop.trips);
  };
  const auto has_class = [&](KernelClass kind) {
    return in_each_trip([&](Index node) { return evidence.class_at(node) == kind; });
  };
  const auto has_copy = [&](std::string_view name) {
    return in_each_trip([&](Index node) { return evidence.kernel(node).starts_with(name); });
  };
  if ((has_copy("[memcpy HtoD") && has_copy("[memcpy DtoH")) || has_class(KernelClass::convolution) ||
      has_class(KernelClass::attention))
    return Over::unknown;
  if (!has_class(KernelClass::matmul)) return Over::tensors;
  const bool is_one_pass = std::ranges::all_of(
      nodes, [&](Index node) { return evidence.phase(node) == evidence.phase(loop.first); });
  return is_one_pass && has_class(KernelClass::gather) && has_class(KernelClass::scatter) ? Over::experts
                                                                                          : Over::unknown;
}

// A pass is forward and then backward. An update between two makes them something else, such as a GAN's.
std::vector<PythonLoop> micro_batches_in(const Evidence& evidence) {
  std::vector<PythonLoop> loops;
  std::string_view phase;
  for (Index index = 0; index < evidence.size(); ++index) {
    if (index > 0 && evidence.node(index).step != evidence.node(index - 1).step) phase = {};
    const std::string_view next = evidence.phase(index);
    if (next == phases::kForward && phase == phases::kBackward && loops.back().trips++ == 1)
      loops.back().second = index;
    if (next == phases::kForward && phase.empty()) loops.push_back({index, index, index, 1});
    if (next == phases::kForward || (next == phases::kBackward && !phase.empty())) phase = next;
    if (next == phases::kBackward && !phase.empty()) loops.back().end = index + 1;
    if (next == phases::kOptimizer) phase = {};
  }
  std::erase_if(loops, [](const PythonLoop& loop) { return loop.trips < kFewestMicroBatches; });
  return loops;
}

// The work stays, but is launched once. `share` is how much of that succeeds.
void merge_trips(Edit& edit, const Evidence& evidence, const PythonLoop& loop, double share) {
  for (Index index = loop.second; index < loop.end; ++index) {
    const StepModel::Node& node = evidence.node(index);
    edit.scale(index,
               1 - share * std::min(1.0, kShortestKernelNs /
                                             std::max<double>(static_cast<double>(node.duration()), 1)));
    edit.limit_gap(index, 0);
    if (node.call == kNoIndex || node.is_in_graph()) continue;
    edit.shorten_launching(node.call, share);
    for (Index call = node.call + 1;
         call < evidence.model.calls.size() && evidence.model.calls[call].is_wait(); ++call) {
      if (evidence.model.calls[call].kind == StepModel::Call::Kind::back_pressure) continue;
      edit.skip_wait(call);
      edit.shorten_launching(call, share);
    }
  }
}

void add_loops(Evidence& evidence, Findings& findings, const std::vector<PythonLoop>& loops,
               std::string_view what, const Remedy& remedy, const std::array<double, 3>& shares,
               std::string_view uncertainty = {}) {
  if (loops.empty()) return;
  const Saving saves = evidence.saving([&](Edit& edit, const Outlook& outlook) {
    for (const PythonLoop& loop : loops)
      merge_trips(edit, evidence, loop, outlook(shares[0], shares[1], shares[2]));
  });
  std::vector<Nodes> runs(loops.size());
  std::ranges::transform(loops, runs.begin(), nodes_of);
  const Nodes all = flattened(runs);
  const PythonLoop& longest =
      *std::ranges::max_element(loops, {}, [](const PythonLoop& loop) { return loop.end - loop.first; });
  findings.push_back({"op_loop", evidence.ns_per_step(all), saves, evidence.places(all),
                      fmt::format("A Python loop over {} {} makes {:.0f} small launches a step.",
                                  longest.trips, what, evidence.count_per_step(all)),
                      remedy, uncertainty});
  if (evidence.is_notable(saves)) evidence.claim(all, Evidence::Claim::on_host_too);
}

void add_micro_batches(Evidence& evidence, Findings& findings) {
  const std::vector<PythonLoop> loops = micro_batches_in(evidence);
  const Remedy remedy{"Make each micro-batch larger, and accumulate fewer of them.", "", Numerics::rounding};
  const Bytes of_batch = evidence.memory ? bytes_of_batch(by_kind(evidence.memory->peak.rows)) : 0;
  if (loops.empty() || of_batch == 0) {
    return add_loops(evidence, findings, loops, "micro-batches", remedy, {0.5, 0.97, 1},
                     "the trace does not show how large a micro-batch fits into memory");
  }
  const auto trips = static_cast<double>(loops[0].trips);
  const double times =
      std::min(trips, std::floor(1 + evidence.spare_bytes() / static_cast<double>(of_batch)));
  if (times < 2) return;
  const double share = (1 - 1 / times) / (1 - 1 / trips);
  add_loops(evidence, findings, loops, "micro-batches", remedy, {0.7 * share, 0.97 * share, share});
  findings.back().evidence += fmt::format(" The memory allows {:.0f} times their size.", times);
}

}  // namespace

void op_loop(Evidence& evidence, Findings& findings) {
  if (evidence.framework != Framework::pytorch) return;
  std::map<Over, std::vector<PythonLoop>> loops;
  for (const PythonLoop& loop : loops_in(evidence)) loops[what_loop_is_over(evidence, loop)].push_back(loop);
  add_loops(
      evidence, findings, loops[Over::experts], "experts",
      {"Sort the tokens by expert, keep all experts' weights in one tensor, and use one grouped matmul.",
       "experts, order = chosen.flatten().sort()\n"
       "ends = torch.searchsorted(experts, all_experts, right=True, out_int32=True)\n"
       "y = F.grouped_mm(x[order // top_k], weights, offs=ends)",
       Numerics::rounding},
      {0.7, 0.97, 1});
  add_loops(evidence, findings, loops[Over::tensors], "tensors or samples",
            {"Do all trips in one op: on a stacked tensor, or with a foreach op on lists. If each trip needs "
             "the one "
             "before, put the loop into a function with @torch.compile.",
             "torch._foreach_lerp_(averages, parameters, 1 - decay)  # also _add_, _mul_, _norm",
             Numerics::rounding},
            {0.7, 0.9, 1});
  if (!evidence.has_failed) add_micro_batches(evidence, findings);
}

}  // namespace kernmark::rules
