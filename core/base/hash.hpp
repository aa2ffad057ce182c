#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>
#include <tuple>

namespace kernmark {

// Never 0, which stands for none, and fit for SQLite, whose integers are signed.
constexpr std::uint64_t id_from_hash(std::uint64_t hash) { return hash >> 1U | 1U; }

// For keys that are tuples of pointers and numbers, or that give one with `fields()`.
struct FieldHash {
  template <class... Fields>
  std::size_t operator()(const std::tuple<Fields...>& fields) const {
    const auto words = std::apply(
        [](const auto&... each) { return std::array{std::hash<std::decay_t<decltype(each)>>{}(each)...}; },
        fields);
    return std::hash<std::string_view>{}({reinterpret_cast<const char*>(words.data()), sizeof words});
  }

  std::size_t operator()(const auto& key) const { return (*this)(key.fields()); }
};

}  // namespace kernmark
