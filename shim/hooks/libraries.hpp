// The hook on cuBLAS's and cuDNN's public calls. These libraries hold stripped copies of the runtime, so
// only a range that is open before their call encloses the launch that nsys records.
#pragma once

#include <cstdint>

#include "shim/hooks/driver.hpp"

namespace kernmark {

// Every parameter of these functions is an integer or a pointer, which the calling conventions pass as one
// word.
template <class... Words>
CUresult open_range_and_call(Real<Words...> real, Words... arguments) {
  // Before the first launch, no program can be in progress.
  if (Session::running())
    with_thread_state([](ThreadState& thread, const void*) { thread.expect_library_launches(); }, nullptr);
  return real(arguments...);
}

template <std::size_t Missing, class... Words>
constexpr auto with_words() {
  if constexpr (Missing == 0) {
    return &open_range_and_call<Words...>;
  } else {
    return with_words<Missing - 1, std::uintptr_t, Words...>();
  }
}

template <std::size_t Parameters>
inline constexpr auto library_call = with_words<Parameters>();

}  // namespace kernmark
