#include "analysis/views/step_diff.hpp"

#include <fmt/format.h>

#include <cmath>

#include "analysis/views/page.hpp"
#include "analysis/views/page_texts.hpp"
#include "analysis/views/places.hpp"
#include "analysis/views/table.hpp"
#include "core/base/wording.hpp"

namespace kernmark {
namespace {

constexpr double kStandardErrors = 3;
// Two runs differ by more than the steps of one run show, since clocks and addresses differ.
constexpr double kLeastNoiseOfLabel = 0.02;
constexpr double kLeastShareOfStep = 0.001;

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

// From the median deviation, so that one slow step does not hide a change. Both factors are for normal noise.
double error_of_median(std::vector<double> values) {
  const double middle = median(values);
  for (double& value : values) value = std::abs(value - middle);
  return 1.253 * 1.483 * median(values) / std::sqrt(static_cast<double>(values.size()));
}

// A GPU at its power limit changes its clock for many steps at a time, and no number of steps averages that
// out.
double drift_of(const std::vector<double>& values) {
  constexpr std::ptrdiff_t kParts = 4;
  constexpr std::ptrdiff_t kFewestInPart = 3;
  const std::ptrdiff_t count = std::ssize(values);
  if (count < kParts * kFewestInPart) return 0;
  std::array<double, kParts> medians{};
  for (std::ptrdiff_t part = 0; part < kParts; ++part)
    medians.at(part) =
        median({values.begin() + count * part / kParts, values.begin() + count * (part + 1) / kParts});
  const auto [least, most] = std::ranges::minmax(medians);
  return most - least;
}

std::uint32_t main_kind(std::span<const StepSpan> steps) {
  std::map<std::uint32_t, std::pair<bool, Time>> totals;
  for (const StepSpan& step : steps) {
    const auto [total, is_new] = totals.try_emplace(step.kind);
    if (step.is_cut) continue;
    total->second = {!is_new, total->second.second + step.wall()};
  }
  return std::ranges::max_element(totals, {}, [](const auto& each) { return each.second; })->first;
}

std::string signed_duration(double ns) { return (ns > 0 ? "+" : "") + duration_text(ns); }

}  // namespace

struct StepComparison::Change {
  std::string label;
  std::array<double, 2> ns{};
  std::array<double, 2> launches{};
  double noise = 0;

  double delta() const { return ns[1] - ns[0]; }
  std::string percent() const {
    return ns[0] > 0 ? (delta() > 0 ? "+" : "") + percent_text(delta(), ns[0]) : "";
  }
};

void StepComparison::add(const LaunchTable& table) {
  const Steps steps(table);
  const std::pair chosen = choice_.among(steps);
  const std::span all = std::span(steps.all()).subspan(chosen.first, chosen.second - chosen.first);
  if (all.empty()) return;
  const std::uint32_t kind = main_kind(all);
  Side& side = sides_.at(side_);
  side.has_steps = side.has_steps || steps.source() != StepSource::none;
  for (const StepSpan& step : all) {
    if (step.kind == kind) side.walls.push_back(static_cast<double>(step.wall()));
  }

  boost::unordered_flat_map<Where, Sums*> sums_of;
  std::map<std::size_t, boost::unordered_flat_map<Sums*, double>> open_steps;
  const auto close_those_before = [&](std::size_t index) {
    for (; !open_steps.empty() && open_steps.begin()->first < index; open_steps.erase(open_steps.begin())) {
      for (const auto& [sums, ns] : open_steps.begin()->second) sums->squares += ns * ns;
    }
  };
  table.for_each([&](const Launch& launch) {
    const std::size_t index = steps.index_of(launch);
    if (index < chosen.first || index >= chosen.second || steps.all()[index].kind != kind) return;
    Sums*& sums = sums_of[Where::of(launch)];
    if (!sums) sums = &side.labels[lasting_label(Where::of(launch))];
    sums->ns += static_cast<double>(launch.duration());
    ++sums->launches;
    open_steps[index][sums] += static_cast<double>(launch.duration());
    if (index > 0) close_those_before(index - 1);
  });
  close_those_before(steps.all().size());
}

StepComparison::Change StepComparison::total() const {
  const auto& [a, b] = sides_;
  return {.ns = {median(a.walls), median(b.walls)},
          .noise = std::max(kStandardErrors * std::hypot(error_of_median(a.walls), error_of_median(b.walls)),
                            drift_of(a.walls) + drift_of(b.walls))};
}

bool StepComparison::is_slower_by(double percent) const {
  const Change change = total();
  return change.delta() > std::max(change.noise, change.ns[0] * percent / 100);
}

std::vector<StepComparison::Change> StepComparison::changes() const {
  std::map<std::string, Change> by_label;
  for (std::size_t side = 0; side < sides_.size(); ++side) {
    const auto steps = static_cast<double>(sides_[side].walls.size());
    for (const auto& [label, sums] : sides_[side].labels) {
      Change& change = by_label.try_emplace(label, Change{label}).first->second;
      const double mean = change.ns[side] = sums.ns / steps;
      change.launches[side] = sums.launches / steps;
      const double variance = std::max(0.0, sums.squares / steps - mean * mean);
      change.noise = std::hypot(change.noise, kStandardErrors * std::sqrt(variance / steps));
    }
  }
  const double least = kLeastShareOfStep * total().ns[0];
  std::vector<Change> found;
  for (const auto& [label, change] : by_label) {
    const double noise = std::max({change.noise, kLeastNoiseOfLabel * change.ns[0], least});
    if (std::abs(change.delta()) > noise || std::abs(change.launches[1] - change.launches[0]) >= 1)
      found.push_back(change);
  }
  std::ranges::stable_sort(found, std::greater{},
                           [](const Change& change) { return std::abs(change.delta()); });
  return found;
}

std::string StepComparison::total_text() const {
  const Change change = total();
  return fmt::format("A step takes {} in A and {} in B: {}, {} the noise of {}", duration_text(change.ns[0]),
                     duration_text(change.ns[1]), change.percent(),
                     std::abs(change.delta()) > change.noise ? "beyond" : "within",
                     percent_text(change.noise, change.ns[0]));
}

void StepComparison::print_html(std::ostream& out) const {
  print_page(out, kDiffPage, [&](JsonWriter& json) {
    const auto write_number = [&](double number) { json.number(number); };
    json.object([&] {
      json.key("total").text(total_text());
      json.key("walls").list(sides_, [&](const Side& side) { json.list(side.walls, write_number); });
      json.key("changes").list(changes(), [&](const Change& change) {
        json.object([&] {
          json.key("label").text(change.label);
          json.key("ns").list(change.ns, write_number);
          json.key("launches").list(change.launches, write_number);
        });
      });
    });
  });
}

void StepComparison::print_text(std::ostream& out, std::size_t limit) const {
  out << total_text()
      << fmt::format(".\nThese are medians, of {} in A and {} in B.\n",
                     counted(sides_[0].walls.size(), "step"), sides_[1].walls.size());
  const std::vector<Change> all = changes();
  if (all.empty()) out << "No label's GPU time has changed beyond the noise.\n";
  for (const bool is_slower : {true, false}) {
    std::vector<Cells> rows{{"A", "B", "change", "", "launches", is_slower ? "slower" : "faster"}};
    std::size_t left_out = 0;
    for (const Change& change : all) {
      if ((change.delta() >= 0) != is_slower) continue;
      if (limit != 0 && rows.size() > limit) {
        ++left_out;
        continue;
      }
      const auto& [before, after] = change.launches;
      rows.push_back(
          {duration_text(change.ns[0]), duration_text(change.ns[1]), signed_duration(change.delta()),
           change.percent(),
           before == after ? fmt::format("{:.4g}", after) : fmt::format("{:.4g} to {:.4g}", before, after),
           change.label.size() > 2 * kLongestName ? shortened(change.label) : change.label});
    }
    if (rows.size() > 1) print_table(out << '\n', rows);
    if (left_out > 0) out << "and " << left_out << " more\n";
  }
}

}  // namespace kernmark
