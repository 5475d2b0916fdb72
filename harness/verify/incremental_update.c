#include "harness/verify/incremental_update.h"

#include "harness/verify/story.h"
#include "runtime/heap/heap.h"
#include "runtime/runtime.h"

#include <barrierbench/marker.h>

struct bb_text bb_check_incremental_update(const struct bb_runtime *runtime) {
    const struct bb_heap *heap = &runtime->heap;
    const struct bb_marker *marker = runtime->marker;
    for (size_t index = 0; index < (size_t)runtime->settings.threads * BB_LOCALS; index++) {
        const struct bb_object *object = bb_runtime_local(runtime, index)->object;
        if (object && !bb_marker_is_marked(marker, object)) {
            return bb_format("%s: a local holds it, but it is not marked",
                             bb_object_name(heap, object).chars);
        }
    }
    for (struct bb_object *object = NULL; (object = bb_heap_object_after(heap, object));) {
        bool is_marked = bb_marker_is_marked(marker, object);
        if (!is_marked && bb_heap_region(heap, object)->pinned) {
            return bb_format("%s: it is a root, but is not marked",
                             bb_object_name(heap, object).chars);
        }
        for (size_t index = 0; is_marked && index < bb_slot_count(object); index++) {
            const struct bb_object *target =
                bb_heap_load(heap, bb_slot_at(object, index, heap->format.narrow));
            if (target && !bb_marker_is_marked(marker, target)) {
                return bb_format("%s: it is marked, but slot %zu points to an unmarked object, %s",
                                 bb_object_name(heap, object).chars, index,
                                 bb_object_name(heap, target).chars);
            }
        }
    }
    return (struct bb_text){""};
}
