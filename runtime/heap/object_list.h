/* A collector's work list. No object is on one twice, so the heap's capacity bounds it. */
#ifndef BB_RUNTIME_HEAP_OBJECT_LIST_H
#define BB_RUNTIME_HEAP_OBJECT_LIST_H

#include "runtime/heap/heap.h"

struct bb_object_list {
    struct bb_object **objects;
    size_t count;
};

/* Backs only the first `usual_count` entries in advance. */
static inline bool bb_object_list_init(struct bb_object_list *list, const struct bb_heap *heap,
                                       size_t usual_count) {
    size_t capacity = bb_heap_object_capacity(heap);
    *list = (struct bb_object_list){bb_pages_reserve(heap->pages, capacity * sizeof(void *), 1), 0};
    if (list->objects) {
        bb_pages_commit(heap->pages, list->objects, bb_min(usual_count, capacity) * sizeof(void *),
                        0);
    }
    return list->objects;
}

/* Sets the flag and lists the object, unless it has the flag already. */
BB_INLINE bool bb_object_list_add_once(struct bb_object_list *list, struct bb_object *object,
                                       enum bb_object_flag flag) {
    if (object->flags & flag) {
        return false;
    }
    object->flags |= flag;
    list->objects[list->count++] = object;
    return true;
}

#endif
