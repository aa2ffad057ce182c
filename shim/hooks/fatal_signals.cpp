// Saves the recording when a signal is about to end a recorded process. A handler stands in for the default
// action, and then takes that action. The program must not see it, so sigaction and signal report the
// default.
#include "shim/hooks/fatal_signals.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <ctime>

#include "shim/context/launch.hpp"
#include "shim/hooks/assembly.hpp"
#include "shim/hooks/last_save.hpp"
#include "shim/hooks/loader.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): glibc's other names for the two.
extern "C" int __sigaction(int signal, const struct sigaction* action, struct sigaction* before) noexcept;
extern "C" sighandler_t bsd_signal(int signal, sighandler_t handler) noexcept;
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace kernmark {
namespace {

using Action = struct sigaction;

// Those of users, schedulers and watchdogs. After a crash, the process stays as it is for its core dump.
constexpr std::array kGuardedSignals{SIGHUP,  SIGINT,  SIGQUIT, SIGABRT, SIGUSR1,
                                     SIGUSR2, SIGPIPE, SIGALRM, SIGTERM, SIGXCPU};
// Each try is shorter than the time after which the recorder takes a launch call for blocked, and gives up.
constexpr int kTries = 10;
// A launch takes microseconds, so these are over only if it is blocked.
constexpr int kWaitsForLaunch = 1000;

// Plain data, since a sanitizer's runtime calls sigaction before it is ready for checked code.
volatile sig_atomic_t is_guarding = 0;
int (*next_sigaction)(int, const Action*, Action*) = __sigaction;
sighandler_t (*next_signal)(int, sighandler_t) = bsd_signal;

[[gnu::constructor]] void find_signal_functions() {
  if (void* found = definition_after_shim("sigaction"))
    next_sigaction = reinterpret_cast<decltype(next_sigaction)>(found);
  if (void* found = definition_after_shim("signal"))
    next_signal = reinterpret_cast<decltype(next_signal)>(found);
}

bool comes_again_shortly(int signal) {
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = signal;
  constexpr itimerspec kShortly{{}, {0, 200'000}};
  int timer = 0;
  return syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer) == 0 &&
         syscall(SYS_timer_settime, timer, 0, &kShortly, nullptr) == 0;
}

void restore_default(int signal) {
  const Action by_default{};
  next_sigaction(signal, &by_default, nullptr);
}

void save_and_end(int signal, siginfo_t* sender, void* /*context*/) {
  static constinit std::atomic<int> tries{0};
  static constinit std::atomic<int> waits{0};
  const int saved = errno;
  // The interrupted thread may hold a lock that the recorder needs, and then has to go on for a moment. One
  // that has raised the signal itself holds none, and must not go on.
  const bool may_go_on = sender->si_code == SI_TIMER || sender->si_pid != getpid();
  const bool awaits_launch = may_go_on && is_in_launch() && ++waits < kWaitsForLaunch;
  if ((awaits_launch && comes_again_shortly(signal)) ||
      (!save_own_recording(may_go_on ? kLongestSaveMs / kTries : kLongestSaveMs) && may_go_on &&
       ++tries < kTries && comes_again_shortly(signal))) {
    errno = saved;
    return;
  }
  restore_default(signal);
  sigset_t only_this;
  sigemptyset(&only_this);
  sigaddset(&only_this, signal);
  pthread_sigmask(SIG_UNBLOCK, &only_this, nullptr);
  syscall(SYS_tgkill, getpid(), syscall(SYS_gettid), signal);
}

Action action_of(int signal) {
  Action action{};
  next_sigaction(signal, nullptr, &action);
  return action;
}

void guard_if_default(int signal) {
  if (std::ranges::count(kGuardedSignals, signal) == 0 || action_of(signal).sa_handler != SIG_DFL) return;
  Action action{};
  action.sa_sigaction = save_and_end;
  action.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
  sigfillset(&action.sa_mask);
  next_sigaction(signal, &action, nullptr);
}

int sigaction_with_guard(int signal, const Action* action, Action* before) {
  if (const int failure = next_sigaction(signal, action, before)) return failure;
  if (before && before->sa_sigaction == save_and_end) *before = {};
  if (action) guard_if_default(signal);
  return 0;
}

sighandler_t signal_with_guard(int signal, sighandler_t handler) {
  const sighandler_t before = next_signal(signal, handler);
  guard_if_default(signal);
  return reinterpret_cast<void*>(before) == reinterpret_cast<void*>(save_and_end) ? SIG_DFL : before;
}

}  // namespace

void before_own_signal(int signal) noexcept {
  const int saved = errno;
  if (is_guarding != 0 && action_of(signal).sa_sigaction == save_and_end) {
    save_own_recording();
    restore_default(signal);
  }
  errno = saved;
}

// The recorder calls this once it can be asked to save.
extern "C" [[gnu::visibility("default")]] void kernmark_guard_endings() {
  note_own_recorder();
  // No default action ends a container's first process.
  if (getpid() == 1) return;
  is_guarding = 1;
  for (const int signal : kGuardedSignals) guard_if_default(signal);
}

}  // namespace kernmark

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" [[gnu::visibility("default")]] KERNMARK_BEFORE_SANITIZERS int sigaction(
    int signal, const struct sigaction* action, struct sigaction* before) noexcept {
  using namespace kernmark;
  return is_guarding != 0 ? sigaction_with_guard(signal, action, before)
                          : next_sigaction(signal, action, before);
}

extern "C" [[gnu::visibility("default")]] KERNMARK_BEFORE_SANITIZERS sighandler_t
signal(int number, sighandler_t handler) noexcept {
  using namespace kernmark;
  return is_guarding != 0 ? signal_with_guard(number, handler) : next_signal(number, handler);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
