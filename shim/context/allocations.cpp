#include "shim/context/allocations.hpp"

#include <cstdlib>

namespace kernmark {
namespace {

// Without this, an allocation must not start the session: a bare preload waits for the first launch.
constinit bool may_follow_memory = false;
[[gnu::constructor]] void look_for_memory_files() {
  may_follow_memory = std::getenv(kMemoryStemVariable) != nullptr;
}

void on_heap_of(const MemoryRequest& request, auto work) noexcept {
  if (Ledger* ledger = running_ledger()) guarded_in_memory([&] { ledger->with_heap(request.device, work); });
}

}  // namespace

AllocationSite ThreadState::allocation_site(const MemoryRequest& request) {
  if (hint_) {
    const SourceLine* around = hints_.back().running.source;
    const Site* site = hint_->site();
    return {in_hint(hint_->standing()), site && site->source ? site->source
                                        : around             ? around->shown
                                                             : nullptr};
  }
  if (has_framework()) return FrameworkLabels::ask_about_allocation(request);
  return {.stack = wants_callers.load(std::memory_order_relaxed) ? callers_.find_for_allocation() : nullptr};
}

Ledger* running_ledger() noexcept {
  const Session* session = Session::running();
  return session ? session->ledger() : nullptr;
}

Ledger* ledger_for_allocation() noexcept {
  if (may_follow_memory && !Session::running()) with_thread_state([](ThreadState&) {});
  return running_ledger();
}

bool note_allocation(const MemoryRequest& request) noexcept {
  const AllocationSite site = skips_costly_labels() ? AllocationSite{} : site_of_allocation(request);
  bool wants_capacity = false;
  on_heap_of(request, [&](Heap& heap) {
    heap.allocate(request, site);
    wants_capacity = heap.wants_capacity();
  });
  return wants_capacity;
}

void note_failed_allocation(const MemoryRequest& request, Bytes free, Bytes limit) noexcept {
  const AllocationSite site = site_of_allocation(request);
  on_heap_of(request, [&](Heap& heap) { heap.fail(request, site, free, limit); });
  if (Ledger* ledger = running_ledger()) guarded([&] { ledger->save_after_failure(); });
}

constinit const MemoryServices kMemoryServices{
    .is_followed = [] { return running_ledger() != nullptr; },
    .allocated = [](const MemoryRequest& request) { note_allocation(request); },
    .correct =
        [](const MemoryRequest& request, const AllocationSite& site) {
          on_heap_of(request, [&](Heap& heap) { heap.correct(request, site); });
        },
    .freed =
        [](const MemoryRequest& request) {
          on_heap_of(request, [&](Heap& heap) { heap.free(request.address, true, request.is_in_backward); });
        },
    .reserved =
        [](const MemoryRequest& segment) { on_heap_of(segment, [&](Heap& heap) { heap.reserve(segment); }); },
    .released =
        [](const MemoryRequest& segment) { on_heap_of(segment, [&](Heap& heap) { heap.release(segment); }); },
    .failed = note_failed_allocation,
    .note_uncaught_error =
        [](bool is_out_of_memory) {
          on_all_heaps([&](Heap& heap) { heap.note_uncaught_error(is_out_of_memory); });
        },
    .note_model_call = [] { on_all_heaps([](Heap& heap) { heap.begin_model_call(); }); },
    .has_new_peak_since_census =
        [] {
          bool has_any = false;
          on_all_heaps([&](const Heap& heap) { has_any = has_any || heap.has_new_peak_since_census(); });
          return has_any;
        },
    .take_census =
        [](std::span<const KnownTensor> tensors) {
          on_all_heaps([&](Heap& heap) {
            for (const KnownTensor& tensor : tensors) heap.classify(tensor);
            heap.end_census();
          });
        },
};

}  // namespace kernmark
