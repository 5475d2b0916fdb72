#include "barriers/satb/marker.h"
#include "harness/support/memory.h"
#include "harness/support/thread.h"
#include "harness/verify/mutator.h"
#include "harness/verify/queue_check.h"

#include <unistd.h>

enum {
    EPOCHS = 24,
    MOST_ACTIONS_PER_EPOCH = 96,
    STARVED_EPOCH_OPERATIONS = 8
};

struct trial {
    const struct bb_trial_plan *plan;
    struct bb_random random;
    struct bb_runtime *runtime;
    struct bb_oracle *oracle;
    struct player *players;
    /* One for each mutator, and a last for the dealing of hands. */
    struct bb_journal *journals;
    pthread_barrier_t safepoint;
    size_t actions; /* for each mutator in this epoch; zero ends the trial */
    bool collector_dawdles;
    bool collector_must_stop;
};

struct player {
    struct bb_mutator mutator;
    struct trial *trial;
    pthread_t thread;
};

static size_t pick(struct trial *trial, const size_t *choices, size_t count) {
    return choices[bb_random_below(&trial->random, count)];
}

static struct bb_settings draw_settings(struct trial *trial) {
    static const size_t buffer_entries[] = {1, 2, 5, 16, 64};
    static const size_t percents[] = {0, 30, 60, 100};
    struct bb_settings settings = trial->plan->settings;
    size_t satb_entries = pick(trial, buffer_entries, BB_LENGTH(buffer_entries));
    unsigned percent = (unsigned)pick(trial, percents, BB_LENGTH(percents));
    settings.log_buffer_entries = pick(trial, buffer_entries, BB_LENGTH(buffer_entries));
    if (bb_random_one_in(&trial->random, 8)) {
        settings.log_buffer_entries = 0;
    } else {
        settings.satb_buffer_entries =
            trial->plan->varies_satb_buffer ? satb_entries : settings.satb_buffer_entries;
        settings.satb_threshold_percent =
            trial->plan->varies_satb_threshold ? percent : settings.satb_threshold_percent;
    }
    settings.epoch_operations =
        (size_t)MOST_ACTIONS_PER_EPOCH * BB_MOST_STORES_PER_ACTION + (size_t)2 * BB_HAND_SLOTS;
    return settings;
}

static bool start_runtime(struct trial *trial, struct bb_settings settings) {
    size_t generation_bytes = ((size_t)BB_REGIONS_PER_MUTATOR * settings.threads)
                              << settings.region_shift;
    bb_runtime_destroy(trial->runtime);
    trial->runtime = bb_checked(
        bb_runtime_create(trial->plan->barrier, settings, (struct bb_pages){0}, generation_bytes));
    for (unsigned index = 0; index < settings.threads && !trial->runtime->pages.error; index++) {
        bb_mutator_claim(&trial->players[index].mutator, &trial->runtime->heap, index);
    }
    return !trial->runtime->pages.error && bb_runtime_start(trial->runtime);
}

static bool can_assist(const struct bb_queue *queue) {
    return !queue->set || queue->set->options.assist;
}

/* Some trials get far too few buffers, and too little tracing in each pause, if the barrier can
 * cope with that. */
static bool build_heap(struct trial *trial) {
    struct bb_settings settings = draw_settings(trial);
    bool starved = bb_random_one_in(&trial->random, 3);
    if (!start_runtime(trial, settings)) {
        return false;
    }
    const struct bb_thread *first = trial->runtime->threads[0];
    settings.epoch_operations = STARVED_EPOCH_OPERATIONS;
    return !(starved && can_assist(&first->satb_queue) && can_assist(&first->log_queue)) ||
           start_runtime(trial, settings);
}

/* A thread may exit in the epoch, and start again at once or in the next. Thread 0 deals the hands,
 * so it is always there at a safepoint. */
static void play_epoch(struct bb_mutator *mutator, size_t actions) {
    struct bb_thread *thread = mutator->thread;
    size_t exits_after = bb_random_below(&mutator->random, 4 * actions);
    if (!thread->attached) {
        bb_thread_attach(thread);
    }
    for (size_t action = 0; action < actions; action++) {
        bb_mutator_act(mutator);
        bb_thread_poll(thread);
        if (action == exits_after) {
            bb_thread_detach(thread);
            if (thread->index > 0 && bb_random_one_in(&mutator->random, 2)) {
                return;
            }
            bb_thread_attach(thread);
        }
        /* With fewer CPUs than threads, this is what interleaves them. */
        if (bb_random_one_in(&mutator->random, 16)) {
            sched_yield();
        }
    }
}

static void *play(void *state) {
    struct player *player = state;
    struct trial *trial = player->trial;
    for (;;) {
        pthread_barrier_wait(&trial->safepoint);
        if (trial->actions == 0) {
            return NULL;
        }
        play_epoch(&player->mutator, trial->actions);
        pthread_barrier_wait(&trial->safepoint);
    }
}

static void *collect(void *state) {
    struct trial *trial = state;
    while (!__atomic_load_n(&trial->collector_must_stop, __ATOMIC_RELAXED)) {
        if (!bb_runtime_work(trial->runtime)) {
            sched_yield();
        } else if (trial->collector_dawdles) {
            usleep(1);
        }
    }
    return NULL;
}

static bool is_marking(const struct trial *trial) {
    return trial->runtime->marker && trial->runtime->marker->marking;
}

static void deal_hands(struct trial *trial) {
    unsigned threads = trial->runtime->settings.threads;
    struct bb_mutator dealer = trial->players[0].mutator;
    dealer.journal = &trial->journals[threads];
    dealer.random.state = bb_random_next(&trial->random);
    struct bb_object *const *objects = NULL;
    size_t count = bb_oracle_reachable(trial->oracle, &objects);
    /* Sometimes only a few, so that threads race on the same slots. */
    count = bb_random_one_in(&trial->random, 6) ? bb_min(count, 4) : count;
    for (unsigned index = 0; index < threads; index++) {
        bb_mutator_fill_spare_hand(&trial->players[index].mutator, &dealer, objects, count);
    }
    for (unsigned index = 0; index < threads; index++) {
        bb_mutator_drop_old_hand(&trial->players[index].mutator, &dealer);
    }
    bb_oracle_check_stores(trial->oracle, dealer.journal, 1);
}

static bool has_failed(const struct trial *trial) {
    return bb_oracle_complaint(trial->oracle).chars[0];
}

static void check_and_collect(struct trial *trial, bool is_last) {
    struct bb_runtime *runtime = trial->runtime;
    bool thorough = bb_random_one_in(&trial->random, 2) || is_last;
    bb_oracle_check_stores(trial->oracle, trial->journals, runtime->settings.threads);
    if (has_failed(trial)) {
        return;
    }
    if (bb_random_one_in(&trial->random, 12)) {
        bb_runtime_abandon_marking(runtime);
    }
    bool was_marking = is_marking(trial);
    bb_runtime_end_epoch(runtime, thorough);
    bool marking_is_over = !is_marking(trial);
    if (was_marking && marking_is_over) {
        bb_oracle_check_marks(trial->oracle);
    }
    if (thorough && runtime->remembered) {
        bb_oracle_check_remembered(trial->oracle);
    }
    if (thorough && (runtime->barrier->traits & BB_KEEPS_COUNTS)) {
        bb_oracle_check_counts(trial->oracle);
    }
    bb_runtime_start_epoch(runtime);
    if (marking_is_over && is_marking(trial)) {
        bb_oracle_take_snapshot(trial->oracle);
    }
}

static void run_epochs(struct trial *trial) {
    if (is_marking(trial)) {
        bb_runtime_pause(trial->runtime);
        bb_oracle_take_snapshot(trial->oracle);
        bb_runtime_resume(trial->runtime);
    }
    for (size_t epoch = 0; epoch < EPOCHS && !has_failed(trial); epoch++) {
        /* In a short epoch, no other store dirties a card that the barrier missed. */
        bool is_short = epoch > 1 && bb_random_one_in(&trial->random, 2);
        trial->actions = 1 + bb_random_below(&trial->random, is_short ? 4 : MOST_ACTIONS_PER_EPOCH);
        pthread_barrier_wait(&trial->safepoint);
        pthread_barrier_wait(&trial->safepoint);
        bb_runtime_pause(trial->runtime);
        check_and_collect(trial, epoch + 1 == EPOCHS);
        if (!has_failed(trial) && bb_random_one_in(&trial->random, 2)) {
            deal_hands(trial);
        }
        bb_runtime_resume(trial->runtime);
    }
    trial->actions = 0;
    pthread_barrier_wait(&trial->safepoint);
}

static void run_threads(struct trial *trial, uint64_t seed) {
    unsigned threads = trial->runtime->settings.threads;
    bool concurrent = trial->runtime->settings.concurrent;
    pthread_t collector;
    trial->collector_dawdles = bb_random_one_in(&trial->random, 2);
    pthread_barrier_init(&trial->safepoint, NULL, threads + 1);
    for (unsigned index = 0; index < threads; index++) {
        struct player *player = &trial->players[index];
        player->trial = trial;
        player->mutator.plan = trial->plan;
        player->mutator.thread = trial->runtime->threads[index];
        player->mutator.journal = &trial->journals[index];
        player->mutator.random = bb_random_for(seed, index + 1);
        player->thread = bb_start_thread(play, player);
    }
    if (concurrent) {
        collector = bb_start_thread(collect, trial);
    }
    run_epochs(trial);
    for (unsigned index = 0; index < threads; index++) {
        pthread_join(trial->players[index].thread, NULL);
    }
    if (concurrent) {
        __atomic_store_n(&trial->collector_must_stop, true, __ATOMIC_RELAXED);
        pthread_join(collector, NULL);
    }
    pthread_barrier_destroy(&trial->safepoint);
}

static struct bb_text check_queues(const struct trial *trial, uint64_t seed,
                                   struct bb_coverage *coverage) {
    const struct bb_thread *thread = trial->runtime->threads[0];
    const struct bb_queue_set *set =
        thread->satb_queue.set ? thread->satb_queue.set : thread->log_queue.set;
    return set ? bb_check_queues(set->options.design, seed, &coverage->queue_entries)
               : (struct bb_text){""};
}

struct bb_text bb_run_trial(const struct bb_trial_plan *plan, uint64_t seed,
                            struct bb_coverage *coverage) {
    unsigned threads = plan->settings.threads;
    struct trial trial = {
        .plan = plan,
        .random = bb_random_for(seed, 0),
        .players = bb_allocate(threads, sizeof *trial.players),
        .journals = bb_allocate(threads + 1, sizeof *trial.journals),
    };
    struct bb_text complaint;
    if (build_heap(&trial)) {
        trial.oracle = bb_oracle_create(trial.runtime, coverage);
        run_threads(&trial, seed);
        complaint = has_failed(&trial) ? bb_oracle_complaint(trial.oracle)
                                       : check_queues(&trial, seed, coverage);
        bb_oracle_destroy(trial.oracle);
    } else {
        complaint = bb_format("the heap could not be built: %s", trial.runtime->pages.error);
    }
    coverage->trials++;
    for (unsigned index = 0; index <= threads; index++) {
        free(trial.journals[index].stores);
    }
    free(trial.journals);
    free(trial.players);
    bb_runtime_destroy(trial.runtime);
    return complaint;
}
