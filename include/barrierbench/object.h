#ifndef BB_OBJECT_H
#define BB_OBJECT_H

#include <barrierbench/compiler.h>

enum {
    /* No two objects begin in one granule of this size, since each is at least as large. */
    BB_OBJECT_GRANULE_SHIFT = 4,
    BB_NARROW_SHIFT = 3
};

enum bb_object_flag {
    BB_OBJECT_ARRAY = 1 << 0, /* its cards are marked precisely */
    BB_OBJECT_PINNED = 1 << 1,
    BB_OBJECT_FREE = 1 << 2,
    /* Collectors' marks. */
    BB_OBJECT_TRACED = 1 << 3,
    BB_OBJECT_FORWARDED = 1 << 4,
    BB_OBJECT_IN_ZERO_TABLE = 1 << 5,
    BB_OBJECT_PROTECTED = 1 << 6, /* an uncounted local refers to it */
    BB_OBJECT_CANDIDATE = 1 << 7, /* buffered as a possible root of a garbage cycle */
    BB_OBJECT_GREY = 1 << 8,
    BB_OBJECT_AGED = 1 << 15, /* a candidate whose count has stood still for a collection */
};

/* A 16-byte header, then the reference slots, then any words of data. An object takes the same room
 * whether its slots are wide or narrow, so --oops changes the instructions and not the layout. */
struct bb_object {
    union {
        uint64_t count;         /* the barrier's to use while the object lives */
        struct bb_object *next; /* while it is dead or free */
    };
    union {
        struct {
            uint16_t state; /* the barrier's to use */
            uint16_t owner; /* index of the thread that made it */
        };
        uint32_t log_index; /* instead, for a barrier that needs no owner */
    };
    uint16_t slot_count; /* read it with bb_slot_count */
    uint16_t flags;
};

enum {
    BB_MANY_SLOTS = UINT16_MAX
};

/* An object with BB_MANY_SLOTS or more has the number in the word before its header. */
BB_INLINE size_t bb_slot_count(const struct bb_object *object) {
    return BB_LIKELY(object->slot_count != BB_MANY_SLOTS) ? object->slot_count
                                                          : ((const size_t *)object)[-1];
}

/* The place of a reference: 8 bytes, or 4 with narrow references. Never dereferenced as such. */
struct bb_slot;

BB_INLINE size_t bb_slot_bytes(bool narrow) {
    return narrow ? sizeof(uint32_t) : sizeof(uint64_t);
}

BB_INLINE size_t bb_object_bytes(size_t slot_count) {
    return bb_round_up(sizeof(struct bb_object) + slot_count * sizeof(uint64_t),
                       sizeof(struct bb_object));
}

BB_INLINE struct bb_slot *bb_slot_after(struct bb_slot *slot, size_t count, bool narrow) {
    return (struct bb_slot *)((char *)slot + count * bb_slot_bytes(narrow));
}

BB_INLINE struct bb_slot *bb_slot_at(struct bb_object *object, size_t index, bool narrow) {
    return bb_slot_after((struct bb_slot *)(object + 1), index, narrow);
}

/* Slots are read and written with relaxed atomics: mutators and collectors race on them. */
BB_INLINE uint64_t bb_slot_load_bits(const struct bb_slot *slot, bool narrow) {
    return narrow ? __atomic_load_n((const uint32_t *)slot, __ATOMIC_RELAXED)
                  : __atomic_load_n((const uint64_t *)slot, __ATOMIC_RELAXED);
}

BB_INLINE void bb_slot_store_bits(struct bb_slot *slot, uint64_t bits, bool narrow) {
    if (narrow) {
        __atomic_store_n((uint32_t *)slot, (uint32_t)bits, __ATOMIC_RELAXED);
    } else {
        __atomic_store_n((uint64_t *)slot, bits, __ATOMIC_RELAXED);
    }
}

/* Narrow references are zero-based, as HotSpot's are for a heap that ends below 32 GiB. */
BB_INLINE uint64_t bb_encode(const struct bb_object *object, bool narrow) {
    return (uintptr_t)object >> (narrow ? BB_NARROW_SHIFT : 0);
}

BB_INLINE struct bb_object *bb_decode(uint64_t bits, bool narrow) {
    return (struct bb_object *)(bits << (narrow ? BB_NARROW_SHIFT : 0));
}

#endif
