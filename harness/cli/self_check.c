#include "harness/cli/self_check.h"

#include "barriers/registry.h"
#include "harness/cli/commands.h"
#include "harness/cli/values.h"
#include "harness/measure/agreement.h"
#include "harness/measure/barrier_subject.h"
#include "harness/measure/planted.h"
#include "harness/support/clock.h"
#include "harness/support/memory.h"

#include <math.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PROCESSES = 10,
    ROW_LIMIT = 128
};

enum planted_row {
    ROW_NONE,
    ROW_CHAIN,
    ROW_STALL,
    PLANTED_ROWS
};

/* What a part sends back. Both ends are this same binary, so the bytes go as they are. */
struct row {
    struct bb_text name;
    bool ok;
    double overhead_cycles;
    double baseline_cycles;
};

struct part {
    struct row rows[ROW_LIMIT];
    size_t count;
    double seconds;
};

static void print_rows(FILE *stream, struct bb_jobs jobs, const struct bb_provenance *provenance) {
    (void)provenance;
    for (size_t index = 0; index < jobs.count; index++) {
        const struct bb_result *result = &jobs.items[index].result;
        struct row row = {jobs.items[index].experiment->name, result->status == BB_STATUS_OK,
                          result->cycles.difference, result->cycles.means[BB_BASELINE]};
        fwrite(&row, sizeof row, 1, stream);
    }
}

int bb_self_check_part(struct bb_options *options) {
    bool planted = bb_parse_word("self-check-part", options->self_check_part,
                                 (const char *[]){"real", "planted", NULL});
    char barriers[] = "satb,card,card-cond,g1-post,g1-jep522,object-log,zgc,rc-plain,rc-atomic";
    char workloads[] = "field,old-to-young,array";
    char field[] = "field";
    bb_parse_barriers(barriers, &options->selection.barriers);
    bb_parse_workloads(planted ? field : workloads, &options->selection.workloads);
    struct bb_cases cases = bb_expand_or_refuse(options);

    const struct bb_barrier *const known[PLANTED_ROWS] = {&bb_barrier_none, &bb_planted_chain,
                                                          &bb_planted_stall};
    size_t count = planted ? PLANTED_ROWS : cases.count;
    struct bb_experiment experiments[ROW_LIMIT];
    for (size_t index = 0; index < count; index++) {
        cases.items[index].barrier = planted ? known[index] : cases.items[index].barrier;
        experiments[index] = bb_case_experiment(&cases.items[index], &options->topology);
    }
    options->counters.enabled = false;
    int status = bb_measure(options, &(struct bb_measurement){.experiments = experiments,
                                                              .count = count,
                                                              .print_table = print_rows});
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

static void run_part(const char *name, int cpu, struct part *part) {
    int ends[2];
    if (pipe(ends) != 0) {
        err(BB_EXIT_FAILED, "cannot make a pipe");
    }
    int64_t start_ns = bb_now_ns();
    pid_t child = start_child();
    if (child == 0) {
        dup2(ends[1], STDOUT_FILENO);
        execl("/proc/self/exe", "barrierbench", "doctor", "--self-check-part", name, "--cpus",
              bb_format("%d", cpu).chars, NULL);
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
    part->seconds = (double)(bb_now_ns() - start_ns) / 1e9;
}

static bool report(bool met, const char *what, struct bb_text found, const char *target) {
    printf("%-6s %-35s %-33s %s\n", met ? "met" : "MISSED", what, found.chars, target);
    return met;
}

static bool report_planted(const struct row *row, const char *what, double planted_cycles) {
    double error = row->overhead_cycles / planted_cycles - 1;
    return report(row->ok && fabs(error) <= 0.05, what,
                  bb_format("%.2f of %.2f cycles%s", row->overhead_cycles, planted_cycles,
                            row->ok ? "" : ", noisy"),
                  "within 5%");
}

static bool check_planted(int cpu) {
    static struct part part;
    run_part("planted", cpu, &part);
    const struct row *rows = part.rows;
    bool met = report(rows[ROW_NONE].ok && fabs(rows[ROW_NONE].overhead_cycles) <= 0.05,
                      "none against itself",
                      bb_format("%+.3f cycles%s", rows[ROW_NONE].overhead_cycles,
                                rows[ROW_NONE].ok ? "" : ", noisy"),
                      "within 0.05 of zero");
    /* The store runs in the shadow of the chain, so the chain's length is the whole cost. */
    met &= report_planted(&rows[ROW_CHAIN], "a planted dependent chain",
                          BB_PLANTED_CHAIN_CYCLES - rows[ROW_CHAIN].baseline_cycles);
    return report_planted(&rows[ROW_STALL], "a planted stall in 10,000 stores",
                          (double)BB_PLANTED_STALL_CYCLES / BB_PLANTED_STALL_PERIOD) &&
           met;
}

struct tally {
    size_t rows;
    size_t ok;
    size_t found[BB_AGREEMENTS]; /* of the ok rows */
};

static void compare_with_medians(const struct part *part, const double *medians,
                                 struct tally *total) {
    for (size_t index = 0; index < part->count; index++) {
        const struct row *row = &part->rows[index];
        total->rows++;
        if (!row->ok) {
            continue;
        }
        enum bb_agreement agreement = bb_agreement_with(medians[index], row->overhead_cycles);
        total->ok++;
        total->found[agreement]++;
        if (agreement == BB_DISAGREES) {
            printf("       %s read %.2f cycles against a median of %.2f\n", row->name.chars,
                   row->overhead_cycles, medians[index]);
        }
    }
}

static void print_unjudged(const struct tally *total) {
    if (total->found[BB_UNJUDGED] > 0) {
        printf("       %zu of the ok rows cannot be judged: their cases were too seldom ok\n",
               total->found[BB_UNJUDGED]);
    }
}

static bool check_fresh_processes(int cpu, double medians[ROW_LIMIT]) {
    static struct part parts[PROCESSES];
    double seconds = 0;
    for (size_t process = 0; process < PROCESSES; process++) {
        run_part("real", cpu, &parts[process]);
        seconds += parts[process].seconds;
    }
    for (size_t index = 0; index < parts[0].count; index++) {
        double overheads[PROCESSES];
        size_t count = 0;
        for (size_t process = 0; process < PROCESSES; process++) {
            overheads[count] = parts[process].rows[index].overhead_cycles;
            count += parts[process].rows[index].ok;
        }
        medians[index] = bb_reference_cycles(overheads, count);
    }
    struct tally total = {0};
    for (size_t process = 0; process < PROCESSES; process++) {
        compare_with_medians(&parts[process], medians, &total);
    }
    print_unjudged(&total);
    size_t near = total.found[BB_AGREES];
    bool met = report(total.ok > 0 && near * 10 >= total.ok * 9, "ok rows near their case's median",
                      bb_format("%zu of %zu, in %d processes", near, total.ok, PROCESSES),
                      "90% within 3% or 0.1");
    met &= report(total.ok * 10 >= total.rows * 7, "rows that are ok",
                  bb_format("%zu of %zu", total.ok, total.rows), "70%");
    seconds /= (double)total.rows;
    return report(seconds <= 0.5, "time for a case", bb_format("%.2f s on average", seconds),
                  "0.5 s") &&
           met;
}

static bool check_beside_busy_process(int cpu, const double medians[ROW_LIMIT]) {
    static struct part part;
    pid_t busy = start_child();
    if (busy == 0) {
        bb_pin_to_cpu(cpu);
        for (volatile uint64_t spins = 0;; spins++) {
        }
    }
    run_part("real", cpu, &part);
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
    printf("Checking the method on CPU %d. This takes 2 to 6 minutes; run nothing else "
           "meanwhile.\n\n",
           cpu);
    double medians[ROW_LIMIT];
    bool met = check_planted(cpu);
    met &= check_fresh_processes(cpu, medians);
    met &= check_beside_busy_process(cpu, medians);
    return met ? BB_EXIT_OK : BB_EXIT_FAILED;
}
