#include "core/base/text_pool.hpp"

namespace kernmark {

const Text* TextPool::intern(std::string_view characters) {
  if (characters.empty()) return nullptr;
  return texts_.find_or_add(
      std::hash<std::string_view>{}(characters), [&](const Text& text) { return text.view == characters; },
      [&] {
        void* place = arena_.allocate(sizeof(Text) + characters.size() + 1, alignof(Text));
        char* copy = static_cast<char*>(place) + sizeof(Text);
        copy[characters.copy(copy, characters.size())] = '\0';
        return new (place) Text({copy, characters.size()});
      });
}

const Scope* TextPool::child(const Scope* parent, const Text* name) {
  if (!name) return parent;
  constexpr std::size_t kMixer = 0x9E3779B97F4A7C15U;
  const std::size_t hash =
      (std::hash<const void*>{}(parent)*kMixer + std::hash<const void*>{}(name)) * kMixer;
  return scopes_.find_or_add(
      hash >> 32U, [&](const Scope& scope) { return scope.parent == parent && scope.name == name; },
      [&] {
        return new (arena_.allocate(sizeof(Scope), alignof(Scope))) Scope{parent, name, depth_of(parent) + 1};
      });
}

const Scope* TextPool::join(const Scope* outer, const Scope* inner) {
  if (!outer || !inner) return outer ? outer : inner;
  return child(join(outer, inner->parent), inner->name);
}

}  // namespace kernmark
