/* An imaginary PMU, behind stand-ins for PAPI, the system calls and the known work. The test is
 * linked with --wrap for each system call. */
#ifndef BB_TESTS_COUNTERS_IMAGINARY_PMU_H
#define BB_TESTS_COUNTERS_IMAGINARY_PMU_H

#include "harness/counters/plan.h"
#include "tests/support/unit.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <papi.h>
#include <string.h>
#include <sys/syscall.h>

enum {
    UNITS = 1000,
    FIRST_EFFICIENCY_CORE = 2, /* where there are any */
    LEADER_DESCRIPTOR = 1000,
};

struct imaginary_event {
    const char *name; /* PAPI's, or for the kernel "<type>/<config in hexadecimal>" */
    double per_unit[BB_KNOWN_WORKS];
};

static struct imaginary_pmu {
    struct imaginary_event events[32];
    size_t opens_up_to;         /* a larger group is refused */
    size_t schedules_up_to;     /* a larger group opens, and does not get its counters */
    bool is_hybrid;             /* PAPI's events count on the performance cores only */
    size_t efficiency_counters; /* how large a group the kernel takes on the other cores */
    int dead_cpu;               /* if not zero, nothing counts there */
    bool has_one_socket;
    bool papi_is_disabled;
    int open_error; /* what perf_event_open fails with, for PAPI too */
    unsigned papi_starts;
} pmu;

static struct imaginary_group {
    const struct imaginary_event *events[BB_GROUP_LIMIT];
    long long totals[BB_GROUP_LIMIT];
    size_t count;
    int cpu; /* -1: any performance core */
    bool pinned;
    bool enabled;
} group;

static int current_cpu;

static bool is_efficiency_core(int cpu) {
    return pmu.is_hybrid && cpu >= FIRST_EFFICIENCY_CORE;
}

static const struct imaginary_event *find_event(const char *name) {
    const struct imaginary_event *event = pmu.events;
    while (event->name && strcmp(event->name, name) != 0) {
        event++;
    }
    return event->name ? event : NULL;
}

/* Returns an errno, or zero. */
static int add_to_group(const char *name, int cpu) {
    size_t room = is_efficiency_core(cpu) ? pmu.efficiency_counters : pmu.opens_up_to;
    if (pmu.open_error) {
        return pmu.open_error;
    }
    if (!find_event(name) || room == 0) {
        return ENOENT;
    }
    if (group.count == room) {
        return EINVAL;
    }
    group.cpu = cpu;
    group.events[group.count++] = find_event(name);
    return 0;
}

static bool is_scheduled(void) {
    return group.count <= pmu.schedules_up_to;
}

struct bb_workbench *bb_workbench_create(const struct bb_topology *topology) {
    (void)topology;
    return NULL;
}

void bb_workbench_destroy(struct bb_workbench *bench) {
    (void)bench;
}

const char *bb_known_work_prepare(struct bb_workbench *bench, enum bb_known_work work) {
    (void)bench;
    return work == BB_WORK_REMOTE_LINES && pmu.has_one_socket ? "it takes a second socket" : NULL;
}

size_t bb_known_work_run(struct bb_workbench *bench, enum bb_known_work work) {
    (void)bench;
    bool is_here = group.cpu < 0 ? !is_efficiency_core(current_cpu) : group.cpu == current_cpu;
    bool is_dead = pmu.dead_cpu && pmu.dead_cpu == current_cpu;
    /* A group that is not pinned takes turns, and misses a part of the work. */
    double share = is_scheduled() ? 1 : group.pinned ? 0 : 0.7;
    for (size_t index = 0; group.enabled && is_here && !is_dead && index < group.count; index++) {
        group.totals[index] += (long long)(UNITS * share * group.events[index]->per_unit[work]);
    }
    return UNITS;
}

// NOLINTBEGIN(bugprone-reserved-identifier,misc-unused-parameters)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"

int __wrap_sched_setaffinity(pid_t process, size_t bytes, const cpu_set_t *cpus) {
    for (current_cpu = 0; !CPU_ISSET(current_cpu, cpus);) {
        current_cpu++;
    }
    return 0;
}

int __wrap_sched_getcpu(void) {
    return current_cpu;
}

long __wrap_syscall(long number, ...) {
    va_list arguments;
    va_start(arguments, number);
    const struct perf_event_attr *attributes = va_arg(arguments, struct perf_event_attr *);
    int process = va_arg(arguments, int);
    int cpu = va_arg(arguments, int);
    int leader = va_arg(arguments, int);
    va_end(arguments);
    assert_true(number == SYS_perf_event_open && process == 0 && attributes->exclude_kernel);
    assert_int_equal(leader, group.count > 0 ? LEADER_DESCRIPTOR : -1);
    errno = add_to_group(bb_format("%u/%llx", attributes->type, attributes->config).chars, cpu);
    if (!errno && leader < 0) {
        group.pinned = attributes->pinned;
    }
    return errno ? -1 : LEADER_DESCRIPTOR + (long)group.count - 1;
}

int __wrap_ioctl(int descriptor, unsigned long request, ...) {
    group.enabled = descriptor == LEADER_DESCRIPTOR && request == PERF_EVENT_IOC_ENABLE;
    return 0;
}

ssize_t __wrap_read(int descriptor, void *buffer, size_t bytes) {
    long long *words = buffer;
    words[0] = (long long)group.count;
    memcpy(words + 1, group.totals, group.count * sizeof *words);
    return group.pinned && !is_scheduled() ? 0 : (ssize_t)((1 + group.count) * sizeof *words);
}

int __wrap_close(int descriptor) {
    assert_true(group.count > 0);
    if (--group.count == 0) {
        group = (struct imaginary_group){0};
    }
    return 0;
}

int PAPI_library_init(int version) {
    pmu.papi_starts++;
    return version;
}

int PAPI_thread_init(unsigned long (*id)(void)) {
    return PAPI_OK;
}

const PAPI_component_info_t *PAPI_get_component_info(int index) {
    static const PAPI_component_info_t disabled = {.disabled = 1,
                                                   .disabled_reason = "no default PMU found"};
    return pmu.papi_is_disabled ? &disabled : NULL;
}

int PAPI_event_name_to_code(const char *name, int *code) {
    return find_event(name) ? PAPI_OK : PAPI_ENOEVNT;
}

int PAPI_create_eventset(int *handle) {
    assert_false(pmu.papi_is_disabled);
    assert_int_equal(group.count, 0);
    *handle = 0;
    return PAPI_OK;
}

int PAPI_add_named_event(int handle, const char *name) {
    errno = add_to_group(name, -1);
    return errno == EMFILE ? PAPI_ECOUNT : errno ? PAPI_ENOEVNT : PAPI_OK;
}

int PAPI_start(int handle) {
    group.pinned = group.enabled = true;
    return PAPI_OK;
}

int PAPI_read(int handle, long long *values) {
    memcpy(values, group.totals, group.count * sizeof *values);
    return PAPI_OK;
}

int PAPI_stop(int handle, long long *values) {
    return PAPI_read(handle, values);
}

int PAPI_cleanup_eventset(int handle) {
    group = (struct imaginary_group){0};
    errno = 0;
    return PAPI_OK;
}

int PAPI_destroy_eventset(int *handle) {
    *handle = PAPI_NULL;
    return PAPI_OK;
}

#pragma GCC diagnostic pop
// NOLINTEND(bugprone-reserved-identifier,misc-unused-parameters)

#endif
