#pragma once

#include <cerrno>

#include "session/log.hpp"

namespace kernmark {

// Runs the shim's own work so that the program sees neither an exception nor a changed errno.
template <class Work>
void guarded(Work work) noexcept {
  int& error = errno;
  const int saved = error;
  try {
    work();
  } catch (...) {
    say_hook_failed();
  }
  error = saved;
}

}  // namespace kernmark
