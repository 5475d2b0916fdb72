#include "harness/measure/schedule.h"

#include "harness/measure/visit.h"
#include "harness/shim/shim.h"
#include "harness/support/clock.h"
#include "harness/support/memory.h"
#include "harness/support/random.h"

#include <math.h>

/* Experiments taken in turn at one time. More would spread each over a longer time, but Ctrl-C
 * loses all that are unfinished. */
enum {
    INTERLEAVED_EXPERIMENTS = 24
};

enum {
    SELECTED_AT_ONCE = 256
};

/* What one registered benchmark stands for. */
struct entry {
    struct schedule *schedule;
    struct bb_job *jobs;
    size_t job_count;
    unsigned calls; /* by all threads; Google Benchmark runs repetitions one after another */
    struct bb_job *visiting;
};

struct schedule {
    struct bb_visit visit;
    struct bb_jobs jobs;
    bb_progress *progress;
    size_t finished;
    size_t unfinished_clusters;
};

static void count_call(void *context, struct bb_shim_run *run) {
    if (bb_shim_thread(run) == 0) {
        ++*(unsigned *)context;
    }
}

struct bb_jobs bb_schedule_select(const struct bb_experiment *experiments, size_t count) {
    unsigned *repetitions = bb_allocate(count, sizeof *repetitions);
    struct bb_jobs jobs = {0};
    for (size_t index = 0; index < count; index++) {
        bb_shim_register(experiments[index].name.chars, experiments[index].threads, count_call,
                         &repetitions[index]);
        /* In batches, since the library's time grows as the square of what is registered. */
        if ((index + 1) % SELECTED_AT_ONCE == 0 || index + 1 == count) {
            jobs.matches += bb_shim_run_silently();
        }
    }
    for (size_t index = 0; index < count; index++) {
        const struct bb_experiment *experiment = &experiments[index];
        enum bb_status status =
            experiment->obstacle.chars[0] ? BB_STATUS_SKIPPED : BB_STATUS_PENDING;
        for (unsigned repetition = 0; repetition < repetitions[index]; repetition++) {
            jobs.items = bb_grow(jobs.items, jobs.count, sizeof *jobs.items);
            jobs.items[jobs.count++] = (struct bb_job){
                .experiment = experiment,
                .repetition = repetition,
                .result = bb_result_without_figures(status, experiment->obstacle),
            };
        }
    }
    free(repetitions);
    return jobs;
}

static struct entry entry_at(struct bb_jobs jobs, size_t first) {
    struct entry entry = {.jobs = &jobs.items[first], .job_count = 1};
    while (first + entry.job_count < jobs.count && entry.jobs[entry.job_count].repetition > 0) {
        entry.job_count++;
    }
    return entry;
}

static size_t count_with_status(struct entry entry, enum bb_status status) {
    size_t count = 0;
    for (size_t index = 0; index < entry.job_count; index++) {
        count += entry.jobs[index].result.status == status;
    }
    return count;
}

static size_t cluster_count(const struct bb_job *job) {
    return job->evidence ? bb_min(job->evidence->cluster_count, BB_PLANNED_CLUSTERS - 1) : 0;
}

static void after_visit(struct schedule *schedule, struct bb_job *job, size_t clusters_before) {
    if (job->result.status != BB_STATUS_PENDING) {
        bb_evidence_destroy(job->evidence);
        job->evidence = NULL;
        schedule->finished++;
    }
    schedule->visit.session->finished_share =
        (double)schedule->finished / (double)schedule->jobs.count;
    schedule->unfinished_clusters += cluster_count(job) - clusters_before;
    if (schedule->progress) {
        schedule->progress(schedule->finished, schedule->jobs.count,
                           (double)schedule->unfinished_clusters / BB_PLANNED_CLUSTERS,
                           job->experiment->name.chars);
    }
}

static void visit_entry(void *context, struct bb_shim_run *run) {
    struct entry *entry = context;
    struct bb_visit *visit = &entry->schedule->visit;
    unsigned threads = entry->jobs->experiment->threads;
    unsigned thread = bb_shim_thread(run);
    /* Thread 0 chooses, and the others wait until the count of calls says that it has. */
    if (thread == 0) {
        struct bb_job *job = &entry->jobs[entry->calls / threads];
        bool wanted = job->result.status == BB_STATUS_PENDING && !*visit->session->interrupted;
        entry->visiting = wanted ? job : NULL;
        visit->team.size = threads;
    }
    while (thread > 0 && __atomic_load_n(&entry->calls, __ATOMIC_ACQUIRE) % threads == 0) {
        sched_yield();
    }
    __atomic_fetch_add(&entry->calls, 1, __ATOMIC_RELEASE);
    struct bb_job *job = entry->visiting;
    if (job) {
        size_t clusters_before = thread == 0 ? cluster_count(job) : 0;
        bb_visit_run(visit, job, thread);
        if (thread == 0) {
            after_visit(entry->schedule, job, clusters_before);
        }
    }
}

/* Visits the first few unfinished experiments once each. False if there were none. */
static bool visit_some(struct schedule *schedule, size_t *first_unfinished,
                       struct bb_random *random) {
    struct entry entries[INTERLEAVED_EXPERIMENTS];
    size_t count = 0;
    for (size_t first = *first_unfinished;
         first < schedule->jobs.count && count < BB_LENGTH(entries);) {
        struct entry entry = entry_at(schedule->jobs, first);
        first += entry.job_count;
        if (count_with_status(entry, BB_STATUS_PENDING) > 0) {
            entry.schedule = schedule;
            entries[count++] = entry;
        } else if (count == 0) {
            *first_unfinished = first;
        }
    }
    bb_random_shuffle(random, entries, count, sizeof *entries);
    for (size_t index = 0; index < count; index++) {
        const struct bb_experiment *experiment = entries[index].jobs->experiment;
        bb_shim_register(experiment->name.chars, experiment->threads, visit_entry, &entries[index]);
    }
    return count > 0 && bb_shim_run_silently() > 0;
}

/* A lower floor shows that the core was not quiet when some finished jobs took it to be. Each is
 * measured again, once. True if any is to be. */
static bool reopen_doubtful(struct schedule *schedule) {
    const struct bb_session *session = schedule->visit.session;
    size_t finished_before = schedule->finished;
    for (size_t index = 0; index < schedule->jobs.count; index++) {
        struct bb_job *job = &schedule->jobs.items[index];
        if (job->result.status != BB_STATUS_OK) {
            continue;
        }
        struct bb_conditions now = bb_session_conditions(session, job->experiment);
        if (!bb_floor_has_fallen(job->result.floor_level, now.floor_level)) {
            continue;
        }
        if (job->was_reopened || now.out_of_time || *session->interrupted) {
            job->result.status = BB_STATUS_NOISY;
            job->result.reason =
                bb_format("the core proved quieter later than it was for this case");
        } else {
            job->was_reopened = true;
            job->result.status = BB_STATUS_PENDING;
            schedule->finished--;
        }
    }
    return schedule->finished < finished_before;
}

void bb_schedule_run(struct bb_session *session, struct bb_jobs jobs, bb_progress *progress) {
    struct schedule *schedule = bb_allocate(1, sizeof *schedule);
    *schedule = (struct schedule){.visit.session = session, .jobs = jobs, .progress = progress};
    for (size_t index = 0; index < jobs.count; index++) {
        schedule->finished += jobs.items[index].result.status != BB_STATUS_PENDING;
    }
    session->start_ns = bb_now_ns();
    session->prober = bb_prober_calibrate();
    struct bb_random random = {session->seed};
    do {
        size_t first_unfinished = 0;
        while (!*session->interrupted && visit_some(schedule, &first_unfinished, &random)) {
        }
    } while (reopen_doubtful(schedule));

    for (size_t index = 0; index < jobs.count; index++) {
        bb_evidence_destroy(jobs.items[index].evidence);
        jobs.items[index].evidence = NULL;
    }
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        free(session->floors[cpu]);
        session->floors[cpu] = NULL;
    }
    free(schedule);
}

static void report_entry(void *context, struct bb_shim_run *run) {
    struct entry *entry = context;
    if (bb_shim_thread(run) > 0) {
        return;
    }
    const struct bb_result *result = &entry->jobs[entry->calls++].result;
    double operations = result->kept_operations;
    bb_shim_set_totals(run, operations, result->ns.means[BB_BARRIER] * operations / 1e9);
    bb_shim_set_counter(run, "baseline_seconds", result->ns.means[BB_BASELINE] * operations / 1e9);
    bb_shim_set_counter(run, "overhead_ns", result->ns.difference);
    bb_shim_set_counter(run, "overhead_cycles", result->cycles.difference);
    bb_shim_set_label(run, bb_status_name(result->status));
}

void bb_schedule_report(struct bb_jobs jobs) {
    struct entry *entries = bb_allocate(jobs.count, sizeof *entries);
    size_t count = 0;
    for (size_t first = 0; first < jobs.count;) {
        struct entry entry = entry_at(jobs, first);
        first += entry.job_count;
        /* Google Benchmark 1.7 has no way to say "skipped", and its tools would read a zero. */
        if (count_with_status(entry, BB_STATUS_OK) + count_with_status(entry, BB_STATUS_NOISY) ==
            entry.job_count) {
            entries[count] = entry;
            bb_shim_register(entry.jobs->experiment->name.chars, entry.jobs->experiment->threads,
                             report_entry, &entries[count++]);
        }
    }
    bb_shim_run_and_report();
    free(entries);
}
