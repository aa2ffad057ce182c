// The terminal and Markdown show the same sentences and tables.
#include <fmt/format.h>

#include "analysis/views/explanation_formats.hpp"
#include "analysis/views/places.hpp"
#include "analysis/views/table.hpp"
#include "core/base/printable.hpp"
#include "core/base/wording.hpp"

namespace kernmark {
namespace {

constexpr std::size_t kMostFindings = 3;
constexpr std::size_t kMostStalls = 2;
constexpr std::size_t kMostRows = 4;
constexpr std::size_t kMostHostRows = 2;
constexpr std::size_t kMostOtherKinds = 3;

class Terminal {
 public:
  explicit Terminal(std::ostream& out) : out_(out) {}

  void line(const std::string& text) { out_ << printable(text) << '\n'; }
  void heading(const std::string& text) { out_ << '\n' << printable(text) << '\n'; }
  void item(std::size_t number, const std::vector<std::string>& lines) {
    for (const std::string& text : lines)
      line((&text == lines.data() ? fmt::format("{}. ", number) : "   ") + text);
  }
  void table(const std::vector<Cells>& rows) { print_table(out_ << '\n', rows); }

 private:
  std::ostream& out_;
};

class Markdown {
 public:
  explicit Markdown(std::ostream& out) : out_(out) {}

  void line(const std::string& text) { out_ << escaped(text) << '\n'; }
  void heading(const std::string& text) { out_ << "\n### " << escaped(text) << "\n\n"; }
  void item(std::size_t number, const std::vector<std::string>& lines) {
    for (const std::string& text : lines)
      out_ << (&text == lines.data() ? fmt::format("{}. ", number) : "   - ") << escaped(text) << '\n';
  }
  void table(const std::vector<Cells>& rows) {
    out_ << '\n';
    for (const Cells& row : rows) {
      for (const std::string& cell : row) out_ << "| " << escaped(cell) << ' ';
      out_ << "|\n";
      if (&row != rows.data()) continue;
      for (std::size_t column = 1; column < row.size(); ++column) out_ << "|--:";
      out_ << "|---|\n";
    }
    out_ << '\n';
  }

 private:
  // Labels are the user's text, and must not become links, images or tags.
  static std::string escaped(const std::string& text) {
    std::string result;
    for (const char c : printable(text)) {
      if (std::string_view("\\`*_[]<>|&#~@$").find(c) != std::string_view::npos) result += '\\';
      result += c;
    }
    return result;
  }

  std::ostream& out_;
};

// The first line has named the program.
std::string text_of(const NamedPlace& place, const std::string& program) {
  const std::string known = program + " > ";
  const std::string label = shortened(place.label.substr(place.label.starts_with(known) ? known.size() : 0));
  if (label.empty()) return place.sources();
  return place.source.empty() ? label : fmt::format("{}  ({})", label, place.sources());
}

std::string step_text(const KindOfStep& kind) {
  return fmt::format("{} takes {}, as the mean of {}.",
                     kind.name.empty() ? "A step" : "A step of " + shortened(kind.name),
                     duration_text(kind.unprofiled_ns()), counted(kind.in_mean.size(), "step"));
}

std::string how_much_is_explained(const Explanation& explanation) {
  const std::string covered =
      percent_text(explanation.covered_share(), 1) + " of the GPU time after the warm-up";
  const KindOfStep& main = *explanation.kinds().front();
  if (explanation.kinds().size() == 1 && main.stalls.empty()) return "The steps cover " + covered + ".";
  return fmt::format("These steps are {} of the run. All steps together cover {}.",
                     percent_text(main.share, 1), covered);
}

std::vector<Cells> account_rows(const Account& account, bool has_steps) {
  std::string causes;
  std::vector<std::size_t> uses;
  for (auto use = static_cast<std::size_t>(Use::waits_for_loader);
       use < static_cast<std::size_t>(Use::profiler); ++use)
    uses.push_back(use);
  std::ranges::stable_sort(uses, std::greater{}, [&](std::size_t use) { return account.time[use]; });
  for (const std::size_t use : uses) {
    if (account.time[use] > account.unprofiled() / 100)
      append_item(causes, ", ",
                  fmt::format("{} {}", kUseNames[use], duration_text(account.per_step(account.time[use]))));
  }
  std::vector<Cells> rows{{"time", "share", has_steps ? "the GPU's step" : "the GPU's run"}};
  const auto add = [&](Time time, const std::string& name) {
    if (time > 0)
      rows.push_back({duration_text(account.per_step(time)),
                      percent_text(account.per_step(time), account.per_step(account.unprofiled())), name});
  };
  add(account.of(Use::compute), "compute");
  add(account.of(Use::communication), "communication that no compute hides");
  const std::string size = rate_text(account.per_step(account.bytes_copied), "B");
  add(account.copies(),
      "copies that no compute hides" + (account.bytes_copied > 0 ? ", of " + size + " in all" : ""));
  add(account.idle(), causes.empty() ? "idle" : "idle: " + causes);
  return rows;
}

std::string rate_of(const Cost& cost) {
  const double seconds = static_cast<double>(cost.ns_with_work) / 1e9;
  if (seconds == 0) return "";
  return cost.work.flops > 0 ? rate_text(cost.work.flops / seconds, "FLOP/s")
                             : rate_text(cost.work.bytes / seconds, "B/s");
}

std::vector<Cells> site_rows(const KindOfStep& kind, std::span<const NamedPlace> places,
                             const char* heading) {
  const Account& account = kind.account;
  std::vector<Cells> rows{{"time", "launches", "rate", "roofline", "lost", heading}};
  for (const NamedPlace& place : places.first(std::min(places.size(), kMostRows))) {
    const Cost& cost = place.cost;
    const bool has_roofline = cost.ns_with_roofline > 0;
    rows.push_back({duration_text(account.per_step(cost.ns)),
                    fmt::format("{:.0f}", std::max(account.per_step(cost.count), 1.0)), rate_of(cost),
                    has_roofline ? percent_text(static_cast<double>(cost.ns_with_roofline) - cost.lost_ns(),
                                                static_cast<double>(cost.ns_with_roofline))
                                 : "",
                    has_roofline ? duration_text(account.per_step(cost.lost_ns())) : "",
                    text_of(place, kind.program)});
  }
  return rows;
}

// A ranking by lost time would hide the sites whose work is not known, so those get a table of their own.
template <class Page>
void print_sites(Page& page, const KindOfStep& kind) {
  std::vector<NamedPlace> places = named_places(kind.account.places_of(Use::compute));
  std::vector<NamedPlace> losers = by_lost_time(places);
  for (NamedPlace& place : losers) {
    place.cost.ns = place.cost.ns_with_roofline;
    place.cost.count = place.cost.count_with_roofline;
  }
  if (!losers.empty()) page.table(site_rows(kind, losers, "most time lost against the roofline (estimates)"));
  for (NamedPlace& place : places) {
    const Cost& all = place.cost;
    if (all.ns_with_roofline > 0)
      place.cost = {.ns = all.ns - all.ns_with_roofline, .count = all.count - all.count_with_roofline};
  }
  std::erase_if(places, [&](const NamedPlace& place) {
    return !losers.empty() && 100 * place.cost.ns < kind.account.unprofiled();
  });
  std::ranges::stable_sort(places, std::greater{}, [](const NamedPlace& place) { return place.cost.ns; });
  if (!places.empty())
    page.table(
        site_rows(kind, places, losers.empty() ? "most compute" : "most compute with no known roofline"));
  const Cost all = total_of(kind.account.places_of(Use::compute));
  if (!kind.peaks.device.empty() && 2 * all.ns_with_roofline < all.ns_with_work)
    page.line(fmt::format("The peaks of {} are not known for this work; give them with --peak.",
                          kind.peaks.device));
}

template <class Page>
void print_collectives(Page& page, const KindOfStep& kind) {
  const std::optional<LateRanks::Result> ranks = kind.ranks.result();
  if (!ranks) return;
  const Cost all = total_of(ranks->transfers);
  std::string text = "Collectives take " + duration_text(ranks->transfer_ns) + " a step";
  if (all.ns_with_work > 0 && ranks->is_paired) text += ", at a bus bandwidth of " + rate_of(all);
  if (ranks->waiting_ns > 0) text += fmt::format(", and wait {} more", duration_text(ranks->waiting_ns));
  if (!ranks->late_device.empty()) text += ", most of all for " + ranks->late_device;
  page.line(
      text +
      (ranks->is_paired
           ? "."
           : ". The ranks cannot be compared, since the trace does not say which of them form a group."));
}

const char* words_for_stall(Use use) {
  static const std::map<Use, const char*> words{
      {Use::waits_for_launch, "the host was busy or blocked after"},
      {Use::waits_for_compiler, "new code was compiled or planned for"},
      {Use::waits_for_loader, "the host waited for the"},
      {Use::waits_for_blocked_host, "the host was blocked at"},
      {Use::waits_for_collector, "Python collected garbage at"},
      {Use::waits_for_allocator, "the host was in"},
      {Use::waits_for_host_code, "the host was busy at"}};
  const auto found = words.find(use);
  return found == words.end() ? "most of it is at" : found->second;
}

// Like a finding, a row needs 3% of the step.
template <class Page>
void print_host(Page& page, const KindOfStep& kind) {
  const Account& account = kind.account;
  std::vector<Cells> rows{{"time", "state", "the host during the GPU's long waits"}};
  for (const auto& [state, place] : host_places(account)) {
    if (rows.size() > kMostHostRows || 33 * place.cost.ns < account.unprofiled()) break;
    const std::string text = text_of(place, kind.program);
    rows.push_back({duration_text(account.per_step(place.cost.ns)),
                    std::string(kHostStateNames.at(static_cast<std::size_t>(state))),
                    text.empty() ? "(no line of Python)" : text});
  }
  if (rows.size() > 1) page.table(rows);
  std::vector<NamedSides> lines = named_lines(account);
  std::ranges::stable_sort(lines, std::greater{}, [](const NamedSides& line) { return line.cost.syncs; });
  std::uint64_t syncs = 0;
  for (const NamedSides& line : lines) syncs += line.cost.syncs;
  if (account.per_step(syncs) >= 1.5)
    page.line(fmt::format("A step waits for the GPU {:.0f} times, {:.3g} of them at {}.",
                          account.per_step(syncs), account.per_step(lines[0].cost.syncs),
                          lines[0].place.sources()));
}

template <class Page>
void print_stalls(Page& page, const Explanation& explanation) {
  const std::vector<Stall> stalls = explanation.stalls();
  if (stalls.empty()) return;
  double share = 0;
  for (const Stall& stall : stalls) share += stall.share;
  page.heading(fmt::format("Not in the mean: {}, with {} of the run", counted(stalls.size(), "stall"),
                           percent_text(std::min(share, 1.0), 1)));
  for (std::size_t index = 0; index < std::min(stalls.size(), kMostStalls); ++index) {
    const Stall& stall = stalls[index];
    const char* what = words_for_stall(stall.use);
    page.item(
        index + 1,
        {fmt::format("Step {} takes {}; {} {}", stall.step, duration_text(static_cast<double>(stall.ns)),
                     what, text_of(named_place(stall.where), explanation.kinds().front()->program))});
  }
}

template <class Page>
void print_findings(Page& page, const Explanation& explanation, const KindOfStep& kind) {
  const Account& account = kind.account;
  const std::vector<Finding> findings = explanation.findings_in(kind);
  page.heading(findings.empty() ? why_there_is_no_finding(explanation, kind) : "What to fix first");
  for (std::size_t index = 0; index < std::min(findings.size(), kMostFindings); ++index) {
    const Finding& finding = findings[index];
    std::vector<std::string> lines{fmt::format(
        "{}: {} a step, {}. {}", finding.kind, duration_text(finding.ns_per_step),
        percent_text(finding.ns_per_step, account.per_step(account.unprofiled())), finding.evidence)};
    if (const std::vector<NamedPlace> places = named_places(finding.places); !places.empty())
      lines.push_back((places.size() > 1 ? "Most at " : "At ") + text_of(places[0], kind.program));
    lines.emplace_back(finding.advice);
    page.item(index + 1, lines);
  }
}

template <class Page>
void print_all(Page page, const Explanation& explanation) {
  const KindOfStep& main = *explanation.kinds().front();
  const Account& account = main.account;
  const bool has_steps = explanation.run().source != StepSource::none;
  if (const std::string ending = how_the_program_ended(explanation); !ending.empty()) page.line(ending);
  page.line(
      (has_steps
           ? step_text(main)
           : fmt::format("No step was found. The whole run takes {}.", duration_text(main.unprofiled_ns()))) +
      (main.devices.size() > 1 ? fmt::format(" Times are means over {} devices.", main.devices.size()) : ""));
  if (const std::string added = what_profiling_added(main); !added.empty()) page.line(added);
  page.line(how_steps_were_found(explanation));
  if (has_steps) page.line(how_much_is_explained(explanation));
  page.table(account_rows(account, has_steps));
  print_host(page, main);
  print_collectives(page, main);
  print_findings(page, explanation, main);
  print_stalls(page, explanation);
  print_sites(page, main);

  const std::span others = std::span(explanation.kinds()).subspan(1);
  if (!others.empty()) page.heading("Other kinds of step");
  for (std::size_t index = 0; index < std::min(others.size(), kMostOtherKinds); ++index) {
    const KindOfStep& kind = *others[index];
    const std::vector<Finding> findings = explanation.findings_in(kind);
    page.item(
        index + 1,
        {fmt::format("{} of the run: {}", percent_text(kind.share, 1), step_text(kind)) +
         (findings.empty() || kind.count < 2 ? "" : fmt::format(" First finding: {}.", findings[0].kind))});
  }
  if (others.size() > kMostOtherKinds)
    page.line(fmt::format("--format json has {} more.", others.size() - kMostOtherKinds));
}

}  // namespace

std::string how_the_program_ended(const Explanation& explanation) {
  const Explanation::Run& run = explanation.run();
  if (run.has_failed())
    return fmt::format("The program failed, with status {}.", run.exit_status.value_or(0));
  return run.ends_in_first_forward && !run.exit_status
             ? "The run ended in its first forward pass, so the program may have failed."
             : "";
}

std::string what_profiling_added(const KindOfStep& kind) {
  const Account& account = kind.account;
  if (kind.profiling.basis == ProfilingCost::Basis::unknown) {
    const bool waits_for_host =
        10 * (account.of(Use::waits_for_launch) + account.of(Use::after_sync)) > account.wall();
    return waits_for_host ? "That is under the profiler, which slows the host down; this trace does not show "
                            "by how much."
                          : "";
  }
  if (100 * account.of(Use::profiler) < account.wall()) return "";
  return fmt::format("That is without the profiler, {}. Profiled, it took {}.",
                     kind.profiling.basis == ProfilingCost::Basis::timed_steps
                         ? "from the steps that were only timed"
                         : "as an estimate",
                     duration_text(kind.wall_ns()));
}

std::string why_there_is_no_finding(const Explanation& explanation, const KindOfStep& kind) {
  if (const std::string doubt = explanation.doubt(); !doubt.empty())
    return "There is no advice, since " + doubt + ".";
  const Account& account = kind.account;
  // That is the time between launches that the host had made in time, or else many small causes.
  const bool is_mostly_compute = 10 * account.of(Use::compute) >= 8 * account.unprofiled();
  return is_mostly_compute
             ? "No finding costs 3% of the step."
             : fmt::format("No finding explains the {} of the step that is not compute.",
                           percent_text(static_cast<double>(account.unprofiled() - account.of(Use::compute)),
                                        static_cast<double>(account.unprofiled())));
}

std::string how_steps_were_found(const Explanation& explanation) {
  constexpr std::array kBySource{
      "Steps are marked by the optimizer, kernmark.step() or the map.",
      "Steps are the program's numbered NVTX ranges.", "Steps are found from the calls of the model.",
      "Steps are found from the way the launches repeat.",
      "The launches do not repeat. Record more iterations, or end each with kernmark.step()."};
  const Explanation::Run& run = explanation.run();
  std::string text = run.step_ender == StepEnder::profiler
                         ? "Steps are marked by torch.profiler's step()."
                         : kBySource.at(static_cast<std::size_t>(run.source));
  if (run.left_out > 0)
    text += fmt::format(" Left out: {} at the start, with {}.", counted(run.left_out, "step"),
                        duration_text(static_cast<double>(run.left_out_ns)));
  return text;
}

void print_explanation(std::ostream& out, const Explanation& explanation) {
  print_all(Terminal(out), explanation);
}

void print_explanation_markdown(std::ostream& out, const Explanation& explanation) {
  print_all(Markdown(out), explanation);
}

}  // namespace kernmark
