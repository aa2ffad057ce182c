#include "analysis/readers/nsys_export.hpp"

#include <algorithm>
#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <future>
#include <unordered_set>

#include "analysis/readers/nsys_gpu_metrics.hpp"
#include "analysis/readers/older/upgrade.hpp"
#include "analysis/readers/sqlite.hpp"
#include "analysis/system/progress.hpp"
#include "core/base/printable.hpp"
#include "core/formats/categories.hpp"
#include "core/formats/definitions.hpp"
#include "core/formats/range_attributes.hpp"

namespace kernmark {
namespace {

constexpr const char* kKernels = "CUPTI_ACTIVITY_KIND_KERNEL";
constexpr const char* kCopies = "CUPTI_ACTIVITY_KIND_MEMCPY";
constexpr const char* kMemsets = "CUPTI_ACTIVITY_KIND_MEMSET";
constexpr const char* kWholeGraphs = "CUPTI_ACTIVITY_KIND_GRAPH_TRACE";
constexpr const char* kCalls = "CUPTI_ACTIVITY_KIND_RUNTIME";
constexpr const char* kEvents = "NVTX_EVENTS";

enum NvtxEventType { kMark = 34, kPushPopRange = 59, kStartEndRange = 60, kDomainCreated = 75 };

// A global id has the thread in its low 24 bits, the process in the next 24, and the machine above.
std::uint64_t process_of(std::uint64_t global_id) { return global_id >> 24U; }
std::uint32_t thread_of(std::uint64_t global_id) { return static_cast<std::uint32_t>(global_id & 0xFFFFFFU); }

// Nothing for a range that this version does not know.
std::optional<EventKind> kind_in_own_domain(std::int64_t type, std::uint64_t category) {
  return type == kStartEndRange && category == kStepCategory ? EventKind::step : kind_of_range(category);
}

class ExportReader {
 public:
  ExportReader(const std::filesystem::path& file, ReadContext& context)
      : file_(file),
        database_(file),
        context_(context),
        pool_(context.pool),
        progress_("reading " + file.filename().string(),
                  database_.estimate_rows(kKernels) + database_.estimate_rows(kEvents)) {}

  Trace read() {
    if (!database_.has_table("StringIds")) {
      throw TraceError(
          "this SQLite file is not from nsys; give a .nsys-rep, or its `nsys export --type sqlite`");
    }
    read_strings();
    read_operations();
    read_gpus();
    // The two halves take about as long, and write to different parts of each process's trace.
    std::future<void> pairing = std::async(std::launch::async | std::launch::deferred, [this] {
      read_calls(Database(file_));
      for (auto& [id, process] : trace_.processes) process.finish();
    });
    read_events();
    read_node_events();
    pairing.get();
    upgrade_.finish();
    trace_.note_untimed(untimed_);
    return std::move(trace_);
  }

 private:
  bool read_definition(std::string_view text) {
    if (auto table = node_table_in(text, pool_)) {
      trace_.node_tables.insert(std::move(*table));
      return true;
    }
    const Defined<Context> context = context_in(text, pool_);
    if (context) contexts_[context->first] = trace_.add(context->second);
    return context || upgrade_.add_node_table(text);
  }

  void read_strings() {
    for (Rows rows = database_.select("StringIds", {"id", "value"}); rows.next();) {
      const std::string_view text = rows.text(1);
      if (read_definition(text)) continue;
      trace_.note_shims_text(strings_[rows.id(0)] = pool_.intern(valid_utf8(text)), pool_);
      const bool is_graph_call = text.starts_with("cuGraphExec") || text.starts_with("cudaGraphExec");
      if (is_graph_call && (text.find("Update") != std::string_view::npos ||
                            text.find("SetParams") != std::string_view::npos)) {
        update_calls_.insert(rows.id(0));
      }
      if (text.starts_with("cuModuleUnload") || text.starts_with("cuLibraryUnload"))
        unload_calls_.insert(rows.id(0));
      if (text.starts_with("cu") && text.find("Synchronize") != std::string_view::npos)
        waiting_calls_.insert(rows.id(0));
      if (state_in_call(text) != HostState::running)
        host_calls_[rows.id(0)] = pool_.intern(valid_utf8(without_version(text)));
    }
  }

  const Text* string(std::uint64_t id) const {
    const auto found = strings_.find(id);
    return found == strings_.end() ? nullptr : found->second;
  }

  // `name_of(rows)` is asked once for each pair of values in the two name columns.
  template <class NameOf>
  void read_table(const char* table, std::string_view name_column, std::string_view second_name_column,
                  NameOf name_of, const std::string& condition = "1") {
    boost::unordered_flat_map<std::uint64_t, const OperationName*> names;
    std::vector<std::string_view> columns{"start",         "end",       "graphNodeId?",
                                          "correlationId", "streamId?", "deviceId?",
                                          "globalPid?",    name_column, second_name_column};
    const bool has_shapes = context_.wants_shapes && database_.has_column(table, "gridX");
    if (has_shapes)
      columns.insert(columns.end(), {"gridX", "gridY?", "gridZ?", "blockX?", "blockY?", "blockZ?"});
    const bool has_size = !has_shapes && database_.has_column(table, "bytes");
    if (has_size) columns.emplace_back("bytes");
    Rows rows = database_.select(table, columns, condition);
    for (; rows.next(); progress_.step()) {
      const Time start = rows.integer(0);
      const Time end = rows.integer(1);
      // CUPTI leaves a time 0 if the operation had not finished, or it ran out of memory to time it.
      if (start == 0 || end < start) {
        ++untimed_;
        continue;
      }
      const OperationName*& name = names[rows.id(7) << 32U ^ rows.id(8)];
      if (!name) name = context_.names.intern(name_of(rows));
      const Shape* shape = has_shapes ? shape_in(rows, 9)
                           : has_size ? context_.shapes.intern({.bytes = rows.id(9)})
                                      : nullptr;
      trace_.processes[process_of(rows.id(6))].add(Operation{
          start, end, name, shape, rows.id(2), rows.small_id(3), rows.small_id(4), rows.small_id(5)});
    }
  }

  const Shape* shape_in(const Rows& row, int first_column) {
    const auto three_from = [&](int column) {
      return std::array{row.small_id(column), row.small_id(column + 1), row.small_id(column + 2)};
    };
    return context_.shapes.intern({three_from(first_column), three_from(first_column + 3)});
  }

  void read_operations() {
    read_table(kKernels, "demangledName", "mangledName?", [&](const Rows& row) {
      const Text* readable = string(row.id(7));
      return OperationName{OperationKind::kernel, readable ? readable : pool_.intern("[kernel]"),
                           row.is_null(8) ? nullptr : string(row.id(8))};
    });
    const auto copy = [&](const Rows& row) {
      return OperationName{OperationKind::transfer, pool_.intern(copy_name(static_cast<int>(row.integer(7)))),
                           nullptr, row.integer(8) != 0};
    };
    // nsys numbers the kinds of memory from 0, which is pageable.
    const bool has_kinds =
        database_.has_column(kCopies, "srcKind") && database_.has_column(kCopies, "dstKind");
    read_table(
        kCopies, "copyKind?", has_kinds ? "srcKind IS 0 OR dstKind IS 0" : "0", copy,
        database_.has_column(kCopies, "copyKind") ? "copyKind IS NOT " + std::to_string(kHostToHost) : "1");
    read_table(kMemsets, "0", "0", [&](const Rows&) {
      return OperationName{OperationKind::transfer, pool_.intern(kMemsetName)};
    });
    read_table(kWholeGraphs, "0", "0", [&](const Rows&) {
      return OperationName{OperationKind::whole_graph, pool_.intern("[whole graph]")};
    });
  }

  void read_gpus() {
    std::map<std::uint32_t, Gpu> gpus;
    for (Rows rows =
             database_.select("TARGET_INFO_GPU", {"id?", "computeMajor?", "computeMinor?", "smCount?",
                                                  "clockRate?", "memoryBandwidth?", "name?", "uuid?"});
         rows.next();)
      gpus[rows.small_id(0)] = {
          10 * rows.id(1) + rows.id(2), rows.id(3), rows.id(4), rows.id(5), std::string(rows.text(6)),
          std::string(rows.text(7))};
    for (auto& [id, process] : trace_.processes) {
      process.gpus = gpus;
      // CUDA_VISIBLE_DEVICES can give each process other numbers.
      for (Rows rows = database_.select("TARGET_INFO_CUDA_DEVICE", {"pid?", "cudaId?", "gpuId?"});
           rows.next();) {
        if (rows.id(0) == (id & 0xFFFFFFU)) process.gpus[rows.small_id(1)] = gpus[rows.small_id(2)];
      }
    }
    if (context_.wants_counters) add_gpu_metrics(database_, gpus, trace_);
    if (Rows start = database_.select("TARGET_INFO_SESSION_START_TIME", {"utcEpochNs?"}); start.next())
      trace_.start_since_1970 = std::max<Time>(start.integer(0), 0);
  }

  // Null for a process that did no GPU work.
  ProcessTrace* process(std::uint64_t global_thread) {
    const auto found = trace_.processes.find(process_of(global_thread));
    return found == trace_.processes.end() ? nullptr : &found->second;
  }

  void read_calls(const Database& database) {
    for (Rows rows = database.select(kCalls, {"globalTid", "start", "end", "correlationId", "nameId?"});
         rows.next();) {
      const std::uint64_t thread = rows.id(0);
      ProcessTrace* owner = process(thread);
      if (!owner) continue;
      owner->add(ApiCall{rows.integer(1), rows.integer(2), rows.small_id(3), thread_of(thread)});
      if (waiting_calls_.contains(rows.id(4)))
        owner->add(WaitingCall{rows.integer(1), rows.integer(2), thread_of(thread)});
      if (const auto named = host_calls_.find(rows.id(4)); named != host_calls_.end())
        owner->add(HostCall{rows.integer(1), rows.integer(2), named->second, thread_of(thread)});
      if (!update_calls_.empty() && update_calls_.contains(rows.id(4)))
        owner->graph_updates.push_back(rows.integer(1));
      if (!unload_calls_.empty() && unload_calls_.contains(rows.id(4))) trace_.may_have_stale_names = true;
    }
  }

  const Text* text_of_event(const Rows& rows, int id_column, int text_column) {
    return rows.is_null(id_column) ? pool_.intern(valid_utf8(rows.text(text_column)))
                                   : string(rows.id(id_column));
  }

  const Text* name_of_application_range(const Rows& rows, int id_column, int text_column) {
    const std::string_view text =
        rows.is_null(id_column) ? rows.text(text_column) : view_of(string(rows.id(id_column)));
    return pool_.intern(valid_utf8(without_call_ids(text)));
  }

  void add_domain(const Rows& row) {
    domains_[{process_of(row.id(0)), row.id(1)}] = view_of(text_of_event(row, 2, 3));
  }

  // A domain's row nearly always comes before its events, and searching for it takes a scan of the whole
  // table.
  std::string_view domain_of(std::uint64_t process, std::uint64_t id) {
    if (const auto known = domains_.find({process, id}); known != domains_.end()) return known->second;
    if (id == 0 || std::exchange(has_all_domains_, true)) return {};
    const std::string condition = "eventType = " + std::to_string(kDomainCreated);
    for (Rows rows = database_.select(kEvents, {"globalTid", "domainId?", "textId?", "text?"}, condition);
         rows.next();)
      add_domain(rows);
    return domains_[{process, id}];
  }

  void read_mark(ProcessTrace& process, std::string_view text, Time time, std::uint32_t thread,
                 std::uint64_t payload) {
    const auto add = [&](EventKind kind, std::uint64_t value, const Work& work = {}) {
      process.add(HostEvent::instant(time, thread, kind, value, work));
    };
    if (text == kContextMark) {
      const auto known = contexts_.find(payload);
      const std::uint32_t id = known == contexts_.end() ? 0 : known->second;
      const Context& context = trace_.contexts[id];
      context.origin == Origin::wait ? add(EventKind::site_of_wait, context.site)
                                     : add(EventKind::context_of_call, id);
    } else if (text == kClockMark) {
      process.side_clock_offsets[static_cast<Time>(payload)] =
          static_cast<Time>(static_cast<std::uint64_t>(time) - payload);
    } else if (const std::optional<RangeAttributes> range = decode_range_attributes(text)) {
      if (range->site) add(EventKind::site_of_range, *range->site);
      if (range->run != 0 || !range->work.empty()) add(EventKind::run_of_range, range->run, range->work);
    } else if (const std::optional<older::Mark> mark = older::mark_named(text)) {
      if (const auto event = upgrade_.add_mark(process, *mark, time, thread, payload)) process.add(*event);
    }
  }

  void read_events() {
    Rows rows = database_.select(kEvents, {"globalTid", "domainId?", "textId?", "text?", "eventType", "start",
                                           "end", "category?", "uint64Value?"});
    for (; rows.next(); progress_.step()) {
      const std::uint64_t thread = rows.id(0);
      ProcessTrace* owner = process(thread);
      const std::int64_t type = rows.integer(4);
      if (type == kDomainCreated) add_domain(rows);
      if (!owner || (type != kMark && type != kPushPopRange && type != kStartEndRange)) continue;
      const std::string_view domain = domain_of(process_of(thread), rows.id(1));
      if (is_ignored_domain(domain) || (type == kMark && domain != kDomain)) continue;
      const Time start = rows.integer(5);
      if (type == kMark) {
        read_mark(*owner, rows.is_null(2) ? rows.text(3) : view_of(string(rows.id(2))), start,
                  thread_of(thread), rows.id(8));
        continue;
      }
      const Text* text =
          domain == kDomain ? text_of_event(rows, 2, 3) : name_of_application_range(rows, 2, 3);
      std::optional<EventKind> kind =
          type == kStartEndRange ? EventKind::process_range : EventKind::application_range;
      if (domain == kDomain) kind = kind_in_own_domain(type, rows.id(7));
      if (!kind || !text) continue;
      Time end = rows.integer(6);
      // A range that was left open at exit has no end, or a senseless one.
      if (end < start || rows.is_null(6)) end = kNever;
      const std::uint32_t its_thread = kind == EventKind::process_range ? 0 : thread_of(thread);
      owner->add(HostEvent{start, end, text, rows.id(8), its_thread, *kind});
    }
  }

  void read_node_events() {
    for (Rows rows = database_.select("CUDA_GRAPH_NODE_EVENTS",
                                      {"globalTid", "start", "graphNodeId", "originalGraphNodeId?"});
         rows.next();) {
      if (ProcessTrace* owner = process(rows.id(0))) {
        owner->node_events.push_back({rows.integer(1), rows.id(2), rows.id(3), thread_of(rows.id(0))});
      }
    }
  }

  std::filesystem::path file_;
  Database database_;
  ReadContext& context_;
  TextPool& pool_;
  Progress progress_;
  Trace trace_;
  older::Upgrade upgrade_{trace_, pool_};
  boost::unordered_flat_map<std::uint64_t, std::uint32_t> contexts_;  // by the shim's ids
  std::uint64_t untimed_ = 0;
  boost::unordered_flat_map<std::uint64_t, const Text*> strings_;
  // Each process numbers its own domains.
  boost::unordered_flat_map<std::pair<std::uint64_t, std::uint64_t>, std::string_view> domains_;
  bool has_all_domains_ = false;
  std::unordered_set<std::uint64_t> update_calls_;
  std::unordered_set<std::uint64_t> unload_calls_;
  std::unordered_set<std::uint64_t> waiting_calls_;
  boost::unordered_flat_map<std::uint64_t, const Text*> host_calls_;
};

}  // namespace

bool is_export_with_gpu_work(const std::filesystem::path& file) {
  try {
    const Database database(file);
    const auto has_rows = [&](const char* table) { return database.estimate_rows(table) > 0; };
    return has_rows(kCalls) &&
           std::ranges::any_of(std::array{kKernels, kCopies, kMemsets, kWholeGraphs}, has_rows);
  } catch (const TraceError&) {
    return false;
  }
}

Trace read_nsys_export(const std::filesystem::path& file, ReadContext& context) {
  return ExportReader(file, context).read();
}

}  // namespace kernmark
