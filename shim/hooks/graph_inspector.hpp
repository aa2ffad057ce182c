#pragma once

#include <cuda.h>

#include <span>

#include "shim/graph/inspector.hpp"

namespace kernmark {

// Its first use asks the loader, so that no later use has to: call it before taking a lock.
GraphInspector& driver_graph_inspector();

struct CaptureState {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  CUgraph graph = nullptr;
  std::span<const CUgraphNode> last_nodes;
};
CaptureState capture_state_of(CUstream stream);

}  // namespace kernmark
