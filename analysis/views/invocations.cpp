#include "analysis/views/invocations.hpp"

#include <algorithm>
#include <numeric>

#include "analysis/views/table.hpp"

namespace kernmark {

std::vector<std::uint32_t> operations_by_time(const Profile& profile) {
  std::vector<std::uint32_t> order(profile.operations.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](auto a, auto b) { return profile.operations[a].start < profile.operations[b].start; });
  return order;
}

void InvocationTable::add(const Profile& profile) {
  std::vector<Line> lines;
  lines.reserve(profile.invocations.size());
  if (!profile.continues) processes_.push_back(profile.name);
  for (const Invocation& invocation : profile.invocations)
    lines.push_back({processes_.size() - 1, invocation});

  std::vector<Time> busy_until(lines.size());
  for (const std::uint32_t index : operations_by_time(profile)) {
    const std::uint32_t invocation = profile.attributions[index].invocation;
    if (invocation == kNoInvocation) continue;
    const Operation& operation = profile.operations[index];
    Line& line = lines[invocation];
    if (line.launches++ == 0) busy_until[invocation] = operation.start;
    const Time gap = std::max<Time>(0, operation.start - busy_until[invocation]);
    busy_until[invocation] = std::max(busy_until[invocation], operation.end);
    line.gpu_ns += operation.end - operation.start;
    line.idle_ns += gap;
    line.longest_gap_ns = std::max(line.longest_gap_ns, gap);
  }
  std::erase_if(lines, [](const Line& line) { return line.launches == 0; });
  std::stable_sort(lines.begin(), lines.end(), [](const Line& a, const Line& b) {
    return a.invocation.host_start < b.invocation.host_start;
  });
  lines_.insert(lines_.end(), lines.begin(), lines.end());
}

void InvocationTable::print_text(std::ostream& out) const {
  const auto time = [](Time nanoseconds) { return duration_text(static_cast<double>(nanoseconds)); };
  std::vector<Cells> rows{
      {"process", "host time", "GPU time", "GPU idle", "longest gap", "launches", "invocation"}};
  for (const Line& line : lines_) {
    const Invocation& step = line.invocation;
    rows.push_back(
        {processes_.size() > 1 ? "#" + std::to_string(line.process) : "", time(line.host_ns()),
         time(line.gpu_ns), time(line.idle_ns), time(line.longest_gap_ns), std::to_string(line.launches),
         std::string(view_of(step.program)) + (step.phase ? " > " : "") + std::string(view_of(step.phase)) +
             (step.is_replay ? ", replay " : ", run ") + std::to_string(step.number)});
  }
  print_table(out, rows);
}

void InvocationTable::print_csv(std::ostream& out) const {
  using std::to_string;
  out << "process,program,phase,invocation,replay,launches,host_ns,gpu_ns,idle_ns,longest_gap_ns\n";
  for (const Line& line : lines_) {
    const Invocation& step = line.invocation;
    print_csv_line(out, {csv_text(processes_[line.process]), csv_text(view_of(step.program)),
                         csv_text(view_of(step.phase)), to_string(step.number), step.is_replay ? "1" : "0",
                         to_string(line.launches), to_string(line.host_ns()), to_string(line.gpu_ns),
                         to_string(line.idle_ns), to_string(line.longest_gap_ns)});
  }
}

void InvocationTable::print_json(std::ostream& out) const {
  JsonWriter json(out);
  json.list(lines_, [&](const Line& line) {
    json.object([&] {
      json.key("process").text(processes_[line.process]);
      json.key("program").text_or_null(line.invocation.program);
      json.key("phase").text_or_null(line.invocation.phase);
      json.key("invocation").count(line.invocation.number);
      json.key("replay").boolean(line.invocation.is_replay);
      json.key("launches").count(line.launches);
      json.key("host_ns").integer(line.host_ns());
      json.key("gpu_ns").integer(line.gpu_ns);
      json.key("idle_ns").integer(line.idle_ns);
      json.key("longest_gap_ns").integer(line.longest_gap_ns);
    });
  });
  out << '\n';
}

}  // namespace kernmark
