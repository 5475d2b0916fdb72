#ifndef BB_QUEUES_BUFFER_H
#define BB_QUEUES_BUFFER_H

#include "barrierbench/compiler.h"

/* Fills downward: the live entries are [first, capacity), newest lowest. */
struct bb_buffer {
    struct bb_buffer *next;
    size_t first;
    void *entries[];
};

BB_INLINE struct bb_buffer *bb_buffer_of(void **entries) {
    return (struct bb_buffer *)((char *)entries - offsetof(struct bb_buffer, entries));
}

#endif
