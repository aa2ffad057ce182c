#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace kernmark::recording {

// The thread that does all encoding and writing. It takes none of the program's signals, and so SIGXFSZ
// cannot end the program either.
class WriterThread {
 public:
  // `routine` runs a few times a second, and when woken.
  explicit WriterThread(std::function<void(bool is_woken)> routine);

  void wake();
  // Returns when `task` has run. For one caller at a time.
  void run(const std::function<void()>& task);
  void stop();

 private:
  void serve();

  const std::function<void(bool)> routine_;
  std::mutex mutex_;
  std::condition_variable changed_;
  const std::function<void()>* task_ = nullptr;
  bool is_woken_ = false;
  bool is_stopped_ = false;
  std::thread thread_;
};

}  // namespace kernmark::recording
