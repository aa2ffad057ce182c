#include "analysis/replay/replay.hpp"

#include <algorithm>

namespace kernmark {

Edit::Edit(const StepModel& model) : model_(model), skipped_(model.calls.size()) {
  nodes_.reserve(model.nodes.size());
  for (const StepModel::Node& node : model.nodes)
    nodes_.push_back({static_cast<double>(node.duration()), node.gap_ns, node.latency_ns});
  host_ns_.reserve(model.calls.size());
  for (const StepModel::Call& call : model.calls) host_ns_.push_back(call.host_ns);
}

void Edit::scale(Index node, double factor) { nodes_[node].ns *= factor; }

void Edit::remove(Index node, double host_share) {
  nodes_[node] = {};
  const StepModel::Node& removed = model_.nodes[node];
  if (removed.call != kNoIndex && !removed.is_in_graph()) shorten_launching(removed.call, host_share);
}

void Edit::overlap(Index node, double share) {
  if (model_.is_measured(model_.nodes[node])) overlapped_ns_ += nodes_[node].ns;
  scale(node, 1 - share);
}

void Edit::limit_gap(Index node, double most_ns) {
  nodes_[node].gap_ns = std::min(nodes_[node].gap_ns, most_ns);
  nodes_[node].latency_ns = std::min(nodes_[node].latency_ns, most_ns);
}

void Edit::capture(Index node) {
  // The medians in graphs on an H200.
  constexpr double kBetweenKernelsNs = 100;
  constexpr double kAroundCopiesNs = 1400;
  const auto is_kernel = [&](Index each) {
    return each == kNoIndex || model_.nodes[each].use <= Use::communication;
  };
  limit_gap(node,
            is_kernel(node) && is_kernel(model_.nodes[node].after) ? kBetweenKernelsNs : kAroundCopiesNs);
}

void Edit::shorten_host(Index call, double ns) { host_ns_[call] = std::max(0.0, host_ns_[call] - ns); }

void Edit::shorten_launching(Index call, double share) {
  const StepModel::Call& whole = model_.calls[call];
  host_ns_[call] = std::min(host_ns_[call], whole.host_ns - share * whole.launching_ns);
}

void Edit::lengthen_launching(Index call, double share) {
  host_ns_[call] += share * model_.calls[call].launching_ns;
}

void Edit::skip_wait(Index call) { skipped_[call] = true; }

// Goes through the nodes in their recorded order, and through the host's calls as far as each needs. Times
// count from the start of a series of steps.
class Edit::Run {
 public:
  Run(const Edit& edit, Order order)
      : edit_(edit),
        model_(edit.model_),
        order_(order),
        ends_(model_.nodes.size()),
        issued_(model_.calls.size()) {}

  std::vector<double> ends_of_steps() {
    std::vector<double> ends(model_.steps.size());
    for (Index index = 0; index < model_.nodes.size(); ++index) {
      double& end = ends[model_.nodes[index].step];
      end = std::max(end, ends_[index] = start_of(index) + edit_.nodes_[index].ns);
    }
    return ends;
  }

 private:
  double start_of(Index index) {
    const StepModel::Node& node = model_.nodes[index];
    const NodeTimes& times = edit_.nodes_[index];
    double ready = node.after == kNoIndex ? 0 : ends_[node.after];
    if (node.after_other != kNoIndex && (node.awaits_other || order_ == Order::as_recorded))
      ready = std::max(ready, ends_[node.after_other]);
    if (node.call == kNoIndex) return ready + times.gap_ns;
    while (next_call_ <= node.call) make_call(next_call_++);
    return std::max(ready + times.gap_ns, issued_[node.call] + times.latency_ns);
  }

  void make_call(Index index) {
    const StepModel::Call& call = model_.calls[index];
    const StepModel::Step& step = model_.steps[call.step];
    if (step.begins_series && (index == 0 || model_.calls[index - 1].step != call.step))
      now_ = static_cast<double>(step.host_offset);
    now_ += edit_.host_ns_[index];
    if (call.is_wait() && !edit_.skipped_[index])
      now_ = (call.awaited == kNoIndex ? now_ : std::max(now_, ends_[call.awaited])) + call.return_ns;
    issued_[index] = now_;
  }

  const Edit& edit_;
  const StepModel& model_;
  const Order order_;
  std::vector<double> ends_;
  std::vector<double> issued_;
  Index next_call_ = 0;
  double now_ = 0;
};

double Edit::step_ns(Order order) const {
  if (model_.measured_steps == 0) return 0;
  const std::vector<double> ends = Run(*this, order).ends_of_steps();
  double on_gpu = 0;
  double last_end = 0;
  for (Index step = 0; step < ends.size(); ++step) {
    const double start = model_.steps[step].begins_series ? 0 : last_end;
    last_end = std::max(start, ends[step]);
    on_gpu += model_.steps[step].is_measured ? last_end - start : 0;
  }
  // A few steps can live on the host's lead, and a long run cannot.
  double on_host = -model_.host_excess_ns;
  for (Index call = 0; call < host_ns_.size(); ++call)
    on_host += model_.is_measured(model_.calls[call]) ? host_ns_[call] : 0;
  return std::max({on_gpu, on_host, overlapped_ns_}) / model_.measured_steps;
}

}  // namespace kernmark
