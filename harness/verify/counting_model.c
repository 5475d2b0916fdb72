/* Mutators that allocate, load, copy, store and drop references at random.
 *
 * No counting barrier lets one thread load a slot while another stores to it. So with several
 * threads, the shared objects are only read in some epochs and only written in the others. A
 * thread's hand is always its own.
 *
 * A script's steps are these same ones, on a smaller heap. */
#include "harness/verify/audit.h"
#include "harness/verify/model.h"
#include "harness/verify/script.h"
#include "harness/verify/story.h"
#include "kernels/accesses.h"
#include "kernels/commands.h"
#include "support/memory.h"

enum {
    HAND_SLOTS = 96,
    BOARD_SLOTS_PER_THREAD = BB_UNROLL,
    NODE_SLOTS = 3,
    STEPS_PER_ACTION = 6,
    CELLS_PER_EPOCH = 200,
    SCRIPT_HAND_SLOTS = BB_UNROLL,
    SCRIPT_CELLS_PER_EPOCH = 12,
    SCRIPT_LOCALS = 2,
    SET_UP_OBJECTS = 4,
    FILLING_CELLS = 3,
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
    enum bb_aim aim;
    struct bb_text complaint;
};

struct model {
    const struct bb_scenario_plan *plan;
    struct bb_runtime *runtime;
    struct bb_coverage *coverage;
    struct bb_random random;
    struct bb_object *board;                 /* how objects pass from thread to thread */
    const struct bb_scenario_script *script; /* null on real threads */
    struct bb_object *source;                /* of a script's long copy */
    struct bb_object *destination;
    size_t cells_per_epoch;
    bool may_read;
    bool may_write;
    unsigned ownership_shift; /* of the slots that only one thread may write in an epoch */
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

static struct model *create_model(const struct bb_scenario_plan *plan, struct bb_runtime *runtime,
                                  uint64_t seed, struct bb_coverage *coverage, size_t hand_slots,
                                  size_t cells_per_epoch) {
    unsigned threads = runtime->settings.threads;
    struct model *model = bb_allocate(1, sizeof *model + threads * sizeof(struct mutator));
    *model = (struct model){
        .plan = plan,
        .runtime = runtime,
        .coverage = coverage,
        .random = bb_random_for(seed, threads),
        .board = claim_pinned(runtime, (size_t)BOARD_SLOTS_PER_THREAD * threads, 0),
        .cells_per_epoch = cells_per_epoch,
        .has_weak_references = !runtime->settings.concurrent,
    };
    struct bb_cell_plan cells = {
        .shape = {NODE_SLOTS, 0, sizeof(struct bb_cell_data) / sizeof(uint64_t)},
        .live = cells_per_epoch,
        .per_epoch = cells_per_epoch,
        .stores_per_operation = 1,
        .has_weak_references = model->has_weak_references,
    };
    for (unsigned index = 0; index < threads && !bb_runtime_error(runtime); index++) {
        model->mutators[index] =
            (struct mutator){.model = model, .random = bb_random_for(seed, index)};
        model->mutators[index].hand = claim_pinned(runtime, hand_slots, index);
        model->mutators[index].scratch = claim_pinned(runtime, 1, index);
        bb_cells_claim(runtime, cells, index);
    }
    return model;
}

static void *open_model(const struct bb_scenario_plan *plan, struct bb_runtime *runtime,
                        uint64_t seed, struct bb_coverage *coverage) {
    return create_model(plan, runtime, seed, coverage, HAND_SLOTS, CELLS_PER_EPOCH);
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

static struct bb_text name_of(const struct mutator *mutator, const struct bb_object *object) {
    return bb_object_name(&mutator->model->runtime->heap, object);
}

static void expect(struct mutator *mutator, bool holds, const struct bb_object *object,
                   const char *what) {
    if (!holds && !mutator->complaint.chars[0]) {
        mutator->complaint = bb_format("%s: %s", name_of(mutator, object).chars, what);
    }
}

static void tell_command(const struct mutator *mutator, struct bb_local_command order) {
    static const char *const verbs[] = {
        [BB_DO_ALLOCATE] = "allocates into",
        [BB_DO_ACQUIRE] = "loads into",
        [BB_DO_ACQUIRE_WEAK] = "reads a weak reference into",
        [BB_DO_DUPLICATE] = "duplicates into",
        [BB_DO_RELEASE] = "releases",
        [BB_DO_STORE] = "stores",
        [BB_DO_STORE_AND_RELEASE] = "moves",
        [BB_DO_TEST_UNIQUE] = "asks whether no other reference equals",
        [BB_DO_BORROW] = "borrows into",
        [BB_DO_END_BORROW] = "ends the borrow in",
        [BB_DO_KEEP_BORROWED] = "keeps what is borrowed in",
        [BB_DO_ACQUIRE_ANCHORED] = "loads, under an anchor, into",
        [BB_DO_DUPLICATE_ANCHORED] = "duplicates an anchor into",
    };
    const struct bb_object *object = held(mutator, order.local);
    bool stores = order.kind == BB_DO_STORE || order.kind == BB_DO_STORE_AND_RELEASE;
    struct bb_text text = bb_format("%s local %zu", verbs[order.kind], order.local);
    if (object || stores) {
        bb_append(&text, " (%s)", name_of(mutator, object).chars);
    }
    if (order.kind == BB_DO_ACQUIRE_WEAK) {
        bb_append(&text, " from %s", name_of(mutator, order.holder).chars);
    } else if (order.holder) {
        const struct bb_heap *heap = &mutator->model->runtime->heap;
        bb_append(&text, " %s slot %zu of %s", stores ? "to" : "from", order.index,
                  name_of(mutator, order.holder).chars);
        bb_append(&text, ", which holds %s",
                  name_of(mutator, bb_heap_load(heap, bb_slot_at(order.holder, order.index, false)))
                      .chars);
    } else if (order.kind == BB_DO_DUPLICATE || order.kind == BB_DO_DUPLICATE_ANCHORED) {
        bb_append(&text, " from local %zu (%s)", order.index,
                  name_of(mutator, held(mutator, order.index)).chars);
    }
    if (object || order.kind != BB_DO_RELEASE) {
        bb_tell(mutator->thread->index, "%s", text.chars);
    }
}

static size_t run_words(struct mutator *mutator, enum bb_loop loop, void *words, size_t bytes) {
    struct bb_stream stream = bb_stream_over(words, false);
    stream.end += bytes;
    return bb_run_kernel(mutator->thread, mutator->model->plan->mode, loop, &stream, 1);
}

static size_t run_command(struct mutator *mutator, struct bb_local_command order) {
    size_t answer = run_words(mutator, BB_LOOP_COMMANDS, &order, sizeof order);
    mutator->serials[order.local] = serial_of(held(mutator, order.local));
    return answer;
}

static size_t command(struct mutator *mutator, enum bb_command_kind kind, size_t local,
                      struct bb_object *holder, size_t index) {
    struct bb_local_command order = {kind, local, holder, index};
    if (bb_story_is_told()) {
        tell_command(mutator, order);
    }
    return run_command(mutator, order);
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

/* The part changes hands at each pause, so that a thread drops references which another made. */
static size_t own_part(const struct mutator *mutator) {
    const struct model *model = mutator->model;
    return (mutator->thread->index + model->ownership_shift) % model->runtime->settings.threads;
}

static size_t pick_in_hand(struct mutator *mutator) {
    return below(mutator, mutator->model->script ? 3 : mutator->hand->slot_count);
}

/* A slot that this thread may use now, and that local `other` is not the only way to. */
static struct place pick_place(struct mutator *mutator, size_t other, bool writing) {
    const struct model *model = mutator->model;
    unsigned threads = model->runtime->settings.threads;
    size_t local = (other + 1 + below(mutator, BB_LOCALS - 1)) % BB_LOCALS;
    bool own_only = writing && forbids_races(model);
    bool may_share = writing ? model->may_write : model->may_read;
    size_t choice = may_share ? below(mutator, 8) : 0;
    size_t first = own_only ? own_part(mutator) * BOARD_SLOTS_PER_THREAD : 0;
    if (mutator->aim && may_share) {
        return (struct place){model->board, first + (mutator->aim == BB_AIM_BESIDE_SLOT)};
    }
    if (choice == 1) {
        /* Half of these fall on one slot, for the threads to race on. */
        return (struct place){model->board,
                              first + below(mutator, 2) *
                                          below(mutator, own_only ? BOARD_SLOTS_PER_THREAD
                                                                  : model->board->slot_count)};
    }
    if (choice > 2 && held(mutator, local) &&
        (!own_only || mutator->serials[local] % threads == own_part(mutator))) {
        return (struct place){held(mutator, local), below(mutator, NODE_SLOTS)};
    }
    return (struct place){mutator->hand, pick_in_hand(mutator)};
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

/* `write` says what a compiler knows of the store, and what its value is. */
static void store_as_compiled(struct mutator *mutator, struct place place, struct bb_write write) {
    write.object = place.holder;
    write.slot = bb_slot_at(place.holder, place.index, false);
    write.element = place.holder == mutator->hand || place.holder == mutator->model->board;
    if (bb_story_is_told()) {
        struct bb_text what = name_of(mutator, write.value);
        struct bb_text where = name_of(mutator, place.holder);
        bb_tell(mutator->thread->index, "%s %s in slot %zu of %s, which holds %s",
                write.initialising ? "initialises with" : "stores a literal", what.chars,
                place.index, where.chars, name_of(mutator, content(mutator, place)).chars);
    }
    bb_run_compiled_store(mutator->thread, mutator->model->plan->mode, write);
}

/* A new object, whose slot `index` starts with what another local holds. */
static void construct(struct mutator *mutator, size_t local, size_t index, size_t from) {
    allocate(mutator, local);
    struct place place = {held(mutator, local), index};
    if (place.holder) {
        store_as_compiled(mutator, place,
                          (struct bb_write){.value = held(mutator, from), .initialising = true});
        mutator->stores++;
        expect(mutator, content(mutator, place) == held(mutator, from), place.holder,
               "a slot does not hold what was last stored in it");
    }
}

static void allocate_or_construct(struct mutator *mutator, size_t local) {
    if (bb_random_one_in(&mutator->random, 4)) {
        construct(mutator, local, below(mutator, NODE_SLOTS), local ^ 1);
    } else {
        allocate(mutator, local);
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
    if (!value && bb_random_one_in(&mutator->random, 2)) {
        store_as_compiled(mutator, place, (struct bb_write){.is_literal_null = true});
    } else {
        command(mutator, pick_store(mutator), local, place.holder, place.index);
    }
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
        store_in_hand(mutator, BB_DO_STORE, local, goes_back ? place.index : pick_in_hand(mutator));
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
        store_in_hand(mutator, pick_store(mutator), local, pick_in_hand(mutator));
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
    uint64_t words[BB_FIELD_STEP_WORDS] = {
        (uintptr_t)mutator->hand, below(mutator, mutator->hand->slot_count - BB_UNROLL + 1U)};
    if (is_field && place.holder == mutator->model->board && forbids_races(mutator->model)) {
        place.holder = mutator->hand;
    }
    for (size_t each = 0; is_field && each < BB_UNROLL; each++) {
        words[2 * each] = (uintptr_t)(each == lane ? place.holder : mutator->scratch);
        words[2 * each + 1] = 0;
    }
    uint64_t *word = &words[is_field ? 2 * lane + 1 : 2 + lane];
    *word = weighted ? bb_pack(*value) : (uintptr_t)value->object;
    if (bb_story_is_told()) {
        struct bb_text what = name_of(mutator, value->object);
        bb_tell(mutator->thread->index,
                "stores local %zu (%s) to slot %zu of %s, and null to seven %s", local, what.chars,
                is_field ? 0 : (size_t)words[1] + lane, name_of(mutator, place.holder).chars,
                is_field ? "spare slots" : "slots beside it");
    }
    run_words(mutator, is_field ? BB_LOOP_FIELD : BB_LOOP_ARRAY, words, sizeof words);
    *value = weighted ? bb_unpack(*word) : *value;
    mutator->stores += BB_UNROLL;
}

static struct bb_access access_to(const struct mutator *mutator, enum bb_access_kind kind,
                                  struct place place, const struct bb_object *value) {
    const struct bb_heap *heap = &mutator->model->runtime->heap;
    return (struct bb_access){kind, bb_access_operand(heap, place.holder), (uint32_t)place.index,
                              bb_access_operand(heap, value)};
}

/* No other thread uses either range. */
static void copy_range(struct mutator *mutator, struct place to, struct place from, size_t count) {
    bool overlaps =
        to.holder == from.holder && to.index < from.index + count && from.index < to.index + count;
    struct bb_object **values = bb_allocate(count, sizeof(struct bb_object *));
    for (size_t index = 0; index < count; index++) {
        values[index] = content(mutator, (struct place){from.holder, from.index + index});
    }
    if (bb_story_is_told()) {
        struct bb_text destination = name_of(mutator, to.holder);
        bb_tell(mutator->thread->index,
                "copies %zu element%s to element %zu of %s, from element %zu of %s%s", count,
                &"s"[count == 1], to.index, destination.chars, from.index,
                name_of(mutator, from.holder).chars, overlaps ? ", so the ranges overlap" : "");
    }
    if (overlaps) {
        struct bb_access accesses[] = {access_to(mutator, BB_ACCESS_COPY, to, NULL),
                                       access_to(mutator, BB_ACCESS_COPY, from, NULL)};
        accesses[0].value = (uint32_t)count;
        run_words(mutator, BB_LOOP_ACCESSES, accesses, sizeof accesses);
    } else {
        uint64_t words[BB_COPY_STEP_WORDS] = {(uintptr_t)to.holder, to.index,
                                              (uintptr_t)from.holder, from.index, count};
        run_words(mutator, BB_LOOP_COPY, words, sizeof words);
    }
    for (size_t index = 0; index < count; index++) {
        expect(mutator,
               content(mutator, (struct place){to.holder, to.index + index}) == values[index],
               to.holder, "a slot does not hold what was last stored in it");
    }
    mutator->stores += count;
    free(values);
}

static void copy(struct mutator *mutator, size_t local) {
    (void)local;
    size_t count = 1 + below(mutator, 1 + below(mutator, BB_UNROLL));
    struct place to = {mutator->hand, below(mutator, mutator->hand->slot_count - count + 1)};
    struct place from = {mutator->hand, below(mutator, mutator->hand->slot_count - count + 1)};
    copy_range(mutator, to, from, count);
}

/* `x.f = x.f`, with no local in between: the slot may hold the value's only counted reference. */
static void assign_to_itself(struct mutator *mutator, size_t local) {
    (void)local;
    struct place place = {mutator->hand, pick_in_hand(mutator)};
    struct bb_object *value = content(mutator, place);
    uint64_t serial = serial_of(value);
    struct bb_access access = access_to(mutator, BB_ACCESS_ELEMENT_STORE, place, value);
    if (bb_story_is_told()) {
        struct bb_text where = name_of(mutator, place.holder);
        bb_tell(mutator->thread->index,
                "assigns slot %zu of %s to itself; the value, %s, is only borrowed", place.index,
                where.chars, name_of(mutator, value).chars);
    }
    run_words(mutator, BB_LOOP_ACCESSES, &access, sizeof access);
    mutator->stores++;
    expect(mutator, serial_of(value) == serial, value, "it was freed as it was being stored");
}

/* The default atomics load a slot, so only a barrier's own may race with other threads' stores. */
static void store_atomically(struct mutator *mutator, size_t local) {
    const struct model *model = mutator->model;
    struct place place = pick_place(mutator, local, true);
    /* The general loop also reads the holder's flags plainly, and other threads may set a cell's.
     */
    bool is_shared_cell = model->runtime->settings.threads > 1 && place.holder != model->board;
    if (is_shared_cell || (!model->may_read && model->runtime->settings.locks_atomics)) {
        place = (struct place){mutator->hand, pick_in_hand(mutator)};
    }
    struct bb_object *value = held(mutator, local);
    struct bb_object *before = content(mutator, place);
    bool exchanges = bb_random_one_in(&mutator->random, 3);
    struct bb_object *expected = bb_random_one_in(&mutator->random, 3) ? value : before;
    bool is_unraced = place.holder == mutator->hand || model->may_read;
    uintptr_t due = exchanges ? (uintptr_t)before : expected == before;
    uintptr_t result = due;
    if (bb_story_is_told()) {
        struct bb_text what = name_of(mutator, value);
        struct bb_text where = name_of(mutator, place.holder);
        bb_tell(mutator->thread->index,
                "by %s, stores local %zu (%s) to slot %zu of %s, which holds %s",
                exchanges            ? "an exchange"
                : expected == before ? "compare-and-set"
                                     : "a compare-and-set that must fail",
                local, what.chars, place.index, where.chars, name_of(mutator, before).chars);
    }
    bb_run_access(mutator->thread, model->plan->mode,
                  access_to(mutator, BB_ACCESS_ATOMIC, place, value),
                  access_to(mutator, BB_ACCESS_ATOMIC, (struct place){NULL, exchanges}, expected),
                  is_unraced && bb_random_one_in(&mutator->random, 2) ? &result : NULL);
    mutator->stores++;
    expect(mutator, result == due, place.holder, "an atomic gave the wrong result");
    if (is_unraced) {
        expect(mutator,
               content(mutator, place) == (exchanges || expected == before ? value : before),
               place.holder, "a slot does not hold what an atomic should have left in it");
    }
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

static bool has_sound_locals(struct mutator *mutator) {
    for (size_t local = 0; local < BB_LOCALS; local++) {
        expect(mutator, serial_of(held(mutator, local)) == mutator->serials[local],
               held(mutator, local), "a local holds it, but it was freed");
    }
    return !mutator->complaint.chars[0];
}

/* `allowed` has a bit for each kind of step. */
static void take_step(struct mutator *mutator, uint64_t allowed) {
    static const struct {
        void (*take)(struct mutator *, size_t local);
        unsigned weight;
    } steps[] = {
        {allocate_or_construct, 4},
        {acquire, 5},
        {duplicate, 2},
        {release, 1},
        {store, 8},
        {borrow, 2},
        {use_anchor, 1},
        {use_weak_reference, 2},
        {store_by_kernel, 1},
        {copy, 1},
        {assign_to_itself, 1},
        {store_atomically, 2},
    };
    void (*chosen)(struct mutator *, size_t local) = release;
    unsigned total = 0;
    for (size_t index = 0; index < BB_LENGTH(steps); index++) {
        unsigned weight = steps[index].weight * (allowed >> index & 1);
        total += weight;
        chosen = below(mutator, total) < weight ? steps[index].take : chosen;
    }
    /* A script uses few locals, so that its few steps build on each other. */
    chosen(mutator, below(mutator, mutator->model->script ? SCRIPT_LOCALS : BB_LOCALS));
}

static void act(void *state, unsigned thread) {
    struct mutator *mutator = &((struct model *)state)->mutators[thread];
    for (size_t step = 0; step < STEPS_PER_ACTION && has_sound_locals(mutator); step++) {
        take_step(mutator, UINT64_MAX);
    }
}

static void plan_epoch(void *state) {
    struct model *model = state;
    bool is_alone = model->runtime->settings.threads == 1;
    model->may_read = is_alone || bb_random_one_in(&model->random, 3);
    model->may_write = is_alone || !model->may_read;
    model->ownership_shift =
        (unsigned)bb_random_below(&model->random, model->runtime->settings.threads);
    for (unsigned index = 0; index < model->runtime->settings.threads; index++) {
        struct mutator *mutator = &model->mutators[index];
        mutator->thread = model->runtime->threads[index];
        mutator->cells_left = bb_min(model->cells_per_epoch, mutator->thread->free_cell_count);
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

static void *open_for_script(const struct bb_scenario_plan *plan,
                             const struct bb_scenario_script *script, struct bb_runtime *runtime,
                             struct bb_coverage *coverage) {
    struct bb_random random = bb_random_for(script->seed, 0);
    struct bb_shape array = {bb_script_array_slots(script), BB_OBJECT_ARRAY, 0};
    struct bb_shape shapes[] = {{1, 0, 0}, array, array};
    struct bb_object *objects[3];
    bb_place_across_boundary(&runtime->heap, &random, shapes, objects);
    struct model *model = create_model(plan, runtime, script->seed, coverage, SCRIPT_HAND_SLOTS,
                                       SCRIPT_CELLS_PER_EPOCH);
    model->script = script;
    model->destination = objects[1];
    model->source = objects[2];
    return model;
}

static struct place place_to_publish(const struct mutator *mutator) {
    size_t owner = forbids_races(mutator->model) ? own_part(mutator) : 0;
    return (struct place){mutator->model->board, owner * BOARD_SLOTS_PER_THREAD};
}

/* A new object, which stays in a local or a hand, or which other threads take from the board. */
static void set_up(struct mutator *mutator) {
    struct model *model = mutator->model;
    size_t local = below(mutator, SCRIPT_LOCALS);
    size_t choice = below(mutator, 4);
    struct place board = place_to_publish(mutator);
    struct place place = choice == 0 ? (struct place){mutator->hand, pick_in_hand(mutator)} : board;
    allocate(mutator, local);
    if (choice == 1) {
        return;
    }
    command(mutator, pick_store(mutator), local, place.holder, place.index);
    for (unsigned index = 0; choice > 1 && index < model->runtime->settings.threads; index++) {
        struct mutator *other = &model->mutators[index];
        size_t others_local = below(mutator, SCRIPT_LOCALS);
        if (other != mutator && other->thread->attached) {
            release(other, others_local);
            load(other, BB_DO_ACQUIRE, others_local, board);
        }
    }
}

/* Publishes a list by its head, and leaves every thread holding its last object. That one is then
 * shared, though it was never stored in anything that was. */
static void set_up_list(struct mutator *mutator) {
    struct model *model = mutator->model;
    size_t links = 1 + below(mutator, 2);
    if (mutator->cells_left <= links) {
        return;
    }
    allocate(mutator, 0);
    for (size_t link = 1; link <= links; link++) {
        construct(mutator, link % 2, 0, (link + 1) % 2);
    }
    struct place board = place_to_publish(mutator);
    command(mutator, pick_store(mutator), links % 2, board.holder, board.index);
    for (unsigned index = 0; index < model->runtime->settings.threads; index++) {
        struct mutator *reader = &model->mutators[index];
        struct place place = board;
        for (size_t link = 0; link <= links && place.holder && reader->thread->attached; link++) {
            release(reader, link % 2);
            load(reader, BB_DO_ACQUIRE, link % 2, place);
            place = (struct place){held(reader, link % 2), 0};
        }
    }
}

/* The counts are exact, so a few objects are enough to show a slot that was missed. */
static void fill(struct mutator *mutator, struct bb_object *array) {
    for (size_t local = 0; local < BB_LOCALS; local++) {
        (local < FILLING_CELLS ? allocate : release)(mutator, local);
    }
    if (bb_story_is_told()) {
        bb_tell(mutator->thread->index, "fills %s from its locals", name_of(mutator, array).chars);
    }
    for (size_t index = 0; index < bb_slot_count(array); index++) {
        size_t local = below(mutator, 16) ? below(mutator, FILLING_CELLS) : FILLING_CELLS;
        run_command(mutator, (struct bb_local_command){BB_DO_STORE, local, array, index});
    }
    for (size_t local = 0; local < FILLING_CELLS; local++) {
        release(mutator, local);
    }
}

static void write_around_gap(struct mutator *mutator, const struct bb_step *step) {
    const struct model *model = mutator->model;
    struct bb_gapped_range range =
        bb_script_gapped_range(model->script, step, &model->runtime->heap, model->destination);
    for (size_t index = range.first; index < range.end; index++) {
        if (!bb_is_in_gap(range, index)) {
            run_command(mutator,
                        (struct bb_local_command){BB_DO_STORE, 0, model->destination, index});
        }
    }
}

static void store_in_burst(struct mutator *mutator) {
    const struct model *model = mutator->model;
    unsigned thread = mutator->thread->index;
    bb_tell_burst(model->script, thread, &model->runtime->heap, model->destination);
    size_t stride = bb_burst_stride(model->script);
    for (size_t index = thread * stride; index < model->script->copy_length;
         index += BB_BURSTS * stride) {
        run_command(mutator, (struct bb_local_command){BB_DO_STORE, 0, model->destination, index});
    }
}

static void release_locals(struct mutator *mutator) {
    for (size_t local = 0; local < BB_LOCALS; local++) {
        release(mutator, local);
    }
}

/* The array was filled with only a few objects, so these are most of them. */
static void hold_elements(struct mutator *mutator) {
    struct bb_object *array =
        below(mutator, 2) ? mutator->model->source : mutator->model->destination;
    release_locals(mutator);
    for (size_t local = 0; local < BB_LOCALS; local++) {
        load(mutator, BB_DO_ACQUIRE, local,
             (struct place){array, below(mutator, bb_slot_count(array))});
    }
}

static void perform(void *state, const struct bb_step *step) {
    struct model *model = state;
    struct mutator *mutator = &model->mutators[step->turn.thread];
    mutator->random.state = step->seed;
    mutator->aim = step->aim;
    if (!has_sound_locals(mutator)) {
        return;
    }
    if (step->kind == BB_STEP_MUTATE) {
        take_step(mutator, bb_random_for(model->script->seed, 1).state);
    } else if (step->kind == BB_STEP_SET_UP && step->seed % BB_SET_UP_STEPS < SET_UP_OBJECTS) {
        set_up(mutator);
    } else if (step->kind == BB_STEP_SET_UP && step->seed % BB_SET_UP_STEPS == SET_UP_OBJECTS &&
               bb_random_one_in(&mutator->random, 4)) {
        set_up_list(mutator);
    } else if (step->kind == BB_STEP_COPY) {
        bool overlaps;
        struct bb_copy_offsets offsets = bb_script_copy_offsets(model->script, &overlaps);
        copy_range(mutator, (struct place){model->destination, offsets.to},
                   (struct place){overlaps ? model->destination : model->source, offsets.from},
                   model->script->copy_length);
    } else if (step->kind == BB_STEP_WRITE_AROUND_GAP) {
        write_around_gap(mutator, step);
    } else if (step->kind == BB_STEP_BURST) {
        store_in_burst(mutator);
    } else if (step->kind == BB_STEP_HOLD_ELEMENTS) {
        hold_elements(mutator);
    } else if (step->kind == BB_STEP_RELEASE_LOCALS) {
        release_locals(mutator);
    } else if (step->kind != BB_STEP_SET_UP) {
        fill(mutator, step->kind == BB_STEP_FILL_SOURCE ? model->source : model->destination);
    }
}

static struct bb_text pause_script(void *state, const struct bb_step *step) {
    struct model *model = state;
    model->random.state = step->seed;
    return check_and_collect(model, step->kind == BB_STEP_THOROUGH_PAUSE);
}

const struct bb_script_model bb_counting_script_model = {
    .open = open_for_script,
    .close = free,
    .begin = plan_epoch,
    .perform = perform,
    .pause = pause_script,
};
