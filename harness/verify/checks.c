#include "harness/verify/checks.h"

#include "harness/verify/search.h"
#include "harness/verify/to_space.h"
#include "harness/verify/watch.h"
#include "support/clock.h"

#include <malloc.h>
#include <math.h>
#include <string.h>

enum {
    DEFAULT_SCHEDULES = 15000,
    DEFAULT_HEAPS_IN_TURNS = 24,
    DEFAULT_HEAPS_ON_HARDWARE = 12,
    LONGEST_TIMED_COPY = 16384,
    LONG_CHAIN_OBJECTS = 10000000,
    DEFAULT_CHAIN_OBJECTS = 2000000, /* enough to overflow the stack of a free that recurses */
    SEED_BITS = 40,
    KEPT_FREE_BYTES = 32 << 20,
};

static const double full_size_seconds = 0.7; /* with less time than this, each check is smaller */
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

/* Each form draws scripts of its own, since most faults are in all of them. This does not depend on
 * which other forms were selected, or a failure could not be replayed in its form alone. */
static struct bb_random random_for(const struct campaign *campaign, enum bb_check check) {
    const struct bb_scenario_plan *plan = &campaign->plan;
    uint64_t form = (uint64_t)plan->settings.cycles << 3 |
                    (uint64_t)plan->settings.concurrent << 2 | (uint64_t)plan->mode.narrow << 1 |
                    plan->mode.assembly;
    return bb_random_for(campaign->verdict->seed, form << 8 | check);
}

static struct bb_search begin_check(struct campaign *campaign, enum bb_check check) {
    struct bb_verdict *verdict = campaign->verdict;
    verdict->check = check;
    bb_expect_progress(untimed_check_patience_seconds);
    return (struct bb_search){&campaign->plan, random_for(campaign, check),
                              &verdict->failure.script, &verdict->coverage,
                              sqrt(share_of_full_size(campaign->checks))};
}

static size_t longest_copy(const struct bb_checks *checks) {
    return bb_max((size_t)(LONGEST_TIMED_COPY * share_of_full_size(checks)), 128);
}

/* The longest copies are slow to check, and no collector works beside them. So a form with a
 * concurrent collector leaves them to one that has the same kernels and a paused collector. */
static bool leaves_longest_copies(const struct campaign *campaign) {
    const struct bb_checks *checks = campaign->checks;
    const struct bb_scenario_plan *own = &campaign->plan;
    for (size_t index = 0; own->settings.concurrent && index < checks->form_count; index++) {
        const struct bb_scenario_plan *other = &checks->forms[index];
        if (!other->settings.concurrent && other->mode.assembly == own->mode.assembly &&
            other->mode.narrow == own->mode.narrow && other->mode.lse == own->mode.lse &&
            other->mode.trial == own->mode.trial && other->mode.counting == own->mode.counting) {
            return true;
        }
    }
    return false;
}

static struct bb_text check_by_scripts(struct campaign *campaign, bool is_first_seed) {
    size_t longest = longest_copy(campaign->checks);
    struct bb_search search = begin_check(campaign, BB_CHECK_SCHEDULES);
    struct bb_text complaint = bb_search_at_random(&search);
    complaint = complaint.chars[0] ? complaint : bb_search_systematically(&search);
    complaint = complaint.chars[0] ? complaint : bb_search_spaced_stores(&search);
    complaint = complaint.chars[0] ? complaint : bb_race_long_copies(&search);
    if (!complaint.chars[0]) {
        search = begin_check(campaign, BB_CHECK_HISTORIES);
        complaint = bb_try_histories(&search);
    }
    if (!complaint.chars[0]) {
        search = begin_check(campaign, BB_CHECK_COPIES);
        complaint = bb_try_copies(&search, longest);
    }
    if (!complaint.chars[0] && is_first_seed) {
        complaint = bb_sweep_copies(&search, longest);
    }
    if (!complaint.chars[0] && is_first_seed && !leaves_longest_copies(campaign)) {
        complaint = bb_try_longest_copies(&search, longest);
    }
    return complaint;
}

static struct bb_text check_on_hardware(struct campaign *campaign, bool is_first_seed) {
    (void)is_first_seed;
    struct bb_verdict *verdict = campaign->verdict;
    const struct bb_scenario_plan *plan = &campaign->plan;
    struct bb_search search = begin_check(campaign, BB_CHECK_LITMUS);
    struct bb_text complaint = bb_race_on_hardware(&search);
    if (!complaint.chars[0]) {
        begin_check(campaign, BB_CHECK_MUTATION);
        complaint = bb_run_scenario(plan, verdict->seed, &verdict->coverage);
    }
    if (!complaint.chars[0] && (plan->barrier->traits & BB_KEEPS_TO_SPACE)) {
        complaint = bb_check_to_space(plan, verdict->seed, &verdict->coverage);
    }
    return complaint;
}

static struct bb_text check_in_turns(struct campaign *campaign, bool is_first_seed) {
    const struct bb_checks *checks = campaign->checks;
    struct bb_verdict *verdict = campaign->verdict;
    const struct bb_scenario_plan *plan = &campaign->plan;
    begin_check(campaign, BB_CHECK_TURNS);
    struct bb_text complaint = bb_run_scenario_in_turns(plan, verdict->seed, &verdict->coverage);
    if (!complaint.chars[0] && is_first_seed && (plan->barrier->traits & BB_KEEPS_TO_SPACE)) {
        size_t longest = longest_copy(checks);
        struct bb_to_space_size size = {longest + longest / 8,
                                        begin_check(campaign, BB_CHECK_TO_SPACE).share};
        complaint = bb_check_to_space_in_turns(plan, verdict->seed, size, &verdict->coverage);
    }
    if (!complaint.chars[0] && is_first_seed) {
        begin_check(campaign, BB_CHECK_WORKLOADS);
        complaint = bb_check_workloads(plan, verdict->seed, &verdict->coverage);
    }
    if (!complaint.chars[0] && is_first_seed && plan->barrier->counting &&
        verdict->form + 1 == checks->form_count) {
        begin_check(campaign, BB_CHECK_CHAIN);
        size_t length = checks->seconds > 0
                            ? (size_t)(LONG_CHAIN_OBJECTS * share_of_full_size(checks))
                            : DEFAULT_CHAIN_OBJECTS;
        complaint = bb_check_long_chain(plan, bb_max(length, 1), &verdict->coverage);
    }
    return complaint;
}

struct phase {
    struct bb_text (*check)(struct campaign *, bool is_first_seed);
    const uint64_t *work; /* done so far */
    uint64_t default_work;
    double share_of_time; /* if a time was given */
};

/* Takes the forms in turn, with a new seed for each round. The first round is never cut short. */
static bool passes_phase(struct campaign *campaign, struct phase phase) {
    const struct bb_checks *checks = campaign->checks;
    struct bb_verdict *verdict = campaign->verdict;
    int64_t end_ns = bb_now_ns() + (int64_t)(checks->seconds * phase.share_of_time * 1e9);
    verdict->seed = checks->seed;
    verdict->form = 0;
    for (bool is_first_seed = true;
         is_first_seed ||
         (checks->seconds > 0 ? bb_now_ns() < end_ns : *phase.work < phase.default_work);) {
        campaign->plan = plan_for(checks, verdict->form, verdict->seed);
        uint64_t marks_before = verdict->coverage.marked_objects;
        verdict->complaint = phase.check(campaign, is_first_seed);
        verdict->has_checked_marks[verdict->form] |=
            verdict->coverage.marked_objects > marks_before;
        if (verdict->complaint.chars[0]) {
            return false;
        }
        if (++verdict->form == checks->form_count) {
            verdict->form = 0;
            verdict->seed = seed_after(verdict->seed);
            is_first_seed = false;
        }
    }
    return true;
}

/* Scripts go first, since their failures can be shrunk; the hardware goes last, since its failures
 * cannot be replayed exactly. */
static void run(void *state) {
    struct campaign *campaign = state;
    const struct bb_coverage *coverage = &campaign->verdict->coverage;
    const struct phase phases[] = {
        {check_by_scripts, &coverage->schedules, DEFAULT_SCHEDULES, 0.6},
        {check_in_turns, &coverage->scenarios_in_turns, DEFAULT_HEAPS_IN_TURNS, 0.15},
        {check_on_hardware, &coverage->scenarios, DEFAULT_HEAPS_ON_HARDWARE, 0.25},
    };
    /* Thousands of short-lived heaps would otherwise spend their time in page faults. */
    mallopt(M_MMAP_THRESHOLD, KEPT_FREE_BYTES);
    mallopt(M_TRIM_THRESHOLD, 2 * KEPT_FREE_BYTES);
    for (size_t index = 0; index < BB_LENGTH(phases) && passes_phase(campaign, phases[index]);
         index++) {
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
