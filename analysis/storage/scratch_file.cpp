#include "analysis/storage/scratch_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <string>

namespace kernmark {
namespace {

std::string scratch_folder() {
  const char* folder = std::getenv("TMPDIR");
  return folder && *folder != '\0' ? folder : "/tmp";
}

[[noreturn]] void fail() {
  const std::string cause = std::strerror(errno);
  throw std::runtime_error(scratch_folder() + ": a trace this large needs a temporary file here (" + cause +
                           "); set TMPDIR to a folder with room");
}

}  // namespace

ScratchFile::~ScratchFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

void ScratchFile::write(std::uint64_t offset, std::span<const std::byte> bytes) {
  if (descriptor_ < 0) {
    std::string name = scratch_folder() + "/kernmark-XXXXXX";
    descriptor_ = mkostemp(name.data(), O_CLOEXEC);
    if (descriptor_ < 0) fail();
    unlink(name.c_str());
  }
  while (!bytes.empty()) {
    const ssize_t count = pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count <= 0) fail();
    offset += static_cast<std::size_t>(count);
    bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
}

void ScratchFile::read(std::uint64_t offset, std::span<std::byte> bytes) const {
  const ssize_t count = pread(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
  if (count != static_cast<ssize_t>(bytes.size())) fail();
}

}  // namespace kernmark
