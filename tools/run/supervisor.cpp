#include "run/supervisor.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <fstream>
#include <system_error>

#include "support/progress.hpp"

namespace kernmark {

int supervise(const Command& command, const std::filesystem::path& pid_file) {
  sigset_t awaited;
  sigset_t before;
  sigemptyset(&awaited);
  for (const int number : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2})
    sigaddset(&awaited, number);
  sigprocmask(SIG_BLOCK, &awaited, &before);
  std::signal(SIGCHLD, SIG_DFL);

  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start " + command.at(0));
  if (child == 0) {
    sigprocmask(SIG_SETMASK, &before, nullptr);
    replace_process(command);
    warn(command.at(0) + ": " + std::strerror(errno));
    _exit(126);
  }

  int status = 0;
  while (waitpid(child, &status, WNOHANG) != child) {
    siginfo_t received{};
    // The terminal's signals reach the whole process group by themselves.
    if (sigwaitinfo(&awaited, &received) < 0 || received.si_signo == SIGCHLD || received.si_code == SI_KERNEL)
      continue;
    pid_t target = 0;
    std::ifstream(pid_file) >> target;
    kill(target > 0 ? target : child, received.si_signo);
  }
  sigprocmask(SIG_SETMASK, &before, nullptr);
  return shell_status(status);
}

}  // namespace kernmark
