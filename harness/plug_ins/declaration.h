/* Mistakes in a BB_DEFINE_BARRIER that would otherwise show as a crash, or not at all. */
#ifndef BB_HARNESS_PLUG_INS_DECLARATION_H
#define BB_HARNESS_PLUG_INS_DECLARATION_H

#include <barrierbench/barrier.h>

/* Null, or the rest of a sentence that begins with the barrier. */
const char *bb_declaration_fault(const struct bb_barrier *barrier);

#endif
