#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace kernmark {

// A line on stderr that follows long work. It appears only on a terminal, and only after half a second.
class Progress {
 public:
  Progress(std::string task, std::uint64_t total) : task_(std::move(task)), total_(total) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void step(std::uint64_t count = 1) {
    done_ += count;
    if (done_ % 16384 < count) show();
  }
  void show();

 private:
  std::string task_;
  std::uint64_t total_;  // 0 if unknown
  std::uint64_t done_ = 0;
  std::chrono::steady_clock::time_point shown_at_;
  bool is_shown_ = false;
};

void warn(const std::string& message);

}  // namespace kernmark
