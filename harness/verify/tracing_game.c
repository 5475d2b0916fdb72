#include "harness/verify/game.h"
#include "harness/verify/mutator.h"
#include "runtime/gc/marker.h"
#include "support/memory.h"

struct game {
    struct bb_runtime *runtime;
    struct bb_coverage *coverage;
    struct bb_random random;
    struct bb_oracle *oracle;
    struct bb_mutator *mutators;
    /* One for each mutator, and a last for the dealing of hands. */
    struct bb_journal *journals;
};

static void *open_game(const struct bb_trial_plan *plan, struct bb_runtime *runtime, uint64_t seed,
                       struct bb_coverage *coverage) {
    unsigned threads = runtime->settings.threads;
    struct game *game = bb_allocate(1, sizeof *game);
    *game = (struct game){
        .runtime = runtime,
        .coverage = coverage,
        .random = bb_random_for(seed, threads),
        .mutators = bb_allocate(threads, sizeof *game->mutators),
        .journals = bb_allocate(threads + 1, sizeof *game->journals),
    };
    for (unsigned index = 0; index < threads && !runtime->pages.error; index++) {
        game->mutators[index] = (struct bb_mutator){
            .plan = plan, .journal = &game->journals[index], .random = bb_random_for(seed, index)};
        bb_mutator_claim(&game->mutators[index], &runtime->heap, index);
    }
    return game;
}

static void close_game(void *state) {
    struct game *game = state;
    for (unsigned index = 0; index <= game->runtime->settings.threads; index++) {
        free(game->journals[index].stores);
    }
    if (game->oracle) {
        bb_oracle_destroy(game->oracle);
    }
    free(game->journals);
    free(game->mutators);
    free(game);
}

static bool is_marking(const struct game *game) {
    return game->runtime->marker && game->runtime->marker->marking;
}

static void begin(void *state) {
    struct game *game = state;
    for (unsigned index = 0; index < game->runtime->settings.threads; index++) {
        game->mutators[index].thread = game->runtime->threads[index];
    }
    game->oracle = bb_oracle_create(game->runtime, game->coverage);
    if (is_marking(game)) {
        bb_oracle_take_snapshot(game->oracle);
    }
}

static void act(void *state, unsigned thread) {
    struct game *game = state;
    bb_mutator_act(&game->mutators[thread]);
}

static void deal_hands(struct game *game) {
    unsigned threads = game->runtime->settings.threads;
    struct bb_mutator dealer = game->mutators[0];
    dealer.journal = &game->journals[threads];
    dealer.random.state = bb_random_next(&game->random);
    struct bb_object *const *objects = NULL;
    size_t count = bb_oracle_reachable(game->oracle, &objects);
    /* Sometimes only a few, so that threads race on the same slots. */
    count = bb_random_one_in(&game->random, 6) ? bb_min(count, 4) : count;
    for (unsigned index = 0; index < threads; index++) {
        bb_mutator_take_hand(&game->mutators[index], &dealer, objects, count);
    }
    bb_oracle_check_stores(game->oracle, dealer.journal, 1);
}

static struct bb_text check_and_collect(void *state, bool thorough) {
    struct game *game = state;
    struct bb_runtime *runtime = game->runtime;
    bb_oracle_check_stores(game->oracle, game->journals, runtime->settings.threads);
    if (bb_oracle_complaint(game->oracle).chars[0]) {
        return bb_oracle_complaint(game->oracle);
    }
    if (bb_random_one_in(&game->random, 12)) {
        bb_runtime_abandon_marking(runtime);
    }
    bool was_marking = is_marking(game);
    bb_runtime_end_epoch(runtime, thorough);
    bool marking_is_over = !is_marking(game);
    if (was_marking && marking_is_over) {
        bb_oracle_check_marks(game->oracle);
    }
    if (thorough && runtime->remembered) {
        bb_oracle_check_remembered(game->oracle);
    }
    bb_runtime_start_epoch(runtime);
    if (marking_is_over && is_marking(game)) {
        bb_oracle_take_snapshot(game->oracle);
    }
    if (bb_random_one_in(&game->random, 2)) {
        deal_hands(game);
    }
    return bb_oracle_complaint(game->oracle);
}

const struct bb_game bb_tracing_game = {
    .epoch_operations = (BB_MOST_ACTIONS_PER_EPOCH + 1) * BB_HAND_SLOTS,
    .open = open_game,
    .close = close_game,
    .begin = begin,
    .check_and_collect = check_and_collect,
    .act = act,
};
