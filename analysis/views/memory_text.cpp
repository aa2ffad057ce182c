#include <fmt/format.h>

#include <map>

#include "analysis/memory/out_of_memory.hpp"
#include "analysis/views/explanation_keys.hpp"
#include "analysis/views/memory_formats.hpp"
#include "analysis/views/places.hpp"
#include "analysis/views/table.hpp"
#include "core/base/printable.hpp"
#include "core/base/wording.hpp"

namespace kernmark {
namespace {

constexpr std::size_t kRowsOfPeak = 14;
constexpr std::size_t kRowsOfFailure = 8;
constexpr std::size_t kRowsOfRest = 3;
constexpr std::size_t kMostOtherDevices = 7;

std::string share_text(Bytes part, Bytes whole) {
  return percent_text(static_cast<double>(part), static_cast<double>(whole));
}

std::string place_text(const std::string& label, const AllocationSite& site) {
  const std::string source = source_text(view_of(site.source), view_of(site.user_source));
  if (label.empty()) return source.empty() ? "(no label)" : source;
  return source.empty() ? shortened(label) : fmt::format("{}  ({})", shortened(label), source);
}

std::string place_text(const GpuMemory& memory, const AllocationSite& site) {
  return place_text(named_place(memory.where(site)).label, site);
}

struct FoldedRow {
  std::string place;
  MemoryKind kind;
  Bytes bytes = 0;
  std::uint64_t count = 0;
};

// A layer that has most of its group's memory is not like the others, and keeps its number.
std::vector<FoldedRow> folded_rows(const GpuMemory& memory, const std::vector<MemoryRow>& rows) {
  std::map<std::pair<std::string, MemoryKind>, std::vector<const MemoryRow*>> groups;
  for (const MemoryRow& row : rows)
    groups[{place_text(folded_label(memory.where(row.site)), row.site), row.kind}].push_back(&row);
  std::vector<FoldedRow> folded;
  for (auto& [key, members] : groups) {
    FoldedRow rest{key.first, key.second};
    for (const MemoryRow* row : members)
      rest = {key.first, key.second, rest.bytes + row->bytes, rest.count + row->count};
    std::ranges::stable_sort(members, {}, &MemoryRow::bytes);
    for (; !members.empty() && 5 * members.back()->bytes > 3 * rest.bytes; members.pop_back()) {
      const MemoryRow& row = *members.back();
      folded.push_back({place_text(memory, row.site), row.kind, row.bytes, row.count});
      rest.bytes -= row.bytes;
      rest.count -= row.count;
    }
    if (!members.empty()) folded.push_back(rest);
  }
  std::ranges::stable_sort(folded, std::greater{}, &FoldedRow::bytes);
  return folded;
}

void print_rows(std::ostream& out, const GpuMemory& memory, const std::vector<MemoryRow>& rows,
                const char* heading, std::size_t most) {
  const Bytes whole = sum_of(rows);
  const bool has_kinds = by_kind(rows).back() < whole;
  std::vector<Cells> table{{"size", "share", "count", "kind", heading}};
  const std::vector<FoldedRow> folded = folded_rows(memory, rows);
  Bytes left = whole;
  for (const FoldedRow& row : at_most(most, folded)) {
    table.push_back({size_text(row.bytes), share_text(row.bytes, whole), std::to_string(row.count),
                     std::string(has_kinds ? name_of(row.kind) : ""), row.place});
    left -= row.bytes;
  }
  if (left > 0)
    table.push_back(
        {size_text(left), share_text(left, whole), "", "", fmt::format("and {} more", folded.size() - most)});
  if (table.size() > 1) print_table(out << '\n', table);
}

void print_parts(std::ostream& out, std::vector<std::pair<Bytes, std::string_view>> parts, Bytes whole,
                 const char* heading) {
  std::ranges::stable_sort(parts, std::greater{}, [](const auto& part) { return part.first; });
  std::vector<Cells> table{{"size", "share", heading}};
  for (const auto& [bytes, name] : parts) {
    if (bytes > 0) table.push_back({size_text(bytes), share_text(bytes, whole), std::string(name)});
  }
  if (table.size() > 1) print_table(out << '\n', table);
}

std::vector<std::pair<Bytes, std::string_view>> kinds_in(const GpuMemory& memory,
                                                         const MemoryMoment& moment) {
  if (memory.allocator == Allocator::driver) return {{sum_of(moment.rows), "this process's allocations"}};
  const BytesByKind kinds = by_kind(moment.rows);
  std::vector<std::pair<Bytes, std::string_view>> parts;
  parts.reserve(kinds.size());
  for (std::size_t kind = 0; kind < kinds.size(); ++kind)
    parts.emplace_back(kinds.at(kind), kMemoryKindNames.at(kind));
  return parts;
}

std::string moment_text(const GpuMemory& memory, const MemoryMoment& moment) {
  const std::string step = moment.step > 0 ? fmt::format(" in step {},", moment.step) : "";
  return moment.site == AllocationSite{} ? step + " at a request that has no label"
                                         : step + " at " + place_text(memory, moment.site);
}

void print_leaks(std::ostream& out, const GpuMemory& memory) {
  std::vector<MemoryRow> rows;
  for (const MemoryGrowth& each : memory.leaks())
    rows.push_back({each.site, MemoryKind::other, each.bytes, each.rises});
  if (rows.empty()) return;
  std::vector<Cells> table{{"so far", "piling up, by " + leak_rate_text(memory)}};
  const std::vector<FoldedRow> folded = folded_rows(memory, rows);
  for (const FoldedRow& row : at_most(kRowsOfRest, folded))
    table.push_back({size_text(row.bytes), row.place});
  print_table(out << '\n', table);
}

void print_failure(std::ostream& out, const GpuMemory& memory, const FailedAllocation& failure) {
  const MemoryMoment& moment = failure.moment;
  const Diagnosis diagnosis = diagnose(memory);
  out << printable(fmt::format("Out of memory on {}: {} were asked for{}", memory.name(),
                               size_text(failure.requested), moment_text(memory, moment)))
      << '\n';
  if (failure.limit > 0) out << "The program has limited PyTorch to " << size_text(failure.limit) << ".\n";
  out << "\nThe cause is " << diagnosis.cause << ". " << diagnosis.evidence << '\n' << diagnosis.advice;
  if (diagnosis.frees > 0) out << " That frees about " << size_text(diagnosis.frees) << '.';
  out << '\n';
  if (!diagnosis.code.empty()) out << "    " << diagnosis.code << '\n';

  auto parts = kinds_in(memory, moment);
  parts.insert(parts.end(), {{unused_at(moment), "reserved by PyTorch, and unused"},
                             {moment.kept_for_graphs, "kept for CUDA graphs"},
                             {sum_of(moment.outside), "allocated outside PyTorch"},
                             {moment.foreign, "the CUDA context, and other processes"}});
  Bytes free = memory.total;
  for (const auto& part : parts) free -= std::min(free, part.first);
  parts.emplace_back(free, "free");
  print_parts(out, parts, memory.total, "of the GPU, at that moment");
  print_leaks(out, memory);
  print_rows(out, memory, moment.rows, "held by", kRowsOfFailure);
}

void print_peak(std::ostream& out, const GpuMemory& memory) {
  for (const std::string& sentence : about_peak(memory)) out << printable(sentence) << '\n';
  if (memory.allocator != Allocator::driver)
    print_parts(out, kinds_in(memory, memory.peak), memory.peak_bytes(), "kind");
  print_rows(out, memory, memory.peak.rows, "alive at the peak", kRowsOfPeak);
  print_rows(out, memory, memory.peak.outside, "outside PyTorch", kRowsOfRest);
  print_leaks(out, memory);
}

}  // namespace

std::string peak_and_headroom_text(const GpuMemory& memory) {
  if (memory.has_run_out()) return "It ran out of memory; `kernmark memory` says why.";
  const std::optional<Bytes> headroom = memory.headroom();
  return "Memory peaks at " + size_text(memory.peak_bytes()) +
         (headroom ? ", and " + size_text(*headroom) + " more would fit" : "") +
         (memory.leaks().empty() ? "." : ", but it grows by " + leak_rate_text(memory) + ".");
}

std::vector<std::string> about_peak(const GpuMemory& memory) {
  const MemoryMoment& peak = memory.peak;
  const Bytes bytes = memory.peak_bytes();
  std::vector<std::string> sentences{
      fmt::format("Memory peaks at {},{}", size_text(bytes), moment_text(memory, peak))};
  if (memory.allocator != Allocator::driver) {
    const Bytes unused = memory.most_reserved - std::min(memory.most_reserved, bytes);
    std::string text = fmt::format("{} reserves up to {}, of which {} are unused then",
                                   memory.allocator == Allocator::xla ? "XLA" : "PyTorch",
                                   size_text(memory.most_reserved), size_text(unused));
    if (peak.kept_for_graphs > 0)
      text += fmt::format("; {} of that are kept for CUDA graphs", size_text(peak.kept_for_graphs));
    if (!peak.outside.empty())
      text += fmt::format(". {} more are allocated outside it", size_text(sum_of(peak.outside)));
    sentences.push_back(text + ".");
  }
  if (memory.allocator == Allocator::xla)
    sentences.emplace_back(
        "That is the compiler's plan for the largest program, without arrays that are not its arguments.");
  if (const std::optional<Bytes> headroom = memory.headroom()) {
    sentences.push_back(fmt::format(
        "{} more would fit on the GPU's {}{}.", size_text(*headroom), size_text(memory.total),
        peak.foreign > 0 ? ", beside " + size_text(peak.foreign) + " for the CUDA context and other processes"
                         : ""));
  }
  Bytes unlabelled = 0;
  for (const MemoryRow& row : peak.rows) unlabelled += row.site == AllocationSite{} ? row.bytes : 0;
  if (100 * unlabelled > bytes)
    sentences.push_back(fmt::format(
        "{} of the peak has no label, as happens to what is allocated during a pause or by a compiler.",
        share_text(unlabelled, bytes)));
  return sentences;
}

void print_memory(std::ostream& out, const std::vector<GpuMemory>& all) {
  const GpuMemory& memory = *fullest_of(all);
  if (memory.failure && memory.has_run_out()) {
    print_failure(out, memory, *memory.failure);
  } else {
    print_peak(out, memory);
  }
  if (all.size() < 2) return;
  std::vector<Cells> table{{"peak", "headroom", "shown above is " + memory.name() + "; the others"}};
  for (const GpuMemory& each : all) {
    if (&each == &memory || table.size() > kMostOtherDevices) continue;
    table.push_back({size_text(each.peak_bytes()),
                     each.has_run_out() ? "ran out" : size_text(each.headroom().value_or(0)), each.name()});
  }
  print_table(out << '\n', table);
  if (table.size() < all.size())
    out << "--format json has " << counted(all.size() - table.size(), "more device") << ".\n";
}

}  // namespace kernmark
