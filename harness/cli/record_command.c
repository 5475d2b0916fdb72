/* `record` prints only to standard error, since standard output is the program's. */
#include "harness/cli/commands.h"
#include "harness/cli/values.h"
#include "harness/record/agent_files.h"
#include "harness/record/assembly.h"
#include "harness/trace/summary.h"
#include "support/memory.h"

#include <inttypes.h>
#include <math.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    DEFAULT_SIZE_BYTES = 100 * 1000 * 1000,
    DEFAULT_WINDOWS = 8,
    DEFAULT_WINDOW_STORES = 500 * 1000,
    SUMMARY_BYTES = 2048, /* set aside for it and the header */
    LEAST_WINDOW_BYTES = 30 << 10,
    SIGNAL_STATUS = 128
};

static void plan(const struct bb_options *options, struct bb_spool_settings *settings) {
    const struct bb_record_options *record = &options->record;
    if (!record->out_path || !options->operands[0]) {
        bb_refuse("record needs a file and a command, as in 'barrierbench record --out app.trace "
                  "-- java -jar app.jar'");
    }
    if (!bb_leaves_standard_output(record->out_path)) {
        bb_refuse("--out: standard output is the program's; name a file");
    }
    bb_require_writable("out", record->out_path);

    int64_t size_bytes = (record->size_bytes ? record->size_bytes : DEFAULT_SIZE_BYTES);
    int64_t room = (size_bytes - SUMMARY_BYTES) / LEAST_WINDOW_BYTES;
    if (record->windows > room) {
        bb_refuse("--size: that has room for --windows %" PRId64 " at most", room);
    }
    /* A small trace is better spent on a few long windows than on many short ones. */
    int64_t few = (int64_t)bb_min(DEFAULT_WINDOWS, bb_max((size_t)size_bytes / (400 << 10), 1));
    settings->window_count = record->windows ? record->windows : few;
    settings->window_bytes = (size_bytes - SUMMARY_BYTES) / settings->window_count;
    settings->window_stores = record->window_stores ? record->window_stores : DEFAULT_WINDOW_STORES;

    const char *warm_up = record->warm_up;
    if (warm_up && strchr("0123456789.+-", warm_up[0])) {
        settings->warm_up_ns = (int64_t)(1e9 * bb_parse_seconds("warm-up", warm_up));
    } else if (warm_up) {
        char *signature = settings->warm_up_class;
        if (snprintf(signature, sizeof settings->warm_up_class, "L%s;", warm_up) >=
            (int)sizeof settings->warm_up_class) {
            bb_refuse("--warm-up: that is too long for a class's name");
        }
        while ((signature = strchr(signature, '.'))) {
            *signature = '/';
        }
    }
}

/* As a shell reports it. */
static int exit_status_of(const struct bb_jvm_run *run) {
    return WIFSIGNALED(run->wait_status) ? SIGNAL_STATUS + WTERMSIG(run->wait_status)
                                         : WEXITSTATUS(run->wait_status);
}

static bool has_recording(const struct bb_jvm_run *run, const struct bb_options *options) {
    const struct bb_spool *spool = run->spool;
    if (spool->fault.chars[0]) {
        warnx("%s", spool->fault.chars);
    } else if (spool->jvm_count == 0) {
        warnx("'%s' ran no Java program that loaded the recorder", options->operands[0]);
    } else if (!spool->is_warm && options->record.warm_up) {
        warnx("--warm-up %s: the program ended before %s", options->record.warm_up,
              spool->settings.warm_up_ns ? "that time" : "it used that class");
    } else if (!spool->is_warm) {
        warnx("the JVM ended before its program started");
    }
    if (spool->jvm_count > 1) {
        warnx("the command started %d JVMs, and only the first was recorded", spool->jvm_count);
    }
    return spool->is_warm;
}

static bool has_no_input(void) {
    struct stat input;
    struct stat null;
    return fstat(STDIN_FILENO, &input) != 0 ||
           (stat("/dev/null", &null) == 0 && S_ISCHR(input.st_mode) &&
            input.st_rdev == null.st_rdev);
}

/* Null if a second run can stand for the first. `input_position` is negative for a stream. */
static const char *reason_not_to_time(const struct bb_jvm_run *run,
                                      const struct bb_options *options, off_t input_position) {
    if (options->record.is_once) {
        return "--once was given";
    }
    if (run->spool->settings.warm_up_ns) {
        return "a warm-up given as a time would end elsewhere in a plain run; name a class";
    }
    if (run->was_interrupted || exit_status_of(run) != 0 || !run->spool->has_ended) {
        return "the program did not end well, so it was not run again";
    }
    if (run->spool->uses_standard_input && input_position < 0 && !has_no_input()) {
        return "the program uses standard input, which cannot be given again; redirect it from a "
               "file or /dev/null";
    }
    return NULL;
}

/* Null once the summary has the times. */
static const char *time_plain_run(const struct bb_jvm_run *plain,
                                  struct bb_trace_summary *summary) {
    const struct bb_trace_summary *timed = &plain->spool->summary;
    if (plain->was_interrupted || exit_status_of(plain) != 0 || timed->mutator_ns <= 0) {
        return "the second run did not end as the first did";
    }
    summary->mutator_ns = timed->mutator_ns;
    summary->mutator_cpu_ns = timed->mutator_cpu_ns;
    summary->mutator_wait_ns = timed->mutator_wait_ns;
    summary->pause_ns = timed->pause_ns;
    return NULL;
}

static bool save(const char *path, const struct bb_jvm_run *run, struct bb_trace_summary *summary) {
    struct bb_output_file file;
    if (!bb_open_or_warn(&file, path)) {
        return false;
    }
    bb_assemble_trace(file.stream, run, summary);
    return bb_commit_or_warn(&file);
}

static void report(const char *path, const struct bb_trace_summary *summary, const char *untimed) {
    warnx("wrote %s: %" PRId64 " window%s, %.1f MB, from a run of %" PRId64 " stores%s", path,
          summary->windows, summary->windows == 1 ? "" : "s", (double)summary->window_bytes / 1e6,
          bb_trace_sum(summary->totals, BB_TRACE_FIELD_STORE, BB_TRACE_EXCHANGE),
          summary->is_complete ? "" : " that was cut off");
    if (summary->unrecorded_methods > 0 || summary->unrecorded_classes > 0) {
        warnx("%" PRId64 " methods and %" PRId64 " classes could not be instrumented",
              summary->unrecorded_methods, summary->unrecorded_classes);
    }
    if (untimed) {
        warnx("the trace has no store rate: %s", untimed);
    } else if (bb_trace_was_starved(summary)) {
        warnx("the timed run waited %.2g s for a CPU, which lowers its store rate; record again "
              "on a quieter or larger machine",
              (double)summary->mutator_wait_ns / 1e9);
    }
}

int bb_command_record(struct bb_options *options) {
    static struct bb_spool_settings settings;
    static struct bb_agent_files files;
    plan(options, &settings);
    bb_find_agent_files(&files);
    memcpy(settings.class_path, files.class_path, sizeof settings.class_path);
    const char *path = options->record.out_path;
    off_t input_position = isatty(STDIN_FILENO) ? -1 : lseek(STDIN_FILENO, 0, SEEK_CUR);

    struct bb_jvm_run run;
    bb_run_jvm(&run, options->operands, files.library, &settings, true);
    int status = exit_status_of(&run);
    struct bb_trace_summary summary = bb_summarise_spool(run.spool);
    const char *untimed = reason_not_to_time(&run, options, input_position);
    /* A file is saved now, so that nothing that befalls the second run can lose it. */
    bool is_stream = !bb_output_is_replaced(path);
    bool is_saved =
        has_recording(&run, options) && ((is_stream && !untimed) || save(path, &run, &summary));
    if (is_saved && !untimed) {
        warnx("running the program again with no recorder, to time it (--once leaves this out)");
        struct bb_jvm_run plain;
        settings.is_timing = true;
        bb_run_jvm(&plain, options->operands, files.library, &settings,
                   input_position >= 0 && lseek(STDIN_FILENO, input_position, SEEK_SET) >= 0);
        untimed = time_plain_run(&plain, &summary);
        status = plain.was_interrupted ? BB_EXIT_INTERRUPTED : status;
        bb_end_jvm_run(&plain);
        is_saved = save(path, &run, &summary);
    }
    if (is_saved) {
        report(path, &summary, untimed);
    }
    bool has_failed = !is_saved || run.spool->fault.chars[0];
    bb_end_jvm_run(&run);
    return status == BB_EXIT_OK && has_failed ? BB_EXIT_FAILED : status;
}
