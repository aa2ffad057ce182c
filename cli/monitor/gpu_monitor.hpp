#pragma once

#include <condition_variable>
#include <filesystem>
#include <map>
#include <thread>

#include "cli/monitor/nvml.hpp"

namespace kernmark {

// For as long as it lives, a thread samples the clocks of this host's GPUs. The environment must not change
// meanwhile.
class GpuMonitor {
 public:
  // Each GPU that a recorder notes in one of the folders `for_counters` also gets a process that samples its
  // counters. The files' names begin with `stem`.
  GpuMonitor(const Nvml& nvml, std::filesystem::path stem, std::vector<std::filesystem::path> for_counters);
  GpuMonitor(const GpuMonitor&) = delete;
  GpuMonitor& operator=(const GpuMonitor&) = delete;
  ~GpuMonitor() { stop(); }

  // Waits for the last samples. False if a message has said why there are no counters.
  bool stop();

 private:
  struct Sampler {
    pid_t process = -1;
    int input = -1;  // it ends when this is closed
  };

  void run();
  void start_new_samplers();
  Sampler start_sampler(const std::string& uuid, const std::filesystem::path& cupti) const;

  const Nvml& nvml_;
  const std::filesystem::path stem_;
  const std::vector<std::filesystem::path> for_counters_;
  std::map<std::string, Sampler> samplers_;  // by UUID
  std::mutex mutex_;
  std::condition_variable wake_;
  bool is_stopped_ = false;
  std::thread thread_;
};

}  // namespace kernmark
