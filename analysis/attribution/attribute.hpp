#pragma once

#include "analysis/attribution/report_maps.hpp"

namespace kernmark {

// When the matcher runs over a trace's launches.
enum class Matching : bool { always, unless_buffers_were_recorded };

struct AttributionProblems {
  std::uint64_t replays_with_other_nodes = 0;  // their node tables did not fit the recorded kernels
  std::uint64_t misfit_kernels = 0;            // in replays whose tables fit otherwise
  bool has_left_out_ranges = false;
};

// Labels every operation of one process, which it uses up.
Profile attribute(ProcessTrace& process, Trace& trace, const ReportMaps& maps, Matching matching,
                  TextPool& pool, AttributionProblems& problems);

}  // namespace kernmark
