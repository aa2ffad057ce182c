#include "analysis/readers/open.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>

#include "analysis/readers/kineto.hpp"
#include "analysis/readers/nsys_export.hpp"
#include "analysis/readers/nsys_report.hpp"
#include "analysis/readers/recording.hpp"
#include "analysis/readers/run_files.hpp"
#include "core/formats/export.hpp"
#include "core/formats/manifest.hpp"
#include "core/formats/memory_profile.hpp"
#include "core/formats/recording_reader.hpp"

namespace kernmark {
namespace {

namespace fs = std::filesystem;

struct Reader {
  std::optional<std::string_view> extension;  // by which its files are found in a folder
  bool (*recognises)(std::string_view head, const fs::path& file);
  Trace (*read)(const fs::path& file, ReadContext& context);
};

// A job of thousands of ranks lists its groups before its events.
constexpr std::size_t kLongestPreamble = 1 << 20;

std::string_view without_leading_space(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \t\r\n\xef\xbb\xbf"), text.size()));
}

bool is_map(std::string_view head) {
  return without_leading_space(head).starts_with('{') &&
         head.substr(0, 32).find("\"kernmark\"") != std::string_view::npos;
}

bool is_json_trace(const fs::path& file) {
  const bool may_be = file.native().ends_with(".json") || file.native().ends_with(".json.gz");
  return may_be && unpacked_head_of(file, kLongestPreamble).find("\"traceEvents\"") != std::string::npos;
}

// The first that recognises a file reads it.
const std::array kReaders{
    Reader{recording::kExtension,
           [](std::string_view head, const fs::path&) { return recording::is_recording(head); },
           [](const fs::path& file, ReadContext& context) {
             std::ifstream stream(file, std::ios::binary);
             return read_recording(stream, context);
           }},
    Reader{".sqlite",
           [](std::string_view head, const fs::path&) { return head.starts_with("SQLite format 3"); },
           read_nsys_export},
    Reader{".nsys-rep",
           [](std::string_view head, const fs::path& file) {
             return (head.starts_with("NVIDIA") && file.extension() != ".ncu-rep") ||
                    file.extension() == ".nsys-rep";
           },
           read_nsys_report},
    // Most JSON files in a folder are no traces, so it goes by `is_json_trace` there.
    Reader{std::nullopt,
           [](std::string_view, const fs::path& file) {
             const std::string head = unpacked_head_of(file, 4096);
             // Nothing comes of a damaged gzip file, and this reader says what is wrong with it.
             return head.empty() || (without_leading_space(head).starts_with('{') && !is_map(head));
           },
           read_kineto_file},
};

// What a file is that users take for a trace, and what to do about it.
std::optional<std::string> foreign_kind(std::string_view head, const std::string& file) {
  using namespace std::string_view_literals;
  constexpr std::array kCompressors{std::pair{"\x1f\x8b"sv, "gunzip"}, std::pair{"\3757zXZ"sv, "unxz"},
                                    std::pair{"\x28\xb5\x2f\xfd"sv, "unzstd"}, std::pair{"BZh"sv, "bunzip2"},
                                    std::pair{"PK\x03\x04"sv, "unzip"}};
  const std::string record_again =
      "; kernmark reads the traces of nsys and torch.profiler, and its own. Record the program with "
      "`kernmark run`, or open this file at ui.perfetto.dev";
  for (const auto& [magic, tool] : kCompressors) {
    if (!head.starts_with(magic)) continue;
    return "the file is compressed; unpack it with " + std::string(tool) + ", and name the trace in it";
  }
  if (is_map(head)) return "this is a map; give it with --map, and name a trace too";
  if (without_leading_space(head).starts_with('['))
    return "this is a JSON list, and not from torch.profiler" + record_again;
  if (file.ends_with(".pftrace") || file.ends_with(".perfetto-trace") || file.ends_with(".xplane.pb"))
    return "this is a trace of Perfetto or XProf" + record_again;
  if (file.ends_with(".ncu-rep"))
    return "this is a report of Nsight Compute, which has no timeline; record the program with "
           "`kernmark run`";
  return std::nullopt;
}

std::string head_of(std::istream&& file) {
  std::string head(exports::kHeadSize, '\0');
  head.resize(static_cast<std::size_t>(file.read(head.data(), exports::kHeadSize).gcount()));
  return head;
}

// A report and its export are one trace. The export is quicker to read, unless it is stale or failed.
bool is_redundant_copy(const fs::path& file) {
  const fs::path report = fs::path(file).replace_extension(".nsys-rep");
  const fs::path exported = fs::path(file).replace_extension(".sqlite");
  if (file != report && file != exported) return false;
  const bool export_serves =
      !fs::exists(report) ||
      (fs::exists(exported) && fs::last_write_time(exported) >= fs::last_write_time(report) &&
       is_export_with_gpu_work(exported));
  return file != (export_serves ? exported : report);
}

Trace read_any(const std::string& file, ReadContext& context) {
  std::ifstream stream(file, std::ios::binary);
  if (!stream) throw TraceError(std::string("cannot be read: ") + std::strerror(errno));
  const std::string head = head_of(std::move(stream));
  if (head.empty() && file.ends_with(recording::kExtension))
    return {.period = Period{}, .gaps = {"nothing could be written; the disk may have been full"}};
  if (head.empty()) throw TraceError("the file is empty; record the trace again");
  if (exports::is_export(head))
    throw TraceError(
        "this is from `kernmark export`, for SQL or kernmark.load(); name the trace that it was made from");
  if (file.ends_with(recording::kSideExtension))
    throw TraceError("this has only the host's samples; name the trace of nsys beside it, or their folder");
  if (file.ends_with(kGpuSamplesExtension))
    throw TraceError("this has only the GPU's clocks or counters; name the trace beside it, or their folder");
  if (file.ends_with(kMemoryExtension))
    throw TraceError(
        "this is a memory profile, for `kernmark memory`; name the trace beside it, or their folder");
  if (file.ends_with(".qdstrm")) {
    throw TraceError("nsys left this raw file because its importer failed; install libdw1 and profile again");
  }
  for (const Reader& reader : kReaders) {
    if (reader.recognises(head, file)) return reader.read(file, context);
  }
  if (const auto kind = foreign_kind(head.substr(0, 32), file)) throw TraceError(*kind);
  throw TraceError(
      "this is no trace; give a .nsys-rep, its .sqlite export, a .kmrec recording, a trace of "
      "torch.profiler, or a folder from `kernmark run`");
}

}  // namespace

std::vector<std::string> trace_files_at(const std::string& path) {
  if (!fs::is_directory(path)) return {path};
  std::vector<std::string> files;
  bool has_command = false;
  for (const fs::directory_entry& entry : fs::directory_iterator(path)) {
    const fs::path extension = entry.path().extension();
    has_command = has_command || extension == kCommandExtension;
    const bool is_trace = std::ranges::count(kReaders, extension.native(), &Reader::extension) > 0 &&
                          !is_redundant_copy(entry) &&
                          !exports::is_export(head_of(std::ifstream(entry.path(), std::ios::binary)));
    if (is_trace) files.push_back(entry.path());
  }
  // A program may have profiled itself under `kernmark run`, and that must not count twice.
  for (const fs::path& file : files.empty() ? fs::directory_iterator(path) : fs::directory_iterator()) {
    if (is_json_trace(file)) files.push_back(file);
  }
  if (files.empty()) {
    throw TraceError(path + ": the folder holds no trace; " +
                     (has_command ? "its run has not ended, launched nothing on a GPU, or had no profiler"
                                  : "name a folder from `kernmark run`, or a trace file"));
  }
  std::sort(files.begin(), files.end(), comes_before);
  return files;
}

std::vector<std::string> runs_at(const std::string& path) {
  const auto holds_trace = [](const fs::path& folder) {
    return fs::is_directory(folder) &&
           std::ranges::any_of(fs::directory_iterator(folder), [](const fs::path& file) {
             return std::ranges::count(kReaders, file.extension().native(), &Reader::extension) > 0 ||
                    is_json_trace(file);
           });
  };
  if (!fs::is_directory(path) || holds_trace(path) || fs::exists(fs::path(path) / kManifestName))
    return {path};
  std::vector<std::string> runs;
  for (const fs::path& entry : fs::directory_iterator(path)) {
    // A run that has left no trace must be refused, and not passed over.
    if (holds_trace(entry) || fs::exists(entry / kManifestName)) runs.push_back(entry);
  }
  std::ranges::sort(runs, comes_before);
  return runs.empty() ? std::vector{path} : runs;
}

Trace open_trace(const std::string& file, ReadContext& context) {
  try {
    Trace trace = read_any(file, context);
    const auto has_side_clock = [](const auto& process) {
      return !process.second.side_clock_offsets.empty();
    };
    if (std::ranges::any_of(trace.processes, has_side_clock)) add_side_files(file, trace, context);
    return trace;
  } catch (const TraceError& error) {
    throw TraceError(file + ": " + error.what());
  }
}

}  // namespace kernmark
