#include "analysis/storage/record_store.hpp"

#include <array>
#include <bit>
#include <cstring>
#include <protozero/varint.hpp>

namespace kernmark {
namespace {

using Word = std::uint64_t;
using Words = std::array<Word, RecordStore::kMostWords>;

constexpr std::size_t kMostUnwrittenBytes = 1 << 20;

}  // namespace

// A record is a mask of the words that changed, and then their differences.
RecordStore::Block RecordStore::write(std::span<const std::byte> records) {
  if (unwritten_.size() > kMostUnwrittenBytes) {
    file_.write(file_size_, std::as_bytes(std::span(unwritten_)));
    file_size_ += unwritten_.size();
    unwritten_.clear();
  }
  const std::size_t start = unwritten_.size();
  const std::size_t width = record_size_ / sizeof(Word);
  const std::size_t count = records.size() / record_size_;
  unwritten_.resize(start + count * (width + 1) * protozero::max_varint_length);
  char* out = &unwritten_[start];
  Words last{};
  Words steps{};
  for (const std::byte* in = records.data(); in != records.data() + records.size();) {
    Word changed = 0;
    for (std::size_t index = 0; index < width; ++index, in += sizeof(Word)) {
      Word word = 0;
      std::memcpy(&word, in, sizeof word);
      steps[index] = word - last[index];
      last[index] = word;
      changed |= Word{steps[index] != 0} << index;
    }
    out += protozero::add_varint_to_buffer(out, changed);
    for (; changed != 0; changed &= changed - 1) {
      const auto step = static_cast<std::int64_t>(steps[std::countr_zero(changed)]);
      out += protozero::add_varint_to_buffer(out, protozero::encode_zigzag64(step));
    }
  }
  unwritten_.resize(static_cast<std::size_t>(out - unwritten_.data()));
  return {file_size_ + start, static_cast<std::uint32_t>(unwritten_.size() - start),
          static_cast<std::uint32_t>(count)};
}

void RecordStore::read(const Block& block, std::span<std::byte> records) const {
  std::string bytes(block.size, '\0');
  if (block.offset < file_size_) {
    file_.read(block.offset, std::as_writable_bytes(std::span(bytes)));
  } else {
    unwritten_.copy(bytes.data(), block.size, block.offset - file_size_);
  }
  const char* in = bytes.data();
  const char* end = in + bytes.size();
  Words last{};
  for (; !records.empty(); records = records.subspan(record_size_)) {
    for (Word changed = protozero::decode_varint(&in, end); changed != 0; changed &= changed - 1)
      last[std::countr_zero(changed)] +=
          static_cast<Word>(protozero::decode_zigzag64(protozero::decode_varint(&in, end)));
    std::memcpy(records.data(), last.data(), record_size_);
  }
}

}  // namespace kernmark
