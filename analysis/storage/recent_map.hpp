#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <utility>

namespace kernmark {

// A map that forgets a key once `kKept` or more other keys have been used since its last use.
template <class Key, class Value, std::size_t kKept = 1 << 16>
class RecentMap {
 public:
  // `make()` gives the value of a key that is not known.
  template <class Make>
  Value find_or_add(const Key& key, Make make) {
    if (const auto known = newer_.find(key); known != newer_.end()) return known->second;
    const auto known = older_.find(key);
    const Value value = known != older_.end() ? known->second : make();
    if (newer_.size() == kKept) {
      std::swap(newer_, older_);
      newer_.clear();
    }
    return newer_[key] = value;
  }

 private:
  boost::unordered_flat_map<Key, Value> newer_;
  boost::unordered_flat_map<Key, Value> older_;
};

}  // namespace kernmark
