/* Weighted counting: each reference carries a weight, and a copy takes half of it.
 *
 * Invariant: an object's count is the sum of its references' weights.
 * Source: Bevan 1987; Watson and Watson 1987. Where they add an indirection, a weight of one is
 * topped up from the object.
 * Fast path: a copy of a local touches no memory. A store exchanges the slot, and subtracts the old
 * reference's weight unless a local can take it. A load halves the slot's weight by CAS.
 * Ordering: count_word.h. A top-up is relaxed, and comes before any reference carries its weight.
 * Overflow: a weight is at most 2^16 and takes 8 bytes of a 48-bit address space, so the sum fits.
 */
#include "barriers/rc/recursive_freeing.h"

#include <barrierbench.h>

/* A tag is the weight less one. */
enum {
    FULL_WEIGHT = 1 << 16
};

BB_INLINE void top_up(struct bb_context context, struct bb_local *reference) {
    bb_count_exit(context, "topped-up");
    bb_add_atomically(context, reference->object, FULL_WEIGHT - 1);
    reference->tag = FULL_WEIGHT - 1;
}

BB_INLINE void halve(struct bb_local *copy, struct bb_local *from) {
    uint64_t half = (from->tag + 1) / 2;
    from->tag -= half;
    copy->object = from->object;
    copy->tag = half - 1;
}

BB_INLINE void duplicate(struct bb_context context, struct bb_local *copy, struct bb_local *from) {
    if (BB_UNLIKELY(from->tag == 0)) {
        top_up(context, from);
    }
    halve(copy, from);
}

BB_INLINE void revive(struct bb_context context, struct bb_local *local, struct bb_object *object) {
    bb_add_atomically(context, object, FULL_WEIGHT);
    *local = (struct bb_local){object, FULL_WEIGHT - 1};
}

BB_INLINE bool is_unique(struct bb_context context, const struct bb_local *local) {
    (void)context;
    return bb_peek_count(local->object) == local->tag + 1;
}

BB_INLINE bool drop_weight(struct bb_context context, struct bb_local reference) {
    if (bb_may_need_buffering(context, reference.object) && !is_unique(context, &reference)) {
        bb_buffer_candidate(context.thread, reference.object);
    }
    return bb_subtract_atomically(context, reference.object, reference.tag + 1);
}

BB_DEFINE_FREEING(free_dead, drop_weight)

BB_INLINE bool give_weight(struct bb_context context, struct bb_local *heir,
                           struct bb_local dropped) {
    if (heir->object != dropped.object || heir->tag + dropped.tag + 1 >= FULL_WEIGHT) {
        return false;
    }
    bb_count_exit(context, "weight-given");
    heir->tag += dropped.tag + 1;
    return true;
}

BB_INLINE void release(struct bb_context context, struct bb_local dropped) {
    _Static_assert(BB_LOCALS == 4, "one term for each");
    struct bb_local *locals = context.locals;
    if (locals &&
        (give_weight(context, &locals[0], dropped) || give_weight(context, &locals[1], dropped) ||
         give_weight(context, &locals[2], dropped) || give_weight(context, &locals[3], dropped))) {
        return;
    }
    bb_count_exit(context, "weight-dropped");
    if (drop_weight(context, dropped)) {
        free_dead(context.thread, dropped.object);
    }
}

BB_INLINE void put(struct bb_context context, struct bb_slot *slot, struct bb_local reference) {
    struct bb_local old = bb_unpack(bb_exchange(context, slot, bb_pack(reference)));
    if (bb_is_null(context, old.object)) {
        bb_count_exit(context, "old-null");
    } else {
        release(context, old);
    }
}

BB_INLINE void store(struct bb_context context, struct bb_write write) {
    struct bb_local copy = {0};
    if (!bb_is_null(context, write.value)) {
        duplicate(context, &copy, write.origin);
    }
    put(context, write.slot, copy);
}

/* Other readers may be halving the same slot. */
BB_INLINE void acquire(struct bb_context context, struct bb_local *local, struct bb_slot *slot) {
    uint64_t seen = (uintptr_t)bb_load(context, slot);
    while (seen) {
        struct bb_local stays = bb_unpack(seen);
        bool topped_up = stays.tag == 0;
        duplicate(context, local, &stays);
        if (bb_compare_and_swap(context, (uint64_t *)slot, &seen, bb_pack(stays), false)) {
            return;
        }
        if (topped_up) {
            bb_subtract_atomically(context, stays.object, FULL_WEIGHT - 1);
        }
        *local = (struct bb_local){0};
    }
}

BB_INLINE void copy(struct bb_context context, struct bb_copy range) {
    for (size_t index = 0; index < range.count; index++) {
        struct bb_local element = {0};
        acquire(context, &element, bb_slot_after(range.from, index, false));
        put(context, bb_slot_after(range.to, index, false), element);
    }
}

BB_INLINE void allocate(struct bb_context context, struct bb_local *local) {
    *local = (struct bb_local){bb_take_free_cell(context.thread), FULL_WEIGHT - 1};
    local->object->count = FULL_WEIGHT;
}

static const struct bb_fast_paths paths = {
    .store = store,
    .copy = copy,
    .allocate = allocate,
    .acquire = acquire,
    .duplicate = duplicate,
    .revive = revive,
    .release = release,
    .is_unique = is_unique,
    .packs_tags = true,
};

static const struct bb_counting counting = {.read = bb_read_count_word,
                                            .write = bb_write_count_word,
                                            .counts_locals = true,
                                            .weighted = true};

BB_DEFINE_BARRIER(rc_weighted, paths, BB_USES_ATOMICS | BB_BUFFERS_CANDIDATES,
                  .name = "rc-weighted", .family = "counting",
                  .summary = "a copy halves a reference's weight and leaves the object alone",
                  .invariant = "each count equals the total weight of the references to its object",
                  .high_tag_bits = 64 - BB_PACKED_TAG_SHIFT, .counting = &counting,
                  .collectors = {&bb_immediate_collector});
