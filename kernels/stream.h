/* The operands that a kernel works through, over and over: words as wide as a slot. */
#ifndef BB_KERNELS_STREAM_H
#define BB_KERNELS_STREAM_H

#include <barrierbench/object.h>

enum {
    BB_UNROLL = 8
};

/* A step is one turn of a kernel's loop.
 *   field: BB_UNROLL x (object, value); the store goes to the object's first slot
 *   array: array, first index, BB_UNROLL values for consecutive elements
 *   copy:  array, first index, source array, first source index, count */
enum {
    BB_FIELD_STEP_WORDS = 2 * BB_UNROLL,
    BB_ARRAY_STEP_WORDS = 2 + BB_UNROLL,
    BB_COPY_STEP_WORDS = 5,
};

enum {
    BB_WORK_FRACTION_BITS = 8
};

/* What the loop of replay.h needs beside its steps. */
struct bb_replay_cursor {
    const uint32_t *loads; /* each is a slot's distance from the heap's base, in units of 4 bytes */
    /* The kernel has a copy for each site, this far apart. Zero if it has not been copied. */
    ptrdiff_t site_stride_bytes;
    size_t work_per_share; /* turns of work, with BB_WORK_FRACTION_BITS */
    uint64_t scratch[2];
};

struct bb_stream {
    char *begin;
    char *end; /* after a whole number of steps */
    char *cursor;
    bool narrow;
    struct bb_structure
        *structure; /* of an allocating workload, whose stream is one input a step */
    struct bb_replay_cursor replay;
};

BB_INLINE void bb_stream_append_number(struct bb_stream *stream, uint64_t number) {
    bb_slot_store_bits((struct bb_slot *)stream->end, number, stream->narrow);
    stream->end += bb_slot_bytes(stream->narrow);
}

BB_INLINE void bb_stream_append(struct bb_stream *stream, const struct bb_object *object) {
    bb_stream_append_number(stream, bb_encode(object, stream->narrow));
}

BB_INLINE struct bb_stream bb_stream_over(void *memory, bool narrow) {
    return (struct bb_stream){.begin = memory, .end = memory, .cursor = memory, .narrow = narrow};
}

#endif
