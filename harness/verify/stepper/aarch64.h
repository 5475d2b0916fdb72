/* There is no stepper for AArch64, so the scheduler switches threads only between operations. */
#include <stdlib.h>

const char *bb_stepper_absence(void) {
    return "only x86-64 code can be stepped through";
}

uintptr_t bb_step_through(struct bb_call call, const struct bb_stepping *stepping) {
    (void)call;
    (void)stepping;
    abort();
}

void bb_stepper_forget_code(void) {
}
