// The recorder's life in a process. Its rules:
// - Until the driver starts, it loads no CUPTI, starts no thread and makes no file.
// - Once it has given way or failed, it says so once and stays off.
// - A child that is forked after the driver has started cannot use CUDA, and leaves the files alone.
#include "core/formats/recorder_control.hpp"

#include <pthread.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <utility>

#include "core/base/guarded.hpp"
#include "core/base/wording.hpp"
#include "core/formats/record_requests.hpp"
#include "shim/recorder/recorder.hpp"
#include "shim/recorder/request_watcher.hpp"

namespace kernmark::recording {
namespace {

constinit std::mutex mutex;
constinit Recorder* recorder = nullptr;
constinit std::atomic<void*> attached_cupti{nullptr};
constinit bool is_off = false;
constinit std::atomic<bool> has_given_way{false};
constinit std::optional<bool> is_wanted;
// CUPTI's calls to itself may pass the shim's hooks.
constinit thread_local bool is_in_control = false;
// Plain data, since an exit handler may end a period.
constinit thread_local std::array<char, PATH_MAX> ended_file{};

[[gnu::constructor]] void prepare_for_fork() {
  pthread_atfork(nullptr, nullptr, [] {
    std::construct_at(&mutex);
    is_off = is_off || std::exchange(recorder, nullptr);
  });
}

void turn_off(Ending ending) {
  is_off = true;
  if (recorder) std::exchange(recorder, nullptr)->detach(ending);
}

template <class Action>
void in_control(Action action) {
  if (std::exchange(is_in_control, true)) return;
  guarded([&] {
    const std::lock_guard lock(mutex);
    try {
      if (!is_off) action();
    } catch (const Recorder::Refusal& refusal) {
      say((refusal.is_for_another_profiler ? "the recorder stands aside for " : "the recorder is off: ") +
          refusal.reason);
      has_given_way = refusal.is_for_another_profiler;
      turn_off(Ending::stood_aside);
    }
  });
  is_in_control = false;
}

bool starts_by_itself() {
  const char* value = std::getenv(kStartVariable);
  const std::string word = normalised_word(value ? value : "");
  if (!word.empty() && word != "auto" && word != "manual")
    say(std::string(kStartVariable) + ": '" + word + "' is neither auto nor manual. The default applies.");
  return word != "manual";
}

// A recorder that was running before a request goes on after it.
constinit bool was_paused_before_request = false;

using Files = std::vector<std::string>;

Files with_recorder(Files (*action)(Recorder&)) {
  Files files;
  in_control([&] {
    if (recorder) files = action(*recorder);
  });
  return files;
}

Files begin_request(Recorder& own) {
  was_paused_before_request = !own.is_recording();
  was_paused_before_request ? own.start(now()) : static_cast<void>(own.next_period());
  return {};
}

// Giving up on launches loses their times, so it takes a job that has launched nothing since.
Files end_request(Recorder& own) {
  const std::string file = was_paused_before_request ? own.stop() : own.next_period();
  const bool may_hang = was_paused_before_request || file.empty();
  const bool is_finished = own.wait_for_late_records(std::chrono::seconds(may_hang ? 3 : 1));
  const bool hangs = may_hang && !is_finished && !own.has_launched_in_this_period();
  if (hangs && own.may_flush()) own.give_up_on_running_work();
  Files files = hangs ? own.files_with_unfinished_work() : Files{};
  if (!file.empty() && std::ranges::count(files, file) == 0) files.push_back(file);
  return files;
}

Files save_before_ending(Recorder& own) {
  const std::string file = own.next_period();
  own.give_up_on_running_work();
  return file.empty() ? Files{} : Files{file};
}

constexpr RequestActions kRequestActions{
    [] { with_recorder(begin_request); }, [] { return with_recorder(end_request); },
    [] { return with_recorder(save_before_ending); }, [] { return has_given_way.load(); }};

void attach() {
  const char* stem = std::getenv(kStemVariable);
  if (recorder) return;
  if (!stem || *stem == '\0') throw Recorder::Refusal{false, std::string(kStemVariable) + " is not set"};
  if (std::getenv("NSYS_PROFILING_SESSION_ID")) throw Recorder::Refusal{true, "nsys"};
  recorder = Recorder::attach(stem);
  attached_cupti = recorder->cupti().handle;
  // After CUPTI's own handlers, so it runs before them.
  std::atexit([] { in_control([] { turn_off(Ending::whole); }); });
  if (is_wanted ? *is_wanted : starts_by_itself()) recorder->start(0);
  recorder->tell_shim();
  const char* scratch = std::getenv(kScratchVariable);
  if (!scratch) return;
  watch_for_requests(scratch, kRequestActions);
  call_shim(kGuardSymbol);
}

int start() {
  bool is_on = false;
  in_control([&] {
    is_wanted = true;
    if (recorder) recorder->start(now());
    is_on = true;
  });
  return is_on ? 1 : 0;
}

template <std::string (Recorder::*End)()>
const char* end_period() {
  ended_file[0] = '\0';
  in_control([] {
    if (End == &Recorder::stop) is_wanted = false;
    if (recorder) ended_file[(recorder->*End)().copy(ended_file.data(), ended_file.size() - 1)] = '\0';
  });
  return ended_file[0] == '\0' ? nullptr : ended_file.data();
}

void follow_program(bool starts) {
  if (starts_by_itself() || std::getenv("KERNMARK_STEPS") || std::getenv("KERNMARK_EVERY")) return;
  starts ? static_cast<void>(start()) : static_cast<void>(end_period<&Recorder::stop>());
}

void stand_aside() {
  in_control([] { throw Recorder::Refusal{true, "another profiler, and records no more in this process"}; });
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const Control kernmark_recorder_control{
    start,
    end_period<&Recorder::stop>,
    end_period<&Recorder::next_period>,
    follow_program,
    stand_aside,

    [] { return attached_cupti.load(); }};

// NOLINTNEXTLINE(readability-identifier-naming): the driver looks for this name.
extern "C" [[gnu::visibility("default")]] int InitializeInjection() {
  in_control(attach);
  return 1;
}

}  // namespace kernmark::recording
