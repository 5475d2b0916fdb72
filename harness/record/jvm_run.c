#include "harness/record/jvm_run.h"

#include "harness/trace/summary.h"
#include "support/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    JVM_OPTION_LIMIT = 2
};

static const char tool_options[] = "JAVA_TOOL_OPTIONS";

__attribute__((format(printf, 1, 2))) static char *new_text(const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return bb_checked(length < 0 ? NULL : text);
}

static void open_spool(struct bb_jvm_run *run, const struct bb_spool_settings *settings) {
    const char *folder = getenv("TMPDIR");
    folder = folder && folder[0] ? folder : "/tmp";
    char *path = new_text("%s/barrierbench-XXXXXX", folder);
    run->descriptor = mkostemp(path, O_CLOEXEC);
    if (run->descriptor < 0 || unlink(path) != 0 ||
        (errno = posix_fallocate(run->descriptor, 0, sizeof *run->spool)) != 0 ||
        (run->spool = mmap(NULL, sizeof *run->spool, PROT_READ | PROT_WRITE, MAP_SHARED,
                           run->descriptor, 0)) == MAP_FAILED) {
        err(BB_EXIT_FAILED, "cannot make a temporary file in '%s' (TMPDIR chooses the folder)",
            folder);
    }
    free(path);
    run->spool->size_bytes = sizeof *run->spool;
    run->spool->settings = *settings;
    struct bb_trace_summary *summary = &run->spool->summary;
    *summary = bb_trace_empty_summary();
    summary->pauses = 0;
    summary->recorded_methods = 0;
    summary->unrecorded_methods = 0;
    summary->unrecorded_classes = 0;
}

/* The file that execvp would run, with its links followed. */
static bool find_command(const char *name, char path[PATH_MAX]) {
    if (strchr(name, '/')) {
        return realpath(name, path);
    }
    const char *search = getenv("PATH");
    char *folders = new_text("%s", search ? search : "/bin:/usr/bin");
    bool is_found = false;
    for (char *rest = folders, *folder; !is_found && (folder = strsep(&rest, ":"));) {
        char *candidate = new_text("%s/%s", folder[0] ? folder : ".", name);
        is_found = access(candidate, X_OK) == 0 && realpath(candidate, path);
        free(candidate);
    }
    free(folders);
    return is_found;
}

/* What goes before a JVM's option on this command's line. Null unless it is one of a JDK's own
 * launchers: a script must be reached through the environment, of which the JVM prints a notice. */
static const char *option_prefix(const char *command) {
    char path[PATH_MAX];
    if (!find_command(command, path)) {
        return NULL;
    }
    char *name = strrchr(path, '/');
    char *library = new_text("%.*s/../lib/libjli.so", (int)(name - path), path);
    bool is_launcher = access(library, F_OK) == 0;
    free(library);
    return !is_launcher ? NULL : strcmp(name, "/java") == 0 ? "" : "-J";
}

static size_t length_of(char *const *list) {
    size_t length = 0;
    while (list[length]) {
        length++;
    }
    return length;
}

struct launch {
    char **arguments;
    char **environment;
    char *added[JVM_OPTION_LIMIT];
};

static struct launch plan_launch(const struct bb_jvm_run *run, char *const *command,
                                 const char *agent_library) {
    size_t argument_count = length_of(command);
    size_t variable_count = length_of(environ);
    struct launch launch = {.arguments =
                                bb_allocate(argument_count + JVM_OPTION_LIMIT + 1, sizeof(char *)),
                            .environment = bb_allocate(variable_count + 3, sizeof(char *))};
    char *agent =
        new_text("-agentpath:%s=/proc/%d/fd/%d", agent_library, getpid(), run->descriptor);
    /* Hooks push some hot methods past the size at which HotSpot stops compiling. */
    const char *compiling = run->spool->settings.is_timing ? "" : "-XX:-DontCompileHugeMethods";
    const char *prefix = option_prefix(command[0]);

    char **argument = launch.arguments;
    char **variable = launch.environment;
    *argument++ = command[0];
    if (prefix) {
        *argument++ = launch.added[0] = new_text("%s%s", prefix, agent);
        if (compiling[0]) {
            *argument++ = launch.added[1] = new_text("%s%s", prefix, compiling);
        }
    } else {
        const char *given = getenv(tool_options);
        *variable++ = launch.added[0] =
            new_text("%s=\"%s\" %s %s", tool_options, agent, compiling, given ? given : "");
    }
    memcpy(argument, command + 1, (argument_count - 1) * sizeof *command);
    for (char **old = environ; *old; old++) {
        /* The name's size includes its terminator, where the variable has '='. */
        if (prefix || strncmp(*old, launch.added[0], sizeof tool_options) != 0) {
            *variable++ = *old;
        }
    }
    /* A slowdown is reckoned from no barrier, and of the stock collectors Parallel's is the least.
     * The JVM reads this variable after its command line, so it overrides a choice of G1. */
    if (run->spool->settings.is_timing && !getenv("_JAVA_OPTIONS")) {
        *variable = "_JAVA_OPTIONS=-XX:-UseG1GC -XX:+UseParallelGC";
    }
    free(agent);
    return launch;
}

static pid_t start(const struct launch *launch, bool is_timing, bool keeps_input,
                   const sigset_t *mask) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (is_timing) {
        posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
        posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    }
    if (!keeps_input) {
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    }
    sigset_t ignored_by_us;
    sigemptyset(&ignored_by_us);
    sigaddset(&ignored_by_us, SIGXFSZ);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, mask);
    posix_spawnattr_setsigdefault(&attributes, &ignored_by_us);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    pid_t child = 0;
    errno = posix_spawnp(&child, launch->arguments[0], &actions, &attributes, launch->arguments,
                         launch->environment);
    if (errno) {
        errx(BB_EXIT_FAILED, "cannot run '%s': %s%s", launch->arguments[0], strerror(errno),
             strncmp(launch->arguments[0], "java", 4) == 0
                 ? ". On Debian, install default-jdk-headless"
                 : "");
    }
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return child;
}

/* We must outlive the program to save its trace, so a signal meant to end us goes to it. */
static void wait_for(struct bb_jvm_run *run, pid_t child, const sigset_t *awaited) {
    while (waitpid(child, &run->wait_status, WNOHANG) == 0) {
        siginfo_t info;
        if (sigwaitinfo(awaited, &info) < 0 || info.si_signo == SIGCHLD) {
            continue;
        }
        run->was_interrupted = true;
        /* The terminal has sent its own to the program too. */
        if (info.si_code != SI_KERNEL) {
            kill(child, info.si_signo);
        }
    }
}

void bb_run_jvm(struct bb_jvm_run *run, char *const *command, const char *agent_library,
                const struct bb_spool_settings *settings, bool keeps_input) {
    *run = (struct bb_jvm_run){0};
    open_spool(run, settings);
    /* Static, or LeakSanitizer would report it when the command cannot be run. */
    static struct launch launch;
    launch = plan_launch(run, command, agent_library);

    sigset_t awaited;
    sigset_t mask;
    sigemptyset(&awaited);
    const int numbers[] = {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    for (size_t index = 0; index < BB_LENGTH(numbers); index++) {
        sigaddset(&awaited, numbers[index]);
    }
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &awaited, &mask);
    wait_for(run, start(&launch, settings->is_timing, keeps_input, &mask), &awaited);
    while (sigtimedwait(&awaited, NULL, &(struct timespec){0}) > 0) {
        /* One that came as the program ended has done its work. */
    }
    sigprocmask(SIG_SETMASK, &mask, NULL);

    free(launch.added[0]);
    free(launch.added[1]);
    free(launch.arguments);
    free(launch.environment);
}

void bb_end_jvm_run(struct bb_jvm_run *run) {
    munmap(run->spool, sizeof *run->spool);
    close(run->descriptor);
}
