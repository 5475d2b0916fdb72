#include "harness/cli/self_check.h"

#include "harness/cli/commands.h"
#include "harness/cli/values.h"
#include "harness/measure/agreement.h"
#include "harness/measure/barrier_subject.h"
#include "harness/measure/planted.h"
#include "harness/plug_ins/registry.h"
#include "support/clock.h"
#include "support/memory.h"
#include "support/random.h"

#include <math.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    RUNS = 12,
    COMPANIONS = 3, /* other cases, selected beside those that are judged */
    ROW_LIMIT = 128
};

enum planted_row {
    ROW_NONE,
    ROW_CHAIN,
    ROW_STALL,
    PLANTED_ROWS
};

/* What a part sends back for each case. Both ends are this same binary, so the bytes go as they
 * are. */
struct row {
    struct bb_text name;
    bool ok;
    struct bb_estimate ns;
    struct bb_estimate cycles;
};

/* A case's median over the runs. */
struct reference {
    double ns;
    double cycles;
};

struct part {
    struct row rows[ROW_LIMIT];
    size_t count;
    double case_seconds;
};

static void print_rows(FILE *stream, struct bb_jobs jobs, const struct bb_provenance *provenance) {
    (void)provenance;
    for (size_t index = 0; index < jobs.count; index++) {
        const struct bb_result *result = &jobs.items[index].result;
        struct row row = {jobs.items[index].experiment->name, result->status == BB_STATUS_OK,
                          result->ns, result->cycles};
        fwrite(&row, sizeof row, 1, stream);
    }
}

static struct bb_cases select_cases(struct bb_options *options, const char *barriers,
                                    const char *workloads) {
    options->selection = (struct bb_selection){0};
    bb_parse_barriers(bb_format("%s", barriers).chars, &options->selection.barriers);
    bb_parse_workloads(bb_format("%s", workloads).chars, &options->selection.workloads);
    return bb_expand_or_refuse(options);
}

/* The part is the seed of a run of real cases, or zero for the planted ones. */
int bb_self_check_part(struct bb_options *options) {
    uint64_t part = strtoull(options->self_check_part, NULL, 10);
    struct bb_cases cases = select_cases(
        options, "satb,card,card-cond,g1-post,g1-jep522,object-log,zgc,rc-plain,rc-atomic",
        part == 0 ? "field" : "field,old-to-young,array");
    struct bb_cases others = select_cases(options, "all", "mixed,hot-slot,null");
    struct bb_random random = {part};
    bb_random_shuffle(&random, others.items, others.count, sizeof *others.items);

    const struct bb_barrier *const known[PLANTED_ROWS] = {&bb_barrier_none, &bb_planted_chain,
                                                          &bb_planted_stall};
    size_t count = part == 0 ? PLANTED_ROWS : cases.count + COMPANIONS;
    struct bb_experiment experiments[ROW_LIMIT];
    for (size_t index = 0; index < count; index++) {
        struct bb_case *item =
            index < cases.count ? &cases.items[index] : &others.items[index - cases.count];
        item->barrier = part == 0 ? known[index] : item->barrier;
        experiments[index] = bb_case_experiment(item, &options->topology);
    }
    options->seed = part;
    options->counters.enabled = false;
    int status = bb_measure(options, &(struct bb_measurement){.experiments = experiments,
                                                              .count = count,
                                                              .print_table = print_rows});
    free(others.items);
    free(cases.items);
    return status;
}

static pid_t start_child(void) {
    fflush(stdout);
    pid_t child = fork();
    if (child < 0) {
        err(BB_EXIT_FAILED, "cannot start a process");
    }
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    }
    return child;
}

static void run_part(size_t number, int cpu, struct part *part) {
    int ends[2];
    if (pipe(ends) != 0) {
        err(BB_EXIT_FAILED, "cannot make a pipe");
    }
    int64_t start_ns = bb_now_ns();
    pid_t child = start_child();
    if (child == 0) {
        dup2(ends[1], STDOUT_FILENO);
        execl("/proc/self/exe", "barrierbench", "doctor", "--self-check-part",
              bb_format("%zu", number).chars, "--cpus", bb_format("%d", cpu).chars, NULL);
        _exit(BB_EXIT_FAILED);
    }
    close(ends[1]);
    FILE *stream = bb_checked(fdopen(ends[0], "r"));
    part->count = fread(part->rows, sizeof part->rows[0], ROW_LIMIT, stream);
    fclose(stream);
    int status = 0;
    if (waitpid(child, &status, 0) != child || status != 0 || part->count == 0) {
        errx(BB_EXIT_FAILED, "a measuring process failed");
    }
    part->case_seconds = (double)(bb_now_ns() - start_ns) / 1e9 / (double)part->count;
    part->count -= number > 0 ? COMPANIONS : 0;
}

static bool report(bool met, const char *what, struct bb_text found, const char *target) {
    printf("%-6s %-35s %-33s %s\n", met ? "met" : "MISSED", what, found.chars, target);
    return met;
}

static bool report_planted(const struct row *row, const char *what, double planted_cycles) {
    double error = row->cycles.difference / planted_cycles - 1;
    return report(row->ok && fabs(error) <= 0.05, what,
                  bb_format("%.2f of %.2f cycles%s", row->cycles.difference, planted_cycles,
                            row->ok ? "" : ", noisy"),
                  "within 5%");
}

static bool check_planted(int cpu) {
    static struct part part;
    run_part(0, cpu, &part);
    const struct row *rows = part.rows;
    bool met = report(rows[ROW_NONE].ok && fabs(rows[ROW_NONE].cycles.difference) <= 0.05,
                      "none against itself",
                      bb_format("%+.3f cycles%s", rows[ROW_NONE].cycles.difference,
                                rows[ROW_NONE].ok ? "" : ", noisy"),
                      "within 0.05 of zero");
    /* The store runs in the shadow of the chain, so the chain's length is the whole cost. */
    met &= report_planted(&rows[ROW_CHAIN], "a planted dependent chain",
                          BB_PLANTED_CHAIN_CYCLES - rows[ROW_CHAIN].cycles.means[BB_BASELINE]);
    return report_planted(&rows[ROW_STALL], "a planted stall in 10,000 stores",
                          (double)BB_PLANTED_STALL_CYCLES / BB_PLANTED_STALL_PERIOD) &&
           met;
}

struct tally {
    size_t rows;
    size_t ok;
    size_t found[BB_AGREEMENTS]; /* of the ok rows */
    size_t covering;             /* of them too: both of their intervals hold the median */
};

static void compare_with_medians(const struct part *part, const struct reference *medians,
                                 struct tally *total) {
    for (size_t index = 0; index < part->count; index++) {
        const struct row *row = &part->rows[index];
        total->rows++;
        if (!row->ok) {
            continue;
        }
        enum bb_agreement agreement =
            bb_agreement_with(medians[index].cycles, row->cycles.difference);
        total->ok++;
        total->found[agreement]++;
        total->covering += bb_interval_holds(&row->ns, medians[index].ns) &&
                           bb_interval_holds(&row->cycles, medians[index].cycles);
        if (agreement == BB_DISAGREES) {
            printf("       %s read %.2f cycles against a median of %.2f\n", row->name.chars,
                   row->cycles.difference, medians[index].cycles);
        }
    }
}

static void print_unjudged(const struct tally *total) {
    if (total->found[BB_UNJUDGED] > 0) {
        printf("       %zu of the ok rows cannot be judged: their cases were too seldom ok\n",
               total->found[BB_UNJUDGED]);
    }
}

static struct reference median_of(const struct part parts[RUNS], size_t index) {
    double ns[RUNS];
    double cycles[RUNS];
    size_t count = 0;
    for (size_t run = 0; run < RUNS; run++) {
        const struct row *row = &parts[run].rows[index];
        ns[count] = row->ns.difference;
        cycles[count] = row->cycles.difference;
        count += row->ok;
    }
    return (struct reference){bb_reference_overhead(ns, count),
                              bb_reference_overhead(cycles, count)};
}

static bool report_share(size_t count, size_t total, unsigned least_percent, const char *what,
                         const char *how) {
    return report(total > 0 && 100 * count >= least_percent * total, what,
                  bb_format("%zu of %zu, in %d runs", count, total, RUNS),
                  bb_format("%u%%%s", least_percent, how).chars);
}

static bool check_reruns(int cpu, struct reference medians[ROW_LIMIT]) {
    static struct part parts[RUNS];
    double seconds = 0;
    for (size_t run = 0; run < RUNS; run++) {
        run_part(1 + run, cpu, &parts[run]);
        seconds += parts[run].case_seconds / RUNS;
    }
    for (size_t index = 0; index < parts[0].count; index++) {
        medians[index] = median_of(parts, index);
    }
    struct tally total = {0};
    for (size_t run = 0; run < RUNS; run++) {
        compare_with_medians(&parts[run], medians, &total);
    }
    print_unjudged(&total);
    bool met = report_share(total.covering, total.ok, 90, "ok intervals that hold the median", "");
    met &= report_share(total.found[BB_AGREES], total.ok, 90, "ok rows near their case's median",
                        " within 3% or 0.1");
    met &= report_share(total.ok, total.rows, 80, "rows that are ok", "");
    return report(seconds <= 0.5, "time for a case", bb_format("%.2f s on average", seconds),
                  "0.5 s") &&
           met;
}

static bool check_beside_busy_process(int cpu, const struct reference medians[ROW_LIMIT]) {
    static struct part part;
    pid_t busy = start_child();
    if (busy == 0) {
        bb_pin_to_cpu(cpu);
        for (uint64_t spins = 0;; spins++) {
            __asm__ volatile("" : "+m"(spins));
        }
    }
    run_part(1 + RUNS, cpu, &part);
    kill(busy, SIGKILL);
    waitpid(busy, NULL, 0);
    struct tally total = {0};
    compare_with_medians(&part, medians, &total);
    print_unjudged(&total);
    return report(total.found[BB_AGREES] == total.ok, "with a busy process on the CPU",
                  bb_format("%zu right, %zu noisy, %zu wrong", total.found[BB_AGREES],
                            total.rows - total.ok, total.found[BB_DISAGREES]),
                  "all right or noisy");
}

int bb_self_check(const struct bb_options *options) {
    int cpu = options->topology.cpus[0].id;
    printf("Checking the method on CPU %d. This takes 3 to 8 minutes; run nothing else "
           "meanwhile.\n\n",
           cpu);
    struct reference medians[ROW_LIMIT];
    bool met = check_planted(cpu);
    met &= check_reruns(cpu, medians);
    met &= check_beside_busy_process(cpu, medians);
    return met ? BB_EXIT_OK : BB_EXIT_FAILED;
}
