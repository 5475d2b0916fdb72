/* The ways of looking for a script that fails. Each returns what went wrong, or empty text. */
#ifndef BB_HARNESS_VERIFY_SEARCH_H
#define BB_HARNESS_VERIFY_SEARCH_H

#include "harness/verify/script.h"

struct bb_search {
    const struct bb_scenario_plan *plan;
    struct bb_random random;
    struct bb_scenario_script
        *script; /* always the one being played, so it is known after a crash */
    struct bb_coverage *coverage;
    double share; /* of the usual number of scripts; at least one is always drawn */
};

/* Draws races of two or three operations. Plays every schedule of each, up to a limit of work, that
 * has at most one deviation, or for some two. That is an interruption, or a delayed store buffer.
 */
struct bb_text bb_search_systematically(struct bb_search *search);

/* Draws longer scripts and a pair of bursts, and plays each under several random schedules. */
struct bb_text bb_search_at_random(struct bb_search *search);

/* Two threads store to slots that lie 4 to 256 apart. Whatever the size of its entries, a table of
 * bits then has them in different entries of one byte. */
struct bb_text bb_search_spaced_stores(struct bb_search *search);

/* A barrier may have other code for long copies than for short ones. This races copies of up to
 * 1,280 elements against another mutator, and against the collector. */
struct bb_text bb_race_long_copies(struct bb_search *search);

/* One copy of each length up to 160 elements, and those around each power of two below `longest`.
 */
struct bb_text bb_sweep_copies(struct bb_search *search, size_t longest);

/* Copies of `longest` elements and more, in every layout. */
struct bb_text bb_try_longest_copies(struct bb_search *search, size_t longest);

/* A copy of a random length, up to a quarter more than `longest`. Then shorter ones, into a
 * range that has been written since the pause, but for a gap. */
struct bb_text bb_try_copies(struct bb_search *search, size_t longest);

/* Scripts as long as there is room for, with no step interrupted. */
struct bb_text bb_try_histories(struct bb_search *search);

/* Pairs of operations on two real threads, started within some nanoseconds of each other. */
struct bb_text bb_race_on_hardware(struct bb_search *search);

/* For those. */

/* An empty script but for its set-up, which ends in a pause. */
void bb_draft_script(struct bb_search *search, size_t copy_length);
size_t bb_draw_copy_length(struct bb_search *search);

/* Null when the script is full. */
struct bb_step *bb_add_step(struct bb_search *search, enum bb_step_kind kind, unsigned thread);

/* Of any kind, one after the other, with a pause now and then. */
void bb_add_random_steps(struct bb_search *search, size_t count);

/* Adds steps that prepare for a race, and then the race: a step each of two threads, of which the
 * second may be the collector, and perhaps one more. Returns how many steps race; zero if the plan
 * has only one thread, or the script has no room. */
size_t bb_add_race(struct bb_search *search, bool may_have_three_steps);

/* A whole script, whose last BB_BURSTS steps are to race. They are long enough to fill a buffer
 * whose size the barrier has fixed. False if the plan has only one mutator. */
bool bb_draft_bursts(struct bb_search *search);

/* The same with a few stores, to slots that are 1 << `shift` apart. */
bool bb_draft_spaced_bursts(struct bb_search *search, unsigned shift);

/* Before each script. */
void bb_open_search_stage(struct bb_search *search, struct bb_stage *stage);

#endif
