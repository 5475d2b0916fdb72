/* Card and region sizes. HotSpot writes both shifts into the code as immediates. So that every
 * size is measured with those same instructions, ours are patched before a case runs. */
#ifndef BB_SHIFT_SITES_H
#define BB_SHIFT_SITES_H

#include <barrierbench/compiler.h>

/* Macros, because the assembly quotes them. The shifts are the ones that kernels are built with. */
#define BB_CARD_SHIFT_SITE 0
#define BB_REGION_SHIFT_SITE 1
#define BB_DEFAULT_CARD_SHIFT 9
#define BB_DEFAULT_REGION_SHIFT 20

#define BB_QUOTE_TEXT(text) #text
#define BB_QUOTE(macro) BB_QUOTE_TEXT(macro)

/* Follows a shift instruction in an asm statement, and records where it ends. */
#define BB_RECORD_SHIFT(site)                                   \
    "9:\n\t.pushsection bb_shift_sites, \"a\"\n\t.balign 4\n\t" \
    ".long 9b - ., " BB_QUOTE(site) "\n\t.popsection\n\t"

struct bb_shift_site {
    int32_t end_offset; /* from this field */
    int32_t kind;
};

struct bb_shift_sites {
    const struct bb_shift_site *begin;
    const struct bb_shift_site *end;
};

/* The linker defines these for each executable or shared object that has any site; in others
 * they are null. */
// NOLINTBEGIN(bugprone-reserved-identifier)
extern const struct bb_shift_site __start_bb_shift_sites[]
    __attribute__((weak, visibility("hidden")));
extern const struct bb_shift_site __stop_bb_shift_sites[]
    __attribute__((weak, visibility("hidden")));
// NOLINTEND(bugprone-reserved-identifier)

#endif
