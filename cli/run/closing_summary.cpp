#include "cli/run/closing_summary.hpp"

#include <fstream>
#include <iostream>

#include "analysis/memory/memory_files.hpp"
#include "analysis/system/progress.hpp"
#include "analysis/views/explanation_formats.hpp"
#include "analysis/views/memory_formats.hpp"
#include "analysis/views/table.hpp"
#include "core/base/printable.hpp"
#include "core/map/files.hpp"

namespace kernmark {
namespace {

namespace fs = std::filesystem;

constexpr double kMuchUnlabelled = 0.25;

std::string usual_reason(const RunFolder& folder) {
  if (map_files_at(folder.maps()).empty()) {
    return "there is no map, and no call stack says anything. Make a map with `kernmark map` and give "
           "it with --map, or check that KERNMARK_CALLERS is not off";
  }
  return "those launches are in no compiled program and no PyTorch op, and have no call stack. "
         "To leave out the set-up, give the report --from PROGRAM";
}

// Over the whole run, with its set-up.
struct UnlabelledTime : View {
  double unlabelled_ns = 0;
  double total_ns = 0;

  void add(const Tables& tables) override {
    tables.launches.for_each([&](const Launch& launch) {
      total_ns += static_cast<double>(launch.duration());
      // The application's ranges are the outermost frames.
      if (!launch.frame || launch.frame->kind == FrameKind::app_range)
        unlabelled_ns += static_cast<double>(launch.duration());
    });
  }
};

void explain_missing_labels(const UnlabelledTime& time, const RunFolder& folder) {
  const double unlabelled = time.unlabelled_ns;
  const double total = time.total_ns;
  if (unlabelled <= kMuchUnlabelled * total) return;
  const std::string share = percent_text(unlabelled, total) + " of the GPU time has no label";
  const std::map<std::string, std::string> notes = notes_in(folder, ".note");
  if (notes.empty()) return warn(share + ": " + usual_reason(folder));
  warn(share + ", and:");
  for (const auto& [name, note] : notes) warn("  " + note);
}

Sources own_files_in(const RunFolder& folder) {
  return {.traces = {folder.path()}, .only_files_named = folder.rank() ? folder.trace().filename() : ""};
}

std::string shown_path(const RunFolder& folder) {
  const fs::path relative = fs::proximate(folder.path());
  return *relative.begin() == ".." ? folder.path() : relative;
}

}  // namespace

bool print_if_out_of_memory(const RunFolder& folder) {
  const std::vector<GpuMemory> all = read_memory(own_files_in(folder));
  if (all.empty() || !fullest_of(all)->has_run_out()) return false;
  print_memory(std::cerr << '\n', all);
  std::cerr << "\nFor a page with every row: kernmark memory " << printable(shown_path(folder))
            << " --format html -o memory.html\n";
  return true;
}

std::map<std::string, std::string> notes_in(const RunFolder& folder, const char* extension) {
  std::map<std::string, std::string> notes;
  std::error_code gone;
  for (const fs::path& file : fs::directory_iterator(folder.scratch(), gone)) {
    if (file.extension() == extension) std::getline(std::ifstream(file), notes[file.stem()]);
  }
  return notes;
}

void warn_if_no_step_has_counters(const Explanation& explanation) {
  if (!explanation.kinds().front()->counters.has_samples)
    warn("no counters were sampled in a steady step; let the steps run for 3 s or more");
}

void print_closing_summary(const RunFolder& folder, bool awaits_counters) {
  TextPool pool;
  UnlabelledTime unlabelled;
  Explanation explanation;
  SourceStatements statements(folder.start_ns());
  LaunchingStatements launching(statements);
  read_tables(own_files_in(folder), StepChoice::steady(), pool, {&unlabelled, &explanation, &launching});
  print_explanation(std::cerr << '\n', explanation);
  statements.keep_in(folder.code());
  const std::string path = shown_path(folder);
  std::cerr << "\nFor a page with every site: kernmark explain " << printable(path)
            << " --format html -o step.html\n";
  explain_missing_labels(unlabelled, folder);
  if (awaits_counters) warn_if_no_step_has_counters(explanation);
  warn("for the full report: kernmark report " + path);
}

}  // namespace kernmark
