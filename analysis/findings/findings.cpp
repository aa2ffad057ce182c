#include "analysis/findings/findings.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kernmark {
namespace {

constexpr double kNotableShare = 0.03;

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
      {"input",
       {Use::waits_for_loader},
       "The GPU had no work while the host was in the data loader.",
       "Give the DataLoader more num_workers, so that batches are ready before they are needed."},
      {"pageable_copy",
       {Use::pageable_copy, Use::waits_for_pageable_copy},
       "Copies from or to pageable memory block the host, and no compute hid them.",
       "Use pinned memory and an asynchronous copy: pin_memory=True and non_blocking=True, or "
       "cudaMallocHost."},
      {"exposed_copy",
       {Use::pinned_copy},
       "Copies to or from the host or another device ran with no compute beside them.",
       "Copy the next batch on a second stream while this one is computed, or copy less."},
      {"blocked",
       {Use::waits_for_blocked_host},
       "The GPU had no work while the host was blocked: asleep, or waiting for a file, a socket, a lock or "
       "the GIL.",
       "Remove the wait, or move it to another thread."},
      {"garbage_collection",
       {Use::waits_for_collector},
       "The GPU had no work while Python collected garbage.",
       "Call gc.freeze() after the set-up, and do not call gc.collect() in every step."},
      {"allocator",
       {Use::waits_for_allocator},
       "The GPU had no work while the host allocated or freed memory through CUDA.",
       "Keep buffers from step to step. In PyTorch, do not call empty_cache() in the loop; if sizes vary, "
       "set "
       "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True."},
      {"host_code",
       {Use::waits_for_host_code},
       "The GPU had no work while the host ran code that launches nothing.",
       "Do that less often, on the GPU, or on another thread."},
  };
  return all;
}

void add_host_bound(std::vector<Finding>& findings, const Account& account, bool has_failed) {
  const bool is_captured = 2 * account.launches_in_graphs > account.launches;
  findings.push_back(
      {"host_bound", account.per_step(account.of(Use::waits_for_launch)),
       account.places_of(Use::waits_for_launch), "The GPU finishes launches faster than the host makes them.",
       is_captured  ? "The step is a CUDA graph already, so shorten what the host does between its replays."
       : has_failed ? "Capture the step in a CUDA graph, as torch.compile(mode=\"reduce-overhead\") does."
                    : "Capture the step in a CUDA graph, as torch.compile(mode=\"reduce-overhead\") does, or "
                      "use a larger batch."});
}

void add_recompile(std::vector<Finding>& findings, const Account& account) {
  constexpr std::string_view kFewShapes =
      "Pad inputs to a few fixed shapes, or mark the size that changes as dynamic.";
  constexpr std::array<std::pair<std::string_view, std::string_view>, kBuilders> kByBuilder{{
      {"After the warm-up, the GPU waited while a compiler or its autotuner made new kernels.", kFewShapes},
      {"After the warm-up, the GPU waited while cuDNN made plans, as it does for each new shape.",
       "Pad inputs to a few fixed shapes. For attention, torch.backends.cuda.enable_cudnn_sdp(False) needs "
       "no plans."},
      {"After the warm-up, the GPU waited long for new kernels, which later steps run too: a compiler or a "
       "library has built them.",
       kFewShapes},
  }};
  const auto& [evidence, advice] =
      kByBuilder.at(std::ranges::max_element(account.compiling) - account.compiling.begin());
  findings.push_back({"recompile", account.per_step(account.of(Use::waits_for_compiler)),
                      account.places_of(Use::waits_for_compiler), std::string(evidence), advice});
}

void add_communication(std::vector<Finding>& findings, const Account& account,
                       const std::optional<LateRanks::Result>& ranks) {
  double exposed = account.per_step(account.of(Use::communication));
  if (ranks && ranks->waiting_ns > 0) {
    // Waiting that compute hides costs nothing.
    const double share = std::min(1.0, exposed / ranks->waiting_ns);
    findings.push_back({"straggler", share * ranks->for_late_device_ns, ranks->waits,
                        fmt::format("The others wait in collectives for {}.", ranks->late_device),
                        "Run explain on that rank's trace alone, and even out its work or its input."});
    findings.push_back(
        {"pipeline_bubble", share * ranks->bubble_ns, ranks->bubble_waits,
         "Stages wait for one another in sends and receives, beyond any difference in their work.",
         "Split the batch into more micro-batches, or use an interleaved schedule."});
    exposed -= share * (ranks->for_late_device_ns + ranks->bubble_ns);
  }
  findings.push_back(
      {"exposed_communication", exposed, account.places_of(Use::communication),
       "Collectives ran with no compute beside them.",
       "Overlap them with compute: start them earlier, or use smaller buckets or prefetching."});
}

void add_slow_products(std::vector<Finding>& findings, const Account& account, const Costs& saved,
                       std::string_view cause, std::string_view advice) {
  const Cost all = total_of(saved);
  const Operands& main = all.main.operands;
  const bool tells_size = main.unaligned_size != 0 && &saved == &account.unaligned_products;
  // Kernels on several streams share the time in which they overlap.
  const double share =
      static_cast<double>(account.of(Use::compute)) /
      static_cast<double>(std::max({account.overlapping_compute, account.of(Use::compute), Time{1}}));
  findings.push_back({"slow_matmul", share * account.per_step(all.ns), saved,
                      fmt::format("A large {}{} {}{}. The cost is an estimate.",
                                  kWorkKindNames.at(static_cast<std::size_t>(main.kind)),
                                  main.shapes ? fmt::format(" ({})", main.shapes->view) : "", cause,
                                  tells_size ? fmt::format(": {} elements", main.unaligned_size) : ""),
                      advice});
}

}  // namespace

std::vector<Finding> findings_in(const Account& account, const std::optional<LateRanks::Result>& ranks,
                                 bool has_failed) {
  std::vector<Finding> findings;
  for (const Rule& rule : rules()) {
    Finding& finding =
        findings.emplace_back(Finding{rule.kind, 0, {}, std::string(rule.evidence), rule.advice});
    for (const Use use : rule.uses) {
      finding.ns_per_step += account.per_step(account.of(use));
      add_costs(finding.places, account.places_of(use));
    }
  }
  add_host_bound(findings, account, has_failed);
  add_recompile(findings, account);
  add_communication(findings, account, ranks);
  add_slow_products(findings, account, account.float32_products, "runs in float32, without tensor cores",
                    "Use bfloat16, or allow TF32, as torch.set_float32_matmul_precision(\"high\") does.");
  add_slow_products(findings, account, account.unaligned_products,
                    "has rows whose length is not a multiple of 16 bytes",
                    "Pad that size to a multiple of 64.");
  const double least = kNotableShare * account.per_step(account.unprofiled());
  std::erase_if(findings,
                [&](const Finding& each) { return each.ns_per_step < least || each.ns_per_step <= 0; });
  std::ranges::stable_sort(findings, std::greater{}, &Finding::ns_per_step);
  return findings;
}

}  // namespace kernmark
