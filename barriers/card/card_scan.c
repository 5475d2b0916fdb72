#include "barriers/card/card_table.h"

bool bb_card_scan(struct bb_runtime *runtime, struct bb_side_table table, const uint8_t *card,
                  bool imprecise) {
    bool narrow = runtime->settings.narrow;
    char *from = bb_side_table_address(table, card);
    char *to = bb_side_table_address(table, card + 1);
    const struct bb_region *region = bb_heap_region(&runtime->heap, from);
    bool whole_objects = imprecise && !(region->shape.flags & BB_OBJECT_ARRAY);
    size_t slots_bytes = region->shape.slot_count * bb_slot_bytes(narrow);

    size_t offset_bytes = (size_t)(from - region->bottom);
    char *object = whole_objects ? region->bottom + bb_round_up(offset_bytes, region->object_bytes)
                                 : from - offset_bytes % region->object_bytes;
    bool found_young = false;
    /* Up to the region's end, not its moving top: slots not yet allocated are null. */
    for (; object < to && object < region->end; object += region->object_bytes) {
        uintptr_t first = (uintptr_t)bb_slot_at((struct bb_object *)object, 0, narrow);
        uintptr_t end = first + slots_bytes;
        if (!whole_objects) {
            first = bb_max(first, (uintptr_t)from);
            end = bb_min(end, (uintptr_t)to);
        }
        if (first < end) {
            found_young |= bb_remembered_set_scan(runtime->remembered, (struct bb_slot *)first,
                                                  (end - first) / bb_slot_bytes(narrow));
        }
    }
    return found_young;
}
