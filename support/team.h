/* A meeting point for a few threads. It spins, so that they leave it within a cache miss of each
 * other, and yields after a while, so that threads which share a CPU still get through. */
#ifndef BB_SUPPORT_TEAM_H
#define BB_SUPPORT_TEAM_H

#include <barrierbench/arch.h>

#include <sched.h>

struct bb_team {
    _Alignas(BB_SEPARATE_BYTES) unsigned size;
    _Alignas(BB_SEPARATE_BYTES) unsigned arrived;
    _Alignas(BB_SEPARATE_BYTES) unsigned generation;
};

static inline void bb_team_meet(struct bb_team *team) {
    enum {
        SPINS_BEFORE_YIELDING = 20000
    };
    if (team->size == 1) {
        return;
    }
    unsigned generation = __atomic_load_n(&team->generation, __ATOMIC_RELAXED);
    if (__atomic_add_fetch(&team->arrived, 1, __ATOMIC_ACQ_REL) == team->size) {
        __atomic_store_n(&team->arrived, 0, __ATOMIC_RELAXED);
        __atomic_store_n(&team->generation, generation + 1, __ATOMIC_RELEASE);
        return;
    }
    /* No pause instruction: a hypervisor takes a run of them as its cue to deschedule the CPU. */
    for (size_t spins = 0; __atomic_load_n(&team->generation, __ATOMIC_ACQUIRE) == generation;
         spins++) {
        if (spins >= SPINS_BEFORE_YIELDING) {
            sched_yield();
        }
    }
}

#endif
