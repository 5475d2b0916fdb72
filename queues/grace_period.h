/* Read-side critical sections and grace periods, which keep the lock-free stacks safe from ABA:
 * a popped buffer is not pushed again until every pop that might have seen it has ended. */
#ifndef BB_QUEUES_GRACE_PERIOD_H
#define BB_QUEUES_GRACE_PERIOD_H

#include <barrierbench/tally.h>

/* One thread's handle on a queue set. */
struct bb_reader {
    _Alignas(BB_SEPARATE_BYTES) uint64_t epoch; /* 0 outside a critical section */
    bool claimed;
    struct bb_tally *tally;
};

struct bb_grace_period {
    _Alignas(BB_SEPARATE_BYTES) uint64_t epoch;
    struct bb_reader *readers;
    size_t reader_count;
};

/* `readers` must be zeroed. */
void bb_grace_period_init(struct bb_grace_period *grace, struct bb_reader *readers, size_t count);
struct bb_reader *bb_reader_claim(struct bb_grace_period *grace, struct bb_tally *tally);
void bb_reader_return(struct bb_reader *reader);

/* Sections do not nest. */
void bb_reader_enter(struct bb_grace_period *grace, struct bb_reader *reader);
void bb_reader_leave(struct bb_reader *reader);

/* Returns once every section that was open at the call has ended. Call it outside a section. */
void bb_grace_period_wait(struct bb_grace_period *grace, struct bb_reader *self);

#endif
