/* Races on the real processor, which may reorder what the scheduler does not. As in a litmus test,
 * two threads meet, wait a random few nanoseconds, and then each does one operation. */
#include "harness/verify/search.h"
#include "support/clock.h"
#include "support/thread.h"

#include <barrierbench/arch.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SCRIPTS = 4, /* of some twenty-five races each */
    SPINS_BEFORE_SLEEPING = 4000,
    LONGEST_DELAY_SHIFT = 11
};

struct runner {
    _Alignas(BB_SEPARATE_BYTES) uint32_t meetings;
    bool sleeps;
    const struct bb_step *step; /* null sends the second runner home */
    int64_t start_ns;
    int64_t end_ns;
};

struct track {
    struct bb_stage stage;
    struct runner runners[2];
};

/* On a busy machine, yielding would give a whole time slice away at every meeting, whereas a
 * sleeper that is woken soon runs. */
static void meet(struct track *track, size_t side) {
    struct runner *own = &track->runners[side];
    struct runner *other = &track->runners[!side];
    uint32_t count = __atomic_add_fetch(&own->meetings, 1, __ATOMIC_SEQ_CST);
    if (__atomic_load_n(&other->sleeps, __ATOMIC_SEQ_CST)) {
        syscall(SYS_futex, &own->meetings, FUTEX_WAKE_PRIVATE, 1);
    }
    for (size_t spins = 0; __atomic_load_n(&other->meetings, __ATOMIC_ACQUIRE) < count; spins++) {
        if (spins < SPINS_BEFORE_SLEEPING) {
            bb_cpu_relax();
        } else {
            __atomic_store_n(&own->sleeps, true, __ATOMIC_SEQ_CST);
            syscall(SYS_futex, &other->meetings, FUTEX_WAIT_PRIVATE, count - 1, NULL);
            __atomic_store_n(&own->sleeps, false, __ATOMIC_RELAXED);
        }
    }
}

/* False if there is no race. The second meeting finds both threads awake. */
static bool run_race(struct track *track, size_t side) {
    struct runner *runner = &track->runners[side];
    meet(track, side);
    if (!runner->step) {
        return false;
    }
    struct bb_random random = {runner->step->seed};
    size_t delay =
        bb_random_below(&random, (size_t)1 << bb_random_below(&random, LONGEST_DELAY_SHIFT + 1));
    meet(track, side);
    for (size_t left = delay; left > 0; left--) {
        __asm__ volatile("");
    }
    runner->start_ns = bb_now_ns();
    bb_stage_perform(&track->stage, runner->step);
    runner->end_ns = bb_now_ns();
    meet(track, side);
    return true;
}

static void *run_second(void *track) {
    while (run_race(track, 1)) {
    }
    return NULL;
}

/* False if the plan has only one thread. */
static bool draw_races(struct bb_search *search) {
    struct bb_scenario_script *script = search->script;
    size_t count = 0;
    bb_draft_script(search, bb_draw_copy_length(search));
    for (; bb_add_race(search, false); count++) {
        script->steps[script->step_count - 2].races_next = true;
        bb_add_step(search, BB_STEP_THOROUGH_PAUSE, 0);
    }
    return count > 0;
}

static struct bb_text run_races(struct bb_search *search, struct track *track) {
    struct bb_scenario_script *script = search->script;
    struct bb_stage *stage = &track->stage;
    struct runner *runners = track->runners;
    size_t step_count = script->step_count;
    bb_open_search_stage(search, stage);
    for (size_t index = 0; index < step_count && !stage->complaint.chars[0]; index++) {
        /* The script ends with what has been begun, so a failure's story does too. */
        script->step_count = index + 1 + script->steps[index].races_next;
        if (!script->steps[index].races_next) {
            bb_stage_play(stage, index + 1);
            continue;
        }
        /* Either may be the one whose cache has the heap. */
        size_t side = script->steps[index].seed % 2;
        runners[side].step = &script->steps[index];
        runners[!side].step = &script->steps[++index];
        run_race(track, 0);
        stage->next_step = index + 1;
        search->coverage->hardware_races +=
            runners[0].start_ns < runners[1].end_ns && runners[1].start_ns < runners[0].end_ns;
    }
    return bb_stage_close(stage);
}

struct bb_text bb_race_on_hardware(struct bb_search *search) {
    struct bb_text complaint = {""};
    if (!draw_races(search)) {
        return complaint;
    }
    struct track track = {0};
    pthread_t second = bb_start_thread(run_second, &track);
    size_t count = 0;
    do {
        complaint = run_races(search, &track);
    } while (!complaint.chars[0] && (double)++count < SCRIPTS * search->share &&
             draw_races(search));
    track.runners[1].step = NULL;
    meet(&track, 0);
    pthread_join(second, NULL);
    return complaint;
}
