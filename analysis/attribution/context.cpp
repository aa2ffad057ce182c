#include "analysis/attribution/context.hpp"

namespace kernmark {

const Frame* frame_of(const Context& context, TextPool& pool) {
  const Frame* path = context.application_ranges;
  const auto append = [&](const Text* name, FrameKind kind) {
    if (name) path = pool.child(path, name, kind);
  };
  const std::vector<const Frame*> scopes = frames_in(context.label.scope);
  auto scope = scopes.begin();
  for (; scope != scopes.end() && (*scope)->kind == FrameKind::user; ++scope)
    append((*scope)->name, FrameKind::user);
  append(context.label.program, FrameKind::program);
  append(context.label.phase, FrameKind::phase);
  for (; scope != scopes.end(); ++scope) append((*scope)->name, (*scope)->kind);
  append(context.label.buffer, FrameKind::op);
  return path;
}

}  // namespace kernmark
