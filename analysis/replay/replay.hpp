#pragma once

#include "analysis/replay/step_model.hpp"

namespace kernmark {

// A change to a model's steps, and how long they then take.
class Edit {
 public:
  explicit Edit(const StepModel& model);

  void scale(Index node, double factor);
  // The node is not launched. With a `host_share` below 1, some of the host's time for it stays.
  void remove(Index node, double host_share = 1);
  // That share of the node runs beside the others, and nothing waits for it.
  void overlap(Index node, double share);
  void limit_gap(Index node, double most_ns);
  // The node follows the one before it as closely as in a CUDA graph.
  void capture(Index node);
  // The host takes that much less before the call.
  void shorten_host(Index call, double ns);
  // The same for a share of the time that launching takes.
  void shorten_launching(Index call, double share);
  void lengthen_launching(Index call, double share);
  void skip_wait(Index call);

  // Which launches on other streams a launch waits for.
  enum class Order : bool { as_evident, as_recorded };
  // The mean of the measured steps.
  double step_ns(Order order = Order::as_evident) const;

 private:
  struct NodeTimes {
    double ns;
    double gap_ns;
    double latency_ns;
  };
  class Run;

  const StepModel& model_;
  std::vector<NodeTimes> nodes_;
  std::vector<double> host_ns_;  // by call
  std::vector<bool> skipped_;
  double overlapped_ns_ = 0;  // in the measured steps
};

}  // namespace kernmark
