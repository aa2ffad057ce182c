#include "core/base/messages.hpp"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <ctime>
#include <string>

#include "core/base/printable.hpp"

namespace kernmark {
namespace {

// A closed pipe on stderr must not kill a program that would not have written to it.
void write_line(std::string_view line) noexcept {
  sigset_t pipe_signal;
  sigset_t before;
  sigemptyset(&pipe_signal);
  sigaddset(&pipe_signal, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &pipe_signal, &before);
  if (write(STDERR_FILENO, line.data(), line.size()) < 0 && errno == EPIPE) {
    const timespec no_wait{};
    sigtimedwait(&pipe_signal, nullptr, &no_wait);
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

}  // namespace

void say(std::string_view message) { write_line("kernmark: " + printable(message) + "\n"); }

void say_hook_failed() noexcept {
  static std::atomic<bool> said{false};
  if (!said.exchange(true)) write_line("kernmark: out of memory; some launches get no label\n");
}

}  // namespace kernmark
