/* Allocation, for the workloads that allocate. All their objects are cells of one size, a power of
 * two. Each thread has old cells on a free list. Unless its barrier counts references in place, it
 * also has a nursery, and allocates there by bumping a pointer. */
#ifndef BB_RUNTIME_HEAP_CELLS_H
#define BB_RUNTIME_HEAP_CELLS_H

#include "runtime/heap/object_list.h"
#include "runtime/runtime.h"

/* A cell's words of data, after its slots. Only the first is required. */
struct bb_cell_data {
    uint64_t serial; /* never used twice; zero once the object is dead */
    union {
        uint64_t key;
        struct bb_object *weak_target;
    };
    uint64_t weak_serial;
};

/* The top bits of a serial number are its thread's index. */
enum {
    BB_SERIAL_THREAD_SHIFT = 54
};

/* Per thread. */
struct bb_cell_plan {
    struct bb_shape shape;
    size_t live;                 /* the most that are ever reachable */
    size_t per_epoch;            /* the most that one epoch allocates */
    size_t stores_per_operation; /* at most, over an epoch */
    bool has_weak_references;
};

struct bb_cell_space {
    char *old_begin;
    char *old_end;
    char *nursery_begin;
    char *nursery_end;
    /* Freed by a collector: first a bit for each, then a list that waits for bb_cells_hand_back. */
    uint64_t *freed_bits;
    size_t ungathered_count;
    struct bb_object *returned;
    struct bb_object *returned_last;
    size_t returned_count; /* gathered or not */
};

struct bb_cells {
    struct bb_cell_plan plan;
    size_t cell_bytes;
    struct bb_object_list traced;
    struct bb_object_list promoted;
    uint64_t freed;                /* by collectors; each thread counts its own */
    bool sweeping_leaks;           /* what is freed meanwhile does not count as freed */
    struct bb_cell_space spaces[]; /* by thread */
};

/* For the workload, once for each thread, with the same plan. */
bool bb_cells_claim(struct bb_runtime *runtime, struct bb_cell_plan plan, unsigned thread);

/* The most that one thread's cells need, old and nursery together. */
size_t bb_cells_bytes(struct bb_cell_plan plan, bool concurrent);

/* For the runtime, once the threads exist. */
bool bb_cells_start(struct bb_runtime *runtime);

/* Whether some thread might run out in the next epoch. */
bool bb_cells_are_short(const struct bb_runtime *runtime);

/* For a collector. The cell reaches its thread's free list at the next bb_cells_hand_back, which
 * needs a safepoint. */
void bb_cells_free(struct bb_runtime *runtime, struct bb_object *object);
void bb_cells_hand_back(struct bb_runtime *runtime);

/* The first half of handing back, which needs no safepoint. It links the freed cells in address
 * order: in order of death, allocation would soon miss the cache at every cell. */
void bb_cells_gather(struct bb_runtime *runtime);

/* Objects freed so far, by anyone but the sweeper of leaks. */
uint64_t bb_cells_freed(const struct bb_runtime *runtime);

__attribute__((noreturn)) void bb_cells_exhausted(void);

BB_INLINE struct bb_cell_data *bb_cell_data(struct bb_object *object) {
    return (struct bb_cell_data *)bb_slot_at(object, object->slot_count, false);
}

/* A weak reference is an address and a serial number. A cell stays a cell when it is freed, so the
 * address is always safe to read, and no collector has to clear anything. */
BB_INLINE struct bb_object *bb_weak_target(struct bb_object *holder) {
    const struct bb_cell_data *data = bb_cell_data(holder);
    return data->weak_target && bb_cell_data(data->weak_target)->serial == data->weak_serial
               ? data->weak_target
               : NULL;
}

BB_INLINE void bb_store_weak(struct bb_thread *thread, struct bb_object *holder,
                             struct bb_object *target) {
    uintptr_t young_base = thread->constants.young_base;
    if (BB_UNLIKELY((uintptr_t)target >= young_base && (uintptr_t)holder < young_base)) {
        thread->stored_old_to_young_weak = true;
    }
    bb_cell_data(holder)->weak_target = target;
    bb_cell_data(holder)->weak_serial = target ? bb_cell_data(target)->serial : 0;
}

/* Its slots are null. */
BB_INLINE struct bb_object *bb_take_free_cell(struct bb_thread *thread) {
    struct bb_object *object = thread->free_cells;
    if (BB_UNLIKELY(!object)) {
        bb_cells_exhausted();
    }
    thread->free_cells = object->next;
    thread->free_cell_count--;
    object->flags &= (uint16_t)~BB_OBJECT_FREE;
    object->count = 0;
    return object;
}

BB_INLINE struct bb_object *bb_take_nursery_cell(struct bb_thread *thread) {
    char *cell = thread->nursery_cursor;
    if (BB_UNLIKELY(cell == thread->nursery_end)) {
        bb_cells_exhausted();
    }
    thread->nursery_cursor = cell + thread->cell_bytes;
    return (struct bb_object *)cell;
}

/* For a mutator, which has made the slots null. */
BB_INLINE void bb_free_cell(struct bb_thread *thread, struct bb_object *object) {
    bb_cell_data(object)->serial = 0;
    object->flags |= BB_OBJECT_FREE;
    object->next = thread->free_cells;
    thread->free_cells = object;
    thread->free_cell_count++;
    thread->objects_freed++;
}

#endif
