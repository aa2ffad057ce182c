#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "analysis/storage/record_store.hpp"

namespace kernmark {

// Takes any number of records in any order, and gives them back sorted by `key()`, with equal ones in the
// order in which they came. It is an external merge sort that is quickest on what is nearly sorted already,
// as traces are.
template <class Record, std::size_t kRecordsInMemory = 1 << 15>
class SortedRecords {
  static_assert(std::is_trivially_copyable_v<Record> && sizeof(Record) % 8 == 0 &&
                sizeof(Record) / 8 <= RecordStore::kMostWords);

  // Blocks whose records are in order from the first to the last.
  struct Run {
    Record first;
    Record last;
    std::vector<RecordStore::Block> blocks;
  };

 public:
  class Cursor;

  void add(const Record& record) {
    unsorted_.push_back(record);
    ++size_;
    if (unsorted_.size() == kRecordsInMemory) store_unsorted();
  }

  std::uint64_t size() const { return size_; }

  // May be called again. Nothing may be added while a cursor is in use.
  Cursor read() const {
    store_unsorted();
    unsorted_.shrink_to_fit();
    return Cursor(*store_, runs_);
  }

 private:
  static constexpr std::size_t kRecordsInBlock = 512;

  static bool is_less(const Record& a, const Record& b) { return a.key() < b.key(); }

  void store_unsorted() const {
    if (unsorted_.empty()) return;
    const auto less = [](const Record& a, const Record& b) { return is_less(a, b); };
    if (!std::ranges::is_sorted(unsorted_, less)) std::ranges::stable_sort(unsorted_, less);
    if (runs_.empty() || is_less(unsorted_.front(), runs_.back().last)) runs_.push_back({unsorted_.front()});
    runs_.back().last = unsorted_.back();
    for (std::span<const Record> rest = unsorted_; !rest.empty();) {
      const std::size_t count = std::min(rest.size(), kRecordsInBlock);
      runs_.back().blocks.push_back(store_->write(std::as_bytes(rest.first(count))));
      rest = rest.subspan(count);
    }
    unsorted_.clear();
  }

  std::unique_ptr<RecordStore> store_ = std::make_unique<RecordStore>(sizeof(Record));
  mutable std::vector<Run> runs_;
  mutable std::vector<Record> unsorted_;
  std::uint64_t size_ = 0;
};

// Merges the runs. A run's block is in memory only from its first record's turn to its last one's.
template <class Record, std::size_t kRecordsInMemory>
class SortedRecords<Record, kRecordsInMemory>::Cursor {
 public:
  Cursor(const RecordStore& store, const std::vector<Run>& runs) : store_(store) {
    waiting_.reserve(runs.size());
    for (const Run& run : runs) waiting_.push_back({&run});
    std::ranges::make_heap(waiting_, is_later);
    take_earliest();
  }

  // Null after the last record. The pointer is good until `advance`.
  const Record* get() const { return current_.run ? &current_.records[current_.next_record] : nullptr; }

  void advance() {
    if (++current_.next_record == current_.records.size()) {
      if (current_.next_block == current_.run->blocks.size()) return take_earliest();
      load_block();
    }
    if (waiting_.empty() || !is_later(current_, waiting_.front())) return;
    waiting_.push_back(std::move(current_));
    std::ranges::push_heap(waiting_, is_later);
    take_earliest();
  }

 private:
  struct Position {
    const Run* run = nullptr;
    std::size_t next_block = 0;
    std::size_t next_record = 0;
    std::vector<Record> records;

    const Record& head() const { return records.empty() ? run->first : records[next_record]; }
  };

  static bool is_later(const Position& a, const Position& b) {
    return a.run < b.run ? is_less(b.head(), a.head()) : !is_less(a.head(), b.head());
  }

  void take_earliest() {
    current_ = {};
    if (waiting_.empty()) return;
    std::ranges::pop_heap(waiting_, is_later);
    current_ = std::move(waiting_.back());
    waiting_.pop_back();
    if (current_.records.empty()) load_block();
  }

  void load_block() {
    const RecordStore::Block& block = current_.run->blocks[current_.next_block++];
    current_.records.resize(block.records);
    current_.next_record = 0;
    store_.read(block, std::as_writable_bytes(std::span(current_.records)));
  }

  const RecordStore& store_;
  Position current_;
  std::vector<Position> waiting_;  // a heap, with the earliest in front
};

}  // namespace kernmark
