#include "shim/allocations/ledger.hpp"

#include <unistd.h>

#include <chrono>
#include <utility>

#include "core/base/guarded.hpp"
#include "core/base/own_thread.hpp"
#include "core/base/paths.hpp"
#include "core/formats/recording_file.hpp"

namespace kernmark {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto kLookInterval = 250ms;
// Growth changes no version.
constexpr auto kLongestAge = 30s;
// A save holds up the program's allocations for a part of its time.
constexpr int kRestPerSave = 100;
// PyTorch fails, frees its cache and tries again, and a job that only just fits does so in every step.
constexpr unsigned kFailuresSavedAtOnce = 16;

}  // namespace

// Only a save holds it for long.
void YieldingLock::wait_and_lock() {
  constexpr int kYields = 100;
  const NoCancellation while_sleeping;
  for (int tries = 0; !try_lock(); ++tries)
    tries < kYields ? std::this_thread::yield() : std::this_thread::sleep_for(50us);
}

// A process id comes again after exec, so the name has the start too.
Ledger::Ledger(std::string stem, std::optional<unsigned> rank)
    : stem_(std::move(stem)),
      rank_(rank),
      path_(stem_ + "-" + std::to_string(getpid()) + "-" +
            std::to_string(Clock::now().time_since_epoch().count()) + std::string(kMemoryExtension)) {}

void Ledger::start_writer() {
  start_own_thread([this] {
    Clock::duration rest = kLookInterval;
    for (Clock::time_point forced = Clock::now();;) {
      std::this_thread::sleep_for(rest);
      const Clock::time_point start = Clock::now();
      const bool is_old = start - forced > kLongestAge;
      if (is_old) forced = start;
      guarded([&] { save(is_old); });
      rest = std::clamp<Clock::duration>(kRestPerSave * (Clock::now() - start), kLookInterval, kLongestAge);
    }
  }).detach();
}

void Ledger::save(bool is_forced) {
  const std::lock_guard writing(file_mutex_);
  std::uint64_t version = 0;
  for_each_heap([&](const Heap& heap) { version += heap.version(); });
  if (is_finished_ || version == 0 || (std::exchange(saved_version_, version) == version && !is_forced))
    return;
  MemoryProfile profile{static_cast<std::uint32_t>(getpid()), rank_};
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [device, heap] : heaps_) profile.devices.emplace_back(heap.report()).device = device;
  }
  const std::string text = encode_memory_profile(profile);
  if (!reserve_) reserve_ = recording::reserve_on_disk_of(path_);
  std::string problem =
      path_ + ": " + recording::RecordingFile::Failure{recording::RecordingFile::kAtReserve}.cause(*reserve_);
  try {
    if (recording::leaves_reserve(path_, text.size(), *reserve_)) return write_whole(path_, text);
  } catch (const std::system_error& error) {
    problem = error.what();
  }
  if (!std::exchange(has_failed_, true)) say(problem + "; the memory profile is not up to date");
}

void Ledger::save_after_failure() {
  if (failures_++ < kFailuresSavedAtOnce) save(false);
}

void Ledger::finish() {
  // A signal's handler may have called exit() while this very thread holds the lock.
  for (int tries = 0; !mutex_.try_lock(); ++tries) {
    if (tries == 1000) return;
    std::this_thread::sleep_for(1ms);
  }
  mutex_.unlock();
  save(true);
  const std::lock_guard writing(file_mutex_);
  is_finished_ = true;
}

}  // namespace kernmark
