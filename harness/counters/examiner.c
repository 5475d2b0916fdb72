#include "harness/counters/examiner.h"

#include <math.h>

struct reading {
    double per_unit;      /* NaN if there is none */
    const char *obstacle; /* and then why */
};

static struct reading count_work(struct bb_workbench *bench, const struct bb_event_set *set,
                                 size_t position, enum bb_known_work work) {
    long long before[BB_GROUP_LIMIT];
    long long after[BB_GROUP_LIMIT];
    const char *obstacle = bb_known_work_prepare(bench, work);
    if (!obstacle && bb_event_set_read(set, before)) {
        size_t units = bb_known_work_run(bench, work);
        if (bb_event_set_read(set, after)) {
            return (struct reading){(double)(after[position] - before[position]) / (double)units,
                                    NULL};
        }
    }
    return (struct reading){NAN, obstacle ? obstacle : "the read failed"};
}

static struct bb_text doubt_of_rate(struct reading reading, struct bb_expectation expected) {
    if (reading.obstacle) {
        return bb_format("could not be checked: %s", reading.obstacle);
    }
    if (reading.per_unit >= expected.least && reading.per_unit <= expected.most) {
        return (struct bb_text){""};
    }
    return reading.per_unit == 0 ? bb_format("opens but counted nothing")
                                 : bb_format("counted %.3g where %g to %g was expected",
                                             reading.per_unit, expected.least, expected.most);
}

/* Why the event at `position` of a running set is not to be trusted; empty text if it is. */
static struct bb_text doubt_of(struct bb_workbench *bench, const struct bb_event_set *set,
                               size_t position, const struct bb_metric_info *metric) {
    if (!metric) {
        for (enum bb_known_work work = 0; work < BB_KNOWN_WORKS; work++) {
            if (count_work(bench, set, position, work).per_unit > 0) {
                return (struct bb_text){""};
            }
        }
        return bb_format("opens but counted nothing");
    }
    struct bb_text doubt = {""};
    for (size_t index = 0; index < BB_EXPECTATION_LIMIT && !doubt.chars[0]; index++) {
        struct bb_expectation expected = metric->expectations[index];
        if (expected.most > 0) {
            doubt = doubt_of_rate(count_work(bench, set, position, expected.work), expected);
        }
    }
    return doubt;
}

static struct bb_verdict examine_here(struct bb_workbench *bench, const struct bb_examinee *group,
                                      size_t count) {
    const char *events[BB_GROUP_LIMIT];
    for (size_t position = 0; position < count; position++) {
        events[position] = group[position].event;
    }
    struct bb_event_set set;
    struct bb_verdict verdict = {.trusted = !bb_event_set_open(&set, events, count)};
    /* A group can open and still never be scheduled, so every member is checked in it. */
    for (size_t position = 0; verdict.trusted && position < count; position++) {
        struct bb_text doubt = doubt_of(bench, &set, position, group[position].metric);
        if (doubt.chars[0]) {
            verdict = (struct bb_verdict){false, bb_format("%s %s", events[position], doubt.chars)};
        }
    }
    bb_event_set_close(&set);
    return verdict;
}

struct bb_verdict bb_examine(struct bb_workbench *bench, const struct bb_cpu *cpus,
                             size_t cpu_count, const struct bb_examinee *group, size_t count) {
    for (size_t index = 0; index < cpu_count; index++) {
        bb_pin_to_cpu(cpus[index].id);
        struct bb_verdict verdict = examine_here(bench, group, count);
        if (verdict.trusted) {
            continue;
        }
        if (index > 0 && !verdict.doubt.chars[0]) {
            verdict.doubt = bb_format("%s does not open", group[0].event);
        }
        if (cpu_count > 1 && verdict.doubt.chars[0]) {
            bb_append(&verdict.doubt, " (on CPU %d)", cpus[index].id);
        }
        return verdict;
    }
    return (struct bb_verdict){.trusted = true};
}
