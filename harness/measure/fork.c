#include "harness/measure/fork.h"

#include "harness/measure/shared_cache.h"
#include "harness/measure/worker.h"
#include "support/clock.h"
#include "support/pages.h"
#include "support/random.h"
#include "support/thread.h"

#include <errno.h>
#include <math.h>
#include <unistd.h>

enum {
    /* A turn that goes over its memory this many times is hardly slowed by starting cold. */
    PASSES_THAT_HIDE_A_COLD_START = 16,
    /* Each further group of hardware counters is read for an eighth as long as the timing takes. */
    COUNTER_PASS_SHARE = 8,
    /* A fork that finds too little quiet stays up to this many times as long. */
    PATIENCE = 3,
    FEWEST_OBSERVATION_PAIRS = 12,
    MOST_SPACER_PAGES = 64,
    /* Long enough to refill the caches and predictors, yet short beside a host's busy periods. */
    UNEVEN_TURN_SLICES = 64,
};

/* To make an observation, at least this share of the slices in the fork's time must be quiet. */
static const double observation_share = 0.25;
/* A large heap is slow to build, so a fork measures for at least this share of its set-up time. */
static const double setup_share = 0.25;

/* What the threads of a fork share. */
struct shared {
    struct bb_team team;
    struct bb_fork *fork;
    void *state;
    bool goes_on;
    int pin_error;
    struct bb_worker *workers[CPU_SETSIZE];
    struct bb_round *rounds[CPU_SETSIZE];
};

/* One of the fork's threads. Thread 0 leads: it builds the subject, and decides when to stop. */
struct participant {
    struct shared *shared;
    struct bb_worker *worker;
    struct bb_random random; /* the same sequence on every thread, so that they choose alike */
    double quiet_share;
    bool shared_its_cpu;
};

static bool leads(const struct participant *self) {
    return self->worker->thread == 0;
}

/* Every thread calls this, and all of them get the answer that the leader passed. */
static bool agree(const struct participant *self, bool leaders_answer) {
    struct shared *shared = self->shared;
    if (leads(self)) {
        shared->goes_on = leaders_answer;
    }
    bb_team_meet(&shared->team);
    bool answer = shared->goes_on;
    bb_team_meet(&shared->team);
    return answer;
}

/* The side that is built and warmed first gets different pages, and less of the shared cache. So
 * the two sides go first in alternate forks. */
static enum bb_side first_side(const struct bb_fork *fork) {
    return (enum bb_side)((fork->seed + fork->number) % BB_SIDES);
}

/* Each fork draws a workload seed of its own, except the first. That one takes the exact counts,
 * and uses --seed itself so that they can be reproduced. */
static bool open_subject(const struct participant *self) {
    struct shared *shared = self->shared;
    struct bb_fork *fork = shared->fork;
    const struct bb_experiment *experiment = fork->experiment;
    if (shared->pin_error) {
        fork->status = BB_STATUS_FAILED;
        fork->reason = bb_format("a thread could not be pinned: %s", strerror(shared->pin_error));
        return false;
    }
    struct bb_random random = self->random;
    /* Without a spacer of random size, the heaps would get the very physical pages that the last
     * fork gave back, and the two forks would not be independent. */
    struct bb_pages spacer = {0};
    bb_pages_allocate(&spacer, (1 + bb_random_below(&random, MOST_SPACER_PAGES)) * getpagesize(),
                      0);
    struct bb_draw draw = {fork->number == 0 ? fork->seed : bb_random_next(&random),
                           first_side(fork), fork->same_layout};
    shared->state = experiment->subject->open(experiment->spec, experiment->topology, draw,
                                              &fork->sample->pace, &fork->reason);
    bb_pages_release(&spacer);
    fork->status = shared->state ? BB_STATUS_PENDING : BB_STATUS_SKIPPED;
    return shared->state;
}

static void run_whole_epochs(const struct participant *self, enum bb_side side, size_t operations) {
    const struct bb_pace *pace = &self->worker->pace;
    size_t epochs = bb_divide_up(operations, pace->slice_operations * pace->slices_per_epoch);
    bb_worker_run_untimed(self->worker, side, epochs * pace->slices_per_epoch);
}

/* How many operations the barrier's side has done since the last call. For the leader. */
static double take_barrier_operations(const struct shared *shared) {
    size_t total = 0;
    for (unsigned thread = 0; thread < shared->team.size; thread++) {
        total += shared->workers[thread]->barrier_operations;
        shared->workers[thread]->barrier_operations = 0;
    }
    return (double)total;
}

/* Runs the barrier's counting build, untimed, for the row's exits, atomics and other exact counts.
 */
static void count_events(const struct participant *self) {
    const struct bb_subject *subject = self->worker->subject;
    struct shared *shared = self->shared;
    if (leads(self)) {
        take_barrier_operations(shared);
        subject->begin_counting(shared->state);
    }
    run_whole_epochs(self, BB_BARRIER, self->worker->pace.counted_operations);
    if (leads(self)) {
        subject->end_counting(shared->state, &shared->fork->counts);
        shared->fork->counts.operations = take_barrier_operations(shared);
    }
    bb_team_meet(&shared->team);
}

/* Each side's turn pushes the other's memory out of the caches. Returns how many untimed slices a
 * turn needs to bring its own back. */
static size_t warming_slices(const struct bb_pace *pace, size_t turn_slices) {
    bool needless =
        pace->outgrows_caches || pace->pass_operations * PASSES_THAT_HIDE_A_COLD_START <=
                                     turn_slices * pace->slice_operations;
    return needless ? 0 : bb_divide_up(pace->pass_operations, pace->slice_operations);
}

/* Runs and grades one turn of each side. Returns how many slices each turn timed. */
static size_t run_round(struct participant *self, size_t pass) {
    struct shared *shared = self->shared;
    struct bb_worker *worker = self->worker;
    size_t shortest = (size_t)BB_SHORTEST_TURN_SLICES << worker->halvings;
    size_t warming = warming_slices(&worker->pace, shortest);
    size_t timed = worker->pace.is_uneven
                       ? UNEVEN_TURN_SLICES
                       : bb_min(bb_max(warming, shortest), BB_LONGEST_TURN_SLICES);
    /* With a fixed number of warming slices, some part of the epoch might never be timed. */
    size_t extra = warming > 0 ? bb_random_below(&self->random, BB_STRATUM_LIMIT) : 0;
    enum bb_side first = (enum bb_side)bb_random_below(&self->random, BB_SIDES);
    bb_worker_run_round(worker, first, warming + extra, timed);
    bb_team_meet(&shared->team);
    if (leads(self)) {
        bb_rounds_grade(shared->fork, shared->rounds, timed, pass);
    }
    return timed;
}

/* Whether to go on, for lack of quiet slices. The fork gives up only when it has spent both
 * PATIENCE times its time and PATIENCE times the slices: long collections can use up the time
 * alone. */
static bool wants_more(const struct bb_sample *sample, int64_t last_ns) {
    struct bb_strata strata = bb_strata_for(sample->pace.slices_per_epoch);
    const struct bb_sums *kept = &sample->sums[bb_kept_grade(&sample->pace)][BB_MEASURE_NS];
    return !bb_sums_reach(kept, &strata, sample->least_pairs) &&
           (bb_now_ns() < last_ns || !bb_sums_reach(&sample->sums[BB_ANY][BB_MEASURE_NS], &strata,
                                                    PATIENCE * sample->least_pairs));
}

static void run_for(struct participant *self, size_t pass, double seconds) {
    int64_t end_ns = bb_now_ns() + (int64_t)(seconds * 1e9);
    size_t slices = 0;
    do {
        slices += run_round(self, pass);
    } while (agree(self, bb_now_ns() < end_ns || slices < self->worker->pace.slices_per_epoch));
}

static void run_timed_pass(struct participant *self, double seconds) {
    struct bb_fork *fork = self->shared->fork;
    struct bb_sample *sample = fork->sample;
    int64_t last_ns = bb_now_ns() + (int64_t)(PATIENCE * seconds * 1e9);
    double faults_before = bb_counter_plan_page_faults(fork->counters);
    struct bb_probe_state before = bb_probe_state_now();
    run_for(self, 0, seconds);
    if (leads(self)) {
        double pairs = bb_sums_pairs(&sample->sums[BB_ANY][BB_MEASURE_NS]);
        sample->least_pairs = fmax(FEWEST_OBSERVATION_PAIRS, observation_share * pairs);
    }
    while (agree(self, leads(self) && wants_more(sample, last_ns))) {
        run_round(self, 0);
    }
    struct bb_probe_state after = bb_probe_state_now();
    self->shared_its_cpu = bb_shared_its_cpu(&before, &after);
    self->worker->page_faults = bb_counter_plan_page_faults(fork->counters) - faults_before;
}

/* The processor cannot count every event at once, so the counters are read in groups, a pass for
 * each. Only the first pass gives times. */
static void run_passes(struct participant *self, double seconds) {
    const struct bb_counter_plan *counters = self->shared->fork->counters;
    struct bb_worker *worker = self->worker;
    for (size_t pass = 0; pass < counters->pass_count; pass++) {
        struct bb_text failure = bb_counter_pass_open(counters, pass, &worker->events);
        if (failure.chars[0]) {
            worker->counter_failure = failure;
        }
        worker->counts_per_slice = counters->passes[pass].count;
        bb_worker_calibrate(worker);
        if (pass == 0) {
            run_timed_pass(self, seconds);
        } else {
            run_for(self, pass, seconds / COUNTER_PASS_SHARE);
        }
        bb_event_set_close(&worker->events);
    }
}

static int64_t background_ns(const struct participant *self) {
    const struct bb_subject *subject = self->worker->subject;
    return subject->background_ns ? subject->background_ns(self->shared->state) : 0;
}

/* Whether other work empties the last-level cache sooner than the workload comes back to a line. */
static bool lost_shared_cache(const struct bb_fork *fork) {
    const struct bb_pace *pace = &fork->sample->pace;
    struct bb_strata strata = bb_strata_for(pace->slices_per_epoch);
    double ns = bb_sums_mean(&fork->sample->sums[BB_ANY][BB_MEASURE_NS], &strata, BB_BARRIER);
    return pace->needs_shared_cache &&
           bb_shared_cache_is_taken(fork->experiment->topology, ns * (double)pace->pass_operations);
}

static void measure(struct participant *self, int64_t start_ns) {
    struct shared *shared = self->shared;
    struct bb_fork *fork = shared->fork;
    struct bb_worker *worker = self->worker;
    worker->state = shared->state;
    worker->pace = fork->sample->pace;
    worker->pace.slice_operations >>= worker->halvings;
    worker->pace.slices_per_epoch <<= worker->halvings;
    /* Store to every slot once, so that no barrier finds a null merely because the heap is new. */
    run_whole_epochs(self, first_side(fork), worker->pace.pass_operations);
    run_whole_epochs(self, BB_SIDES - 1 - first_side(fork), worker->pace.pass_operations);
    double setup_seconds = (double)(bb_thread_cpu_ns() - start_ns) / 1e9;
    if (fork->number == 0 && !fork->same_layout && !fork->experiment->wants_only_readings &&
        worker->subject->begin_counting) {
        count_events(self);
    }
    int64_t background_before_ns = background_ns(self);
    if (leads(self)) {
        take_barrier_operations(shared);
    }
    run_passes(self, fmax(fork->seconds, setup_share * setup_seconds));
    if (leads(self)) {
        fork->sample->background_ns = (double)(background_ns(self) - background_before_ns);
        fork->sample->background_operations = take_barrier_operations(shared);
        fork->sample->forks_with_cache_taken = lost_shared_cache(fork);
    }
}

static void *take_part(void *context) {
    struct participant *self = context;
    struct shared *shared = self->shared;
    struct bb_fork *fork = shared->fork;
    unsigned thread = self->worker->thread;
    if (!bb_pin_to_cpu(fork->experiment->topology->cpus[thread].id)) {
        __atomic_store_n(&shared->pin_error, errno, __ATOMIC_RELAXED);
    } else if (bb_experiment_trusts_probes(fork->experiment)) {
        self->quiet_share = bb_core_survey(bb_fork_core(fork, thread), 0);
    }
    bb_team_meet(&shared->team);
    /* CPU time, so that a process suspended with Ctrl-Z does not seem to have had a long set-up. */
    int64_t start_ns = bb_thread_cpu_ns();
    if (agree(self, leads(self) && open_subject(self))) {
        measure(self, start_ns);
    }
    if (!leads(self)) {
        bb_papi_forget_thread();
    }
    return NULL;
}

static void gather(struct bb_sample *sample, const struct participant *participant) {
    /* Another process kept taking this CPU. Each switch clears the branch predictor, so even the
     * slices that were not interrupted ran slowly, and none of them counts as quiet. */
    if (participant->shared_its_cpu &&
        bb_experiment_trusts_probes(participant->shared->fork->experiment)) {
        sample->forks_with_cpu_shared = 1;
        for (enum bb_grade grade = 0; grade <= bb_kept_grade(&sample->pace); grade++) {
            memset(sample->sums[grade], 0, sizeof sample->sums[grade]);
        }
    }
    sample->surveys++;
    sample->quiet_surveys += participant->quiet_share;
    sample->page_faults += participant->worker->page_faults;
    if (participant->worker->counter_failure.chars[0]) {
        sample->counter_failure = participant->worker->counter_failure;
    }
}

void bb_fork_run(struct bb_fork *fork) {
    unsigned threads = fork->experiment->threads;
    struct shared *shared = bb_allocate(1, sizeof *shared);
    struct participant *participants = bb_allocate(threads, sizeof *participants);
    pthread_t *helpers = bb_allocate(threads, sizeof *helpers);
    shared->fork = fork;
    shared->team.size = threads;
    struct bb_random random =
        bb_random_for(fork->seed, (uint64_t)fork->repetition << 32 | fork->number);
    for (unsigned thread = 0; thread < threads; thread++) {
        struct bb_worker *worker = shared->workers[thread] = bb_allocate(1, sizeof *worker);
        worker->subject = fork->experiment->subject;
        worker->halvings = fork->halvings;
        worker->team = &shared->team;
        worker->thread = thread;
        worker->prober = &bb_fork_core(fork, thread)->prober;
        shared->rounds[thread] = &worker->round;
        participants[thread] =
            (struct participant){.shared = shared, .worker = worker, .random = random};
    }
    for (unsigned thread = 1; thread < threads; thread++) {
        helpers[thread] = bb_start_thread(take_part, &participants[thread]);
    }
    take_part(&participants[0]);
    for (unsigned thread = 1; thread < threads; thread++) {
        pthread_join(helpers[thread], NULL);
    }
    for (unsigned thread = 0; thread < threads; thread++) {
        gather(fork->sample, &participants[thread]);
        free(shared->workers[thread]);
    }
    if (shared->state) {
        fork->experiment->subject->close(shared->state);
    }
    free(helpers);
    free(participants);
    free(shared);
}
