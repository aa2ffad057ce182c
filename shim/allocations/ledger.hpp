#pragma once

#include <map>
#include <mutex>
#include <span>

#include "shim/allocations/heap.hpp"

namespace kernmark {

// A mutex's unlock waits for the cache misses before it; a plain store does not.
class YieldingLock {
 public:
  bool try_lock() { return !is_held_.exchange(true, std::memory_order_acquire); }
  void lock() {
    if (!try_lock()) wait_and_lock();
  }
  void unlock() { is_held_.store(false, std::memory_order_release); }

 private:
  void wait_and_lock();

  std::atomic<bool> is_held_{false};
};

// The heaps of one process, and their file. A thread keeps that up to date, so that a job that is still
// running, or is killed, has one too.
//
// PyTorch calls this under its allocator's lock. So nothing here waits for the GIL, the driver or the
// session. It is never destroyed.
class Ledger {
 public:
  Ledger(std::string stem, std::optional<unsigned> rank);
  // A forked child holds none of its parent's memory.
  Ledger* for_child() const { return new Ledger(stem_, rank_); }

  // Runs `work` on that device's heap, under the lock.
  auto with_heap(std::uint32_t device, auto work) {
    const std::lock_guard lock(mutex_);
    if (heaps_.empty()) start_writer();
    return work(heaps_[device]);
  }
  void for_each_heap(auto work) {
    const std::lock_guard lock(mutex_);
    for (auto& [device, heap] : heaps_) work(heap);
  }

  // The program may abort at once.
  void save_after_failure();
  void finish();

 private:
  void start_writer();
  void save(bool is_forced);

  const std::string stem_;
  const std::optional<unsigned> rank_;
  const std::string path_;

  YieldingLock mutex_;
  std::map<std::uint32_t, Heap> heaps_;

  std::mutex file_mutex_;  // it is taken first
  std::uint64_t saved_version_ = 0;
  std::optional<std::uint64_t> reserve_;
  bool is_finished_ = false;
  bool has_failed_ = false;
  std::atomic<unsigned> failures_{0};
};

}  // namespace kernmark
