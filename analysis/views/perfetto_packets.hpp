#pragma once

#include <ostream>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include "core/base/text_pool.hpp"

namespace kernmark {

// Writes the packets of Perfetto's protobuf format. They may come in any order of time.
class PerfettoPackets {
 public:
  struct Argument {
    const char* name;
    std::variant<std::uint64_t, double, std::string_view> value;
  };
  struct Event {
    std::uint64_t track;
    std::uint64_t time;
    const Text* name;
    std::string_view category;
    std::vector<Argument> arguments;
    // An arrow leads from an instant to the slice that has the same number. 0 is none.
    std::uint64_t arrow = 0;
  };

  explicit PerfettoPackets(std::ostream& out) : out_(out) {}

  // The parent 0 is none.
  std::uint64_t add_track(std::uint64_t parent, const std::string& name);
  std::uint64_t add_counter_track(std::uint64_t parent, const std::string& name);
  void add_counter_value(std::uint64_t track, std::uint64_t time, double value);
  void add_instant(const Event& event);
  void begin_slice(const Event& event);
  void end_slice(std::uint64_t track, std::uint64_t time);

 private:
  std::uint64_t write_track(std::uint64_t parent, const std::string& name, bool is_counter);
  void write_event(const Event& event, int type);
  template <class Fill>
  void write_packet(Fill fill);

  std::ostream& out_;
  std::string packet_;
  std::unordered_map<const Text*, std::uint64_t> name_ids_;
  std::uint64_t tracks_ = 0;
};

}  // namespace kernmark
