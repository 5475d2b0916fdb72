/* What one thread did during the untimed replay. Disabled while anything is timed. */
#ifndef BB_TALLY_H
#define BB_TALLY_H

#include <barrierbench/compiler.h>

enum bb_event {
    BB_SLOW_PATHS, /* calls out of line */
    BB_ATOMICS,    /* read-modify-writes on shared data; taking or releasing a mutex is one */
    BB_FENCES,
    BB_COUNT_UPDATES,
    BB_CAS_RETRIES,
    BB_OBJECTS_FREED,
    BB_EVENT_KINDS
};

enum {
    BB_EXIT_LIMIT = 24
};

struct bb_exit {
    const char *name;
    uint64_t count;
};

struct bb_tally {
    bool enabled;
    uint64_t events[BB_EVENT_KINDS];
    size_t exit_count;
    struct bb_exit exits[BB_EXIT_LIMIT];
};

BB_INLINE void bb_tally_event(struct bb_tally *tally, enum bb_event event, uint64_t count) {
    if (BB_UNLIKELY(tally->enabled)) {
        tally->events[event] += count;
    }
}

/* `name` must outlive the tally. More than BB_EXIT_LIMIT names is a fatal error. */
void bb_tally_add_exit(struct bb_tally *tally, const char *name, uint64_t count);

BB_INLINE void bb_tally_exit(struct bb_tally *tally, const char *name) {
    if (BB_UNLIKELY(tally->enabled)) {
        bb_tally_add_exit(tally, name, 1);
    }
}

#endif
