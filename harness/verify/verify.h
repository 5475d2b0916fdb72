/* Runs a barrier's timed kernels under random mutation with its collector, against an oracle. */
#ifndef BB_HARNESS_VERIFY_VERIFY_H
#define BB_HARNESS_VERIFY_VERIFY_H

#include "harness/cases/case.h"

struct bb_scenario_plan {
    const struct bb_barrier *barrier;
    struct bb_mode mode;
    struct bb_settings settings;
    /* Each scenario then picks its own: small buffers reach the hand-over far more often. */
    bool varies_satb_buffer;
    bool varies_satb_threshold;
};

/* How much was really checked. */
struct bb_coverage {
    uint64_t scenarios; /* on real threads */
    uint64_t scenarios_in_turns;
    uint64_t stores;
    uint64_t marked_objects;
    uint64_t remembered_slots;
    uint64_t counted_objects;
    uint64_t weak_references;
    uint64_t leaked_objects; /* cyclic garbage, with no cycle collector */
    uint64_t queue_entries;
    uint64_t workload_operations;
    uint64_t chain_length;
    uint64_t schedules;
    uint64_t exhausted_races; /* played under every schedule within the bound */
    uint64_t histories;
    uint64_t copies;
    uint64_t longest_copy;
    uint64_t hardware_races;  /* whose two operations did overlap in time */
    uint64_t loads_of_moving; /* from a slot that held a from-space reference */
};

/* One small heap and a few dozen epochs, all drawn from the seed; only the threads' interleaving is
 * not. Returns what went wrong, or empty text. */
struct bb_text bb_run_scenario(const struct bb_scenario_plan *plan, uint64_t seed,
                               struct bb_coverage *coverage);

/* The same on the calling thread, where the mutators and the collector take turns of whole
 * actions. The seed then fixes everything. */
struct bb_text bb_run_scenario_in_turns(const struct bb_scenario_plan *plan, uint64_t seed,
                                        struct bb_coverage *coverage);

/* Runs each allocating workload on one thread beside the baseline, and audits both heaps after
 * every epoch. */
struct bb_text bb_check_workloads(const struct bb_scenario_plan *plan, uint64_t seed,
                                  struct bb_coverage *coverage);

/* For a counting barrier: builds a list, drops it at once, and expects every object to be freed. */
struct bb_text bb_check_long_chain(const struct bb_scenario_plan *plan, size_t length,
                                   struct bb_coverage *coverage);

#endif
