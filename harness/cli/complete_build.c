#include "harness/cli/complete_build.h"

#include "harness/cli/commands.h"
#include "harness/plug_ins/registry.h"
#include "kernels/define.h"
#include "support/memory.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

/* A build that has every kernel defines neither, and uses neither. */
#ifndef BB_BUILD_FOLDER
#define BB_BUILD_FOLDER ""
#define BB_CMAKE ""
#endif

static const char own_path[] = "/proc/self/exe";
static const char plain_path[] = BB_BUILD_FOLDER "/barrierbench";
static const char complete_path[] = BB_BUILD_FOLDER "/complete/barrierbench";

bool bb_case_needs_complete_build(const struct bb_case *item) {
    const struct bb_kernel *kernel = bb_case_kernel(item, item->barrier);
    return kernel && kernel->run == bb_left_out_kernel && !bb_case_conflict(item).chars[0];
}

bool bb_barrier_needs_complete_build(const struct bb_barrier *barrier) {
    for (enum bb_loop loop = 0; loop < BB_LOOPS; loop++) {
        if (barrier->kernels[BB_BUILD_C][BB_FORM_WIDE][loop].run == bb_left_out_kernel) {
            return true;
        }
    }
    return false;
}

static bool have_same_bytes(const char *first_path, const char *second_path) {
    FILE *files[] = {fopen(first_path, "re"), fopen(second_path, "re")};
    bool are_same = files[0] && files[1];
    for (int byte = 0; are_same && byte != EOF;) {
        byte = getc_unlocked(files[0]);
        are_same = byte == getc_unlocked(files[1]);
    }
    for (size_t index = 0; index < BB_LENGTH(files); index++) {
        if (files[index]) {
            fclose(files[index]);
        }
    }
    return are_same;
}

/* The build's output is shown only if it fails. */
static void compile(unsigned jobs) {
    warnx("compiling the rarely used kernels, once for this build");
    FILE *log = bb_checked(tmpfile());
    pid_t child = fork();
    if (child == 0) {
        dup2(fileno(log), STDOUT_FILENO);
        dup2(fileno(log), STDERR_FILENO);
        execl(BB_CMAKE, BB_CMAKE, "--build", BB_BUILD_FOLDER, "--target", "barrierbench_complete",
              "--parallel", bb_format("%u", jobs).chars, NULL);
        warn("cannot run '%s'", BB_CMAKE);
        _exit(BB_EXIT_FAILED);
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) < 0) {
        err(BB_EXIT_FAILED, "cannot run '%s'", BB_CMAKE);
    }
    if (status != 0) {
        rewind(log);
        for (int byte; (byte = getc(log)) != EOF;) {
            putc(byte, stderr);
        }
        errx(BB_EXIT_FAILED, "cannot compile the rarely used kernels in '%s'", BB_BUILD_FOLDER);
    }
    fclose(log);
}

/* A copy of an earlier build must not pass a later one's figures off as its own. */
static void require_own_tree(void) {
    if (!have_same_bytes(own_path, plain_path)) {
        errx(BB_EXIT_FAILED,
             "this executable lacks the rarely used kernels, and '%s' no longer holds the build "
             "that it came from. Run the one there. To keep a copy, take the file that "
             "'barrierbench complete' names",
             BB_BUILD_FOLDER);
    }
}

static void provide_complete_build(unsigned jobs) {
    require_own_tree();
    int folder = open(BB_BUILD_FOLDER, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0 || flock(folder, LOCK_EX) != 0) {
        err(BB_EXIT_FAILED, "cannot lock '%s'", BB_BUILD_FOLDER);
    }
    if (access(complete_path, X_OK) != 0) {
        /* A linker that was killed leaves a file that `make` would take for finished. */
        unlink(complete_path);
        compile(jobs);
        /* If the sources have changed, that made both executables anew. */
        require_own_tree();
    }
    close(folder);
}

static unsigned usable_cpus(void) {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (unsigned)CPU_COUNT(&allowed) : 1;
}

void bb_restart_in_complete_build(const struct bb_options *options) {
    provide_complete_build(usable_cpus());
    execv(complete_path, options->command_line);
    err(BB_EXIT_FAILED, "cannot run '%s'", complete_path);
}

int bb_command_complete(struct bb_options *options) {
    (void)options;
    bool is_complete = true;
    for (size_t index = 0; index < bb_barrier_count(); index++) {
        is_complete &= !bb_barrier_needs_complete_build(bb_barrier_at(index));
    }
    if (!is_complete) {
        provide_complete_build(usable_cpus());
    }
    char *path = bb_checked(realpath(is_complete ? own_path : complete_path, NULL));
    puts(path);
    free(path);
    return BB_EXIT_OK;
}
