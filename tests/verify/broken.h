/* For tests that give the verifier a barrier with a planted fault. */
#ifndef BB_TESTS_VERIFY_BROKEN_H
#define BB_TESTS_VERIFY_BROKEN_H

#include "harness/verify/verify.h"
#include "kernels/define.h"
#include "tests/support/unit.h"

#include <string.h>

enum {
    BB_HEAPS_TO_CATCH = 10
};

#define BB_DEFINE_BROKEN(id, traits, collector, ...)              \
    static const struct bb_fast_paths id##_paths = {__VA_ARGS__}; \
    BB_DEFINE_BARRIER(id, id##_paths, (traits) | BB_C_ONLY, .name = #id, .collectors = {collector})

/* Three times over, from different seeds, so that a catch is no fluke. */
static inline void bb_assert_caught(const struct bb_barrier *barrier, struct bb_settings settings,
                                    const char *expected) {
    struct bb_scenario_plan plan = {
        barrier, {.trial = settings.cycles >= BB_CYCLES_TRIAL}, settings, true, true};
    struct bb_coverage coverage = {0};
    for (uint64_t first = 1; first < 300; first += 100) {
        struct bb_text complaint = {""};
        for (uint64_t seed = first; seed < first + BB_HEAPS_TO_CATCH && !complaint.chars[0];
             seed++) {
            complaint = bb_run_scenario_in_turns(&plan, seed, &coverage);
        }
        if (!strstr(complaint.chars, expected) || !strstr(complaint.chars, "at heap offset 0x")) {
            fail_msg("%s: expected '%s', but the verifier said '%s'", barrier->name, expected,
                     complaint.chars);
        }
    }
    print_message("%s: caught 3 times in %d heaps\n", barrier->name,
                  (int)coverage.scenarios_in_turns);
}

static inline struct bb_settings bb_settings_for(unsigned threads, bool concurrent) {
    struct bb_settings settings = bb_default_settings;
    settings.threads = threads;
    settings.concurrent = concurrent;
    return settings;
}

#endif
