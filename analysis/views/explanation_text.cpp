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
constexpr std::size_t kMostRows = 4;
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
  return place.source.empty() ? label : fmt::format("{}  ({})", label, place.source);
}

std::string step_text(const KindOfStep& kind) {
  return fmt::format("{} takes {}, as the mean of {}.",
                     kind.program.empty() ? "A step" : "A step of " + shortened(kind.program),
                     duration_text(kind.account.per_step(kind.account.wall())),
                     counted(kind.chosen.size(), "step"));
}

std::vector<Cells> account_rows(const Account& account) {
  std::string causes;
  std::vector<std::size_t> uses;
  for (auto use = static_cast<std::size_t>(Use::waits_for_loader); use < kUses; ++use) uses.push_back(use);
  std::ranges::stable_sort(uses, std::greater{}, [&](std::size_t use) { return account.time[use]; });
  for (const std::size_t use : uses) {
    if (account.time[use] > account.wall() / 100)
      append_item(causes, ", ",
                  fmt::format("{} {}", kUseNames[use], duration_text(account.per_step(account.time[use]))));
  }
  std::vector<Cells> rows{{"time", "share", "the GPU's step"}};
  const auto add = [&](Time time, const std::string& name) {
    if (time > 0)
      rows.push_back({duration_text(account.per_step(time)),
                      percent_text(account.per_step(time), account.per_step(account.wall())), name});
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
    rows.push_back(
        {duration_text(account.per_step(cost.ns)),
         fmt::format("{:.0f}", std::max(account.per_step(cost.count), 1.0)), rate_of(cost),
         has_roofline ? percent_text(cost.least_ns, static_cast<double>(cost.ns_with_roofline)) : "",
         has_roofline ? duration_text(account.per_step(cost.lost_ns())) : "", text_of(place, kind.program)});
  }
  return rows;
}

// A ranking by lost time would hide the sites whose work is not known, so those get a table of their own.
template <class Page>
void print_sites(Page& page, const KindOfStep& kind) {
  std::vector<NamedPlace> places = named_places(kind.account.places_of(Use::compute));
  const std::vector<NamedPlace> losers = by_lost_time(places);
  if (!losers.empty()) page.table(site_rows(kind, losers, "most time lost against the roofline (estimates)"));
  std::erase_if(places, [&](const NamedPlace& place) {
    return place.cost.ns_with_roofline > 0 || (!losers.empty() && 100 * place.cost.ns < kind.account.wall());
  });
  if (!places.empty())
    page.table(
        site_rows(kind, places, losers.empty() ? "most compute" : "most compute with no known roofline"));
}

template <class Page>
void print_collectives(Page& page, const KindOfStep& kind) {
  const std::optional<LateRanks::Result> ranks = kind.ranks.result();
  if (!ranks) return;
  const Cost all = total_of(ranks->transfers);
  std::string text = "Collectives take " + duration_text(ranks->mean_transfer_ns) + " a step";
  if (all.ns_with_work > 0) text += ", at a bus bandwidth of " + rate_of(all);
  if (!ranks->late_process.empty())
    text += fmt::format(", and wait {} more, most often for {}", duration_text(ranks->mean_waiting_ns),
                        ranks->late_process);
  page.line(text + ".");
}

template <class Page>
void print_findings(Page& page, const KindOfStep& kind) {
  const Account& account = kind.account;
  const std::vector<Finding> findings = findings_in(account, kind.ranks.result());
  page.heading(findings.empty() ? "No finding costs 3% of the step." : "What to fix first");
  for (std::size_t index = 0; index < std::min(findings.size(), kMostFindings); ++index) {
    const Finding& finding = findings[index];
    std::vector<std::string> lines{
        fmt::format("{}: {} a step, {}. {}", finding.kind, duration_text(finding.ns_per_step),
                    percent_text(finding.ns_per_step, account.per_step(account.wall())), finding.evidence)};
    if (const std::vector<NamedPlace> places = named_places(finding.places); !places.empty())
      lines.push_back((places.size() > 1 ? "Most at " : "At ") + text_of(places[0], kind.program));
    lines.emplace_back(finding.advice);
    page.item(index + 1, lines);
  }
}

template <class Page>
void print_all(Page page, const Explanation& explanation) {
  const KindOfStep& main = explanation.kinds().front();
  const Account& account = main.account;
  page.line(step_text(main) + (main.devices.size() > 1
                                   ? fmt::format(" Times are means over {} devices.", main.devices.size())
                                   : ""));
  page.line(how_steps_were_found(explanation));
  page.table(account_rows(account));
  if (const double added = profilers_idle_ns(account); 100 * added > account.per_step(account.wall()))
    page.line(fmt::format(
        "Profiling slows the host down, and may have added up to {} of the idle time (an estimate).",
        duration_text(added)));
  print_collectives(page, main);
  print_findings(page, main);
  print_sites(page, main);

  const std::span others = std::span(explanation.kinds()).subspan(1);
  if (!others.empty()) page.heading("Other kinds of step");
  for (std::size_t index = 0; index < std::min(others.size(), kMostOtherKinds); ++index) {
    const std::vector<Finding> findings = findings_in(others[index].account, others[index].ranks.result());
    page.item(index + 1, {step_text(others[index]) +
                          (findings.empty() ? "" : fmt::format(" First finding: {}.", findings[0].kind))});
  }
  if (others.size() > kMostOtherKinds)
    page.line(fmt::format("--format json has {} more.", others.size() - kMostOtherKinds));
}

}  // namespace

std::string how_steps_were_found(const Explanation& explanation) {
  constexpr std::array kBySource{"Steps are marked by the optimizer, kernmark.step() or the map.",
                                 "Steps are the program's numbered NVTX ranges.",
                                 "Each call of the model is a step.",
                                 "Steps are found from the way the launches repeat.",
                                 "The launches do not repeat, so the whole run is one step."};
  const Explanation::Run& run = explanation.run();
  std::string text = kBySource.at(static_cast<std::size_t>(run.source));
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
