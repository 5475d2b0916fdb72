#include "harness/atomics/atomics.h"
#include "harness/output/result_table.h"
#include "support/memory.h"

enum {
    MATRIX_COLUMNS = 5
};

static const struct bb_atomic_case *case_of(const struct bb_job *job) {
    return job->experiment->spec;
}

static void print_row(FILE *stream, const struct bb_job *job,
                      const struct bb_counter_plan *counters) {
    const struct bb_atomic_case *item = case_of(job);
    const struct bb_result *result = &job->result;
    fprintf(stream, "%s%-22s%-11s", result->status == BB_STATUS_NOISY ? "~ " : "  ",
            item->operation->name, bb_atomic_pattern_names[item->pattern]);
    if (bb_was_measured(result)) {
        fprintf(stream, "%s%s", bb_interval_text(&result->ns).chars,
                bb_interval_text(&result->cycles).chars);
    }
    fputc('\n', stream);
    bb_print_job_notes(stream, job, counters);
}

static void print_setting(FILE *stream, struct bb_jobs jobs, enum bb_atomic_setting setting,
                          const struct bb_counter_plan *counters) {
    static const char *const headings[BB_ATOMIC_SETTINGS] = {
        "one thread, on lines of its own",
        "two threads, on different words of the same lines",
        "two threads, on the same words",
        "each after a store that misses the caches; the cost over those stores alone",
    };
    bool has_heading = false;
    for (size_t index = 0; index < jobs.count; index++) {
        const struct bb_job *job = &jobs.items[index];
        if (!case_of(job)->operation || case_of(job)->setting != setting ||
            job->result.status == BB_STATUS_PENDING) {
            continue;
        }
        if (!has_heading) {
            fprintf(stream, "\n%s: %s\n  %-22s%-11s%8s%16s\n", bb_atomic_setting_names[setting],
                    headings[setting], "operation", "pattern", "+ns", "+cycles");
            has_heading = true;
        }
        print_row(stream, job, counters);
    }
}

/* The first repetition's result for the two CPUs, in either order; or null. */
static const struct bb_result *trip_between(struct bb_jobs jobs, int from, int to) {
    for (size_t index = 0; index < jobs.count; index++) {
        const struct bb_job *job = &jobs.items[index];
        const struct bb_cpu *cpus = job->experiment->topology->cpus;
        if (!case_of(job)->operation && job->result.status != BB_STATUS_PENDING &&
            ((cpus[0].id == from && cpus[1].id == to) ||
             (cpus[0].id == to && cpus[1].id == from))) {
            return &job->result;
        }
    }
    return NULL;
}

static size_t measured_cpus(struct bb_jobs jobs, int ids[CPU_SETSIZE]) {
    bool measured[CPU_SETSIZE] = {false};
    for (size_t index = 0; index < jobs.count; index++) {
        const struct bb_job *job = &jobs.items[index];
        for (size_t end = 0; !case_of(job)->operation && end < 2; end++) {
            measured[job->experiment->topology->cpus[end].id] |= bb_was_measured(&job->result);
        }
    }
    size_t count = 0;
    for (int id = 0; id < CPU_SETSIZE; id++) {
        ids[count] = id;
        count += measured[id];
    }
    return count;
}

/* In 17 columns. */
static struct bb_text trip_text(const struct bb_result *result) {
    if (!result || !bb_was_measured(result)) {
        return bb_format("%9s%8s", "-", "");
    }
    struct bb_text text = bb_format(" %s", bb_interval_text(&result->ns).chars);
    if (result->status == BB_STATUS_NOISY) {
        text.chars[strspn(text.chars, " ") - 1] = '~';
    }
    return text;
}

static void print_matrix(FILE *stream, struct bb_jobs jobs) {
    int ids[CPU_SETSIZE];
    size_t count = measured_cpus(jobs, ids);
    for (size_t first = 0; first < count; first += MATRIX_COLUMNS) {
        size_t end = bb_min(first + MATRIX_COLUMNS, count);
        fprintf(stream, "\ncore to core: ns for a written line to reach the other CPU\n%6s", "CPU");
        for (size_t column = first; column < end; column++) {
            fprintf(stream, "%*d", column == first ? 9 : 17, ids[column]);
        }
        for (size_t row = 0; row < count; row++) {
            fprintf(stream, "\n%6d", ids[row]);
            for (size_t column = first; column < end; column++) {
                fputs(trip_text(trip_between(jobs, ids[row], ids[column])).chars, stream);
            }
        }
        fputc('\n', stream);
    }
    for (const struct bb_job *job = jobs.items; job < jobs.items + jobs.count; job++) {
        const struct bb_cpu *cpus = job->experiment->topology->cpus;
        if (!case_of(job)->operation && job->result.reason.chars[0]) {
            bb_print_wrapped(stream,
                             bb_format("  CPUs %d and %d, %s: ", cpus[0].id, cpus[1].id,
                                       bb_status_name(job->result.status))
                                 .chars,
                             6, job->result.reason.chars);
        }
    }
}

void bb_print_atomics_table(FILE *stream, struct bb_jobs jobs,
                            const struct bb_provenance *provenance) {
    bb_print_provenance(stream, provenance);
    for (enum bb_atomic_setting setting = 0; setting < BB_ATOMIC_SETTINGS; setting++) {
        print_setting(stream, jobs, setting, provenance->counters);
    }
    print_matrix(stream, jobs);
    fputc('\n', stream);
    bb_print_wrapped(
        stream, "", 0,
        "Figures are per operation and per thread, with 95% intervals. latency: on one word, until "
        "the "
        "value read (or a load of the word) can be used. throughput: on eight independent lines. A "
        "fence comes with the store before it. ~: noisy.");
}
