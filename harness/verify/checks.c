#include "harness/verify/checks.h"

#include "harness/verify/search.h"
#include "harness/verify/to_space.h"
#include "harness/verify/watch.h"
#include "support/clock.h"

#include <malloc.h>
#include <math.h>

enum {
    DEFAULT_SCHEDULES = 15000,
    LONGEST_TIMED_COPY = 16384,
    LONG_CHAIN_OBJECTS = 10000000,
    SEED_BITS = 40,
    KEPT_FREE_BYTES = 32 << 20,
};

static const double default_hardware_seconds = 0.4;
static const double full_size_seconds = 0.7; /* with less time than this, each check is smaller */
static const double litmus_seconds_per_seed = 0.01;
static const double untimed_check_patience_seconds = 60;

struct campaign {
    const struct bb_checks *checks;
    struct bb_verdict *verdict;
    struct bb_scenario_plan plan;
};

static struct bb_scenario_plan plan_for(const struct bb_checks *checks, size_t form,
                                        uint64_t seed) {
    struct bb_scenario_plan plan = checks->forms[form];
    if ((plan.barrier->traits & BB_THREAD_CONFINED) ||
        (checks->varies_threads && plan.barrier->counting &&
         bb_random_for(seed, 't').state % 3 == 0)) {
        plan.settings.threads = 1;
    }
    /* Nothing moves by default, which would leave a load barrier with nothing to do. */
    if ((plan.barrier->traits & BB_KEEPS_TO_SPACE) && plan.settings.options[0] == 0) {
        plan.settings.options[0] = 2 + seed % 2;
    }
    return plan;
}

/* Not the seed plus one, or runs from neighbouring seeds would repeat each other. */
static uint64_t seed_after(uint64_t seed) {
    return bb_random_for(seed, 'n').state >> (64 - SEED_BITS);
}

static double share_of_full_size(const struct bb_checks *checks) {
    double seconds = checks->seconds;
    return seconds > 0 && seconds < full_size_seconds ? seconds * seconds / 10 : 1;
}

static struct bb_search begin_check(struct campaign *campaign, enum bb_check check) {
    struct bb_verdict *verdict = campaign->verdict;
    verdict->check = check;
    bb_expect_progress(untimed_check_patience_seconds);
    return (struct bb_search){&campaign->plan, bb_random_for(verdict->seed, check),
                              &verdict->failure.script, &verdict->coverage,
                              sqrt(share_of_full_size(campaign->checks))};
}

static struct bb_text check_by_scheduler(struct campaign *campaign, bool is_first_seed) {
    size_t longest =
        bb_max((size_t)(LONGEST_TIMED_COPY * share_of_full_size(campaign->checks)), 128);
    struct bb_search search = begin_check(campaign, BB_CHECK_SCHEDULES);
    struct bb_text complaint = bb_search_at_random(&search);
    complaint = complaint.chars[0] ? complaint : bb_search_systematically(&search);
    if (!complaint.chars[0]) {
        search = begin_check(campaign, BB_CHECK_COPIES);
        complaint = bb_try_copy(&search, longest);
    }
    return !complaint.chars[0] && is_first_seed ? bb_sweep_copies(&search, longest) : complaint;
}

static struct bb_text check_on_hardware(struct campaign *campaign, bool is_first_seed) {
    const struct bb_checks *checks = campaign->checks;
    struct bb_verdict *verdict = campaign->verdict;
    const struct bb_scenario_plan *plan = &campaign->plan;
    struct bb_search search = begin_check(campaign, BB_CHECK_LITMUS);
    struct bb_text complaint =
        bb_race_on_hardware(&search, litmus_seconds_per_seed * share_of_full_size(checks));
    if (!complaint.chars[0]) {
        begin_check(campaign, BB_CHECK_MUTATION);
        complaint = bb_run_scenario(plan, verdict->seed, &verdict->coverage);
    }
    if (!complaint.chars[0] && (plan->barrier->traits & BB_KEEPS_TO_SPACE)) {
        complaint = bb_check_to_space(plan, verdict->seed, &verdict->coverage);
    }
    if (!complaint.chars[0] && is_first_seed) {
        begin_check(campaign, BB_CHECK_WORKLOADS);
        complaint = bb_check_workloads(plan, verdict->seed, &verdict->coverage);
    }
    if (!complaint.chars[0] && is_first_seed && plan->barrier->counting &&
        verdict->form + 1 == checks->form_count) {
        begin_check(campaign, BB_CHECK_CHAIN);
        size_t length = (size_t)(LONG_CHAIN_OBJECTS * share_of_full_size(checks));
        complaint = bb_check_long_chain(plan, bb_max(length, 1), &verdict->coverage);
    }
    return complaint;
}

static bool passes_in_every_form(struct campaign *campaign, uint64_t seed,
                                 struct bb_text (*check)(struct campaign *, bool is_first_seed)) {
    struct bb_verdict *verdict = campaign->verdict;
    verdict->seed = seed;
    for (size_t form = 0; form < campaign->checks->form_count && !verdict->complaint.chars[0];
         form++) {
        verdict->form = form;
        campaign->plan = plan_for(campaign->checks, form, seed);
        verdict->complaint = check(campaign, seed == campaign->checks->seed);
    }
    return !verdict->complaint.chars[0];
}

static int64_t after_seconds(double seconds) {
    return bb_now_ns() + (int64_t)(seconds * 1e9);
}

/* The scheduler goes first, since what it finds can be replayed exactly. */
static void run(void *state) {
    struct campaign *campaign = state;
    const struct bb_checks *checks = campaign->checks;
    /* Thousands of short-lived heaps would otherwise spend their time in page faults. */
    mallopt(M_MMAP_THRESHOLD, KEPT_FREE_BYTES);
    mallopt(M_TRIM_THRESHOLD, 2 * KEPT_FREE_BYTES);
    int64_t end_ns = after_seconds(checks->seconds * 2 / 3);
    uint64_t seed = checks->seed;
    do {
        if (!passes_in_every_form(campaign, seed, check_by_scheduler)) {
            return;
        }
        seed = seed_after(seed);
    } while (checks->seconds > 0 ? bb_now_ns() < end_ns
                                 : campaign->verdict->coverage.schedules < DEFAULT_SCHEDULES);
    /* The first seed has the long checks, so the clock starts after it. */
    seed = checks->seed;
    bool passes = passes_in_every_form(campaign, seed, check_on_hardware);
    end_ns = after_seconds(checks->seconds > 0 ? checks->seconds / 3 : default_hardware_seconds);
    while (passes && bb_now_ns() < end_ns) {
        seed = seed_after(seed);
        passes = passes_in_every_form(campaign, seed, check_on_hardware);
    }
}

void bb_run_checks(const struct bb_checks *checks, struct bb_verdict *verdict) {
    struct campaign campaign = {.checks = checks, .verdict = verdict};
    struct bb_text death = bb_watch((struct bb_watched){run, &campaign, false, checks->stop});
    verdict->complaint = death.chars[0] ? death : verdict->complaint;
    if (verdict->complaint.chars[0] && verdict->check <= BB_CHECK_LITMUS) {
        struct bb_scenario_plan plan = plan_for(checks, verdict->form, verdict->seed);
        bb_shrink(&plan, &verdict->failure, checks->stop);
    }
}
