#pragma once

#include "core/formats/recording_file.hpp"

namespace kernmark {

// A .kmgpu file. It is made at the first samples, and is whole after each write.
class SamplesFile {
 public:
  // A device's number is its position among the UUIDs.
  SamplesFile(const std::filesystem::path& stem, std::vector<std::string> uuids);

  // False, with a message, if the samples could not be written.
  template <class Sample>
  bool write(const std::vector<Sample>& samples) {
    if (samples.empty()) return true;
    file_.encoder().add(std::span(samples));
    return write_added(samples.size());
  }

 private:
  bool write_added(std::size_t count);

  recording::RecordingFile file_;
  const std::uint64_t reserve_;
};

}  // namespace kernmark
