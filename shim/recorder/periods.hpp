#pragma once

#include <set>

#include "core/formats/recording_file.hpp"
#include "shim/recorder/activity.hpp"
#include "shim/recorder/call_periods.hpp"
#include "shim/recorder/capture_ranges.hpp"
#include "shim/recorder/process_ranges.hpp"

namespace kernmark::recording {

// A process's files. Each record goes to the period of the call that launched it, also when it arrives after
// that period has ended. For one thread at a time.
class Periods {
 public:
  // The files are named STEM-PID-PERIOD.kmrec.
  Periods(const std::string& stem, CaptureRanges& captures);

  // The period is 1, 2 and so on.
  void begin(std::uint32_t period, Time start, bool follows_on);
  // Gives the file, or the empty string if nothing was launched.
  std::string end(std::uint32_t period, Ending ending);

  void store(const std::vector<Batch>& batches);
  void store(std::uint32_t period, std::span<const HostSample> samples);
  void store(const std::vector<ProcessRanges::News>& news);
  // Nothing is kept of these calls, or of those that follow them up to the next period.
  void discard_work_from(const std::vector<std::uint32_t>& paused_calls);
  void store(Activity::Delivery delivery, Activity& activity);
  // Nothing from the GPU will come any more.
  void note_failure(const std::string& cause);
  void write();

  bool has_file(std::uint32_t period) const { return files_.contains(period) && files_.at(period).exists(); }
  std::vector<std::string> files_with_unfinished_work(
      const std::set<std::uint32_t>& periods_with_blocked_calls);

  // Says how much was lost in all, if anything was.
  void report_losses() const;

 private:
  RecordingFile* find(std::uint32_t period);
  void store(const GpuOperation& operation);
  void count_dropped(RecordingFile& file, std::uint64_t records);

  std::string prefix_;
  Header model_;
  const std::uint64_t reserve_;  // of free space on the disk, in bytes
  std::string failure_;
  CaptureRanges& captures_;
  std::map<std::uint32_t, RecordingFile> files_;
  CallPeriods call_periods_;
  std::set<std::uint32_t> gpus_in_use_;
  // Of the operation before.
  RecordingFile* last_file_ = nullptr;
  bool was_discarded_ = false;
  std::uint32_t last_correlation_ = 0;
  std::uint32_t last_graph_ = 0;
  std::uint64_t dropped_ = 0;
  std::uint64_t unwritten_ = 0;
};

}  // namespace kernmark::recording
