/* Searching the schedules of a script.
 *
 * Interrupting a thread can matter only just before an access to a word that another thread also
 * uses, where one of the two writes. Each play shows which instructions make such accesses. */
#include "harness/verify/search.h"
#include "support/memory.h"

enum {
    ACCESS_LIMIT = 1 << 14,
    WORD_TABLE_ENTRIES = 16 * ACCESS_LIMIT,
    INSTRUCTION_LIMIT = 256,
    RACING_STEP_LIMIT = 3,
    SHALLOW_RACES = 40,
    SHALLOW_PLAY_LIMIT = 30,
    DEEP_PLAY_LIMIT = 80,
    RANDOM_SCRIPTS = 12,
    SCHEDULES_PER_SCRIPT = 6,
    WIDEST_BURST_SHIFT = 8,
};

struct access {
    struct bb_touch touch;
    size_t step;
    unsigned number; /* of accesses before it in its step's turn */
};

struct word {
    uintptr_t number;
    uint64_t play;  /* the entry is empty in any other */
    unsigned users; /* a bit for each thread */
    bool is_written;
};

/* What the last play showed. Static, since an observer has no state of its own. The two large
 * tables are allocated, or every measuring fork could get a huge page of static data. */
static struct {
    const struct bb_stage *stage;
    struct access *accesses;
    size_t access_count;
    struct word *words;
    uint64_t play;
    unsigned counts[BB_SCRIPT_STEP_LIMIT];  /* by step: the accesses of its own turn */
    bool left_stores[BB_SCRIPT_STEP_LIMIT]; /* whether it ended with any since the last fence */
    /* Over all plays of this script. */
    uintptr_t contending[INSTRUCTION_LIMIT];
    size_t contending_count;
} seen;

static struct word *word_at(uintptr_t number) {
    /* Neighbours stay together, so that a play uses few cache lines of the table. */
    for (size_t index = number + (number >> 9) * 37;; index++) {
        struct word *word = &seen.words[index % WORD_TABLE_ENTRIES];
        if (word->play != seen.play) {
            *word = (struct word){number, seen.play, 0, false};
        }
        if (word->number == number) {
            return word;
        }
    }
}

static uintptr_t first_word(struct bb_touch touch) {
    return (uintptr_t)touch.address / sizeof(uint64_t);
}

static uintptr_t end_word(struct bb_touch touch) {
    return bb_divide_up((uintptr_t)touch.address + bb_min(touch.bytes, BB_WIDEST_TOUCH_BYTES),
                        sizeof(uint64_t));
}

static void touched(unsigned thread, struct bb_touch touch) {
    size_t step = seen.stage->next_step;
    if (seen.access_count == ACCESS_LIMIT) {
        return;
    }
    bool is_own_turn = step < seen.stage->script->step_count &&
                       seen.stage->script->steps[step].turn.thread == thread;
    seen.accesses[seen.access_count++] = (struct access){touch, is_own_turn ? step : SIZE_MAX,
                                                         is_own_turn ? seen.counts[step]++ : 0};
    if (is_own_turn && touch.kind != BB_TOUCH_READ) {
        seen.left_stores[step] = touch.kind == BB_TOUCH_WRITE;
    }
    for (uintptr_t number = first_word(touch); number < end_word(touch); number++) {
        struct word *word = word_at(number);
        word->users |= 1U << thread;
        word->is_written |= touch.kind != BB_TOUCH_READ;
    }
}

static bool contends(uintptr_t instruction) {
    for (size_t index = 0; index < seen.contending_count; index++) {
        if (seen.contending[index] == instruction) {
            return true;
        }
    }
    return false;
}

static void learn_contention(void) {
    for (const struct access *access = seen.accesses; access < seen.accesses + seen.access_count;
         access++) {
        for (uintptr_t number = first_word(access->touch); number < end_word(access->touch);
             number++) {
            const struct word *word = word_at(number);
            if (word->is_written && __builtin_popcount(word->users) > 1 &&
                seen.contending_count < INSTRUCTION_LIMIT && !contends(access->touch.instruction)) {
                seen.contending[seen.contending_count++] = access->touch.instruction;
            }
        }
    }
}

/* Watches the steps from `first_watched` on, if there are any. */
static struct bb_text play(struct bb_search *search, size_t first_watched) {
    static const struct bb_observer observer = {.touched = touched};
    struct bb_stage stage;
    bb_open_search_stage(search, &stage);
    search->coverage->schedules++;
    if (first_watched >= search->script->step_count) {
        return bb_stage_close(&stage);
    }
    bb_stage_play(&stage, first_watched);
    if (!seen.accesses) {
        seen.accesses = bb_allocate(ACCESS_LIMIT, sizeof *seen.accesses);
        seen.words = bb_allocate(WORD_TABLE_ENTRIES, sizeof *seen.words);
    }
    seen.stage = &stage;
    seen.access_count = 0;
    seen.play++;
    memset(seen.counts, 0, sizeof seen.counts);
    memset(seen.left_stores, 0, sizeof seen.left_stores);
    bb_scheduler_observe(&observer);
    struct bb_text complaint = bb_stage_close(&stage);
    seen.stage = NULL;
    learn_contention();
    return complaint;
}

static bool is_worth_stopping_before(const struct access *access) {
    return access->step != SIZE_MAX && access->number > 0 && contends(access->touch.instruction);
}

/* The systematic search. */

struct race {
    struct bb_search *search;
    struct bb_step steps[RACING_STEP_LIMIT]; /* each thread takes its own in this order */
    size_t step_count;
    size_t first_step; /* in the script */
    size_t plays_left;
    struct bb_text complaint;
};

/* How far a schedule has got. Its turns so far are the script's steps. */
struct position {
    unsigned started;     /* a bit for each step of the race */
    unsigned interrupted; /* a bit for each thread */
    unsigned buffering;   /* likewise */
    unsigned barred;      /* the thread that has just been interrupted */
    unsigned deviations_left;
};

static void explore(struct race *race, struct position position);

static bool is_over(const struct race *race) {
    return race->complaint.chars[0] || race->plays_left == 0;
}

/* Plays the turns so far, and then the rest of the race in order. */
static void play_to_end(struct race *race, struct position position) {
    struct bb_scenario_script *script = race->search->script;
    size_t step_count = script->step_count;
    for (size_t index = 0; index < race->step_count; index++) {
        if (!(position.started >> index & 1)) {
            script->steps[script->step_count++] = race->steps[index];
        }
    }
    race->plays_left--;
    race->complaint = play(race->search, race->first_step);
    script->step_count = race->complaint.chars[0] ? script->step_count : step_count;
}

/* Each way in which the script's last turn could have ended otherwise than whole and drained. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as the bound on deviations
static void explore_deviations(struct race *race, struct position position) {
    size_t last = race->search->script->step_count - 1;
    struct bb_turn *turn = &race->search->script->steps[last].turn;
    unsigned own = 1U << turn->thread;
    bool may_buffer = position.buffering & own;
    struct deviation {
        unsigned access_limit;
        bool may_buffer;
    } *deviations = bb_allocate(seen.counts[last] + 1, sizeof *deviations);
    size_t count = 0;
    for (const struct access *access = seen.accesses; access < seen.accesses + seen.access_count;
         access++) {
        if (access->step == last && is_worth_stopping_before(access)) {
            deviations[count++] = (struct deviation){access->number, may_buffer};
        }
        if (access->step == last && access->touch.kind != BB_TOUCH_READ) {
            may_buffer = access->touch.kind == BB_TOUCH_WRITE &&
                         (may_buffer || contends(access->touch.instruction));
        }
    }
    deviations[count++] = (struct deviation){0, may_buffer};
    position.deviations_left--;
    for (size_t index = 0; index < 2 * count && !is_over(race); index++) {
        struct deviation deviation = deviations[index / 2];
        bool buffers = index % 2 == 0;
        if (buffers ? deviation.may_buffer : deviation.access_limit > 0) {
            struct position next = position;
            next.interrupted |= deviation.access_limit ? own : 0;
            next.barred = deviation.access_limit ? own : 0;
            next.buffering = buffers ? next.buffering | own : next.buffering & ~own;
            *turn = (struct bb_turn){turn->thread, deviation.access_limit,
                                     buffers ? BB_STORE_BUFFER_ENTRIES : 0};
            explore(race, next);
        }
    }
    free(deviations);
}

/* The thread's next turn, or false if it has nothing left to do. */
static bool take_turn(const struct race *race, unsigned thread, struct position *position,
                      struct bb_step *step) {
    unsigned own = 1U << thread;
    *step = (struct bb_step){.kind = BB_STEP_CONTINUE, .turn.thread = thread};
    if (position->interrupted & own) {
        position->interrupted &= ~own;
        return true;
    }
    for (size_t index = 0; index < race->step_count; index++) {
        if (race->steps[index].turn.thread == thread && !(position->started >> index & 1)) {
            position->started |= 1U << index;
            *step = race->steps[index];
            return true;
        }
    }
    return position->buffering & own;
}

/* At most one thread has anything left to do. */
static bool has_no_choice(const struct race *race, struct position position) {
    unsigned threads = position.interrupted | position.buffering;
    for (size_t index = 0; index < race->step_count; index++) {
        threads |= position.started >> index & 1 ? 0 : 1U << race->steps[index].turn.thread;
    }
    return __builtin_popcount(threads) < 2;
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the bound on deviations
static void explore(struct race *race, struct position position) {
    struct bb_scenario_script *script = race->search->script;
    size_t step_count = script->step_count;
    if (has_no_choice(race, position)) {
        play_to_end(race, position);
        return;
    }
    for (unsigned thread = 0; thread < BB_SCHEDULED_THREADS && !is_over(race); thread++) {
        struct position next = position;
        if (position.barred >> thread & 1 ||
            !take_turn(race, thread, &next, &script->steps[step_count])) {
            continue;
        }
        script->step_count = step_count + 1;
        if (next.deviations_left > 0) {
            play_to_end(race, next);
            if (!is_over(race)) {
                explore_deviations(race, next);
            }
        }
        next.buffering &= ~(1U << thread);
        next.barred = 0;
        bool was_played = next.deviations_left > 0 && has_no_choice(race, next);
        if (!is_over(race) && !was_played) {
            script->step_count = step_count + 1;
            script->steps[step_count].turn = (struct bb_turn){.thread = thread};
            explore(race, next);
        }
    }
}

static struct bb_text search_race(struct bb_search *search, unsigned bound, size_t play_limit) {
    struct bb_scenario_script *script = search->script;
    struct race race = {.search = search, .plays_left = play_limit};
    bb_draft_script(search, 1 + bb_random_below(&search->random, 2));
    race.step_count = bb_add_race(search, true);
    race.first_step = script->step_count - race.step_count;
    memcpy(race.steps, script->steps + race.first_step, race.step_count * sizeof *race.steps);
    seen.contending_count = 0;
    script->step_count = race.first_step;
    explore(&race, (struct position){.deviations_left = 0});
    size_t known = seen.contending_count;
    if (known > 0 && !is_over(&race)) {
        script->step_count = race.first_step;
        explore(&race, (struct position){.deviations_left = bound});
        /* An instruction that was found to contend only meanwhile was passed over at first. */
        search->coverage->exhausted_races += !is_over(&race) && seen.contending_count == known;
    }
    return race.complaint;
}

/* Nearly every fault needs just one deviation, so most of the work goes to trying many races. */
struct bb_text bb_search_systematically(struct bb_search *search) {
    struct bb_text complaint = {""};
    for (size_t count = 0; (double)count < SHALLOW_RACES * search->share && !complaint.chars[0];
         count++) {
        complaint = search_race(search, 1, SHALLOW_PLAY_LIMIT);
    }
    return complaint.chars[0] ? complaint : search_race(search, 2, DEEP_PLAY_LIMIT);
}

/* The random search. */

static void insert_turn(struct bb_scenario_script *script, size_t index, struct bb_turn turn) {
    if (script->step_count < BB_SCRIPT_STEP_LIMIT) {
        memmove(script->steps + index + 1, script->steps + index,
                (script->step_count++ - index) * sizeof *script->steps);
        script->steps[index] = (struct bb_step){.kind = BB_STEP_CONTINUE, .turn = turn};
    }
}

static unsigned draw_kept_stores(struct bb_random *random) {
    size_t choice = bb_random_below(random, 8);
    return choice < 3 ? 0 : choice < 7 ? BB_STORE_BUFFER_ENTRIES : 1 + bb_random_below(random, 3);
}

/* Each instruction is as likely as any other, however often a loop repeats it. */
static const struct access *draw_stop(struct bb_random *random) {
    uintptr_t instruction = seen.contending[bb_random_below(random, seen.contending_count)];
    const struct access *stop = NULL;
    size_t count = 0;
    for (const struct access *access = seen.accesses; access < seen.accesses + seen.access_count;
         access++) {
        if (access->touch.instruction == instruction && access->step != SIZE_MAX &&
            access->number > 0 && bb_random_one_in(random, ++count)) {
            stop = access;
        }
    }
    return stop;
}

static void draw_schedule(struct bb_scenario_script *script, size_t first,
                          struct bb_random *random) {
    bool buffers = bb_random_one_in(random, 2);
    for (size_t index = first; buffers && index < script->step_count; index++) {
        script->steps[index].turn.kept_stores =
            seen.left_stores[index] ? draw_kept_stores(random) : 0;
    }
    for (size_t left = !buffers + bb_random_below(random, 3); left > 0; left--) {
        const struct access *stop = draw_stop(random);
        if (stop) {
            script->steps[stop->step].turn.access_limit = stop->number;
            script->steps[stop->step].turn.kept_stores = buffers ? draw_kept_stores(random) : 0;
        }
    }
    /* An interrupted step goes on when its thread is next needed, unless it gets a turn sooner. */
    for (size_t index = script->step_count; index-- > first;) {
        struct bb_turn turn = script->steps[index].turn;
        if (turn.access_limit && bb_random_one_in(random, 2)) {
            turn.access_limit = bb_random_one_in(random, 2) ? 1 + bb_random_below(random, 8) : 0;
            insert_turn(script, bb_min(index + 2 + bb_random_below(random, 3), script->step_count),
                        turn);
        }
    }
}

/* The steps from `first` on may be interrupted. */
static struct bb_text play_at_random(struct bb_search *search, size_t first) {
    struct bb_scenario_script plain = *search->script;
    seen.contending_count = 0;
    struct bb_text complaint = play(search, first);
    for (size_t left = seen.contending_count ? SCHEDULES_PER_SCRIPT : 0;
         left > 0 && !complaint.chars[0]; left--) {
        *search->script = plain;
        draw_schedule(search->script, first, &search->random);
        complaint = play(search, SIZE_MAX);
    }
    return complaint;
}

struct bb_text bb_search_at_random(struct bb_search *search) {
    struct bb_scenario_script *script = search->script;
    struct bb_text complaint = {""};
    for (size_t count = 0; (double)count < RANDOM_SCRIPTS * search->share && !complaint.chars[0];
         count++) {
        bb_draft_script(search, bb_draw_copy_length(search));
        size_t first = script->step_count;
        bb_add_random_steps(search, 3 + bb_random_below(&search->random, count % 2 ? 8 : 30));
        complaint = play_at_random(search, first);
    }
    if (!complaint.chars[0] && bb_draft_bursts(search)) {
        complaint = play_at_random(search, script->step_count - BB_BURSTS);
    }
    return complaint;
}

struct bb_text bb_search_spaced_stores(struct bb_search *search) {
    struct bb_text complaint = {""};
    for (unsigned shift = 2; shift <= WIDEST_BURST_SHIFT && !complaint.chars[0] &&
                             bb_draft_spaced_bursts(search, shift);
         shift += 2) {
        complaint = play_at_random(search, search->script->step_count - BB_BURSTS);
    }
    return complaint;
}
