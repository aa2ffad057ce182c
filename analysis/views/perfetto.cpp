#include "analysis/views/perfetto.hpp"

#include <algorithm>

#include "analysis/system/progress.hpp"

namespace kernmark {
namespace {

void add_site(std::vector<PerfettoPackets::Argument>& arguments, const Launch& launch, bool with_work) {
  if (launch.source()) arguments.push_back({"source", launch.source()->view});
  if (launch.user_source()) arguments.push_back({"user_source", launch.user_source()->view});
  if (!with_work) return;
  if (launch.bytes_moved() > 0) arguments.push_back({"size", launch.bytes_moved()});
  if (!launch.site) return;
  const Operands& operands = launch.site->operands;
  if (operands.shapes) arguments.push_back({"shapes", operands.shapes->view});
  if (operands.dtype != DataType::unknown)
    arguments.push_back({"dtype", kDataTypeNames.at(static_cast<std::size_t>(operands.dtype))});
  if (launch.starts_work && launch.work().flops > 0) arguments.push_back({"flops", launch.work().flops});
  if (launch.starts_work && launch.work().bytes > 0) arguments.push_back({"bytes", launch.work().bytes});
}

}  // namespace

void PerfettoWriter::add(const Tables& tables) {
  grouping_.add_labels(tables.launches);
  const LaunchTable& table = tables.launches;
  process_ = packets_.add_track(0, table.process.name);
  streams_.clear();
  thread_tracks_.clear();
  const StepTable& steps = tables.steps();
  std::vector<Time> first_launches(steps.rows().size(), kNever);
  Progress progress("writing", table.size());
  tables.for_each_chosen([&](const Launch& launch) {
    if (streams_.empty()) origin_ = std::min<Time>({0, launch.start, launch.call_start});
    add_launch(launch, table);
    Time& first = first_launches[steps.index_at(launch.call_start)];
    first = std::min(first, launch.start);
    progress.step();
  });
  for (auto& [stream, lanes] : streams_) {
    for (Lane& lane : lanes) end_slices(lane, 0);
  }
  add_steps(tables, first_launches);
  add_waits(tables);
  const SampledGpus sampled(tables);
  for (const auto& [number, device] : sampled.devices) add_samples(number, device);
}

void PerfettoWriter::add_samples(std::uint32_t number, const SampledGpus::Device& device) {
  const auto add_track = [&](const std::string& name) {
    return packets_.add_counter_track(process_, "GPU " + std::to_string(number) + ", " + name);
  };
  // By Counter, each with the factor from its count in a nanosecond.
  constexpr std::array<std::pair<const char*, double>, kCounters> kTracks{{{"DRAM read, GB/s", 1},
                                                                           {"DRAM written, GB/s", 1},
                                                                           {"SMs active, %", 100},
                                                                           {"tensor cores active, %", 100},
                                                                           {"instructions issued, %", 100},
                                                                           {"measured clock, MHz", 1000}}};
  const std::vector<CounterSample>& samples = device.counters;
  for (std::size_t counter = 0; counter < kCounters && !samples.empty(); ++counter) {
    const auto [name, factor] = kTracks.at(counter);
    const std::uint64_t track = add_track(name);
    for (const CounterSample& sample : samples) {
      const auto ns = static_cast<double>(sample.end - sample.start);
      packets_.add_counter_value(track, time_of(sample.start),
                                 factor * static_cast<double>(sample.counts.at(counter)) / ns);
      // A track would keep its value until the next burst.
      if (&sample == &samples.back() || (&sample + 1)->start > sample.end)
        packets_.add_counter_value(track, time_of(sample.end), 0);
    }
  }
  if (device.clocks.empty()) return;
  const std::uint64_t of_clock = add_track("clock, MHz");
  const std::uint64_t of_power = add_track("power, W");
  for (const ClockSample& sample : device.clocks) {
    packets_.add_counter_value(of_clock, time_of(sample.time), static_cast<double>(sample.sm_mhz));
    packets_.add_counter_value(of_power, time_of(sample.time), static_cast<double>(sample.milliwatts) / 1000);
  }
}

void PerfettoWriter::add_steps(const Tables& tables, std::span<const Time> first_launches) {
  if (tables.steps().source() == StepSource::none) return;
  const std::uint64_t track = packets_.add_track(process_, "steps");
  for (std::size_t index = 0; index < first_launches.size(); ++index) {
    const StepRow& step = tables.steps().rows()[index];
    if (first_launches[index] == kNever || step.role == StepRole::ending || step.role == StepRole::start_up)
      continue;
    // Slices on one track must not overlap.
    packets_.begin_slice({track, time_of(std::max(step.gpu_start, first_launches[index])),
                          own_names_.intern("step " + std::to_string(step.number)), "step"});
    packets_.end_slice(track, time_of(step.gpu_end));
  }
}

void PerfettoWriter::add_waits(const Tables& tables) {
  std::uint64_t track = 0;
  Time end = origin_;
  for (auto waits = tables.launches.waits.read(); waits.get(); waits.advance()) {
    const HostWait& wait = *waits.get();
    if (!tables.is_chosen(wait.start)) continue;
    if (track == 0) track = packets_.add_track(process_, "the host waits");
    const bool is_loader = wait.kind == HostWait::Kind::for_data_loader;
    PerfettoPackets::Event event{track, time_of(std::max(end, wait.start)),
                                 own_names_.intern(is_loader ? "for the data loader" : "for the GPU"),
                                 "wait"};
    if (wait.source) event.arguments.push_back({"source", wait.source->view});
    if (wait.user_source) event.arguments.push_back({"user_source", wait.user_source->view});
    packets_.begin_slice(event);
    packets_.end_slice(track, time_of(end = wait.end));
  }
}

PerfettoWriter::Lane& PerfettoWriter::lane_for(const Launch& launch) {
  std::vector<Lane>& lanes = streams_[{launch.device, launch.stream}];
  const auto free =
      std::ranges::find_if(lanes, [&](const Lane& each) { return each.busy_until <= launch.start; });
  if (free != lanes.end()) return *free;
  const std::string name = "GPU " + std::to_string(launch.device) + ", stream " +
                           std::to_string(launch.stream) +
                           (lanes.empty() ? "" : ", lane " + std::to_string(lanes.size() + 1));
  return lanes.emplace_back(Lane{packets_.add_track(process_, name)});
}

void PerfettoWriter::add_launch(const Launch& launch, const LaunchTable& table) {
  Lane& lane = lane_for(launch);
  std::vector<Heading> headings = grouping_.headings_of(grouping_.group_of(launch, table.process));

  const bool is_new_invocation = std::exchange(lane.invocation, launch.invocation) != launch.invocation;
  const auto goes_on = [&](const Heading& open, const Heading& next) {
    const bool ends_with_invocation =
        !is_place(next.part) && (next.part != Part::range || launch.graph_node != 0);
    return open == next && next.part != Part::kernel && !(is_new_invocation && ends_with_invocation) &&
           !(next.part == Part::buffer && launch.starts_site);
  };
  const auto first_new =
      std::mismatch(lane.open.begin(), lane.open.end(), headings.begin(), headings.end(), goes_on).second;
  end_slices(lane, static_cast<std::size_t>(first_new - headings.begin()));
  const std::uint64_t number =
      launch.invocation == kNoInvocation ? 0 : table.invocations[launch.invocation].number;
  for (auto heading = first_new; heading != headings.end(); ++heading) {
    PerfettoPackets::Event event{lane.track, time_of(launch.start), heading->text, name_of(heading->part)};
    const bool is_innermost = heading + 1 == headings.end();
    if (heading->part == Part::program && number != 0) event.arguments.push_back({"invocation", number});
    if (heading->part == Part::buffer || is_innermost) add_site(event.arguments, launch, is_innermost);
    if (is_innermost) event.arrow = add_call(launch, heading->text);
    packets_.begin_slice(event);
  }
  lane.open = std::move(headings);
  lane.busy_until = launch.end;
}

// Gives the arrow's number, or 0. A graph's launch has one arrow, to its first node.
std::uint64_t PerfettoWriter::add_call(const Launch& launch, const Text* name) {
  if (!launch.has_call) return 0;
  if (launch.graph_node != 0 && std::exchange(last_graph_call_, launch.correlation) == launch.correlation)
    return 0;
  std::uint64_t& track = thread_tracks_[launch.thread];
  if (track == 0) track = packets_.add_track(process_, "host thread " + std::to_string(launch.thread));
  if (launch.op()) name = launch.op();
  if (launch.graph_node != 0) name = own_names_.intern("graph launch");
  // The two clocks are matched only roughly, and an arrow cannot lead back in time.
  packets_.add_instant(
      {track, time_of(std::min(launch.call_start, launch.start)), name, "launch", {}, ++arrows_});
  return arrows_;
}

void PerfettoWriter::end_slices(Lane& lane, std::size_t kept) {
  for (; lane.open.size() > kept; lane.open.pop_back())
    packets_.end_slice(lane.track, time_of(lane.busy_until));
}

}  // namespace kernmark
