// The typed API: module=NAME { ... } and so on for each kind of frame, save ... restore { ... }, and
// end_step.
#include <kernmark/frame.hpp>
#include <optional>

#include "puppet.hpp"

namespace puppet {
namespace {

using Text = const std::string&;

std::optional<kernmark::SavedPath> saved;

Command in_frame(kernmark_frame_kind kind) {
  return [kind](Text name, Words block) {
    thread_local std::map<std::pair<int, std::string>, kernmark::FrameHandle> made;
    const kernmark::FrameGuard guard(made.try_emplace({kind, name}, kind, name).first->second);
    run(block);
  };
}

void in_saved_path(Text /*unused*/, Words block) {
  if (!saved) std::abort();
  const kernmark::FrameGuard guard(*saved);
  run(block);
}

}  // namespace

Commands frame_commands() {
  return {
      {"user", in_frame(KERNMARK_FRAME_USER)},
      {"program_frame", in_frame(KERNMARK_FRAME_PROGRAM)},
      {"phase", in_frame(KERNMARK_FRAME_PHASE)},
      {"module", in_frame(KERNMARK_FRAME_MODULE)},
      {"op", in_frame(KERNMARK_FRAME_OP)},
      {"function", in_frame(KERNMARK_FRAME_FUNCTION)},
      {"no_kind", in_frame(static_cast<kernmark_frame_kind>(7))},
      {"leave", [](Text, Words) { kernmark_frame_leave(); }},
      {"save", [](Text, Words) { saved = kernmark::SavedPath::current(); }},
      {"restore", in_saved_path},
      {"end_step", [](Text, Words) { kernmark::step(); }},
  };
}

}  // namespace puppet
