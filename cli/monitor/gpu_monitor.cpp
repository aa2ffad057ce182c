#include "cli/monitor/gpu_monitor.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <fstream>

#include "analysis/system/process.hpp"
#include "analysis/system/progress.hpp"
#include "cli/monitor/counter_sampler.hpp"
#include "cli/monitor/samples_file.hpp"
#include "core/base/clock.hpp"
#include "core/base/own_thread.hpp"
#include "core/base/paths.hpp"
#include "core/formats/record_requests.hpp"

namespace kernmark {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kTick = 100ms;
// Samples come more rarely as the run goes on, so that a week takes only about twice the room of ten minutes.
constexpr int kSamplesPerRunSoFar = 1000;
constexpr std::size_t kSamplesPerWrite = 10;
constexpr std::chrono::seconds kTimeToEnd = 5s;

std::string without_prefix(const std::string& uuid) { return uuid.substr(uuid.find('-') + 1); }

// Without kernmark's libraries, and with one GPU. CUPTI looks for its other libraries on the loader's path.
std::vector<std::string> environment_of_sampler(const std::string& uuid, const fs::path& cupti) {
  const std::string libraries = variable("LD_LIBRARY_PATH");
  std::vector<std::string> entries{
      "CUDA_VISIBLE_DEVICES=GPU-" + uuid,
      "LD_LIBRARY_PATH=" + cupti.parent_path().string() + (libraries.empty() ? "" : ":" + libraries)};
  constexpr std::array<std::string_view, 5> kReplaced{"CUDA_VISIBLE_DEVICES", "LD_LIBRARY_PATH", "LD_PRELOAD",
                                                      "CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH"};
  for (char** entry = environ; *entry; ++entry) {
    if (std::ranges::count(kReplaced, std::string_view(*entry, std::strcspn(*entry, "="))) == 0)
      entries.emplace_back(*entry);
  }
  return entries;
}

}  // namespace

GpuMonitor::GpuMonitor(const Nvml& nvml, fs::path stem, std::vector<fs::path> for_counters)
    : nvml_(nvml), stem_(std::move(stem)), for_counters_(std::move(for_counters)) {
  if (nvml_.devices().empty() && for_counters_.empty()) return;
  thread_ = start_own_thread([this] {
    try {
      run();
    } catch (const std::exception& error) {
      warn(std::string("the GPU's clocks are no longer sampled: ") + error.what());
    }
  });
}

bool GpuMonitor::stop() {
  if (!thread_.joinable()) return true;
  {
    const std::lock_guard lock(mutex_);
    is_stopped_ = true;
  }
  wake_.notify_one();
  thread_.join();
  for (const auto& [uuid, sampler] : samplers_) close(sampler.input);
  const Clock::time_point deadline = Clock::now() + kTimeToEnd;
  bool have_all_run = true;
  for (const auto& [uuid, sampler] : samplers_) {
    int status = 0;
    while (sampler.process > 0 && waitpid(sampler.process, &status, WNOHANG) == 0) {
      if (Clock::now() > deadline) kill(sampler.process, SIGKILL);
      std::this_thread::sleep_for(5ms);
    }
    have_all_run = have_all_run && sampler.process > 0 && status == 0;
    if (WIFSIGNALED(status))
      warn(std::string("the process that samples the counters has ended early: ") +
           strsignal(WTERMSIG(status)));
  }
  return have_all_run;
}

void GpuMonitor::run() {
  const std::vector<Nvml::Device>& devices = nvml_.devices();
  std::vector<std::string> uuids(devices.size());
  std::ranges::transform(devices, uuids.begin(), without_prefix, &Nvml::Device::uuid);
  SamplesFile file(stem_, uuids);
  std::vector<ClockSample> samples;
  bool can_write = true;
  const Clock::time_point start = Clock::now();
  Clock::time_point next_sample = start;
  for (std::unique_lock lock(mutex_); !wake_.wait_for(lock, kTick, [&] { return is_stopped_; });) {
    start_new_samplers();
    if (!can_write || Clock::now() < next_sample) continue;
    next_sample = Clock::now() + (Clock::now() - start) / kSamplesPerRunSoFar;
    for (std::size_t device = 0; device < devices.size(); ++device) {
      if (const std::optional<ClockSample> sample = nvml_.clocks_of(devices[device])) {
        samples.push_back(*sample);
        samples.back().time = time_on(CLOCK_REALTIME);
        samples.back().device = device;
      }
    }
    if (samples.size() >= kSamplesPerWrite) can_write = file.write(std::exchange(samples, {}));
  }
  file.write(samples);
}

void GpuMonitor::start_new_samplers() {
  std::error_code gone;
  for (const fs::path& folder : for_counters_) {
    for (const fs::path& note : fs::directory_iterator(folder, gone)) {
      const std::string uuid = note.stem();
      if (note.extension() != recording::kGpuInUseExtension || samplers_.contains(uuid)) continue;
      std::ifstream input(note);
      std::string cupti;
      // A whole note ends with its line.
      if (std::getline(input, cupti) && !input.eof()) samplers_[uuid] = start_sampler(uuid, cupti);
    }
  }
}

// It inherits this thread's blocked signals, so those for the job pass it by.
GpuMonitor::Sampler GpuMonitor::start_sampler(const std::string& uuid, const fs::path& cupti) const {
  std::vector<std::string> words{"kernmark", kSamplerCommand, uuid, cupti, stem_};
  std::vector<std::string> environment = environment_of_sampler(uuid, cupti);
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category());
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
  Sampler sampler{.input = ends[1]};
  const int error = posix_spawn(&sampler.process, "/proc/self/exe", &actions, nullptr,
                                pointers_to(words).data(), pointers_to(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  close(ends[0]);
  if (error != 0)
    warn(std::string("no counters, since their sampler cannot be started: ") + std::strerror(error));
  return sampler;
}

}  // namespace kernmark
