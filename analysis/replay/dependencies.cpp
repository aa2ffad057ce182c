#include "analysis/replay/dependencies.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace kernmark {
namespace {

using Node = StepModel::Node;
using Call = StepModel::Call;

// The driver's queue holds about 1,024 launches, and fewer if they are large.
constexpr std::size_t kFullQueue = 256;
// An idle GPU begins a launch within this time of its call.
constexpr Time kLongestLatencyNs = 20'000;
// Where the steps have no example of it.
constexpr Time kUsualGapNs = 1000;

// Answers questions about the GPU at some moment of the recording.
class NodesByEnd {
 public:
  explicit NodesByEnd(const std::vector<Node>& nodes) : nodes_(nodes), order_(nodes.size()) {
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::stable_sort(order_, {}, [&](Index node) { return nodes_[node].end; });
  }

  std::size_t ended_by(Time moment) const {
    return std::ranges::upper_bound(order_, moment, {}, [&](Index node) { return nodes_[node].end; }) -
           order_.begin();
  }
  // The last to have ended by then, of those that `fits`. It looks no further back than a few.
  Index last_by(Time moment, auto fits) const {
    constexpr std::size_t kMostTried = 16;
    const std::size_t ended = ended_by(moment);
    for (std::size_t tried = 1; tried <= std::min(ended, kMostTried); ++tried) {
      if (fits(order_[ended - tried])) return order_[ended - tried];
    }
    return kNoIndex;
  }

 private:
  const std::vector<Node>& nodes_;
  std::vector<Index> order_;
};

// Each step's series, as the index of that one's first step.
std::vector<Index> series_of_steps(const StepModel& model) {
  std::vector<Index> series;
  series.reserve(model.steps.size());
  for (Index step = 0; step < model.steps.size(); ++step)
    series.push_back(model.steps[step].begins_series ? step : series.back());
  return series;
}

class HostCalls {
 public:
  HostCalls(StepModel& model, const NodesByEnd& by_end, std::span<const HostWait> waits, Time usual_call_ns)
      : model_(model),
        by_end_(by_end),
        series_(series_of_steps(model)),
        waits_(waits.begin(), waits.end()),
        usual_call_ns_(usual_call_ns) {
    std::ranges::stable_sort(waits_, {}, &HostWait::start);
    std::map<std::uint32_t, std::size_t> by_number;
    for (Index index = 0; index < model.nodes.size(); ++index) {
      const Node& node = model.nodes[index];
      if (!node.has_call) continue;
      const auto [known, is_new] = by_number.try_emplace(node.call_number, launches_.size());
      (is_new ? launches_.emplace_back() : launches_[known->second]).push_back(index);
    }
    std::ranges::stable_sort(launches_, {},
                             [&](const auto& nodes) { return model.nodes[nodes[0]].call_start; });
    for (const std::vector<Index>& nodes : launches_) {
      const Time ns = model.nodes[nodes[0]].call_ns;
      Time& shortest = shortest_calls_.try_emplace(nodes.size(), ns).first->second;
      shortest = std::min(shortest, ns);
    }
  }

  void add_all() {
    for (const std::vector<Index>& nodes : launches_) {
      const Node& first = model_.nodes[nodes[0]];
      if (model_.calls.empty() || series_[first.step] != series_[model_.calls.back().step])
        begin_series(first);
      add_waits_before(first);
      add_launch(nodes);
    }
    for (Index first = 0, end = 0; first < model_.calls.size(); first = end) {
      while (end < model_.calls.size() && model_.calls[end].step == model_.calls[first].step) ++end;
      find_untraced_wait(first, end);
    }
    std::vector<Call> calls;
    std::ranges::merge(untraced_, model_.calls, std::back_inserter(calls), {}, &Call::end, &Call::end);
    model_.calls = std::move(calls);
    // Each node of a graph has the call of the first.
    std::vector<Index> call_of_first(model_.nodes.size());
    for (Index call = 0; call < model_.calls.size(); ++call) {
      if (!model_.calls[call].is_wait()) call_of_first[model_.calls[call].node] = call;
    }
    for (const std::vector<Index>& nodes : launches_) {
      for (const Index node : nodes) model_.nodes[node].call = call_of_first[nodes[0]];
    }
  }

  void assign_stretches() {
    for (const HostWait& wait : waits_) {
      if (wait.kind == HostWait::Kind::for_data_loader)
        model_.delays.push_back({wait.start, wait.end, Use::waits_for_loader, Where::of(wait)});
    }
    model_.gaps = split_by_call(model_.gaps);
    model_.delays = split_by_call(model_.delays);
    for (const StepModel::Stretch& delay : model_.delays) {
      double& launching = model_.calls[delay.call].launching_ns;
      launching = std::max(0.0, launching - delay.ns());
    }
  }

 private:
  void begin_series(const Node& first) {
    StepModel::Step& step = model_.steps[first.step];
    now_ = std::min(first.call_start, step.gpu_start);
    step.host_offset = now_ - step.gpu_start;
    last_node_ = kNoIndex;
    queued_ = by_end_.ended_by(now_);
    while (next_wait_ < waits_.size() && waits_[next_wait_].end <= now_) ++next_wait_;
  }

  void add(Call call) {
    call.start = std::max(call.start, now_);
    call.end = std::max(call.end, call.start);
    call.host_ns = call.launching_ns = static_cast<double>(call.end_of_host_time() - now_);
    now_ = call.end;
    if (call.is_wait()) find_awaited(call);
    model_.calls.push_back(call);
  }

  void find_awaited(Call& wait) const {
    wait.awaited = by_end_.last_by(wait.end + kClockSkewNs, [&](Index index) {
      const Node& node = model_.nodes[index];
      return series_[node.step] == series_[wait.step] && node.call_start <= wait.start;
    });
    const Time done = wait.awaited == kNoIndex ? wait.start : model_.nodes[wait.awaited].end;
    wait.return_ns = static_cast<double>(wait.end - std::max(wait.start, done));
  }

  void add_waits_before(const Node& next) {
    for (; next_wait_ < waits_.size() && waits_[next_wait_].start < next.call_start; ++next_wait_) {
      const HostWait& wait = waits_[next_wait_];
      // If another thread launches meanwhile, this one holds nothing up.
      if (wait.kind == HostWait::Kind::for_data_loader || wait.end > next.call_start) continue;
      add({.kind = wait.kind == HostWait::Kind::for_gpu ? Call::Kind::sync : Call::Kind::pageable_copy,
           .step = next.step,
           .node = last_node_,
           .start = wait.start,
           .end = wait.end,
           .where = Where::of(wait)});
    }
  }

  void add_launch(const std::vector<Index>& nodes) {
    const Node& first = model_.nodes[nodes[0]];
    const Time own_ns = first.is_in_graph() ? shortest_calls_[nodes.size()] : usual_call_ns_;
    const Time returned = first.call_start + first.call_ns;
    const std::size_t queued = queued_ - std::min(queued_, by_end_.ended_by(first.call_start));
    const bool is_blocking_copy = next_wait_ < waits_.size() && waits_[next_wait_].start == first.call_start;
    if (!is_blocking_copy && first.call_ns > 2 * own_ns && queued >= (first.is_in_graph() ? 1 : kFullQueue) &&
        returned - own_ns <= first.start) {
      add({.kind = Call::Kind::back_pressure,
           .step = first.step,
           .node = last_node_,
           .start = first.call_start,
           .end = returned - own_ns});
    }
    const Time issued = is_blocking_copy ? std::min(returned, first.call_start + own_ns) : returned;
    add({.step = first.step,
         .node = nodes[0],
         .start = first.call_start,
         .end = std::min(issued, first.start),
         .where = Where::of(first)});
    last_node_ = nodes.back();
    queued_ += nodes.size();
  }

  bool is_in_loader(Time start, Time end) const {
    const auto first = std::ranges::lower_bound(waits_, start, {}, &HostWait::start);
    return std::any_of(first, std::ranges::lower_bound(waits_, end, {}, &HostWait::start),
                       [](const HostWait& wait) { return wait.kind == HostWait::Kind::for_data_loader; });
  }

  // JAX waits for the GPU on a condition variable, and other programs poll. In a step with no other wait,
  // the host's longest stretch is such a wait if the GPU is busy for nearly all of it, and the host keeps
  // pace with the GPU.
  void find_untraced_wait(Index first, Index end) {
    const std::span calls = std::span(model_.calls).subspan(first, end - first);
    const StepModel::Step& step = model_.steps[calls[0].step];
    const auto wall = static_cast<double>(step.gpu_end - step.gpu_start);
    double working = 0;
    for (const Call& call : calls) working += call.host_ns;
    Call& longest = *std::ranges::max_element(calls, {}, &Call::host_ns);
    if (working < 0.8 * wall || longest.host_ns < 0.3 * wall) return;
    const Time start = longest.start_of_host_time();
    Time idle = 0;
    for (auto gap = std::ranges::upper_bound(model_.gaps, start, {}, &StepModel::Stretch::end);
         gap != model_.gaps.end() && gap->start < longest.start; ++gap)
      idle += std::min(gap->end, longest.start) - std::max(gap->start, start);
    if (5 * idle >= longest.start - start || is_in_loader(start, longest.start)) return;
    Call wait{
        .kind = Call::Kind::back_pressure, .step = longest.step, .start = start, .end = longest.start - idle};
    find_awaited(wait);
    longest.launching_ns = longest.host_ns -= static_cast<double>(wait.end - wait.start);
    untraced_.push_back(wait);
  }

  std::vector<StepModel::Stretch> split_by_call(const std::vector<StepModel::Stretch>& whole) const {
    std::vector<StepModel::Stretch> parts;
    for (const StepModel::Stretch& each : whole) {
      auto call = std::ranges::upper_bound(model_.calls, each.start, {}, &Call::end);
      for (; call != model_.calls.end() && call->start_of_host_time() < each.end; ++call) {
        const StepModel::Stretch part{std::max(each.start, call->start_of_host_time()),
                                      std::min(each.end, call->end_of_host_time()), each.cause, each.where,
                                      static_cast<Index>(call - model_.calls.begin())};
        if (part.start < part.end) parts.push_back(part);
      }
    }
    return parts;
  }

  StepModel& model_;
  const NodesByEnd& by_end_;
  const std::vector<Index> series_;
  std::vector<HostWait> waits_;
  const Time usual_call_ns_;
  std::vector<std::vector<Index>> launches_;    // the nodes of each call, in the host's order
  std::map<std::size_t, Time> shortest_calls_;  // by their number of nodes
  std::vector<Call> untraced_;
  std::size_t next_wait_ = 0;
  std::size_t queued_ = 0;  // nodes so far
  Index last_node_ = kNoIndex;
  Time now_ = 0;
};

// Gives the time from which the GPU would have let each node start.
std::vector<Time> order_nodes(StepModel& model, const NodesByEnd& by_end) {
  const std::vector<Index> series = series_of_steps(model);
  std::vector<Time> ready;
  std::map<std::pair<Index, std::uint32_t>, Index> last_on_stream;
  for (Index index = 0; index < model.nodes.size(); ++index) {
    Node& node = model.nodes[index];
    Index& last = last_on_stream.try_emplace({series[node.step], node.stream}, kNoIndex).first->second;
    // A kernel may begin during the last part of the one before. A graph's branches overlap further.
    const bool is_beside =
        last != kNoIndex && 2 * (model.nodes[last].end - node.start) > model.nodes[last].duration();
    node.after = is_beside ? model.nodes[last].after : last;
    if (!is_beside || node.end > model.nodes[last].end) last = index;
    ready.push_back(node.after == kNoIndex ? model.steps[series[node.step]].gpu_start
                                           : model.nodes[node.after].end);
    node.after_other = by_end.last_by(node.start, [&](Index other) {
      const Node& before = model.nodes[other];
      return other < index && other != node.after && series[before.step] == series[node.step] &&
             (before.stream != node.stream || before.end > ready.back()) &&
             before.call_start <= node.call_start;
    });
    if (node.after_other == kNoIndex) continue;
    const Time other_end = model.nodes[node.after_other].end;
    const bool was_called = node.call == kNoIndex || model.calls[node.call].end < other_end;
    node.awaits_other = was_called && other_end > ready.back();
    if (node.awaits_other) ready.back() = other_end;
  }
  return ready;
}

Time median_or(std::vector<Time> times, Time otherwise) {
  if (times.empty()) return otherwise;
  std::ranges::nth_element(times, times.begin() + std::ssize(times) / 2);
  return times[times.size() / 2];
}

// A node has waited either for its call or for the GPU. That delay is recorded, and the other is the usual.
void time_nodes(StepModel& model, const std::vector<Time>& ready) {
  std::vector<Time> gaps;
  std::vector<Time> latencies;
  const auto called = [&](const Node& node) { return model.calls[node.call].end; };
  for (Index index = 0; index < model.nodes.size(); ++index) {
    const Node& node = model.nodes[index];
    if (node.call == kNoIndex || called(node) + kLongestLatencyNs < ready[index]) {
      gaps.push_back(node.start - ready[index]);
    } else if (called(node) > ready[index]) {
      latencies.push_back(node.start - called(node));
    }
  }
  const Time gap = median_or(std::move(gaps), kUsualGapNs);
  const Time latency = median_or(std::move(latencies), 0);
  for (Index index = 0; index < model.nodes.size(); ++index) {
    Node& node = model.nodes[index];
    const Time since_ready = node.start - ready[index];
    const Time since_call = node.call == kNoIndex ? kNever : node.start - called(node);
    const bool was_late = node.call != kNoIndex && since_call - latency < since_ready - gap;
    node.gap_ns = static_cast<float>(was_late ? std::min(gap, since_ready) : since_ready);
    node.latency_ns = static_cast<float>(was_late ? since_call : std::min(latency, since_call));
  }
}

}  // namespace

void find_dependencies(StepModel& model, std::span<const HostWait> waits, Time usual_call_ns) {
  const NodesByEnd by_end(model.nodes);
  HostCalls calls(model, by_end, waits, usual_call_ns);
  calls.add_all();
  calls.assign_stretches();
  time_nodes(model, order_nodes(model, by_end));
}

}  // namespace kernmark
