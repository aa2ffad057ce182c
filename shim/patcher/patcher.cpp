// Redirects direct calls to some functions of a loaded x86-64 object. Its rules:
// - It changes only the 32-bit distance of a call or jump that Capstone has decoded, from the start of a
//   function that the symbol table lists and whose loaded bytes equal the file's.
// - No instruction moves or changes length, so a thread may stand anywhere.
// - Code is never writable while it is in place: a changed copy of the pages replaces them in one step.
#include "shim/patcher/patcher.hpp"

#include <capstone/capstone.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <stdexcept>

#include "shim/patcher/elf_file.hpp"

namespace kernmark {
namespace {

constexpr std::uint8_t kCall = 0xE8;
constexpr std::uint8_t kJump = 0xE9;
constexpr std::size_t kBranchSize = 5;

// Its text is a literal, which outlives the exception.
struct Obstacle {
  const char* text;
};

struct Branch {
  std::uintptr_t address;
  std::uint64_t file_offset;
  std::uintptr_t target;
};

using Replacements = std::map<std::uintptr_t, void*>;

const auto page_size = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));

// NOLINTNEXTLINE(performance-no-int-to-ptr): the addresses come from the symbol table.
std::uint8_t* at(std::uintptr_t address) { return reinterpret_cast<std::uint8_t*>(address); }

std::uintptr_t target_of(std::uintptr_t address, const std::uint8_t* branch) {
  std::int32_t distance = 0;
  std::memcpy(&distance, branch + 1, sizeof distance);
  return address + kBranchSize + static_cast<std::uintptr_t>(static_cast<std::intptr_t>(distance));
}

bool leads_to(const Replacements& replacements, std::uintptr_t address, const std::uint8_t* code) {
  return (code[0] == kCall || code[0] == kJump) && replacements.contains(target_of(address, code));
}

// A file that was replaced after loading may lead to an unmapped address, which mincore reports.
bool is_loaded_unchanged(const ElfFunction& function, std::uintptr_t start) {
  const std::uintptr_t first_page = start - start % page_size;
  std::vector<unsigned char> residency((start + function.code.size() - first_page) / page_size + 1);
  return mincore(at(first_page), start + function.code.size() - first_page, residency.data()) == 0 &&
         std::memcmp(at(start), function.code.data(), function.code.size()) == 0;
}

class Disassembler {
 public:
  Disassembler() {
    if (cs_open(CS_ARCH_X86, CS_MODE_64, &handle_) != CS_ERR_OK)
      throw Obstacle{"the disassembler did not start"};
    instruction_ = cs_malloc(handle_);
  }
  Disassembler(const Disassembler&) = delete;
  Disassembler& operator=(const Disassembler&) = delete;
  ~Disassembler() {
    if (instruction_) cs_free(instruction_, 1);
    cs_close(&handle_);
  }

  // Stops at the first instruction that it cannot decode.
  void find_branches(const ElfFunction& function, std::uintptr_t start, const Replacements& replacements,
                     std::map<std::uintptr_t, Branch>& found) {
    const std::uint8_t* code = function.code.data();
    std::size_t left = function.code.size();
    std::uint64_t next = start;
    while (instruction_ && cs_disasm_iter(handle_, &code, &left, &next, instruction_)) {
      // A linker that relaxes a call through the GOT leaves a prefix before it.
      const bool has_prefix = instruction_->size == kBranchSize + 1 && instruction_->bytes[0] == 0x67;
      const std::uintptr_t address = next - kBranchSize;
      if ((instruction_->size == kBranchSize || has_prefix) &&
          leads_to(replacements, address, code - kBranchSize)) {
        found[address] = {address, function.file_offset + (address - start),
                          target_of(address, code - kBranchSize)};
      }
    }
  }

 private:
  csh handle_ = 0;
  cs_insn* instruction_ = nullptr;
};

// Most functions need no disassembly: their bytes hold no such branch at any offset.
bool may_branch_to(const Replacements& replacements, const ElfFunction& function, std::uintptr_t start) {
  for (std::size_t offset = 0; offset + kBranchSize <= function.code.size(); ++offset) {
    if (leads_to(replacements, start + offset, &function.code[offset])) return true;
  }
  return false;
}

// A branch reaches 2 GiB, and the shim is usually further away. Gives, by target, a jump within reach.
std::map<std::uintptr_t, std::uintptr_t> make_trampolines(const Replacements& replacements) {
  constexpr std::uintptr_t kStep = 1 << 20;
  const std::uintptr_t near = replacements.begin()->first / kStep * kStep;
  for (std::uintptr_t attempt = 2; attempt < 2048; ++attempt) {
    const std::uintptr_t distance = attempt / 2 * kStep;
    // Above a program at a fixed low address lies its heap, so below comes first.
    if (attempt % 2 == 0 && distance >= near) continue;
    void* wanted = at(attempt % 2 == 0 ? near - distance : near + (std::uintptr_t{1} << 30U) - distance);
    void* page = mmap(wanted, page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page != wanted) {
      if (page != MAP_FAILED) munmap(page, page_size);
      continue;
    }
    std::map<std::uintptr_t, std::uintptr_t> trampolines;
    auto* next = static_cast<std::uint8_t*>(page);
    for (const auto& [target, replacement] : replacements) {
      constexpr std::array<std::uint8_t, 6> kJumpToFollowingAddress{0xFF, 0x25, 0, 0, 0, 0};
      trampolines[target] = reinterpret_cast<std::uintptr_t>(next);
      std::memcpy(std::copy(kJumpToFollowingAddress.begin(), kJumpToFollowingAddress.end(), next),
                  &replacement, sizeof replacement);
      next += 16;
    }
    if (mprotect(page, page_size, PROT_READ | PROT_EXEC) != 0) throw Obstacle{"the system forbids new code"};
    return trampolines;
  }
  throw Obstacle{"no memory is free near the code"};
}

// The copy maps the same part of the file, so that debuggers and profilers still know whose code it is.
void redirect(const Branch& branch, std::uintptr_t destination, int file) {
  const auto distance = static_cast<std::intptr_t>(destination - (branch.address + kBranchSize));
  if (distance != static_cast<std::int32_t>(distance)) throw Obstacle{"the code is too large"};
  const std::uintptr_t inside = branch.address % page_size;
  const std::size_t size = (inside + kBranchSize + page_size - 1) / page_size * page_size;
  void* copy = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, file,
                    static_cast<off_t>(branch.file_offset - inside));
  if (copy == MAP_FAILED) throw Obstacle{"the code cannot be copied"};
  std::memcpy(copy, at(branch.address - inside), size);
  const auto short_distance = static_cast<std::int32_t>(distance);
  std::memcpy(static_cast<std::uint8_t*>(copy) + inside + 1, &short_distance, sizeof short_distance);
  if (mprotect(copy, size, PROT_READ | PROT_EXEC) != 0 ||
      mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, at(branch.address - inside)) == MAP_FAILED) {
    munmap(copy, size);
    throw Obstacle{"the system forbids changed code"};
  }
}

void patch(const PatchRequest& request, PatchResult& result) {
  const ElfFile file(request.file);
  const std::vector<ElfFunction> functions = file.functions();
  const std::span symbols(request.symbols, request.symbol_count);
  Replacements replacements;
  for (const ElfFunction& function : functions) {
    const auto symbol = std::find(symbols.begin(), symbols.end(), function.name);
    const std::uintptr_t start = request.load_bias + function.address;
    if (symbol == symbols.end()) continue;
    if (!is_loaded_unchanged(function, start)) throw Obstacle{"the file is not what was loaded"};
    void* replacement =
        request.on_found(static_cast<std::size_t>(symbol - symbols.begin()), at(start), request.context);
    if (replacement && replacement != at(start)) replacements[start] = replacement;
  }
  if (replacements.empty()) throw Obstacle{"its symbol table has no launch functions"};

  Disassembler disassembler;
  std::map<std::uintptr_t, Branch> branches;
  for (const ElfFunction& function : functions) {
    const std::uintptr_t start = request.load_bias + function.address;
    if (!may_branch_to(replacements, function, start) || !is_loaded_unchanged(function, start)) continue;
    disassembler.find_branches(function, start, replacements, branches);
  }
  if (branches.empty()) return;
  const auto trampolines = make_trampolines(replacements);
  for (const auto& [address, branch] : branches) {
    redirect(branch, trampolines.at(branch.target), file.descriptor());
    ++result.redirected_calls;
  }
}

}  // namespace

extern "C" [[gnu::visibility("default")]] PatchResult kernmark_redirect_calls(
    const PatchRequest* request) noexcept {
  PatchResult result{};
  try {
    patch(*request, result);
  } catch (const Obstacle& obstacle) {
    result.obstacle = obstacle.text;
  } catch (const std::exception&) {
    result.obstacle = "out of memory";
  }
  return result;
}

}  // namespace kernmark
