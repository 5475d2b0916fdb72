/* The threads of one trial: mutators that play a game, exit and start again, and a collector. */
#include "harness/verify/game.h"
#include "harness/verify/queue_check.h"
#include "support/thread.h"

#include <unistd.h>

enum {
    EPOCHS = 24,
    STARVED_EPOCH_OPERATIONS = 8
};

enum collector_style {
    NO_CONCURRENT_COLLECTOR,
    EAGER,
    DAWDLING,
    /* Its steps fall between thread 0's actions, so they interleave finely on any machine. */
    IN_STEP,
};

struct trial {
    const struct bb_trial_plan *plan;
    const struct bb_game *game;
    void *state;
    struct bb_random random;
    struct bb_runtime *runtime;
    pthread_barrier_t safepoint;
    size_t actions; /* for each mutator in this epoch; zero ends the trial */
    enum collector_style style;
    bool collector_must_stop;
};

struct player {
    struct trial *trial;
    struct bb_thread *mutator;
    struct bb_random random;
    pthread_t thread;
};

static size_t pick(struct trial *trial, const size_t *choices, size_t count) {
    return choices[bb_random_below(&trial->random, count)];
}

static struct bb_settings draw_settings(struct trial *trial) {
    static const size_t buffer_entries[] = {1, 2, 5, 16, 64};
    static const size_t percents[] = {0, 30, 60, 100};
    const struct bb_trial_plan *plan = trial->plan;
    struct bb_settings settings = plan->settings;
    size_t satb_entries = pick(trial, buffer_entries, BB_LENGTH(buffer_entries));
    unsigned percent = (unsigned)pick(trial, percents, BB_LENGTH(percents));
    size_t log_entries = pick(trial, buffer_entries, BB_LENGTH(buffer_entries));
    if (!bb_random_one_in(&trial->random, 8)) {
        settings.log_buffer_entries = log_entries;
        settings.satb_buffer_entries =
            plan->varies_satb_buffer ? satb_entries : settings.satb_buffer_entries;
        settings.satb_threshold_percent =
            plan->varies_satb_threshold ? percent : settings.satb_threshold_percent;
    }
    settings.vector = bb_random_one_in(&trial->random, 2) && bb_has_vectors();
    settings.epoch_operations = trial->game->epoch_operations;
    return settings;
}

static void close_runtime(struct trial *trial) {
    trial->game->close(trial->state);
    bb_runtime_destroy(trial->runtime);
}

static bool start_runtime(struct trial *trial, struct bb_settings settings,
                          struct bb_coverage *coverage) {
    size_t generation_bytes = ((size_t)BB_REGIONS_PER_MUTATOR * settings.threads)
                              << settings.region_shift;
    trial->runtime = bb_checked(
        bb_runtime_create(trial->plan->barrier, settings, (struct bb_pages){0}, generation_bytes));
    trial->state =
        trial->game->open(trial->plan, trial->runtime, bb_random_next(&trial->random), coverage);
    return !trial->runtime->pages.error && bb_runtime_start(trial->runtime);
}

static bool can_assist(const struct bb_queue *queue) {
    return !queue->set || queue->set->options.assist;
}

/* Some trials get far too few buffers, and too little tracing in each pause, if the barrier can
 * cope with that. */
static bool build_heap(struct trial *trial, struct bb_coverage *coverage) {
    struct bb_settings settings = draw_settings(trial);
    if (!start_runtime(trial, settings, coverage)) {
        return false;
    }
    const struct bb_thread *first = trial->runtime->threads[0];
    if (!bb_random_one_in(&trial->random, 3) || !can_assist(&first->satb_queue) ||
        !can_assist(&first->log_queue)) {
        return true;
    }
    close_runtime(trial);
    settings.epoch_operations = STARVED_EPOCH_OPERATIONS;
    return start_runtime(trial, settings, coverage);
}

/* A thread may exit in the epoch, and start again at once or in the next. Thread 0 is always there
 * at a safepoint, for the game to use. */
static void play_epoch(struct player *player) {
    struct trial *trial = player->trial;
    struct bb_thread *thread = player->mutator;
    size_t exits_after = bb_random_below(&player->random, 4 * trial->actions);
    if (!thread->attached) {
        bb_thread_attach(thread);
    }
    for (size_t action = 0; action < trial->actions; action++) {
        trial->game->act(trial->state, thread->index);
        if (trial->style == IN_STEP && thread->index == 0 && bb_random_one_in(&player->random, 2)) {
            bb_runtime_work(trial->runtime);
        }
        if (bb_random_one_in(&player->random, 2)) {
            bb_thread_poll(thread);
        }
        if (action == exits_after) {
            bb_thread_detach(thread);
            if (thread->index > 0 && bb_random_one_in(&player->random, 2)) {
                return;
            }
            bb_thread_attach(thread);
        }
        /* With fewer CPUs than threads, this is what interleaves them. */
        if (bb_random_one_in(&player->random, 16)) {
            sched_yield();
        }
    }
}

static void *play(void *state) {
    struct player *player = state;
    for (;;) {
        pthread_barrier_wait(&player->trial->safepoint);
        if (player->trial->actions == 0) {
            return NULL;
        }
        play_epoch(player);
        pthread_barrier_wait(&player->trial->safepoint);
    }
}

static void *collect(void *state) {
    struct trial *trial = state;
    while (!__atomic_load_n(&trial->collector_must_stop, __ATOMIC_RELAXED)) {
        if (!bb_runtime_work(trial->runtime)) {
            sched_yield();
        } else if (trial->style == DAWDLING) {
            usleep(1);
        }
    }
    return NULL;
}

static struct bb_text run_epochs(struct trial *trial) {
    struct bb_text complaint = {""};
    bb_runtime_pause(trial->runtime);
    trial->game->begin(trial->state);
    bb_runtime_resume(trial->runtime);
    for (size_t epoch = 0; epoch < EPOCHS && !complaint.chars[0]; epoch++) {
        /* In a short epoch, no other store dirties a card that the barrier missed. */
        bool is_short = epoch > 1 && bb_random_one_in(&trial->random, 2);
        bool thorough = bb_random_one_in(&trial->random, 2) || epoch + 1 == EPOCHS;
        trial->actions =
            1 + bb_random_below(&trial->random, is_short ? 4 : BB_MOST_ACTIONS_PER_EPOCH);
        pthread_barrier_wait(&trial->safepoint);
        pthread_barrier_wait(&trial->safepoint);
        bb_runtime_pause(trial->runtime);
        complaint = trial->game->check_and_collect(trial->state, thorough);
        /* A collector let loose on a broken heap could crash before the fault is told. */
        __atomic_store_n(&trial->collector_must_stop, complaint.chars[0] != '\0', __ATOMIC_RELAXED);
        bb_runtime_resume(trial->runtime);
    }
    trial->actions = 0;
    pthread_barrier_wait(&trial->safepoint);
    return complaint;
}

static struct bb_text run_threads(struct trial *trial) {
    unsigned threads = trial->runtime->settings.threads;
    struct player *players = bb_allocate(threads, sizeof *players);
    if (trial->runtime->settings.concurrent) {
        trial->style = EAGER + bb_random_below(&trial->random, IN_STEP);
    }
    bool has_collector_thread = trial->style == EAGER || trial->style == DAWDLING;
    pthread_barrier_init(&trial->safepoint, NULL, threads + 1);
    for (unsigned index = 0; index < threads; index++) {
        players[index] = (struct player){.trial = trial,
                                         .mutator = trial->runtime->threads[index],
                                         .random = {bb_random_next(&trial->random)}};
        players[index].thread = bb_start_thread(play, &players[index]);
    }
    pthread_t collector = has_collector_thread ? bb_start_thread(collect, trial) : pthread_self();
    struct bb_text complaint = run_epochs(trial);
    for (unsigned index = 0; index < threads; index++) {
        pthread_join(players[index].thread, NULL);
    }
    if (has_collector_thread) {
        __atomic_store_n(&trial->collector_must_stop, true, __ATOMIC_RELAXED);
        pthread_join(collector, NULL);
    }
    pthread_barrier_destroy(&trial->safepoint);
    free(players);
    return complaint;
}

struct bb_text bb_run_trial(const struct bb_trial_plan *plan, uint64_t seed,
                            struct bb_coverage *coverage) {
    struct trial trial = {
        .plan = plan, .game = bb_game_for(plan->barrier), .random = bb_random_for(seed, 0)};
    struct bb_text complaint;
    if (build_heap(&trial, coverage)) {
        complaint = run_threads(&trial);
        const struct bb_thread *thread = trial.runtime->threads[0];
        const struct bb_queue_set *set =
            thread->satb_queue.set ? thread->satb_queue.set : thread->log_queue.set;
        if (set && !complaint.chars[0]) {
            complaint = bb_check_queues(set->options.design, seed, &coverage->queue_entries);
        }
    } else {
        complaint = bb_format("the heap could not be built: %s", trial.runtime->pages.error);
    }
    coverage->trials++;
    close_runtime(&trial);
    return complaint;
}
