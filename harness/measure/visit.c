#include "harness/measure/visit.h"

#include "harness/measure/worker.h"
#include "harness/support/clock.h"
#include "harness/support/memory.h"
#include "harness/support/random.h"

#include <errno.h>

enum {

    /* A visit measures for at least this many times as long as it took to set up. */
    SETUP_REPAYMENT = 2,
    /* A turn needs no warming when it is this many passes long. */
    PASSES_THAT_HIDE_A_COLD_START = 16,
    COUNTER_PASS_SHARE = 8,
    OVERRUN_THAT_ENDS_RETRIES = 6,
};

static const double first_survey_seconds = 0.005;

struct visitor {
    struct bb_visit *visit;
    struct bb_job *job;
    struct bb_worker *worker;
    struct bb_random random; /* the same sequence on every thread */
};

static bool leads(const struct visitor *self) {
    return self->worker->thread == 0;
}

/* Gives every thread the leader's answer. An interruption makes it "no". */
static bool agree(const struct visitor *self, bool leaders_answer) {
    struct bb_visit *visit = self->visit;
    if (leads(self)) {
        visit->goes_on = leaders_answer && !*visit->session->interrupted;
    }
    bb_team_meet(&visit->team);
    bool answer = visit->goes_on;
    bb_team_meet(&visit->team);
    return answer;
}

static void settle_on_cpu(const struct visitor *self) {
    struct bb_session *session = self->visit->session;
    int cpu = self->job->experiment->topology->cpus[self->worker->thread].id;
    if (!bb_pin_to_cpu(cpu)) {
        __atomic_store_n(&self->visit->pin_error, errno, __ATOMIC_RELAXED);
    }
    /* Two threads may have been given one CPU. */
    if (!__atomic_load_n(&session->floors[cpu], __ATOMIC_RELAXED)) {
        struct bb_floor *floor = bb_allocate(1, sizeof *floor);
        bb_floor_survey(floor, &session->prober, first_survey_seconds);
        free(__atomic_exchange_n(&session->floors[cpu], floor, __ATOMIC_ACQ_REL));
    }
}

static bool open_subject(const struct visitor *self) {
    struct bb_visit *visit = self->visit;
    struct bb_job *job = self->job;
    const struct bb_experiment *experiment = job->experiment;
    if (visit->pin_error) {
        job->result = bb_result_without_figures(
            BB_STATUS_FAILED,
            bb_format("a thread could not be pinned: %s", strerror(visit->pin_error)));
        visit->pin_error = 0;
        return false;
    }
    struct bb_pace pace;
    struct bb_text obstacle = {""};
    visit->state = experiment->subject->open(experiment->spec, experiment->topology,
                                             visit->session->seed, &pace, &obstacle);
    if (!visit->state) {
        job->result = bb_result_without_figures(BB_STATUS_SKIPPED, obstacle);
        return false;
    }
    if (!job->evidence) {
        job->evidence = bb_evidence_create(pace, visit->session->counters);
    }
    return true;
}

/* False if interrupted. */
static bool run_whole_epochs(const struct visitor *self, enum bb_side side, size_t operations) {
    const struct bb_pace *pace = &self->worker->pace;
    size_t epochs = bb_divide_up(operations, pace->slice_operations * pace->slices_per_epoch);
    for (; epochs > 0 && agree(self, true); epochs--) {
        bb_worker_run_untimed(self->worker, side, pace->slices_per_epoch);
    }
    return epochs == 0;
}

/* How many operations the barrier's side has done since the last call. For the leader. */
static double take_barrier_operations(const struct bb_visit *visit) {
    size_t total = 0;
    for (unsigned thread = 0; thread < visit->team.size; thread++) {
        total += visit->workers[thread]->barrier_operations;
        visit->workers[thread]->barrier_operations = 0;
    }
    return (double)total;
}

static bool replay_counting(const struct visitor *self) {
    const struct bb_subject *subject = self->worker->subject;
    struct bb_evidence *evidence = self->job->evidence;
    if (leads(self)) {
        take_barrier_operations(self->visit);
        subject->begin_counting(self->visit->state);
    }
    bool finished = run_whole_epochs(self, BB_BARRIER, self->worker->pace.counted_operations);
    if (leads(self)) {
        subject->end_counting(self->visit->state, &evidence->replay);
        evidence->replay.operations = take_barrier_operations(self->visit);
    }
    return finished;
}

/* One pass fills every slot, so that an old value is never null merely because the heap is new. */
static bool reach_steady_state(const struct visitor *self) {
    const struct bb_worker *worker = self->worker;
    bool wants_counting =
        worker->subject->begin_counting && self->job->evidence->cluster_count == 0;
    return run_whole_epochs(self, BB_BASELINE, worker->pace.pass_operations) &&
           run_whole_epochs(self, BB_BARRIER, worker->pace.pass_operations) &&
           (!wants_counting || replay_counting(self));
}

/* The two sides evict each other, so a turn begins by bringing its own memory back. */
static size_t warming_slices(const struct bb_pace *pace) {
    size_t turn_operations = BB_SHORTEST_TURN_SLICES * pace->slice_operations;
    bool needless = pace->outgrows_caches ||
                    pace->pass_operations * PASSES_THAT_HIDE_A_COLD_START <= turn_operations;
    return needless ? 0 : bb_divide_up(pace->pass_operations, pace->slice_operations);
}

static void run_rounds(struct visitor *self, size_t pass, double seconds) {
    struct bb_visit *visit = self->visit;
    struct bb_worker *worker = self->worker;
    size_t warming = warming_slices(&worker->pace);
    size_t timed = bb_min(bb_max(warming, BB_SHORTEST_TURN_SLICES), BB_LONGEST_TURN_SLICES);
    struct bb_round *rounds[CPU_SETSIZE];
    for (unsigned thread = 0; thread < visit->team.size; thread++) {
        rounds[thread] = &visit->workers[thread]->round;
    }
    int64_t end_ns = bb_now_ns() + (int64_t)(seconds * 1e9);
    size_t slices = 0;
    do {
        /* Varied, or the warming could fall on the same part of every epoch. */
        size_t extra = warming > 0 ? bb_random_below(&self->random, BB_STRATUM_LIMIT) : 0;
        enum bb_side first = (enum bb_side)bb_random_below(&self->random, BB_SIDES);
        bb_worker_run_round(worker, first, warming + extra, timed);
        bb_team_meet(&visit->team);
        if (leads(self)) {
            bb_rounds_fold(visit->session, self->job, rounds, timed, pass);
        }
        slices += timed;
    } while (agree(self, bb_now_ns() < end_ns || slices < worker->pace.slices_per_epoch));
}

static void run_pass(struct visitor *self, size_t pass) {
    struct bb_session *session = self->visit->session;
    struct bb_worker *worker = self->worker;
    bb_counter_pass_open(session->counters, pass, &worker->events);
    worker->counts_per_slice = session->counters->passes[pass].count;
    bb_worker_calibrate(worker);
    double seconds = session->case_seconds / BB_PLANNED_CLUSTERS;
    if (pass > 0) {
        run_rounds(self, pass, seconds / COUNTER_PASS_SHARE);
    } else {
        double faults_before = bb_counter_plan_page_faults(session->counters);
        run_rounds(self, pass, seconds);
        worker->page_faults = bb_counter_plan_page_faults(session->counters) - faults_before;
    }
    bb_event_set_close(&worker->events);
}

static int64_t background_ns(const struct visitor *self) {
    const struct bb_subject *subject = self->worker->subject;
    return subject->background_ns ? subject->background_ns(self->visit->state) : 0;
}

static void measure_cluster(struct visitor *self) {
    struct bb_visit *visit = self->visit;
    struct bb_job *job = self->job;
    int64_t start_ns = bb_now_ns();
    int64_t background_before_ns = background_ns(self);
    if (leads(self)) {
        take_barrier_operations(visit);
        bb_evidence_add_cluster(job->evidence);
    }
    for (size_t pass = 0; pass < visit->session->counters->pass_count; pass++) {
        run_pass(self, pass);
    }
    if (!agree(self, true) || !leads(self)) {
        return;
    }
    job->evidence->background_ns += (double)(background_ns(self) - background_before_ns);
    job->evidence->background_operations += take_barrier_operations(visit);
    for (unsigned thread = 0; thread < visit->team.size; thread++) {
        job->evidence->page_faults += visit->workers[thread]->page_faults;
    }
    /* A cluster is at least one round, which on a large heap can outlast the case's whole time. */
    job->evidence->seconds += (double)(bb_now_ns() - start_ns) / 1e9;
    struct bb_conditions now = bb_session_conditions(visit->session, job->experiment);
    now.behind_time |=
        job->evidence->seconds > OVERRUN_THAT_ENDS_RETRIES * visit->session->case_seconds;
    job->result = bb_evidence_judge(job->evidence, now);
}

static void measure(struct visitor *self, int64_t start_ns) {
    struct bb_worker *worker = self->worker;
    struct bb_job *job = self->job;
    worker->subject = job->experiment->subject;
    worker->state = self->visit->state;
    worker->pace = job->evidence->pace;
    self->random =
        bb_random_for(self->visit->session->seed,
                      (uint64_t)job->repetition * BB_CLUSTER_LIMIT + job->evidence->cluster_count);
    if (!reach_steady_state(self)) {
        return;
    }
    int64_t now_ns = bb_now_ns();
    int64_t repaid_ns = now_ns + SETUP_REPAYMENT * (now_ns - start_ns);
    do {
        measure_cluster(self);
    } while (agree(self, leads(self) && job->result.status == BB_STATUS_PENDING &&
                             bb_now_ns() < repaid_ns));
}

void bb_visit_run(struct bb_visit *visit, struct bb_job *job, unsigned thread) {
    struct bb_worker *worker = bb_allocate(1, sizeof *worker);
    worker->thread = thread;
    worker->team = &visit->team;
    worker->prober = &visit->session->prober;
    visit->workers[thread] = worker;
    struct visitor self = {visit, job, worker, {0}};

    settle_on_cpu(&self);
    bb_team_meet(&visit->team);
    int64_t start_ns = bb_now_ns();
    if (agree(&self, leads(&self) && open_subject(&self))) {
        measure(&self, start_ns);
    }
    if (thread == 0) {
        if (visit->state) {
            job->experiment->subject->close(visit->state);
            visit->state = NULL;
        }
        /* Google Benchmark's next workers would inherit the pinning. */
        bb_unpin(job->experiment->topology);
    } else {
        bb_papi_forget_thread();
    }
    free(worker);
}
