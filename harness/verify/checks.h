/* Every check of one barrier, in all of its forms, in a watched process. */
#ifndef BB_HARNESS_VERIFY_CHECKS_H
#define BB_HARNESS_VERIFY_CHECKS_H

#include "harness/verify/shrink.h"

struct bb_checks {
    const struct bb_scenario_plan *forms;
    size_t form_count;
    bool varies_threads; /* one mutator alone may do what several must not */
    uint64_t seed;
    double seconds; /* zero: the default, which is a fixed amount of work */
    const volatile sig_atomic_t *stop;
};

enum bb_check {
    BB_CHECK_SCHEDULES,
    BB_CHECK_COPIES,
    BB_CHECK_HISTORIES,
    /* These two run on real threads, whose interleaving no seed fixes. */
    BB_CHECK_LITMUS, /* the last that plays scripts */
    BB_CHECK_MUTATION,
    BB_CHECK_TURNS,
    BB_CHECK_TO_SPACE,
    BB_CHECK_WORKLOADS,
    BB_CHECK_CHAIN,
};

struct bb_verdict {
    struct bb_coverage coverage;
    struct bb_text complaint; /* empty if all passed */
    /* Where it failed. A run of that form alone, from that seed, makes the same check first. */
    size_t form;
    uint64_t seed;
    enum bb_check check;
    struct bb_failure failure; /* its story has lines only if a script failed */
    bool has_checked_marks[];  /* by form */
};

/* `verdict` is zeroed memory from bb_shared_allocate, with room for every form. */
void bb_run_checks(const struct bb_checks *checks, struct bb_verdict *verdict);

#endif
