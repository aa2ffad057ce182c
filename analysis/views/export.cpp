#include "analysis/views/export.hpp"

#include "analysis/account/communication_kernels.hpp"
#include "analysis/account/peaks.hpp"
#include "analysis/counters/kernel_rates.hpp"
#include "analysis/memory/memory_files.hpp"
#include "analysis/system/progress.hpp"
#include "analysis/views/grouping.hpp"
#include "analysis/views/places.hpp"
#include "analysis/views/sqlite_writer.hpp"
#include "core/formats/export.hpp"

namespace kernmark {
namespace {

using RowId = std::optional<std::int64_t>;
// SQLite then picks the id.
constexpr std::nullopt_t kNewId = std::nullopt;

template <class Number>
std::optional<Number> if_known(bool is_known, Number number) {
  return is_known ? std::optional(number) : std::nullopt;
}
template <class Number>
std::optional<Number> unless_zero(Number number) {
  return if_known(number != 0, number);
}

std::string_view name_of(OperationKind kind) {
  return kind == OperationKind::kernel ? "kernel" : kind == OperationKind::transfer ? "transfer" : "graph";
}

class Export : public View {
 public:
  Export(const std::filesystem::path& file, const std::string& name, TextPool& pool)
      : database_(file, name, exports::kSchema), whole_label_({}, pool) {}

  Needs needs() const override {
    return {.grids = true, .attributes = true, .range_numbers = true, .counters = true};
  }
  void finish() override { database_.commit(); }

  void add(const Tables& tables) override {
    const LaunchTable& table = tables.launches;
    const StepTable& steps = tables.steps();
    const bool has_steps = steps.source() != StepSource::none;
    const Process& process = table.process;
    const std::int64_t process_id =
        database_.insert(processes_, kNewId, process.name, process.id, process.rank, process.trace);
    for (const StepRow& step : steps.rows()) {
      if (!has_steps || !tables.is_chosen(step) || step.role == StepRole::start_up) continue;
      if (const std::optional<Batch> batch = steps.batch_of(step)) {
        database_.insert(batches_, process_id, step.number, phase_name(batch->phase), batch->requests,
                         batch->tokens, batch->padded, batch->decoding, batch->waiting,
                         unless_zero(batch->read_bytes));
      }
      database_.insert(steps_, process_id, step.number, std::uint32_t{step.kind},
                       std::string_view(kStepRoleNames.at(static_cast<std::size_t>(step.role))),
                       step.gpu_start, step.gpu_end, step.launches, step.gpu_ns,
                       if_known(&step != steps.rows().data(), step.host_start));
    }
    add_host(tables, process_id);
    add_profiling(tables, process_id);
    add_devices(process, process_id);
    for (const GpuMemory& memory : memory_of(process)) add_memory(memory, process_id);
    const SampledGpus sampled(tables);
    const KernelRates rates(tables, sampled);
    for (const auto& [number, device] : sampled.devices) add_samples(device, process_id);
    Progress progress("writing", table.size());
    tables.for_each_chosen([&](const Launch& launch) {
      const bool is_invoked = launch.invocation != kNoInvocation;
      const Shape shape = launch.shape ? *launch.shape : Shape{};
      const Work work = launch.starts_work ? launch.work() : Work{};
      const double bytes = launch.work().empty() ? static_cast<double>(shape.bytes) : work.bytes;
      const std::int64_t operation = database_.insert(
          operations_, process_id, launch.device, launch.stream, launch.start, launch.end,
          kernel_id(*launch.name), label_id(launch.frame), site_id(launch.site), unless_zero(launch.site_run),
          if_known(is_invoked, is_invoked ? table.invocations[launch.invocation].number : 0),
          if_known(has_steps && launch.has_call && steps.row_of(launch).role != StepRole::start_up,
                   steps.row_of(launch).number),
          if_known(launch.has_call, launch.thread), if_known(launch.has_call, launch.call_start),
          unless_zero(launch.graph_node), unless_zero(shape.grid[0]), unless_zero(shape.grid[1]),
          unless_zero(shape.grid[2]), unless_zero(shape.block[0]), unless_zero(shape.block[1]),
          unless_zero(shape.block[2]), unless_zero(work.flops), unless_zero(bytes), launch.host_ns,
          if_known(launch.has_call, launch.call_ns));
      if (const Measured measured = rates.of(launch); measured.ns > 0) {
        const Counts& sums = measured.sums;
        database_.insert(counters_, operation, sums[0], sums[1], sums[2], sums[3], sums[4], sums[5],
                         measured.errors.dram_bytes());
      }
      progress.step();
    });
  }

 private:
  void add_host(const Tables& tables, std::int64_t process_id) {
    constexpr std::array<std::string_view, 3> kCauses{"sync", "pageable_copy", "input"};
    const LaunchTable& table = tables.launches;
    for (auto waits = table.waits.read(); const HostWait* wait = waits.get(); waits.advance()) {
      if (!tables.is_chosen(wait->start) || wait->end < table.steady_from) continue;
      database_.insert(waits_, process_id, wait->start, wait->end,
                       kCauses.at(static_cast<std::size_t>(wait->kind)), label_id(wait->frame), wait->source,
                       wait->user_source);
    }
    const auto is_chosen = [&](const HostActivity& each) {
      return tables.is_chosen(each.end) && each.end >= table.steady_from;
    };
    const auto name_in = [](const HostActivity& each) {
      return each.function ? each.function->name : nullptr;
    };
    for (auto calls = table.host_calls.read(); const HostActivity* call = calls.get(); calls.advance()) {
      if (is_chosen(*call))
        database_.insert(host_calls_, process_id, call->thread, call->start, call->end, name_in(*call));
    }
    for (auto samples = table.host_samples.read(); const HostActivity* each = samples.get();
         samples.advance()) {
      if (!is_chosen(*each)) continue;
      database_.insert(host_samples_, process_id, each->thread, each->start, each->end,
                       kHostStateNames.at(static_cast<std::size_t>(each->state)), name_in(*each),
                       each->source, each->user_source);
    }
    for (std::uint32_t index = 0; index < table.invocations.size(); ++index) {
      const Invocation run = table.invocations[index];
      if (!tables.is_chosen(run.host_start) || (table.steady_from && table.is_warm_up(run))) continue;
      database_.insert(invocations_, process_id, run.program, run.phase, run.number, run.is_replay,
                       run.host_start, run.host_end);
    }
  }

  void add_profiling(const Tables& tables, std::int64_t process_id) {
    const LaunchTable& table = tables.launches;
    for (auto times = table.own_times.read(); const OwnTime* own = times.get(); times.advance()) {
      if (tables.is_chosen(own->time)) database_.insert(own_times_, process_id, own->time, own->ns);
    }
    for (const StepMark& step : table.timed_steps)
      database_.insert(timed_steps_, process_id, step.number, step.start, step.end);
  }

  void add_samples(const SampledGpus::Device& device, std::int64_t process_id) {
    for (const auto& [start, end, number, counts] : device.counters) {
      database_.insert(counter_samples_, process_id, number, start, end, counts[0], counts[1], counts[2],
                       counts[3], counts[4], counts[5]);
    }
    for (const ClockSample& each : device.clocks) {
      database_.insert(clock_samples_, process_id, each.device, each.time, each.sm_mhz, each.memory_mhz,
                       each.milliwatts, each.reasons);
    }
  }

  void add_devices(const Process& process, std::int64_t process_id) {
    for (const auto& [device, gpu] : process.gpus) {
      database_.insert(devices_, process_id, device, gpu.name, gpu.capability, gpu.multiprocessors,
                       unless_zero(gpu.clock_hz));
      const Peaks peaks = Peaks::of(process, device, {});
      if (peaks.bytes > 0)
        database_.insert(peaks_, process_id, device, std::string_view("memory"), peaks.bytes);
      for (std::size_t type = 0; type < kDataTypeNames.size(); ++type) {
        if (peaks.flops.at(type) > 0)
          database_.insert(peaks_, process_id, device, kDataTypeNames.at(type), peaks.flops.at(type));
      }
    }
  }

  void add_memory(const GpuMemory& memory, std::int64_t process_id) {
    database_.insert(memory_, process_id, memory.device,
                     kAllocatorNames.at(static_cast<std::size_t>(memory.allocator)), memory.peak_bytes(),
                     unless_zero(memory.peak.step), unless_zero(memory.most_reserved),
                     unless_zero(memory.total), memory.headroom());
    for (const std::vector<MemoryRow>* rows : {&memory.peak.rows, &memory.peak.outside}) {
      for (const MemoryRow& row : *rows) {
        const std::string label = named_place(memory.where(row.site)).label;
        database_.insert(allocations_, process_id, memory.device, name_of(row.kind), std::string_view(label),
                         row.site.source, row.site.user_source, row.bytes, row.count,
                         rows == &memory.peak.outside);
      }
    }
  }

  RowId kernel_id(const OperationName& name) {
    RowId& id = ids_[&name];
    if (!id)
      id = database_.insert(kernels_, kNewId, name.readable, name.in_driver, name_of(name.kind),
                            is_collective(name), name.is_pageable);
    return id;
  }

  RowId site_id(const SiteDetails* site) {
    if (!site) return std::nullopt;
    RowId& id = ids_[site];
    if (!id) {
      id =
          database_.insert(sites_, kNewId, unless_zero(site->id), site->source, unless_zero(site->work.flops),
                           unless_zero(site->work.bytes), site->attributes, site->user_source);
    }
    return id;
  }

  RowId frame_id(const Frame* path) {
    RowId parent;
    for (const Frame* frame : frames_in(path)) {
      RowId& id = ids_[frame];
      if (!id) id = database_.insert(frames_, kNewId, parent, kind_name(frame->kind), frame->name);
      parent = id;
    }
    return parent;
  }

  // The frame's id. Its path is also spelt out in the CSV's columns.
  RowId label_id(const Frame* frame) {
    if (!frame) return std::nullopt;
    RowId& id = label_ids_[frame];
    if (id) return id;
    const Group group = whole_label_.group_of(frame);
    const auto text = [&](Part part) { return view_of(group.text(part)); };
    return id = database_.insert(labels_, frame_id(frame), text(Part::program), text(Part::phase),
                                 group.scope_text(), text(Part::buffer));
  }

  SqliteWriter database_;
  SqliteWriter::Statement processes_ = database_.prepare_insert("processes", 5);
  SqliteWriter::Statement kernels_ = database_.prepare_insert("kernels", 6);
  SqliteWriter::Statement frames_ = database_.prepare_insert("frames", 4);
  SqliteWriter::Statement labels_ = database_.prepare_insert("labels", 5);
  SqliteWriter::Statement sites_ = database_.prepare_insert("sites", 7);
  SqliteWriter::Statement operations_ = database_.prepare_insert("operations", 24);
  SqliteWriter::Statement steps_ = database_.prepare_insert("steps", 9);
  SqliteWriter::Statement waits_ = database_.prepare_insert("waits", 7);
  SqliteWriter::Statement host_calls_ = database_.prepare_insert("host_calls", 5);
  SqliteWriter::Statement host_samples_ = database_.prepare_insert("host_samples", 8);
  SqliteWriter::Statement own_times_ = database_.prepare_insert("own_times", 3);
  SqliteWriter::Statement batches_ = database_.prepare_insert("batches", 9);
  SqliteWriter::Statement timed_steps_ = database_.prepare_insert("timed_steps", 4);
  SqliteWriter::Statement invocations_ = database_.prepare_insert("invocations", 7);
  SqliteWriter::Statement devices_ = database_.prepare_insert("devices", 6);
  SqliteWriter::Statement peaks_ = database_.prepare_insert("peaks", 4);
  SqliteWriter::Statement memory_ = database_.prepare_insert("memory", 8);
  SqliteWriter::Statement allocations_ = database_.prepare_insert("allocations", 9);
  SqliteWriter::Statement counter_samples_ = database_.prepare_insert("counter_samples", 10);
  SqliteWriter::Statement counters_ = database_.prepare_insert("counters", 8);
  SqliteWriter::Statement clock_samples_ = database_.prepare_insert("clock_samples", 7);
  Grouping whole_label_;
  boost::unordered_flat_map<const void*, RowId> ids_;
  boost::unordered_flat_map<const Frame*, RowId> label_ids_;
};

}  // namespace

std::unique_ptr<View> make_export(const std::filesystem::path& file, const std::string& name,
                                  TextPool& pool) {
  return std::make_unique<Export>(file, name, pool);
}

}  // namespace kernmark
