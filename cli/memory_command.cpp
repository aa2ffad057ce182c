#include "cli/memory_command.hpp"

#include "analysis/memory/memory_files.hpp"
#include "analysis/readers/run_files.hpp"
#include "analysis/system/output.hpp"
#include "analysis/views/memory_formats.hpp"

namespace kernmark {

void report_memory(const MemoryReportRequest& request) {
  const std::vector<GpuMemory> all = read_memory(request.sources);
  if (all.empty()) {
    throw std::runtime_error(
        request.sources.traces.at(0) +
        ": there is no memory profile. `kernmark run` leaves one beside its trace, once the "
        "program has allocated on a GPU, unless KERNMARK_MEMORY is off");
  }
  std::vector<std::string> inputs = request.sources.symbols;
  for (const std::filesystem::path path : request.sources.traces) {
    const std::filesystem::path folder = is_directory(path) ? path : absolute(path).parent_path();
    for (const std::filesystem::path& file : std::filesystem::directory_iterator(folder)) {
      if (is_of_a_run(file)) inputs.push_back(file);
    }
  }
  Output output(request.output, inputs);
  (request.format == "json"   ? print_memory_json
   : request.format == "html" ? print_memory_html
                              : print_memory)(output.stream(), all);
  output.finish();
}

}  // namespace kernmark
