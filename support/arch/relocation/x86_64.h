/* What it takes to run a function at another address. */
#ifndef BB_SUPPORT_ARCH_RELOCATION_X86_64_H
#define BB_SUPPORT_ARCH_RELOCATION_X86_64_H

#include <barrierbench/compiler.h>

#include <elf.h>

/* `word` is the four bytes at a relocation of this type, which referred to something outside the
 * function from the address `from`. Makes it do so from `to`; false if it cannot. */
BB_INLINE bool bb_cpu_move_reference(uint32_t *word, uint32_t type, uintptr_t from, uintptr_t to) {
    switch (type) {
    case R_X86_64_PC32:
    case R_X86_64_PLT32:
    case R_X86_64_GOTPCREL:
    case R_X86_64_GOTPCRELX:
    case R_X86_64_REX_GOTPCRELX: {
        int64_t distance = (int32_t)*word + (int64_t)(from - to);
        *word = (uint32_t)distance;
        return distance == (int32_t)distance;
    }
    default:
        return type == R_X86_64_32 || type == R_X86_64_32S || type == R_X86_64_TPOFF32;
    }
}

#endif
