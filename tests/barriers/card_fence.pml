/* G1's post barrier up to JDK 25 (barriers/card/g1_post.h) against refinement
 * (barriers/card/refinement.c). Two mutators write their own slots, which share an old card.
 *
 * Claim: after the pause that drains the queues, refinement has seen each slot's last value.
 *
 * -DNO_MUTATOR_FENCE       none between the reference store and the second read of the card
 * -DNO_REFINER_FENCE       none between cleaning the card and reading its slots */

#define MUTATORS 2
#define STORES 2
#define THREADS (MUTATORS + 1)

/* Location n is mutator n's slot. */
#define CARD MUTATORS
#define LOCATIONS (MUTATORS + 1)

#define CLEAN 0
#define DIRTY 1

#include "store_buffers.pml"

/* How often the card stands in completed buffers, and in the mutators' own. */
byte completed;
byte queued[MUTATORS];
byte remembered[MUTATORS];

proctype mutator(byte me) {
    byte value, card;
    for (value : 1 .. STORES) {
        store(me, value);
        /* The first read of the card only asks whether it is young, which it never is. */
#ifndef NO_MUTATOR_FENCE
        fence();
#endif
        load(card, CARD);
        if
        :: card != DIRTY ->
           store(CARD, DIRTY);
           queued[me]++;
           /* The buffer may be full. Handing it over is a sequentially consistent CAS. */
           if
           :: d_step { fence(); completed = completed + queued[me]; queued[me] = 0 }
           :: skip
           fi
        :: else
        fi
    }
}

proctype refiner(byte me) {
    byte slot;
end:
    do
    :: d_step { completed > 0 && buffers[me].length == 0; completed-- };
       store(CARD, CLEAN);
#ifndef NO_REFINER_FENCE
       fence();
#endif
       for (slot : 0 .. MUTATORS - 1) { load(remembered[slot], slot) }
    od
}

init {
    byte each;
    atomic {
        start_drainers(each);
        for (each : 0 .. MUTATORS - 1) { run mutator(each) }
        run refiner(MUTATORS)
    }
    /* The pause: every store has drained, and the mutators' own buffers are refined too. */
    timeout;
    for (each : 0 .. MUTATORS - 1) {
        assert(memory[each] == STORES);
        assert(queued[0] + queued[1] > 0 || remembered[each] == STORES)
    }
}
