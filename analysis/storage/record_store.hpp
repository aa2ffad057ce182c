#pragma once

#include <string>

#include "analysis/storage/scratch_file.hpp"

namespace kernmark {

// Keeps blocks of equal-sized records, in memory at first and then in a temporary file. A record differs
// little from the one before it, so only the differences of its 64-bit words are stored, which takes about a
// fifth of the room.
class RecordStore {
 public:
  static constexpr std::size_t kMostWords = 32;

  struct Block {
    std::uint64_t offset;
    std::uint32_t size;
    std::uint32_t records;
  };

  explicit RecordStore(std::size_t record_size) : record_size_(record_size) {}

  Block write(std::span<const std::byte> records);
  void read(const Block& block, std::span<std::byte> records) const;

 private:
  std::size_t record_size_;
  ScratchFile file_;
  std::uint64_t file_size_ = 0;
  std::string unwritten_;  // follows the file's content
};

}  // namespace kernmark
