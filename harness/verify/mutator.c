#include "harness/verify/mutator.h"

#include "harness/verify/kernel_calls.h"
#include "queues/queue_set.h"
#include "support/memory.h"

enum {
    ANCHOR_SLOTS = 64,
    LONG_ARRAY_SLOTS = 300,
    SHORT_YOUNG_ARRAYS = BB_SHAPES_PER_MUTATOR - 1
};

/* Four slots make 48 bytes, so some headers end one card and their fields begin the next. The long
 * arrays span several cards of any size. */
static const struct bb_claim shapes[BB_SHAPES_PER_MUTATOR] = {
    {.generation = BB_OLD, .shape = {2, 0, 0}, .object_count = 300},
    {.generation = BB_OLD, .shape = {4, 0, 0}, .object_count = 300},
    {.generation = BB_OLD, .shape = {11, BB_OBJECT_ARRAY, 0}, .object_count = 100},
    {.generation = BB_OLD, .shape = {LONG_ARRAY_SLOTS, BB_OBJECT_ARRAY, 0}, .object_count = 8},
    {.generation = BB_OLD, .shape = {3, 0, 70}, .object_count = 20},
    {.generation = BB_MIDDLE, .shape = {4, 0, 0}, .object_count = 150},
    {.generation = BB_MIDDLE, .shape = {40, BB_OBJECT_ARRAY, 0}, .object_count = 20},
    {.generation = BB_YOUNG, .shape = {2, 0, 0}, .object_count = 200},
    {.generation = BB_YOUNG, .shape = {4, 0, 0}, .object_count = 100},
    {.generation = BB_YOUNG, .shape = {24, BB_OBJECT_ARRAY, 0}, .object_count = 10},
    [SHORT_YOUNG_ARRAYS] = {.generation = BB_YOUNG,
                            .shape = {8, BB_OBJECT_ARRAY, 0},
                            .object_count = 300},
};

bool bb_mutator_claim(struct bb_mutator *mutator, struct bb_heap *heap, unsigned index) {
    struct bb_block block;
    for (size_t shape = 0; shape < BB_SHAPES_PER_MUTATOR; shape++) {
        struct bb_claim claim = shapes[shape];
        claim.owner = index;
        if (!bb_heap_claim(heap, claim, &block)) {
            return false;
        }
        mutator->nurseries[shape] = bb_heap_region(heap, block.first);
    }
    if (!bb_heap_claim(
            heap, (struct bb_claim){BB_OLD, {ANCHOR_SLOTS, BB_OBJECT_ARRAY, 0}, 1, index, true},
            &block)) {
        return false;
    }
    mutator->anchor = bb_block_object(&block, 0);
    if (!bb_heap_claim(
            heap, (struct bb_claim){BB_OLD, {BB_HAND_SLOTS, BB_OBJECT_ARRAY, 0}, 1, index, true},
            &block)) {
        return false;
    }
    mutator->hand = bb_block_object(&block, 0);

    return true;
}

static size_t below(struct bb_mutator *mutator, size_t bound) {
    return bb_random_below(&mutator->random, bound);
}

static void record(struct bb_mutator *mutator, struct bb_object *object, size_t index,
                   struct bb_object *value) {
    bb_journal_add(mutator->journal,
                   (struct bb_recorded_store){.object = object, .index = index, .value = value});
}

struct step {
    uint64_t words[BB_FIELD_STEP_WORDS];
    struct bb_stream stream;
};

static void open_step(const struct bb_mutator *mutator, struct step *step) {
    step->stream = bb_stream_over(step->words, mutator->plan->mode.narrow);
}

static void run_step(struct bb_mutator *mutator, struct step *step, enum bb_loop loop) {
    const struct bb_scenario_plan *plan = mutator->plan;
    bb_barrier_kernel(plan->barrier, plan->mode, loop)->run(mutator->thread, &step->stream, 1);
}

static void store_elements(struct bb_mutator *mutator, struct bb_object *array, size_t first,
                           struct bb_object *const values[BB_UNROLL]) {
    struct step step;
    open_step(mutator, &step);
    bb_stream_append(&step.stream, array);
    bb_stream_append_number(&step.stream, first);
    for (size_t lane = 0; lane < BB_UNROLL; lane++) {
        bb_stream_append(&step.stream, values[lane]);
        record(mutator, array, first + lane, values[lane]);
    }
    run_step(mutator, &step, BB_LOOP_ARRAY);
}

static struct bb_object *pick_value(struct bb_mutator *mutator) {
    return bb_random_one_in(&mutator->random, 5) ? NULL
                                                 : mutator->held[below(mutator, BB_HAND_SLOTS)];
}

/* An array from the hand, or an object that is no array; null if the hand has none. */
static struct bb_object *pick_holder(struct bb_mutator *mutator, bool array) {
    size_t start = below(mutator, BB_HAND_SLOTS);
    for (size_t offset = 0; offset < BB_HAND_SLOTS; offset++) {
        struct bb_object *object = mutator->held[(start + offset) % BB_HAND_SLOTS];
        if (object && (object->flags & BB_OBJECT_ARRAY) == (array ? BB_OBJECT_ARRAY : 0)) {
            return object;
        }
    }
    return NULL;
}

static struct bb_object *pick_array(struct bb_mutator *mutator) {
    struct bb_object *array =
        bb_random_one_in(&mutator->random, 6) ? NULL : pick_holder(mutator, true);
    return array ? array : mutator->anchor;
}

static void store_fields(struct bb_mutator *mutator) {
    struct step step;
    open_step(mutator, &step);
    for (size_t lane = 0; lane < BB_UNROLL; lane++) {
        struct bb_object *object = pick_holder(mutator, false);
        struct bb_object *value = pick_value(mutator);
        if (!object) {
            return;
        }
        bb_stream_append(&step.stream, object);
        bb_stream_append(&step.stream, value);
        record(mutator, object, 0, value);
    }
    run_step(mutator, &step, BB_LOOP_FIELD);
}

static void store_to_array(struct bb_mutator *mutator) {
    struct bb_object *array = pick_array(mutator);
    struct bb_object *values[BB_UNROLL];
    for (size_t lane = 0; lane < BB_UNROLL; lane++) {
        values[lane] = pick_value(mutator);
    }
    store_elements(mutator, array, below(mutator, array->slot_count - BB_UNROLL + 1U), values);
}

static void copy_from_hand(struct bb_mutator *mutator) {
    struct bb_object *array = pick_array(mutator);
    size_t longest =
        bb_min(array->slot_count, bb_random_one_in(&mutator->random, 2) ? 3 : BB_HAND_SLOTS);
    size_t count = 1 + below(mutator, longest);
    size_t to = below(mutator, array->slot_count - count + 1);
    size_t from = below(mutator, BB_HAND_SLOTS - count + 1);
    struct step step;
    open_step(mutator, &step);
    bb_stream_append(&step.stream, array);
    bb_stream_append_number(&step.stream, to);
    bb_stream_append(&step.stream, mutator->hand);
    bb_stream_append_number(&step.stream, from);
    bb_stream_append_number(&step.stream, count);
    for (size_t index = 0; index < count; index++) {
        record(mutator, array, to + index, mutator->held[from + index]);
    }
    run_step(mutator, &step, BB_LOOP_COPY);
}

/* Null once that shape is used up. */
static struct bb_object *allocate(struct bb_mutator *mutator) {
    return bb_heap_allocate(&mutator->thread->runtime->heap,
                            mutator->nurseries[below(mutator, BB_SHAPES_PER_MUTATOR)]);
}

static void allocate_into_hand(struct bb_mutator *mutator) {
    size_t first = below(mutator, BB_HAND_SLOTS - BB_UNROLL + 1);
    for (size_t lane = 0; lane < BB_UNROLL; lane++) {
        mutator->held[first + lane] = allocate(mutator);
    }
    store_elements(mutator, mutator->hand, first, mutator->held + first);
}

static void append_access(const struct bb_mutator *mutator, struct bb_stream *stream,
                          enum bb_access_kind kind, struct bb_object *object, size_t index,
                          struct bb_object *value) {
    const struct bb_heap *heap = &mutator->thread->runtime->heap;
    *(struct bb_access *)stream->end = (struct bb_access){
        kind, bb_access_operand(heap, object), (uint32_t)index, bb_access_operand(heap, value)};
    stream->end += sizeof(struct bb_access);
}

/* To any slot of the object, of any value. */
static void append_store(struct bb_mutator *mutator, struct bb_stream *stream,
                         enum bb_access_kind kind, struct bb_object *object) {
    size_t index = below(mutator, object->slot_count);
    struct bb_object *value = pick_value(mutator);
    append_access(mutator, stream, kind, object, index, value);
    record(mutator, object, index, value);
}

/* Through the general loop: makes an object, takes it into the hand by compare-and-set, tries that
 * again in vain, and then loads, stores and exchanges. */
static void mix_accesses(struct bb_mutator *mutator) {
    struct bb_access accesses[12];
    struct bb_stream stream = bb_stream_over(accesses, false);
    struct bb_object *fresh = allocate(mutator);
    size_t operations = 3;
    if (fresh && bb_heap_is_young(&mutator->thread->runtime->heap, fresh)) {
        append_access(mutator, &stream, BB_ACCESS_ALLOCATE, fresh, fresh->slot_count, NULL);
        append_store(mutator, &stream, BB_ACCESS_INITIALISE, fresh);
        operations += 2;
    }
    if (fresh) {
        size_t place = below(mutator, BB_HAND_SLOTS);
        for (size_t attempt = 0; attempt < 2; attempt++, operations++) {
            append_access(mutator, &stream, BB_ACCESS_ATOMIC, mutator->hand, place,
                          attempt ? NULL : fresh);
            append_access(mutator, &stream, BB_ACCESS_ATOMIC, NULL, false, mutator->held[place]);
        }
        record(mutator, mutator->hand, place, fresh);
        mutator->held[place] = fresh;
    }
    struct bb_object *object = pick_holder(mutator, false);
    struct bb_object *array = pick_array(mutator);
    if (object) {
        append_store(mutator, &stream, BB_ACCESS_FIELD_STORE, object);
        operations++;
    }
    append_access(mutator, &stream, BB_ACCESS_LOAD, array, below(mutator, array->slot_count), NULL);
    append_store(mutator, &stream, BB_ACCESS_ELEMENT_STORE, array);
    append_store(mutator, &stream, BB_ACCESS_ATOMIC, object ? object : array);
    append_access(mutator, &stream, BB_ACCESS_ATOMIC, NULL, true, NULL);
    const struct bb_scenario_plan *plan = mutator->plan;
    bb_barrier_kernel(plan->barrier, plan->mode, BB_LOOP_ACCESSES)
        ->run(mutator->thread, &stream, operations);
}

static void store_literal_null(struct bb_mutator *mutator) {
    struct bb_mode mode = mutator->plan->mode;
    bool is_element = bb_random_one_in(&mutator->random, 2);
    struct bb_object *holder = is_element ? pick_array(mutator) : pick_holder(mutator, false);
    if (holder) {
        size_t index = below(mutator, holder->slot_count);
        record(mutator, holder, index, NULL);
        bb_run_compiled_store(mutator->thread, mode,
                              (struct bb_write){.object = holder,
                                                .slot = bb_slot_at(holder, index, mode.narrow),
                                                .element = is_element,
                                                .is_literal_null = true});
    }
}

/* An insertion barrier shades all that enters the hand, so only an object that never does can show
 * that it missed a store. This makes one, and stores, exchanges or copies it from a register. */
static void hide_fresh_object(struct bb_mutator *mutator) {
    const struct bb_heap *heap = &mutator->thread->runtime->heap;
    struct bb_access accesses[4];
    struct bb_stream stream = bb_stream_over(accesses, false);
    bool copies = bb_random_one_in(&mutator->random, 2);
    bool is_element = copies || bb_random_one_in(&mutator->random, 2);
    struct bb_object *holder = is_element ? pick_array(mutator) : pick_holder(mutator, false);
    struct bb_object *fresh = holder ? allocate(mutator) : NULL;
    struct bb_object *source =
        fresh && copies ? bb_heap_allocate(heap, mutator->nurseries[SHORT_YOUNG_ARRAYS]) : NULL;
    if (!fresh || (copies && !source)) {
        return;
    }
    size_t index = below(mutator, holder->slot_count);
    if (copies) {
        append_access(mutator, &stream, BB_ACCESS_ALLOCATE, source, source->slot_count, NULL);
        append_access(mutator, &stream, BB_ACCESS_INITIALISE, source, 0, fresh);
        record(mutator, source, 0, fresh);
        append_access(mutator, &stream, BB_ACCESS_COPY, holder, index, NULL);
        accesses[2].value = 1;
        append_access(mutator, &stream, BB_ACCESS_COPY, source, 0, NULL);
    } else if (bb_random_one_in(&mutator->random, 3)) {
        append_access(mutator, &stream, BB_ACCESS_ATOMIC, holder, index, fresh);
        append_access(mutator, &stream, BB_ACCESS_ATOMIC, NULL, true, NULL);
    } else {
        append_access(mutator, &stream,
                      is_element ? BB_ACCESS_ELEMENT_STORE : BB_ACCESS_FIELD_STORE, holder, index,
                      fresh);
    }
    record(mutator, holder, index, fresh);
    const struct bb_scenario_plan *plan = mutator->plan;
    bb_barrier_kernel(plan->barrier, plan->mode, BB_LOOP_ACCESSES)
        ->run(mutator->thread, &stream, copies ? 3 : 1);
}

/* As a thread with no queue of its own would: only where the pre barrier is the whole barrier. */
static void store_through_shared_queue(struct bb_mutator *mutator) {
    struct bb_queue_set *set = mutator->thread->satb_queue.set;
    struct bb_object *object = pick_holder(mutator, false);
    if (!set || !object || mutator->thread->runtime->remembered) {
        return;
    }
    bool narrow = mutator->plan->mode.narrow;
    struct bb_slot *slot = bb_slot_at(object, 1, narrow);
    struct bb_object *old = bb_decode(bb_slot_load_bits(slot, narrow), narrow);
    if (old) {
        bb_queue_set_push_shared(set, old);
    }
    struct bb_object *value = pick_value(mutator);
    bb_slot_store_bits(slot, bb_encode(value, narrow), narrow);
    record(mutator, object, 1, value);
}

void bb_mutator_act(struct bb_mutator *mutator) {
    static void (*const actions[])(struct bb_mutator *) = {
        store_fields,       store_fields,       store_fields,
        store_to_array,     store_to_array,     copy_from_hand,
        allocate_into_hand, allocate_into_hand, store_through_shared_queue,
        mix_accesses,       store_literal_null,
    };
    actions[below(mutator, BB_LENGTH(actions))](mutator);
    if ((mutator->plan->barrier->traits & BB_UPDATES_INCREMENTALLY) &&
        bb_random_one_in(&mutator->random, 2)) {
        hide_fresh_object(mutator);
    }
}

void bb_mutator_take_hand(struct bb_mutator *mutator, struct bb_mutator *dealer,
                          struct bb_object *const *objects, size_t count) {
    /* Mostly empty: what is in a hand is a root, and a barrier cannot be seen to lose a root. */
    size_t one_in = 1 + below(dealer, 8);
    for (size_t index = 0; index < BB_HAND_SLOTS; index++) {
        bool dealt = count > 0 && bb_random_one_in(&dealer->random, one_in);
        mutator->held[index] = dealt ? objects[below(dealer, count)] : NULL;
    }
    for (size_t first = 0; first < BB_HAND_SLOTS; first += BB_UNROLL) {
        store_elements(dealer, mutator->hand, first, mutator->held + first);
    }
}
