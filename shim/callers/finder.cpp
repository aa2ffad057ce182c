// Walks a thread's stack at each launch, and names it when it is first seen.
#include <pthread.h>

#include <boost/unordered/unordered_flat_map.hpp>
#include <span>
#include <utility>

#include "core/base/checksum.hpp"
#include "core/base/hash.hpp"
#include "core/base/messages.hpp"
#include "core/base/printable.hpp"
#include "core/symbols/call_path.hpp"
#include "shim/callers/call_target.hpp"
#include "shim/callers/loaded_code.hpp"
#include "shim/sources/callers.hpp"

namespace kernmark::callers {
namespace {

// A recursion that branches has a new stack for nearly every launch.
constexpr std::size_t kMostRememberedStacks = 1U << 16U;

StackBounds bounds_of_this_thread() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {};
  void* low = nullptr;
  std::size_t size = 0;
  pthread_attr_getstack(&attributes, &low, &size);
  pthread_attr_destroy(&attributes);
  return {reinterpret_cast<std::uintptr_t>(low), reinterpret_cast<std::uintptr_t>(low) + size};
}

std::vector<StackEntry> entries_of(const PythonFrames& python) {
  std::vector<StackEntry> all;
  python.visit(
      [](void* context, std::string_view function, std::string_view file, int line) {
        static_cast<decltype(all)*>(context)->push_back(
            {.function = std::string(function),
             .file = std::string(file),
             .line = static_cast<std::uint32_t>(std::max(line, 0))});
      },
      &all);
  std::vector<StackEntry> folded;
  for (; !all.empty(); all.pop_back()) append_folded(folded, std::move(all.back()));
  return folded;
}

// A library's function may have jumped to another, as cufftExecC2C does, and is then gone from the stack. The
// program's call instruction still tells which it was.
std::uintptr_t entry_point(std::uintptr_t call, std::uintptr_t in_library) {
  const std::uintptr_t target = call == 0 ? 0 : target_of_call_before(call + 1);
  if (!are_in_one_object(in_library, target)) return in_library;
  const std::string name = function_at(target);
  const bool is_start = name != function_at(target - 1);
  return is_start && is_library_function(name) ? target : in_library;
}

// It stops at the first frame of CUDA or a library, so their symbols are seldom read.
void add_native_entries(std::span<const std::uintptr_t> calls, std::vector<StackEntry>& entries) {
  std::vector<std::uintptr_t> folded;
  for (auto call = calls.rbegin(); call != calls.rend(); ++call) append_folded(folded, *call);
  std::uintptr_t previous = 0;
  for (const std::uintptr_t call : folded) {
    const std::uintptr_t outer_call = std::exchange(previous, call);
    std::optional<StackEntry> entry = entry_at(call);
    const CodeRole of_object = entry ? role_of(*entry) : CodeRole::hidden;
    if (of_object == CodeRole::runtime) return;
    if (of_object == CodeRole::hidden) continue;
    entry->function = function_at(call);
    const CodeRole role = role_of(*entry);
    if (const std::uintptr_t called = role == CodeRole::library ? entry_point(outer_call, call) : call;
        called != call) {
      entry->offset += called - call;
      entry->function = function_at(called);
    }
    entries.push_back(std::move(*entry));
    if (role != CodeRole::program && role != CodeRole::hidden) return;
  }
}

class Finder : public CallerFinder {
 public:
  explicit Finder(const CallerServices& services) : services_(services) {}

  KnownStack find(const Text* kernel, const PythonFrames* python, std::uint64_t epoch) noexcept override {
    // Asking for it gives this function a frame pointer, and the caller's registers lie just above that.
    const auto* frame = static_cast<const std::uintptr_t*>(__builtin_frame_address(0));
    const Registers start{frame[1], reinterpret_cast<std::uintptr_t>(frame + 2), frame[0]};
    try {
      if (epoch_ != epoch || python_ != python) start_afresh(epoch, python);
      const std::uint64_t python_hash = python ? python->hash() : 0;
      walk(start, python_hash != 0);
      const std::string_view bytes(reinterpret_cast<const char*>(calls_.data()),
                                   calls_.size() * sizeof calls_[0]);
      const Key key{content_hash(bytes), python_hash, kernel};
      if (const auto known = stacks_.find(key); known != stacks_.end()) return known->second;
      if (stacks_.size() == kMostRememberedStacks) stacks_.clear();
      return stacks_.emplace(key, name_stack(kernel, python_hash != 0)).first->second;
    } catch (const std::exception&) {
      say_hook_failed();
      return {};
    }
  }

 private:
  using Key = std::tuple<std::uint64_t, std::uint64_t, const Text*>;
  struct Instruction {
    UnwindRule rule;
    bool is_in_interpreter;
  };

  void start_afresh(std::uint64_t epoch, const PythonFrames* python) {
    epoch_ = epoch;
    python_ = python;
    instructions_.clear();
    stacks_.clear();
  }

  // Python's own frames take the place of the interpreter's, and of all that lies outside it.
  void walk(Registers registers, bool ends_at_interpreter) {
    calls_.clear();
    // The size of a coroutine's own stack is not known.
    if (!thread_stack_.word_at(registers.stack_pointer)) return;
    const StackBounds used{registers.stack_pointer, thread_stack_.high};
    for (bool goes_on = true; goes_on;) {
      // A call that never returns may be its function's last instruction.
      const std::uintptr_t call = registers.return_address - 1;
      const auto known = instructions_.find(call);
      const Instruction& instruction = known != instructions_.end() ? known->second : learn(call);
      if (instruction.rule.is_entry_point() || (ends_at_interpreter && instruction.is_in_interpreter)) return;
      calls_.push_back(call);
      goes_on = instruction.rule.step(registers, used);
    }
  }

  [[gnu::noinline]] const Instruction& learn(std::uintptr_t call) {
    const bool is_in_interpreter =
        python_ && are_in_one_object(call, reinterpret_cast<std::uintptr_t>(python_->interpreter));
    return instructions_.emplace(call, Instruction{rule_at(call), is_in_interpreter}).first->second;
  }

  [[gnu::noinline]] KnownStack name_stack(const Text* kernel, bool has_python) {
    CallStack stack{.kernel = std::string(view_of(kernel))};
    if (has_python) stack.entries = entries_of(*python_);
    add_native_entries(calls_, stack.entries);
    const CallPath path = call_path(stack);
    if (path.callers.empty() && path.library_call.empty()) return {};

    const std::string text = encode_call_stack(stack);
    KnownStack known{id_from_hash(content_hash(text))};
    for (const std::string& name : path.callers)
      known.callers = services_.caller_frame(known.callers, valid_utf8(name));
    known.with_library_call = path.library_call.empty()
                                  ? known.callers
                                  : services_.caller_frame(known.callers, valid_utf8(path.library_call));
    services_.publish(known.id, text);
    return known;
  }

  const CallerServices& services_;
  const StackBounds thread_stack_ = bounds_of_this_thread();
  std::uint64_t epoch_ = 0;
  const PythonFrames* python_ = nullptr;
  std::vector<std::uintptr_t> calls_;  // the innermost first
  boost::unordered_flat_map<std::uintptr_t, Instruction> instructions_;
  boost::unordered_flat_map<Key, KnownStack> stacks_;
};

}  // namespace

extern "C" [[gnu::visibility("default")]] CallerFinder* kernmark_make_caller_finder(
    const CallerServices* services) noexcept {
  return new (std::nothrow) Finder(*services);
}

}  // namespace kernmark::callers
