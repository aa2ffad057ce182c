#pragma once

#include <array>

#include "recorder/capture_ranges.hpp"
#include "recorder/cupti_library.hpp"

namespace kernmark::recording {

// CUPTI's callbacks: the driver calls that put work on the GPU, and the making of graph nodes. They tell
// which launch a record belongs to, whatever runtime or library made the call.
class Subscription {
 public:
  Subscription(const Cupti& cupti, CaptureRanges& captures) : cupti_(cupti), captures_(captures) {}

  CUptiResult begin();
  void end();
  // Ends it so that another copy of CUPTI can attach: the driver takes only one.
  void free_driver();

 private:
  enum class Call : std::uint8_t { other, kernel, graph, transfer, update, farewell };

  static Call kind_of(std::string_view name);
  void on_call(Call call, const CUpti_CallbackData& data);
  void on_node(CUpti_CallbackId event, const CUpti_GraphData& data);

  const Cupti cupti_;
  CaptureRanges& captures_;
  CUpti_SubscriberHandle subscriber_ = nullptr;
  std::array<Call, 2048> calls_{};  // by callback id
  CUpti_CallbackId farewell_id_ = 0;
};

}  // namespace kernmark::recording
