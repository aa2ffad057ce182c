#include "core/formats/record_requests.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <charconv>
#include <fstream>

#include "core/base/guarded.hpp"
#include "core/base/paths.hpp"

namespace kernmark::recording {

namespace fs = std::filesystem;

void write_request(const fs::path& job, const Request& request) {
  write_whole(job / kRequestName, request.id + " " + std::to_string(request.milliseconds) + "\n");
}

void write_answer(const fs::path& file, const Answer& answer) {
  std::string text = answer.request + (answer.is_recorder_off ? " off\n"
                                       : answer.is_done       ? " done\n"
                                                              : " recording\n");
  for (const std::string& name : answer.files) text += name + "\n";
  write_whole(file, text);
}

std::optional<Request> read_request(const fs::path& job) {
  const fs::path file = job / kRequestName;
  struct stat of_file {};
  struct stat of_folder {};
  if (lstat(file.c_str(), &of_file) != 0 || stat(job.c_str(), &of_folder) != 0) return std::nullopt;
  if (!S_ISREG(of_file.st_mode) || of_file.st_uid != of_folder.st_uid) return std::nullopt;
  Request request;
  std::ifstream input(file);
  return input >> request.id >> request.milliseconds ? std::optional(request) : std::nullopt;
}

Answer read_answer(const fs::path& file) {
  Answer answer;
  std::ifstream input(file);
  std::string word;
  input >> answer.request >> word;
  answer.is_recorder_off = word == "off";
  answer.is_done = word == "done" || answer.is_recorder_off;
  while (input >> word) answer.files.push_back(word);
  return answer;
}

int hold_alive_lock(const char* alive_file) {
  const int file = open(alive_file, O_CREAT | O_WRONLY | O_CLOEXEC, 0600);
  struct flock lock {
    .l_type = F_WRLCK
  };
  if (file >= 0) fcntl(file, F_SETLK, &lock);
  return file;
}

PathBuffer file_of_process(const char* scratch, int process, const char* extension) noexcept {
  constexpr std::size_t kRoomForName = 48;
  struct stat of_namespace {};
  utsname host{};
  stat("/proc/self/ns/pid", &of_namespace);
  uname(&host);
  PathBuffer path{};
  char* end = path.data() + std::string_view(scratch).copy(path.data(), path.size() - kRoomForName);
  *end++ = '/';
  end = std::to_chars(end, end + kRoomForName / 4, process).ptr;
  *end++ = '-';
  const auto place =
      static_cast<std::uint32_t>(std::hash<std::string_view>{}(host.nodename) + of_namespace.st_ino);
  end = std::to_chars(end, end + kRoomForName / 4, place, 16).ptr;
  std::string_view(extension).copy(end, kRoomForName / 3);
  return path;
}

bool is_alive(const char* alive_file) noexcept {
  const NoCancellation while_open;
  const int file = open(alive_file, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return false;
  struct flock lock {
    .l_type = F_WRLCK
  };
  // On a file system with no locks, only the lack of an answer can tell.
  const bool is_held = fcntl(file, F_GETLK, &lock) != 0 || lock.l_type != F_UNLCK;
  close(file);
  return is_held;
}

}  // namespace kernmark::recording
