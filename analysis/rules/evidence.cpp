#include "analysis/rules/evidence.hpp"

#include <cmath>
#include <map>

#include "core/formats/phases.hpp"

namespace kernmark {

Evidence::Evidence(const Account& its_account, const StepModel& its_model, const Peaks& its_peaks,
                   const KernelRates& its_rates, bool job_has_failed)
    : account(its_account),
      model(its_model),
      peaks(its_peaks),
      rates(its_rates),
      has_failed(job_has_failed),
      is_captured(2 * account.launches_in_graphs > account.launches),
      unedited_ns_(Edit(model).step_ns()) {
  boost::unordered_flat_map<std::tuple<const OperationName*, const Frame*, const SiteDetails*>, Facts> known;
  std::map<std::pair<Index, std::uint32_t>, Nodes> by_step_and_stream;
  bool has_pytorch = false;
  bool has_jax = false;
  for (Index index = 0; index < size(); ++index) {
    const StepModel::Node& each = node(index);
    const auto [facts, is_new] = known.try_emplace({each.name, each.frame, each.site});
    if (is_new) {
      facts->second = {class_of(each), innermost_name(each.frame, FrameKind::phase)};
      is_compiled = is_compiled || is_of_inductor(kernel(index)) || mentions(op(index), {"CompiledFunction"});
      is_training = is_training || view_of(facts->second.phase) == phases::kBackward ||
                    mentions(kernel(index), {"ackward"});
      has_pytorch = has_pytorch || mentions(kernel(index), {"at::native"});
      has_jax = has_jax || is_of_xla(kernel(index)) ||
                view_of(innermost_name(each.frame, FrameKind::program)).starts_with("jit_");
    }
    facts_.push_back(facts->second);
    if (class_at(index) != KernelClass::memset) by_step_and_stream[{each.step, each.stream}].push_back(index);
  }
  for (auto& [key, nodes] : by_step_and_stream) sequences_.push_back(std::move(nodes));
  framework = has_jax ? Framework::jax : has_pytorch || is_compiled ? Framework::pytorch : Framework::other;
}

bool Evidence::is_of_model(Index index) const {
  constexpr std::array kPasses{phases::kForward, phases::kBackward, phases::kRecompute, phases::kInference};
  return std::ranges::count(kPasses, phase(index)) > 0;
}

void Evidence::claim(const Nodes& nodes, Claim what) {
  for (const Index index : nodes) facts_[index].claim = std::max(facts_[index].claim, what);
}

Saving Evidence::saving_of(const std::array<double, 3>& after) const {
  // The modelled steps may be longer than the mean of all.
  const double scale = std::min(1.0, account.per_step(account.unprofiled()) / std::max(unedited_ns_, 1.0));
  const auto saved = [&](double ns) { return scale * std::max(0.0, unedited_ns_ - ns); };
  const double likely = saved(after[1]);
  return {std::min(saved(after[0]), likely), likely, std::max(saved(after[2]), likely)};
}

bool Evidence::is_notable(const Saving& saves) const {
  return saves.likely >= kNotableShare * account.per_step(account.unprofiled());
}

std::vector<Index> Evidence::regular_syncs() const {
  std::vector<Index> syncs;
  boost::unordered_flat_map<Where, std::size_t> counts;
  for (Index call = 0; call < model.calls.size(); ++call) {
    if (model.calls[call].kind != StepModel::Call::Kind::sync) continue;
    syncs.push_back(call);
    ++counts[model.calls[call].where];
  }
  std::erase_if(syncs, [&](Index call) { return 2 * counts[model.calls[call].where] < model.steps.size(); });
  return syncs;
}

double Evidence::count_per_step(const Nodes& nodes) const {
  return per_step(static_cast<double>(
      std::ranges::count_if(nodes, [&](Index index) { return model.is_measured(node(index)); })));
}

double Evidence::gpu_ns_per_step(const Nodes& nodes) const {
  Time sum = 0;
  for (const Index index : nodes) sum += model.is_measured(node(index)) ? node(index).duration() : 0;
  const Time busy = account.of(Use::compute);
  return per_step(static_cast<double>(sum)) * static_cast<double>(busy) /
         static_cast<double>(std::max({account.overlapping_compute, busy, Time{1}}));
}

double Evidence::ns_per_step(const Nodes& nodes) const {
  // A wait goes with the launch before it.
  std::vector<bool> is_given(size());
  for (const Index index : nodes) is_given[index] = true;
  double all = 0;
  double theirs = 0;
  for (const StepModel::Stretch& gap : model.gaps) {
    if (gap.cause != Use::waits_for_launch && gap.cause != Use::after_sync) continue;
    const Index launched = model.calls[gap.call].node;
    all += gap.ns();
    theirs += launched != kNoIndex && is_given[launched] ? gap.ns() : 0;
  }
  // The account's idle time is without the profiler's part.
  const double idle = account.per_step(account.of(Use::waits_for_launch) + account.of(Use::after_sync));
  return gpu_ns_per_step(nodes) + idle * theirs / std::max(all, 1.0);
}

Costs Evidence::places(const Nodes& nodes) const {
  Costs costs;
  for (const Index index : nodes) {
    if (model.is_measured(node(index))) costs[Where::of(node(index))].add({node(index).duration(), 1});
  }
  const double scale = per_step(static_cast<double>(account.steps));
  for (auto& [where, cost] : costs) {
    cost.ns = std::llround(scale * static_cast<double>(cost.ns));
    cost.count = std::llround(scale * static_cast<double>(cost.count));
  }
  return costs;
}

Measured Evidence::measured(const Nodes& nodes) const {
  Measured sum;
  for (const Index index : nodes) sum.add(rates.of(node(index)));
  return sum;
}

Nodes flattened(const std::vector<Nodes>& runs) {
  Nodes nodes;
  for (const Nodes& run : runs) nodes.insert(nodes.end(), run.begin(), run.end());
  return nodes;
}

Time duration_of(const Evidence& evidence, const Nodes& nodes) {
  Time sum = 0;
  for (const Index node : nodes) sum += evidence.node(node).duration();
  return sum;
}

Index longest_of(const Evidence& evidence, const Nodes& nodes) {
  return *std::ranges::max_element(nodes, {}, [&](Index node) { return evidence.node(node).duration(); });
}

void fuse(Edit& edit, const Evidence& evidence, const Nodes& nodes, double ns, double host_share) {
  const Index kept = longest_of(evidence, nodes);
  for (const Index node : nodes) {
    if (node != kept) edit.remove(node, host_share);
  }
  edit.scale(kept, ns / std::max(static_cast<double>(evidence.node(kept).duration()), 1.0));
}

// A fused kernel moves about the bytes of its longest part, or fewer where that works on a wider type.
void fuse_chains(Edit& edit, const Evidence& evidence, const Outlook& outlook, double host_share) {
  for (const Nodes& chain : evidence.chains) {
    const auto longest = static_cast<double>(evidence.node(longest_of(evidence, chain)).duration());
    const auto all = static_cast<double>(duration_of(evidence, chain));
    fuse(edit, evidence, chain, outlook(longest + 0.7 * (all - longest), longest, 0.7 * longest), host_share);
  }
}

bool is_for_size(const Evidence& evidence, const StepModel::Call& wait) {
  if (wait.kind != StepModel::Call::Kind::sync || wait.node == kNoIndex) return false;
  const std::string_view op = evidence.op(wait.node);
  constexpr std::array<std::string_view, 9> kOps{"nonzero",  "nonzero_numpy",     "where",
                                                 "index",    "index_put_",        "masked_select",
                                                 "bincount", "repeat_interleave", "argwhere"};
  return evidence.kernel(wait.node).starts_with("[memcpy DtoH") &&
         (std::ranges::count(kOps, op) > 0 || mentions(op, {"unique"}));
}

}  // namespace kernmark
