/* Runs a function's own machine code, and stops before each access to memory.
 *
 * Nothing is recompiled, so it sees the timed kernels, their assembly, a compiled plug-in and the C
 * library alike. The processor still executes every instruction: the stepper copies short pieces of
 * the code, and runs one piece at a time. Only one real thread may use it. */
#ifndef BB_HARNESS_VERIFY_STEPPER_H
#define BB_HARNESS_VERIFY_STEPPER_H

#include <barrierbench/compiler.h>

enum bb_touch_kind {
    BB_TOUCH_READ,
    BB_TOUCH_WRITE,
    BB_TOUCH_ATOMIC, /* indivisible, and a full fence */
    BB_TOUCH_FENCE,
    BB_TOUCH_SYSTEM_CALL, /* which may be a fence on every thread, as membarrier is */
    BB_TOUCH_WAIT,        /* a spin-loop hint, a yield or a sleep: another thread should run */
};

enum {
    BB_WIDEST_TOUCH_BYTES = 64
};

struct bb_touch {
    enum bb_touch_kind kind;
    char *address; /* null for the last three kinds */
    size_t bytes;
    uintptr_t instruction;
};

/* Any function of up to three whole-number or pointer arguments. */
struct bb_call {
    void (*function)(void);
    uintptr_t arguments[3];
};

struct bb_stepping {
    void (*before)(
        struct bb_touch); /* may switch stacks, and step through another call meanwhile */
    char *stack_top;
    uintptr_t thread_pointer; /* of an idle real thread, which lends its thread-local variables */
};

/* Null if it can be used; otherwise why not. */
const char *bb_stepper_absence(void);

/* Returns the function's result. Accesses to thread-local variables, and those that are relative to
 * the stack pointer, are not reported. */
uintptr_t bb_step_through(struct bb_call call, const struct bb_stepping *stepping);

/* After code was patched, and while no call is under way. */
void bb_stepper_forget_code(void);

#endif
