#include "analysis/system/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <system_error>

#include "core/base/paths.hpp"

namespace kernmark {
namespace {

namespace fs = std::filesystem;

bool is_program(const fs::path& file) { return access(file.c_str(), X_OK) == 0 && !is_folder(file); }

std::vector<fs::path> entries_starting(const fs::path& folder, std::string_view prefix) {
  std::vector<fs::path> entries;
  std::error_code missing;
  for (const auto& entry : fs::directory_iterator(folder, missing)) {
    if (entry.path().filename().string().starts_with(prefix)) entries.push_back(entry.path());
  }
  return entries;
}

}  // namespace

void reserve_standard_streams() {
  // Read-only, so that writing a report to a closed stdout is still an error.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY | O_CLOEXEC);
  }
}

std::optional<fs::path> find_on_path(const std::string& program) {
  if (program.find('/') != std::string::npos)
    return is_program(program) ? std::optional<fs::path>(program) : std::nullopt;
  const char* path = std::getenv("PATH");
  for (const std::string& folder : split_path_list(path ? path : "/usr/bin:/bin")) {
    if (is_program(fs::path(folder) / program)) return fs::path(folder) / program;
  }
  return std::nullopt;
}

std::optional<fs::path> find_nsys() {
  if (auto nsys = find_on_path("nsys")) return nsys;
  const auto ncu = find_on_path("ncu");
  if (!ncu) return std::nullopt;
  const fs::path home = fs::canonical(*ncu).parent_path();
  std::vector<fs::path> installations = entries_starting(home.parent_path(), "nsight-compute");
  installations.insert(installations.begin(), home);
  for (const fs::path& installation : installations) {
    for (const fs::path& target : entries_starting(installation / "host", "target-linux-")) {
      if (is_program(target / "nsys")) return target / "nsys";
    }
  }
  return std::nullopt;
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

void replace_process(Command command) { execvp(command.at(0).c_str(), pointers_to(command).data()); }

int shell_status(int wait_status) {
  return WIFSIGNALED(wait_status) ? kEndedBySignal + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

Finished run_captured(const Command& command, const std::function<void()>& while_waiting) {
  std::array<int, 2> ends{};
  const pid_t child = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start " + command.at(0));
  if (child == 0) {
    dup2(ends[1], STDOUT_FILENO);
    dup2(ends[1], STDERR_FILENO);
    replace_process(command);
    _exit(127);
  }
  close(ends[1]);
  Finished finished{};
  std::array<char, 4096> buffer{};
  for (pollfd readable{ends[0], POLLIN, 0};; while_waiting()) {
    if (poll(&readable, 1, 200) <= 0) continue;
    const ssize_t count = read(ends[0], buffer.data(), buffer.size());
    if (count <= 0) break;
    finished.output.append(buffer.data(), static_cast<std::size_t>(count));
  }
  close(ends[0]);
  waitpid(child, &finished.status, 0);
  finished.status = shell_status(finished.status);
  return finished;
}

TemporaryFolder::TemporaryFolder() {
  std::string name = fs::temp_directory_path() / "kernmark-XXXXXX";
  if (!mkdtemp(name.data())) throw std::system_error(errno, std::generic_category(), "cannot make " + name);
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace kernmark
