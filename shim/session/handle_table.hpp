#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace kernmark {

// A hash table from a handle to a pointer, with neither ever null. std::unordered_map would cost a
// division and two more cache misses on every launch.
template <class Value>
class HandleTable {
 public:
  Value* find(const void* handle) const { return slots_.empty() ? nullptr : slots_[position(handle)].second; }

  void insert(const void* handle, Value* value) {
    if ((size_ + 1) * 2 > slots_.size()) grow();
    Slot& slot = slots_[position(handle)];
    if (!slot.first) ++size_;
    slot = {handle, value};
  }

  void clear() {
    if (std::exchange(size_, 0) > 0) slots_.assign(slots_.size(), {});
  }

 private:
  using Slot = std::pair<const void*, Value*>;

  std::size_t position(const void* handle) const {
    const std::size_t mask = slots_.size() - 1;
    std::size_t at = (reinterpret_cast<std::uintptr_t>(handle) * 0x9E3779B97F4A7C15U >> 32U) & mask;
    while (slots_[at].first && slots_[at].first != handle) at = (at + 1) & mask;
    return at;
  }

  void grow() {
    const std::vector<Slot> old =
        std::exchange(slots_, std::vector<Slot>(slots_.empty() ? 64 : slots_.size() * 2));
    for (const Slot& slot : old) {
      if (slot.first) slots_[position(slot.first)] = slot;
    }
  }

  std::vector<Slot> slots_;
  std::size_t size_ = 0;
};

}  // namespace kernmark
