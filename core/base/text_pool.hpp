#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string_view>

namespace kernmark {

// A string that exists once per pool, so that equal texts are equal pointers.
struct Text {
  std::string_view view;  // followed by a NUL
  // Lets whoever emits ranges find its own form of this text without a look-up.
  mutable std::atomic<const void*> emitter_cache{nullptr};

  explicit Text(std::string_view characters) : view(characters) {}
  const char* c_str() const { return view.data(); }
};

// A path of scope names, which exists once per pool. The empty path is null.
struct Scope {
  const Scope* parent;
  const Text* name;
  std::uint32_t depth;

  bool operator==(const Scope&) const = default;
};

inline std::string_view view_of(const Text* text) { return text ? text->view : std::string_view{}; }
inline std::uint32_t depth_of(const Scope* scope) { return scope ? scope->depth : 0; }

inline const Scope* common_prefix(const Scope* a, const Scope* b) {
  while (a != b) {
    if (!a || !b) return nullptr;
    if (a->depth >= b->depth) {
      a = a->parent;
    } else {
      b = b->parent;
    }
  }
  return a;
}

// Owns texts and scopes. They never move or change, so reading them needs no lock; adding does.
class TextPool {
 public:
  TextPool();
  ~TextPool();

  // The empty string is null.
  const Text* intern(std::string_view characters);
  const Scope* child(const Scope* parent, const Text* name);
  // The path `outer`, then the path `inner`.
  const Scope* join(const Scope* outer, const Scope* inner);

 private:
  struct Tables;
  std::unique_ptr<Tables> tables_;
};

}  // namespace kernmark
