#include "harness/measure/session.h"

#include "harness/support/clock.h"

/* Interleaved jobs use time well before any of them finishes. */
static const double head_start_share = 0.15;

bool bb_experiment_trusts_probes(const struct bb_experiment *experiment) {
    return bb_topology_sharing(experiment->topology, experiment->cpu_count, BB_SHARES_CORE) <=
           BB_NONE_SHARE;
}

struct bb_conditions bb_session_conditions(const struct bb_session *session,
                                           const struct bb_experiment *experiment) {
    double elapsed_seconds = (double)(bb_now_ns() - session->start_ns) / 1e9;
    double used_share = session->limit_seconds > 0 ? elapsed_seconds / session->limit_seconds : 0;
    struct bb_conditions now = {
        .floor_is_credible = true,
        .behind_time = used_share > session->finished_share + head_start_share,
        .out_of_time = used_share > 1,
    };
    for (unsigned thread = 0;
         bb_experiment_trusts_probes(experiment) && thread < experiment->threads; thread++) {
        const struct bb_floor *floor = session->floors[experiment->topology->cpus[thread].id];
        now.floor_level += floor->level / experiment->threads;
        now.floor_is_credible &= bb_floor_is_credible(floor);
    }
    return now;
}
