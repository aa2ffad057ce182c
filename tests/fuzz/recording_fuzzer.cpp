// Any bytes are a recording that can be reported in full, or a TraceError.
#include <cstdlib>
#include <cstring>
#include <sstream>

#include "analysis/attribution/attribute.hpp"
#include "analysis/readers/recording.hpp"
#include "analysis/views/invocations.hpp"
#include "analysis/views/perfetto.hpp"
#include "analysis/views/summary_formats.hpp"
#include "core/base/checksum.hpp"
#include "core/formats/recording.hpp"

using namespace kernmark;

namespace {

// Otherwise nearly every mutation would end at a checksum.
void mend_checksums(std::string& file) {
  recording::BlockHeader frame{};
  for (std::size_t at = sizeof(recording::Header); at + sizeof frame <= file.size();
       at += sizeof frame + frame.size) {
    std::memcpy(&frame, &file[at], sizeof frame);
    frame.size = std::min(frame.size, static_cast<std::uint32_t>(file.size() - at - sizeof frame));
    frame.checksum = crc32(std::string_view(file).substr(at + sizeof frame, frame.size));
    std::memcpy(&file[at], &frame, sizeof frame);
  }
}

void report(const Profile& profile, TextPool& pool) {
  std::ostringstream out;
  Grouping grouping({}, pool);
  Summary summary(grouping);
  summary.add(profile);
  if (summary.total().launches != profile.operations.size()) std::abort();
  print_tree(out, summary, {});
  print_json(out, summary);
  InvocationTable invocations;
  invocations.add(profile);
  invocations.print_csv(out);
  PerfettoWriter(out, grouping).add(profile);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::string bytes(reinterpret_cast<const char*>(data), size);
  mend_checksums(bytes);
  std::istringstream file(bytes);
  TextPool pool;
  try {
    Trace trace = read_recording(file, pool);
    const ReportMaps no_maps({}, pool);
    AttributionProblems problems;
    for (auto& [id, process] : trace.processes)
      report(attribute(process, trace, no_maps, Matching::always, pool, problems), pool);
  } catch (const TraceError&) {
    return 0;
  }
  return 0;
}
