#include "cli/run/supervisor.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <fstream>
#include <system_error>

#include "analysis/system/progress.hpp"
#include "cli/run/signal_witness.hpp"

namespace kernmark {
namespace {

[[noreturn]] void exec_in_child(Command command, bool is_wrapped, const sigset_t& signal_mask) {
  // nsys answers a signal in its own way, and some end it with no trace. In a session of its own it gets none
  // but the one that tells it that this process was killed.
  if (is_wrapped) {
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGTERM);
  }
  sigprocmask(SIG_SETMASK, &signal_mask, nullptr);
  replace_process(command);
  warn(command.at(0) + ": " + std::strerror(errno));
  _exit(126);
}

// The wrapped program has a group of its own, which takes the place of this one.
void pass_through(const Wrapper& wrapper, pid_t wrapper_id, int signal, bool is_for_group) {
  pid_t program = 0;
  std::ifstream(wrapper.pid_file) >> program;
  const bool leads_group = program > 0 && getpgid(program) == program;
  // Before the program has started and after it has ended, there is only the wrapper.
  if (program <= 0 || kill(is_for_group && leads_group ? -program : program, signal) != 0)
    kill(wrapper_id, signal);
}

}  // namespace

// A handler, unlike ignoring the signal, ends at exec.
void survive_closed_pipes() {
  if (std::signal(SIGPIPE, [](int) {}) == SIG_IGN) std::signal(SIGPIPE, SIG_IGN);
}

int supervise(const Command& program, const std::optional<Wrapper>& wrapper) {
  sigset_t awaited;
  sigset_t before;
  sigemptyset(&awaited);
  for (const int number : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2})
    sigaddset(&awaited, number);
  sigprocmask(SIG_BLOCK, &awaited, &before);
  std::signal(SIGCHLD, SIG_DFL);

  Command command = wrapper ? wrapper->words : Command{};
  command.insert(command.end(), program.begin(), program.end());
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start " + command.at(0));
  if (child == 0) exec_in_child(command, wrapper.has_value(), before);

  // After the child, so that it has no signal that the child missed.
  const SignalWitness witness(program);
  int status = 0;
  while (waitpid(child, &status, WNOHANG) != child) {
    siginfo_t received{};
    if (sigwaitinfo(&awaited, &received) < 0 || received.si_signo == SIGCHLD) continue;
    const bool is_for_group = witness.got_too(received);
    if (wrapper) {
      pass_through(*wrapper, child, received.si_signo, is_for_group);
    } else if (!is_for_group || getpgid(child) != getpgrp()) {
      kill(child, received.si_signo);
    }
  }
  // One that came as the program ended was for the program, and must not replace its status.
  for (const timespec no_wait{}; sigtimedwait(&awaited, nullptr, &no_wait) > 0;) continue;
  sigprocmask(SIG_SETMASK, &before, nullptr);
  return shell_status(status);
}

}  // namespace kernmark
