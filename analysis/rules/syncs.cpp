// The host waits for the GPU, and so has nothing queued when the GPU is done.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "analysis/rules/rules.hpp"

namespace kernmark::rules {
namespace {

Remedy remedy_for_wait(const Evidence& evidence, const StepModel::Call& wait) {
  if (evidence.framework == Framework::jax) {
    return {"Keep the value on the device, and fetch it every few steps.",
            "if step % 100 == 0: print(float(loss))"};
  }
  if (evidence.framework != Framework::pytorch) {
    return {"Keep the value on the GPU and read it every few steps, or remove the synchronise call."};
  }
  if (is_for_size(evidence, wait)) {
    return {"This op's result has a size that depends on data. Use one of a fixed size.",
            "y = torch.where(mask, x, 0)  # in the place of x[mask] or nonzero()", Numerics::rounding};
  }
  if (wait.node != kNoIndex && evidence.kernel(wait.node).starts_with("[memcpy HtoD")) {
    return {"Make the tensor on the GPU, or copy it from pinned memory without blocking.",
            "x = x.pin_memory().to(\"cuda\", non_blocking=True)"};
  }
  return {"Keep the value on the GPU and read it every few steps, or remove the synchronise call.",
          "total += loss.detach()\nif step % 100 == 0: print(total.item())"};
}

std::string other_waits_text(const Evidence& evidence, const Where& main) {
  constexpr std::size_t kMostNamed = 3;
  std::set<std::string_view> lines;
  for (const Index call : evidence.regular_syncs()) {
    if (evidence.is_claimed(evidence.model.calls[call])) continue;
    const Where& where = evidence.model.calls[call].where;
    if (where.source ? where.source != main.source : where != main) lines.insert(view_of(where.source));
  }
  if (lines.empty()) return "";
  if (lines.contains("") || lines.size() > kMostNamed) return " The step's other waits must go too.";
  return fmt::format(" The waits at {} must go too.", fmt::join(lines, ", "));
}

}  // namespace

void syncs(Evidence& evidence, Findings& findings) {
  const Account& account = evidence.account;
  const std::vector<StepModel::Call>& calls = evidence.model.calls;
  std::vector<Index> waits;
  for (Index call = 0; call < calls.size(); ++call) {
    if (calls[call].kind != StepModel::Call::Kind::sync || evidence.is_claimed(calls[call])) continue;
    waits.push_back(call);
  }
  // With less, the GPU's gaps have other causes, and those name the better fix.
  if (!evidence.is_notable({.likely = account.per_step(account.of(Use::after_sync))}) || waits.empty())
    return;
  // Any wait that stays empties the queue again, so the gain is that of removing them all.
  const Saving saves = evidence.saving([&](Edit& edit, const Outlook&) {
    for (const Index call : waits) edit.skip_wait(call);
  });
  const Costs& places = account.places_of(Use::after_sync);
  const auto cost_at = [&](Index call) {
    const auto place = places.find(calls[call].where);
    return place == places.end() ? 0 : place->second.ns;
  };
  const StepModel::Call& costliest = calls[*std::ranges::max_element(waits, {}, cost_at)];
  findings.push_back(
      {"sync", account.per_step(account.of(Use::after_sync)), saves, places,
       "The CPU waits here until the GPU is done, so the GPU idles while the next launches are made." +
           other_waits_text(evidence, costliest.where),
       remedy_for_wait(evidence, costliest)});
}

}  // namespace kernmark::rules
