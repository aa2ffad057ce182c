#include "analysis/system/progress.hpp"

#include <unistd.h>

#include <iostream>

#include "core/base/printable.hpp"

namespace kernmark {
namespace {

using namespace std::chrono_literals;

const auto process_start = std::chrono::steady_clock::now();
constexpr const char* kClearLine = "\r\x1b[K";

}  // namespace

Progress::~Progress() {
  if (is_shown_) std::cerr << kClearLine << std::flush;
}

void Progress::show() {
  const auto now = std::chrono::steady_clock::now();
  if (now - process_start < 500ms || now - shown_at_ < 100ms || isatty(STDERR_FILENO) == 0) return;
  shown_at_ = now;
  is_shown_ = true;
  std::cerr << kClearLine << printable(task_) << ": ";
  if (total_ > 0) {
    std::cerr << std::min(done_, total_) * 100 / total_ << "%" << std::flush;
  } else {
    std::cerr << (now - process_start) / 1s << " s" << std::flush;
  }
}

void warn(const std::string& message) { std::cerr << "kernmark: " << printable(message) << '\n'; }

}  // namespace kernmark
