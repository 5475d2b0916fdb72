/* The card barriers that have no fence (barriers/card/card.c, and JEP 522's in g1_post.h) against
 * their concurrent collector (barriers/card/card_collector.c) and the handshake
 * (runtime/runtime.c). One mutator writes a slot and polls between stores.
 *
 * Claim: after the final pause, the collector has seen the slot's last value.
 *
 * -DCONDITIONAL            card-cond, instead of card
 * -DSWAPPING               JEP 522
 * -DNO_HANDSHAKE           the sweep does not wait for the mutator */

#define STORES 3
#define SWEEPS 3
#define THREADS 2

/* Locations 0 and 1 are the slot's card on each table. */
#define SLOT 2
#define RUNTIME_TABLE 3
#define HANDSHAKE_PENDING 4
#define LOCATIONS 5

#define CLEAN 0
#define DIRTY 1
#define TO_YOUNG 2

#include "store_buffers.pml"

byte remembered;
bit mutators_table;
bit owns_marks; /* the collector is handshaking or sweeping */

proctype mutator(byte me) {
    byte value, table, seen;
    do
    :: value < STORES ->
       value++;
       store(SLOT, value);
#if defined(SWAPPING)
       load(seen, table);
       if
       :: seen == CLEAN -> store(table, DIRTY)
       :: else
       fi
#elif defined(CONDITIONAL)
       load(seen, table);
       if
       :: seen != DIRTY -> store(table, DIRTY)
       :: else
       fi
#else
       store(table, DIRTY)
#endif
    :: load(seen, HANDSHAKE_PENDING);
       if
       :: seen -> load(table, RUNTIME_TABLE); store_release(HANDSHAKE_PENDING, 0)
       :: else
       fi
    :: value == STORES -> break
    od
}

inline take_over_marks() {
#ifdef SWAPPING
    mutators_table = 1 - mutators_table;
    store(RUNTIME_TABLE, mutators_table)
#else
    load(seen, 0);
    if
    :: seen != CLEAN -> store(0, CLEAN); store(1, DIRTY)
    :: else
    fi
#endif
}

proctype collector(byte me) {
    byte sweeps, seen;
    do
    :: sweeps < SWEEPS ->
       sweeps++;
       take_over_marks();
       owns_marks = 1;
       store_release(HANDSHAKE_PENDING, 1);
#ifndef NO_HANDSHAKE
       /* A mutator that has stopped never answers, and the pause finds the collector here. */
end:   buffers[me].length == 0 && !memory[HANDSHAKE_PENDING];
#endif
       load(seen, 1 - mutators_table);
       if
       :: seen != CLEAN ->
          store(1 - mutators_table, CLEAN);
          load(remembered, SLOT);
#ifdef SWAPPING
          if
          :: store(mutators_table, TO_YOUNG)
          :: skip
          fi
#endif
       :: else
       fi;
       owns_marks = 0
    :: break
    od
}

init {
    byte each;
    atomic { start_drainers(each); run mutator(0); run collector(1) }
    /* The pause sweeps the mutators' table, and the other if a sweep of it was due. */
    timeout;
    assert(memory[SLOT] == STORES);
    assert(remembered == STORES || memory[mutators_table] != CLEAN ||
           (owns_marks && memory[1 - mutators_table] != CLEAN))
}
