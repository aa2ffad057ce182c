#include "shim/sampler/sampler.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <boost/unordered/unordered_flat_map.hpp>
#include <list>

#include "core/base/guarded.hpp"
#include "core/base/own_thread.hpp"
#include "shim/sampler/thread_status.hpp"
#include "shim/session/pause.hpp"
#include "shim/sources/caller_labels.hpp"

namespace kernmark {
namespace {

// A server may launch from hundreds of threads, and each costs the sampler about 1% of a core.
constexpr int kMostThreads = 8;
// A period that ends loses the samples that have not been handed over.
constexpr std::int64_t kHandOverNs = 20 * kSampleIntervalNs;
constexpr std::chrono::milliseconds kIntervalInPause{20};

class Sampler {
 public:
  Sampler(Session& session, std::unique_ptr<SampleSink> sink) : session_(session), sink_(std::move(sink)) {}

  bool add(const std::shared_ptr<SampledThread>& thread) {
    const std::lock_guard lock(arrivals_mutex_);
    if (thread_count_ == kMostThreads) return false;
    ++thread_count_;
    arrivals_.push_back(thread);
    return true;
  }

  void run() {
    for (bool goes_on = true; goes_on;) {
      const bool pauses = is_paused.load(std::memory_order_relaxed);
      std::this_thread::sleep_for(pauses ? kIntervalInPause : std::chrono::nanoseconds(kSampleIntervalNs));
      const std::lock_guard lock(mutex_);
      goes_on = !is_stopped_;
      if (goes_on) guarded([&] { tick(pauses); });
    }
  }

  void stop() {
    const std::lock_guard lock(mutex_);
    if (std::exchange(is_stopped_, true)) return;
    for (Followed& thread : threads_) end_run(thread);
    hand_over();
    sink_->finish();
  }

 private:
  struct Followed {
    explicit Followed(std::shared_ptr<SampledThread> thread) : shown(std::move(thread)), status(shown->id) {}

    std::shared_ptr<SampledThread> shown;
    ThreadStatus status;
    HostSample run;  // the equal samples that have not been stored
  };

  void tick(bool was_paused) {
    update_threads();
    const std::int64_t time = sink_->now();
    const std::int64_t elapsed = time - std::exchange(last_tick_, time);
    // After a pause, or if the sampler has had no core for long, a sample says nothing of the time before.
    const std::int64_t duration = elapsed > 0 && elapsed < kLongestSampleRunNs ? elapsed : kSampleIntervalNs;
    for (Followed& thread : threads_) {
      const std::optional<HostSample> sample = was_paused ? std::nullopt : look_at(thread);
      if (!sample || !sample->is_like(thread.run) || thread.run.duration >= kLongestSampleRunNs ||
          duration != elapsed)
        end_run(thread);
      if (!sample) continue;
      const std::int64_t length = thread.run.duration + duration;
      thread.run = *sample;
      thread.run.time = time;
      thread.run.duration = length;
    }
    if (time - last_hand_over_ >= kHandOverNs || time < last_hand_over_) hand_over();
  }

  void update_threads() {
    const auto ended = static_cast<int>(threads_.remove_if([&](Followed& thread) {
      const bool has_ended = thread.shown->has_ended;
      if (has_ended) end_run(thread);
      return has_ended;
    }));
    const std::lock_guard lock(arrivals_mutex_);
    thread_count_ -= ended;
    for (auto& thread : std::exchange(arrivals_, {})) threads_.emplace_back(std::move(thread));
  }

  std::optional<HostSample> look_at(Followed& thread) {
    const SampledThread& shown = *thread.shown;
    const bool is_blocked = thread.status.is_blocked();
    PythonPosition position;
    if (shown.python_state &&
        !python_frames.load(std::memory_order_acquire)->locate(shown.python_state, shown.handle, position))
      return std::nullopt;
    const HostState state = position.is_compiling            ? HostState::compiling
                            : shown.is_planning              ? HostState::planning
                            : position.is_collecting_garbage ? HostState::collecting_garbage
                            : is_blocked                     ? HostState::blocked
                                                             : HostState::running;
    return HostSample{.thread = shown.id,
                      .state = state,
                      .source = intern(position.source),
                      .function = intern(position.function),
                      .user_source = intern(position.user_source)};
  }

  const Text* intern(std::string_view text) {
    if (text.empty()) return nullptr;
    if (const auto known = texts_.find(text); known != texts_.end()) return known->second;
    const Text* interned = session_.intern(text);
    return texts_[interned->view] = interned;
  }

  void end_run(Followed& thread) {
    if (thread.run.duration > 0) samples_.push_back(std::exchange(thread.run, {}));
  }

  void hand_over() {
    last_hand_over_ = last_tick_;
    if (const std::int64_t own = own_time_ns.exchange(0); own > 0)
      samples_.push_back({.time = last_tick_, .duration = own, .state = HostState::profiling});
    if (!samples_.empty()) sink_->add(samples_);
    samples_.clear();
  }

  Session& session_;
  const std::unique_ptr<SampleSink> sink_;

  std::mutex arrivals_mutex_;
  std::vector<std::shared_ptr<SampledThread>> arrivals_;
  int thread_count_ = 0;

  std::mutex mutex_;  // held over a tick
  bool is_stopped_ = false;
  std::list<Followed> threads_;
  std::vector<HostSample> samples_;
  std::int64_t last_tick_ = 0;
  std::int64_t last_hand_over_ = 0;
  boost::unordered_flat_map<std::string_view, const Text*, std::hash<std::string_view>> texts_;
};

// Never destroyed.
constinit std::atomic<Sampler*> the_sampler{nullptr};

// A forked child has no sampler's thread, and must not write to its parent's file.
[[gnu::constructor]] void forget_sampler_at_fork() {
  pthread_atfork(nullptr, nullptr, [] { the_sampler = nullptr; });
}

Sampler* start_sampler(Session& session) {
  std::unique_ptr<SampleSink> sink = session.sink().for_samples();
  if (!sink) return nullptr;
  auto made = std::make_unique<Sampler>(session, std::move(sink));
  if (Sampler* other = nullptr; !the_sampler.compare_exchange_strong(other, made.get())) return other;
  Sampler* sampler = made.release();
  // The profiler has registered its own handlers by now, so this runs before them.
  std::atexit([] {
    if (Sampler* own = the_sampler) guarded([own] { own->stop(); });
  });
  wants_own_time = true;
  start_own_thread([sampler] { sampler->run(); }).detach();
  return sampler;
}

}  // namespace

std::shared_ptr<SampledThread> sample_this_thread(Session& session) {
  Sampler* sampler = the_sampler;
  if (!sampler && !(sampler = start_sampler(session))) return nullptr;
  auto thread = std::make_shared<SampledThread>();
  thread->id = static_cast<std::uint32_t>(syscall(SYS_gettid));
  thread->handle = pthread_self();
  const PythonFrames* python = python_frames.load(std::memory_order_acquire);
  thread->python_state = python && python->thread_state ? python->thread_state() : nullptr;
  return sampler->add(thread) ? thread : nullptr;
}

}  // namespace kernmark
