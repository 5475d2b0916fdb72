#include "harness/verify/watch.h"

#include "support/memory.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    LOOK_MILLISECONDS = 10,
    FIRST_PATIENCE_MILLISECONDS = 10000
};

struct pulse {
    uint64_t beats;
    uint64_t patience_milliseconds;
    bool returned;
};

static struct pulse *own_pulse; /* null unless this process is watched */

void *bb_shared_allocate(size_t bytes) {
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return bb_checked(memory == MAP_FAILED ? NULL : memory);
}

void bb_shared_free(void *memory, size_t bytes) {
    munmap(memory, bytes);
}

void bb_expect_progress(double seconds) {
    if (own_pulse) {
        __atomic_store_n(&own_pulse->patience_milliseconds, (uint64_t)(seconds * 1e3),
                         __ATOMIC_RELAXED);
        __atomic_fetch_add(&own_pulse->beats, 1, __ATOMIC_RELEASE);
    }
}

static __attribute__((noreturn)) void be_watched(struct bb_watched watched, struct pulse *pulse,
                                                 pid_t watcher) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != watcher) {
        _exit(BB_EXIT_FAILED);
    }
    /* Shrinking a crash repeats it many times. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    if (watched.is_silent) {
        dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
    }
    own_pulse = pulse;
    watched.run(watched.state);
    pulse->returned = true;
    fflush(NULL);
    _exit(BB_EXIT_OK);
}

static uint64_t used_milliseconds(pid_t process) {
    clockid_t clock;
    struct timespec time = {0};
    if (clock_getcpuclockid(process, &clock) == 0) {
        clock_gettime(clock, &time);
    }
    return (uint64_t)time.tv_sec * 1000 + (uint64_t)time.tv_nsec / 1000000;
}

/* Not waiting for a processor or a disk, and not stopped by a debugger. */
static bool is_asleep(pid_t process) {
    return bb_read_field(bb_format("/proc/%d/status", (int)process).chars, "State").chars[0] == 'S';
}

/* Returns once the process has ended, or with true if it has hung. `life` closes when it ends. */
static bool wait_for_end(pid_t process, int life, const struct pulse *pulse,
                         const volatile sig_atomic_t *stop) {
    uint64_t beats = 0;
    uint64_t used_at_beat = 0;
    uint64_t last_used = 0;
    uint64_t slept = 0;
    while (poll(&(struct pollfd){life, POLLIN, 0}, 1, LOOK_MILLISECONDS) <= 0 && !*stop) {
        uint64_t used = used_milliseconds(process);
        uint64_t beats_now = __atomic_load_n(&pulse->beats, __ATOMIC_ACQUIRE);
        if (beats_now != beats) {
            beats = beats_now;
            used_at_beat = used;
            slept = 0;
        }
        slept += used == last_used && is_asleep(process) ? LOOK_MILLISECONDS : 0;
        last_used = used;
        if (used + slept >
            used_at_beat + __atomic_load_n(&pulse->patience_milliseconds, __ATOMIC_RELAXED)) {
            return true;
        }
    }
    return false;
}

struct bb_text bb_watch(struct bb_watched watched) {
    struct pulse *pulse = bb_shared_allocate(sizeof *pulse);
    pulse->patience_milliseconds = FIRST_PATIENCE_MILLISECONDS;
    int life[2];
    pid_t watcher = getpid();
    fflush(NULL);
    pid_t process = pipe2(life, O_CLOEXEC) == 0 ? fork() : -1;
    if (process < 0) {
        err(BB_EXIT_FAILED, "cannot start a process");
    }
    if (process == 0) {
        be_watched(watched, pulse, watcher);
    }
    close(life[1]);
    bool hung = wait_for_end(process, life[0], pulse, watched.stop);
    close(life[0]);
    /* One that is already on its way out keeps its own status. */
    kill(process, SIGKILL);
    int status = 0;
    waitpid(process, &status, 0);
    bool returned = pulse->returned;
    bb_shared_free(pulse, sizeof *pulse);
    if (returned || *watched.stop) {
        return (struct bb_text){""};
    }
    return hung                  ? bb_format("it hung")
           : WIFSIGNALED(status) ? bb_format("it crashed (%s)", strsignal(WTERMSIG(status)))
                                 : bb_format("it called exit(%d)", WEXITSTATUS(status));
}
