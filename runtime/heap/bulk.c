#include <barrierbench/bulk.h>

#include <barrierbench/arch.h>

#include BB_ARCH_FILE(support/arch/vector)

enum {
    VECTOR_BYTES = sizeof(bb_vector),
    VECTOR_ADDRESSES = VECTOR_BYTES / sizeof(void *),
    RUN_ADDRESSES = 16,
    BLOCK_VECTORS = 8,
    BLOCK_BYTES = BLOCK_VECTORS * VECTOR_BYTES
};

bool bb_has_vectors(void) {
    return bb_cpu_has_vectors();
}

BB_INLINE void copy_singly(struct bb_slot *to, struct bb_slot *from, size_t count, bool narrow) {
#pragma GCC unroll 4
    for (size_t index = 0; index < count; index++) {
        bb_slot_store_bits(bb_slot_after(to, index, narrow),
                           bb_slot_load_bits(bb_slot_after(from, index, narrow), narrow), narrow);
    }
}

/* No slot is written twice: that could undo another thread's store, unseen by any barrier. */
BB_INLINE BB_TARGET_VECTOR void copy_by_vectors(char *to, char *from, size_t count, bool narrow) {
    size_t slot_bytes = bb_slot_bytes(narrow);
    size_t left_bytes = count * slot_bytes;
    for (; left_bytes >= BLOCK_BYTES; left_bytes -= BLOCK_BYTES) {
#pragma GCC unroll 8
        for (size_t offset = 0; offset < BLOCK_BYTES; offset += VECTOR_BYTES) {
            bb_vector_store(to + offset, bb_vector_load(from + offset, slot_bytes), slot_bytes);
        }
        to += BLOCK_BYTES;
        from += BLOCK_BYTES;
    }
    for (; left_bytes >= VECTOR_BYTES; left_bytes -= VECTOR_BYTES) {
        bb_vector_store(to, bb_vector_load(from, slot_bytes), slot_bytes);
        to += VECTOR_BYTES;
        from += VECTOR_BYTES;
    }
    copy_singly((struct bb_slot *)to, (struct bb_slot *)from, left_bytes / slot_bytes, narrow);
}

static BB_TARGET_VECTOR void copy_vector(void *to, void *from, size_t count, bool narrow) {
    if (narrow) {
        copy_by_vectors(to, from, count, true);
    } else {
        copy_by_vectors(to, from, count, false);
    }
}

BB_INLINE void copy_singly_downward(struct bb_slot *to, struct bb_slot *from, size_t count,
                                    bool narrow) {
#pragma GCC unroll 4
    for (size_t left = count; left > 0; left--) {
        bb_slot_store_bits(bb_slot_after(to, left - 1, narrow),
                           bb_slot_load_bits(bb_slot_after(from, left - 1, narrow), narrow),
                           narrow);
    }
}

BB_INLINE BB_TARGET_VECTOR void copy_by_vectors_downward(char *to, char *from, size_t count,
                                                         bool narrow) {
    size_t slot_bytes = bb_slot_bytes(narrow);
    size_t left_bytes = count * slot_bytes;
#pragma GCC unroll 8
    while (left_bytes >= VECTOR_BYTES) {
        left_bytes -= VECTOR_BYTES;
        bb_vector_store(to + left_bytes, bb_vector_load(from + left_bytes, slot_bytes), slot_bytes);
    }
    copy_singly_downward((struct bb_slot *)to, (struct bb_slot *)from, left_bytes / slot_bytes,
                         narrow);
}

static BB_TARGET_VECTOR void copy_vector_downward(void *to, void *from, size_t count, bool narrow) {
    if (narrow) {
        copy_by_vectors_downward(to, from, count, true);
    } else {
        copy_by_vectors_downward(to, from, count, false);
    }
}

/* Out of line, so that a copy upward saves no registers for it. */
static BB_SLOW_PATH void copy_downward(struct bb_slot *to, struct bb_slot *from, size_t count,
                                       bool narrow, bool vector) {
    if (vector && count * bb_slot_bytes(narrow) >= 2 * (size_t)VECTOR_BYTES) {
        copy_vector_downward(to, from, count, narrow);
    } else if (narrow) {
        copy_singly_downward(to, from, count, true);
    } else {
        copy_singly_downward(to, from, count, false);
    }
}

void bb_copy_slots(struct bb_slot *to, struct bb_slot *from, size_t count, bool narrow,
                   bool vector) {
    if (bb_must_copy_downward(to, from, count, narrow)) {
        copy_downward(to, from, count, narrow, vector);
    } else if (vector && count * bb_slot_bytes(narrow) >= 2 * (size_t)VECTOR_BYTES) {
        copy_vector(to, from, count, narrow);
    } else if (narrow) {
        copy_singly(to, from, count, true);
    } else {
        copy_singly(to, from, count, false);
    }
}

BB_TARGET_VECTOR size_t bb_copy_recolouring(struct bb_slot *to, struct bb_slot *from, size_t count,
                                            const struct bb_recolouring *colours) {
    bb_vector bad = bb_vector_of_words(colours->bad);
    bb_vector kept = bb_vector_of_words(~colours->colour_mask);
    bb_vector colour = bb_vector_of_words(colours->colour);
    size_t done = 0;
    for (; done + VECTOR_ADDRESSES <= count; done += VECTOR_ADDRESSES) {
        struct bb_slot *place = bb_slot_after(to, done, false);
        if (!bb_vector_is_zero(bb_vector_load(place, sizeof(void *)) & bad)) {
            break;
        }
        bb_vector bits = bb_vector_load(bb_slot_after(from, done, false), sizeof(void *));
        bb_vector_store(place, (bits & kept) | colour, sizeof(void *));
    }
    return done;
}

BB_INLINE void **gather_singly(void **top, struct bb_slot *from, size_t count, bool narrow) {
    for (size_t index = 0; index < count; index++) {
        uint64_t bits = bb_slot_load_bits(bb_slot_after(from, index, narrow), narrow);
        if (bits) {
            *--top = bb_decode(bits, narrow);
        }
    }
    return top;
}

BB_INLINE BB_TARGET_VECTOR bb_vector load_addresses(struct bb_slot *from, bool narrow) {
    return narrow ? bb_vector_load_narrow(from) : bb_vector_load(from, sizeof(void *));
}

BB_INLINE BB_TARGET_VECTOR void **gather_by_vectors(void **top, struct bb_slot *from, size_t count,
                                                    bool narrow) {
    /* Up to the first null, no store's address waits for a count. */
    for (; count >= RUN_ADDRESSES; count -= RUN_ADDRESSES) {
        bb_vector nulls = {0};
#pragma GCC unroll 8
        for (size_t index = 0; index < RUN_ADDRESSES; index += VECTOR_ADDRESSES) {
            bb_vector addresses = load_addresses(bb_slot_after(from, index, narrow), narrow);
            nulls |= (bb_vector)(addresses == (bb_vector){0});
            bb_vector_store(top - index - VECTOR_ADDRESSES, bb_vector_reverse(addresses),
                            sizeof(void *));
        }
        if (!bb_vector_is_zero(nulls)) {
            break;
        }
        top -= RUN_ADDRESSES;
        from = bb_slot_after(from, RUN_ADDRESSES, narrow);
    }
#pragma GCC unroll 2
    for (; count >= VECTOR_ADDRESSES; count -= VECTOR_ADDRESSES) {
        bb_vector addresses = load_addresses(from, narrow);
        top = bb_vector_push_kept(top, addresses, (bb_vector)(addresses == (bb_vector){0}));
        from = bb_slot_after(from, VECTOR_ADDRESSES, narrow);
    }
    return gather_singly(top, from, count, narrow);
}

static BB_TARGET_VECTOR void **gather_vector(void **top, struct bb_slot *from, size_t count,
                                             bool narrow) {
    return narrow ? gather_by_vectors(top, from, count, true)
                  : gather_by_vectors(top, from, count, false);
}

void **bb_gather_references(void **top, struct bb_slot *from, size_t count, bool narrow,
                            bool vector) {
    if (vector) {
        return gather_vector(top, from, count, narrow);
    }
    return narrow ? gather_singly(top, from, count, true) : gather_singly(top, from, count, false);
}

static uint8_t *find_by_words(uint8_t *from, uint8_t *end, uint8_t value) {
    typedef uint64_t __attribute__((may_alias)) word;
    const uint64_t all_value = UINT64_C(0x0101010101010101) * value;
    while (from < end) {
        bool whole_word = (uintptr_t)from % sizeof(word) == 0 && from + sizeof(word) <= end;
        if (whole_word && __atomic_load_n((word *)from, __ATOMIC_RELAXED) == all_value) {
            from += sizeof(word);
        } else if (__atomic_load_n(from, __ATOMIC_RELAXED) == value) {
            from++;
        } else {
            break;
        }
    }
    return from;
}

/* Clean cards are all ones and clear bits all zeros, and those two need no comparison until the
 * end. */
BB_INLINE BB_TARGET_VECTOR bool block_is_all(const uint8_t *block, uint8_t value) {
    bb_vector values = bb_vector_of_bytes(value);
    bb_vector all = bb_vector_load(block, 1);
    bb_vector any = all;
#pragma GCC unroll 8
    for (size_t offset = VECTOR_BYTES; offset < BLOCK_BYTES; offset += VECTOR_BYTES) {
        bb_vector next = bb_vector_load(block + offset, 1);
        all &= next;
        any |= next;
    }
    if (value == UINT8_MAX) {
        return bb_vector_is_zero(~all);
    }
    return value == 0 ? bb_vector_is_zero(any) : bb_vector_is_zero((all ^ values) | (any ^ values));
}

/* One vector first, since in a dirty table the next byte is near. Then blocks, of which the last
 * overlaps the one before; then the block that differs, a vector at a time. */
BB_INLINE BB_TARGET_VECTOR uint8_t *find_by_vectors(uint8_t *from, uint8_t *end, uint8_t value) {
    bb_vector values = bb_vector_of_bytes(value);
    if (end - from >= BLOCK_BYTES && bb_vector_is_zero(bb_vector_load(from, 1) ^ values)) {
        uint8_t *last_block = end - BLOCK_BYTES;
        from += VECTOR_BYTES - (uintptr_t)from % VECTOR_BYTES;
        while (from < last_block && block_is_all(from, value)) {
            from += BLOCK_BYTES;
        }
        if (from >= last_block && block_is_all(last_block, value)) {
            return end;
        }
    }
    for (; end - from >= VECTOR_BYTES; from += VECTOR_BYTES) {
        size_t offset = bb_vector_first_set_byte(bb_vector_load(from, 1) ^ values);
        if (offset < VECTOR_BYTES) {
            return from + offset;
        }
    }
    return find_by_words(from, end, value);
}

static BB_TARGET_VECTOR uint8_t *find_vector(uint8_t *from, uint8_t *end, uint8_t value) {
    if (value == UINT8_MAX) {
        return find_by_vectors(from, end, UINT8_MAX);
    }
    return value == 0 ? find_by_vectors(from, end, 0) : find_by_vectors(from, end, value);
}

uint8_t *bb_find_other_byte(uint8_t *from, uint8_t *end, uint8_t value, bool vector) {
    return vector ? find_vector(from, end, value) : find_by_words(from, end, value);
}
