#include "analysis/memory/out_of_memory.hpp"
#include "analysis/views/explanation_keys.hpp"
#include "analysis/views/memory_formats.hpp"

namespace kernmark {
namespace {

void write_site(JsonWriter& json, const GpuMemory& memory, const AllocationSite& site) {
  write_name(json, named_place(memory.where(site)));
}

void write_kinds(JsonWriter& json, const BytesByKind& kinds) {
  for (std::size_t kind = 0; kind < kinds.size(); ++kind)
    json.key(kMemoryKindNames.at(kind)).count(kinds.at(kind));
}

void write_memory_rows(JsonWriter& json, const GpuMemory& memory, std::vector<MemoryRow> rows) {
  std::ranges::stable_sort(rows, std::greater{}, &MemoryRow::bytes);
  json.list(rows, [&](const MemoryRow& row) {
    json.object([&] {
      json.key("kind").text(name_of(row.kind));
      write_site(json, memory, row.site);
      json.key("bytes").count(row.bytes);
      json.key("count").count(row.count);
    });
  });
}

void write_step_and_site(JsonWriter& json, const GpuMemory& memory, const MemoryMoment& moment) {
  json.key("step");
  moment.step > 0 ? json.count(moment.step) : json.null();
  write_site(json, memory, moment.site);
}

void write_holders(JsonWriter& json, const GpuMemory& memory, const MemoryMoment& moment) {
  json.key("kept_for_graphs_bytes").count(moment.kept_for_graphs);
  json.key("outside_bytes").count(sum_of(moment.outside));
  json.key("foreign_bytes").count(moment.foreign);
  json.key("kinds").object([&] { write_kinds(json, by_kind(moment.rows)); });
  write_memory_rows(json.key("rows"), memory, moment.rows);
  write_memory_rows(json.key("outside_rows"), memory, moment.outside);
}

void write_failure(JsonWriter& json, const GpuMemory& memory, const FailedAllocation& failure) {
  const Diagnosis diagnosis = diagnose(memory);
  json.key("requested_bytes").count(failure.requested);
  write_step_and_site(json, memory, failure.moment);
  json.key("cause").text(diagnosis.cause);
  json.key("evidence").text(diagnosis.evidence);
  json.key("advice").text(diagnosis.advice);
  write_text_or_null(json.key("code"), diagnosis.code);
  json.key("frees_bytes");
  diagnosis.frees > 0 ? json.count(diagnosis.frees) : json.null();
  json.key("unused_bytes").count(unused_at(failure.moment));
  write_holders(json, memory, failure.moment);
}

}  // namespace

void write_peak_and_headroom(JsonWriter& json, const GpuMemory& memory) {
  const std::optional<Bytes> headroom = memory.headroom();
  json.key("name").text(memory.name());
  json.key("peak_bytes").count(memory.peak_bytes());
  json.key("headroom_bytes");
  headroom ? json.count(*headroom) : json.null();
  json.key("has_run_out").boolean(memory.has_run_out());
}

void write_memory(JsonWriter& json, const std::vector<GpuMemory>& all) {
  const GpuMemory& memory = *fullest_of(all);
  write_peak_and_headroom(json, memory);
  json.key("allocator").text(kAllocatorNames.at(static_cast<std::size_t>(memory.allocator)));
  json.key("reserved_bytes").count(std::max(memory.most_reserved, memory.peak_bytes()));
  json.key("total_bytes");
  memory.total > 0 ? json.count(memory.total) : json.null();
  json.key("peak").object([&] { write_step_and_site(json, memory, memory.peak); });
  write_holders(json, memory, memory.peak);
  json.key("growth").list(memory.leaks(), [&](const MemoryGrowth& each) {
    json.object([&] {
      write_site(json, memory, each.site);
      json.key("bytes").count(each.bytes);
      json.key(each.counts_steps ? "bytes_per_step" : "bytes_per_call").count(each.bytes_per_round);
    });
  });
  json.key("out_of_memory");
  memory.failure&& memory.has_run_out() ? json.object([&] { write_failure(json, memory, *memory.failure); })
                                        : json.null();
  json.key("curve").list(memory.curve, [&](const CurvePoint& point) {
    json.object([&] {
      json.key("phase").text_or_null(point.phase);
      write_kinds(json, point.bytes);
    });
  });
  json.key("devices").list(
      all, [&](const GpuMemory& each) { json.object([&] { write_peak_and_headroom(json, each); }); });
}

void print_memory_json(std::ostream& out, const std::vector<GpuMemory>& all) {
  JsonWriter json(out);
  json.object([&] { write_memory(json, all); });
  out << '\n';
}

}  // namespace kernmark
