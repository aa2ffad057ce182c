#include "cli/run/closing_summary.hpp"

#include <fstream>
#include <iostream>

#include "analysis/attribution/sources.hpp"
#include "analysis/system/progress.hpp"
#include "analysis/views/explanation_formats.hpp"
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

void explain_missing_labels(const Summary& summary, const RunFolder& folder) {
  const auto unlabelled = static_cast<double>(summary.unlabelled_ns());
  const auto total = static_cast<double>(summary.total().gpu_ns);
  if (unlabelled <= kMuchUnlabelled * total) return;
  const std::string share = percent_text(unlabelled, total) + " of the GPU time has no label";
  const std::map<std::string, std::string> notes = notes_in(folder, ".note");
  if (notes.empty()) return warn(share + ": " + usual_reason(folder));
  warn(share + ", and:");
  for (const auto& [name, note] : notes) warn("  " + note);
}

}  // namespace

std::map<std::string, std::string> notes_in(const RunFolder& folder, const char* extension) {
  std::map<std::string, std::string> notes;
  std::error_code gone;
  for (const fs::path& file : fs::directory_iterator(folder.scratch(), gone)) {
    if (file.extension() == extension) std::getline(std::ifstream(file), notes[file.stem()]);
  }
  return notes;
}

void print_closing_summary(const RunFolder& folder) {
  Sources sources{.traces = {folder.path()}};
  if (folder.rank()) sources.only_files_named = folder.trace().filename();
  TextPool pool;
  Grouping grouping({.always_shows_kernels = false}, pool);
  Summary summary(grouping);
  Explanation explanation(StepChoice::steady());
  TwoViews both(summary, explanation);
  read_launches(sources, pool, both);
  print_explanation(std::cerr << '\n', explanation);
  const fs::path relative = fs::proximate(folder.path());
  const std::string path = *relative.begin() == ".." ? folder.path() : relative;
  std::cerr << "\nFor a page with every site: kernmark explain " << printable(path)
            << " --format html -o step.html\n";
  explain_missing_labels(summary, folder);
  warn("for the full report: kernmark report " + path);
}

}  // namespace kernmark
