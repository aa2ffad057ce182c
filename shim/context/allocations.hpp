// Gives each allocation its site, and hands it to the ledger. None of it throws or changes errno.
#pragma once

#include "core/base/guarded.hpp"
#include "shim/context/launch.hpp"

namespace kernmark {

// Null unless memory is followed. Only the first starts the session.
Ledger* ledger_for_allocation() noexcept;
Ledger* running_ledger() noexcept;

void on_all_heaps(auto work) noexcept {
  if (Ledger* ledger = running_ledger()) guarded_in_memory([&] { ledger->for_each_heap(work); });
}

// True if the device's capacity should be asked for.
bool note_allocation(const MemoryRequest& request) noexcept;
void note_failed_allocation(const MemoryRequest& request, Bytes free, Bytes limit) noexcept;

extern const MemoryServices kMemoryServices;

}  // namespace kernmark
