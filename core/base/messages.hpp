#pragma once

#include <string_view>

namespace kernmark {

// Writes one line to stderr, prefixed "kernmark: ", without touching the program's stdio.
void say(std::string_view message);

// For `catch (...)` in a hook: reports the first failure of all, and allocates nothing.
void say_hook_failed() noexcept;

}  // namespace kernmark
