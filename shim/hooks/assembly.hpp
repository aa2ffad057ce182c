// The two things that C++ cannot promise: a jump that keeps the caller's return address at every
// optimisation level, and an export whose signature is written nowhere.
#pragma once

// clang-format off
#define KERNMARK_ASM_FUNCTION(name, body) \
  asm(".pushsection .text\n.globl " name "\n.type " name ", %function\n.p2align 4\n" name ":\n.cfi_startproc\n" \
      body ".cfi_endproc\n.size " name ", . - " name "\n.popsection\n");

#if defined(__x86_64__)

// Exports `name`, which jumps to the function that the variable `pointer` holds.
#define KERNMARK_EXPORT_JUMP(name, pointer) KERNMARK_ASM_FUNCTION(name, "endbr64\njmp *" pointer "(%rip)\n")

// Exports `name(a, b)`, which jumps to the function that `router(a, b, return address)` gives.
#define KERNMARK_EXPORT_ROUTED(name, router) KERNMARK_ASM_FUNCTION(name, \
  "endbr64\n" \
  "mov (%rsp), %rdx\n" \
  "sub $24, %rsp\n.cfi_adjust_cfa_offset 24\n" \
  "mov %rdi, (%rsp)\nmov %rsi, 8(%rsp)\n" \
  "call " router "\n" \
  "mov (%rsp), %rdi\nmov 8(%rsp), %rsi\n" \
  "add $24, %rsp\n.cfi_adjust_cfa_offset -24\n" \
  "jmp *%rax\n")

#elif defined(__aarch64__)

// "hint 34" is the landing pad for branch protection.
#define KERNMARK_EXPORT_JUMP(name, pointer) KERNMARK_ASM_FUNCTION(name, \
  "hint 34\nadrp x16, " pointer "\nldr x16, [x16, :lo12:" pointer "]\nbr x16\n")

#define KERNMARK_EXPORT_ROUTED(name, router) KERNMARK_ASM_FUNCTION(name, \
  "hint 34\n" \
  "stp x29, x30, [sp, -32]!\n.cfi_adjust_cfa_offset 32\n.cfi_offset x29, -32\n.cfi_offset x30, -24\n" \
  "mov x29, sp\nstp x0, x1, [sp, 16]\nmov x2, x30\n" \
  "bl " router "\n" \
  "mov x16, x0\nldp x0, x1, [sp, 16]\n" \
  "ldp x29, x30, [sp], 32\n.cfi_adjust_cfa_offset -32\n.cfi_restore x29\n.cfi_restore x30\n" \
  "br x16\n")

#else
#error "kernmark supports x86-64 and aarch64"
#endif
// clang-format on

// For code that a sanitizer's runtime reaches through dlsym before it is ready for checked code.
#define KERNMARK_BEFORE_SANITIZERS __attribute__((no_sanitize("address", "thread", "undefined")))
