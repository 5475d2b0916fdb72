/* The fast paths' inline assembly, for the architecture being compiled.
 *
 * A statement names the slot, queue, card or count that it touches as a memory operand. It clobbers
 * "memory" if it forms an address itself, or if other accesses must stay on their own side of it:
 * a card mark, a fence or an atomic. A loop keeps its operands in registers all the same, since
 * their addresses never escape. tests/barriers/test_inline_assembly.py checks each statement. */
#ifndef BB_ARCH_H
#define BB_ARCH_H

/* Keeps a label's block out of the straight line. Clang assumes as much of asm goto targets. */
#if defined(__clang__)
#define BB_COLD_LABEL
#else
#define BB_COLD_LABEL __attribute__((cold));
#endif

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)
#if defined(__x86_64__)
#define BB_ARCH_FILE(folder) BB_QUOTE(folder/x86_64.h)
#elif defined(__aarch64__)
#define BB_ARCH_FILE(folder) BB_QUOTE(folder/aarch64.h)
#else
#error "barrierbench runs on x86-64 and AArch64"
#endif
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on

#include <barrierbench/shift_sites.h>

#include BB_ARCH_FILE(barrierbench/arch)

#endif
