#pragma once

#include <protozero/data_view.hpp>
#include <protozero/varint.hpp>

#include "core/formats/recording_reader.hpp"

namespace kernmark::recording {

// Varints in a row.
class PackedValues {
 public:
  PackedValues() = default;
  explicit PackedValues(protozero::data_view bytes)
      : next_(bytes.data()), end_(bytes.data() + bytes.size()) {}

  bool empty() const { return next_ == end_; }
  std::uint64_t take() { return protozero::decode_varint(&next_, end_); }
  std::uint64_t take_below(std::uint64_t limit) {
    const std::uint64_t value = take();
    if (value >= limit) throw DamagedBlock();
    return value;
  }
  std::uint64_t take_step(std::uint64_t from) {
    return from + static_cast<std::uint64_t>(protozero::decode_zigzag64(take()));
  }
  Time take_time_step(Time from) {
    const std::uint64_t time = take_step(static_cast<std::uint64_t>(from));
    if (time >= kLatestTime) throw DamagedBlock();
    return static_cast<Time>(time);
  }

  // In the year 2116; it leaves room to add a duration.
  static constexpr std::uint64_t kLatestTime = std::uint64_t{1} << 62U;

 private:
  const char* next_ = nullptr;
  const char* end_ = nullptr;
};

}  // namespace kernmark::recording
