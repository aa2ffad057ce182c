#include "shim/recorder/request_watcher.hpp"

#include <unistd.h>

#include <chrono>

#include "core/base/guarded.hpp"
#include "core/base/own_thread.hpp"
#include "core/formats/record_requests.hpp"

namespace kernmark::recording {
namespace {

using Clock = std::chrono::steady_clock;

// It polls, since inotify does not see what another host writes.
constexpr std::chrono::milliseconds kPollInterval{50};

class Watcher {
 public:
  Watcher(const std::string& scratch, const RequestActions& actions)
      : job_(std::filesystem::path(scratch).parent_path()),
        answer_file_(file_of_process(scratch.c_str(), getpid(), kAnswerExtension).data()),
        save_file_(file_of_process(scratch.c_str(), getpid(), kSaveExtension).data()),
        actions_(actions) {}

  void look() {
    if (access(save_file_.c_str(), F_OK) == 0) {
      keep(actions_.save());
      unlink(save_file_.c_str());
    }
    const std::optional<Request> request = read_request(job_);
    const bool is_served = request && request->id == answer_.request;
    // It ends by its own clock too, in case the command was killed.
    if (!answer_.is_done && (!is_served || Clock::now() >= end_)) end();
    if (request && !is_served) begin(*request);
  }

 private:
  void begin(const Request& request) {
    answer_ = {request.id};
    actions_.begin();
    end_ = Clock::now() + std::chrono::milliseconds(request.milliseconds);
    write_answer(answer_file_, answer_);
  }

  void end() {
    keep(actions_.end());
    answer_.is_done = true;
    answer_.is_recorder_off = actions_.has_given_way();
    write_answer(answer_file_, answer_);
  }

  void keep(const std::vector<std::string>& files) {
    if (answer_.is_done) return;
    for (const std::filesystem::path file : files) answer_.files.push_back(file.filename());
    write_answer(answer_file_, answer_);
  }

  std::filesystem::path job_;
  std::string answer_file_;
  std::string save_file_;
  RequestActions actions_;
  Answer answer_{.is_done = true};
  Clock::time_point end_;
};

}  // namespace

void watch_for_requests(const std::string& scratch, const RequestActions& actions) {
  // It stays open for good.
  if (hold_alive_lock(file_of_process(scratch.c_str(), getpid(), kAliveExtension).data()) < 0) return;
  start_own_thread([watcher = Watcher(scratch, actions)]() mutable {
    for (;; std::this_thread::sleep_for(kPollInterval)) guarded([&] { watcher.look(); });
  }).detach();
}

}  // namespace kernmark::recording
