/* Generational ZGC's coloured pointers and its per-thread store buffer. */
#ifndef BB_BARRIERS_ZGC_ZGC_BUFFER_H
#define BB_BARRIERS_ZGC_ZGC_BUFFER_H

#include <barrierbench/object.h>

/* A slot holds the address shifted left, with the colour in the low bits. A null that is stored
 * is coloured too, but a fresh object holds raw nulls: plain zeros. */
enum {
    BB_ZGC_COLOUR_BITS = 16,
    BB_ZGC_BUFFER_ENTRIES = 32
};

/* A reference that is not null has one of these two bits. The stale one is store-bad too. */
enum {
    BB_ZGC_REMAPPED_GOOD = 1 << (BB_ZGC_COLOUR_BITS - 1),
    BB_ZGC_REMAPPED_STALE = 1 << 12
};

/* An index of constants.own. */
enum {
    BB_ZGC_RELOCATING
};

struct bb_zgc_entry {
    struct bb_slot *slot;
    uint64_t old_bits;
};

/* Fills downward. The assembly takes the entries to be at offset zero. */
struct bb_zgc_buffer {
    _Alignas(BB_SEPARATE_BYTES) struct bb_zgc_entry entries[BB_ZGC_BUFFER_ENTRIES];
    size_t index_bytes;
    struct bb_zgc_collector *collector;
};

extern const struct bb_collector bb_zgc_collector;

struct bb_thread;

/* Flushes the full buffer, then records the slot. */
BB_SLOW_PATH void bb_zgc_record_slow(struct bb_thread *thread, struct bb_slot *slot);

/* For an atomic: marks and remembers at once, with no buffer, and gives the slot the good colour.
 */
BB_SLOW_PATH void bb_zgc_heal_slow(struct bb_thread *thread, struct bb_slot *slot);

/* For a load: reads the slot again, heals it, and returns the current copy of its object. */
BB_SLOW_PATH struct bb_object *bb_zgc_load_slow(struct bb_thread *thread, struct bb_slot *slot);

BB_INLINE bool bb_zgc_try_record(struct bb_zgc_buffer *buffer, struct bb_slot *slot) {
    size_t index_bytes = buffer->index_bytes;
    if (BB_UNLIKELY(index_bytes == 0)) {
        return false;
    }
    index_bytes -= sizeof(struct bb_zgc_entry);
    buffer->index_bytes = index_bytes;
    *(struct bb_zgc_entry *)((char *)buffer->entries + index_bytes) =
        (struct bb_zgc_entry){slot, bb_slot_load_bits(slot, false)};
    return true;
}

#endif
