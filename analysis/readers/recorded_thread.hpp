#pragma once

#include <span>

#include "analysis/readers/packed_values.hpp"
#include "core/formats/recording.hpp"

namespace kernmark {

// A call whose work must be in the recording.
struct PromisedWork {
  std::uint32_t correlation;
  std::optional<std::uint64_t> node_table;  // for a graph launch
};

// Turns one thread's recorded events into a trace's ranges and calls.
class RecordedThread {
 public:
  RecordedThread(std::uint32_t id, Time period_start, ProcessTrace& process)
      : id_(id), period_start_(period_start), process_(process) {}

  void read(PackedValues events, std::span<const Text* const> texts, std::vector<PromisedWork>& promised);

 private:
  struct OpenRange {
    std::optional<std::size_t> event;  // nothing if it does not show in reports
    bool began_earlier;
    std::vector<HostEvent> work;
  };

  void open(const Text* text, std::optional<EventKind> kind, std::uint64_t payload);
  void close(std::size_t position, Time time);
  void mark(Mark mark, std::uint64_t payload);

  const std::uint32_t id_;
  const Time period_start_;
  ProcessTrace& process_;
  Time time_ = 0;
  std::vector<OpenRange> open_;
  std::optional<std::size_t> call_;
  std::uint64_t node_table_ = 0;
};

}  // namespace kernmark
