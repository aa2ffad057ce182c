#include "shim/sinks/side_file.hpp"

#include <unistd.h>

#include "core/base/clock.hpp"
#include "core/base/messages.hpp"
#include "core/base/paths.hpp"
#include "core/formats/recording_file.hpp"

namespace kernmark {
namespace {

constexpr std::int64_t kWriteIntervalNs = 200'000'000;

// It is never adjusted, and neither is nsys's clock.
constexpr clockid_t kClock = CLOCK_MONOTONIC_RAW;

class SideFile final : public SampleSink {
 public:
  // A process id comes again after exec, so the name has the start too.
  SideFile(const std::string& stem, std::int64_t start, void (*mark_clock)(std::int64_t))
      : file_(stem + "-" + std::to_string(getpid()) + "-" + std::to_string(start) +
                  std::string(recording::kSideExtension),
              {.process_id = static_cast<std::uint32_t>(getpid()), .process_start = start}),
        mark_clock_(mark_clock) {}

  std::int64_t now() override { return time_on(kClock); }

  void add(std::span<const HostSample> samples) override {
    file_.encoder().add(samples);
    file_.note(samples.size());
    if (now() - last_write_ >= kWriteIntervalNs) write();
  }

  void finish() override {
    file_.header().ending = recording::Ending::whole;
    file_.note(0);
    write();
  }

 private:
  void write() {
    mark_clock_(last_write_ = now());
    if (!reserve_) reserve_ = recording::reserve_on_disk_of(file_.path());
    const recording::RecordingFile::Failure failure = file_.write(*reserve_);
    if (failure.records > 0 && !std::exchange(has_failed_, true))
      say(file_.path() + ": " + failure.cause(*reserve_) + "; the host's later samples are not kept");
  }

  recording::RecordingFile file_;
  void (*const mark_clock_)(std::int64_t);
  std::optional<std::uint64_t> reserve_;
  std::int64_t last_write_ = 0;
  bool has_failed_ = false;
};

}  // namespace

std::unique_ptr<SampleSink> make_side_file(void (*mark_clock)(std::int64_t time)) {
  const std::string stem = variable(recording::kSideStemVariable);
  return stem.empty() ? nullptr : std::make_unique<SideFile>(stem, time_on(kClock), mark_clock);
}

}  // namespace kernmark
