#include "analysis/steps/step_roles.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace kernmark {
namespace {

using Rows = std::vector<StepRow*>;

// A step that takes this much longer than the later ones of its kind is still warming up.
constexpr double kStillWarming = 1.25;
// A stall takes over three times the usual, and fewer than one step in ten is one.
constexpr double kStallFactor = 3;
constexpr std::size_t kStepsForEachStall = 10;
constexpr std::size_t kFewSteps = 3;

std::map<std::uint16_t, Rows> steady_by_kind(std::vector<StepRow>& rows) {
  std::map<std::uint16_t, Rows> kinds;
  for (StepRow& row : rows) {
    if (row.role == StepRole::steady) kinds[row.kind].push_back(&row);
  }
  return kinds;
}

double wall_at_percentile(std::span<StepRow* const> rows, std::ptrdiff_t percent) {
  std::vector<Time> walls(rows.size());
  std::ranges::transform(rows, walls.begin(), &StepRow::wall);
  const auto place = walls.begin() + (std::ssize(walls) - 1) * percent / 100;
  std::ranges::nth_element(walls, place);
  return static_cast<double>(*place);
}

double median_wall(std::span<StepRow* const> rows) { return wall_at_percentile(rows, 50); }

bool takes_over(const StepRow* row, double limit) { return static_cast<double>(row->wall()) > limit; }

// A longer context changes a few of a decode step's kernels too.
bool differs_from_next(const StepRow& step) {
  return step.ns_in_kernels_of_next < 0.7 * static_cast<double>(step.gpu_ns);
}

// The step in which a pause ends has the pause in its time, or else the next one has.
void find_cut_steps(std::vector<StepRow>& rows, const std::vector<Time>& pauses) {
  std::set<std::size_t> cut;
  for (const Time moment : pauses) {
    const auto next = std::ranges::upper_bound(rows, moment, {}, &StepRow::host_start);
    cut.insert(next - rows.begin() - 1);
    if (next != rows.end()) cut.insert(next - rows.begin());
  }
  // With nothing else left, these are better than no answer.
  if (cut.size() + 2 >= rows.size()) return;
  for (const std::size_t index : cut) rows[index].role = StepRole::cut;
}

void find_warm_up(const Rows& kind, const StepRow& first_in_main_loop) {
  const std::span later = std::span(kind).subspan(kind.size() / 2);
  const double usual = median_wall(later);
  // Where sizes vary, an early step may simply be a large one.
  const double large = std::max(kStillWarming * usual, 1.1 * wall_at_percentile(later, 85));
  // The main loop's first step holds the set-up, or lacks its own start. Any other kind is cold only if it
  // runs something new, or comes as early.
  const bool is_cold = kind[0] <= &first_in_main_loop + 1 || kind[0]->has_new_kernel;
  std::size_t warm = kind[0] == &first_in_main_loop ? 1 : 0;
  // A compiler often works a second time, once it has seen a second shape.
  for (std::size_t index = 0; is_cold && index < std::min<std::size_t>(kind.size() / 4, 5); ++index) {
    if (kind[index]->has_new_kernel && takes_over(kind[index], kStallFactor * usual)) warm = index + 1;
  }
  std::size_t surely_cold = warm;
  while (is_cold && warm < kind.size() / 2 &&
         takes_over(kind[warm], kind[warm]->has_new_kernel ? kStillWarming * usual : large)) {
    ++warm;
    if (takes_over(kind[warm - 1], kStallFactor * usual)) surely_cold = warm;
  }
  // Caches fill within a few steps. A long row of somewhat slower steps is a busy host, and belongs in the
  // mean.
  if (warm - surely_cold > std::max(kFewSteps + 2, kind.size() / kStepsForEachStall)) warm = surely_cold;
  for (StepRow* row : std::span(kind).first(warm)) row->role = StepRole::warm_up;
}

// A loop that is over before the main one begins is set-up, unless it does a real part of the GPU's work.
// That goes by GPU time, since the host's pauses during set-up are long and differ from run to run.
void find_set_up_loops(std::vector<StepRow>& rows, const StepRow& first_in_main_loop) {
  constexpr Time kTimesTheSetUp = 5;
  Time main_loop_ns = 0;
  for (const StepRow& row : rows) main_loop_ns += row.is_in_main_loop ? row.gpu_ns : 0;
  for (const auto& [kind, steps] : steady_by_kind(rows)) {
    Time own_ns = 0;
    for (const StepRow* row : steps) own_ns += row->gpu_ns;
    if (steps.back() >= &first_in_main_loop || kTimesTheSetUp * own_ns > main_loop_ns) continue;
    for (StepRow* row : steps) row->role = StepRole::warm_up;
  }
}

// A few steps of other kinds before the main one begins prepare it, as the eager steps before a capture do.
void find_preparing_kinds(std::vector<StepRow>& rows) {
  const std::map<std::uint16_t, Rows> kinds = steady_by_kind(rows);
  const auto usual_total = [](const auto& kind) {
    return std::pair(kind.second.size() > 1,
                     median_wall(kind.second) * static_cast<double>(kind.second.size()));
  };
  const auto is_frequent = [&](const auto& kind) {
    return std::ranges::none_of(
        kinds, [&](const auto& other) { return other.second.size() > 5 * kind.second.size(); });
  };
  const auto main = std::ranges::max_element(
      kinds, {}, [&](const auto& kind) { return std::pair(is_frequent(kind), usual_total(kind)); });
  for (const auto& [kind, steps] : kinds) {
    const bool trains_in_main_loop = steps.back()->is_in_main_loop && !main->second.front()->is_in_main_loop;
    if (steps.back() > main->second.front() || 5 * steps.size() > main->second.size() || trains_in_main_loop)
      continue;
    for (StepRow* row : steps) row->role = StepRole::warm_up;
  }
}

// A server runs a few steps as it starts up, and then waits for its first request.
void find_end_of_start_up(std::vector<StepRow>& rows) {
  std::map<std::uint16_t, std::size_t> steady_so_far;
  for (std::size_t index = 0; index < rows.size() / 20; ++index) {
    const StepRow& row = rows[index];
    if (row.role != StepRole::steady) continue;
    if (++steady_so_far[row.kind] > kFewSteps) return;
    if (row.wall() <= rows.back().gpu_end - row.gpu_end) continue;
    for (StepRow& earlier : std::span(rows).first(index + 1)) earlier.role = StepRole::warm_up;
  }
}

// A trace may end in the middle of a step.
void find_unfinished(const Rows& kind, const StepRow& last_in_run) {
  if (kind.size() < kFewSteps || kind.back() != &last_in_run) return;
  const StepRow* fewest = std::ranges::min(std::span(kind).first(kind.size() - 1), {}, &StepRow::launches);
  if (static_cast<double>(last_in_run.launches) < 0.9 * static_cast<double>(fewest->launches))
    kind.back()->role = StepRole::ending;
}

void find_stalls(const Rows& kind) {
  // Slow steps that are common are a part of the mean, and there may be stalls among them too.
  for (Rows slow = kind; !slow.empty();) {
    const double limit = kStallFactor * median_wall(slow);
    std::erase_if(slow, [&](const StepRow* row) { return !takes_over(row, limit); });
    if (slow.size() * kStepsForEachStall >= kind.size()) continue;
    for (StepRow* row : slow) row->role = StepRole::stall;
    return;
  }
}

}  // namespace

void set_prefills_apart(std::vector<StepRow>& rows, std::vector<StepKind>& kinds) {
  for (const auto& [kind, steps] : steady_by_kind(rows)) {
    const Traits traits = kinds[kind].content.traits();
    if (!has_any(traits, trait::inference) || has_any(traits, trait::backward | trait::graph)) continue;
    Rows alone;
    for (StepRow* step : steps) {
      if (differs_from_next(*step) && (step == rows.data() || differs_from_next(*(step - 1))))
        alone.push_back(step);
    }
    // With sizes that vary at random, steps also differ where none is alone.
    const auto changes = static_cast<std::size_t>(
        std::ranges::count_if(steps, [](const StepRow* step) { return differs_from_next(*step); }));
    if (6 * alone.size() > steps.size() || changes > 2 * alone.size() + steps.size() / 20) continue;
    // A last batch that is not full comes alone too, but after its run.
    if (alone.size() < 2 || alone.front() != steps.front() || alone.back() == steps.back()) continue;
    for (StepRow* row : alone) row->kind = static_cast<std::uint16_t>(kinds.size());
    kinds.push_back({kinds[kind].content, Batch::Phase::prefill});
    kinds[kind].phase = Batch::Phase::decode;
  }
}

void assign_engine_roles(std::vector<StepRow>& rows, const std::vector<Time>& pauses) {
  if (rows.size() == 1) return;
  // A recording that begins under load begins inside a step, which then has other launches than its like.
  const bool is_whole =
      rows[0].number == 1 || std::ranges::any_of(std::span(rows).subspan(1), [&](const StepRow& row) {
        return row.kind == rows[0].kind && row.launches == rows[0].launches;
      });
  if (rows[0].number == 0) {
    rows[0].role = StepRole::start_up;
  } else if (!is_whole) {
    rows[0].role = StepRole::warm_up;
  }
  find_cut_steps(rows, pauses);
  for (const auto& [kind, steps] : steady_by_kind(rows)) find_unfinished(steps, rows.back());
  for (const auto& [kind, steps] : steady_by_kind(rows)) find_stalls(steps);
  // A long prompt or a large batch is no stall.
  for (StepRow& row : rows) {
    if (row.role == StepRole::stall && 2 * row.gpu_ns > row.wall()) row.role = StepRole::steady;
  }
}

void assign_roles(std::vector<StepRow>& rows, const std::vector<Time>& pauses) {
  const auto steady_steps = [&] { return std::ranges::count(rows, StepRole::steady, &StepRow::role); };
  // A last step that is like no other is the program's ending.
  if (rows.size() > 2 && std::ranges::count(rows, rows.back().kind, &StepRow::kind) == 1)
    rows.back().role = StepRole::ending;
  if (steady_steps() == 0) rows.front().role = StepRole::steady;
  if (steady_steps() == 1) return;
  find_cut_steps(rows, pauses);
  const auto first = std::ranges::find_if(rows, &StepRow::is_in_main_loop);
  if (first != rows.begin()) rows.front().role = StepRole::warm_up;
  if (first != rows.end()) find_set_up_loops(rows, *first);
  for (const auto& [kind, steps] : steady_by_kind(rows))
    find_warm_up(steps, first == rows.end() ? rows.front() : *first);
  if (steady_steps() == 0)
    std::find_if(rows.rbegin(), rows.rend(), [](const StepRow& row) {
      return row.role != StepRole::ending;
    })->role = StepRole::steady;
  find_preparing_kinds(rows);
  find_end_of_start_up(rows);
  for (const auto& [kind, steps] : steady_by_kind(rows)) find_unfinished(steps, rows.back());
  for (const auto& [kind, steps] : steady_by_kind(rows)) find_stalls(steps);
}

}  // namespace kernmark
