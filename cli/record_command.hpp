#pragma once

#include <string>

namespace kernmark {

struct RecordRequest {
  std::string folder;
  double seconds = 5;
  bool samples_counters = false;
};

// `kernmark record`. Throws if the job cannot be recorded. The status is 1 if only some of its processes
// answered.
int record(const RecordRequest& request);

}  // namespace kernmark
