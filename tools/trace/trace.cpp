#include "trace/trace.hpp"

#include <algorithm>
#include <array>

#include "ranges/marks.hpp"

namespace kernmark {

std::string copy_name(int direction) {
  constexpr std::array<std::string_view, 14> kDirections{
      "",      " HtoD", " DtoH", " HtoA", " AtoH",          " AtoA",          " AtoD",
      " DtoA", " DtoD", " HtoH", " PtoP", " HtoD, unified", " DtoH, unified", " DtoD, unified"};
  const auto index = static_cast<std::size_t>(direction);
  return "[memcpy" + std::string(index < kDirections.size() ? kDirections[index] : "") + "]";
}

std::optional<EventKind> kind_of_range(std::int64_t category) {
  if (category < 1 || category > static_cast<int>(Level::kernel)) return std::nullopt;
  return static_cast<EventKind>(category);
}

std::optional<EventKind> kind_of_mark(std::string_view text) {
  const auto* found = std::find(kMarkTexts.begin(), kMarkTexts.end(), text);
  if (found == kMarkTexts.end()) return std::nullopt;
  return static_cast<EventKind>(static_cast<int>(EventKind::launch_mark) + (found - kMarkTexts.begin()));
}

}  // namespace kernmark
