#include "cli/monitor/samples_file.hpp"

#include <unistd.h>

#include "analysis/system/progress.hpp"
#include "core/base/clock.hpp"

namespace kernmark {

SamplesFile::SamplesFile(const std::filesystem::path& stem, std::vector<std::string> uuids)
    : file_(stem.string() + "-" + std::to_string(time_on(CLOCK_REALTIME)) + std::string(kGpuSamplesExtension),
            {.process_id = static_cast<std::uint32_t>(getpid()),
             .period_start = time_on(CLOCK_REALTIME),
             .ending = recording::Ending::whole}),
      reserve_(recording::reserve_on_disk_of(file_.path())) {
  for (std::uint32_t device = 0; device < uuids.size(); ++device)
    file_.encoder().add_gpu(device, {.uuid = std::move(uuids[device])});
}

bool SamplesFile::write_added(std::size_t count) {
  file_.note(count);
  const recording::RecordingFile::Failure failure = file_.write(reserve_);
  if (failure.records > 0)
    warn(file_.path() + ": " + failure.cause(reserve_) + "; later samples are not kept");
  return failure.records == 0;
}

}  // namespace kernmark
