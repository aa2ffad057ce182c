#include "shim/python/gil_helper.hpp"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>

#include "core/base/own_thread.hpp"
#include "shim/python/objects.hpp"

// Every Python has it, although the stable ABI does not list it.
extern "C" int PyGILState_Check();  // NOLINT(readability-identifier-naming)

namespace kernmark::python {
namespace {

using Clock = std::chrono::steady_clock;

// Python hands the GIL on every 5 ms, so this is enough for a dozen busy threads.
constexpr std::chrono::milliseconds kPatience{200};

constinit thread_local bool is_in_launch = false;
constinit thread_local bool is_in_allocator = false;

class GilHelper {
 public:
  bool run(const std::function<void()>& work) {
    Task task{work};
    std::unique_lock lock(mutex_);
    // Once it has been kept waiting, later launches do not wait again.
    if (!std::exchange(is_asking_, true)) deadline_ = Clock::now() + kPatience;
    const Clock::time_point deadline = deadline_;
    if (Clock::now() >= deadline) return false;
    tasks_.push_back(&task);
    changed_.notify_all();
    const auto is_over = [&] { return task.is_over; };
    if (!changed_.wait_until(lock, deadline, is_over) && std::erase(tasks_, &task) > 0) return false;
    changed_.wait(lock, is_over);
    return task.has_run;
  }

  static GilHelper& instance() {
    static GilHelper* const helper = [] {
      auto* made = new GilHelper;
      start_own_thread([made] { made->serve(); }).detach();
      return made;
    }();
    return *helper;
  }

 private:
  struct Task {
    const std::function<void()>& work;
    bool has_run = false;
    bool is_over = false;
  };

  [[noreturn]] void serve() {
    for (;;) {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [&] { return is_asking_; });
      lock.unlock();
      const Gil gil;
      lock.lock();
      while (!tasks_.empty()) {
        Task& task = *tasks_.front();
        tasks_.pop_front();
        lock.unlock();
        if (gil) guarded([&] { task.work(); });
        lock.lock();
        task.has_run = static_cast<bool>(gil);
        task.is_over = true;
        deadline_ = Clock::now() + kPatience;
      }
      is_asking_ = false;
      lock.unlock();
      changed_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Task*> tasks_;
  bool is_asking_ = false;
  Clock::time_point deadline_;
};

}  // namespace

InLaunch::InLaunch() { is_in_launch = true; }
InLaunch::~InLaunch() { is_in_launch = false; }

InAllocator::InAllocator() { is_in_allocator = true; }
InAllocator::~InAllocator() { is_in_allocator = false; }

bool with_gil(const std::function<void()>& work) {
  if (is_in_allocator) return false;
  if (is_in_launch && PyGILState_Check() == 0) {
    const NoCancellation while_waiting;
    return GilHelper::instance().run(work);
  }
  const Gil gil;
  if (gil) work();
  return static_cast<bool>(gil);
}

}  // namespace kernmark::python
