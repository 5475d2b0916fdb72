#include "queues/grace_period.h"

#include <err.h>
#include <sched.h>
#include <stdlib.h>

void bb_grace_period_init(struct bb_grace_period *grace, struct bb_reader *readers, size_t count) {
    *grace = (struct bb_grace_period){.epoch = 1, .readers = readers, .reader_count = count};
}

struct bb_reader *bb_reader_claim(struct bb_grace_period *grace, struct bb_tally *tally) {
    for (size_t index = 0; index < grace->reader_count; index++) {
        struct bb_reader *reader = &grace->readers[index];
        if (!__atomic_exchange_n(&reader->claimed, true, __ATOMIC_ACQUIRE)) {
            reader->tally = tally;
            return reader;
        }
    }
    errx(EXIT_FAILURE, "a queue set made for %zu queues was given one more", grace->reader_count);
}

void bb_reader_return(struct bb_reader *reader) {
    __atomic_store_n(&reader->claimed, false, __ATOMIC_RELEASE);
}

void bb_reader_enter(struct bb_grace_period *grace, struct bb_reader *reader) {
    /* Sequentially consistent, as are the stacks: either the waiter sees this section, or the
     * section sees everything that the waiter unlinked. */
    uint64_t epoch = __atomic_load_n(&grace->epoch, __ATOMIC_SEQ_CST);
    __atomic_store_n(&reader->epoch, epoch, __ATOMIC_SEQ_CST);
    bb_tally_event(reader->tally, BB_FENCES, 1);
}

void bb_reader_leave(struct bb_reader *reader) {
    __atomic_store_n(&reader->epoch, 0, __ATOMIC_RELEASE);
}

void bb_grace_period_wait(struct bb_grace_period *grace, struct bb_reader *self) {
    uint64_t now = __atomic_add_fetch(&grace->epoch, 1, __ATOMIC_SEQ_CST);
    bb_tally_event(self->tally, BB_ATOMICS, 1);
    for (size_t index = 0; index < grace->reader_count; index++) {
        for (;;) {
            uint64_t entered = __atomic_load_n(&grace->readers[index].epoch, __ATOMIC_SEQ_CST);
            if (entered == 0 || entered >= now) {
                break;
            }
            sched_yield();
        }
    }
}
