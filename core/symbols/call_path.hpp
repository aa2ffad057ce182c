// Which functions of a call stack say where a launch came from. The shim and the report use the same rules,
// the report with inlined functions added.
#pragma once

#include <algorithm>

#include "core/formats/call_stack.hpp"

namespace kernmark {

enum class CodeRole : std::uint8_t {
  program,
  hidden,   // start-up code, thread pools, the interpreter and standard libraries
  stub,     // what nvcc puts between `<<<>>>` and the runtime
  runtime,  // CUDA itself
  library,  // such as cuFFT or Thrust
};

// Of a short name, such as "thrust::sort".
bool is_library_function(const std::string& name);

// Of a native entry. One that has no function yet is judged by its object alone.
CodeRole role_of(const StackEntry& entry);

struct CallPath {
  std::vector<std::string> callers;  // outermost first
  std::string library_call;          // empty if the program launched the kernel itself
  // Of the innermost caller. The file is empty if it is not known.
  std::string file;
  std::uint32_t line = 0;
};

CallPath call_path(const CallStack& stack);

// Appends an item, unless the list has it already: then all that came after it is dropped. This folds
// recursion.
template <class Item>
void append_folded(std::vector<Item>& list, Item item) {
  list.erase(std::ranges::find(list, item), list.end());
  list.push_back(std::move(item));
}

}  // namespace kernmark
