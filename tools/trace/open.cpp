#include "trace/open.hpp"

#include <algorithm>
#include <cstring>
#include <fstream>

#include "recorder/format.hpp"
#include "support/process.hpp"
#include "support/progress.hpp"
#include "support/wording.hpp"
#include "trace/nsys_export.hpp"
#include "trace/recording.hpp"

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
  if (head.starts_with("NVIDIA") || file.ends_with(".nsys-rep")) return read_through_nsys(file, pool);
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
    // A report and its export are one trace. The export is quicker to read, unless it is stale.
    const fs::path report = fs::path(entry).replace_extension(".nsys-rep");
    const fs::path exported = fs::path(entry).replace_extension(".sqlite");
    const bool export_serves =
        !fs::exists(report) ||
        (fs::exists(exported) && fs::last_write_time(exported) >= fs::last_write_time(report));
    if (entry.path() == (export_serves ? exported : report)) files.push_back(entry.path());
  }
  if (files.empty()) {
    throw TraceError(path + ": the folder holds no trace; " +
                     (is_of_a_run ? "its run has not ended, launched nothing on a GPU, or had no profiler"
                                  : "name a folder from `kernmark run`, or a trace file"));
  }
  std::sort(files.begin(), files.end());
  return files;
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
