"""The timer of the workloads. It prints the mean time of an iteration, as a script's author would measure it."""

import contextlib
import fcntl
import os
import time


def _shared(suffix):
    name = os.environ["QUIET_LOCK"] + suffix if "QUIET_LOCK" in os.environ else None
    file = os.open(name, os.O_CREAT | os.O_RDWR) if name else os.memfd_create("lock")
    fcntl.flock(file, fcntl.LOCK_SH)
    return file


#: Programs that share these files start side by side, have the GPU to themselves in turn, and end together:
#: a process that ends holds the GPU up.
_lock, _unfinished = _shared(""), _shared(".unfinished")


class Stopwatch:
    def __init__(self, wait, warm_up=4):
        self.wait, self.warm_up = wait, warm_up
        self.started, self.paused_ns = None, 0

    def iterations(self, count, compiling=1):
        """The first iterations compile, beside the other programs. The mean leaves out the warm-up."""
        for number in range(count):
            if number == compiling:
                self.wait()
                fcntl.flock(_lock, fcntl.LOCK_EX)
            if number == self.warm_up:
                self.wait()
                self.started = time.perf_counter_ns()
            yield number
        self.wait()
        print("result", (time.perf_counter_ns() - self.started - self.paused_ns) // (count - self.warm_up), flush=True)
        fcntl.flock(_lock, fcntl.LOCK_UN)
        fcntl.flock(_unfinished, fcntl.LOCK_EX)
        fcntl.flock(_unfinished, fcntl.LOCK_UN)

    @contextlib.contextmanager
    def paused(self):
        """For validation and checkpoints, which are no part of an iteration."""
        self.wait()
        start = time.perf_counter_ns()
        yield
        self.wait()
        if self.started:
            self.paused_ns += time.perf_counter_ns() - start
