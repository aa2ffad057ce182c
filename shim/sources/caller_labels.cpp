#include "shim/sources/caller_labels.hpp"

namespace kernmark {
namespace {

constexpr CallerServices kCallerServices{
    .caller_frame =
        [](const Scope* parent, std::string_view name) {
          Session& session = *Session::running();
          return session.child(parent, session.intern(name), FrameKind::caller);
        },
    .publish =
        [](SiteId id, std::string_view stack) {
          Session::running()->publish({id, {}, stack});
        },
};

// It needs the session's lock, and is never destroyed.
std::unordered_map<SiteId, const Text*>& stacks_of_allocations() {
  static auto* const stacks = new std::unordered_map<SiteId, const Text*>;
  return *stacks;
}

constexpr CallerServices kServicesForAllocations{
    .caller_frame = kCallerServices.caller_frame,
    .publish =
        [](SiteId id, std::string_view stack) {
          const Text* text = Session::running()->intern(stack);
          const auto lock = lock_session();
          stacks_of_allocations()[id] = text;
        },
};

KnownStack find_with(std::unique_ptr<CallerFinder>& finder, const CallerServices& services,
                     const Text* kernel) {
  if (!finder) {
    MakeCallerFinder* make = load_callers_library();
    finder.reset(make ? make(&services) : nullptr);
    if (!finder) return {};
  }
  return finder->find(kernel, python_frames.load(std::memory_order_acquire),
                      cache_epoch.load(std::memory_order_acquire));
}

}  // namespace

extern "C" [[gnu::visibility("default")]] void kernmark_use_python_frames(const PythonFrames* frames) {
  python_frames.store(frames, std::memory_order_release);
}

KnownStack CallerLabels::find(const Text* kernel) { return find_with(of_launches_, kCallerServices, kernel); }

const Text* CallerLabels::find_for_allocation() {
  const SiteId id = find_with(of_allocations_, kServicesForAllocations, nullptr).id;
  const auto lock = lock_session();
  return stacks_of_allocations()[id];
}

}  // namespace kernmark
