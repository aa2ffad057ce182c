#include "shim/recorder/periods.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <utility>

#include "core/base/loaded_objects.hpp"
#include "core/base/messages.hpp"
#include "core/base/paths.hpp"
#include "core/formats/categories.hpp"
#include "core/formats/node_id.hpp"
#include "core/formats/record_requests.hpp"
#include "shim/recorder/host.hpp"

namespace kernmark::recording {
namespace {

// Each period's file has the sites and the node tables that its records refer to.
void add_site(BlockEncoder& encoder, std::uint64_t id) {
  if (id == 0 || !encoder.is_new_site(id)) return;
  if (const std::string* site = Host::instance().op_site(id)) encoder.add_text(*site);
}

void add_node_table(BlockEncoder& encoder, std::uint64_t id) {
  const Host::NodeTableText* table = Host::instance().node_table(id);
  if (!table || !encoder.add_node_table(id, table->text)) return;
  for (const std::uint64_t site : table->sites) add_site(encoder, site);
}

namespace fs = std::filesystem;

// How many periods the GPU may be behind.
constexpr std::size_t kMostOpenPeriods = 4096;
constexpr std::size_t kPeriodDigits = 6;
// It stands for the period of a call that was made in a pause.
constexpr std::uint32_t kPause = UINT32_MAX;

// Files are made late, so a process on another host that has the same id cannot be told by them.
bool is_first_to_claim(const std::string& prefix) {
  const std::string scratch = variable(kScratchVariable);
  return scratch.empty() || mkdir((scratch + "/" + prefix + "claimed").c_str(), S_IRWXU) == 0 ||
         errno != EEXIST;
}

// `--counters` takes only the job's own GPUs, and with the CUPTI that suits the job.
void note_use_of(const Gpu& gpu) {
  const std::string scratch = variable(kScratchVariable);
  const std::vector<std::string> loaded = loaded_files();
  const auto cupti = std::ranges::find_if(
      loaded, [](const fs::path& file) { return file.filename().string().starts_with("libcupti.so"); });
  if (scratch.empty() || gpu.uuid.empty() || cupti == loaded.end()) return;
  std::error_code unknown;
  std::ofstream(fs::path(scratch) / (gpu.uuid + kGpuInUseExtension))
      << fs::absolute(*cupti, unknown).string() << '\n';
}

// A process id comes again after exec, in long jobs, and on other hosts.
std::string free_prefix(const fs::path& stem) {
  std::error_code missing;
  for (unsigned attempt = 1;; ++attempt) {
    const std::string prefix = stem.filename().string() + "-" + std::to_string(getpid()) +
                               (attempt == 1 ? "" : "." + std::to_string(attempt)) + "-";
    const auto is_taken = [&](const fs::path& file) { return file.filename().string().starts_with(prefix); };
    const fs::directory_iterator files(stem.parent_path(), missing);
    if (std::ranges::none_of(files, is_taken) && is_first_to_claim(prefix))
      return stem.parent_path() / prefix;
  }
}

}  // namespace

Periods::Periods(const std::string& stem, CaptureRanges& captures)
    : prefix_(free_prefix(fs::absolute(stem))),
      model_{.process_id = static_cast<std::uint32_t>(getpid()), .process_start = now()},
      reserve_(reserve_on_disk_of(prefix_)),
      captures_(captures) {}

void Periods::begin(std::uint32_t period, Time start, bool follows_on) {
  Header header = model_;
  header.period = period;
  header.period_start = start;
  std::string number = std::to_string(period);
  number.insert(0, kPeriodDigits - std::min(kPeriodDigits, number.size()), '0');
  RecordingFile& file =
      files_.try_emplace(period, prefix_ + number + std::string(kExtension), header).first->second;
  if (follows_on) file.encoder().note_following_on();
  if (!failure_.empty()) file.encoder().note_failure(failure_);
  if (files_.size() > kMostOpenPeriods) files_.erase(files_.begin());
  last_file_ = nullptr;
}

std::string Periods::end(std::uint32_t period, Ending ending) {
  // A period with no launches gets no file, so its records go first and the ending after them.
  write();
  RecordingFile& file = files_.at(period);
  file.header().ending = ending;
  if (file.exists()) file.note(0);
  write();
  return file.exists() ? file.path() : "";
}

RecordingFile* Periods::find(std::uint32_t period) {
  const auto found = files_.find(period);
  return found == files_.end() ? nullptr : &found->second;
}

void Periods::count_dropped(RecordingFile& file, std::uint64_t records) {
  if (records == 0) return;
  file.header().dropped += records;
  file.note(0);
  dropped_ += records;
}

void Periods::store(const std::vector<Batch>& batches) {
  for (const Batch& batch : batches) {
    RecordingFile* file = find(batch.period);
    count_dropped(file ? *file : files_.rbegin()->second, batch.dropped + (file ? 0 : batch.records.size()));
    if (!file) continue;
    for (const HostRecord& record : batch.records) {
      if (record.event == Event::call)
        call_periods_.note(static_cast<std::uint32_t>(record.value), batch.period);
      if (record.event == Event::open_span && record.detail == static_cast<std::uint32_t>(Level::buffer))
        add_site(file->encoder(), record.value);
    }
    for (const Context& context : batch.contexts) {
      for (const SiteId site : sites_in(context)) add_site(file->encoder(), site);
      if (context.node_table != 0) add_node_table(file->encoder(), context.node_table);
    }
    for (const std::string* note : Host::instance().process_notes()) file->encoder().add_text(*note);
    file->encoder().add(batch);
    file->note(batch.records.size() + batch.waits.size() + batch.host_calls.size());
  }
}

void Periods::store(std::uint32_t period, std::span<const HostSample> samples) {
  RecordingFile* file = find(period);
  // A period with no launches gets no file.
  if (!file || !(file->exists() || file->has_news())) return;
  file->encoder().add(samples);
  file->note(0);
}

void Periods::store(const std::vector<ProcessRanges::News>& news) {
  for (const auto& [period, range] : news) {
    if (RecordingFile* file = find(period)) file->add(range);
  }
}

void Periods::discard_work_from(const std::vector<std::uint32_t>& paused_calls) {
  for (const std::uint32_t correlation : paused_calls) call_periods_.note(correlation, kPause);
}

void Periods::store(const GpuOperation& operation) {
  // Kernels in a conditional body have no correlation, and follow their graph's others.
  const bool is_new_call = operation.correlation != 0 && operation.correlation != last_correlation_;
  if (is_new_call || !last_file_) {
    last_correlation_ = operation.correlation;
    const std::uint32_t period =
        operation.correlation == 0 ? 0 : call_periods_.period_of(operation.correlation);
    was_discarded_ = period == kPause;
    last_file_ = find(period);
    if (!last_file_) last_file_ = &files_.rbegin()->second;
    last_graph_ = 0;
  }
  if (was_discarded_) return;
  RecordingFile& file = *last_file_;
  file.note(1);
  file.header().unfinished += operation.is_finished() ? 0 : 1;
  const std::uint32_t graph = graph_id(operation.graph_node);
  if (graph != 0 && std::exchange(last_graph_, graph) != graph) {
    if (const std::optional<Time> valid_until = captures_.valid_until(graph))
      file.encoder().add_capture_ranges(graph, *valid_until, [&] { return captures_.nodes_of(graph); });
    if (Host::instance().has_unloaded_code) file.encoder().note_unloaded_code();
  }
  if (!file.encoder().has_gpu(operation.device)) {
    const Gpu gpu = describe_gpu(operation.device);
    file.encoder().add_gpu(operation.device, gpu);
    if (gpus_in_use_.insert(operation.device).second) note_use_of(gpu);
  }
  file.encoder().add(operation);
}

void Periods::store(Activity::Delivery delivery, Activity& activity) {
  if (files_.empty()) return;
  count_dropped(files_.rbegin()->second, delivery.dropped);
  for (Activity::Buffer& buffer : delivery.buffers)
    activity.read(std::move(buffer), [this](const GpuOperation& operation) { store(operation); });
}

void Periods::note_failure(const std::string& cause) {
  if (std::exchange(failure_, cause).empty())
    say("CUPTI has stopped with " + cause + ", so no later GPU work is recorded");
  if (files_.empty()) return;
  RecordingFile& file = files_.rbegin()->second;
  file.encoder().note_failure(cause);
  file.note(0);
}

void Periods::write() {
  for (auto& [period, file] : files_) {
    const RecordingFile::Failure failure = file.write(reserve_);
    if (failure.records > 0 && unwritten_ == 0)
      say(file.path() + ": " + failure.cause(reserve_) + "; the rest of this period is not recorded");
    unwritten_ += failure.records;
  }
}

std::vector<std::string> Periods::files_with_unfinished_work(
    const std::set<std::uint32_t>& periods_with_blocked_calls) {
  std::vector<std::string> paths;
  for (auto& [period, file] : files_) {
    if (file.exists() && (file.header().unfinished > 0 || periods_with_blocked_calls.contains(period)))
      paths.push_back(file.path());
  }
  return paths;
}

void Periods::report_losses() const {
  if (dropped_ > 0) say("the recorder fell behind, and dropped " + std::to_string(dropped_) + " records");
  if (unwritten_ > 0) say("the recorder could not write " + std::to_string(unwritten_) + " records");
}

}  // namespace kernmark::recording
