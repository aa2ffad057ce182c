#pragma once

#include <unordered_set>

#include "core/base/hash.hpp"

namespace kernmark {

// What TextPool is for strings: each value exists once, so equal values are equal pointers.
template <class Value>
class ValuePool {
 public:
  const Value* intern(const Value& value) { return &*values_.insert(value).first; }

 private:
  std::unordered_set<Value, FieldHash> values_;
};

}  // namespace kernmark
