// Copies from or to pageable memory go through the driver's own buffer, and block the host.
#include "analysis/rules/rules.hpp"

namespace kernmark::rules {

void pageable_copy(Evidence& evidence, Findings& findings) {
  const Account& account = evidence.account;
  const Nodes copies =
      nodes_where(evidence, [&](Index node) { return evidence.node(node).use == Use::pageable_copy; });
  if (copies.empty()) return;
  const std::vector<StepModel::Call>& calls = evidence.model.calls;
  const Saving saves = evidence.saving([&](Edit& edit, const Outlook& outlook) {
    for (const Index index : copies) {
      const StepModel::Node& copy = evidence.node(index);
      // In bytes a nanosecond, from pinned memory over PCIe 3, 4 and 5.
      const double pinned_ns =
          static_cast<double>(copy.bytes_moved()) / outlook(12, evidence.peaks.has_pcie_5 ? 50 : 25, 55);
      edit.scale(index, std::min(1.0, pinned_ns / std::max(static_cast<double>(copy.duration()), 1.0)));
      edit.limit_gap(index, 1000);
      // The host still needs what it has asked the GPU for.
      if (copy.call == kNoIndex || !evidence.kernel(index).starts_with("[memcpy HtoD")) continue;
      for (Index call = copy.call + 1;
           call < calls.size() && calls[call].kind == StepModel::Call::Kind::pageable_copy; ++call)
        edit.skip_wait(call);
    }
  });
  Costs places = account.places_of(Use::pageable_copy);
  add_costs(places, account.places_of(Use::waits_for_pageable_copy));
  const Remedy remedy =
      evidence.framework == Framework::pytorch
          ? Remedy{"Use pinned memory, and a copy that does not block.",
                   "loader = DataLoader(..., pin_memory=True)\nx = x.to(\"cuda\", non_blocking=True)"}
      : evidence.framework == Framework::jax
          ? Remedy{"Put the next batch on the device while this one is computed.",
                   "following = jax.device_put(next(batches))"}
          : Remedy{"Use pinned memory, and a copy that does not block.",
                   "cudaMallocHost(&host, size);\ncudaMemcpyAsync(device, host, size, cudaMemcpyDefault, "
                   "stream);"};
  findings.push_back(
      {"pageable_copy",
       account.per_step(account.of(Use::pageable_copy) + account.of(Use::waits_for_pageable_copy)), saves,
       std::move(places),
       "Copies from or to pageable memory are slow and block the CPU, and no compute hides them.", remedy});
}

}  // namespace kernmark::rules
