#pragma once

#include <sys/types.h>

#include <csignal>

#include "analysis/system/process.hpp"

namespace kernmark {

// A signal does not say whether it was sent to this process alone or to its whole group, which the program is
// in too. So an idle child stays in the group, and is asked whether it got the signal as well.
class SignalWitness {
 public:
  // The signals must be blocked. To `pkill -f` the child looks like the program and not like kernmark, so
  // that it gets what the program gets.
  explicit SignalWitness(const Command& program);
  SignalWitness(const SignalWitness&) = delete;
  SignalWitness& operator=(const SignalWitness&) = delete;
  ~SignalWitness();

  // It waits a moment before it says no, since the members of a group are signalled one by one.
  bool got_too(const siginfo_t& received) const;

 private:
  pid_t child_ = -1;
  int socket_ = -1;
};

}  // namespace kernmark
