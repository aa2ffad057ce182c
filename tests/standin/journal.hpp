// The stand-ins write what they see, in order, to the file that KERNMARK_TEST_JOURNAL names.
// A line is "pid, thread, event, details, text", separated by tabs.
#pragma once

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace standin {

// Allocates nothing and takes no lock, so that tests can count the shim's own.
inline void record(const char* event, const char* details = "", const char* text = "") {
  const char* path = std::getenv("KERNMARK_TEST_JOURNAL");
  if (!path) return;
  const int saved_errno = errno;
  std::array<char, 256> head{};
  const int length = std::snprintf(head.data(), head.size(), "%d\t%ld\t%s\t%s\t", getpid(),
                                   syscall(SYS_gettid), event, details);
  // A NUL ends the line, since the text may hold anything else.
  const std::array<iovec, 2> parts{iovec{head.data(), static_cast<std::size_t>(length)},
                                   iovec{const_cast<char*>(text), std::strlen(text) + 1}};
  // Raw calls are no cancellation points.
  const long file = syscall(SYS_openat, AT_FDCWD, path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  if (file < 0 || syscall(SYS_writev, file, parts.data(), parts.size()) < 0) std::abort();
  syscall(SYS_close, file);
  errno = saved_errno;
}

}  // namespace standin
