#include "core/base/text_pool.hpp"

#include <boost/unordered/unordered_flat_set.hpp>
#include <memory_resource>

namespace kernmark {
namespace {

// The hash is kept beside the pointer, so that a table can grow without reading every value again.
template <class Value>
struct Hashed {
  std::size_t hash;
  const Value* value;

  friend std::size_t hash_value(const Hashed& entry) { return entry.hash; }
};

bool operator==(const Hashed<Text>& a, const Hashed<Text>& b) { return a.value->view == b.value->view; }
bool operator==(const Hashed<Scope>& a, const Hashed<Scope>& b) { return *a.value == *b.value; }

}  // namespace

struct TextPool::Tables {
  std::pmr::monotonic_buffer_resource arena;
  boost::unordered_flat_set<Hashed<Text>> texts;
  boost::unordered_flat_set<Hashed<Scope>> scopes;
};

TextPool::TextPool() : tables_(std::make_unique<Tables>()) {}
TextPool::~TextPool() = default;

const Text* TextPool::intern(std::string_view characters) {
  if (characters.empty()) return nullptr;
  const Text wanted(characters);
  const std::size_t hash = std::hash<std::string_view>{}(characters);
  if (const auto known = tables_->texts.find({hash, &wanted}); known != tables_->texts.end())
    return known->value;
  void* place = tables_->arena.allocate(sizeof(Text) + characters.size() + 1, alignof(Text));
  char* copy = static_cast<char*>(place) + sizeof(Text);
  copy[characters.copy(copy, characters.size())] = '\0';
  return tables_->texts.insert({hash, new (place) Text({copy, characters.size()})}).first->value;
}

const Scope* TextPool::child(const Scope* parent, const Text* name) {
  if (!name) return parent;
  const Scope wanted{parent, name, depth_of(parent) + 1};
  const std::size_t hash = boost::hash_value(std::pair(parent, name));
  if (const auto known = tables_->scopes.find({hash, &wanted}); known != tables_->scopes.end())
    return known->value;
  void* place = tables_->arena.allocate(sizeof(Scope), alignof(Scope));
  return tables_->scopes.insert({hash, new (place) Scope(wanted)}).first->value;
}

const Scope* TextPool::join(const Scope* outer, const Scope* inner) {
  if (!outer || !inner) return outer ? outer : inner;
  return child(join(outer, inner->parent), inner->name);
}

}  // namespace kernmark
