/* Drawing scripts, and playing those that need no schedule: the copies and the histories. */
#include "harness/verify/search.h"

#include "harness/verify/watch.h"

enum {
    EVERY_LENGTH_LIMIT = 160,
    GAPPED_COPIES = 4,
    LONGEST_GAPPED_COPY = 600, /* several cards */
    SHORTEST_BURST_STORES = 40,
    SPACED_BURST_STORES = 2,
    PRIMING_BURST_SHIFT = 4, /* a store or two on each card */
    ACCESSES_BEFORE_COPYING = 24,
    ACCESSES_TO_SCAN_SLOT = 8,
    HISTORIES = 12,
    HISTORY_STEPS = 120,
    MOST_STEPS_BEFORE_RACE = 4,
    /* Each of those may be a handshake. Then come the race and a pause. */
    LONGEST_RACE_STEPS = MOST_STEPS_BEFORE_RACE * BB_SCHEDULED_THREADS + 4
};

/* A script takes well under a millisecond, or some tens of them with the longest copy. */
static const double patience_seconds = 1.5;
static const double patience_seconds_per_element = 1e-4;

static size_t below(struct bb_search *search, size_t bound) {
    return bb_random_below(&search->random, bound);
}

static unsigned mutator_count(const struct bb_search *search) {
    return (unsigned)bb_min(search->plan->settings.threads, BB_SCRIPT_MUTATORS);
}

static unsigned draw_mutator(struct bb_search *search) {
    return (unsigned)below(search, mutator_count(search));
}

struct bb_step *bb_add_step(struct bb_search *search, enum bb_step_kind kind, unsigned thread) {
    struct bb_scenario_script *script = search->script;
    if (script->step_count == BB_SCRIPT_STEP_LIMIT) {
        return NULL;
    }
    struct bb_step *step = &script->steps[script->step_count++];
    *step = (struct bb_step){
        .kind = kind, .turn.thread = thread, .seed = bb_random_next(&search->random) >> 8};
    return step;
}

static void start_script(struct bb_search *search, size_t copy_length, unsigned copy_layout) {
    struct bb_scenario_script *script = search->script;
    script->seed = bb_random_next(&search->random);
    script->copy_length = copy_length;
    script->copy_layout = copy_layout;
    script->burst_shift = 0;
    script->is_starved = below(search, 8) == 0;
    script->step_count = 0;
    for (size_t part = 0; part < BB_SET_UP_STEPS; part++) {
        struct bb_step *step = bb_add_step(search, BB_STEP_SET_UP, draw_mutator(search));
        step->seed = step->seed * BB_SET_UP_STEPS + part;
    }
}

void bb_draft_script(struct bb_search *search, size_t copy_length) {
    start_script(search, copy_length, 0);
    for (size_t left = below(search, 4); left > 0; left--) {
        bb_add_step(search, BB_STEP_MUTATE, draw_mutator(search))->aim =
            below(search, BB_AIM_AT_SOURCE);
    }
    bb_add_step(search, BB_STEP_THOROUGH_PAUSE, 0);
}

/* Now and then long enough for the vector routines. */
size_t bb_draw_copy_length(struct bb_search *search) {
    return 1 + below(search, bb_random_one_in(&search->random, 8) ? 24 : 3);
}

static void add_handshake(struct bb_search *search) {
    for (unsigned thread = 0; thread < mutator_count(search); thread++) {
        bb_add_step(search, BB_STEP_POLL, thread);
    }
    bb_add_step(search, BB_STEP_WORK, BB_COLLECTOR_THREAD);
}

void bb_add_random_steps(struct bb_search *search, size_t count) {
    static const enum bb_step_kind pauses[] = {BB_STEP_PAUSE,          BB_STEP_PAUSE,
                                               BB_STEP_PAUSE,          BB_STEP_THOROUGH_PAUSE,
                                               BB_STEP_THOROUGH_PAUSE, BB_STEP_ABANDONING_PAUSE};
    for (size_t left = count; left > 0; left--) {
        size_t choice = below(search, search->plan->settings.concurrent ? 24 : 16);
        if (choice < 13) {
            bb_add_step(search, BB_STEP_MUTATE, draw_mutator(search));
        } else if (choice < 14) {
            bb_add_step(search, BB_STEP_EXIT, draw_mutator(search));
        } else if (choice < 16) {
            bb_add_step(search, pauses[below(search, BB_LENGTH(pauses))], 0);
        } else if (choice < 21) {
            bb_add_step(search, BB_STEP_WORK, BB_COLLECTOR_THREAD);
        } else if (choice < 22) {
            bb_add_step(search, BB_STEP_POLL, draw_mutator(search));
        } else {
            add_handshake(search);
        }
    }
}

static void add_racing_step(struct bb_search *search, unsigned thread, enum bb_aim aim) {
    size_t choice = below(search, 24);
    if (thread == BB_COLLECTOR_THREAD) {
        bb_add_step(search, BB_STEP_WORK, thread);
    } else if (choice == 0 || (choice == 1 && search->plan->settings.concurrent)) {
        bb_add_step(search, choice == 0 ? BB_STEP_EXIT : BB_STEP_POLL, thread);
    } else {
        bb_add_step(search, BB_STEP_MUTATE, thread)->aim = choice < 4 ? BB_AIM_ANYWHERE : aim;
    }
}

/* Gives the collector a record of the favoured slot, and perhaps lets it get some way with that. */
static void prime_collector(struct bb_search *search) {
    unsigned thread = draw_mutator(search);
    bb_add_step(search, BB_STEP_MUTATE, thread)->aim = BB_AIM_AT_SLOT;
    size_t hand_over = below(search, 6);
    if (hand_over < 5) {
        bb_add_step(search,
                    hand_over < 3    ? BB_STEP_PAUSE
                    : hand_over == 3 ? BB_STEP_EXIT
                                     : BB_STEP_MUTATE,
                    thread);
    }
    size_t progress = below(search, 8);
    if (progress < 2) {
        bb_add_step(search, BB_STEP_WORK, BB_COLLECTOR_THREAD);
    }
    for (unsigned other = 0; progress == 0 && other < mutator_count(search); other++) {
        bb_add_step(search, BB_STEP_POLL, other);
    }
}

size_t bb_add_race(struct bb_search *search, bool may_have_three_steps) {
    static const enum bb_aim second_aims[] = {BB_AIM_AT_SLOT, BB_AIM_AT_SLOT, BB_AIM_BESIDE_SLOT,
                                              BB_AIM_AT_SOURCE, BB_AIM_AT_SOURCE};
    unsigned mutators = mutator_count(search);
    bool with_collector =
        search->plan->settings.concurrent && (mutators == 1 || below(search, 6) > 0);
    if ((mutators == 1 && !with_collector) ||
        search->script->step_count + LONGEST_RACE_STEPS > BB_SCRIPT_STEP_LIMIT) {
        return 0;
    }
    unsigned first = draw_mutator(search);
    unsigned second = with_collector
                          ? BB_COLLECTOR_THREAD
                          : (first + 1 + (unsigned)below(search, mutators - 1)) % mutators;
    if (below(search, 6) == 0) {
        bb_add_random_steps(search, 1 + below(search, MOST_STEPS_BEFORE_RACE));
    } else if (with_collector && below(search, 6) > 0) {
        prime_collector(search);
    }
    add_racing_step(search, first,
                    with_collector && below(search, 4) > 0 ? BB_AIM_BESIDE_SLOT : BB_AIM_AT_SLOT);
    add_racing_step(search, second, second_aims[below(search, BB_LENGTH(second_aims))]);
    if (!may_have_three_steps || below(search, with_collector ? 3 : 8) > 0) {
        return 2;
    }
    add_racing_step(search, below(search, 4) > 0 ? second : first, BB_AIM_AT_SLOT);
    return 3;
}

void bb_open_search_stage(struct bb_search *search, struct bb_stage *stage) {
    bb_expect_progress(patience_seconds +
                       patience_seconds_per_element * (double)search->script->copy_length);
    bb_scheduler_observe(NULL);
    bb_stage_open(stage, search->plan, search->script, search->coverage);
}

/* The pause leaves no card dirty and takes a snapshot, so the copy's barrier has no help. */
static void draft_copy(struct bb_search *search, size_t length, unsigned layout, bool vector) {
    struct bb_scenario_script *script = search->script;
    start_script(search, length, layout);
    script->seed = script->seed / 2 * 2 + vector;
    bb_add_step(search, BB_STEP_FILL_DESTINATION, 0);
    bb_add_step(search, BB_STEP_FILL_SOURCE, 0);
    bb_add_step(search, BB_STEP_THOROUGH_PAUSE, 0);
}

static void add_bursts(struct bb_search *search) {
    for (unsigned thread = 0; thread < BB_BURSTS; thread++) {
        bb_add_step(search, BB_STEP_BURST, thread);
    }
}

bool bb_draft_bursts(struct bb_search *search) {
    if (mutator_count(search) < 2) {
        return false;
    }
    size_t stores = (size_t)SHORTEST_BURST_STORES << below(search, 1 + below(search, 4));
    draft_copy(search, BB_BURSTS * stores, 1, false);
    add_bursts(search);
    return true;
}

bool bb_draft_spaced_bursts(struct bb_search *search, unsigned shift) {
    if (mutator_count(search) < 2) {
        return false;
    }
    start_script(search, (size_t)BB_BURSTS * SPACED_BURST_STORES << shift, 1);
    search->script->burst_shift = shift;
    bb_add_step(search, BB_STEP_THOROUGH_PAUSE, 0);
    add_bursts(search);
    return true;
}

static struct bb_text play_copy(struct bb_search *search) {
    bb_add_step(search, BB_STEP_COPY, 0);
    struct bb_stage stage;
    bb_open_search_stage(search, &stage);
    search->coverage->copies++;
    search->coverage->longest_copy =
        bb_max(search->coverage->longest_copy, search->script->copy_length);
    return bb_stage_close(&stage);
}

static void draft_any_copy(struct bb_search *search, size_t length) {
    unsigned layout = (unsigned)below(search, BB_COPY_LAYOUTS + 1);
    draft_copy(search, length, layout, bb_random_one_in(&search->random, 2));
}

static struct bb_text check_any_copy(struct bb_search *search, size_t length) {
    draft_any_copy(search, length);
    return play_copy(search);
}

struct bb_text bb_sweep_copies(struct bb_search *search, size_t longest) {
    struct bb_text complaint = {""};
    for (size_t length = 1;
         length <= bb_min(EVERY_LENGTH_LIMIT, longest / 8) && !complaint.chars[0]; length++) {
        complaint = check_any_copy(search, length);
    }
    for (size_t power = 256; power < longest / 2; power *= 2) {
        for (size_t length = power - 1; length <= power + 1 && !complaint.chars[0]; length++) {
            complaint = check_any_copy(search, length);
        }
    }
    return complaint;
}

struct bb_text bb_try_longest_copies(struct bb_search *search, size_t longest) {
    struct bb_text complaint = {""};
    for (unsigned layout = 0; layout <= BB_COPY_LAYOUTS && !complaint.chars[0]; layout++) {
        /* The first layout suits every promise, so it gets both kinds of bulk routine. */
        size_t beyond = layout == 0 ? 0 : longest / 8 + below(search, longest / 8);
        bool vector = layout < 2 ? layout : bb_random_one_in(&search->random, 2);
        draft_copy(search, longest + beyond, (unsigned)bb_max(layout, 1), vector);
        complaint = play_copy(search);
    }
    return complaint;
}

struct bb_text bb_try_copies(struct bb_search *search, size_t longest) {
    struct bb_text complaint =
        check_any_copy(search, 1 + below(search, (longest + longest / 4) >> below(search, 10)));
    for (size_t count = 0; (double)count < GAPPED_COPIES * search->share && !complaint.chars[0];
         count++) {
        draft_any_copy(search, 2 + below(search, LONGEST_GAPPED_COPY >> below(search, 4)));
        bb_add_step(search, BB_STEP_WRITE_AROUND_GAP, draw_mutator(search));
        complaint = play_copy(search);
    }
    return complaint;
}

/* The other array is left empty, so that each slot shows whether it has been copied. */
static void draft_raced_copy(struct bb_search *search, size_t length, unsigned layout,
                             enum bb_step_kind fill) {
    start_script(search, length, layout);
    bb_add_step(search, fill, 0);
    bb_add_step(search, BB_STEP_THOROUGH_PAUSE, 0);
}

/* An element takes from a fraction of an access, by vectors, to a dozen. */
static unsigned draw_stop_within_copy(struct bb_search *search) {
    size_t accesses = search->script->copy_length * 4 >> below(search, 4);
    return ACCESSES_BEFORE_COPYING + (unsigned)below(search, accesses);
}

static bool draft_store_during_copy(struct bb_search *search, size_t length) {
    draft_raced_copy(search, length, 1, BB_STEP_FILL_DESTINATION);
    unsigned stop = draw_stop_within_copy(search);
    bb_add_step(search, BB_STEP_COPY, 0)->turn.access_limit = stop;
    bb_add_step(search, BB_STEP_WRITE_AT_FRONTIER, 1);
    return mutator_count(search) > 1;
}

/* The collector has records of the whole destination, and works them off after the copy's step.
 * That step is whole, but its last stores are still in the store buffer. */
static bool draft_work_after_copy(struct bb_search *search, size_t length) {
    draft_raced_copy(search, length, 1, BB_STEP_FILL_SOURCE);
    search->script->burst_shift = PRIMING_BURST_SHIFT;
    bb_add_step(search, BB_STEP_BURST, 0);
    bb_add_step(search, BB_STEP_EXIT, 0);
    bb_add_step(search, BB_STEP_POLL, 0);
    bb_add_step(search, BB_STEP_COPY, 0)->turn.kept_stores = BB_STORE_BUFFER_ENTRIES;
    bb_add_step(search, BB_STEP_WORK, BB_COLLECTOR_THREAD);
    bb_add_step(search, BB_STEP_WORK, BB_COLLECTOR_THREAD);
    return search->plan->settings.concurrent;
}

static bool draft_work_during_copy(struct bb_search *search, size_t length) {
    bool can_race = draft_work_after_copy(search, length);
    struct bb_step *copy = &search->script->steps[search->script->step_count - 3];
    copy->turn.access_limit = draw_stop_within_copy(search);
    return can_race;
}

/* References slide from the part of an array that is yet to be scanned into the part that was. */
static bool draft_copy_during_scan(struct bb_search *search, size_t length) {
    draft_raced_copy(search, length, BB_COPY_LAYOUTS, BB_STEP_FILL_DESTINATION);
    size_t accesses = ACCESSES_TO_SCAN_SLOT * bb_script_array_slots(search->script);
    unsigned stop = 1 + (unsigned)below(search, accesses);
    bb_add_step(search, BB_STEP_WORK, BB_COLLECTOR_THREAD)->turn.access_limit = stop;
    bb_add_step(search, BB_STEP_COPY, 0);
    return search->plan->settings.concurrent;
}

/* The other thread changes the counts that the copy does, but touches none of its slots. */
static bool draft_release_during_copy(struct bb_search *search, size_t length) {
    draft_copy(search, length, 1, bb_random_one_in(&search->random, 2));
    bb_add_step(search, BB_STEP_HOLD_ELEMENTS, 1);
    unsigned stop = draw_stop_within_copy(search);
    bb_add_step(search, BB_STEP_COPY, 0)->turn.access_limit = stop;
    bb_add_step(search, BB_STEP_RELEASE_LOCALS, 1);
    return mutator_count(search) > 1;
}

/* False if the plan lacks the threads for it. */
typedef bool race_drafter(struct bb_search *, size_t length);

struct bb_text bb_race_long_copies(struct bb_search *search) {
    static const struct {
        size_t least;
        size_t most;
    } lengths[] = {{25, 96}, {97, 512}, {1025, 1280}};
    static race_drafter *const tracing[] = {draft_store_during_copy, draft_store_during_copy,
                                            draft_work_after_copy,   draft_work_during_copy,
                                            draft_copy_during_scan,  NULL};
    static race_drafter *const counting[] = {draft_release_during_copy, draft_release_during_copy,
                                             NULL};
    struct bb_text complaint = {""};
    size_t sizes = BB_LENGTH(lengths);
    for (size_t size = 0; (double)size < (double)sizes * search->share; size++) {
        size_t least = lengths[size].least;
        for (race_drafter *const *draft = search->plan->barrier->counting ? counting : tracing;
             *draft && !complaint.chars[0]; draft++) {
            if ((*draft)(search, least + below(search, lengths[size].most - least + 1))) {
                struct bb_stage stage;
                bb_open_search_stage(search, &stage);
                search->coverage->schedules++;
                complaint = bb_stage_close(&stage);
            }
        }
    }
    return complaint;
}

struct bb_text bb_try_histories(struct bb_search *search) {
    struct bb_text complaint = {""};
    for (size_t count = 0; (double)count < HISTORIES * search->share && !complaint.chars[0];
         count++) {
        bb_draft_script(search, bb_draw_copy_length(search));
        bb_add_random_steps(search, HISTORY_STEPS);
        struct bb_stage stage;
        bb_open_search_stage(search, &stage);
        search->coverage->histories++;
        complaint = bb_stage_close(&stage);
    }
    return complaint;
}
