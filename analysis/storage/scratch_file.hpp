#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace kernmark {

// A temporary file without a name, which vanishes however the process ends. It is made at the first write, so
// a small trace needs no disk. Failures throw.
class ScratchFile {
 public:
  ScratchFile() = default;
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile();

  void write(std::uint64_t offset, std::span<const std::byte> bytes);
  void read(std::uint64_t offset, std::span<std::byte> bytes) const;

 private:
  int descriptor_ = -1;
};

}  // namespace kernmark
