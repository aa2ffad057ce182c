#include "analysis/views/summary.hpp"

#include <algorithm>

#include "core/base/wording.hpp"

namespace kernmark {
namespace {

Throughput throughput_of(double each_run, std::uint64_t runs, Time time) {
  return each_run > 0 ? Throughput{each_run * static_cast<double>(runs), time} : Throughput{};
}

}  // namespace

void Totals::add(const Totals& other) {
  source = launches == 0 || source == other.source ? other.source : nullptr;
  work_depth = std::min(work_depth, other.work_depth);
  launches += other.launches;
  gpu_ns += other.gpu_ns;
  flops.add(other.flops);
  bytes.add(other.bytes);
  gpu_ns_by_process.resize(std::max(gpu_ns_by_process.size(), other.gpu_ns_by_process.size()));
  for (std::size_t process = 0; process < other.gpu_ns_by_process.size(); ++process)
    gpu_ns_by_process[process] += other.gpu_ns_by_process[process];
}

void Summary::add(const Profile& profile) {
  struct Count {
    std::uint64_t launches = 0;
    std::uint64_t site_runs = 0;
    Time time = 0;
    Work shares;
  };
  std::unordered_map<std::uint64_t, Count> counts;  // by context << 32 | name
  for (std::size_t index = 0; index < profile.operations.size(); ++index) {
    const Operation& operation = profile.operations[index];
    const Attribution& attribution = profile.attributions[index];
    Count& count = counts[std::uint64_t{attribution.context} << 32U | operation.name];
    ++count.launches;
    count.site_runs += attribution.starts_site ? 1 : 0;
    count.time += operation.end - operation.start;
    if (const ScopeRun& run = profile.scope_runs[attribution.scope_run]; run.time > 0) {
      const double share =
          static_cast<double>(operation.end - operation.start) / static_cast<double>(run.time);
      count.shares = {count.shares.flops + share * run.work.flops,
                      count.shares.bytes + share * run.work.bytes};
    }
  }

  if (!profile.continues) processes_.push_back(profile.name);
  for (const auto& [key, count] : counts) {
    const Context& context = profile.contexts[key >> 32U];
    Totals totals{count.launches,
                  count.time,
                  throughput_of(context.work.flops, count.site_runs, count.time),
                  throughput_of(context.work.bytes, count.site_runs, count.time),
                  context.source,
                  std::vector<Time>(processes_.size())};
    totals.gpu_ns_by_process.back() = count.time;
    if (context.work.empty() && !count.shares.empty()) {
      totals.flops = throughput_of(count.shares.flops, 1, count.time);
      totals.bytes = throughput_of(count.shares.bytes, 1, count.time);
      totals.work_depth = context.work_depth;
    }
    groups_[grouping_.group_of(context, (*profile.names)[static_cast<std::uint32_t>(key)].readable)].add(
        totals);
    total_.add(totals);
    if (context.label.empty()) unlabelled_ns_ += count.time;
    if (context.label.empty() && !context.application_ranges) unattributed_ns_ += count.time;
  }
}

std::vector<Row> Summary::rows() const {
  std::vector<Row> rows;
  rows.reserve(groups_.size());
  for (const auto& [group, totals] : groups_) {
    rows.push_back({group, totals});
    rows.back().totals.gpu_ns_by_process.resize(processes_.size());
  }
  const auto name = [](const Group& group) {
    const Label& label = group.context.label;
    return std::tuple(view_of(label.program), view_of(label.phase),
                      path_of(group.context.application_ranges, label.scope), view_of(label.buffer),
                      view_of(group.context.source), view_of(group.kernel));
  };
  std::sort(rows.begin(), rows.end(), [&](const Row& a, const Row& b) {
    return a.totals.gpu_ns != b.totals.gpu_ns ? a.totals.gpu_ns > b.totals.gpu_ns
                                              : name(a.group) < name(b.group);
  });
  return rows;
}

std::string path_of(const Scope* outer, const Scope* inner) {
  std::string path;
  for (const Scope* scope : {outer, inner}) {
    for (const Text* name : names_in(scope)) append_item(path, "/", name->view);
  }
  return path;
}

}  // namespace kernmark
