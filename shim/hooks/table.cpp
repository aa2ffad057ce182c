#include "shim/hooks/table.hpp"

#include <utility>

#include "core/base/guarded.hpp"
#include "shim/hooks/assembly.hpp"
#include "shim/hooks/driver.hpp"
#include "shim/hooks/graph.hpp"
#include "shim/hooks/libraries.hpp"
#include "shim/hooks/list.hpp"
#include "shim/hooks/loader.hpp"
#include "shim/hooks/memory.hpp"
#include "shim/hooks/recorder.hpp"
#include "shim/hooks/runtime.hpp"

namespace kernmark {
namespace {

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
enum HookIndex : std::size_t {
#define KERNMARK_INDEX(symbol, ...) index_of_##symbol,
  KERNMARK_HOOKS(KERNMARK_INDEX) kHookCount
};

#define KERNMARK_SYMBOL(symbol, ...) #symbol,
constexpr std::array<std::string_view, kHookCount> kSymbols{KERNMARK_HOOKS(KERNMARK_SYMBOL)};

extern Hook hooks[kHookCount];

[[gnu::noinline]] void* resolve_linked(Hook& hook, const void* caller) noexcept {
  void* real = nullptr;
  guarded([&] {
    const LoadedCode code = code_at(caller);
    real = definition_for_caller(code, hook.symbol);
    LinkedTarget* head = hook.linked.load(std::memory_order_acquire);
    for (LinkedTarget* target = head; target; target = target->next) {
      if (target->begin == code.begin && target->end == code.end) return target->real.store(real);
    }
    auto* added = new LinkedTarget{code.begin, code.end, real, head};
    while (!hook.linked.compare_exchange_weak(added->next, added)) {
    }
  });
  return real;
}

inline void* linked_target(Hook& hook, const void* caller) noexcept {
  const auto address = reinterpret_cast<std::uintptr_t>(caller);
  for (const LinkedTarget* target = hook.linked.load(std::memory_order_acquire); target;
       target = target->next) {
    if (address < target->begin || address >= target->end) continue;
    if (void* real = target->real.load(std::memory_order_relaxed)) return real;
  }
  return nullptr;
}

// An argument for a wrapper's next step. With their signatures all alike, those steps are jumps, and a
// launch's eleven arguments stay where they are.
[[gnu::tls_model("initial-exec")]] constinit thread_local const void* handed_on = nullptr;

template <HookIndex Index, auto Behaviour>
struct Wrappers;

template <HookIndex Index, class... Arguments,
          CUresult (*Behaviour)(CUresult (*)(Arguments...), Arguments...)>
struct Wrappers<Index, Behaviour> {
  using Function = CUresult (*)(Arguments...);

  // The recorder also runs where the shim makes no ranges.
  static bool only_forwards() {
    constexpr bool kIsForRanges =
        !kSymbols[Index].starts_with("cupti") && !kSymbols[Index].starts_with("cuProfiler");
    return kIsForRanges && forward_only.load(std::memory_order_relaxed);
  }

  [[gnu::noinline, gnu::flatten]] static CUresult behave(Arguments... arguments) {
    return Behaviour(reinterpret_cast<Function>(const_cast<void*>(handed_on)), arguments...);
  }

  [[gnu::noinline]] static CUresult resolve_and_call(Arguments... arguments) {
    void* real = resolve_linked(hooks[Index], handed_on);
    // The runtime's "symbol not found" has the same number as the driver's.
    return real ? call(real, arguments...) : CUDA_ERROR_NOT_FOUND;
  }

  static CUresult call(void* real, Arguments... arguments) {
    if (only_forwards()) return reinterpret_cast<Function>(real)(arguments...);
    handed_on = real;
    return behave(arguments...);
  }

  // The export jumps here.
  [[gnu::flatten]] static CUresult linked(Arguments... arguments) {
    const void* caller = __builtin_return_address(0);
    void* real = linked_target(hooks[Index], caller);
    if (real) return call(real, arguments...);
    handed_on = caller;
    return resolve_and_call(arguments...);
  }

  template <std::size_t Slot>
  [[gnu::flatten]] static CUresult looked_up(Arguments... arguments) {
    return call(hooks[Index].real_in_slot[Slot].load(std::memory_order_relaxed), arguments...);
  }

  static void* in_slot(std::size_t slot) {
    return [slot]<std::size_t... Slots>(std::index_sequence<Slots...>) {
      return reinterpret_cast<void*>(std::array{&looked_up<Slots>...}[slot]);
    }
    (std::make_index_sequence<kSlotsPerHook>{});
  }
};

#define KERNMARK_ENTRY(symbol, base, since, streams, behaviour) \
  {#symbol, base, since, Streams::streams, Wrappers<index_of_##symbol, behaviour>::in_slot},
constinit Hook hooks[kHookCount] = {KERNMARK_HOOKS(KERNMARK_ENTRY)};

// strcmp may be a sanitizer's interceptor that is not ready yet.
KERNMARK_BEFORE_SANITIZERS bool same_name(const char* a, const char* b) noexcept {
  while (*a != '\0' && *a == *b) ++a, ++b;
  return *a == *b;
}

}  // namespace

#define KERNMARK_EXPORT(symbol, base, since, streams, behaviour)                   \
  extern "C" [[gnu::used, gnu::visibility("hidden")]] const auto linked_##symbol = \
      &Wrappers<index_of_##symbol, behaviour>::linked;                             \
  KERNMARK_EXPORT_JUMP(#symbol, "linked_" #symbol)
KERNMARK_HOOKS(KERNMARK_EXPORT)
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

KERNMARK_BEFORE_SANITIZERS Hook* find_hook(const char* symbol) noexcept {
  if (symbol[0] != '_' && (symbol[0] != 'c' || symbol[1] != 'u')) return nullptr;
  for (Hook& hook : hooks) {
    if (same_name(hook.symbol, symbol)) return &hook;
  }
  return nullptr;
}

Hook* find_hook(const char* base_name, int version, Streams streams) noexcept {
  Hook* newest = nullptr;
  for (Hook& hook : hooks) {
    const bool fits =
        hook.since > 0 && hook.since <= version && (hook.streams == Streams::any || hook.streams == streams);
    if (fits && same_name(hook.base_name, base_name) && (!newest || hook.since > newest->since))
      newest = &hook;
  }
  return newest;
}

void* wrap(Hook& hook, void* real) noexcept {
  if (is_in_shim(real)) return real;
  for (std::size_t slot = 0; slot < kSlotsPerHook; ++slot) {
    void* taken = nullptr;
    if (hook.real_in_slot[slot].compare_exchange_strong(taken, real) || taken == real) {
      return hook.wrapper_in_slot(slot);
    }
  }
  return real;
}

void invalidate_linked_targets() noexcept {
  for (Hook& hook : hooks) {
    for (LinkedTarget* target = hook.linked.load(); target; target = target->next)
      target->real.store(nullptr);
  }
}

}  // namespace kernmark
