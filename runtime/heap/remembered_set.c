#include "runtime/heap/remembered_set.h"

bool bb_remembered_set_init(struct bb_remembered_set *set, const struct bb_heap *heap,
                            bool cross_region) {
    *set = (struct bb_remembered_set){.heap = heap, .cross_region = cross_region};
    unsigned slot_shift = (unsigned)__builtin_ctzl(bb_slot_bytes(heap->format.narrow));
    return bb_bitmap_init(&set->slots, heap, slot_shift, 0);
}

bool bb_remembered_set_scan(struct bb_remembered_set *set, struct bb_slot *first, size_t count) {
    const struct bb_heap *heap = set->heap;
    if (bb_heap_is_young(heap, first)) {
        return false;
    }
    bool found_young = false;
    for (size_t index = 0; index < count; index++) {
        struct bb_slot *slot = bb_slot_after(first, index, heap->format.narrow);
        struct bb_object *target = bb_heap_load(heap, slot);
        bool young = bb_heap_is_young(heap, target);
        bool interesting = young || (set->cross_region && target &&
                                     ((uintptr_t)slot ^ (uintptr_t)target) >> heap->region_shift);
        if (interesting && !bb_bitmap_test(set->slots, slot)) {
            bb_bitmap_set(set->slots, slot);
        }
        found_young |= young;
    }
    return found_young;
}
