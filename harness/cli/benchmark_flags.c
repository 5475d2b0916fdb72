#include "harness/cli/benchmark_flags.h"

#include "harness/cli/values.h"
#include "support/memory.h"

#include <ctype.h>

enum {
    REPETITION_LIMIT = 1000
};

/* As the library reads a flag: anything is true, even no value, except these. */
static bool is_true(const char *value) {
    static const char *const falsehoods[] = {"0", "f", "n", "false", "no", "off"};
    for (size_t index = 0; value && index < BB_LENGTH(falsehoods); index++) {
        if (strcasecmp(value, falsehoods[index]) == 0) {
            return false;
        }
    }
    return true;
}

static enum bb_shim_format parse_format(const char *option, const char *text) {
    if (strcasecmp(text, "csv") == 0) {
        bb_refuse("--%s: Google Benchmark's CSV is deprecated; use --csv FILE", option);
    }
    return BB_SHIM_CONSOLE + bb_parse_word(option, text, (const char *[]){"console", "json", NULL});
}

static void pass_on(struct bb_shim_options *library, const char *name, const char *value) {
    if (library->flag_count == BB_SHIM_FLAG_LIMIT) {
        bb_refuse("more than %d --benchmark_* flags", BB_SHIM_FLAG_LIMIT);
    }
    char *flag = NULL;
    bb_join(&flag, "", "--%s=%s", name, value ? value : "true");
    library->flags[library->flag_count++] = flag;
}

void bb_apply_benchmark_flag(struct bb_benchmark_flags *flags, struct bb_option option,
                             const char *value) {
    static const char *const units[] = {"ns", "us", "ms", "s", NULL};
    struct bb_shim_options *library = &flags->library;
    switch (option.key) {
    case BB_OPTION_BENCHMARK_OUT:
        flags->out_path = value[0] ? value : NULL;
        return;
    case BB_OPTION_BENCHMARK_OUT_FORMAT:
        library->file_format = parse_format(option.name, value);
        return;
    case BB_OPTION_BENCHMARK_FORMAT:
        library->display_format = parse_format(option.name, value);
        return;
    case BB_OPTION_BENCHMARK_REPETITIONS:
        library->repetitions =
            (int)bb_parse_number(option.name, value, BB_COUNT, 1, REPETITION_LIMIT);
        return;
    case BB_OPTION_BENCHMARK_DRY_RUN:
        flags->dry_run = is_true(value);
        return;
    case BB_OPTION_BENCHMARK_INTERLEAVING:
        if (!is_true(value)) {
            warnx("--%s=%s has no effect: the cases are always interleaved", option.name, value);
        }
        return;
    case BB_OPTION_BENCHMARK_FILTER:
        flags->has_filter = true;
        break;
    case BB_OPTION_BENCHMARK_LIST:
        break;
    case BB_OPTION_BENCHMARK_TIME_UNIT:
        value = units[bb_parse_word(option.name, value, units)];
        flags->report_flag = option.name;
        break;
    case BB_OPTION_BENCHMARK_TABULAR:
        library->tabular = is_true(value);
        flags->report_flag = option.name;
        break;
    default:
        flags->report_flag = option.name;
    }
    pass_on(library, option.name, value);
}

/* The library takes a flag's default from the variable of the same name in capitals. We do not do
 * so for the flags that are ours, since every run of a sweep would inherit the variable. */
static void warn_of_unread_variables(void) {
    for (size_t index = 0; index < bb_option_count(); index++) {
        struct bb_option option = bb_option_at(index);
        struct bb_text variable = bb_format("%s", option.name);
        for (char *letter = variable.chars; *letter; letter++) {
            *letter = (char)toupper((unsigned char)*letter);
        }
        if (strstr(option.name, "benchmark_") && option.key < BB_OPTION_BENCHMARK_FILTER &&
            getenv(variable.chars)) {
            warnx("the variable %s is not read; give --%s", variable.chars, option.name);
        }
    }
}

void bb_start_benchmark_library(const struct bb_benchmark_flags *flags) {
    struct bb_shim_options library = flags->library;
    warn_of_unread_variables();
    if (flags->report_flag && !flags->out_path && !library.display_format) {
        warnx("--%s has no effect without --benchmark_format or --benchmark_out: it shapes Google "
              "Benchmark's report, and not our table",
              flags->report_flag);
    }
    if (library.file_format && !flags->out_path) {
        warnx("--benchmark_out_format has no effect without --benchmark_out");
    }
    library.repetitions = flags->dry_run || library.repetitions == 0 ? 1 : library.repetitions;
    const char *rejected = bb_shim_start(&library);
    if (rejected) {
        bb_refuse("Google Benchmark does not accept '%.200s' (see 'barrierbench run --help')",
                  rejected);
    }
}
