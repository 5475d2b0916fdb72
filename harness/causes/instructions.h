/* What ordering.c needs to know of machine code. Each architecture has its file in instructions/.
 */
#ifndef BB_HARNESS_CAUSES_INSTRUCTIONS_H
#define BB_HARNESS_CAUSES_INSTRUCTIONS_H

#include "harness/measure/moved_kernel.h"

enum bb_ordering {
    BB_UNORDERED,
    BB_FENCE,
    BB_ATOMIC, /* a read-modify-write, or an access that acquires or releases */
};

struct bb_instruction {
    size_t offset_bytes; /* in its function */
    size_t bytes;
    enum bb_ordering ordering;
    const char *target; /* of a direct call or branch; otherwise null */
    bool is_conditional;
    bool ends_block; /* a call, a return or a jump that is always taken */
    /* Its plain form is too long for its place, so it is replaced by a jump to a stub. */
    bool needs_stub;
};

enum {
    BB_LONGEST_STUB_BYTES = 256
};

/* Of the jump to a stub. A shorter instruction takes its neighbours along. */
extern const size_t bb_jump_bytes;

/* False if the bytes are no instruction. It leaves `offset_bytes` alone. */
bool bb_decode_instruction(const char *code, size_t most_bytes, struct bb_instruction *instruction);

/* If `code` is an entry of the dynamic linker's table, the function that it leads to; else null. */
const char *bb_linked_function(const char *code);

/* Makes one fence or atomic that needs no stub into its plain form. */
void bb_weaken_in_place(char *code, size_t bytes);

/* Writes the plain forms of these instructions to the stub, and puts a jump to it in their place.
 * Returns the stub's length; or zero, with the code as it was, if one has no plain form. */
size_t bb_weaken_in_stub(char *code, size_t bytes, char *stub);

#endif
