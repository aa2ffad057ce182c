#include "analysis/findings/findings.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kernmark {
namespace {

constexpr double kNotableShare = 0.03;
// The most that profiling with all labels added to a call in docs/performance.md.
constexpr double kProfilersNsPerCall = 25'000;

struct Rule {
  std::string_view kind;
  std::vector<Use> uses;
  std::string_view evidence;
  std::string_view advice;
};

const std::vector<Rule>& rules() {
  static const std::vector<Rule> all{
      {"sync",
       {Use::after_sync},
       "The GPU ran dry after the host had waited for it.",
       "Keep the value on the GPU and read it every few steps, or remove the synchronise call."},
      {"host_bound",
       {Use::waits_for_launch},
       "The GPU finishes launches faster than the host makes them.",
       "Capture the step in a CUDA graph, as torch.compile(mode=\"reduce-overhead\") does, or use a larger "
       "batch."},
      {"input",
       {Use::waits_for_loader},
       "The GPU had no work while the host was in the data loader.",
       "Give the DataLoader more num_workers, so that batches are ready before they are needed."},
      {"pageable_copy",
       {Use::pageable_copy, Use::waits_for_pageable_copy},
       "Copies from or to pageable memory block the host, and no compute hid them.",
       "Use pinned memory and an asynchronous copy: pin_memory=True and non_blocking=True, or "
       "cudaMallocHost."},
      {"recompile",
       {Use::waits_for_compiler},
       "After the warm-up, the GPU waited long in steps that ran new code. That is spread over all steps.",
       "Pad inputs to a few fixed shapes, or mark the size that changes as dynamic."},
  };
  return all;
}

void add_communication(std::vector<Finding>& findings, const Account& account,
                       const std::optional<LateRanks::Result>& ranks) {
  const double exposed = account.per_step(account.of(Use::communication));
  // Waiting that compute hides costs nothing.
  const double waiting = ranks ? std::min(ranks->mean_waiting_ns, exposed) : 0;
  double for_late_rank = 0;
  if (ranks && ranks->mean_waiting_ns > 0) {
    for_late_rank = waiting * ranks->share_of_late_process;
    findings.push_back({"straggler", for_late_rank, ranks->waits,
                        fmt::format("The others wait in collectives for {}.", ranks->late_process),
                        "Run explain on that rank's trace alone, and even out its work or its input."});
  }
  findings.push_back(
      {"exposed_communication", exposed - for_late_rank, account.places_of(Use::communication),
       "Collectives ran with no compute beside them.",
       "Overlap them with compute: start them earlier, or use smaller buckets or prefetching."});
}

void add_slow_products(std::vector<Finding>& findings, const Account& account, const Costs& saved,
                       std::string_view cause, std::string_view advice) {
  const Cost all = total_of(saved);
  const Operands& main = all.main.operands;
  const bool tells_size = main.unaligned_size != 0 && &saved == &account.unaligned_products;
  findings.push_back({"slow_matmul", account.per_step(all.ns), saved,
                      fmt::format("A large {}{} {}{}. The cost is an estimate.",
                                  kWorkKindNames.at(static_cast<std::size_t>(main.kind)),
                                  main.shapes ? fmt::format(" ({})", main.shapes->view) : "", cause,
                                  tells_size ? fmt::format(": {} elements", main.unaligned_size) : ""),
                      advice});
}

}  // namespace

std::vector<Finding> findings_in(const Account& account, const std::optional<LateRanks::Result>& ranks) {
  std::vector<Finding> findings;
  for (const Rule& rule : rules()) {
    Finding& finding =
        findings.emplace_back(Finding{rule.kind, 0, {}, std::string(rule.evidence), rule.advice});
    for (const Use use : rule.uses) {
      finding.ns_per_step += account.per_step(account.of(use));
      add_costs(finding.places, account.places_of(use));
    }
    if (rule.uses[0] != Use::waits_for_compiler) continue;
    finding.ns_per_step += account.per_step(total_of(account.compiling_in_other_kinds).ns);
    add_costs(finding.places, account.compiling_in_other_kinds);
  }
  add_communication(findings, account, ranks);
  add_slow_products(findings, account, account.float32_products, "runs in float32, without tensor cores",
                    "Use bfloat16, or allow TF32, as torch.set_float32_matmul_precision(\"high\") does.");
  add_slow_products(findings, account, account.unaligned_products,
                    "has rows whose length is not a multiple of 16 bytes",
                    "Pad that size to a multiple of 64.");
  const double least = kNotableShare * account.per_step(account.wall());
  std::erase_if(findings,
                [&](const Finding& each) { return each.ns_per_step < least || each.ns_per_step <= 0; });
  std::ranges::stable_sort(findings, std::greater{}, &Finding::ns_per_step);
  return findings;
}

double profilers_idle_ns(const Account& account) {
  return std::min(kProfilersNsPerCall * account.per_step(account.calls),
                  account.per_step(account.of(Use::waits_for_launch) + account.of(Use::after_sync)));
}

}  // namespace kernmark
