// Steps from one native frame to its caller, on x86-64, by the tables that exceptions use.
//
// libunwind is as fast, but it never empties its cache of rules when a library is unloaded, and then follows
// a stale rule to a wrong caller or into unmapped memory. So libdw reads the tables, and the cache is ours.
#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <optional>

namespace kernmark::callers {

struct Registers {
  std::uintptr_t return_address;
  std::uintptr_t stack_pointer;
  std::uintptr_t frame_pointer;
};

// The part of a thread's stack that is in use. Nothing outside it is ever read.
struct StackBounds {
  std::uintptr_t low;
  std::uintptr_t high;

  // Null if the address is not in it.
  const std::uintptr_t* word_at(std::uintptr_t address) const {
    const bool is_inside = address >= low && address < high && address % sizeof(std::uintptr_t) == 0;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return is_inside ? reinterpret_cast<const std::uintptr_t*>(address) : nullptr;
  }
};

// Where the caller's registers are, at one instruction.
class UnwindRule {
 public:
  // For code that has no tables, such as a JIT's. The stack ends there.
  UnwindRule() = default;
  UnwindRule(Dwarf_CFI* tables, std::uint64_t address);

  // The tables say that nothing has called this function: it starts the process or a thread.
  bool is_entry_point() const { return is_entry_point_; }

  // False if there is no caller, or it cannot be found. A function may have asked a sanitizer to guard the
  // slots.
  [[gnu::no_sanitize_address]] bool step(Registers& registers, const StackBounds& stack) const {
    if (!is_known_) return false;
    std::uintptr_t frame =
        (is_from_frame_pointer_ ? registers.frame_pointer : registers.stack_pointer) + offset_;
    if (is_indirect_) {
      if (!stack.word_at(frame)) return false;
      frame = *stack.word_at(frame);
    }
    const std::uintptr_t* return_address = stack.word_at(frame - sizeof frame);
    if (frame <= registers.stack_pointer || !return_address) return false;
    if (saved_ != Saved::nowhere) {
      const std::uintptr_t* saved =
          stack.word_at((saved_ == Saved::in_frame ? frame : registers.frame_pointer) + saved_offset_);
      if (!saved) return false;
      registers.frame_pointer = *saved;
    }
    registers.return_address = *return_address;
    registers.stack_pointer = frame;
    return true;
  }

 private:
  // Where the caller's frame pointer is.
  enum class Saved : std::uint8_t { nowhere, in_frame, at_frame_pointer };

  bool read_frame_address(Dwarf_Frame* row);
  bool read_frame_pointer(Dwarf_Frame* row);

  std::int32_t offset_ = 0;
  std::int32_t saved_offset_ = 0;
  Saved saved_ = Saved::nowhere;
  bool is_known_ = false;
  bool is_entry_point_ = false;
  bool is_from_frame_pointer_ = false;
  bool is_indirect_ = false;  // as in a function that aligns its stack
};

}  // namespace kernmark::callers
