#include "analysis/readers/open.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <fstream>

#include "analysis/readers/nsys_export.hpp"
#include "analysis/readers/recording.hpp"
#include "analysis/system/process.hpp"
#include "analysis/system/progress.hpp"
#include "core/base/wording.hpp"
#include "core/formats/recording.hpp"

namespace kernmark {
namespace {

namespace fs = std::filesystem;

// nsys's own words, without its progress bar.
std::string complaint_in(const std::string& output) {
  std::string words;
  std::istringstream lines(output);
  for (std::string line; std::getline(lines, line);) {
    if (!line.empty() && line.find('\r') == std::string::npos) append_item(words, " ", line);
  }
  return words.substr(0, 400);
}

Trace read_through_nsys(const std::string& file, TextPool& pool) {
  const auto nsys = find_nsys();
  if (!nsys) {
    throw TraceError(
        "a .nsys-rep is read through nsys, which is not on PATH; add it, or give the result of `nsys export "
        "--type sqlite`");
  }
  const TemporaryFolder folder;
  const fs::path exported = folder.path() / "trace.sqlite";
  {
    Progress progress("nsys is exporting " + file, 0);
    const Finished export_run =
        run_captured({*nsys, "export", "--type=sqlite", "--output=" + exported.string(), fs::absolute(file)},
                     [&] { progress.show(); });
    if (export_run.status != 0 || !fs::exists(exported)) {
      throw TraceError("nsys could not export it; it may be cut off, or from a newer nsys. nsys said: " +
                       complaint_in(export_run.output));
    }
  }
  return read_nsys_export(exported, pool);
}

// What a file is that users take for a trace, and what to do about it.
std::optional<std::string> foreign_kind(std::string_view head, const std::string& file) {
  using namespace std::string_view_literals;
  constexpr std::array kCompressors{std::pair{"\x1f\x8b"sv, "gunzip"}, std::pair{"\3757zXZ"sv, "unxz"},
                                    std::pair{"\x28\xb5\x2f\xfd"sv, "unzstd"}, std::pair{"BZh"sv, "bunzip2"},
                                    std::pair{"PK\x03\x04"sv, "unzip"}};
  const std::string record_again =
      "; kernmark reads nsys's traces and its own. Record the program with `kernmark run`, or open this file "
      "at ui.perfetto.dev";
  for (const auto& [magic, tool] : kCompressors) {
    if (!head.starts_with(magic)) continue;
    if (file.find(".json.") != std::string::npos)
      return "this is a compressed JSON trace, as torch.profiler writes" + record_again;
    return "the file is compressed; unpack it with " + std::string(tool) + ", and name the trace in it";
  }
  const std::string_view text =
      head.substr(std::min(head.find_first_not_of(" \t\r\n\xef\xbb\xbf"), head.size()));
  if (text.starts_with('{') && head.find("\"kernmark\"") != std::string_view::npos)
    return "this is a map; give it with --map, and name a trace too";
  if (text.starts_with('{') || text.starts_with('['))
    return "this is JSON, such as the Chrome trace that torch.profiler writes" + record_again;
  if (file.ends_with(".pftrace") || file.ends_with(".perfetto-trace") || file.ends_with(".xplane.pb"))
    return "this is a trace of Perfetto or XProf" + record_again;
  if (file.ends_with(".ncu-rep"))
    return "this is a report of Nsight Compute, which has no timeline; record the program with `kernmark "
           "run`";
  return std::nullopt;
}

Trace read_any(const std::string& file, TextPool& pool) {
  std::ifstream stream(file, std::ios::binary);
  if (!stream) throw TraceError(std::string("cannot be read: ") + std::strerror(errno));
  std::string head(32, '\0');
  head.resize(static_cast<std::size_t>(stream.read(head.data(), 32).gcount()));
  if (head.empty() && file.ends_with(recording::kExtension))
    return {.recorded_process = std::pair(0U, Time{0}),
            .gaps = {"nothing could be written; the disk may have been full"}};
  if (is_recording(head)) {
    stream.clear();
    return read_recording(stream.seekg(0), pool);
  }
  if (head.empty()) throw TraceError("the file is empty; record the trace again");
  if (head.starts_with("SQLite format 3")) return read_nsys_export(file, pool);
  if (file.ends_with(".qdstrm")) {
    throw TraceError("nsys left this raw file because its importer failed; install libdw1 and profile again");
  }
  if ((head.starts_with("NVIDIA") && !file.ends_with(".ncu-rep")) || file.ends_with(".nsys-rep"))
    return read_through_nsys(file, pool);
  if (const auto kind = foreign_kind(head, file)) throw TraceError(*kind);
  throw TraceError(
      "this is no trace; give a .nsys-rep, its .sqlite export, a .kmrec recording, or a folder from "
      "`kernmark run`");
}

}  // namespace

std::vector<std::string> trace_files_at(const std::string& path) {
  if (!fs::is_directory(path)) return {path};
  std::vector<std::string> files;
  bool is_of_a_run = false;
  for (const fs::directory_entry& entry : fs::directory_iterator(path)) {
    const fs::path extension = entry.path().extension();
    is_of_a_run = is_of_a_run || extension == kCommandExtension;
    if (extension == recording::kExtension) files.push_back(entry.path());
    if (extension != ".nsys-rep" && extension != ".sqlite") continue;
    // A report and its export are one trace. The export is quicker to read, unless it is stale or failed.
    const fs::path report = fs::path(entry).replace_extension(".nsys-rep");
    const fs::path exported = fs::path(entry).replace_extension(".sqlite");
    const bool export_serves =
        !fs::exists(report) ||
        (fs::exists(exported) && fs::last_write_time(exported) >= fs::last_write_time(report) &&
         is_export_with_gpu_work(exported));
    if (entry.path() == (export_serves ? exported : report)) files.push_back(entry.path());
  }
  if (files.empty()) {
    throw TraceError(path + ": the folder holds no trace; " +
                     (is_of_a_run ? "its run has not ended, launched nothing on a GPU, or had no profiler"
                                  : "name a folder from `kernmark run`, or a trace file"));
  }
  std::sort(files.begin(), files.end(), comes_before);
  return files;
}

bool comes_before(const std::string& a, const std::string& b) { return strverscmp(a.c_str(), b.c_str()) < 0; }

std::optional<unsigned> rank_of(const fs::path& file) {
  const std::string owner = owner_of(file);
  const char* end = owner.data() + owner.size();
  unsigned rank = 0;
  if (!owner.starts_with("rank")) return std::nullopt;
  const auto [stop, error] = std::from_chars(owner.data() + 4, end, rank);
  return error == std::errc{} && stop == end ? std::optional(rank) : std::nullopt;
}

std::string owner_of(const fs::path& file) {
  const std::string name = file.filename();
  return name.substr(0, name.find_first_of(".-"));
}

Trace open_trace(const std::string& file, TextPool& pool) {
  try {
    return read_any(file, pool);
  } catch (const TraceError& error) {
    throw TraceError(file + ": " + error.what());
  }
}

}  // namespace kernmark
