#include "shim/callers/unwind_rule.hpp"

#include <dwarf.h>

#include <array>
#include <cstdlib>
#include <memory>
#include <span>

namespace kernmark::callers {
namespace {

// DWARF's numbers for the registers.
constexpr int kFramePointer = 6;
constexpr int kStackPointer = 7;
constexpr int kReturnAddress = 16;

// Where a register of the caller's is. It is empty if that is nowhere, or still in the register.
class Location {
 public:
  Location(Dwarf_Frame* row, int number) {
    Dwarf_Op* first = nullptr;
    std::size_t count = 0;
    if (dwarf_frame_register(row, number, room_.data(), &first, &count) == 0) steps_ = {first, count};
  }
  Location(const Location&) = delete;
  Location& operator=(const Location&) = delete;

  bool empty() const { return steps_.empty(); }
  // If it is the frame's address, then one operation of this kind.
  std::optional<std::int32_t> operand_of(unsigned atom) const {
    if (steps_.size() != 2 || steps_[0].atom != DW_OP_call_frame_cfa || steps_[1].atom != atom)
      return std::nullopt;
    return static_cast<std::int32_t>(steps_[1].number);
  }

 private:
  std::array<Dwarf_Op, 3> room_{};
  std::span<const Dwarf_Op> steps_;
};

}  // namespace

UnwindRule::UnwindRule(Dwarf_CFI* tables, std::uint64_t address) {
  Dwarf_Frame* row = nullptr;
  if (dwarf_cfi_addrframe(tables, address, &row) != 0) return;
  const std::unique_ptr<Dwarf_Frame, decltype(&std::free)> owner(row, std::free);
  const Location return_address(row, kReturnAddress);
  is_entry_point_ = return_address.empty();
  is_known_ = return_address.operand_of(DW_OP_plus_uconst) == -static_cast<int>(sizeof(void*)) &&
              read_frame_address(row) && read_frame_pointer(row);
}

bool UnwindRule::read_frame_address(Dwarf_Frame* row) {
  Dwarf_Op* steps = nullptr;
  std::size_t count = 0;
  if (dwarf_frame_cfa(row, &steps, &count) != 0) return false;
  is_indirect_ = count == 2 && steps[0].atom == DW_OP_breg0 + kFramePointer && steps[1].atom == DW_OP_deref;
  if (!is_indirect_ && (count != 1 || steps[0].atom != DW_OP_bregx)) return false;
  is_from_frame_pointer_ = is_indirect_ || steps[0].number == kFramePointer;
  offset_ = static_cast<std::int32_t>(is_indirect_ ? steps[0].number : steps[0].number2);
  return is_from_frame_pointer_ || steps[0].number == kStackPointer;
}

bool UnwindRule::read_frame_pointer(Dwarf_Frame* row) {
  const Location location(row, kFramePointer);
  const auto in_frame = location.operand_of(DW_OP_plus_uconst);
  const auto at_frame_pointer = location.operand_of(DW_OP_breg0 + kFramePointer);
  saved_ = in_frame ? Saved::in_frame : at_frame_pointer ? Saved::at_frame_pointer : Saved::nowhere;
  saved_offset_ = in_frame.value_or(at_frame_pointer.value_or(0));
  return saved_ != Saved::nowhere || location.empty();
}

}  // namespace kernmark::callers
