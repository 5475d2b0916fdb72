#include "harness/cli/commands.h"
#include "harness/cli/self_check.h"
#include "harness/cli/values.h"
#include "harness/machine/findings.h"
#include "harness/output/terminal.h"
#include "support/memory.h"

static const double usual_survey_seconds = 0.5;
static const double comfortable_quiet_share = 0.2;

static void add_build(struct bb_findings *findings) {
    struct bb_provenance here = bb_provenance_here(0, NULL);
    bb_findings_start_section(findings, "Build");
    bb_findings_add(findings, "version", bb_format("%s", bb_version), NULL);
    bb_findings_add(findings, "compiler", bb_format("%s", bb_compiler), NULL);
    bb_findings_add(findings, "build_flags", bb_format("%s", bb_build_flags),
                    strstr(bb_build_flags, "-fsanitize") || strstr(bb_build_flags, "-DBB_SHARE_")
                        ? "these flags distort every figure: measure with a plain build"
                        : NULL);
    bb_findings_add(findings, "papi", bb_papi_version(), NULL);
    bb_findings_start_section(findings, "Machine");
    bb_findings_add(findings, "host", here.host, NULL);
    bb_findings_add(findings, "cpu_model", here.cpu_model, NULL);
}

static void add_survey(struct bb_findings *findings, const struct bb_topology *topology,
                       double survey_seconds) {
    bb_pin_to_cpu(topology->cpus[0].id);
    struct bb_core core = {.prober = bb_prober_calibrate()};
    double quiet_share = bb_core_survey(&core, survey_seconds);
    struct bb_probe_state state = {0};
    double cycle_ns[101];
    for (size_t index = 0; index < BB_LENGTH(cycle_ns); index++) {
        cycle_ns[index] = bb_take_reading(&core.prober, &state).chain_ns;
    }
    bb_unpin(topology);

    struct bb_diagnosis diagnosis = bb_core_diagnosis(&core);
    bool is_comfortable = quiet_share >= comfortable_quiet_share;
    bb_findings_add(findings, "calibrated_clock",
                    bb_format("%.2f GHz", 1 / bb_median(cycle_ns, BB_LENGTH(cycle_ns))), NULL);
    bb_findings_add(findings, "quiet_core",
                    bb_format("%.0f%% of the last %g s on CPU %d; the probe's floor is %.2f "
                              "cycles%s%s",
                              100 * quiet_share, survey_seconds, topology->cpus[0].id,
                              core.floor.level, is_comfortable ? "" : "; ",
                              is_comfortable ? "" : diagnosis.cause.chars),
                    is_comfortable ? NULL : diagnosis.remedy);
}

static void add_counter(struct bb_findings *findings, const struct bb_counter *counter) {
    const char *reason = counter->reason.chars[0] ? counter->reason.chars : "counters are off";
    bb_findings_add(findings, counter->name,
                    bb_counter_is_counted(counter) ? bb_format("%s", counter->event)
                                                   : bb_format("none: %s", reason),
                    NULL);
}

static void add_hardware_limits(struct bb_findings *findings, const struct bb_counter_plan *plan,
                                const struct bb_topology *topology) {
    if (plan->papi_failure.chars[0]) {
        bb_findings_add(findings, "papi_events", bb_format("none: %s", plan->papi_failure.chars),
                        "the kernel's generic events stand in; the other metrics need a PAPI that "
                        "starts, and that knows this CPU");
    }
    struct bb_text obstacle = bb_counter_plan_obstacle(plan, topology, topology->cpu_count);
    if (obstacle.chars[0]) {
        bb_findings_add(
            findings, "uncounted_cpus",
            bb_format("%d; %s", CPU_COUNT(&plan->silent_cpus), obstacle.chars),
            "a case that uses one has calibrated cycles and no counts: choose others with --cpus");
    }
}

static void add_counters(struct bb_findings *findings, const struct bb_counter_plan *plan,
                         const struct bb_topology *topology) {
    struct bb_text paranoid = bb_read_line("/proc/sys/kernel/perf_event_paranoid");
    bool has_hardware = !plan->missing_hardware.chars[0];
    bb_findings_start_section(findings, "Counters");
    bb_findings_add(
        findings, "perf_event_paranoid", paranoid,
        strtol(paranoid.chars, NULL, 10) > 2 && plan->papi_failure.chars[0]
            ? "PAPI needs 2 or less, even for root: sudo sysctl kernel.perf_event_paranoid=2"
            : NULL);
    bb_findings_add(findings, "hardware_counters",
                    has_hardware ? bb_format("yes, in %zu passes", plan->pass_count)
                                 : bb_format("none: %s", plan->missing_hardware.chars),
                    plan->remedy.chars[0]
                        ? bb_format("timing works without them; for the counter columns, %s",
                                    plan->remedy.chars)
                              .chars
                        : NULL);
    if (has_hardware) {
        add_hardware_limits(findings, plan, topology);
    }
    for (size_t index = has_hardware ? 0 : BB_METRICS; index < plan->counter_count; index++) {
        add_counter(findings, &plan->counters[index]);
    }
    add_counter(findings, &plan->page_faults);
}

static void print_findings(const struct bb_findings *findings) {
    enum {
        VALUE_COLUMN = 26
    };
    for (size_t index = 0; index < findings->count; index++) {
        const struct bb_finding *finding = &findings->items[index];
        if (index == 0 || finding->section != finding[-1].section) {
            printf("%s%s\n", index ? "\n" : "", finding->section);
        }
        bb_print_wrapped(stdout, bb_format("  %-*s ", VALUE_COLUMN - 3, finding->key).chars,
                         VALUE_COLUMN,
                         finding->value.chars[0] ? finding->value.chars : "not reported");
        if (finding->remedy.chars[0]) {
            bb_print_wrapped(stdout, bb_format("%*s", VALUE_COLUMN + 3, "-> ").chars,
                             VALUE_COLUMN + 3, finding->remedy.chars);
        }
    }
    puts("\nNothing was changed. 'barrierbench doctor --self-check' tests the method itself.");
}

static void write_findings(FILE *stream, const void *context) {
    const struct bb_findings *findings = context;
    struct bb_csv csv = bb_csv_begin(stream);
    for (size_t index = 0; index < findings->count; index++) {
        do {
            bb_csv_integer(&csv, "schema_version", BB_SCHEMA_VERSION);
            bb_csv_text(&csv, "section", findings->items[index].section);
            bb_csv_text(&csv, "key", findings->items[index].key);
            bb_csv_text(&csv, "value", findings->items[index].value.chars);
            bb_csv_text(&csv, "remedy", findings->items[index].remedy.chars);
        } while (bb_csv_end_row(&csv));
    }
}

int bb_command_doctor(struct bb_options *options) {
    if (options->self_check_part) {
        return bb_self_check_part(options);
    }
    if (options->self_check) {
        if (options->csv_path) {
            bb_refuse("--self-check writes no CSV");
        }
        if (options->seconds > 0) {
            bb_refuse("--self-check takes no --time: its targets are for the default");
        }
        return bb_self_check(options);
    }
    bb_require_writable("csv", options->csv_path);
    struct bb_counter_plan plan;
    bb_plan_counters(options, &plan);
    struct bb_findings findings = {0};
    add_build(&findings);
    bb_findings_add_machine(&findings, &options->topology);
    bb_findings_add_disturbances(&findings, &options->topology);
    add_survey(&findings, &options->topology,
               options->seconds > 0 ? options->seconds : usual_survey_seconds);
    add_counters(&findings, &plan, &options->topology);
    if (bb_leaves_standard_output(options->csv_path)) {
        print_findings(&findings);
    }
    bool saved = bb_save(options->csv_path, write_findings, &findings);
    free(findings.items);
    return saved ? BB_EXIT_OK : BB_EXIT_FAILED;
}
