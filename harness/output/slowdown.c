#include "harness/output/slowdown.h"

#include "harness/cases/sources.h"

#include <math.h>

/* The truth is taken to lie within this factor of a prediction, or within these points of it. They
 * only widen intervals, and no prediction is scaled by them. docs/replay.md has their evidence. */
struct method_error {
    double factor;
    double points;
};

static const struct method_error error_of_replays = {3, 2};
static const struct method_error error_of_loops = {4, 2};

struct bb_slowdown bb_slowdown_of(const struct bb_case *item, const struct bb_result *result) {
    int64_t trace = item->values[BB_AXIS_TRACE];
    struct method_error error = trace == BB_NOT_APPLICABLE ? error_of_loops : error_of_replays;
    /* Threads that run at once pay for their barriers at once. */
    double threads = trace == BB_NOT_APPLICABLE ? 1 : bb_source_parallelism(bb_source_at(trace));
    double percent_per_ns = bb_case_stores_per_us(item) / threads / 10;
    double low = (result->ns.difference - result->ns.half_width) * percent_per_ns;
    double high = (result->ns.difference + result->ns.half_width) * percent_per_ns;
    if (isnan(low)) {
        return (struct bb_slowdown){result->ns.difference * percent_per_ns, NAN, NAN};
    }
    return (struct bb_slowdown){result->ns.difference * percent_per_ns,
                                fmin(low / error.factor, low - error.points),
                                fmax(high * error.factor, high + error.points)};
}

bool bb_slowdown_is_too_small(struct bb_slowdown slowdown) {
    return slowdown.low_percent <= 0 && slowdown.high_percent >= 0;
}
