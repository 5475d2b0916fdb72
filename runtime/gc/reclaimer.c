#include "runtime/gc/reclaimer.h"

#include "runtime/gc/tracer.h"

uint64_t bb_read_count_word(const struct bb_object *object) {
    return object->count;
}

void bb_write_count_word(struct bb_object *object, uint64_t count) {
    object->count = count;
}

struct bb_reclaimer *bb_reclaimer_create(struct bb_runtime *runtime) {
    const struct bb_heap *heap = &runtime->heap;
    size_t list_count = runtime->settings.threads + 1;
    struct bb_reclaimer *reclaimer = bb_runtime_allocate(
        runtime, sizeof(struct bb_reclamation) + list_count * sizeof(struct bb_candidate_list));
    if (!reclaimer) {
        return NULL;
    }
    reclaimer->runtime = runtime;
    reclaimer->counting = runtime->barrier->counting;
    reclaimer->buffers_candidates = runtime->settings.cycles >= BB_CYCLES_TRIAL;
    size_t usual_count = runtime->settings.epoch_operations;
    size_t usual_zeros =
        reclaimer->counting->counts_locals ? 0 : usual_count * runtime->settings.threads;
    bool ready =
        bb_object_list_init(&bb_reclamation_of(reclaimer)->zero_table, heap, usual_zeros) &&
        bb_object_list_init(&bb_reclamation_of(reclaimer)->protected, heap, BB_LOCALS);
    for (size_t index = 0; ready && reclaimer->buffers_candidates && index < list_count; index++) {
        ready = bb_object_list_init(&bb_reclamation_of(reclaimer)->candidates[index].list, heap,
                                    usual_count);
    }
    if (!ready || (reclaimer->buffers_candidates && !bb_trial_deletion_init(reclaimer))) {
        return NULL;
    }
    for (struct bb_object *root = NULL; (root = bb_heap_pinned_after(heap, root));) {
        reclaimer->counting->write(root, 1);
    }
    runtime->reclaimer = reclaimer;
    return reclaimer;
}

/* The flag outlives the object, so a cell is in the buffers once however often it is reused. */
void bb_buffer_candidate(struct bb_thread *thread, struct bb_object *object) {
    struct bb_object_list *list =
        &bb_reclamation_of(thread->runtime->reclaimer)->candidates[thread->index].list;
    bb_tally_event(&thread->tally, BB_SLOW_PATHS, 1);
    bb_tally_exit(&thread->tally, "candidate-buffered");
    if (thread->runtime->barrier->traits & BB_THREAD_CONFINED) {
        bb_object_list_add_once(list, object, BB_OBJECT_CANDIDATE);
        return;
    }
    bb_tally_event(&thread->tally, BB_ATOMICS, 1);
    if (!(__atomic_fetch_or(&object->flags, BB_OBJECT_CANDIDATE, __ATOMIC_RELAXED) &
          BB_OBJECT_CANDIDATE)) {
        list->objects[list->count++] = object;
    }
}

static void add_candidate(struct bb_reclaimer *reclaimer, struct bb_object *object) {
    if (reclaimer->buffers_candidates) {
        bb_object_list_add_once(
            &bb_reclamation_of(reclaimer)->candidates[reclaimer->runtime->settings.threads].list,
            object, BB_OBJECT_CANDIDATE);
    }
}

static bool may_change(struct bb_reclaimer *reclaimer, const struct bb_object *object) {
    uint64_t stuck_count = reclaimer->counting->stuck_count;
    if (!object || (stuck_count && object->count == stuck_count)) {
        return false;
    }
    bb_tally_event(&reclaimer->runtime->collector_tally, BB_COUNT_UPDATES, 1);
    return true;
}

/* An increment shows that its object was alive, and so withdraws it if it is an aged candidate. */
void bb_reclaimer_increment(struct bb_reclaimer *reclaimer, struct bb_object *object) {
    if (may_change(reclaimer, object)) {
        object->count++;
        object->flags &= (uint16_t)~BB_OBJECT_AGED;
    }
}

void bb_reclaimer_decrement(struct bb_reclaimer *reclaimer, struct bb_object *object) {
    if (!may_change(reclaimer, object)) {
        return;
    }
    if (--object->count == 0) {
        bb_reclaimer_suspect(reclaimer, object);
    } else {
        add_candidate(reclaimer, object);
    }
}

void bb_reclaimer_suspect(struct bb_reclaimer *reclaimer, struct bb_object *object) {
    bb_object_list_add_once(&bb_reclamation_of(reclaimer)->zero_table, object,
                            BB_OBJECT_IN_ZERO_TABLE);
}

void bb_reclaimer_protect(struct bb_reclaimer *reclaimer, struct bb_object *object) {
    if (object) {
        bb_object_list_add_once(&bb_reclamation_of(reclaimer)->protected, object,
                                BB_OBJECT_PROTECTED);
    }
}

void bb_reclaimer_protect_locals(struct bb_reclaimer *reclaimer) {
    for (size_t index = 0; index < (size_t)reclaimer->runtime->settings.threads * BB_LOCALS;
         index++) {
        bb_reclaimer_protect(reclaimer, bb_runtime_local(reclaimer->runtime, index)->object);
    }
}

bool bb_reclaim(struct bb_reclaimer *reclaimer, size_t object_limit) {
    struct bb_object_list *table = &bb_reclamation_of(reclaimer)->zero_table;
    for (; table->count > 0 && object_limit > 0; object_limit--) {
        struct bb_object *object = table->objects[--table->count];
        object->flags &= (uint16_t)~BB_OBJECT_IN_ZERO_TABLE;
        reclaimer->objects_visited++;
        if (object->count > 0) {
            /* Dropping an uncounted local decrements nothing, yet can leave a cycle behind. */
            add_candidate(reclaimer, object);
        } else if (!(object->flags & (BB_OBJECT_PROTECTED | BB_OBJECT_PINNED | BB_OBJECT_FREE))) {
            /* Only a broken barrier brings a pinned or free object here, and `verify` says so. */
            for (size_t index = 0; index < object->slot_count; index++) {
                bb_reclaimer_decrement(reclaimer,
                                       bb_counted_child(reclaimer, object, index).object);
            }
            bb_cells_free(reclaimer->runtime, object);
        }
    }
    return table->count == 0;
}

void bb_reclaimer_finish(struct bb_reclaimer *reclaimer) {
    while (bb_reclamation_of(reclaimer)->protected.count > 0) {
        struct bb_object *object =
            bb_reclamation_of(reclaimer)
                ->protected.objects[--bb_reclamation_of(reclaimer)->protected.count];
        object->flags &= (uint16_t)~BB_OBJECT_PROTECTED;
        bb_reclaimer_suspect(reclaimer, object);
    }
}

bool bb_reclaimer_wants_trace(const struct bb_reclaimer *reclaimer, bool thorough) {
    const struct bb_runtime *runtime = reclaimer->runtime;
    return runtime->cells &&
           (runtime->cells->sweeping_leaks || (runtime->settings.cycles == BB_CYCLES_TRACE &&
                                               (thorough || bb_cells_are_short(runtime))));
}

static void recount(struct bb_reclaimer *reclaimer, struct bb_local reference) {
    const struct bb_counting *counting = reclaimer->counting;
    if (reference.object) {
        uint64_t count =
            counting->read(reference.object) + 1 + (counting->weighted ? reference.tag : 0);
        counting->write(reference.object,
                        counting->stuck_count ? bb_min(count, counting->stuck_count) : count);
        bb_tally_event(&reclaimer->runtime->collector_tally, BB_COUNT_UPDATES,
                       !reclaimer->runtime->cells->sweeping_leaks);
    }
}

void bb_reclaimer_trace(struct bb_reclaimer *reclaimer) {
    struct bb_runtime *runtime = reclaimer->runtime;
    const struct bb_object_list *live = &runtime->cells->traced;
    bb_trace(runtime);
    bb_sweep_cells(runtime);
    for (size_t next = 0; next < live->count; next++) {
        reclaimer->counting->write(live->objects[next],
                                   (live->objects[next]->flags & BB_OBJECT_PINNED) != 0);
    }
    for (size_t next = 0; next < live->count; next++) {
        for (size_t index = 0; index < bb_slot_count(live->objects[next]); index++) {
            recount(reclaimer, bb_counted_child(reclaimer, live->objects[next], index));
        }
    }
    for (size_t index = 0; reclaimer->counting->counts_locals &&
                           index < (size_t)runtime->settings.threads * BB_LOCALS;
         index++) {
        recount(reclaimer, *bb_runtime_local(runtime, index));
    }
    bb_forget_trace(runtime);
}

void bb_reclaimer_end_epoch(void *state, bool thorough) {
    struct bb_reclaimer *reclaimer = state;
    bb_reclaim(reclaimer, SIZE_MAX);
    bb_delete_by_trial(reclaimer, SIZE_MAX);
    bb_reclaimer_finish(reclaimer);
    bb_cells_hand_back(reclaimer->runtime);
    if (bb_reclaimer_wants_trace(reclaimer, thorough)) {
        bb_reclaimer_trace(reclaimer);
    }
}
