#include "analysis/views/diff_formats.hpp"

#include <fmt/format.h>

#include <cmath>

#include "analysis/views/page.hpp"
#include "analysis/views/page_texts.hpp"
#include "analysis/views/table.hpp"
#include "core/base/printable.hpp"
#include "core/base/wording.hpp"

namespace kernmark {
namespace {

constexpr const char* kStalls = "stalls";

std::string with_sign(double value, const std::string& text) { return (value > 0 ? "+" : "") + text; }

std::string percent_of(const Pair& pair) {
  return pair.a > 0 ? with_sign(pair.change(), percent_text(pair.change(), pair.a)) : "";
}

std::string count_text(double count) {
  return fmt::format("{:.{}f}", count, std::abs(count - std::round(count)) < 0.05 ? 0 : 1);
}

std::string counts_text(const Pair& counts) {
  const std::string before = count_text(counts.a);
  return before == count_text(counts.b) ? before : before + " to " + count_text(counts.b);
}

Cells row_of(const Pair& ns, std::string counts, std::string name) {
  return {duration_text(ns.a), duration_text(ns.b), with_sign(ns.change(), duration_text(ns.change())),
          percent_of(ns),      std::move(counts),   std::move(name)};
}

std::string method_of(const Diff& diff) {
  if (!diff.comparison.have_all_steps())
    return "A run has no steps, so whole runs are compared, with their set-up.";
  const ComparedJob& step = diff.step;
  const auto side = [&](std::size_t index) {
    const std::string steps = counted(static_cast<std::uint64_t>(step.steps[index]), "step");
    return diff.runs[index] > 1 ? fmt::format("{} of {} runs", steps, diff.runs[index]) : steps;
  };
  const bool shares_out = step.kinds.size() > 1 || step.stalls.a + step.stalls.b > 0;
  return fmt::format("These are means, of {} in A and {} in B{}.", side(0), side(1),
                     shares_out ? ", with every kind of step and the stalls" : "");
}

std::vector<std::pair<std::string, Pair>> parts_of(const ComparedJob& step) {
  std::vector<std::pair<std::string, Pair>> parts{{"compute", step.compute_ns},
                                                  {"communication", step.communication_ns},
                                                  {"copies", step.copy_ns},
                                                  {"idle", step.idle_ns},
                                                  {kStalls, step.stall_ns}};
  std::erase_if(parts, [](const auto& part) { return part.second.a == 0 && part.second.b == 0; });
  return parts;
}

// Empty if there is only one.
std::vector<const ComparedKind*> several_kinds_in(const Diff& diff) {
  std::vector<const ComparedKind*> kinds;
  for (const ComparedJob& job : diff.comparison.jobs()) {
    for (const ComparedKind& kind : job.kinds) kinds.push_back(&kind);
  }
  if (kinds.size() < 2 || !diff.comparison.have_all_steps()) kinds.clear();
  return kinds;
}

std::string shown_name_of(const ComparedKind& kind) { return kind.name.empty() ? "unnamed" : kind.name; }

std::vector<Cells> compared_account_rows(const Diff& diff) {
  const ComparedJob& step = diff.step;
  std::vector<Cells> rows{{"A", "B", "change", "", step.stalls.a + step.stalls.b > 0 ? "count" : "",
                           diff.comparison.have_all_steps() ? "the step" : "the run"}};
  for (const auto& [name, ns] : parts_of(step))
    rows.push_back(row_of(ns, name == kStalls ? counts_text(step.stalls) : "", name));
  const Pair& launches = step.launches;
  rows.push_back({count_text(launches.a), count_text(launches.b),
                  with_sign(launches.change(), count_text(launches.change())), percent_of(launches), "",
                  "launches"});
  if (const std::optional<Pair>& peak = diff.peak_bytes) {
    const auto text = [](double bytes) { return size_text(static_cast<Bytes>(std::abs(bytes))); };
    rows.push_back({text(peak->a), text(peak->b),
                    with_sign(peak->change(), (peak->change() < 0 ? "-" : "") + text(peak->change())),
                    percent_of(*peak), "", "peak memory"});
  }
  if (step.clock_change_ns() != 0) {
    const auto text = [](double hz) { return fmt::format("{:.0f} MHz", hz / 1e6); };
    rows.push_back({text(step.clock_hz.a), text(step.clock_hz.b),
                    with_sign(step.clock_hz.change(), text(step.clock_hz.change())),
                    percent_of(step.clock_hz), "",
                    "the GPU's clock, worth up to " +
                        with_sign(step.clock_change_ns(), duration_text(step.clock_change_ns()))});
  }
  return rows;
}

std::vector<Cells> kind_rows(const Diff& diff) {
  std::vector<Cells> rows;
  for (const ComparedKind* kind : several_kinds_in(diff)) {
    if (rows.empty()) rows.push_back({"A", "B", "change", "", "count", "kind of step"});
    Cells& row =
        rows.emplace_back(row_of(kind->wall_ns, counts_text(kind->count), shortened(shown_name_of(*kind))));
    if (kind->count.a > 0 && kind->count.b > 0) continue;
    row[kind->count.a > 0 ? 1 : 0] = "-";
    row[2] = row[3] = "";
  }
  return rows;
}

void print_labels(std::ostream& out, const Diff& diff, bool slower_ones, std::size_t limit) {
  std::vector<const LabelChange*> listed;
  for (const LabelChange& change : diff.labels) {
    if (change.is_beyond_noise && (change.ns.change() >= 0) == slower_ones) listed.push_back(&change);
  }
  if (listed.empty()) return;
  if (!slower_ones) std::ranges::reverse(listed);
  std::vector<Cells> rows{{"A", "B", "change", "", "launches", slower_ones ? "slower" : "faster"}};
  for (const LabelChange* change :
       std::span(listed).first(limit == 0 ? listed.size() : std::min(limit, listed.size()))) {
    const std::string label = change->label(diff.titles);
    rows.push_back(row_of(change->ns, counts_text(change->launches),
                          label.size() > 2 * kLongestName ? shortened(label) : label));
  }
  print_table(out << '\n', rows);
  if (rows.size() <= listed.size()) out << "and " << listed.size() + 1 - rows.size() << " more\n";
}

// A row of CSV or JSON.
struct DataRow {
  std::string label;
  Pair runs;
  Pair ns;
  const LabelChange* change = nullptr;  // null in the rows of the step itself
};

// The step comes first, as in the text.
std::vector<DataRow> data_rows(const Diff& diff) {
  const ComparedJob& step = diff.step;
  const Pair steps =
      diff.has_chosen_steps || !diff.comparison.have_all_steps() ? step.steps : step.steps_with_warm_up;
  std::vector<DataRow> rows;
  if (diff.comparison.have_all_steps()) {
    rows.push_back({"(step)", steps, step.wall_ns});
    for (const auto& [name, ns] : parts_of(step)) rows.push_back({fmt::format("(step) {}", name), steps, ns});
    rows.push_back({"(step) launches", steps, step.launches});
    for (const ComparedKind* kind : several_kinds_in(diff))
      rows.push_back({"(step) kind " + shown_name_of(*kind), kind->count, kind->wall_ns});
  }
  for (const LabelChange& change : diff.labels) {
    const Pair runs{change.launches.a > 0 ? steps.a : 0, change.launches.b > 0 ? steps.b : 0};
    rows.push_back({change.label(), runs, change.ns, &change});
  }
  return rows;
}

}  // namespace

std::string headline_of(const Diff& diff) {
  const ComparedJob& step = diff.step;
  const std::string times = fmt::format("takes {} in A and {} in B: {}", duration_text(step.wall_ns.a),
                                        duration_text(step.wall_ns.b), percent_of(step.wall_ns));
  if (!diff.comparison.have_all_steps()) return "The whole run " + times;
  if (!diff.judgement.doubt.empty()) return "A step " + times;
  const bool needs_name = diff.comparison.jobs().size() > 1 && !step.kinds[0].name.empty();
  // The GPU's own work can show a change that the host's noise would hide.
  const bool is_by_gpu = step.is_beyond_noise() && std::abs(step.wall_ns.change()) <= step.noise_ns;
  return fmt::format("A step {}{}, {} the {}noise of {}",
                     needs_name ? "of " + shortened(step.kinds[0].name) + " " : "", times,
                     step.is_beyond_noise() ? "beyond" : "within", is_by_gpu ? "GPU's " : "",
                     percent_text(is_by_gpu ? step.gpu_noise_ns : step.noise_ns, step.wall_ns.a));
}

std::string why_it_cannot_be_told(const Diff& diff) {
  if (!diff.judgement.doubt.empty()) return diff.judgement.doubt;
  return diff.step.waits_for_host
             ? "the step waits for the host, whose speed differs between equal runs; give several runs for "
               "each side"
             : "the steps vary too much; record more of them, or give several runs for each side";
}

void print_diff(std::ostream& out, const Diff& diff, std::size_t limit) {
  out << printable(headline_of(diff)) << ".\n" << method_of(diff) << '\n';
  if (diff.judgement.verdict == Verdict::cannot_tell && diff.comparison.have_all_steps())
    out << "Cannot tell whether B is slower: " << why_it_cannot_be_told(diff) << ".\n";
  print_table(out << '\n', compared_account_rows(diff));
  if (const std::vector<Cells> rows = kind_rows(diff); !rows.empty()) print_table(out << '\n', rows);
  if (std::ranges::none_of(diff.labels, &LabelChange::is_beyond_noise))
    out << "\nNo label's GPU time has changed beyond the noise.\n";
  for (const bool slower_ones : {true, false}) print_labels(out, diff, slower_ones, limit);
}

void print_diff_csv(std::ostream& out, const Diff& diff) {
  const auto whole = [](double number) { return std::to_string(std::llround(number)); };
  out << "label,a_runs,a_ns_per_run,b_runs,b_ns_per_run,change_ns\n";
  for (const DataRow& row : data_rows(diff))
    print_csv_line(out, {csv_text(row.label), whole(row.runs.a), whole(row.ns.a), whole(row.runs.b),
                         whole(row.ns.b), whole(row.ns.change())});
}

void print_diff_json(std::ostream& out, const Diff& diff) {
  JsonWriter json(out);
  bool is_first = true;
  json.list(data_rows(diff), [&](const DataRow& row) {
    json.object([&] {
      json.key("label").text(row.label);
      json.key("a_runs").integer(std::llround(row.runs.a));
      json.key("a_ns_per_run").number(row.ns.a);
      json.key("b_runs").integer(std::llround(row.runs.b));
      json.key("b_ns_per_run").number(row.ns.b);
      json.key("change_ns").number(row.ns.change());
      if (row.change) {
        json.key("a_launches").number(row.change->launches.a);
        json.key("b_launches").number(row.change->launches.b);
        json.key("is_beyond_noise").boolean(row.change->is_beyond_noise);
      } else if (std::exchange(is_first, false)) {
        json.key("is_beyond_noise").boolean(diff.step.is_beyond_noise());
        json.key("noise_ns").number(diff.step.noise_ns);
        json.key("verdict").text(kVerdictNames.at(static_cast<std::size_t>(diff.judgement.verdict)));
        if (diff.step.clock_hz.a > 0) {
          json.key("a_clock_hz").integer(std::llround(diff.step.clock_hz.a));
          json.key("b_clock_hz").integer(std::llround(diff.step.clock_hz.b));
        }
        if (!diff.peak_bytes) return;
        json.key("a_peak_bytes").integer(std::llround(diff.peak_bytes->a));
        json.key("b_peak_bytes").integer(std::llround(diff.peak_bytes->b));
      }
    });
  });
  out << '\n';
}

void print_diff_html(std::ostream& out, const Diff& diff) {
  print_page(out, kDiffPage, [&](JsonWriter& json) {
    const auto write_pair = [&](const Pair& pair) {
      json.list(std::array{pair.a, pair.b}, [&](double each) { json.number(each); });
    };
    const auto write_table = [&](const std::vector<Cells>& rows) {
      json.list(rows,
                [&](const Cells& row) { json.list(row, [&](const std::string& cell) { json.text(cell); }); });
    };
    json.object([&] {
      json.key("total").text(headline_of(diff));
      const bool is_unsure = diff.judgement.verdict == Verdict::cannot_tell;
      json.key("method").text(
          method_of(diff) +
          (is_unsure ? " Cannot tell whether B is slower: " + why_it_cannot_be_told(diff) + "." : ""));
      json.key("tables").list(std::array{compared_account_rows(diff), kind_rows(diff)}, write_table);
      json.key("walls").list(diff.judgement.job->kinds[0].runs,
                             [&](const std::vector<const KindOfStep*>& runs) {
                               std::vector<Time> walls;
                               for (const KindOfStep* kind : runs) {
                                 for (std::size_t index = 0; kind && index < kind->in_mean.size(); ++index)
                                   walls.push_back(kind->in_mean[index].second);
                               }
                               json.list(walls, [&](Time wall) { json.integer(wall); });
                             });
      json.key("changes").list(diff.labels, [&](const LabelChange& change) {
        if (!change.is_beyond_noise) return;
        json.object([&] {
          json.key("label").text(change.label());
          json.key("ns");
          write_pair(change.ns);
          json.key("launches");
          write_pair(change.launches);
        });
      });
    });
  });
}

}  // namespace kernmark
