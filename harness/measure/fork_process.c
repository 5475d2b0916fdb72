/* Parent and child are the same binary, so structures cross the socket as raw bytes. Only their
 * pointers need repair, because address-space randomisation loads the two at different addresses.
 */
#include "harness/measure/fork_process.h"

#include "harness/machine/pulse.h"
#include "harness/measure/evidence.h"
#include "harness/output/terminal.h"
#include "harness/plug_ins/registry.h"
#include "support/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <search.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* A fork beats its pulse after every slice, which takes microseconds. Building a heap and
 * collecting it take longer, in proportion to its size. */
static const double patience_seconds = 10;
static const double patience_seconds_per_mebibyte = 0.05;
static const double look_seconds = 0.5;

/* On the socket it is followed by the experiment's spec, and then a struct bb_core for each thread.
 */
struct request {
    uintptr_t landmark; /* the parent's address of bb_serve_fork, to compare with the child's */
    struct bb_fork fork;
    struct bb_experiment experiment;
    struct bb_topology topology;
    struct bb_counter_plan counters;
    int pulse_file;
};

/* It is followed by a struct bb_core for each thread, and then any lines for the slices file. */
struct reply {
    struct bb_fork fork;
    struct bb_sample sample;
    struct bb_text exit_names[BB_EXIT_LIMIT];
};

static bool send_bytes(int channel, const void *bytes, size_t count) {
    for (ssize_t sent = 0; count > 0; count -= (size_t)sent, bytes = (const char *)bytes + sent) {
        if ((sent = send(channel, bytes, count, MSG_NOSIGNAL)) < 0) {
            return false;
        }
    }
    return true;
}

static bool receive_bytes(int channel, void *bytes, size_t count) {
    for (ssize_t got = 0; count > 0; count -= (size_t)got, bytes = (char *)bytes + got) {
        if ((got = recv(channel, bytes, count, 0)) <= 0) {
            return false;
        }
    }
    return true;
}

static bool send_cores(int channel, const struct bb_fork *fork) {
    bool sent = true;
    for (unsigned thread = 0; sent && thread < fork->experiment->threads; thread++) {
        sent = send_bytes(channel, bb_fork_core(fork, thread), sizeof(struct bb_core));
    }
    return sent;
}

static bool receive_cores(int channel, const struct bb_fork *fork) {
    for (unsigned thread = 0; thread < fork->experiment->threads; thread++) {
        struct bb_core core;
        struct bb_core **own = &fork->cores->by_cpu[fork->experiment->topology->cpus[thread].id];
        if (!receive_bytes(channel, &core, sizeof core)) {
            return false;
        }
        *own = memcpy(*own ? *own : bb_allocate(1, sizeof core), &core, sizeof core);
    }
    return true;
}

/* Also turns the parent's pointers into ones that are valid in this process. */
static bool receive_request(int channel, struct request *request, struct bb_cores *cores) {
    struct bb_experiment *experiment = &request->experiment;
    if (!receive_bytes(channel, request, sizeof *request)) {
        return false;
    }
    ptrdiff_t shift_bytes = (ptrdiff_t)((uintptr_t)bb_serve_fork - request->landmark);
    const struct bb_subject *subject = bb_shifted(experiment->subject, shift_bytes);
    experiment->subject = subject;
    experiment->topology = &request->topology;
    experiment->spec = bb_shifted(experiment->spec, shift_bytes);
    if (subject->spec_bytes > 0) {
        void *spec = bb_allocate(1, subject->spec_bytes);
        experiment->spec = spec;
        if (!receive_bytes(channel, spec, subject->spec_bytes)) {
            return false;
        }
        subject->move_spec(spec, shift_bytes);
    }
    request->fork.experiment = experiment;
    request->fork.counters = &request->counters;
    request->fork.cores = cores;
    return receive_cores(channel, &request->fork);
}

int bb_serve_fork(void) {
    static struct request request;
    static struct reply reply = {.sample.longest_pause_ns = __builtin_nan("")};
    static struct bb_cores cores;
    struct bb_fork *fork = &request.fork;
    if (!receive_request(STDIN_FILENO, &request, &cores)) {
        errx(BB_EXIT_USAGE, "'fork' is for barrierbench's own use; see --help");
    }
    /* It was started as /proc/self/exe, so `top` would otherwise call it "exe". */
    prctl(PR_SET_NAME, "barrierbench");
    bb_pulse_adopt(bb_pulse_file_map(request.pulse_file));
    bb_count_stops();
    char *lines = NULL;
    size_t lines_bytes = 0;
    fork->sample = &reply.sample;
    fork->slices = fork->slices ? bb_checked(open_memstream(&lines, &lines_bytes)) : NULL;
    bb_counter_plan_attach(fork->counters);
    bb_fork_run(fork);
    if (fork->slices && fclose(fork->slices) != 0) {
        errx(BB_EXIT_FAILED, "out of memory");
    }
    reply.fork = *fork;
    for (size_t index = 0; index < fork->counts.tally.exit_count; index++) {
        reply.exit_names[index] = bb_format("%s", fork->counts.tally.exits[index].name);
    }
    bool sent = send_bytes(STDIN_FILENO, &reply, sizeof reply) && send_cores(STDIN_FILENO, fork) &&
                send_bytes(STDIN_FILENO, lines, lines_bytes);
    free(lines);
    return sent ? BB_EXIT_OK : BB_EXIT_FAILED;
}

struct command_line {
    const char *words[BB_PLUG_IN_BARRIER_LIMIT + 4];
    size_t count;
};

/* The child must load the plug-ins in the parent's order: a case points at its barrier's entry in
 * the registry, and that has to be the same entry in both. */
static struct command_line command_line_for(const struct bb_experiment *experiment) {
    struct command_line line = {{"barrierbench", "fork"}, 2};
    for (size_t index = 0; experiment->needs_plug_ins && index < bb_barrier_count(); index++) {
        const char *path = bb_barrier_at(index)->plug_in_path;
        if (path && path != line.words[line.count - 1]) {
            line.words[line.count++] = path;
        }
    }
    if (experiment->needs_plug_ins && bb_rivals_path()) {
        line.words[line.count++] = bb_rivals_path();
    }
    return line;
}

/* Every fork loads the plug-ins again, so one that was rebuilt meanwhile would mix two builds in
 * one figure. Returns the first that is not as the first fork found it, or null. */
static const char *changed_plug_in(const struct command_line *line) {
    static struct timespec first_seen[BB_LENGTH(line->words)];
    for (size_t index = 2; index < line->count; index++) {
        struct stat status;
        if (stat(line->words[index], &status) != 0) {
            return line->words[index];
        }
        if (first_seen[index].tv_sec == 0) {
            first_seen[index] = status.st_ctim;
        }
        if (memcmp(&first_seen[index], &status.st_ctim, sizeof status.st_ctim) != 0) {
            return line->words[index];
        }
    }
    return NULL;
}

static __attribute__((noreturn)) void become_fork(const struct command_line *line, int channel) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* Ctrl-C reaches both processes, and is for the parent to act on. */
    signal(SIGINT, SIG_IGN);
    signal(SIGTERM, SIG_IGN);
    dup2(channel, STDIN_FILENO);
    fcntl(STDIN_FILENO, F_SETFD, 0);
    /* What a plug-in prints must not get into a CSV on standard output. */
    dup2(STDERR_FILENO, STDOUT_FILENO);
    execv("/proc/self/exe", (char **)line->words);
    /* Under qemu-user, Linux cannot execute a file for the emulated processor. A mere copy of the
     * parent is then the best that there is. */
    if (errno == ENOEXEC) {
        _exit(bb_serve_fork());
    }
    warn("cannot run /proc/self/exe");
    _exit(BB_EXIT_FAILED);
}

static bool send_request(int channel, const struct bb_fork *fork, int pulse_file) {
    const struct bb_experiment *experiment = fork->experiment;
    struct request *request = bb_allocate(1, sizeof *request);
    *request = (struct request){(uintptr_t)bb_serve_fork, *fork,           *experiment,
                                *experiment->topology,    *fork->counters, pulse_file};
    bool sent = send_bytes(channel, request, sizeof *request) &&
                send_bytes(channel, experiment->spec, experiment->subject->spec_bytes) &&
                send_cores(channel, fork);
    free(request);
    return sent;
}

static bool has_hung(struct bb_vigil *vigil, const struct bb_fork *fork) {
    if (!vigil->pulse) {
        return false;
    }
    struct bb_text status = bb_format("/proc/%d/status", (int)vigil->child);
    double mebibytes = strtod(bb_read_field(status.chars, "VmHWM").chars, NULL) / 1024;
    return bb_vigil_idle_seconds(vigil, look_seconds) >=
           patience_seconds + patience_seconds_per_mebibyte * mebibytes +
               fork->seconds * BB_PLANNED_OBSERVATIONS;
}

enum wait_end {
    REPLIED, /* or died */
    INTERRUPTED,
    HUNG
};

/* Signals are unblocked only inside ppoll, or one could arrive just after the test of `interrupted`
 * and fail to end the wait. */
static enum wait_end wait_for_reply(int channel, struct bb_vigil *vigil, const struct bb_fork *fork,
                                    const volatile sig_atomic_t *interrupted) {
    sigset_t all;
    sigset_t usual;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &usual);
    struct pollfd ready = {channel, POLLIN, 0};
    struct timespec look = {.tv_nsec = (long)(look_seconds * 1e9)};
    bool hung = false;
    for (bool waits = true; waits && !hung && !*interrupted;) {
        int count = ppoll(&ready, 1, &look, &usual);
        waits = count == 0 || (count < 0 && errno == EINTR);
        hung = count == 0 && has_hung(vigil, fork);
    }
    sigprocmask(SIG_SETMASK, &usual, NULL);
    return *interrupted ? INTERRUPTED : hung ? HUNG : REPLIED;
}

static int by_name(const void *left, const void *right) {
    return strcmp(left, right);
}

/* An exit's name is a string of the child's, but the result outlives the child. This keeps one copy
 * of each name for good. */
static const char *lasting_name(const char *name) {
    static void *names;
    const char **found = tfind(name, &names, by_name);
    found = found ? found : bb_checked(tsearch(bb_checked(strdup(name)), &names, by_name));
    return *found;
}

static bool receive_reply(int channel, struct bb_fork *fork) {
    struct reply *reply = bb_allocate(1, sizeof *reply);
    bool received = receive_bytes(channel, reply, sizeof *reply) && receive_cores(channel, fork);
    if (received) {
        *fork->sample = reply->sample;
        fork->status = reply->fork.status;
        fork->reason = reply->fork.reason;
        fork->counts = reply->fork.counts;
        for (size_t index = 0; index < fork->counts.tally.exit_count; index++) {
            fork->counts.tally.exits[index].name = lasting_name(reply->exit_names[index].chars);
        }
    }
    free(reply);
    char lines[BUFSIZ];
    for (ssize_t count; received && (count = recv(channel, lines, sizeof lines, 0)) > 0;) {
        fwrite(lines, 1, (size_t)count, fork->slices);
    }
    return received;
}

static struct bb_text death_of(int status) {
    if (!WIFSIGNALED(status)) {
        return bb_format("its process ended with status %d before it had finished measuring",
                         WEXITSTATUS(status));
    }
    return WTERMSIG(status) == SIGKILL
               ? bb_format("its process was killed, perhaps for lack of memory")
               : bb_format("crashed: %s", strsignal(WTERMSIG(status)));
}

static void fail(struct bb_fork *fork, struct bb_text reason) {
    fork->status = BB_STATUS_FAILED;
    fork->reason = reason;
}

/* Returns the process, with our end of its socket in `channel`; or -1, with errno set. */
static pid_t start_fork(const struct command_line *line, int *channel) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        return -1;
    }
    pid_t child = fork();
    if (child == 0) {
        close(ends[0]);
        become_fork(line, ends[1]);
    }
    close(ends[1]);
    if (child < 0) {
        close(ends[0]);
    }
    *channel = ends[0];
    return child;
}

bool bb_fork_and_wait(struct bb_fork *fork, const volatile sig_atomic_t *interrupted) {
    struct command_line line = command_line_for(fork->experiment);
    const char *changed = changed_plug_in(&line);
    if (changed) {
        fail(fork, bb_format("the plug-in '%s' changed during the run; run it again", changed));
        return true;
    }
    static int pulse_file;
    static struct bb_pulse *pulse;
    if (!pulse) {
        pulse = bb_pulse_file_map(pulse_file = bb_pulse_file_create());
    }
    int channel = -1;
    pid_t child = start_fork(&line, &channel);
    if (child < 0) {
        fail(fork, bb_format("no process could be started to measure it: %s", strerror(errno)));
        return true;
    }
    struct bb_vigil vigil = {
        .child = child, .threads = fork->experiment->cpu_count, .pulse = pulse};
    bool sent = send_request(channel, fork, pulse_file);
    enum wait_end end = sent ? wait_for_reply(channel, &vigil, fork, interrupted) : REPLIED;
    if (end != REPLIED) {
        kill(child, SIGKILL);
    }
    bool received = sent && end == REPLIED && receive_reply(channel, fork);
    close(channel);
    int status = 0;
    waitpid(child, &status, 0);
    if (end == HUNG) {
        fail(fork, bb_format("hung: it made no progress in %.0f s", vigil.idle_seconds));
        /* Said at once, since the wait may be repeated for case after case. */
        bb_clear_progress();
        warnx("%s %s; going on without it", fork->experiment->name.chars, fork->reason.chars);
    } else if (end == REPLIED && (!received || status != 0)) {
        fail(fork, death_of(status));
    }
    return end != INTERRUPTED;
}
