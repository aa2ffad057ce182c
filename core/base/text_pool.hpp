#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

namespace kernmark {

// A string that exists once per pool, so that equal texts are equal pointers.
struct Text {
  std::string_view view;  // followed by a NUL
  // Lets whoever emits ranges find its own form of this text without a look-up.
  mutable std::atomic<const void*> emitter_cache{nullptr};

  explicit Text(std::string_view characters) : view(characters) {}
  const char* c_str() const { return view.data(); }
};

// The first six are the C API's kernmark_frame_kind, and traces store them, so their numbers are fixed. A
// `caller` is a function that the shim has found on the stack. Its range can outlast the call.
enum class FrameKind : std::uint8_t { user = 1, program, phase, module, op, function, app_range, caller };

// The application names these itself, and may number them.
constexpr bool is_applications(FrameKind kind) {
  return kind == FrameKind::app_range || kind == FrameKind::user;
}

constexpr std::string_view kind_name(FrameKind kind) {
  switch (kind) {
    case FrameKind::user:
      return "user";
    case FrameKind::program:
      return "program";
    case FrameKind::phase:
      return "phase";
    case FrameKind::module:
      return "module";
    case FrameKind::op:
      return "op";
    case FrameKind::function:
    case FrameKind::caller:
      return "function";
    case FrameKind::app_range:
      break;
  }
  return "app_range";
}

// One element of a launch's label, such as the module "mlp", together with the frames around it. A frame
// exists once per pool, so it also stands for the whole path from the root, and equal paths are equal
// pointers. The empty path is null.
struct Frame {
  const Frame* parent;
  const Text* name;
  std::uint32_t depth;
  FrameKind kind = FrameKind::module;

  bool operator==(const Frame&) const = default;
};

// A path that holds only what the `scope` level shows: users' scopes, modules and functions.
using Scope = Frame;

inline std::string_view view_of(const Text* text) { return text ? text->view : std::string_view{}; }
inline std::uint32_t depth_of(const Frame* frame) { return frame ? frame->depth : 0; }

// Null if the path has no frame of that kind.
inline const Text* innermost_name(const Frame* path, FrameKind kind) {
  while (path && path->kind != kind) path = path->parent;
  return path ? path->name : nullptr;
}

inline const Frame* common_prefix(const Frame* a, const Frame* b) {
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

// Outermost first.
inline std::vector<const Frame*> frames_in(const Frame* path) {
  std::vector<const Frame*> frames(depth_of(path));
  for (; path; path = path->parent) frames[path->depth - 1] = path;
  return frames;
}

// Owns texts and frames. They never move or change, so reading them needs no lock; adding does.
class TextPool {
 public:
  TextPool();
  ~TextPool();

  // The empty string is null.
  const Text* intern(std::string_view characters);
  const Frame* child(const Frame* parent, const Text* name, FrameKind kind = FrameKind::module);
  // The path `outer`, then the path `inner`.
  const Frame* join(const Frame* outer, const Frame* inner);

 private:
  struct Tables;
  std::unique_ptr<Tables> tables_;
};

}  // namespace kernmark
