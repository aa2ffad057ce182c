#include "core/formats/recording_file.hpp"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <cstring>
#include <utility>

#include "core/base/checksum.hpp"
#include "core/base/messages.hpp"
#include "core/base/paths.hpp"

namespace kernmark::recording {
namespace {

constexpr const char* kReserveVariable = "KERNMARK_RESERVE_MIB";

// Gives errno, or 0.
int write_at(int file, std::uint64_t offset, const void* data, std::size_t size) {
  for (std::size_t done = 0; done < size;) {
    const ssize_t written =
        pwrite(file, static_cast<const char*>(data) + done, size - done, static_cast<off_t>(offset + done));
    if (written <= 0) return written == 0 ? EIO : errno;
    done += static_cast<std::size_t>(written);
  }
  return 0;
}

}  // namespace

// Some network file systems give no sizes.
bool leaves_reserve(const std::filesystem::path& file, std::uint64_t added, std::uint64_t reserve) {
  struct statvfs disk {};
  return added == 0 || statvfs(file.parent_path().c_str(), &disk) != 0 || disk.f_blocks == 0 ||
         disk.f_bavail * disk.f_frsize >= reserve + added;
}

// Enough for a checkpoint. On a disk that has less, the recording still gets a part.
std::uint64_t reserve_on_disk_of(const std::filesystem::path& file) {
  constexpr std::uint64_t kUsual = std::uint64_t{16} << 30U;
  const std::string given = variable(kReserveVariable);
  std::uint32_t mebibytes = 0;
  const auto [end, error] = std::from_chars(given.data(), given.data() + given.size(), mebibytes);
  if (error == std::errc{} && end == given.data() + given.size()) return std::uint64_t{mebibytes} << 20U;
  if (!given.empty())
    say(std::string(kReserveVariable) + ": '" + given + "' is no whole number. The default applies.");
  std::error_code unknown;
  const std::uint64_t available = std::filesystem::space(file.parent_path(), unknown).available;
  return unknown ? 0 : std::min(kUsual, available / 4 * 3);
}

std::string RecordingFile::Failure::cause(std::uint64_t reserve) const {
  if (error != kAtReserve) return std::strerror(error);
  return "the disk is down to the " + std::to_string(reserve >> 20U) + " MiB that " + kReserveVariable +
         " leaves to the program";
}

int RecordingFile::append(int file, const std::string& block) {
  int error = header_.size == sizeof header_ ? write_at(file, 0, &header_, sizeof header_) : 0;
  if (error != 0 || block.empty()) return error;
  const BlockHeader frame{static_cast<std::uint32_t>(block.size()), crc32(block)};
  error = write_at(file, header_.size, &frame, sizeof frame);
  if (error == 0) error = write_at(file, header_.size + sizeof frame, block.data(), block.size());
  if (error == 0) header_.size += sizeof frame + block.size();
  return error;
}

RecordingFile::Failure RecordingFile::write(std::uint64_t reserve) {
  if (!std::exchange(has_news_, false) && (!exists_ || process_ranges_.empty())) {
    std::erase_if(process_ranges_, [&](const auto& entry) {
      return entry.second.has_ended || header_.ending != Ending::none;
    });
    if (header_.ending != Ending::none) encoder_.forget();
    return {};
  }
  for (const auto& [id, range] : std::exchange(process_ranges_, {})) encoder_.add(range);
  const std::string block = encoder_.take_block();
  const int file = open(path_.c_str(), O_WRONLY | O_CLOEXEC | (exists_ ? 0 : O_CREAT | O_EXCL), 0600);
  if (error_ == 0)
    error_ = file < 0                                       ? errno
             : leaves_reserve(path_, block.size(), reserve) ? append(file, block)
                                                            : kAtReserve;
  const Failure failure{error_, error_ == 0 ? 0 : records_};
  header_.unwritten += failure.records;
  records_ = 0;
  if (file < 0) return failure;
  exists_ = true;
  // Last, so that a reader never counts on a block that is half there.
  write_at(file, 0, &header_, sizeof header_);
  close(file);
  return failure;
}

}  // namespace kernmark::recording
