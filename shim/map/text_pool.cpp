#include "map/text_pool.hpp"

namespace kernmark {

const Text* TextPool::intern(std::string_view characters) {
  if (characters.empty()) return nullptr;
  if (const Text* known = find(characters)) return known;
  auto* copy = static_cast<char*>(arena_.allocate(characters.size() + 1, 1));
  copy[characters.copy(copy, characters.size())] = '\0';
  const std::string_view stored{copy, characters.size()};
  return &texts_.try_emplace(stored, stored).first->second;
}

const Text* TextPool::find(std::string_view characters) const {
  const auto found = texts_.find(characters);
  return found == texts_.end() ? nullptr : &found->second;
}

const Scope* TextPool::child(const Scope* parent, const Text* name) {
  if (!name) return parent;
  return &scopes_.try_emplace({parent, name}, Scope{parent, name, depth_of(parent) + 1}).first->second;
}

const Scope* TextPool::join(const Scope* outer, const Scope* inner) {
  if (!outer || !inner) return outer ? outer : inner;
  return child(join(outer, inner->parent), inner->name);
}

}  // namespace kernmark
