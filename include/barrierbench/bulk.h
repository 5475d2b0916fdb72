/* Loops over many slots or table bytes, each in a scalar and a vector form with the same result.
 * Other threads may be writing what they read, and no slot is ever torn. */
#ifndef BB_BULK_H
#define BB_BULK_H

#include <barrierbench/object.h>

/* Whether `vector` may be true below: AVX2 or NEON. */
bool bb_has_vectors(void);

/* Whether a copy from the first slot upward would overwrite slots that it has yet to read. */
BB_INLINE bool bb_must_copy_downward(const struct bb_slot *to, const struct bb_slot *from,
                                     size_t count, bool narrow) {
    return BB_UNLIKELY((uintptr_t)to - (uintptr_t)from < count * bb_slot_bytes(narrow));
}

/* The ranges may overlap. */
BB_SLOW_PATH void bb_copy_slots(struct bb_slot *to, struct bb_slot *from, size_t count, bool narrow,
                                bool vector);

/* Copies wide slots, with the `colour_mask` bits of each replaced by `colour`, up to the first
 * vector of `to` that has a `bad` bit. Returns how many it copied. Only if bb_has_vectors(), and
 * not bb_must_copy_downward. */
struct bb_recolouring {
    uint64_t colour_mask;
    uint64_t colour;
    uint64_t bad;
};
BB_SLOW_PATH size_t bb_copy_recolouring(struct bb_slot *to, struct bb_slot *from, size_t count,
                                        const struct bb_recolouring *colours);

/* Writes the non-null references downward from `top`, and returns the lowest. It may overwrite
 * all `count` places below `top`. */
void **bb_gather_references(void **top, struct bb_slot *from, size_t count, bool narrow,
                            bool vector);

/* The first byte in [from, end) that is not `value`, or `end`. */
uint8_t *bb_find_other_byte(uint8_t *from, uint8_t *end, uint8_t value, bool vector);

#endif
