#include "harness/measure/schedule.h"

#include "harness/measure/fork_process.h"
#include "support/clock.h"
#include "support/memory.h"
#include "support/random.h"

#include <math.h>

enum {
    /* How many jobs are under way at once. More would spread each over a longer time, but Ctrl-C
     * loses all that are unfinished. A run with a time limit starts every job at once, so that
     * reaching the limit leaves none without a figure. */
    INTERLEAVED_JOBS = 24,
    /* How long to wait for a busy host, in multiples of --time. A job is stopped only when it has
     * used its own allowance and the run has used the sum of all: JOB_PATIENCE for each job that
     * has started, and RUN_PATIENCE more. So a job can use the time that others left over. */
    JOB_PATIENCE = 3,
    RUN_PATIENCE = 10,
};

static const double shortest_useful_seconds = 0.005;

struct schedule {
    const struct bb_session *session;
    struct bb_jobs jobs;
    bb_progress *progress;
    struct bb_cores cores;
    double elapsed_seconds; /* up to the last lap */
    int64_t lap_start_ns;
    long stops;
    size_t started;
    size_t finished;
    double partly_done;
};

static double fork_seconds(const struct bb_session *session) {
    return session->case_seconds / BB_PLANNED_OBSERVATIONS;
}

/* Returns the time since the last lap. How much of it a stop took is not known, so a lap with one
 * counts for no more than a fork was meant to take. */
static double take_lap(struct schedule *schedule) {
    int64_t now_ns = bb_now_ns();
    long stops = bb_stop_count();
    double seconds = fmin((double)(now_ns - schedule->lap_start_ns) / 1e9,
                          stops == schedule->stops ? INFINITY : fork_seconds(schedule->session));
    schedule->elapsed_seconds += seconds;
    schedule->lap_start_ns = now_ns;
    schedule->stops = stops;
    return seconds;
}

static bool is_out_of_time(const struct schedule *schedule) {
    double limit_seconds = schedule->session->limit_seconds;
    return limit_seconds > 0 && schedule->elapsed_seconds > limit_seconds;
}

static bool wants_only_counts(const struct bb_session *session) {
    return session->case_seconds < shortest_useful_seconds;
}

static const struct bb_core *least_quiet_core(const struct schedule *schedule,
                                              const struct bb_experiment *experiment) {
    const struct bb_core *worst = bb_experiment_core(experiment, &schedule->cores, 0);
    for (unsigned thread = 1; thread < experiment->threads; thread++) {
        const struct bb_core *core = bb_experiment_core(experiment, &schedule->cores, thread);
        if (!bb_floor_is_credible(&core->floor) ||
            core->at_floor.count * worst->off_floor.count <
                worst->at_floor.count * core->off_floor.count) {
            worst = core;
        }
    }
    return worst;
}

static struct bb_result judge(const struct schedule *schedule, const struct bb_job *job) {
    const struct bb_session *session = schedule->session;
    double job_times = job->evidence->seconds / session->case_seconds;
    double run_times = schedule->elapsed_seconds / session->case_seconds;
    struct bb_conditions now = {
        .case_times = job_times,
        .wants_only_counts = wants_only_counts(session),
        .wants_only_readings = job->experiment->wants_only_readings,
        .must_stop = wants_only_counts(session) ||
                     (session->limit_seconds == 0 && job_times > JOB_PATIENCE &&
                      run_times > (double)(RUN_PATIENCE + JOB_PATIENCE * schedule->started)),
        .out_of_time = is_out_of_time(schedule),
        .diagnosis = bb_core_diagnosis(least_quiet_core(schedule, job->experiment)),
    };
    return bb_evidence_judge(job->evidence, &now);
}

static void run_one_fork(struct schedule *schedule, struct bb_job *job) {
    const struct bb_session *session = schedule->session;
    const struct bb_experiment *experiment = job->experiment;
    struct bb_evidence *evidence = job->evidence;
    struct bb_fork fork = {.experiment = experiment,
                           .same_layout = job->whole,
                           .counters = session->counters,
                           .repetition = job->repetition,
                           .number = evidence->forks,
                           .seed = session->seed,
                           .seconds = fork_seconds(session),
                           .halvings = evidence->halvings,
                           .cores = &schedule->cores,
                           .sample = bb_sample_create(),
                           .slices = job->whole ? NULL : session->slices};
    take_lap(schedule);
    bool finished = bb_fork_and_wait(&fork, session->interrupted);
    evidence->seconds += take_lap(schedule);
    if (fork.status != BB_STATUS_PENDING) {
        job->result = bb_result_without_figures(fork.status, fork.reason);
    } else if (finished) {
        bb_evidence_add(evidence, &fork);
        struct bb_text obstacle =
            bb_counter_plan_obstacle(session->counters, experiment->topology, experiment->threads);
        if (obstacle.chars[0]) {
            evidence->pooled.counter_failure = obstacle;
        }
        job->result = judge(schedule, job);
    }
    free(fork.sample);
}

static void forget_evidence(struct bb_job *job) {
    free(job->evidence);
    job->evidence = NULL;
}

/* Called when the job has a verdict. If its barrier has its own layout, the first verdict only
 * starts the second measurement, against a baseline with that layout. */
static void conclude(struct schedule *schedule, struct bb_job *job) {
    forget_evidence(job);
    if (job->whole) {
        job->result = bb_result_split(*job->whole, &job->result);
        free(job->whole);
        job->whole = NULL;
    } else if (job->experiment->has_own_layout && !isnan(job->result.ns.difference) &&
               !wants_only_counts(schedule->session)) {
        job->whole = memcpy(bb_allocate(1, sizeof job->result), &job->result, sizeof job->result);
        job->result.status = BB_STATUS_PENDING;
    }
    schedule->finished += job->result.status != BB_STATUS_PENDING;
}

static void advance(struct schedule *schedule, struct bb_job *job) {
    if (!job->evidence) {
        bb_cores_prepare(&schedule->cores, job->experiment);
        job->evidence = bb_evidence_create();
        schedule->started++;
    }
    schedule->partly_done -= bb_evidence_progress(job->evidence);
    if (is_out_of_time(schedule)) {
        job->result = judge(schedule, job);
    } else {
        run_one_fork(schedule, job);
    }
    if (job->result.status == BB_STATUS_PENDING) {
        schedule->partly_done += bb_evidence_progress(job->evidence);
    } else {
        conclude(schedule, job);
    }
    if (schedule->progress) {
        schedule->progress(schedule->finished, schedule->jobs.count, fmax(schedule->partly_done, 0),
                           job->experiment->name.chars);
    }
}

static void run_pending(struct schedule *schedule, struct bb_random *random) {
    const struct bb_session *session = schedule->session;
    size_t most = session->limit_seconds > 0 ? schedule->jobs.count : INTERLEAVED_JOBS;
    size_t *taken = bb_allocate(most, sizeof *taken);
    size_t count = 0;
    size_t next = 0;
    do {
        for (; count < most && next < schedule->jobs.count; next++) {
            taken[count] = next;
            count += schedule->jobs.items[next].result.status == BB_STATUS_PENDING;
        }
        bb_random_shuffle(random, taken, count, sizeof *taken);
        size_t kept = 0;
        for (size_t index = 0; index < count && !*session->interrupted; index++) {
            struct bb_job *job = &schedule->jobs.items[taken[index]];
            advance(schedule, job);
            taken[kept] = taken[index];
            kept += job->result.status == BB_STATUS_PENDING;
        }
        count = kept;
    } while (!*session->interrupted && (count > 0 || next < schedule->jobs.count));
    free(taken);
}

/* The floor is learnt as the run goes. If it has moved since a job finished, that job took the
 * wrong slices for quiet, and is made pending again, though only once. True if any job was. */
static bool reopen_doubtful(struct schedule *schedule) {
    size_t finished_before = schedule->finished;
    for (size_t index = 0; index < schedule->jobs.count; index++) {
        struct bb_job *job = &schedule->jobs.items[index];
        if (!bb_was_measured(&job->result) ||
            !bb_floor_has_moved(job->result.floor_level,
                                bb_experiment_floor_level(job->experiment, &schedule->cores))) {
            continue;
        }
        job->result.reading_count = 0;
        if (job->result.status != BB_STATUS_OK) {
            continue;
        }
        if (job->was_reopened || is_out_of_time(schedule) || *schedule->session->interrupted) {
            job->result.status = BB_STATUS_NOISY;
            job->result.reason = bb_format(
                "the probe's floor moved after this case was measured; run the case again");
        } else {
            job->was_reopened = true;
            job->result.status = BB_STATUS_PENDING;
            schedule->finished--;
        }
    }
    return schedule->finished < finished_before;
}

void bb_schedule_run(const struct bb_session *session, struct bb_jobs jobs, bb_progress *progress) {
    bb_count_stops();
    struct schedule schedule = {session, jobs, progress, .lap_start_ns = bb_now_ns(),
                                .stops = bb_stop_count()};
    for (size_t index = 0; index < jobs.count; index++) {
        schedule.finished += jobs.items[index].result.status != BB_STATUS_PENDING;
    }
    /* Our parent may have left SIGCHLD ignored, and then waitpid could not tell how a fork ended.
     */
    signal(SIGCHLD, SIG_DFL);
    struct bb_random random = {session->seed};
    do {
        run_pending(&schedule, &random);
    } while (reopen_doubtful(&schedule));

    for (size_t index = 0; index < jobs.count; index++) {
        forget_evidence(&jobs.items[index]);
        free(jobs.items[index].whole);
    }
    bb_cores_release(&schedule.cores);
}
