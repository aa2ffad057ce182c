#pragma once

#include <filesystem>
#include <string>

#include "core/formats/recording_writer.hpp"

namespace kernmark::recording {

// The bytes that recordings leave free on that file's disk.
std::uint64_t reserve_on_disk_of(const std::filesystem::path& file);
bool leaves_reserve(const std::filesystem::path& file, std::uint64_t added, std::uint64_t reserve);

// One period's file, or a side file. It is made at the first write, and is open only while it is written,
// since programs close descriptors that they do not know.
class RecordingFile {
 public:
  RecordingFile(std::string path, const Header& header) : path_(std::move(path)), header_(header) {}

  const std::string& path() const { return path_; }
  bool exists() const { return exists_; }
  bool has_news() const { return has_news_; }

  // Whoever changes these calls `note`, with the number of records that were added.
  Header& header() { return header_; }
  BlockEncoder& encoder() { return encoder_; }
  void note(std::uint64_t records) {
    records_ += records;
    has_news_ = true;
  }

  // It is written with the next records, since a period with no launches gets no file.
  void add(const ProcessRange& range) { process_ranges_.insert_or_assign(range.id, range); }

  static constexpr int kAtReserve = -1;
  struct Failure {
    int error = 0;  // errno, or kAtReserve
    std::uint64_t records = 0;

    std::string cause(std::uint64_t reserve) const;
  };
  // Once a block is lost, so are the later ones, which refer to its texts. `reserve` bytes of the disk stay
  // free.
  Failure write(std::uint64_t reserve);

 private:
  int append(int file, const std::string& block);

  std::string path_;
  Header header_;
  BlockEncoder encoder_;
  std::map<std::uint64_t, ProcessRange> process_ranges_;
  std::uint64_t records_ = 0;
  bool has_news_ = false;
  bool exists_ = false;
  int error_ = 0;
};

}  // namespace kernmark::recording
