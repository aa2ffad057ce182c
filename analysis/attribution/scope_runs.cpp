#include "analysis/attribution/scope_runs.hpp"

namespace kernmark {
namespace {

void take_out(Work& whole, const Work& part) {
  whole = {std::max(0.0, whole.flops - part.flops), std::max(0.0, whole.bytes - part.bytes)};
}

}  // namespace

std::uint32_t ScopeRunFinder::enter(const RangesAtLaunch& launch, std::span<const DeclaredScope> of_node,
                                    std::uint32_t replay) {
  std::uint32_t innermost = 0;
  const auto enter_one = [&](const DeclaredScope& scope, std::uint32_t owner, std::uint32_t depth) {
    const auto [number, is_new] = numbers_.try_emplace({owner, scope.run}, runs_.size());
    if (is_new) runs_.push_back({scope.work, innermost, depth});
    innermost = number->second;
  };
  for (const DeclaredScope& scope : launch.declared_scopes) enter_one(scope, 0, scope.depth);
  for (const DeclaredScope& scope : of_node)
    enter_one(scope, replay, depth_of(launch.context.label.scope) + scope.depth);
  return innermost;
}

void settle_scope_runs(Profile& profile) {
  std::vector<ScopeRun>& runs = profile.scope_runs;
  if (runs.size() == 1) return;
  const std::vector<ScopeRun> declared = runs;
  for (const ScopeRun& run : declared) take_out(runs[run.parent].work, run.work);
  for (std::size_t index = 0; index < profile.operations.size(); ++index) {
    const Attribution& attribution = profile.attributions[index];
    if (attribution.scope_run == 0) continue;
    ScopeRun& run = runs[attribution.scope_run];
    const Work& of_site = profile.contexts[attribution.context].work;
    if (of_site.empty()) run.time += profile.operations[index].end - profile.operations[index].start;
    if (attribution.starts_site) take_out(run.work, of_site);
  }
}

}  // namespace kernmark
