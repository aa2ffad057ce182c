// The request that fails is only the last straw, so the cause is what holds much of the device needlessly.
#include "analysis/memory/out_of_memory.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/formats/phases.hpp"

namespace kernmark {
namespace {

// A context with its kernels takes about 0.5 to 1.5 GiB, and cannot be told from another process.
constexpr Bytes kLargestContext = Bytes{3} << 29U;
// A healthy allocator also has a few percent of its segments unused.
constexpr Bytes kPartsOfDevice = 8;

Bytes bytes_in_phase(const MemoryMoment& moment, std::string_view phase, MemoryKind kind) {
  Bytes sum = 0;
  for (const MemoryRow& row : moment.rows)
    sum += row.kind == kind && view_of(row.site.label.phase) == phase ? row.bytes : 0;
  return sum;
}

Diagnosis of_live_tensors(const GpuMemory& memory, const FailedAllocation& failure, Bytes room) {
  constexpr std::string_view kCause = "live_tensors";
  const MemoryMoment& moment = failure.moment;
  if (failure.requested > room)
    return {kCause, "This one request is larger than the GPU.",
            "Check the sizes at that line, or work on it in pieces."};
  if (memory.allocator != Allocator::pytorch)
    return {kCause, "The program's own allocations fill the GPU.",
            "Free the largest earlier, or work on less at a time."};
  const BytesByKind kinds = by_kind(moment.rows);
  const Bytes parameters = bytes_of(kinds, MemoryKind::parameters);
  const Bytes of_model =
      parameters + bytes_of(kinds, MemoryKind::gradients) + bytes_of(kinds, MemoryKind::optimizer);
  const std::string_view phase = view_of(moment.site.label.phase);
  const Bytes of_update = bytes_in_phase(moment, phases::kOptimizer, MemoryKind::temporary);
  // Until its first update has ended, an optimizer's new state cannot be told from its temporaries.
  if (phase == phases::kOptimizer && of_update + failure.requested > room / kPartsOfDevice &&
      bytes_of(kinds, MemoryKind::optimizer) > 0) {
    return {kCause, "The optimizer's temporaries fill what the model has left.",
            "Use a fused optimizer, which makes none.", "torch.optim.AdamW(model.parameters(), fused=True)",
            of_update + failure.requested};
  }
  const bool is_in_pass = phase == phases::kForward || phase == phases::kBackward ||
                          phase == phases::kRecompute || phase == phases::kInference;
  const Bytes of_batch = bytes_of_batch(kinds) + (is_in_pass ? failure.requested : 0);
  const Bytes rest = bytes_of(kinds, MemoryKind::other);
  if (is_in_pass && of_batch > room / kPartsOfDevice && of_batch > rest) {
    return {kCause,
            fmt::format("Activations and temporaries need {}, and grow with the batch.", size_text(of_batch)),
            std::string("Halve the batch") +
                (phase == phases::kInference ? "" : ", and accumulate two of them for each update") +
                ". The step had not reached its peak, so it may need halving again.",
            "", of_batch / 2};
  }
  if (of_model > rest) {
    return {kCause,
            fmt::format("Parameters, gradients and optimizer state take {}, whatever the batch.",
                        size_text(of_model)),
            "Shard them over two GPUs or more, or keep them in a smaller dtype.",
            "torch.distributed.fsdp.fully_shard(model)", of_model / 2};
  }
  return {kCause, fmt::format("Tensors that are no part of a model's step take {}.", size_text(rest)),
          "Delete the largest when you are done with them, or keep them on the CPU."};
}

}  // namespace

Bytes unused_at(const MemoryMoment& moment) {
  return moment.reserved - std::min(moment.reserved, sum_of(moment.rows) + moment.kept_for_graphs);
}

std::string leak_rate_text(const GpuMemory& memory) {
  return size_text(memory.leaked_per_round()) +
         (memory.leaks().at(0).counts_steps ? " a step" : " with each call of the model");
}

std::pair<std::string_view, std::string_view> remedy_for_leak(const GpuMemory& memory) {
  if (memory.allocator != Allocator::pytorch)
    return {"Free these allocations, or make them once and use them again.", ""};
  return {
      "Keep only what you need of these tensors: a number, or a detached copy on the CPU. A tensor that "
      "needs a gradient also keeps all the activations that led to it.",
      "history.append(result.detach().cpu())  # or result.item()"};
}

Diagnosis diagnose(const GpuMemory& memory) {
  const FailedAllocation& failure = memory.failure.value();
  const MemoryMoment& moment = failure.moment;
  const Bytes room = failure.limit > 0 ? failure.limit : memory.total;
  const bool is_of_pytorch = memory.allocator == Allocator::pytorch;
  Bytes leaked = 0;
  for (const MemoryGrowth& each : memory.leaks()) leaked += each.bytes;
  const Bytes unused = unused_at(moment);
  const Bytes of_others =
      failure.limit > 0 ? 0
                        : moment.foreign - std::min({moment.foreign, kLargestContext, room / kPartsOfDevice});
  const Bytes free = room - std::min(room, (is_of_pytorch ? moment.reserved : sum_of(moment.rows)) +
                                               sum_of(moment.outside) + moment.foreign);
  const Bytes most = std::max({leaked, unused, of_others});
  if (most < room / kPartsOfDevice || most + free < failure.requested)
    return of_live_tensors(memory, failure, room);
  if (most == leaked) {
    const auto [advice, code] = remedy_for_leak(memory);
    return {"leak", fmt::format("Memory has grown by {}.", leak_rate_text(memory)), std::string(advice), code,
            leaked};
  }
  if (most == unused) {
    return {"fragmentation",
            fmt::format("PyTorch has {} unused, but in pieces that are too small.", size_text(unused)),
            "Let its segments grow, so that it can give unused pages back.",
            "export PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True", unused};
  }
  return {"another_process",
          fmt::format("{} of the GPU are not this process's allocations.", size_text(moment.foreign)),
          "End the other processes that nvidia-smi lists, or choose another GPU with CUDA_VISIBLE_DEVICES.",
          "", of_others};
}

}  // namespace kernmark
