/* Put before each file of barriers/, this makes a plug-in of rivals: the built-in barriers in C, by
 * another compiler. `tuning` times each against its namesake's assembly, in one process. */
#ifndef BB_BARRIERS_RIVALS_H
#define BB_BARRIERS_RIVALS_H

#include <barrierbench.h>

/* The loader looks for this, and then lets the plug-in's barriers have built-in names. */
__attribute__((weak, visibility("default"))) const bool bb_has_rivals = true;

/* `tuning` selects no other form. */
#undef BB_EACH_KERNEL
#if BB_ARCH_HAS_LSE
#define BB_EACH_KERNEL(each, ...)                                  \
    BB_EACH_LOOP(each, c, BB_BUILD_C, BB_FORM_WIDE, , __VA_ARGS__) \
    BB_EACH_LOOP(each, c_lse, BB_BUILD_C_LSE, BB_FORM_WIDE, BB_TARGET_LSE, __VA_ARGS__)
#else
#define BB_EACH_KERNEL(each, ...) BB_EACH_LOOP(each, c, BB_BUILD_C, BB_FORM_WIDE, , __VA_ARGS__)
#endif

#endif
