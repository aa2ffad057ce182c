#pragma once

#include <algorithm>
#include <vector>

namespace kernmark {

// By the nearest rank. There must be a value.
template <class Value>
Value at_percent(std::vector<Value> values, std::size_t percent) {
  std::ranges::sort(values);
  return values[(values.size() * percent + 99) / 100 - 1];
}

}  // namespace kernmark
