#include "harness/verify/shrink.h"

#include "harness/verify/watch.h"

/* An attempt that hangs costs all of its patience, so that is short: a hundred times what a script
 * takes. The attempt that is told gets more, so a slow one is never called a hang. */
static const double attempt_patience_seconds = 0.03;
static const double patience_seconds_per_element = 2e-5;
static const double telling_patience_factor = 10;

struct shrinker {
    const struct bb_scenario_plan *plan;
    struct bb_failure *failure;
    const volatile sig_atomic_t *stop;
    struct bb_scenario_script candidate;
    bool tells;
    struct bb_text death; /* of the best script so far; empty if an oracle complains of it */
};

static void play(void *state) {
    struct shrinker *shrinker = state;
    struct bb_coverage coverage = {0};
    struct bb_stage stage;
    bb_scheduler_observe(NULL);
    if (shrinker->tells) {
        bb_story_begin(&shrinker->failure->story);
    }
    bb_expect_progress((shrinker->tells ? telling_patience_factor : 1) *
                       (attempt_patience_seconds +
                        patience_seconds_per_element * (double)shrinker->candidate.copy_length));
    bb_stage_open(&stage, shrinker->plan, &shrinker->candidate, &coverage);
    shrinker->failure->complaint = bb_stage_close(&stage);
}

static struct bb_text attempt(struct shrinker *shrinker) {
    shrinker->failure->complaint = (struct bb_text){""};
    return bb_watch((struct bb_watched){play, shrinker, true, shrinker->stop});
}

/* Keeps the candidate if it fails, and otherwise goes back to the best. An oracle's complaint says
 * more than a crash does, so it may replace one, but not the other way round. */
static bool keep_if_failing(struct shrinker *shrinker) {
    struct bb_text death = *shrinker->stop ? (struct bb_text){"stopped"} : attempt(shrinker);
    bool fails = death.chars[0] ? strcmp(death.chars, shrinker->death.chars) == 0
                                : shrinker->failure->complaint.chars[0] != '\0';
    if (fails) {
        shrinker->death = death;
        shrinker->failure->script = shrinker->candidate;
    }
    shrinker->candidate = shrinker->failure->script;
    return fails;
}

/* Long runs of steps first, then ever shorter ones. */
static bool drop_steps(struct shrinker *shrinker, size_t longest_run) {
    struct bb_scenario_script *script = &shrinker->candidate;
    bool dropped = false;
    for (size_t run = longest_run; run > 0; run /= 2) {
        for (size_t end = script->step_count; end >= run; end -= run) {
            memmove(script->steps + end - run, script->steps + end,
                    (script->step_count - end) * sizeof *script->steps);
            script->step_count -= run;
            dropped |= keep_if_failing(shrinker);
        }
    }
    return dropped;
}

/* What is left of the interruptions and buffered stores is what the failure needs. */
static bool calm_turns(struct shrinker *shrinker) {
    bool calmed = false;
    for (size_t index = 0; index < shrinker->candidate.step_count; index++) {
        struct bb_turn *turn = &shrinker->candidate.steps[index].turn;
        if (turn->access_limit) {
            turn->access_limit = 0;
            calmed |= keep_if_failing(shrinker);
        }
        if (turn->kept_stores) {
            turn->kept_stores = 0;
            calmed |= keep_if_failing(shrinker);
        }
    }
    return calmed;
}

static void shorten_copies(struct shrinker *shrinker) {
    for (size_t passes = 0; passes + 1 < shrinker->candidate.copy_length;) {
        size_t length = (passes + shrinker->candidate.copy_length) / 2;
        shrinker->candidate.copy_length = length;
        passes = keep_if_failing(shrinker) ? passes : length;
    }
}

void bb_shrink(const struct bb_scenario_plan *plan, struct bb_failure *failure,
               const volatile sig_atomic_t *stop) {
    struct shrinker shrinker = {plan, failure, stop, failure->script, false, {""}};
    shrinker.death = attempt(&shrinker);
    if (shrinker.death.chars[0] || failure->complaint.chars[0]) {
        shrinker.candidate.is_starved = false;
        keep_if_failing(&shrinker);
        shorten_copies(&shrinker);
        drop_steps(&shrinker, bb_max(failure->script.step_count / 2, 1));
        calm_turns(&shrinker);
        while (drop_steps(&shrinker, 1) && calm_turns(&shrinker)) {
        }
    }
    shrinker.tells = true;
    struct bb_text death = attempt(&shrinker);
    failure->complaint = death.chars[0] ? death : failure->complaint;
}
