#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>

#include "core/map/model.hpp"

namespace kernmark {

inline constexpr std::size_t kMaxMapBytes = std::size_t{512} << 20;
inline constexpr std::size_t kMaxJsonDepth = 64;
inline constexpr std::size_t kMaxScopeDepth = 256;
inline constexpr std::size_t kMaxTextBytes = std::size_t{1} << 20;

// The message reads "FILE:LINE:COLUMN: cause", or "FILE: cause" where there is no position.
class MapError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Throws MapError. `file` is only used in messages.
Map parse_map(const std::string& content, const std::string& file, TextPool& pool,
              Attributes attributes = Attributes::skip);

}  // namespace kernmark
