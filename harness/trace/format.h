/* What the writer and the reader must agree on. docs/trace-format.md is the specification. */
#ifndef BB_HARNESS_TRACE_FORMAT_H
#define BB_HARNESS_TRACE_FORMAT_H

#include "harness/trace/trace.h"
#include "support/memory.h"

#define BB_TRACE_MAGIC "barrierbench trace " /* then the version in decimal, and a newline */
#define BB_TRACE_SUMMARY_HEADING "summary\n"

enum {
    BB_TRACE_VERSION = 1,

    BB_TRACE_FRAME_LIMIT_BYTES = 4 << 20,
    BB_TRACE_SUMMARY_LIMIT_BYTES = 64 << 10,
    BB_TRACE_DECODED_LIMIT_MIB = 2048,
    BB_TRACE_FRAME_LIMIT = 1 << 20,
    BB_TRACE_WINDOW_LIMIT = 256,
    BB_TRACE_EPOCH_LIMIT = 1 << 16,
    BB_TRACE_EVENT_LIMIT = 1 << 28,
    BB_TRACE_OBJECT_LIMIT = 1 << 26,
    BB_TRACE_EPOCH_SIZE_LIMIT = 1 << 23, /* of events, and of objects */
    BB_TRACE_REGION_LIMIT = 1 << 16,
    BB_TRACE_THREAD_LIMIT = 1 << 16,
    BB_TRACE_ID_LIMIT = 1 << 22, /* for the ids of sites, classes and threads */
    BB_TRACE_NAME_LIMIT_BYTES = 1023,
    BB_TRACE_NAMES_LIMIT_BYTES = 64 << 20,
};

/* A record starts with a number that has its type in the low bits, and its flags above. */
enum bb_trace_record {
    BB_RECORD_WINDOW = 1,
    BB_RECORD_EPOCH,
    BB_RECORD_REGIONS,
    BB_RECORD_CLASS,
    BB_RECORD_SITE,
    BB_RECORD_THREAD,
    BB_RECORD_OBJECT,
    BB_RECORD_FIRST_EVENT = 16,
    BB_RECORD_TYPE_BITS = 5
};

enum {
    BB_TRACE_RECENT_OBJECTS = 16,
    BB_TRACE_REMEMBERED_SLOTS = 1 << 20,
    BB_TRACE_ADDRESS_UNIT_BYTES = 8,
    BB_TRACE_OFFSET_UNIT_BYTES = 4,
};

/* The ways to name an object. */
enum {
    BB_REFERENCE_NULL,
    BB_REFERENCE_REMEMBERED,
    BB_REFERENCE_FIRST_RECENT,
    BB_REFERENCE_FIRST_DIFFERENCE = BB_REFERENCE_FIRST_RECENT + BB_TRACE_RECENT_OBJECTS
};

/* The operands of a site's last event. */
struct bb_trace_operands {
    uint32_t holder;
    uint32_t offset_units;
    uint32_t value;
    uint32_t old_value;
};

/* Most operands repeat something seen before. Both sides keep this alike, afresh in each window. */
struct bb_trace_history {
    uint32_t recent[BB_TRACE_RECENT_OBJECTS];
    uint64_t object_ends[2];
    uint32_t slots[BB_TRACE_REMEMBERED_SLOTS];
};

static inline uint32_t *bb_trace_remembered(struct bb_trace_history *history, uint64_t address) {
    return &history->slots[address / BB_TRACE_OFFSET_UNIT_BYTES % BB_TRACE_REMEMBERED_SLOTS];
}

/* Moves the object to the front. Returns where it was, or the list's length if it was absent. */
static inline unsigned bb_trace_make_recent(struct bb_trace_history *history, uint32_t object) {
    uint32_t carried = object;
    for (unsigned place = 0; place < BB_TRACE_RECENT_OBJECTS; place++) {
        uint32_t found = history->recent[place];
        history->recent[place] = carried;
        if (found == object) {
            return place;
        }
        carried = found;
    }
    return BB_TRACE_RECENT_OBJECTS;
}

/* Differences, modulo 2^64, as small numbers: 0, -1, 1, -2 become 0, 1, 2, 3. */
static inline uint64_t bb_zigzag(uint64_t difference) {
    return difference << 1 ^ -(difference >> 63);
}

static inline uint64_t bb_unzigzag(uint64_t number) {
    return number >> 1 ^ -(number & 1);
}

/* So that a name from a file cannot steer a terminal. */
static inline void bb_trace_make_printable(char *name, size_t length) {
    for (size_t index = 0; index < length; index++) {
        unsigned char byte = (unsigned char)name[index];
        if (byte < ' ' || byte == 0x7f) {
            name[index] = '?';
        }
    }
}

#endif
