#include "trace/trace.hpp"

#include <array>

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
  const std::optional<Mark> mark = mark_named(text);
  return mark ? std::optional(kind_of_mark(*mark)) : std::nullopt;
}

EventKind kind_of_mark(Mark mark) {
  return static_cast<EventKind>(static_cast<int>(EventKind::launch_mark) + static_cast<int>(mark));
}

}  // namespace kernmark
