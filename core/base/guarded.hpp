#pragma once

#include <pthread.h>

#include <cerrno>

#include "core/base/messages.hpp"

namespace kernmark {

// Runs the shim's own work so that the program sees neither an exception nor a changed errno. A pending
// pthread_cancel waits too: reading a map is a cancellation point, which the program's call is not.
template <class Work>
void guarded(Work work) noexcept {
  int& error = errno;
  const int saved = error;
  int cancel_state = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  try {
    work();
  } catch (...) {
    say_hook_failed();
  }
  pthread_setcancelstate(cancel_state, nullptr);
  error = saved;
}

}  // namespace kernmark
