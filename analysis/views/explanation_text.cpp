// The terminal and Markdown show the same sentences and tables.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <sstream>

#include "analysis/views/counter_formats.hpp"
#include "analysis/views/explanation_formats.hpp"
#include "analysis/views/explanation_keys.hpp"
#include "analysis/views/explanation_wording.hpp"
#include "analysis/views/memory_formats.hpp"
#include "analysis/views/places.hpp"
#include "analysis/views/table.hpp"
#include "core/base/printable.hpp"
#include "core/base/wording.hpp"

namespace kernmark {
namespace {

constexpr std::ptrdiff_t kLinesOfScreen = 40;
constexpr std::size_t kMostFindings = 3;
constexpr std::ptrdiff_t kMostPhases = 5;
constexpr std::size_t kMostStalls = 2;
constexpr std::size_t kMostHostRows = 2;
constexpr std::size_t kMostOtherKinds = 3;

// How much is shown of what a screen can do without.
struct Layout {
  std::size_t rows;  // of modules, and of lines
  std::size_t site_rows;
  std::size_t remedies_with_code;
};
// The terminal gets the first that fits.
constexpr std::array<Layout, 7> kLayouts{
    {{4, 4, 3}, {3, 2, 3}, {4, 0, 3}, {3, 0, 3}, {3, 0, 1}, {2, 0, 1}, {0, 0, 1}}};
// Whoever has asked for counters wants to see them.
constexpr std::array<Layout, 7> kLayoutsWithCounters{
    {{4, 6, 3}, {3, 5, 3}, {2, 4, 3}, {0, 5, 3}, {0, 5, 1}, {0, 3, 1}, {0, 0, 1}}};

// Its first line has the number.
struct Item {
  std::vector<std::string> lines;
  std::string_view code;
};

std::vector<std::string> lines_of_code(std::string_view code) {
  std::vector<std::string> lines;
  std::istringstream text{std::string(code)};
  for (std::string line; std::getline(text, line);) lines.push_back(line);
  return lines;
}

class Terminal {
 public:
  explicit Terminal(std::ostream& out) : out_(out) {}

  void line(const std::string& text) { out_ << printable(text) << '\n'; }
  void heading(const std::string& text) { out_ << '\n' << printable(text) << '\n'; }
  void item(std::size_t number, const Item& item) {
    for (const std::string& text : item.lines)
      line((&text == item.lines.data() ? fmt::format("{}. ", number) : "   ") + text);
    for (const std::string& text : lines_of_code(item.code)) line("       " + text);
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
  void item(std::size_t number, const Item& item) {
    for (const std::string& text : item.lines)
      out_ << (&text == item.lines.data() ? fmt::format("{}. ", number) : "   - ") << escaped(text) << '\n';
    if (item.code.empty()) return;
    // A remedy's code holds nothing of the user's.
    out_ << fmt::format("     ```\n     {}\n     ```\n", fmt::join(lines_of_code(item.code), "\n     "));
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
  const std::size_t end = place.label.find(" > ");
  const bool is_known = end != std::string::npos &&
                        without_graph_number(place.label.substr(0, end)) == without_graph_number(program);
  const std::string label = shortened(place.label.substr(is_known ? end + 3 : 0));
  if (label.empty()) return place.sources();
  return place.source.empty() ? label : fmt::format("{}  ({})", label, place.sources());
}

// As in "Most at attn > softmax  (gpt.py:48), then :47, loss.py:9".
std::string text_of(const PlacesOfFault& places, const std::string& program) {
  const std::string file = places.main.source.substr(0, places.main.source.rfind(':'));
  std::string others;
  for (const std::string& line : places.other_lines)
    append_item(others, ", ", line.starts_with(file + ":") ? line.substr(file.size()) : line);
  return (places.all.size() > 1 ? "Most at " : "At ") + text_of(places.main, program) +
         (others.empty() ? "" : ", then " + others);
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
  std::string phases;
  for (const auto& [phase, ns] : compute_by_phase(account)) {
    if (100 * ns > account.per_step(account.unprofiled()) &&
        std::ranges::count(phases, ',') < kMostPhases - 1)
      append_item(phases, ", ", fmt::format("{} {}", shortened(phase), duration_text(ns)));
  }
  add(account.of(Use::compute), phases.empty() ? "compute" : "compute: " + phases);
  add(account.of(Use::communication), "communication that no compute hides");
  const std::string size = rate_text(account.per_step(account.bytes_copied), "B");
  add(account.copies(),
      "copies that no compute hides" + (account.bytes_copied > 0 ? ", of " + size + " in all" : ""));
  add(account.idle(), causes.empty() ? "idle" : "idle: " + causes);
  return rows;
}

// The host's time is only shown where the host is what the GPU waits for.
template <class Page>
void print_costliest(Page& page, const KindOfStep& kind, std::vector<NamedSides> places, const char* heading,
                     std::size_t most) {
  const Account& account = kind.account;
  std::ranges::stable_sort(places, std::greater{}, [](const NamedSides& each) { return each.cost.gpu_ns; });
  const bool shows_host = 10 * account.idle() > account.unprofiled();
  std::vector<Cells> rows{{"GPU", "share", "host", "launches", heading}};
  for (const auto& [place, cost] : places) {
    if (rows.size() > most || cost.gpu_ns == 0) break;
    if (place.label.empty() && place.source.empty()) continue;
    rows.push_back({duration_text(account.per_step(cost.gpu_ns)),
                    percent_text(account.per_step(cost.gpu_ns), kind.unprofiled_ns()),
                    shows_host && cost.host_ns > 0 ? duration_text(account.per_step(cost.host_ns)) : "",
                    fmt::format("{:.0f}", std::max(account.per_step(cost.launches), 1.0)),
                    text_of(place, kind.program)});
  }
  if (rows.size() > 1) page.table(rows);
}

// A matmul with few rows is bound by reading its weights.
std::string rate_of(const Cost& cost, const Peaks& peaks = {}) {
  const double seconds = static_cast<double>(cost.ns_with_work) / 1e9;
  if (seconds == 0) return "";
  const bool is_bound_by_memory =
      cost.main.operands.kind == WorkKind::product &&
      cost.work.flops * peaks.bytes < cost.work.bytes * peaks.flops_of(cost.main.operands.dtype);
  return cost.work.flops > 0 && !is_bound_by_memory ? rate_text(cost.work.flops / seconds, "FLOP/s")
                                                    : rate_text(cost.work.bytes / seconds, "B/s");
}

std::vector<Cells> site_rows(const KindOfStep& kind, std::span<const NamedPlace> places, const char* heading,
                             std::size_t most) {
  const Account& account = kind.account;
  std::vector<Cells> rows{{"time", "launches", "rate", "roofline", "lost", heading}};
  for (const NamedPlace& place : places.first(std::min(places.size(), most))) {
    const Cost& cost = place.cost;
    const bool has_roofline = cost.ns_with_roofline > 0;
    rows.push_back(
        {duration_text(account.per_step(cost.ns)),
         fmt::format("{:.0f}", std::max(account.per_step(cost.count), 1.0)), rate_of(cost, kind.peaks),
         has_roofline ? percent_text(static_cast<double>(cost.ns_with_roofline) - cost.lost_ns(),
                                     static_cast<double>(cost.ns_with_roofline))
                      : "",
         has_roofline ? duration_text(account.per_step(cost.lost_ns())) : "", text_of(place, kind.program)});
  }
  return rows;
}

std::vector<Cells> measured_rows(const KindOfStep& kind, std::span<const NamedPlace> places) {
  std::vector<Cells> rows{counter_heading()};
  rows[0].emplace_back("most compute, as measured");
  for (const NamedPlace& place : places)
    rows.emplace_back(counter_row(kind, place.cost)).push_back(text_of(place, kind.program));
  return rows;
}

// A ranking by lost time would hide the sites whose work is not known, so those get a table of their own.
template <class Page>
void print_sites(Page& page, const KindOfStep& kind, std::size_t most) {
  std::vector<NamedPlace> places = named_places(kind.account.places_of(Use::compute));
  const auto is_measured = [](const NamedPlace& place) { return place.cost.measured.covers(place.cost.ns); };
  if (std::ranges::any_of(at_most(most, places), is_measured))
    return page.table(measured_rows(kind, at_most(most, places)));
  std::vector<NamedPlace> losers = by_lost_time(places);
  for (NamedPlace& place : losers) {
    place.cost.ns = place.cost.ns_with_roofline;
    place.cost.count = place.cost.count_with_roofline;
  }
  if (!losers.empty())
    page.table(site_rows(kind, losers, "most time lost against the roofline (estimates)", most));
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
    page.table(site_rows(kind, places,
                         losers.empty() ? "most compute" : "most compute with no known roofline", most));
}

template <class Page>
void print_unknown_peaks(Page& page, const KindOfStep& kind) {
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

template <class Page>
void print_serving(Page& page, const Serving& serving) {
  std::vector<Cells> rows{{"steps", "share", "median", "p99", "requests", "tokens/s", "padding",
                           "the engine's steps, as profiled"}};
  for (const Serving::Phase& each : serving.phases) {
    rows.push_back({std::to_string(each.steps),
                    percent_text(static_cast<double>(each.ns), static_cast<double>(serving.busy_ns)),
                    duration_text(static_cast<double>(each.p50_ns)),
                    duration_text(static_cast<double>(each.p99_ns)), std::to_string(each.median_requests),
                    fmt::format("{:.0f}", each.tokens_per_second()), percent_text(each.padding_share(), 1),
                    std::string(phase_name(each.phase))});
  }
  page.table(rows);
  for (const std::string& sentence : what_limits_serving(serving)) page.line(sentence);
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
        {{fmt::format("Step {} takes {}; {} {}", stall.step, duration_text(static_cast<double>(stall.ns)),
                      what, text_of(named_place(stall.where), explanation.kinds().front()->program))}});
  }
}

template <class Page>
void print_findings(Page& page, const Explanation& explanation, const KindOfStep& kind,
                    std::size_t with_code) {
  const std::vector<Finding> findings = explanation.findings_in(kind);
  page.heading(findings.empty() ? why_there_is_no_finding(explanation, kind) : "What to fix first");
  for (std::size_t index = 0; index < std::min(findings.size(), kMostFindings); ++index) {
    const Finding& finding = findings[index];
    Item item{{fmt::format("{}: {} {}", finding.kind, what_the_fix_gains(finding, kind), finding.evidence)},
              index < with_code ? finding.remedy.code : ""};
    if (const PlacesOfFault places = places_of_fault(finding.places); !places.all.empty())
      item.lines.push_back(text_of(places, kind.program));
    item.lines.push_back(advice_of(finding.remedy));
    page.item(index + 1, item);
  }
}

template <class Page>
void print_all(Page page, const Explanation& explanation, const Layout& layout) {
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
  if (has_steps && !explanation.serving()) page.line(how_much_is_explained(explanation));
  if (explanation.memory()) page.line(peak_and_headroom_text(*explanation.memory()));
  for (const std::string& text : {what_throttled_the_gpu(main), what_the_counters_lack(main)}) {
    if (!text.empty()) page.line(text);
  }
  if (explanation.serving()) print_serving(page, *explanation.serving());
  page.table(account_rows(account, has_steps));
  print_collectives(page, main);
  print_costliest(page, main, named_modules(account), "module, forward and backward", layout.rows);
  print_costliest(page, main, named_lines(account), "line", layout.rows);
  print_host(page, main);
  print_findings(page, explanation, main, layout.remedies_with_code);
  print_stalls(page, explanation);
  if (layout.site_rows > 0) print_sites(page, main, layout.site_rows);
  print_unknown_peaks(page, main);

  const std::span others = std::span(explanation.kinds()).subspan(1);
  if (!others.empty()) page.heading("Other kinds of step");
  for (std::size_t index = 0; index < std::min(others.size(), kMostOtherKinds); ++index) {
    const KindOfStep& kind = *others[index];
    const std::vector<Finding> findings = explanation.findings_in(kind);
    page.item(
        index + 1,
        {{fmt::format("{} of the run: {}", percent_text(kind.share, 1), step_text(kind)) +
          (findings.empty() || kind.count < 2 ? "" : fmt::format(" First finding: {}.", findings[0].kind))}});
  }
  if (others.size() > kMostOtherKinds)
    page.line(fmt::format("--format json has {} more.", others.size() - kMostOtherKinds));
}

}  // namespace

void print_explanation(std::ostream& out, const Explanation& explanation) {
  std::string screen;
  for (const Layout& layout :
       explanation.kinds().front()->counters.has_samples ? kLayoutsWithCounters : kLayouts) {
    std::ostringstream text;
    print_all(Terminal(text), explanation, layout);
    screen = text.str();
    if (std::ranges::count(screen, '\n') <= kLinesOfScreen) break;
  }
  out << screen;
}

void print_explanation_markdown(std::ostream& out, const Explanation& explanation) {
  print_all(Markdown(out), explanation, kLayouts[0]);
}

}  // namespace kernmark
