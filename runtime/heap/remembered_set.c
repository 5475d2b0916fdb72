#include "runtime/heap/remembered_set.h"

#include "runtime/heap/heap.h"

bool bb_remembered_set_create(struct bb_runtime *runtime, bool cross_region) {
    struct bb_remembered_set *set = runtime->remembered = bb_runtime_allocate(runtime, sizeof *set);
    if (!set) {
        return false;
    }
    set->cross_region = cross_region;
    uint8_t slot_shift = (uint8_t)__builtin_ctzl(bb_slot_bytes(runtime->settings.narrow));
    return bb_side_table_create(&set->slots, &runtime->heap,
                                (struct bb_table_shape){slot_shift, 1, 0});
}

BB_INLINE bool remember(const struct bb_heap *heap, const struct bb_remembered_set *set,
                        struct bb_slot *first, const struct bb_slot *end) {
    struct bb_side_table bitmap = {set->slots.biased_base, {set->slots.shape.granule_shift, 1, 0}};
    uintptr_t younger =
        (uintptr_t)((char *)first < heap->middle_base ? heap->middle_base : heap->young_base);
    bool found_younger = false;
    for (struct bb_slot *slot = first; (uintptr_t)slot < (uintptr_t)end;
         slot = bb_slot_after(slot, 1, heap->format.narrow)) {
        uintptr_t target = (uintptr_t)bb_heap_load(heap, slot);
        bool interesting = target >= younger || (set->cross_region && target &&
                                                 ((uintptr_t)slot ^ target) >> heap->region_shift);
        if (interesting && bb_side_table_is(bitmap, slot, 0)) {
            bb_side_table_set(bitmap, slot, 1);
        }
        found_younger |= target >= younger;
    }
    return found_younger;
}

bool bb_remember_slots(struct bb_runtime *runtime, struct bb_slot *first, size_t count) {
    const struct bb_heap *heap = &runtime->heap;
    return runtime->remembered && !bb_heap_is_young(heap, first) &&
           remember(heap, runtime->remembered, first,
                    bb_slot_after(first, count, heap->format.narrow));
}

bool bb_remember_range(struct bb_runtime *runtime, const char *from, const char *to,
                       bool imprecise) {
    const struct bb_heap *heap = &runtime->heap;
    from = from > heap->base ? from : heap->base;
    to = to < heap->young_base ? to : heap->young_base;
    if (!runtime->remembered || from >= to) {
        return false;
    }
    bool found_younger = false;
    struct bb_object *object = bb_heap_object_at(heap, from);
    for (object = object ? object : bb_heap_next_object(heap, from, to); object;
         object = bb_heap_next_object(heap, object + 1, to)) {
        uintptr_t first = (uintptr_t)bb_slot_at(object, 0, false);
        uintptr_t end = (uintptr_t)bb_slot_at(object, bb_slot_count(object), heap->format.narrow);
        if (!imprecise || (object->flags & BB_OBJECT_ARRAY)) {
            first = bb_max(first, (uintptr_t)from);
            end = bb_min(end, (uintptr_t)to);
        } else if ((char *)object < from) {
            continue;
        }
        found_younger |=
            remember(heap, runtime->remembered, (struct bb_slot *)first, (struct bb_slot *)end);
    }
    return found_younger;
}
