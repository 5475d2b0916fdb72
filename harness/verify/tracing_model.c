#include "harness/verify/model.h"
#include "harness/verify/mutator.h"
#include "support/memory.h"

struct model {
    struct bb_runtime *runtime;
    struct bb_coverage *coverage;
    struct bb_random random;
    struct bb_oracle *oracle;
    struct bb_mutator *mutators;
    /* One for each mutator, and a last for the dealing of hands. */
    struct bb_journal *journals;
};

static void *open_model(const struct bb_scenario_plan *plan, struct bb_runtime *runtime,
                        uint64_t seed, struct bb_coverage *coverage) {
    unsigned threads = runtime->settings.threads;
    struct model *model = bb_allocate(1, sizeof *model);
    *model = (struct model){
        .runtime = runtime,
        .coverage = coverage,
        .random = bb_random_for(seed, threads),
        .mutators = bb_allocate(threads, sizeof *model->mutators),
        .journals = bb_allocate(threads + 1, sizeof *model->journals),
    };
    for (unsigned index = 0; index < threads && !bb_runtime_error(runtime); index++) {
        model->mutators[index] = (struct bb_mutator){
            .plan = plan, .journal = &model->journals[index], .random = bb_random_for(seed, index)};
        bb_mutator_claim(&model->mutators[index], &runtime->heap, index);
    }
    return model;
}

static void close_model(void *state) {
    struct model *model = state;
    for (unsigned index = 0; index <= model->runtime->settings.threads; index++) {
        free(model->journals[index].stores);
    }
    if (model->oracle) {
        bb_oracle_destroy(model->oracle);
    }
    free(model->journals);
    free(model->mutators);
    free(model);
}

static void begin(void *state) {
    struct model *model = state;
    for (unsigned index = 0; index < model->runtime->settings.threads; index++) {
        model->mutators[index].thread = model->runtime->threads[index];
    }
    model->oracle = bb_oracle_create(model->runtime, model->coverage);
}

static void act(void *state, unsigned thread) {
    struct model *model = state;
    bb_mutator_act(&model->mutators[thread]);
}

static void deal_hands(struct model *model) {
    unsigned threads = model->runtime->settings.threads;
    struct bb_mutator dealer = model->mutators[0];
    dealer.journal = &model->journals[threads];
    dealer.random.state = bb_random_next(&model->random);
    struct bb_object *const *objects = NULL;
    size_t count = bb_oracle_reachable(model->oracle, &objects);
    /* Sometimes only a few, so that threads race on the same slots. */
    count = bb_random_one_in(&model->random, 6) ? bb_min(count, 4) : count;
    for (unsigned index = 0; index < threads; index++) {
        bb_mutator_take_hand(&model->mutators[index], &dealer, objects, count);
    }
    bb_oracle_check_stores(model->oracle, dealer.journal, 1);
}

static struct bb_text check_and_collect(void *state, bool thorough) {
    struct model *model = state;
    struct bb_runtime *runtime = model->runtime;
    bb_oracle_check_stores(model->oracle, model->journals, runtime->settings.threads);
    bb_oracle_check_collection(model->oracle, thorough, bb_random_one_in(&model->random, 12));
    if (!bb_oracle_complaint(model->oracle).chars[0] && bb_random_one_in(&model->random, 2)) {
        deal_hands(model);
    }
    return bb_oracle_complaint(model->oracle);
}

const struct bb_model bb_tracing_model = {
    .epoch_operations = (BB_MOST_ACTIONS_PER_EPOCH + 1) * BB_HAND_SLOTS,
    .open = open_model,
    .close = close_model,
    .begin = begin,
    .check_and_collect = check_and_collect,
    .act = act,
};
