#pragma once

#include <vector>

#include "analysis/storage/scratch_file.hpp"

namespace kernmark {

// An array that keeps the entries in recent use in memory, and the others in a temporary file. A mapped file
// would be simpler, but its pages count as the process's memory.
template <class Entry, std::size_t kPagesInMemory = 2048>
class PagedTable {
  static_assert(std::is_trivially_copyable_v<Entry>);

 public:
  // Gives the new entry's index.
  std::uint32_t add(const Entry& entry) {
    edit(size_) = entry;
    return size_++;
  }

  std::uint32_t size() const { return size_; }
  Entry operator[](std::uint32_t index) const { return page_of(index).entries[index % kEntriesInPage]; }

  // The reference is good until the table is next used.
  Entry& edit(std::uint32_t index) {
    Page& page = page_of(index);
    page.is_changed = true;
    return page.entries[index % kEntriesInPage];
  }

 private:
  static constexpr std::size_t kEntriesInPage = 128;
  static constexpr std::size_t kPageSize = kEntriesInPage * sizeof(Entry);

  struct Page {
    std::size_t number = 0;
    bool is_changed = false;
    std::vector<Entry> entries = std::vector<Entry>(kEntriesInPage);
  };

  Page& page_of(std::uint32_t index) const {
    const std::size_t number = index / kEntriesInPage;
    if (number == pages_.size() && number < kPagesInMemory) return pages_.emplace_back(Page{number});
    Page& page = pages_[number % kPagesInMemory];
    if (page.number == number) return page;
    if (page.is_changed) file_.write(page.number * kPageSize, std::as_bytes(std::span(page.entries)));
    if (number * kEntriesInPage < size_)
      file_.read(number * kPageSize, std::as_writable_bytes(std::span(page.entries)));
    page.number = number;
    page.is_changed = false;
    return page;
  }

  mutable std::vector<Page> pages_;
  mutable ScratchFile file_;
  std::uint32_t size_ = 0;
};

}  // namespace kernmark
