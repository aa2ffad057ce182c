#include "analysis/views/summary_formats.hpp"

#include <algorithm>
#include <map>

#include "analysis/views/kernel_titles.hpp"
#include "analysis/views/page.hpp"
#include "analysis/views/places.hpp"
#include "analysis/views/table.hpp"
#include "core/formats/colours.hpp"

namespace kernmark {
namespace {

std::string rate_of(const Throughput& throughput, std::string_view unit) {
  return throughput.amount > 0 ? rate_text(throughput.per_second(), unit) : "";
}

// The least and the most that one process spent, and which process spent the most.
std::string spread_of(const Totals& totals) {
  const std::vector<Time>& times = totals.gpu_ns_by_process;
  if (times.size() < 2) return "";
  const auto most = std::max_element(times.begin(), times.end());
  return duration_text(static_cast<double>(*std::min_element(times.begin(), times.end()))) + " to " +
         duration_text(static_cast<double>(*most)) + " #" + std::to_string(most - times.begin());
}

void shorten_kernels(TreeNode& node, const KernelTitles& titles) {
  if (node.part == Part::kernel) node.name = std::string(titles(node.name));
  for (TreeNode& child : node.children) shorten_kernels(child, titles);
}

void add_lines(std::vector<Cells>& lines, const TreeNode& node, Time whole, const std::string& stem,
               const std::string& indent, const Text* source_shown) {
  const Totals& totals = node.totals;
  const bool shows_source = totals.source && totals.source != source_shown && node.part != Part::source &&
                            (node.part == Part::buffer || node.children.empty());
  const auto time = static_cast<double>(totals.gpu_ns);
  lines.push_back(
      {duration_text(time), percent_text(time, static_cast<double>(whole)), std::to_string(totals.launches),
       spread_of(totals), rate_of(totals.flops, "FLOP/s"), rate_of(totals.bytes, "B/s"),
       stem + node.name +
           (shows_source ? "  (" + source_text(totals.source->view, view_of(totals.user_source)) + ")"
                         : "")});
  if (shows_source || node.part == Part::source) source_shown = totals.source;
  for (const TreeNode& child : node.children) {
    const bool is_last = &child == &node.children.back();
    add_lines(lines, child, whole, indent + (is_last ? "└─ " : "├─ "), indent + (is_last ? "   " : "│  "),
              source_shown);
  }
}

void write_names(JsonWriter& json, const Frame* path) {
  json.list(frames_in(path), [&](const Frame* frame) { json.text(frame->name->view); });
}

// The places get a column or a key only where they are asked for.
std::vector<Part> places_in(const Grouping& grouping) {
  std::vector<Part> places;
  std::ranges::copy_if(kPlaceParts, std::back_inserter(places),
                       [&](Part part) { return grouping.has(part); });
  return places;
}

void write_row(JsonWriter& json, const Row& row, const Grouping& grouping) {
  const Group& group = row.group;
  for (const Part place : places_in(grouping)) {
    json.key(name_of(place));
    const Text* name = group.text(place);
    const bool is_number = name && place != Part::grid;
    is_number ? json.count(std::stoull(name->c_str())) : json.text_or_null(name);
  }
  write_names(json.key("ranges"), group[Part::range]);
  json.key("program").text_or_null(group.text(Part::program));
  json.key("phase").text_or_null(group.text(Part::phase));
  write_names(json.key("scope"), group[Part::scope]);
  json.key("buffer").text_or_null(group.text(Part::buffer));
  json.key("kernel").text_or_null(group.text(Part::kernel));
  json.key("source").text_or_null(row.totals.source);
  if (row.totals.user_source) json.key("user_source").text(row.totals.user_source->view);
  json.key("launches").count(row.totals.launches);
  json.key("gpu_ns").integer(row.totals.gpu_ns);
  json.key("flops").number(row.totals.flops.amount);
  json.key("bytes").number(row.totals.bytes.amount);
  json.key("gpu_ns_by_process").list(row.totals.gpu_ns_by_process, [&](Time time) { json.integer(time); });
}

// The level whose shade a part has in the flame graph.
Level level_like(Part part) {
  if (part == Part::phase) return Level::phase;
  if (part == Part::scope) return Level::scope;
  if (part == Part::buffer || part == Part::source) return Level::buffer;
  return part == Part::kernel ? Level::kernel : Level::program;
}

void write_flame_node(JsonWriter& json, const TreeNode& node) {
  const Totals& totals = node.totals;
  json.object([&] {
    json.key("name").text(node.name);
    json.key("width").integer(totals.gpu_ns);
    json.key("amount").text(duration_text(static_cast<double>(totals.gpu_ns)));
    json.key("rgb").count(range_colour(phase_colour(view_of(node.phase)), level_like(node.part)) & 0xFFFFFFU);
    const Cells notes{counted(totals.launches, "launch"),
                      source_text(view_of(totals.source), view_of(totals.user_source)),
                      rate_of(totals.flops, "FLOP/s"), rate_of(totals.bytes, "B/s"), spread_of(totals)};
    json.key("notes").list(notes, [&](const std::string& note) {
      if (!note.empty()) json.text(note);
    });
    json.key("children").list(node.children, [&](const TreeNode& child) { write_flame_node(json, child); });
  });
}

}  // namespace

void print_tree(std::ostream& out, const Summary& summary, const TreeLimits& limits) {
  TreeNode root = build_tree(summary, limits);
  shorten_kernels(root, KernelTitles(summary.grouping().kernels()));
  std::vector<Cells> lines{{"GPU time", "share", "launches", "per process", "compute", "memory", "label"}};
  add_lines(lines, root, root.totals.gpu_ns, "", "", nullptr);
  print_table(out, lines);
  if (summary.processes().size() < 2) return;
  std::vector<Cells> processes{{"process", "GPU time", "trace"}};
  for (std::size_t index = 0; index < summary.processes().size(); ++index) {
    processes.push_back({"#" + std::to_string(index),
                         duration_text(static_cast<double>(root.totals.gpu_ns_by_process[index])),
                         summary.processes()[index]});
  }
  print_table(out << '\n', processes);
}

void print_csv(std::ostream& out, const Summary& summary) {
  const std::vector<Part> places = places_in(summary.grouping());
  out << "program,phase,scope,buffer,kernel,launches,gpu_ns";
  for (const Part place : places) out << ',' << name_of(place);
  out << '\n';
  // Groups that these columns cannot tell apart are one row.
  std::map<Cells, std::size_t> positions;
  std::vector<std::pair<Cells, Totals>> lines;
  for (const Row& row : summary.rows()) {
    const auto cell = [&](Part part) { return csv_text(view_of(row.group.text(part))); };
    Cells cells{cell(Part::program), cell(Part::phase), csv_text(row.group.scope_text()), cell(Part::buffer),
                cell(Part::kernel)};
    std::ranges::transform(places, std::back_inserter(cells), cell);
    const auto [position, is_new] = positions.try_emplace(cells, lines.size());
    if (is_new) lines.emplace_back(std::move(cells), Totals{});
    lines[position->second].second.add(row.totals);
  }
  for (auto& [cells, totals] : lines) {
    cells.insert(cells.end() - std::ssize(places),
                 {std::to_string(totals.launches), std::to_string(totals.gpu_ns)});
    print_csv_line(out, cells);
  }
}

void print_json(std::ostream& out, const Summary& summary) {
  JsonWriter json(out);
  json.object([&] {
    json.key("launches").count(summary.total().launches);
    json.key("gpu_ns").integer(summary.total().gpu_ns);
    json.key("unattributed_ns").integer(summary.unattributed_ns());
    json.key("processes").list(summary.processes(), [&](const std::string& name) { json.text(name); });
    json.key("rows").list(summary.rows(), [&](const Row& row) {
      json.object([&] { write_row(json, row, summary.grouping()); });
    });
  });
  out << '\n';
}

void print_flame_graph(std::ostream& out, const Summary& summary, const TreeLimits& limits) {
  print_flame_page(out, "GPU time",
                   [&](JsonWriter& json) { write_flame_node(json, build_tree(summary, limits)); });
}

}  // namespace kernmark
