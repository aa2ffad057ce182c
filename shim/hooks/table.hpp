#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace kernmark {

enum class Streams : std::uint8_t { any, legacy, per_thread };

// The newest CUDA version whose signatures list.hpp was checked against.
inline constexpr int kNewestKnownCuda = 13050;

// How many different real functions one hook can wrap: layered drivers and several runtimes each
// bring their own.
inline constexpr std::size_t kSlotsPerHook = 8;

// The real function that an export stands for when code in [begin, end) calls it.
struct LinkedTarget {
  std::uintptr_t begin;
  std::uintptr_t end;
  std::atomic<void*> real;  // null once a dlclose has made it doubtful
  LinkedTarget* next;
};

// Constant-initialised, since dlsym may be called before any constructor.
struct Hook {
  const char* symbol;
  const char* base_name;
  int since;
  Streams streams;
  void* (*wrapper_in_slot)(std::size_t slot);
  std::array<std::atomic<void*>, kSlotsPerHook> real_in_slot{};
  std::atomic<LinkedTarget*> linked{nullptr};
};

// Null for a name that is not hooked. Safe before a sanitizer's runtime has started.
Hook* find_hook(const char* symbol) noexcept;
// The hook for what cuGetProcAddress gives, or null.
Hook* find_hook(const char* base_name, int version, Streams streams) noexcept;

// A function that does the hook's work around `real`; `real` itself if all slots are taken.
void* wrap(Hook& hook, void* real) noexcept;

void invalidate_linked_targets() noexcept;

}  // namespace kernmark
