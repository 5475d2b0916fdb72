#include "harness/verify/watch.h"

#include "harness/machine/pulse.h"
#include "harness/plug_ins/chatter.h"
#include "support/memory.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LOOK_MILLISECONDS = 10,
    FIRST_PATIENCE_MILLISECONDS = 10000
};

struct signs {
    struct bb_pulse pulse;
    uint64_t patience_milliseconds;
    bool returned;
};

static struct signs *own_signs; /* null unless this process is watched */

void *bb_shared_allocate(size_t bytes) {
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return bb_checked(memory == MAP_FAILED ? NULL : memory);
}

void bb_shared_free(void *memory, size_t bytes) {
    munmap(memory, bytes);
}

void bb_expect_progress(double seconds) {
    if (own_signs) {
        bb_pulse_beat();
        __atomic_store_n(&own_signs->patience_milliseconds, (uint64_t)(seconds * 1e3),
                         __ATOMIC_RELEASE);
    }
}

static __attribute__((noreturn)) void be_watched(struct bb_watched watched, struct signs *signs,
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
    bb_divert_chatter_for_good();
    own_signs = signs;
    bb_pulse_adopt(&signs->pulse);
    watched.run(watched.state);
    signs->returned = true;
    fflush(NULL);
    _exit(BB_EXIT_OK);
}

/* Returns once the process has ended, or with true if it has hung. `life` closes when it ends. */
static bool wait_for_end(pid_t process, int life, const struct signs *signs,
                         const volatile sig_atomic_t *stop) {
    struct bb_vigil vigil = {.child = process, .threads = 1, .pulse = &signs->pulse};
    while (poll(&(struct pollfd){life, POLLIN, 0}, 1, LOOK_MILLISECONDS) <= 0 && !*stop) {
        /* Read first, so that a new patience is never held against the time before its beat. */
        uint64_t patience = __atomic_load_n(&signs->patience_milliseconds, __ATOMIC_ACQUIRE);
        if (bb_vigil_idle_seconds(&vigil, LOOK_MILLISECONDS / 1e3) * 1e3 > (double)patience) {
            return true;
        }
    }
    return false;
}

struct bb_text bb_watch(struct bb_watched watched) {
    struct signs *signs = bb_shared_allocate(sizeof *signs);
    signs->patience_milliseconds = FIRST_PATIENCE_MILLISECONDS;
    int life[2];
    pid_t watcher = getpid();
    fflush(NULL);
    pid_t process = pipe2(life, O_CLOEXEC) == 0 ? fork() : -1;
    if (process < 0) {
        err(BB_EXIT_FAILED, "cannot start a process");
    }
    if (process == 0) {
        be_watched(watched, signs, watcher);
    }
    close(life[1]);
    bool hung = wait_for_end(process, life[0], signs, watched.stop);
    close(life[0]);
    /* One that is already on its way out keeps its own status. */
    kill(process, SIGKILL);
    int status = 0;
    waitpid(process, &status, 0);
    bool returned = signs->returned;
    bb_shared_free(signs, sizeof *signs);
    if (returned || *watched.stop) {
        return (struct bb_text){""};
    }
    return hung                  ? bb_format("it hung")
           : WIFSIGNALED(status) ? bb_format("it crashed (%s)", strsignal(WTERMSIG(status)))
                                 : bb_format("it called exit(%d)", WEXITSTATUS(status));
}
