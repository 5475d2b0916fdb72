/* Every event in the table has libpfm's own spelling for each CPU model listed beside it.
 * A libpfm holds only its own architecture's models; the cross suite covers the others. */
#include "harness/counters/event_set.h"
#include "harness/counters/metrics.h"
#include "tests/support/unit.h"
#include <barrierbench/arch.h>

#include <perfmon/pfmlib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static bool encodes_here(const char *model, const char *event) {
    pfm_pmu_encode_arg_t encoding = {.size = sizeof encoding};
    pfm_event_info_t event_info = {.size = sizeof event_info};
    pfm_pmu_info_t model_info = {.size = sizeof model_info};
    return setenv("LIBPFM_FORCE_PMU", model, 1) == 0 && pfm_initialize() == PFM_SUCCESS &&
           pfm_get_os_event_encoding(event, PFM_PLM3, PFM_OS_NONE, &encoding) == PFM_SUCCESS &&
           pfm_get_event_info(encoding.idx, PFM_OS_NONE, &event_info) == PFM_SUCCESS &&
           pfm_get_pmu_info(event_info.pmu, &model_info) == PFM_SUCCESS &&
           strcmp(model_info.name, model) == 0;
}

static bool is_known_to_its_source(const char *model, const char *event) {
    (void)model;
    bb_papi_start();
    return bb_event_is_known(event);
}

/* In a process of its own, since libpfm chooses its model once. */
static bool holds(bool (*check)(const char *, const char *), const char *model, const char *event) {
    pid_t child = fork();
    if (child == 0) {
        _exit(!check(model, event));
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    return status == 0;
}

static bool is_of_this_architecture(const char *model) {
    return (strncmp(model, "arm_", 4) == 0) == (strcmp(BB_ARCH_NAME, "aarch64") == 0);
}

struct tally {
    size_t native_names;
    size_t faults;
};

static void expect(struct tally *tally, bool spelled, const char *model, const char *event) {
    if (!spelled) {
        print_error("%s is unknown to %s\n", event, model);
        tally->faults++;
    }
}

static void check_candidate(struct tally *tally, struct bb_candidate candidate) {
    const char *event = candidate.event;
    if (!candidate.models) {
        expect(tally, holds(is_known_to_its_source, NULL, event), "its source", event);
        return;
    }
    struct bb_text models = bb_format("%s", candidate.models);
    for (char *rest = models.chars; rest;) {
        const char *model = strsep(&rest, " ");
        if (is_of_this_architecture(model)) {
            expect(tally, holds(encodes_here, model, event), model, event);
            tally->native_names++;
        }
    }
}

TEST(every_candidate_is_spelled_right) {
    struct tally tally = {0};
    for (size_t metric = 0; metric < BB_METRICS; metric++) {
        const struct bb_candidate *candidates = bb_metrics[metric].candidates;
        for (size_t index = 0; index < BB_CANDIDATE_LIMIT && candidates[index].event; index++) {
            check_candidate(&tally, candidates[index]);
        }
    }
    assert_int_equal(tally.faults, 0);
    assert_true(tally.native_names >= BB_METRICS);
}

TEST(wrong_names_and_models_are_noticed) {
    bool arm = is_of_this_architecture("arm_n1");
    const char *model = arm ? "arm_n1" : "skl";
    const char *event = arm ? "INST_RETIRED" : "INST_RETIRED:ANY_P";
    assert_true(holds(encodes_here, model, event));
    assert_false(holds(encodes_here, model, "INST_RETIRED:NO_SUCH_MASK"));
    assert_false(holds(encodes_here, model, "RETIRED_INSTRUCTIONS"));
    assert_false(holds(encodes_here, "no_such_model", event));
    assert_false(holds(is_known_to_its_source, NULL, "PAPI_NO_SUCH"));
    assert_false(holds(is_known_to_its_source, NULL, "kernel::no-such"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_candidate_is_spelled_right),
        cmocka_unit_test(wrong_names_and_models_are_noticed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
