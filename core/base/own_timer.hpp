#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace kernmark {

// Measures the time that a thread spends in kernmark's own code. It is plain data, for a thread-local.
class OwnTimer {
 public:
  void start() {
    if (countdown_-- > 0) return;
    countdown_ = kStride - 1;
    start_ = now();
  }

  // The time that this stretch stands for, which is 0 for most.
  std::int64_t stop() {
    if (start_ == 0) return 0;
    const std::int64_t length = now() - start_;
    start_ = 0;
    return kStride * std::min(length, kLongestNs);
  }

 private:
  // Reading the clock for each would add a tenth. It is a prime, so that it falls in with no loop.
  static constexpr int kStride = 17;
  // A longer one has loaded a map or lost its core, which the others that it stands for have not.
  static constexpr std::int64_t kLongestNs = 50'000;

  static std::int64_t now() { return std::chrono::steady_clock::now().time_since_epoch().count(); }

  std::int64_t start_ = 0;
  int countdown_ = 0;
};

}  // namespace kernmark
