/* One scenario: mutators that follow a model, exit and start again, and a collector. Each has a
 * real thread, or all take turns on one. */
#include "harness/verify/model.h"
#include "harness/verify/queue_check.h"
#include "harness/verify/watch.h"
#include "support/thread.h"

#include <unistd.h>

enum {
    EPOCHS = 24,
    STARVED_EPOCH_OPERATIONS = 8
};

/* Long, since threads that wait for one which has no processor spin meanwhile. */
static const double epoch_patience_seconds = 20;

enum collector_style {
    NO_CONCURRENT_COLLECTOR,
    EAGER,
    DAWDLING,
    /* Its steps fall between thread 0's actions, so they interleave finely on any machine. */
    IN_STEP,
};

struct scenario {
    const struct bb_scenario_plan *plan;
    const struct bb_model *model;
    void *state;
    struct bb_coverage *coverage;
    struct bb_random random;
    struct bb_runtime *runtime;
    struct mutator *mutators;
    pthread_barrier_t safepoint;
    size_t actions; /* for each mutator in this epoch; zero ends the scenario */
    enum collector_style style;
    bool collector_must_stop;
};

struct mutator {
    struct scenario *scenario;
    struct bb_thread *thread;
    struct bb_random random;
    size_t actions_left; /* in this epoch */
    size_t exits_at;     /* so many actions left */
    pthread_t handle;
};

static size_t pick(struct scenario *scenario, const size_t *choices, size_t count) {
    return choices[bb_random_below(&scenario->random, count)];
}

static struct bb_settings draw_settings(struct scenario *scenario) {
    static const size_t buffer_entries[] = {1, 2, 5, 16, 64};
    static const size_t percents[] = {0, 30, 60, 100};
    const struct bb_scenario_plan *plan = scenario->plan;
    struct bb_settings settings = plan->settings;
    size_t satb_entries = pick(scenario, buffer_entries, BB_LENGTH(buffer_entries));
    unsigned percent = (unsigned)pick(scenario, percents, BB_LENGTH(percents));
    size_t log_entries = pick(scenario, buffer_entries, BB_LENGTH(buffer_entries));
    if (!bb_random_one_in(&scenario->random, 8)) {
        settings.log_buffer_entries = log_entries;
        settings.satb_buffer_entries =
            plan->varies_satb_buffer ? satb_entries : settings.satb_buffer_entries;
        settings.satb_threshold_percent =
            plan->varies_satb_threshold ? percent : settings.satb_threshold_percent;
    }
    settings.vector = bb_random_one_in(&scenario->random, 2) && bb_has_vectors();
    settings.epoch_operations = scenario->model->epoch_operations;
    return settings;
}

static void close_runtime(struct scenario *scenario) {
    scenario->model->close(scenario->state);
    bb_runtime_destroy(scenario->runtime);
}

static bool start_runtime(struct scenario *scenario, struct bb_settings settings) {
    settings = bb_barrier_settings(scenario->plan->barrier, settings);
    size_t generation_bytes = ((size_t)BB_REGIONS_PER_MUTATOR * settings.threads)
                              << settings.region_shift;
    scenario->runtime = bb_checked(bb_runtime_create(scenario->plan->barrier, settings,
                                                     (struct bb_pages){0}, generation_bytes));
    scenario->state = scenario->model->open(scenario->plan, scenario->runtime,
                                            bb_random_next(&scenario->random), scenario->coverage);
    return !bb_runtime_error(scenario->runtime) && bb_runtime_start(scenario->runtime);
}

static bool can_assist(const struct bb_queue *queue) {
    return !queue->set || queue->set->options.assist;
}

/* Some scenarios get far too few buffers, and too little tracing in each pause, if the barrier can
 * cope with that. */
static bool build_heap(struct scenario *scenario) {
    struct bb_settings settings = draw_settings(scenario);
    if (!start_runtime(scenario, settings)) {
        return false;
    }
    const struct bb_thread *first = scenario->runtime->threads[0];
    if (!bb_random_one_in(&scenario->random, 3) || !can_assist(&first->satb_queue) ||
        !can_assist(&first->log_queue)) {
        return true;
    }
    close_runtime(scenario);
    settings.epoch_operations = STARVED_EPOCH_OPERATIONS;
    return start_runtime(scenario, settings);
}

static void begin_mutating(struct mutator *mutator) {
    mutator->actions_left = mutator->scenario->actions;
    mutator->exits_at = bb_random_below(&mutator->random, 4 * mutator->actions_left);
    if (!mutator->thread->attached) {
        bb_thread_attach(mutator->thread);
    }
}

/* A thread may exit in the epoch, and start again at once or in the next. Thread 0 is always there
 * at a safepoint, for the model to use. */
static void take_action(struct mutator *mutator) {
    struct scenario *scenario = mutator->scenario;
    struct bb_thread *thread = mutator->thread;
    scenario->model->act(scenario->state, thread->index);
    if (scenario->style == IN_STEP && thread->index == 0 && bb_random_one_in(&mutator->random, 2)) {
        bb_runtime_work(scenario->runtime);
    }
    if (bb_random_one_in(&mutator->random, 2)) {
        bb_thread_poll(thread);
    }
    if (--mutator->actions_left == mutator->exits_at) {
        bb_thread_detach(thread);
        if (thread->index > 0 && bb_random_one_in(&mutator->random, 2)) {
            mutator->actions_left = 0;
        } else {
            bb_thread_attach(thread);
        }
    }
}

static void mutate_in_turns(struct scenario *scenario) {
    unsigned threads = scenario->runtime->settings.threads;
    for (unsigned index = 0; index < threads; index++) {
        begin_mutating(&scenario->mutators[index]);
    }
    size_t work_one_in = (size_t)1 << bb_random_below(&scenario->random, 6);
    for (unsigned busy = threads; busy > 0;) {
        struct mutator *mutator = &scenario->mutators[bb_random_below(&scenario->random, threads)];
        if (mutator->actions_left > 0) {
            take_action(mutator);
            busy -= mutator->actions_left == 0;
        }
        if (scenario->runtime->settings.concurrent &&
            bb_random_one_in(&scenario->random, work_one_in)) {
            bb_runtime_work(scenario->runtime);
        }
    }
}

static void mutate_on_threads(struct scenario *scenario) {
    pthread_barrier_wait(&scenario->safepoint);
    pthread_barrier_wait(&scenario->safepoint);
}

static void *mutate(void *state) {
    struct mutator *mutator = state;
    for (;;) {
        pthread_barrier_wait(&mutator->scenario->safepoint);
        if (mutator->scenario->actions == 0) {
            return NULL;
        }
        for (begin_mutating(mutator); mutator->actions_left > 0;) {
            take_action(mutator);
        }
        pthread_barrier_wait(&mutator->scenario->safepoint);
    }
}

static void *collect(void *state) {
    struct scenario *scenario = state;
    while (!__atomic_load_n(&scenario->collector_must_stop, __ATOMIC_RELAXED)) {
        if (!bb_runtime_work(scenario->runtime)) {
            sched_yield();
        } else if (scenario->style == DAWDLING) {
            usleep(1);
        }
    }
    return NULL;
}

static struct bb_text run_epochs(struct scenario *scenario,
                                 void (*mutate_for_epoch)(struct scenario *)) {
    struct bb_text complaint = {""};
    bb_runtime_pause(scenario->runtime);
    scenario->model->begin(scenario->state);
    bb_runtime_resume(scenario->runtime);
    for (size_t epoch = 0; epoch < EPOCHS && !complaint.chars[0]; epoch++) {
        bb_expect_progress(epoch_patience_seconds);
        /* In a short epoch, no other store dirties a card that the barrier missed. */
        bool is_short = epoch > 1 && bb_random_one_in(&scenario->random, 2);
        bool thorough = bb_random_one_in(&scenario->random, 2) || epoch + 1 == EPOCHS;
        scenario->actions =
            1 + bb_random_below(&scenario->random, is_short ? 4 : BB_MOST_ACTIONS_PER_EPOCH);
        mutate_for_epoch(scenario);
        bb_runtime_pause(scenario->runtime);
        complaint = scenario->model->check_and_collect(scenario->state, thorough);
        /* A collector let loose on a broken heap could crash before the fault is told. */
        __atomic_store_n(&scenario->collector_must_stop, complaint.chars[0] != '\0',
                         __ATOMIC_RELAXED);
        bb_runtime_resume(scenario->runtime);
    }
    return complaint;
}

static struct bb_text check_queues(struct scenario *scenario) {
    const struct bb_thread *thread = scenario->runtime->threads[0];
    const struct bb_queue_set *set =
        thread->satb_queue.set ? thread->satb_queue.set : thread->log_queue.set;
    return set ? bb_check_queues(set->options.design, bb_random_next(&scenario->random),
                                 &scenario->coverage->queue_entries)
               : (struct bb_text){""};
}

static struct bb_text run_threads(struct scenario *scenario) {
    unsigned threads = scenario->runtime->settings.threads;
    struct mutator *mutators = scenario->mutators;
    if (scenario->runtime->settings.concurrent) {
        scenario->style = EAGER + bb_random_below(&scenario->random, IN_STEP);
    }
    bool has_collector_thread = scenario->style == EAGER || scenario->style == DAWDLING;
    pthread_barrier_init(&scenario->safepoint, NULL, threads + 1);
    for (unsigned index = 0; index < threads; index++) {
        mutators[index].handle = bb_start_thread(mutate, &mutators[index]);
    }
    pthread_t collector =
        has_collector_thread ? bb_start_thread(collect, scenario) : pthread_self();
    struct bb_text complaint = run_epochs(scenario, mutate_on_threads);
    scenario->actions = 0;
    pthread_barrier_wait(&scenario->safepoint);
    for (unsigned index = 0; index < threads; index++) {
        pthread_join(mutators[index].handle, NULL);
    }
    if (has_collector_thread) {
        __atomic_store_n(&scenario->collector_must_stop, true, __ATOMIC_RELAXED);
        pthread_join(collector, NULL);
    }
    pthread_barrier_destroy(&scenario->safepoint);
    return complaint.chars[0] ? complaint : check_queues(scenario);
}

static struct bb_text run_in_turns(struct scenario *scenario) {
    return run_epochs(scenario, mutate_in_turns);
}

static struct bb_text run_scenario(const struct bb_scenario_plan *plan, uint64_t seed,
                                   struct bb_coverage *coverage,
                                   struct bb_text (*run)(struct scenario *)) {
    struct scenario scenario = {.plan = plan,
                                .model = bb_model_for(plan->barrier),
                                .coverage = coverage,
                                .random = bb_random_for(seed, 0)};
    struct bb_text complaint;
    if (build_heap(&scenario)) {
        unsigned threads = scenario.runtime->settings.threads;
        scenario.mutators = bb_allocate(threads, sizeof *scenario.mutators);
        for (unsigned index = 0; index < threads; index++) {
            scenario.mutators[index] =
                (struct mutator){.scenario = &scenario,
                                 .thread = scenario.runtime->threads[index],
                                 .random = {bb_random_next(&scenario.random)}};
        }
        complaint = run(&scenario);
        free(scenario.mutators);
    } else {
        complaint =
            bb_format("the heap could not be built: %s", bb_runtime_error(scenario.runtime));
    }
    close_runtime(&scenario);
    return complaint;
}

struct bb_text bb_run_scenario(const struct bb_scenario_plan *plan, uint64_t seed,
                               struct bb_coverage *coverage) {
    coverage->scenarios++;
    return run_scenario(plan, seed, coverage, run_threads);
}

struct bb_text bb_run_scenario_in_turns(const struct bb_scenario_plan *plan, uint64_t seed,
                                        struct bb_coverage *coverage) {
    coverage->scenarios_in_turns++;
    return run_scenario(plan, seed, coverage, run_in_turns);
}
