/* What a plug-in prints belongs on standard error, where it cannot spoil a table or a CSV. It
 * shares our `stdout`, so that is diverted wherever its code runs. */
#ifndef BB_HARNESS_PLUG_INS_CHATTER_H
#define BB_HARNESS_PLUG_INS_CHATTER_H

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static inline void bb_divert_chatter_for_good(void) {
    fflush(stdout);
    dup2(STDERR_FILENO, STDOUT_FILENO);
}

/* Returns what bb_end_diversion needs. */
static inline int bb_divert_chatter(void) {
    int saved = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (saved >= 0) {
        bb_divert_chatter_for_good();
    }
    return saved;
}

static inline void bb_end_diversion(int saved) {
    if (saved >= 0) {
        fflush(stdout);
        dup2(saved, STDOUT_FILENO);
        close(saved);
    }
}

#endif
