#include "harness/cli/commands.h"
#include "harness/cli/complete_build.h"
#include "harness/cli/help.h"
#include "harness/cli/plug_ins.h"
#include "harness/cli/python_commands.h"
#include "harness/cli/values.h"
#include "harness/measure/fork_process.h"
#include "harness/record/agent_files.h"
#include "support/memory.h"

struct command {
    const char *name;
    enum bb_command bit;
    int (*run)(struct bb_options *); /* null if the Python package has it */
};

static int verify(struct bb_options *options) {
    bool has_traces = options->selection.axes[BB_AXIS_TRACE].count > 0;
    return has_traces ? bb_command_verify_traces(options) : bb_command_verify(options);
}

static const struct command commands[] = {
    {"run", BB_COMMAND_RUN, bb_command_run},
    {"list", BB_COMMAND_LIST, bb_command_list},
    {"doctor", BB_COMMAND_DOCTOR, bb_command_doctor},
    {"atomics", BB_COMMAND_ATOMICS, bb_command_atomics},
    {"bulk", BB_COMMAND_ATOMICS, bb_command_bulk},
    {"verify", BB_COMMAND_VERIFY, verify},
    {"record", BB_COMMAND_RECORD, bb_command_record},
    {"profile", BB_COMMAND_PROFILE, bb_command_profile},
    /* For `explain`, which hands these two whatever options it gave to `run`. */
    {"replay", BB_COMMAND_REPLAY | BB_COMMAND_RUN, bb_command_replay},
    {"rerun", BB_COMMAND_REPLAY | BB_COMMAND_RUN, bb_command_rerun},
    {"versus", BB_COMMAND_RUN, bb_command_versus}, /* for `tuning` */
    {"complete", BB_COMMAND_COMPLETE, bb_command_complete},
    {.name = "sweep"},
    {.name = "report"},
    {.name = "compare"},
    {.name = "rank"},
    {.name = "ab"},
    {.name = "explain"},
    {.name = "jvm"},
    {.name = "tuning"},
};

static const struct command *command_named(const char *name) {
    struct bb_suggestion suggestion = {.typed = name};
    for (size_t index = 0; index < BB_LENGTH(commands); index++) {
        if (strcasecmp(name, commands[index].name) == 0) {
            return &commands[index];
        }
        bb_suggestion_consider(&suggestion, commands[index].name);
    }
    bb_refuse("unknown command '%.80s'; did you mean '%s'? (see --help)", name, suggestion.nearest);
}

/* `help COMMAND` becomes `COMMAND --help`. With no command, help is the general page. */
static void redirect_help(int count, char **arguments) {
    static char flag[] = "--help";
    bool is_word = count > 1 && strcasecmp(arguments[1], "help") == 0;
    bool is_flag =
        count > 1 && (strcmp(arguments[1], flag) == 0 || strcmp(arguments[1], "-h") == 0);
    if (!is_word && !is_flag) {
        return;
    }
    if (count == 2 || arguments[2][0] == '-' || strcasecmp(arguments[2], "help") == 0) {
        bb_print_general_help();
        exit(BB_EXIT_OK);
    }
    arguments[1] = arguments[2];
    arguments[2] = flag;
}

/* `barrierbench fork PLUG-IN...` is internal: the engine starts it dozens of times for each case.
 * It gets its job over a socket, so it neither parses options nor examines the machine. */
static int serve_fork(int plug_in_count, char **plug_in_paths) {
    for (int index = 0; index < plug_in_count; index++) {
        bb_load_plug_in(plug_in_paths[index]);
    }
    return bb_serve_fork();
}

/* Parsing cuts the arguments up. */
static char **copy_of(int count, char **arguments) {
    char **copy = bb_allocate((size_t)count + 1, sizeof *copy);
    for (int index = 0; index < count; index++) {
        copy[index] = bb_checked(strdup(arguments[index]));
    }
    return copy;
}

/* `jvm -- java ...` starts its own JVMs, with the recorder's agent to time them. */
static void name_agent_for_jvm(int count, char **arguments) {
    for (int index = 0; index < count; index++) {
        if (strcmp(arguments[index], "--") == 0) {
            static struct bb_agent_files files;
            bb_find_agent_files(&files);
            setenv("BARRIERBENCH_AGENT", files.library, true);
            return;
        }
    }
}

int main(int count, char **arguments) {
    static struct bb_options options;
    /* Reaching `ulimit -f` is then a failed write, which we report and clean up after, and not a
     * crash. */
    signal(SIGXFSZ, SIG_IGN);
    if (count > 1 && strcmp(arguments[1], "fork") == 0) {
        return serve_fork(count - 2, arguments + 2);
    }
    redirect_help(count, arguments);
    bool is_named = count > 1 && arguments[1][0] != '-';
    const struct command *command = is_named ? command_named(arguments[1]) : &commands[0];
    int first = is_named ? 2 : 1;
    if (strcmp(command->name, "jvm") == 0) {
        name_agent_for_jvm(count, arguments);
    }
    if (!command->run) {
        bb_run_python_command(command->name, count - first, arguments + first);
    }
    options.command_line = copy_of(count, arguments);
    bb_options_parse(&options, command->bit, command->name, count - first, arguments + first);
    int status = command->run(&options);
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == BB_EXIT_OK) {
        err(BB_EXIT_FAILED, "cannot write to standard output");
    }
    return status;
}
