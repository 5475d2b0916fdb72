/* Mutators that allocate, load, copy, store and drop references at random.
 *
 * No counting barrier lets one thread load a slot while another stores to it. So with several
 * threads, the shared objects are only read in some epochs and only written in the others. A
 * thread's hand is always its own. */
#include "harness/verify/audit.h"
#include "harness/verify/model.h"
#include "kernels/commands.h"
#include "support/memory.h"

enum {
    HAND_SLOTS = 96,
    BOARD_SLOTS_PER_THREAD = BB_UNROLL,
    NODE_SLOTS = 3,
    STEPS_PER_ACTION = 6,
    CELLS_PER_EPOCH = 200,
};

struct mutator {
    _Alignas(BB_SEPARATE_BYTES) struct model *model;
    struct bb_thread *thread;
    struct bb_random random;
    struct bb_object *hand;
    struct bb_object *scratch; /* takes the lanes of a field kernel that have nothing to do */
    uint64_t serials[BB_LOCALS];
    size_t cells_left; /* for this epoch */
    uint64_t stores;
    struct bb_text complaint;
};

struct model {
    const struct bb_scenario_plan *plan;
    struct bb_runtime *runtime;
    struct bb_coverage *coverage;
    struct bb_random random;
    struct bb_object *board; /* how objects pass from thread to thread */
    bool may_read;
    bool may_write;
    bool has_weak_references;
    struct mutator mutators[];
};

static struct bb_object *claim_pinned(struct bb_runtime *runtime, size_t slots, unsigned owner) {
    struct bb_block block;
    struct bb_claim claim = {BB_OLD, {slots, BB_OBJECT_ARRAY, 0}, 1, owner, true};
    return !bb_runtime_error(runtime) && bb_heap_claim(&runtime->heap, claim, &block)
               ? bb_block_object(&block, 0)
               : NULL;
}

static void *open_model(const struct bb_scenario_plan *plan, struct bb_runtime *runtime,
                        uint64_t seed, struct bb_coverage *coverage) {
    unsigned threads = runtime->settings.threads;
    struct model *model = bb_allocate(1, sizeof *model + threads * sizeof(struct mutator));
    *model = (struct model){
        .plan = plan,
        .runtime = runtime,
        .coverage = coverage,
        .random = bb_random_for(seed, threads),
        .board = claim_pinned(runtime, (size_t)BOARD_SLOTS_PER_THREAD * threads, 0),
        .has_weak_references = !runtime->settings.concurrent,
    };
    struct bb_cell_plan cells = {
        .shape = {NODE_SLOTS, 0, sizeof(struct bb_cell_data) / sizeof(uint64_t)},
        .live = CELLS_PER_EPOCH,
        .per_epoch = CELLS_PER_EPOCH,
        .stores_per_operation = 1,
        .has_weak_references = model->has_weak_references,
    };
    for (unsigned index = 0; index < threads && !bb_runtime_error(runtime); index++) {
        model->mutators[index] =
            (struct mutator){.model = model, .random = bb_random_for(seed, index)};
        model->mutators[index].hand = claim_pinned(runtime, HAND_SLOTS, index);
        model->mutators[index].scratch = claim_pinned(runtime, 1, index);
        bb_cells_claim(runtime, cells, index);
    }
    return model;
}

static size_t below(struct mutator *mutator, size_t bound) {
    return bb_random_below(&mutator->random, bound);
}

static struct bb_object *held(const struct mutator *mutator, size_t local) {
    return mutator->thread->locals[local].object;
}

static uint64_t serial_of(struct bb_object *cell) {
    return cell ? bb_cell_data(cell)->serial : 0;
}

static void expect(struct mutator *mutator, bool holds, const struct bb_object *object,
                   const char *what) {
    if (!holds && !mutator->complaint.chars[0]) {
        mutator->complaint =
            bb_format("the object at heap offset 0x%tx: %s",
                      (const char *)object - mutator->model->runtime->heap.base, what);
    }
}

static size_t command(struct mutator *mutator, enum bb_command_kind kind, size_t local,
                      struct bb_object *holder, size_t index) {
    size_t answer = bb_run_command(mutator->thread, mutator->model->plan->mode,
                                   (struct bb_local_command){kind, local, holder, index});
    mutator->serials[local] = serial_of(held(mutator, local));
    return answer;
}

struct place {
    struct bb_object *holder;
    size_t index;
};

static struct bb_object *content(const struct mutator *mutator, struct place place) {
    return bb_heap_load(&mutator->model->runtime->heap,
                        bb_slot_at(place.holder, place.index, false));
}

static bool forbids_races(const struct model *model) {
    return model->runtime->barrier->traits & BB_FORBIDS_SLOT_RACES;
}

/* A slot that this thread may use now, and that local `other` is not the only way to. */
static struct place pick_place(struct mutator *mutator, size_t other, bool writing) {
    const struct model *model = mutator->model;
    unsigned threads = model->runtime->settings.threads;
    size_t local = (other + 1 + below(mutator, BB_LOCALS - 1)) % BB_LOCALS;
    bool own_only = writing && forbids_races(model);
    size_t choice = (writing ? model->may_write : model->may_read) ? below(mutator, 8) : 0;
    if (choice == 1) {
        size_t first = own_only ? mutator->thread->index * BOARD_SLOTS_PER_THREAD : 0;
        /* Half of these fall on one slot, for the threads to race on. */
        return (struct place){model->board,
                              first + below(mutator, 2) *
                                          below(mutator, own_only ? BOARD_SLOTS_PER_THREAD
                                                                  : model->board->slot_count)};
    }
    if (choice > 2 && held(mutator, local) &&
        (!own_only || mutator->serials[local] % threads == mutator->thread->index)) {
        return (struct place){held(mutator, local), below(mutator, NODE_SLOTS)};
    }
    return (struct place){mutator->hand, below(mutator, HAND_SLOTS)};
}

/* A free cell's link lies where its count was, so a late count update would misdirect the
 * allocator. */
static bool has_sound_free_cell(struct mutator *mutator) {
    const struct bb_runtime *runtime = mutator->model->runtime;
    const struct bb_object *cell = mutator->thread->free_cells;
    uintptr_t offset =
        cell && cell->next ? (uintptr_t)cell->next - (uintptr_t)runtime->heap.base : 0;
    bool is_sound = offset < runtime->heap.bytes && offset % runtime->cells->cell_bytes == 0;
    expect(mutator, is_sound, cell, "its count was changed after it was freed");
    return is_sound;
}

static void allocate(struct mutator *mutator, size_t local) {
    command(mutator, BB_DO_RELEASE, local, NULL, 0);
    if (mutator->cells_left > 0 && has_sound_free_cell(mutator)) {
        mutator->cells_left--;
        command(mutator, BB_DO_ALLOCATE, local, NULL, 0);
        bb_store_weak(mutator->thread, held(mutator, local), NULL);
    }
}

static void load(struct mutator *mutator, enum bb_command_kind kind, size_t local,
                 struct place place) {
    command(mutator, kind, local, place.holder, place.index);
    expect(mutator, held(mutator, local) == content(mutator, place), place.holder,
           "a load gave the wrong reference");
}

static void acquire(struct mutator *mutator, size_t local) {
    command(mutator, BB_DO_RELEASE, local, NULL, 0);
    load(mutator, BB_DO_ACQUIRE, local, pick_place(mutator, local, false));
}

static void duplicate(struct mutator *mutator, size_t local) {
    size_t from = (local + 1 + below(mutator, BB_LOCALS - 1)) % BB_LOCALS;
    command(mutator, BB_DO_RELEASE, local, NULL, 0);
    command(mutator, BB_DO_DUPLICATE, local, NULL, from);
    if (held(mutator, local)) {
        expect(mutator, !command(mutator, BB_DO_TEST_UNIQUE, from, NULL, 0), held(mutator, local),
               "it has two locals, but was taken to be unique");
    }
}

static void release(struct mutator *mutator, size_t local) {
    command(mutator, BB_DO_RELEASE, local, NULL, 0);
}

static enum bb_command_kind pick_store(struct mutator *mutator) {
    return bb_random_one_in(&mutator->random, 3) ? BB_DO_STORE_AND_RELEASE : BB_DO_STORE;
}

/* Seldom of null, or the graph would never grow. */
static void store(struct mutator *mutator, size_t local) {
    struct place place = pick_place(mutator, local, true);
    struct bb_object *value = held(mutator, local);
    if (!value && !bb_random_one_in(&mutator->random, 4)) {
        return;
    }
    command(mutator, pick_store(mutator), local, place.holder, place.index);
    mutator->stores++;
    if (place.holder == mutator->hand || mutator->model->may_read) {
        expect(mutator, content(mutator, place) == value, place.holder,
               "a slot does not hold what was last stored in it");
    }
}

/* A store to the hand cannot change a slot that leads from a local to a borrowed or anchored value.
 * It can be to the very slot that the value was borrowed from. */
static void store_in_hand(struct mutator *mutator, enum bb_command_kind kind, size_t local,
                          size_t index) {
    struct bb_object *value = held(mutator, local);
    uint64_t serial = serial_of(value);
    command(mutator, kind, local, mutator->hand, index);
    mutator->stores++;
    expect(mutator, content(mutator, (struct place){mutator->hand, index}) == value, mutator->hand,
           "a slot does not hold what was last stored in it");
    expect(mutator, serial_of(value) == serial, value, "it was freed as it was being stored");
}

static void borrow(struct mutator *mutator, size_t local) {
    release(mutator, local);
    struct place place = pick_place(mutator, local, false);
    load(mutator, BB_DO_BORROW, local, place);
    if (bb_random_one_in(&mutator->random, 2)) {
        bool goes_back = place.holder == mutator->hand && bb_random_one_in(&mutator->random, 2);
        store_in_hand(mutator, BB_DO_STORE, local,
                      goes_back ? place.index : below(mutator, HAND_SLOTS));
    }
    bool is_kept = bb_random_one_in(&mutator->random, 2) && !mutator->complaint.chars[0];
    command(mutator, is_kept ? BB_DO_KEEP_BORROWED : BB_DO_END_BORROW, local, NULL, 0);
}

/* One scope of an anchor: a copy of it or a part of its object, which may escape to the hand. */
static void use_anchor(struct mutator *mutator, size_t local) {
    size_t anchor = (local + 1) % BB_LOCALS;
    if (!held(mutator, anchor)) {
        return;
    }
    release(mutator, local);
    if (mutator->model->may_read && bb_random_one_in(&mutator->random, 2)) {
        load(mutator, BB_DO_ACQUIRE_ANCHORED, local,
             (struct place){held(mutator, anchor), below(mutator, NODE_SLOTS)});
    } else {
        command(mutator, BB_DO_DUPLICATE_ANCHORED, local, NULL, anchor);
    }
    if (held(mutator, local)) {
        expect(mutator, !command(mutator, BB_DO_TEST_UNIQUE, local, NULL, 0), held(mutator, local),
               "an anchor leads to it, but it was taken to be unique");
    }
    if (bb_random_one_in(&mutator->random, 2)) {
        store_in_hand(mutator, pick_store(mutator), local, below(mutator, HAND_SLOTS));
    }
    release(mutator, local);
}

/* Through a timed kernel: one lane stores the local, and the others store null. */
static void store_by_kernel(struct mutator *mutator, size_t local) {
    const struct bb_scenario_plan *plan = mutator->model->plan;
    struct bb_local *value = &mutator->thread->locals[local];
    struct place place = pick_place(mutator, local, true);
    bool is_field = place.holder != mutator->hand || !bb_random_one_in(&mutator->random, 3);
    bool weighted = plan->barrier->counting->weighted;
    size_t lane = below(mutator, BB_UNROLL);
    uint64_t words[BB_FIELD_STEP_WORDS] = {(uintptr_t)mutator->hand,
                                           below(mutator, HAND_SLOTS - BB_UNROLL + 1)};
    if (is_field && place.holder == mutator->model->board && forbids_races(mutator->model)) {
        place.holder = mutator->hand;
    }
    for (size_t each = 0; is_field && each < BB_UNROLL; each++) {
        words[2 * each] = (uintptr_t)(each == lane ? place.holder : mutator->scratch);
        words[2 * each + 1] = 0;
    }
    uint64_t *word = &words[is_field ? 2 * lane + 1 : 2 + lane];
    *word = weighted ? bb_pack(*value) : (uintptr_t)value->object;
    struct bb_stream stream = bb_stream_over(words, false);
    bb_barrier_kernel(plan->barrier, plan->mode, is_field ? BB_LOOP_FIELD : BB_LOOP_ARRAY)
        ->run(mutator->thread, &stream, 1);
    *value = weighted ? bb_unpack(*word) : *value;
    mutator->stores += BB_UNROLL;
}

static void copy(struct mutator *mutator, size_t local) {
    (void)local;
    const struct bb_scenario_plan *plan = mutator->model->plan;
    size_t half = HAND_SLOTS / 2;
    size_t count = 1 + below(mutator, 1 + below(mutator, BB_UNROLL));
    size_t to_half = below(mutator, 2);
    size_t to = to_half * half + below(mutator, half - count + 1);
    size_t from = (to_half ^ 1) * half + below(mutator, half - count + 1);
    uint64_t words[BB_COPY_STEP_WORDS] = {(uintptr_t)mutator->hand, to, (uintptr_t)mutator->hand,
                                          from, count};
    struct bb_stream stream = bb_stream_over(words, false);
    bb_barrier_kernel(plan->barrier, plan->mode, BB_LOOP_COPY)->run(mutator->thread, &stream, 1);
    for (size_t index = 0; index < count; index++) {
        expect(mutator,
               content(mutator, (struct place){mutator->hand, to + index}) ==
                   content(mutator, (struct place){mutator->hand, from + index}),
               mutator->hand, "a slot does not hold what was last stored in it");
    }
    mutator->stores += count;
}

/* On one thread only, since no other may free a weak reference's target meanwhile. */
static void use_weak_reference(struct mutator *mutator, size_t local) {
    struct bb_object *holder = held(mutator, (local + 1) % BB_LOCALS);
    if (!holder || !mutator->model->has_weak_references ||
        mutator->model->runtime->settings.threads > 1) {
        return;
    }
    if (bb_random_one_in(&mutator->random, 2)) {
        bb_store_weak(mutator->thread, holder, held(mutator, local));
        return;
    }
    release(mutator, local);
    command(mutator, BB_DO_ACQUIRE_WEAK, local, holder, 0);
    expect(mutator,
           !held(mutator, local) || mutator->serials[local] == bb_cell_data(holder)->weak_serial,
           holder, "its weak reference outlives its target");
}

static void act(void *state, unsigned thread) {
    static void (*const steps[])(struct mutator *, size_t local) = {
        allocate,
        allocate,
        allocate,
        allocate,
        acquire,
        acquire,
        acquire,
        acquire,
        acquire,
        duplicate,
        duplicate,
        release,
        store,
        store,
        store,
        store,
        store,
        store,
        store,
        store,
        borrow,
        borrow,
        use_anchor,
        store_by_kernel,
        copy,
        use_weak_reference,
        use_weak_reference,
    };
    struct mutator *mutator = &((struct model *)state)->mutators[thread];
    for (size_t step = 0; step < STEPS_PER_ACTION; step++) {
        for (size_t local = 0; local < BB_LOCALS; local++) {
            expect(mutator, serial_of(held(mutator, local)) == mutator->serials[local],
                   held(mutator, local), "a local holds it, but it was freed");
        }
        if (mutator->complaint.chars[0]) {
            return;
        }
        size_t local = below(mutator, BB_LOCALS);
        steps[below(mutator, BB_LENGTH(steps))](mutator, local);
    }
}

static void plan_epoch(void *state) {
    struct model *model = state;
    bool is_alone = model->runtime->settings.threads == 1;
    model->may_read = is_alone || bb_random_one_in(&model->random, 3);
    model->may_write = is_alone || !model->may_read;
    for (unsigned index = 0; index < model->runtime->settings.threads; index++) {
        struct mutator *mutator = &model->mutators[index];
        mutator->thread = model->runtime->threads[index];
        mutator->cells_left = bb_min(CELLS_PER_EPOCH, mutator->thread->free_cell_count);
    }
}

static struct bb_text check_and_collect(void *state, bool thorough) {
    struct model *model = state;
    struct bb_runtime *runtime = model->runtime;
    for (unsigned index = 0; index < runtime->settings.threads; index++) {
        model->coverage->stores += model->mutators[index].stores;
        model->mutators[index].stores = 0;
        if (model->mutators[index].complaint.chars[0]) {
            return model->mutators[index].complaint;
        }
    }
    struct bb_audit before = bb_audit_heap(runtime, false, model->coverage);
    if (before.complaint.chars[0]) {
        return before.complaint;
    }
    bb_runtime_end_epoch(runtime, thorough);
    struct bb_audit after = bb_audit_heap(runtime, thorough, model->coverage);
    if (!after.complaint.chars[0] && after.identity != before.identity) {
        return bb_format("the collection changed the reachable graph");
    }
    model->coverage->leaked_objects += thorough ? after.garbage : 0;
    bb_runtime_start_epoch(runtime);
    plan_epoch(model);
    return after.complaint;
}

const struct bb_model bb_counting_model = {
    .epoch_operations = BB_MOST_ACTIONS_PER_EPOCH * STEPS_PER_ACTION * BB_UNROLL,
    .open = open_model,
    .close = free,
    .begin = plan_epoch,
    .check_and_collect = check_and_collect,
    .act = act,
};
