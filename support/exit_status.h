/* How the program ends. Scripts rely on these numbers. */
#ifndef BB_SUPPORT_EXIT_STATUS_H
#define BB_SUPPORT_EXIT_STATUS_H

enum bb_exit_status {
    BB_EXIT_OK = 0,
    BB_EXIT_FAILED = 1,
    BB_EXIT_USAGE = 2,
    BB_EXIT_INTERRUPTED = 130,
};

#endif
