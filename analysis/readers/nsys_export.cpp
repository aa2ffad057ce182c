#include "analysis/readers/nsys_export.hpp"

#include <algorithm>
#include <array>
#include <unordered_set>

#include "analysis/readers/sqlite.hpp"
#include "analysis/system/progress.hpp"
#include "core/base/printable.hpp"
#include "core/base/wording.hpp"
#include "core/formats/marks.hpp"

namespace kernmark {
namespace {

constexpr const char* kKernels = "CUPTI_ACTIVITY_KIND_KERNEL";
constexpr const char* kCopies = "CUPTI_ACTIVITY_KIND_MEMCPY";
constexpr const char* kFills = "CUPTI_ACTIVITY_KIND_MEMSET";
constexpr const char* kWholeGraphs = "CUPTI_ACTIVITY_KIND_GRAPH_TRACE";
constexpr const char* kCalls = "CUPTI_ACTIVITY_KIND_RUNTIME";
constexpr const char* kEvents = "NVTX_EVENTS";

enum NvtxEventType { kMark = 34, kPushPopRange = 59, kStartEndRange = 60, kDomainCreated = 75 };

// A global id has the thread in its low 24 bits, the process in the next 24, and the machine above.
std::uint64_t process_of(std::uint64_t global_id) { return global_id >> 24U; }
std::uint32_t thread_of(std::uint64_t global_id) { return static_cast<std::uint32_t>(global_id & 0xFFFFFFU); }

class ExportReader {
 public:
  ExportReader(const std::filesystem::path& file, TextPool& pool)
      : database_(file),
        pool_(pool),
        progress_("reading " + file.filename().string(), database_.estimate_rows(kKernels) +
                                                             database_.estimate_rows(kCalls) +
                                                             database_.estimate_rows(kEvents)) {}

  Trace read() {
    if (!database_.has_table("StringIds")) {
      throw TraceError(
          "this SQLite file is not from nsys; give a .nsys-rep, or its `nsys export --type sqlite`");
    }
    read_strings();
    read_operations();
    read_calls();
    read_events();
    read_node_events();
    if (untimed_ > 0)
      trace_.gaps.push_back("left out " + counted(untimed_, "record") + " with no valid start or end time");
    return std::move(trace_);
  }

 private:
  void read_strings() {
    for (Rows rows = database_.select("StringIds", {"id", "value"}); rows.next();) {
      const std::string_view text = rows.text(1);
      if (auto table = decode_node_table(text, pool_)) {
        trace_.node_tables.insert(std::move(*table));
        continue;
      }
      strings_[rows.id(0)] = pool_.intern(valid_utf8(text));
      const bool is_graph_call = text.starts_with("cuGraphExec") || text.starts_with("cudaGraphExec");
      if (is_graph_call && (text.find("Update") != std::string_view::npos ||
                            text.find("SetParams") != std::string_view::npos)) {
        update_calls_.insert(rows.id(0));
      }
      if (text.starts_with("cuModuleUnload") || text.starts_with("cuLibraryUnload"))
        unload_calls_.insert(rows.id(0));
    }
  }

  const Text* string(std::uint64_t id) const {
    const auto found = strings_.find(id);
    return found == strings_.end() ? nullptr : found->second;
  }

  // `name_of(rows)` is asked once for each pair of values in the last two columns.
  template <class NameOf>
  void read_table(const char* table, std::string_view name_column, std::string_view second_name_column,
                  NameOf name_of, const std::string& condition = "1") {
    std::unordered_map<std::uint64_t, std::uint32_t> names;
    Rows rows = database_.select(table,
                                 {"start", "end", "graphNodeId?", "correlationId", "streamId?", "deviceId?",
                                  "globalPid?", name_column, second_name_column},
                                 condition);
    for (; rows.next(); progress_.step()) {
      const Time start = rows.integer(0);
      // CUPTI leaves a time 0 if the operation had not finished, or it ran out of memory to time it.
      if (start == 0 || rows.integer(1) < start) {
        ++untimed_;
        continue;
      }
      const auto [name, is_new] = names.try_emplace(rows.id(7) << 32U ^ rows.id(8), trace_.names.size());
      if (is_new) trace_.names.push_back(name_of(rows));
      trace_.processes[process_of(rows.id(6))].operations.push_back({start, rows.integer(1), rows.id(2),
                                                                     rows.small_id(3), name->second,
                                                                     rows.small_id(4), rows.small_id(5)});
    }
  }

  void read_operations() {
    read_table(kKernels, "demangledName", "mangledName?", [&](const Rows& row) {
      const Text* readable = string(row.id(7));
      return OperationName{OperationKind::kernel, readable ? readable : pool_.intern("[kernel]"),
                           row.is_null(8) ? nullptr : string(row.id(8))};
    });
    const auto copy = [&](const Rows& row) {
      return OperationName{OperationKind::transfer,
                           pool_.intern(copy_name(static_cast<int>(row.integer(7))))};
    };
    read_table(
        kCopies, "copyKind?", "0", copy,
        database_.has_column(kCopies, "copyKind") ? "copyKind IS NOT " + std::to_string(kHostToHost) : "1");
    read_table(kFills, "0", "0", [&](const Rows&) {
      return OperationName{OperationKind::transfer, pool_.intern(kFillName)};
    });
    read_table(kWholeGraphs, "0", "0", [&](const Rows&) {
      return OperationName{OperationKind::whole_graph, pool_.intern("[whole graph]")};
    });
  }

  // Null for a process that did no GPU work.
  ProcessTrace* process(std::uint64_t global_thread) {
    const auto found = trace_.processes.find(process_of(global_thread));
    return found == trace_.processes.end() ? nullptr : &found->second;
  }

  void read_calls() {
    Rows rows = database_.select(kCalls, {"globalTid", "start", "end", "correlationId", "nameId?"});
    for (; rows.next(); progress_.step()) {
      const std::uint64_t thread = rows.id(0);
      ProcessTrace* owner = process(thread);
      if (!owner) continue;
      owner->calls.push_back({rows.integer(1), rows.integer(2), rows.small_id(3), thread_of(thread)});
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

  void read_events() {
    // Each process numbers its own domains.
    std::map<std::pair<std::uint64_t, std::uint64_t>, std::string_view> domains;
    for (Rows rows = database_.select(kEvents, {"globalTid", "domainId?", "textId?", "text?"},
                                      "eventType = " + std::to_string(kDomainCreated));
         rows.next();) {
      domains[{process_of(rows.id(0)), rows.id(1)}] = view_of(text_of_event(rows, 2, 3));
    }
    Rows rows = database_.select(kEvents, {"globalTid", "domainId?", "textId?", "text?", "eventType", "start",
                                           "end", "category?", "uint64Value?"});
    for (; rows.next(); progress_.step()) {
      const std::uint64_t thread = rows.id(0);
      ProcessTrace* owner = process(thread);
      const std::int64_t type = rows.integer(4);
      if (!owner || (type != kMark && type != kPushPopRange && type != kStartEndRange)) continue;
      const std::string_view domain = domains[{process_of(thread), rows.id(1)}];
      if (is_ignored_domain(domain) || (type == kMark && domain != kDomain)) continue;

      const Text* text =
          domain == kDomain ? text_of_event(rows, 2, 3) : name_of_application_range(rows, 2, 3);
      std::optional<EventKind> kind = EventKind::application_range;
      if (domain == kDomain)
        kind = type == kMark ? kind_of_mark(view_of(text)) : kind_of_range(rows.integer(7));
      if (!kind || !text) continue;
      const Time start = rows.integer(5);
      Time end = type == kMark ? start : rows.integer(6);
      // A range that was left open at exit has no end, or a senseless one.
      if (type != kMark && (end < start || rows.is_null(6))) end = kNever;
      const bool is_of_process = type == kStartEndRange && kind == EventKind::application_range;
      (is_of_process ? owner->process_ranges : owner->events)
          .push_back({start, end, text, rows.id(8), thread_of(thread), *kind});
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

  Database database_;
  TextPool& pool_;
  Progress progress_;
  Trace trace_;
  std::uint64_t untimed_ = 0;
  std::unordered_map<std::uint64_t, const Text*> strings_;
  std::unordered_set<std::uint64_t> update_calls_;
  std::unordered_set<std::uint64_t> unload_calls_;
};

}  // namespace

bool is_export_with_gpu_work(const std::filesystem::path& file) {
  try {
    const Database database(file);
    const auto has_rows = [&](const char* table) { return database.estimate_rows(table) > 0; };
    return has_rows(kCalls) &&
           std::ranges::any_of(std::array{kKernels, kCopies, kFills, kWholeGraphs}, has_rows);
  } catch (const TraceError&) {
    return false;
  }
}

Trace read_nsys_export(const std::filesystem::path& file, TextPool& pool) {
  return ExportReader(file, pool).read();
}

}  // namespace kernmark
