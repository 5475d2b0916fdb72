#include "harness/counters/absence.h"

#include "harness/counters/event_set.h"

#include <errno.h>
#include <stdlib.h>

static struct bb_absence absence(struct bb_text cause, const char *remedy) {
    return (struct bb_absence){cause, bb_format("%s", remedy)};
}

/* The kernel's own answer is the evidence: PAPI gives one code to several causes, and the setting
 * of perf_event_paranoid binds some kernels and users but not others. */
struct bb_absence bb_explain_absence(struct bb_cpu cpu) {
    static const char real_pmu[] = "use bare metal, or a VM with a virtual PMU";
    long paranoid = strtol(bb_read_line("/proc/sys/kernel/perf_event_paranoid").chars, NULL, 10);
    bb_pin_to_cpu(cpu.id);
    struct bb_event_set set;
    const char *complaint =
        bb_event_set_open(&set, &(const char *){BB_KERNEL_EVENT_PREFIX "cycles"}, 1);
    int cause = complaint ? errno : 0;
    bb_event_set_close(&set);

    if (cause == EACCES && paranoid > 2) {
        return absence(bb_format("kernel.perf_event_paranoid is %ld", paranoid),
                       "run sudo sysctl kernel.perf_event_paranoid=2");
    }
    if (cause == EACCES || cause == EPERM || cause == ENOSYS) {
        return absence(bb_format("the system denies perf_event_open"),
                       "allow it in the container's seccomp profile, or the security policy");
    }
    if (cause == EBUSY) {
        return absence(bb_format("%s", complaint),
                       "stop other profilers, and run sudo sysctl kernel.nmi_watchdog=0");
    }
    if (cause == EMFILE) {
        return absence(bb_format("%s", complaint), "raise the hard limit on open files");
    }
    if (cpu.is_efficiency_core) {
        return absence(bb_format("no event counts on CPU %d, an efficiency core", cpu.id),
                       "choose performance cores with --cpus");
    }
    if (cause == ENOENT || cause == ENODEV || cause == EOPNOTSUPP) {
        return absence(bb_format("no PMU is exposed"), real_pmu);
    }
    return absence(complaint ? bb_format("perf_event_open fails: %s", complaint)
                             : bb_format("the PMU's events open, but none counts truly"),
                   real_pmu);
}
