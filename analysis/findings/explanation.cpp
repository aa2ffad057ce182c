#include "analysis/findings/explanation.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <csignal>
#include <set>

#include "analysis/account/communication_kernels.hpp"
#include "analysis/memory/memory_files.hpp"
#include "analysis/replay/model_builder.hpp"
#include "analysis/system/process.hpp"
#include "analysis/trace/trace.hpp"
#include "core/formats/phases.hpp"

namespace kernmark {
namespace {

// Sums over devices must stay far from what a Time can hold.
constexpr double kLongestRunNs = 30 * 86'400e9;
constexpr double kLeastCoveredShare = 0.5;
constexpr std::size_t kFewestStepsBeforeFailure = 3;
// The stages of a pipeline do unlike work, but in steps of one length.
constexpr double kInLockstep = 0.2;

std::string name_of(const Process& process) {
  return process.rank ? fmt::format("rank {}", *process.rank) : process.name;
}

// torch.profiler writes a file for each cycle of its schedule, and each file is read as a process.
bool may_be_later_cycle(const LaunchTable& table) {
  return table.step_ender == StepEnder::profiler && table.process.rank;
}

void add_samples(KindOfStep& shared, std::uint16_t kind, const SampledGpus::Device& device,
                 const Tables& tables) {
  for (const ClockSample& sample : device.clocks) {
    if (step_on_gpu_at(tables, sample.time)->kind == kind) shared.clocks.add(sample);
  }
  shared.counters.has_samples = shared.counters.has_samples || !device.counters.empty() || device.is_shared;
  shared.counters.is_gpu_shared = shared.counters.is_gpu_shared || device.is_shared;
}

Explanation::Run describe_run(const Tables& tables) {
  const StepTable& steps = tables.steps();
  const std::vector<StepRow>& rows = steps.rows();
  const auto first = std::ranges::find_if(rows, [&](const StepRow& step) { return tables.is_chosen(step); });
  const Traits traits = steps.kinds()[rows[0].kind].content.traits();
  bool has_forward_call = false;
  bool has_backward_call = false;
  for (std::uint32_t index = 0;
       steps.source() == StepSource::none && index < tables.launches.invocations.size(); ++index) {
    const std::string_view phase = view_of(tables.launches.invocations[index].phase);
    has_forward_call = has_forward_call || phase == phases::kForward;
    has_backward_call = has_backward_call || phase != phases::kForward;
  }
  return {steps.source(),
          static_cast<std::size_t>(first - rows.begin()),
          first->gpu_start - rows[0].gpu_start,
          has_any(traits, trait::forward) && has_forward_call && !has_backward_call,
          tables.launches.process.exit_status,
          tables.launches.step_ender};
}

}  // namespace

// One kind of step in one process.
struct Explanation::OwnKind {
  std::uint64_t count = 0;
  std::vector<std::pair<std::uint64_t, Time>> in_mean;
  std::uint64_t in_main_loop = 0;
  std::uint64_t episodes = 0;
  Time wall = 0;
  bool communicates = false;
};

bool Explanation::Run::has_failed() const {
  const int status = exit_status.value_or(0);
  return status != 0 && status != kEndedBySignal + SIGINT && status != kEndedBySignal + SIGTERM;
}

KindOfStep& Explanation::shared_kind_for(const OwnKind& own, const StepKind& kind, std::size_t job) {
  const double wall = static_cast<double>(own.wall) / static_cast<double>(own.in_mean.size());
  KindOfStep* best = nullptr;
  double best_likeness = 0;
  for (KindOfStep& other : kinds_) {
    if (other.kind.phase != kind.phase || std::ranges::count(of_last_process_, &other) > 0) continue;
    const bool is_in_lockstep = own.communicates && other.account.has_collectives &&
                                std::abs(wall - other.wall_ns()) <= kInLockstep * wall;
    const double likeness =
        (kind.content.is_like(other.kind.content) ? kind.content.likeness(other.kind.content) : 0) +
        (is_in_lockstep ? 0.1 : 0);
    if (likeness > best_likeness) best = &other;
    best_likeness = std::max(best_likeness, likeness);
  }
  return best ? *best : kinds_.emplace_back(KindOfStep{.kind = kind, .job = job});
}

void Explanation::add(const Tables& tables) {
  const StepTable& steps = tables.steps();
  std::vector<OwnKind> own(steps.kinds().size());
  double chosen_wall = 0;
  double chosen_gpu_ns = 0;
  const StepRow* previous = nullptr;
  for (const StepRow& step : steps.rows()) {
    OwnKind& kind = own[step.kind];
    kind.count += step.role == StepRole::ending ? 0 : 1;
    if (!tables.is_chosen(step) || step.role == StepRole::cut) continue;
    chosen_wall += static_cast<double>(step.wall());
    chosen_gpu_ns += static_cast<double>(step.gpu_ns);
    if (!tables.is_in_mean(step)) continue;
    kind.in_mean.emplace_back(step.number, step.wall());
    kind.wall += step.wall();
    kind.in_main_loop += step.is_in_main_loop ? 1 : 0;
    kind.episodes += !previous || previous->kind != step.kind ? 1 : 0;
    previous = &step;
  }
  for (const StepRow& step : steps.rows()) {
    if (step.role == StepRole::warm_up || step.role == StepRole::cut || step.role == StepRole::start_up)
      continue;
    after_warm_up_ns_ += static_cast<double>(step.gpu_ns);
    // What the program has marked as a step is one, even if it comes only once.
    const bool repeats = own[step.kind].count > 1 ||
                         (steps.source() == StepSource::marks && step.is_in_main_loop) ||
                         steps.source() == StepSource::engine;
    if (repeats && step.role != StepRole::ending) covered_ns_ += static_cast<double>(step.gpu_ns);
  }
  if (std::max(chosen_wall, chosen_gpu_ns) > kLongestRunNs) {
    throw TraceError(fmt::format("{}: the chosen steps take over 30 days, so the trace's clock is damaged",
                                 tables.launches.process.trace));
  }
  chosen_gpu_ns_ += chosen_gpu_ns;

  std::optional<ModelBuilder> models;
  if (extent_ != Extent::accounts) models.emplace(tables);
  const SampledGpus sampled(tables);
  const KernelRates rates = needs().counters ? KernelRates(tables, sampled) : KernelRates();
  Accounts accounts = account_for(tables, given_peaks_, rates, [&](const Launch& launch, Use use, auto gap) {
    if (models) models->add(launch, use, gap);
  });
  const bool has_failed = Run{.exit_status = tables.launches.process.exit_status}.has_failed();
  const std::vector<GpuMemory> memories = memory_of(tables.launches.process);
  // The driver and the profiler may number the devices differently.
  const GpuMemory* memory = fullest_of(memories);
  if (memory && (!memory_ || memory->fullness() > memory_->fullness())) memory_ = *memory;
  of_last_process_.assign(own.size(), nullptr);
  // A process joins the job of the first whose kinds it shares.
  std::size_t job = runs_.size();
  std::vector<std::uint16_t> by_time;
  by_time.reserve(accounts.by_kind.size());
  for (const auto& [kind, devices] : accounts.by_kind) by_time.push_back(kind);
  std::ranges::stable_sort(by_time, std::greater{}, [&](std::uint16_t kind) { return own[kind].wall; });
  for (const std::uint16_t kind : by_time) {
    for (const auto& [device, account] : accounts.by_kind[kind])
      own[kind].communicates = own[kind].communicates || account.has_collectives;
    KindOfStep& shared = *(of_last_process_[kind] = &shared_kind_for(own[kind], steps.kinds()[kind], job));
    if (kind == by_time[0]) job = shared.job;
    const double weight = chosen_gpu_ns / std::max(chosen_wall, 1.0);
    shared.share += weight * static_cast<double>(own[kind].wall);
    if (own[kind].in_mean.size() > shared.in_mean.size()) {
      shared.count = own[kind].count;
      shared.is_in_main_loop = 2 * own[kind].in_main_loop >= own[kind].in_mean.size();
      shared.episodes = own[kind].episodes;
      shared.in_mean = std::move(own[kind].in_mean);
      shared.stalls = std::move(accounts.stalls[kind]);
      for (Stall& stall : shared.stalls)
        stall.share = static_cast<double>(stall.ns) / std::max(chosen_wall, 1.0);
    }
    for (const auto& [device, account] : accounts.by_kind[kind]) {
      shared.account.add(account);
      const Peaks peaks = Peaks::of(tables.launches.process, device, given_peaks_);
      if (models) {
        const StepModel model = models->take(kind, device, accounts.profiling);
        apply_rules(shared, Evidence(account, model, peaks, rates, has_failed), memory);
      }
      if (sampled.devices.contains(device)) add_samples(shared, kind, sampled.devices.at(device), tables);
      if (shared.devices.empty()) {
        shared.peaks = peaks;
        shared.profiling = accounts.profiling;
      }
      const std::string name = fmt::format("{}, GPU {}", name_of(tables.launches.process), device);
      const auto earlier =
          may_be_later_cycle(tables.launches)
              ? std::ranges::find(shared.devices, name, &std::pair<std::string, Account>::first)
              : shared.devices.end();
      Account& own_sums = earlier == shared.devices.end()
                              ? shared.devices.emplace_back(name, Account{}).second
                              : earlier->second;
      own_sums.add({account.steps, account.time});
    }
  }
  if (steps.source() == StepSource::engine && !by_time.empty()) {
    std::optional<Serving> serving = Serving::of(tables, of_last_process_[by_time[0]]->peaks);
    if (serving && (!serving_ || serving->steps > serving_->steps)) serving_ = std::move(serving);
  }
  if (job == runs_.size()) runs_.push_back(describe_run(tables));
  if (std::ranges::any_of(own, &OwnKind::communicates)) add_collectives(tables, accounts);
}

void Explanation::apply_rules(KindOfStep& kind, Evidence evidence, const GpuMemory* memory) const {
  const StepModel& model = evidence.model;
  if (memory && memory->allocator == Allocator::pytorch && memory->headroom()) evidence.memory = memory;
  kind.findings.add_device(evidence);
  if (!kind.devices.empty()) return;
  kind.replay = {model.measured_steps, model.recorded_ns, model.replayed_ns};
  if (extent_ == Extent::findings_and_timelines) kind.timeline = Timeline::of(model, evidence.rates);
}

void Explanation::add_collectives(const Tables& tables, const Accounts& accounts) {
  const StepTable& steps = tables.steps();
  std::map<std::uint32_t, std::map<std::size_t, std::vector<CollectiveRun>>> by_device_and_step;
  boost::unordered_flat_map<const OperationName*, bool> are_collectives;
  tables.launches.for_each([&](const Launch& launch) {
    const auto [known, is_new] = are_collectives.try_emplace(launch.name);
    if (is_new) known->second = is_collective(*launch.name);
    if (known->second && tables.is_in_mean(steps.row_of(launch)))
      by_device_and_step[launch.device][steps.index_at(launch.call_start)].push_back(
          CollectiveRun::of(launch));
  });
  const std::string process = name_of(tables.launches.process);
  for (const auto& [device, by_step] : by_device_and_step) {
    std::set<std::uint16_t> begun;
    std::map<std::pair<std::uint16_t, std::uint64_t>, std::uint32_t> ordinals;
    for (const auto& [index, runs] : by_step) {
      const StepRow& step = steps.rows()[index];
      LateRanks& ranks = of_last_process_[step.kind]->ranks;
      if (begun.insert(step.kind).second) {
        ranks.add_device(by_device_and_step.size() > 1 ? fmt::format("{}, GPU {}", process, device) : process,
                         accounts.by_kind.at(step.kind).at(device), may_be_later_cycle(tables.launches));
      }
      ranks.add_step(step.number, ordinals[{step.kind, step.number}]++, runs);
    }
  }
}

// Each adds to the names only where some are still equal.
void Explanation::name_kinds() {
  for (KindOfStep& each : kinds_) {
    std::vector<std::string_view> programs = each.kind.content.programs();
    each.program = programs.empty() ? "" : programs[0];
    programs.resize(std::min<std::size_t>(programs.size(), 3));
    // The eager ops around a graph would only repeat its model's name.
    const auto is_of_graph = [](std::string_view name) { return without_graph_number(name) != name; };
    if (is_of_graph(each.program)) std::erase_if(programs, std::not_fn(is_of_graph));
    each.name = each.kind.is_mixed ? "other steps" : fmt::format("{}", fmt::join(programs, " + "));
    // An engine has a graph for each size.
    if (runs_.at(each.job).source == StepSource::engine)
      each.name = each.program = without_graph_number(each.program);
    if (each.kind.phase)
      each.name = each.name.empty() ? std::string(phase_name(*each.kind.phase))
                                    : fmt::format("{} ({})", each.name, phase_name(*each.kind.phase));
  }
  using Others = std::vector<const Content*>;
  const auto add_where_equal = [&](auto words_for) {
    std::map<std::string, std::vector<KindOfStep*>> by_name;
    for (KindOfStep& each : kinds_) by_name[each.name].push_back(&each);
    for (const auto& [name, equal] : by_name) {
      for (std::size_t index = 0; equal.size() > 1 && index < equal.size(); ++index) {
        Others others;
        for (const KindOfStep* other : equal) {
          if (other != equal[index]) others.push_back(&other->kind.content);
        }
        if (const std::string words = words_for(*equal[index], others, index); !words.empty())
          equal[index]->name = name.empty() ? words : fmt::format("{} ({})", name, words);
      }
    }
  };
  add_where_equal([](const KindOfStep& each, const Others& others, std::size_t) -> std::string {
    const Traits traits = each.kind.content.traits();
    if (each.kind.phase) return "";
    const auto differs = [&](const Content* other) {
      return has_any(other->traits() ^ traits, trait::backward);
    };
    return std::ranges::none_of(others, differs) ? ""
           : has_any(traits, trait::backward)    ? "training"
                                                 : "inference";
  });
  add_where_equal([](const KindOfStep& each, const Others& others, std::size_t) -> std::string {
    const Region* region = each.kind.content.particular_region(others);
    if (!region || each.name.empty()) return region ? region->name : "";
    // The last two parts of a path are enough to recognise it by.
    const std::size_t last = region->name.rfind(" > ");
    const std::size_t before = last == std::string::npos ? last : region->name.rfind(" > ", last - 1);
    return "with " + region->name.substr(before == std::string::npos ? 0 : before + 3);
  });
  add_where_equal(
      [](const KindOfStep&, const Others&, std::size_t index) { return fmt::format("kind {}", index + 1); });
}

void Explanation::finish() {
  if (kinds_.empty()) throw TraceError("none of the chosen steps is whole");
  name_kinds();
  for (KindOfStep& kind : kinds_) {
    kind.share /= std::max(chosen_gpu_ns_, 1.0);
    sorted_.push_back(&kind);
  }
  // A step that is the only one of its kind can take any time.
  std::ranges::stable_sort(sorted_, std::greater{},
                           [](const KindOfStep* kind) { return std::pair(kind->count > 1, kind->share); });
  run_ = runs_.at(sorted_.front()->job);
}

std::vector<Stall> Explanation::stalls() const {
  std::vector<Stall> all;
  for (const KindOfStep* kind : sorted_) all.insert(all.end(), kind->stalls.begin(), kind->stalls.end());
  std::ranges::stable_sort(all, std::greater{}, &Stall::ns);
  return all;
}

std::string Explanation::doubt() const {
  if (run_.has_failed() && sorted_.front()->in_mean.size() < kFewestStepsBeforeFailure)
    return "the program failed before its steps had settled";
  if (run_.ends_in_first_forward) return "the run ended in its first forward pass";
  if (run_.source == StepSource::none) return "no step was found";
  return covered_share() < kLeastCoveredShare ? "most of the GPU time is in no step that repeats" : "";
}

Findings Explanation::findings_in(const KindOfStep& kind) const {
  Findings findings = kind.findings.notable(kind.account, kind.ranks.result());
  if (!doubt().empty() || runs_.at(kind.job).source == StepSource::none) {
    // A slow matmul is slow whatever the step is, but making it fast mends no failure.
    const bool may_have_failed = run_.has_failed() || run_.ends_in_first_forward;
    std::erase_if(findings,
                  [&](const Finding& finding) { return may_have_failed || finding.kind != "slow_matmul"; });
  }
  if (&kind == sorted_.front() && memory()) rules::memory_growth(*memory(), findings);
  return findings;
}

}  // namespace kernmark
