/* Bacon and Rajan's cycle collection (2001): subtract the references that the candidates' subgraph
 * makes to itself; whatever no outside reference then leads to is garbage.
 *
 * The subtraction works on a copy of each count, and slots are read through the reclaimer's view.
 * On a sliding view it can therefore run beside the mutators, as in Paz et al. (2007): the view
 * and its counts stand still, and garbage in it stays garbage. Pinned objects are never entered.
 *
 * There a candidate also ages: it is traced only if the next collection neither frees it nor
 * changes its count. That loses no garbage. A collection increments before it decrements, and each
 * cycle that has died since the last one gets a candidate from a decrement or from a local that let
 * go. */
#include "runtime/gc/reclaimer.h"

/* Eight table bytes for the smallest cell. */
static const struct bb_table_shape outside_count_shape = {.granule_shift = 2, .bits = 8};

static bool ages_candidates(const struct bb_reclaimer *reclaimer) {
    return reclaimer->runtime->settings.cycles == BB_CYCLES_CONCURRENT;
}

bool bb_trial_deletion_init(struct bb_reclaimer *reclaimer) {
    struct bb_runtime *runtime = reclaimer->runtime;
    struct bb_trial_deletion *deletion = &bb_reclamation_of(reclaimer)->deletion;
    size_t usual_count = bb_runtime_epoch_operations(runtime);
    return bb_object_list_init(&deletion->aged, &runtime->heap,
                               ages_candidates(reclaimer) ? usual_count : 0) &&
           (!runtime->cells ||
            (bb_side_table_create(&deletion->outside_counts, &runtime->heap, outside_count_shape) &&
             bb_object_list_init(&deletion->grey, &runtime->heap, usual_count) &&
             bb_object_list_init(&deletion->rescued, &runtime->heap, usual_count)));
}

static uint64_t *outside_count(struct bb_reclaimer *reclaimer, const struct bb_object *object) {
    return (uint64_t *)bb_side_table_byte(bb_reclamation_of(reclaimer)->deletion.outside_counts,
                                          object);
}

static bool is_grey(const struct bb_object *object) {
    return object && (object->flags & BB_OBJECT_GREY);
}

/* False for an object that takes no part. */
static bool paint_grey(struct bb_reclaimer *reclaimer, struct bb_object *object) {
    if (!object || (object->flags & (BB_OBJECT_PINNED | BB_OBJECT_FREE))) {
        return false;
    }
    if (bb_object_list_add_once(&bb_reclamation_of(reclaimer)->deletion.grey, object,
                                BB_OBJECT_GREY)) {
        *outside_count(reclaimer, object) =
            reclaimer->counting->read(object) + ((object->flags & BB_OBJECT_PROTECTED) != 0);
    }
    return true;
}

/* Empties the buffers. */
static void take_candidates(struct bb_reclaimer *reclaimer,
                            void (*take)(struct bb_reclaimer *, struct bb_object *)) {
    for (unsigned index = 0; index <= reclaimer->runtime->settings.threads; index++) {
        struct bb_object_list *list = &bb_reclamation_of(reclaimer)->candidates[index].list;
        reclaimer->objects_visited += list->count;
        while (list->count > 0) {
            struct bb_object *object = list->objects[--list->count];
            object->flags &= (uint16_t)~BB_OBJECT_CANDIDATE;
            take(reclaimer, object);
        }
    }
}

static void seed_with(struct bb_reclaimer *reclaimer, struct bb_object *object) {
    paint_grey(reclaimer, object);
}

/* One that is in the buffers again has had a decrement since, and starts to age afresh. */
static void seed_with_aged(struct bb_reclaimer *reclaimer) {
    struct bb_object_list *aged = &bb_reclamation_of(reclaimer)->deletion.aged;
    reclaimer->objects_visited += aged->count;
    while (aged->count > 0) {
        struct bb_object *object = aged->objects[--aged->count];
        if ((object->flags & (BB_OBJECT_AGED | BB_OBJECT_CANDIDATE)) == BB_OBJECT_AGED) {
            paint_grey(reclaimer, object);
        }
        object->flags &= (uint16_t)~BB_OBJECT_AGED;
    }
}

/* After this collection's last free, since a freed cell is a new object by the next one. */
static void let_age(struct bb_reclaimer *reclaimer, struct bb_object *object) {
    struct bb_object_list *aged = &bb_reclamation_of(reclaimer)->deletion.aged;
    if (!(object->flags & BB_OBJECT_FREE)) {
        object->flags |= BB_OBJECT_AGED;
        aged->objects[aged->count++] = object;
    }
}

static void subtract_children(struct bb_reclaimer *reclaimer, struct bb_object *object) {
    for (size_t index = 0; index < object->slot_count; index++) {
        struct bb_local child = bb_counted_child(reclaimer, object, index);
        if (paint_grey(reclaimer, child.object)) {
            *outside_count(reclaimer, child.object) -= child.tag + 1;
        }
    }
}

static void rescue(struct bb_object_list *rescued, struct bb_object *object) {
    if (is_grey(object)) {
        object->flags &= (uint16_t)~BB_OBJECT_GREY;
        rescued->objects[rescued->count++] = object;
    }
}

static void rescue_if_held(struct bb_reclaimer *reclaimer, struct bb_object *object) {
    struct bb_object_list *rescued = &bb_reclamation_of(reclaimer)->deletion.rescued;
    if (*outside_count(reclaimer, object) > 0) {
        rescue(rescued, object);
    }
    while (rescued->count > 0) {
        struct bb_object *live = rescued->objects[--rescued->count];
        for (size_t index = 0; index < live->slot_count; index++) {
            rescue(rescued, bb_counted_child(reclaimer, live, index).object);
        }
    }
}

/* A live child keeps a count, or is protected, since something outside the garbage holds it. */
static void unlink_if_garbage(struct bb_reclaimer *reclaimer, struct bb_object *object) {
    const struct bb_counting *counting = reclaimer->counting;
    for (size_t index = 0; is_grey(object) && index < object->slot_count; index++) {
        struct bb_local child = bb_counted_child(reclaimer, object, index);
        if (child.object && !is_grey(child.object)) {
            counting->write(child.object, counting->read(child.object) - (child.tag + 1));
            bb_tally_event(&reclaimer->runtime->collector_tally, BB_COUNT_UPDATES, 1);
        }
    }
}

static void free_if_garbage(struct bb_reclaimer *reclaimer, struct bb_object *object) {
    if (is_grey(object)) {
        object->flags &= (uint16_t)~BB_OBJECT_GREY;
        bb_cells_free(reclaimer->runtime, object);
    }
}

bool bb_delete_by_trial(struct bb_reclaimer *reclaimer, size_t object_limit) {
    static void (*const steps[])(struct bb_reclaimer *, struct bb_object *) = {
        [BB_DELETION_SUBTRACTING] = subtract_children,
        [BB_DELETION_RESCUING] = rescue_if_held,
        [BB_DELETION_UNLINKING] = unlink_if_garbage,
        [BB_DELETION_FREEING] = free_if_garbage,
    };
    struct bb_trial_deletion *deletion = &bb_reclamation_of(reclaimer)->deletion;
    if (!reclaimer->buffers_candidates) {
        return true;
    }
    if (deletion->phase == BB_DELETION_SEEDING) {
        if (ages_candidates(reclaimer)) {
            seed_with_aged(reclaimer);
        } else {
            take_candidates(reclaimer, seed_with);
        }
        deletion->phase = BB_DELETION_SUBTRACTING;
    }
    for (; object_limit > 0; object_limit--) {
        if (deletion->cursor < deletion->grey.count) {
            steps[deletion->phase](reclaimer, deletion->grey.objects[deletion->cursor++]);
            reclaimer->objects_visited++;
            continue;
        }
        deletion->cursor = 0;
        if (deletion->phase++ == BB_DELETION_FREEING) {
            deletion->phase = BB_DELETION_SEEDING;
            deletion->grey.count = 0;
            take_candidates(reclaimer, let_age);
            return true;
        }
    }
    return false;
}
