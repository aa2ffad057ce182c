#pragma once

#include <cstddef>
#include <utility>
#include <vector>

namespace kernmark {

// A set of pointers, found by a hash and a test. With the hashes in the table, a look-up costs one cache miss
// where std::unordered_map's costs several, which slows the loading of a large map.
template <class Value>
class InternTable {
 public:
  // `make()` gives the value if none passes `is_it(value)`.
  template <class IsIt, class Make>
  Value* find_or_add(std::size_t hash, IsIt is_it, Make make) {
    if ((size_ + 1) * 4 > slots_.size() * 3) grow();
    Slot& slot = slots_[index_for(hash, is_it)];
    if (slot.value) return slot.value;
    slot = {hash, make()};
    ++size_;
    return slot.value;
  }

  template <class IsIt>
  const Value* find(std::size_t hash, IsIt is_it) const {
    return slots_.empty() ? nullptr : slots_[index_for(hash, is_it)].value;
  }

 private:
  struct Slot {
    std::size_t hash;
    Value* value;
  };

  template <class IsIt>
  std::size_t index_for(std::size_t hash, IsIt is_it) const {
    const std::size_t mask = slots_.size() - 1;
    std::size_t at = hash & mask;
    while (slots_[at].value && !(slots_[at].hash == hash && is_it(*slots_[at].value))) at = (at + 1) & mask;
    return at;
  }

  void grow() {
    const std::vector<Slot> old =
        std::exchange(slots_, std::vector<Slot>(slots_.empty() ? 64 : slots_.size() * 2));
    for (const Slot& slot : old) {
      if (slot.value) slots_[index_for(slot.hash, [](const Value&) { return false; })] = slot;
    }
  }

  std::vector<Slot> slots_;
  std::size_t size_ = 0;
};

}  // namespace kernmark
