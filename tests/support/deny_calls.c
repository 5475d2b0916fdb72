/* deny_calls CALL,... COMMAND...: runs the command with those system calls failing with EPERM, as a
 * container's seccomp profile makes them. */
#include <err.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static unsigned number_of(const char *name) {
    static const struct {
        const char *name;
        unsigned number;
    } calls[] = {
        {"get_mempolicy", SYS_get_mempolicy},
        {"set_mempolicy", SYS_set_mempolicy},
        {"mbind", SYS_mbind},
        {"move_pages", SYS_move_pages},
        {"perf_event_open", SYS_perf_event_open},
    };
    for (size_t index = 0; index < sizeof calls / sizeof *calls; index++) {
        if (strcmp(calls[index].name, name) == 0) {
            return calls[index].number;
        }
    }
    errx(2, "unknown call '%s'", name);
}

static void deny(unsigned number) {
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0) {
        err(2, "cannot install the filter");
    }
}

int main(int count, char **arguments) {
    if (count < 3) {
        errx(2, "usage: deny_calls CALL,... COMMAND...");
    }
    for (char *rest = arguments[1]; rest;) {
        deny(number_of(strsep(&rest, ",")));
    }
    execvp(arguments[2], arguments + 2);
    err(2, "cannot run %s", arguments[2]);
}
