/* The kernel's generic events, under the names that perf gives them. The kernel knows processors
 * that PAPI's tables do not, and each kind of core in a hybrid one. */
#include "harness/counters/event_source.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    LOAD_MISSES = PERF_COUNT_HW_CACHE_OP_READ << 8 | PERF_COUNT_HW_CACHE_RESULT_MISS << 16
};

static const struct {
    const char *name;
    uint32_t type;
    uint64_t config;
} generic_events[] = {
    {"cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"branches", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
    {"cache-references", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES},
    {"cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
    {"stalled-cycles-frontend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND},
    {"stalled-cycles-backend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND},
    {"L1-dcache-load-misses", PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_L1D | LOAD_MISSES},
    {"LLC-load-misses", PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_LL | LOAD_MISSES},
    {"dTLB-load-misses", PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_DTLB | LOAD_MISSES},
    {"page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"task-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK},
};

/* A name is one of those, or "r" and a raw event code in hexadecimal. */
static bool encode(const char *event, struct perf_event_attr *attributes) {
    const char *name = event + strlen(BB_KERNEL_EVENT_PREFIX);
    for (size_t index = 0; index < BB_LENGTH(generic_events); index++) {
        if (strcmp(name, generic_events[index].name) == 0) {
            attributes->type = generic_events[index].type;
            attributes->config = generic_events[index].config;
            return true;
        }
    }
    size_t digits = name[0] == 'r' ? strspn(name + 1, "0123456789abcdefABCDEF") : 0;
    if (digits == 0 || digits > 2 * sizeof attributes->config || name[1 + digits]) {
        return false;
    }
    attributes->type = PERF_TYPE_RAW;
    attributes->config = strtoull(name + 1, NULL, 16);
    return true;
}

static bool knows(const char *event) {
    return encode(event, &(struct perf_event_attr){0});
}

static void close_events(struct bb_event_set *set) {
    while (set->handle_count > 0) {
        close(set->handles[--set->handle_count]);
    }
}

static bool add_event(struct bb_event_set *set, const char *event) {
    bool leads = set->handle_count == 0;
    /* A pinned group is never multiplexed: it has its counters, or it cannot be read. */
    struct perf_event_attr attributes = {.size = sizeof attributes,
                                         .read_format = PERF_FORMAT_GROUP,
                                         .disabled = leads,
                                         .pinned = leads,
                                         .exclude_kernel = true,
                                         .exclude_hv = true,
                                         .exclude_guest = true};
    if (!encode(event, &attributes)) {
        errno = EINVAL;
        return false;
    }
    /* Given a CPU, the kernel takes the PMU of that kind of core. Given none, it takes the
     * performance cores', and the event reads zero on the others. */
    long descriptor = syscall(SYS_perf_event_open, &attributes, 0, sched_getcpu(),
                              leads ? -1 : set->handles[0], PERF_FLAG_FD_CLOEXEC);
    if (descriptor >= 0) {
        set->handles[set->handle_count++] = (int)descriptor;
    }
    return descriptor >= 0;
}

static bool read_events(const struct bb_event_set *set, long long values[BB_GROUP_LIMIT]) {
    struct {
        uint64_t count;
        long long values[BB_GROUP_LIMIT];
    } group;
    size_t value_bytes = set->handle_count * sizeof *values;
    if (read(set->handles[0], &group, sizeof group) !=
        (ssize_t)(sizeof group.count + value_bytes)) {
        return false;
    }
    memcpy(values, group.values, value_bytes);
    return true;
}

static const char *open_events(struct bb_event_set *set, const char *const *events, size_t count) {
    bool opened = true;
    for (size_t index = 0; opened && index < count; index++) {
        opened = add_event(set, events[index]);
    }
    opened = opened && ioctl(set->handles[0], PERF_EVENT_IOC_ENABLE, 0) == 0;
    /* Opening asks only whether the group would fit an idle PMU. The NMI watchdog has a counter. */
    long long values[BB_GROUP_LIMIT];
    if (opened && read_events(set, values)) {
        return NULL;
    }
    int cause = opened ? EBUSY : errno;
    close_events(set);
    errno = cause;
    return cause == EBUSY ? "another user has the PMU's counters" : strerror(cause);
}

const struct bb_event_source bb_kernel_source = {knows, open_events, read_events, close_events};
