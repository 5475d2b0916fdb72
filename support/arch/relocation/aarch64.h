/* What it takes to run a function at another address. */
#ifndef BB_SUPPORT_ARCH_RELOCATION_AARCH64_H
#define BB_SUPPORT_ARCH_RELOCATION_AARCH64_H

#include <barrierbench/compiler.h>

#include <elf.h>

/* Adds to a signed field of `bits` bits. False if the sum does not fit. */
BB_INLINE bool bb_add_to_field(uint32_t *field, unsigned bits, int64_t change) {
    int64_t half = INT64_C(1) << (bits - 1);
    int64_t sum = (*field ^ half) - half + change;
    *field = (uint32_t)(sum & (2 * half - 1));
    return sum >= -half && sum < half;
}

/* `word` is the instruction at a relocation of this type, which referred to something outside the
 * function from the address `from`. Makes it do so from `to`; false if it cannot. The instruction
 * decides and not the type, since the linker may have turned an ADRP into an ADR. */
BB_INLINE bool bb_cpu_move_reference(uint32_t *word, uint32_t type, uintptr_t from, uintptr_t to) {
    bool is_branch = (*word & 0x7c000000) == 0x14000000;
    bool is_address = (*word & 0x1f000000) == 0x10000000;
    bool is_literal_load = (*word & 0x3b000000) == 0x18000000;
    if (is_branch) {
        uint32_t field = *word & 0x03ffffff;
        bool fits = bb_add_to_field(&field, 26, (int64_t)(from - to) / 4);
        *word = (*word & 0xfc000000) | field;
        return fits && (type == R_AARCH64_CALL26 || type == R_AARCH64_JUMP26);
    }
    if (is_address) {
        unsigned shift = *word >> 31 ? 12 : 0;
        uint32_t field = (*word >> 5 & 0x7ffff) << 2 | (*word >> 29 & 3);
        bool fits = bb_add_to_field(&field, 21, (int64_t)((from >> shift) - (to >> shift)));
        *word = (*word & 0x9f00001f) | (field & 3) << 29 | (field >> 2) << 5;
        return fits;
    }
    return !is_literal_load && type != R_AARCH64_CONDBR19 && type != R_AARCH64_TSTBR14;
}

#endif
