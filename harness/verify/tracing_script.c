/* What a script's steps mean to a tracing barrier.
 *
 * They work on a cast of a dozen objects. A mutator may use any of them, as if a local held it
 * until the next pause. There, one that has become unreachable is replaced by a new object. Each
 * script favours a few kinds of operation, one holder and one slot, so that its threads collide. */
#include "harness/verify/oracle.h"
#include "harness/verify/script.h"
#include "harness/verify/story.h"
#include "kernels/accesses.h"
#include "support/memory.h"

#include <pthread.h>

/* Three roots; then two objects and an array of each generation, with the middle one last. */
enum member {
    ROOT_OBJECT,
    ROOT_ARRAY,
    KEEPER, /* has a slot for each member that is no root, and then a weak reference to each */
    FIRST_MORTAL,
    OLD_ARRAY = FIRST_MORTAL + 2,
    YOUNG_ARRAY = OLD_ARRAY + 3,
    MIDDLE_ARRAY = YOUNG_ARRAY + 3,
    MEMBERS
};

enum {
    KEEPER_SLOTS = 10,
    STOCKED_SLOTS = 2,
    /* Bits for the first four operations of `mutate`. */
    STORES_AND_COPIES = 0x3,
    ATOMICS = 0xc,
    SPARE_OBJECTS = 12,
    LONGEST_SHORT_COPY = 64
};

_Static_assert(STOCKED_SLOTS + MEMBERS - FIRST_MORTAL == BB_SET_UP_STEPS, "a step for each");

struct pool {
    struct bb_block block;
    size_t used;
};

struct copy_plan {
    enum member destination;
    enum member source;
    /* Of the objects that fill each, in its even and its odd slots. */
    enum bb_generation generations[2][2];
    size_t null_one_in; /* zero: no nulls */
    bool has_one_value; /* in the source, at an end of the range or within it */
};

struct model {
    const struct bb_scenario_plan *plan;
    const struct bb_scenario_script *script;
    struct bb_runtime *runtime;
    struct bb_coverage *coverage;
    struct bb_oracle *oracle;
    struct bb_journal journals[BB_SCRIPT_MUTATORS];
    pthread_mutex_t pool_lock;
    struct pool objects[BB_GENERATIONS];
    struct pool arrays[BB_GENERATIONS];
    struct bb_object *scratch;
    struct bb_object *cast[MEMBERS];
    struct bb_object *weakly_held[MEMBERS]; /* those that the last pause found unreachable */
    size_t member_count;
    struct copy_plan copy;
    uint64_t favoured_operations;
    size_t favoured_holder;
    size_t favoured_source;
    size_t favoured_index;
    bool stocks_source;
};

/* One step, as it is being taken. */
struct actor {
    struct model *model;
    struct bb_thread *thread;
    struct bb_random random;
    enum bb_aim aim;
};

static enum bb_generation generation_of(enum member member) {
    return member <= OLD_ARRAY ? BB_OLD : member <= YOUNG_ARRAY ? BB_YOUNG : BB_MIDDLE;
}

static bool is_array(enum member member) {
    return member == ROOT_ARRAY || (member >= FIRST_MORTAL && (member - FIRST_MORTAL) % 3 == 2);
}

static enum member draw_array(const struct model *model, struct bb_random *random) {
    static const enum member arrays[] = {ROOT_ARRAY, OLD_ARRAY, YOUNG_ARRAY, MIDDLE_ARRAY};
    return arrays[bb_random_below(random, model->member_count / 3)];
}

static struct copy_plan plan_copy(const struct model *model, struct bb_random *random) {
    static const struct copy_plan layouts[BB_COPY_LAYOUTS] = {
        {ROOT_ARRAY, OLD_ARRAY, {{BB_OLD, BB_OLD}, {BB_YOUNG, BB_YOUNG}}, 0, false},
        {YOUNG_ARRAY, ROOT_ARRAY, {{BB_OLD, BB_MIDDLE}, {BB_OLD, BB_OLD}}, 0, false},
        {OLD_ARRAY, YOUNG_ARRAY, {{BB_YOUNG, BB_OLD}, {BB_MIDDLE, BB_MIDDLE}}, 0, false},
        {ROOT_ARRAY, ROOT_ARRAY, {{BB_OLD, BB_YOUNG}}, 0, false},
        {ROOT_ARRAY, ROOT_ARRAY, {{BB_YOUNG, BB_OLD}}, 0, false},
    };
    if (model->script->copy_layout) {
        return layouts[model->script->copy_layout - 1];
    }
    struct copy_plan plan = {.destination = draw_array(model, random)};
    do {
        plan.source = draw_array(model, random);
    } while (plan.source == plan.destination);
    for (size_t index = 0; index < 4; index++) {
        plan.generations[index / 2][index % 2] = bb_random_below(random, BB_GENERATIONS);
    }
    plan.null_one_in = bb_random_below(random, 3) * (1 + bb_random_below(random, 16));
    plan.has_one_value = bb_random_one_in(random, 2);
    return plan;
}

static bool has_fills(const struct bb_scenario_script *script) {
    for (size_t index = 0; index < script->step_count; index++) {
        if (script->steps[index].kind == BB_STEP_FILL_DESTINATION ||
            script->steps[index].kind == BB_STEP_FILL_SOURCE) {
            return true;
        }
    }
    return false;
}

static enum bb_generation present(const struct model *model, enum bb_generation generation) {
    return generation == BB_MIDDLE && model->member_count < MEMBERS ? BB_OLD : generation;
}

static struct bb_shape array_shape(const struct model *model, enum member member) {
    bool is_full = model->script->copy_length <= LONGEST_SHORT_COPY ||
                   member == model->copy.destination || member == model->copy.source;
    return (struct bb_shape){is_full ? bb_script_array_slots(model->script) : BB_UNROLL,
                             BB_OBJECT_ARRAY, 0};
}

static void claim_generation(struct model *model, enum member array) {
    struct bb_heap *heap = &model->runtime->heap;
    enum bb_generation generation = generation_of(array);
    bool fills = has_fills(model->script);
    size_t objects = SPARE_OBJECTS;
    for (size_t index = 0; fills && index < 4; index++) {
        if (present(model, model->copy.generations[index / 2][index % 2]) == generation &&
            (index < 2 || model->copy.source != model->copy.destination)) {
            objects += bb_script_array_slots(model->script) / 2 + 1;
        }
    }
    bb_heap_claim(heap, (struct bb_claim){generation, {2, 0, 0}, objects, 0, false},
                  &model->objects[generation].block);
    bb_heap_claim(heap,
                  (struct bb_claim){generation, array_shape(model, array), fills ? 1 : 2, 0, false},
                  &model->arrays[generation].block);
}

static void *open_model(const struct bb_scenario_plan *plan,
                        const struct bb_scenario_script *script, struct bb_runtime *runtime,
                        struct bb_coverage *coverage) {
    struct bb_random random = bb_random_for(script->seed, 0);
    struct model *model = bb_allocate(1, sizeof *model);
    *model = (struct model){
        .plan = plan,
        .script = script,
        .runtime = runtime,
        .coverage = coverage,
        .pool_lock = PTHREAD_MUTEX_INITIALIZER,
        .member_count = runtime->settings.three_generations ? MEMBERS : YOUNG_ARRAY + 1,
        .favoured_operations = bb_random_next(&random),
    };
    /* Stores and copies are left out less often. A lost update shows only among atomics alone. */
    model->favoured_operations |= bb_random_below(&random, STORES_AND_COPIES + 1);
    model->favoured_operations =
        bb_random_one_in(&random, 8) ? ATOMICS : model->favoured_operations;
    size_t holder = bb_random_below(&random, 8);
    model->favoured_holder = holder < 3   ? ROOT_ARRAY
                             : holder < 5 ? OLD_ARRAY
                             : holder < 6 ? ROOT_OBJECT
                                          : bb_random_below(&random, model->member_count);
    do {
        model->favoured_source = draw_array(model, &random);
    } while (model->favoured_source == model->favoured_holder);
    model->favoured_index = bb_random_below(&random, BB_UNROLL);
    model->stocks_source = bb_random_one_in(&random, 2) && !has_fills(script);
    model->copy = plan_copy(model, &random);
    /* The larger root object has fields on another card than its header's. */
    struct bb_shape roots[] = {{bb_random_one_in(&random, 4) ? 140 : 2, 0, 0},
                               array_shape(model, ROOT_ARRAY),
                               {KEEPER_SLOTS, 0, MEMBERS}};
    if (bb_place_across_boundary(&runtime->heap, &random, roots, model->cast)) {
        for (enum member array = OLD_ARRAY; array < model->member_count; array += 3) {
            claim_generation(model, array);
        }
    }
    return model;
}

static void close_model(void *state) {
    struct model *model = state;
    for (size_t index = 0; index < BB_SCRIPT_MUTATORS; index++) {
        free(model->journals[index].stores);
    }
    if (model->oracle) {
        bb_oracle_destroy(model->oracle);
    }
    free(model);
}

/* Null once the pool is used up. */
static struct bb_object *allocate(struct model *model, struct pool *pool) {
    const struct bb_heap *heap = &model->runtime->heap;
    struct bb_object *object = NULL;
    pthread_mutex_lock(&model->pool_lock);
    if (pool->used < pool->block.object_count) {
        object = bb_heap_allocate(
            heap, bb_heap_region(heap, bb_block_object(&pool->block, pool->used++)));
    }
    pthread_mutex_unlock(&model->pool_lock);
    return object;
}

static struct bb_object *allocate_member(struct model *model, enum member member) {
    return allocate(model,
                    &(is_array(member) ? model->arrays : model->objects)[generation_of(member)]);
}

static void begin(void *state) {
    struct model *model = state;
    model->oracle = bb_oracle_create(model->runtime, model->coverage);
    model->scratch = allocate(model, &model->objects[BB_YOUNG]);
    for (enum member member = FIRST_MORTAL; member < model->member_count; member++) {
        model->cast[member] = allocate_member(model, member);
    }
}

static size_t below(struct actor *actor, size_t bound) {
    return bb_random_below(&actor->random, bound);
}

struct place {
    struct bb_object *holder;
    size_t index;
};

static struct bb_slot *slot_of(const struct model *model, struct place place) {
    return bb_slot_at(place.holder, place.index, model->plan->mode.narrow);
}

static struct bb_object *content(const struct actor *actor, struct place place) {
    return bb_heap_load(&actor->model->runtime->heap, slot_of(actor->model, place));
}

static struct bb_object *member_or(const struct actor *actor, size_t member, enum member root) {
    return actor->model->cast[actor->model->cast[member] ? member : root];
}

static struct bb_object *pick_value(struct actor *actor) {
    const struct model *model = actor->model;
    size_t choice = below(actor, 8);
    size_t young = YOUNG_ARRAY - below(actor, 3);
    size_t any = below(actor, model->member_count);
    return choice < (actor->aim ? 1U : 2U)
               ? NULL
               : model->cast[choice < (actor->aim ? 5U : 3U) ? young : any];
}

/* The first of `count` slots. */
static struct place pick_in(struct actor *actor, struct bb_object *holder, size_t count) {
    size_t choice = below(actor, 8);
    size_t any = bb_random_next(&actor->random) >> 1;
    bool is_beside = actor->aim ? actor->aim == BB_AIM_BESIDE_SLOT : choice < 4;
    size_t index = choice == 0 && !actor->aim ? any : actor->model->favoured_index + is_beside;
    return (struct place){holder, index % (bb_slot_count(holder) - count + 1)};
}

static size_t pick_holder(struct actor *actor) {
    const struct model *model = actor->model;
    size_t choice = below(actor, 8);
    size_t any = below(actor, model->member_count);
    if (actor->aim) {
        return actor->aim == BB_AIM_AT_SOURCE ? model->favoured_source : model->favoured_holder;
    }
    return choice < 3 ? model->favoured_holder : choice < 4 ? model->favoured_source : any;
}

static struct place pick_place(struct actor *actor) {
    return pick_in(actor, member_or(actor, pick_holder(actor), ROOT_OBJECT), 1);
}

static struct bb_object *array_or_any(struct actor *actor, size_t member) {
    size_t any = draw_array(actor->model, &actor->random);
    return member_or(actor, is_array(member) ? member : any, ROOT_ARRAY);
}

static struct bb_text name_of(const struct actor *actor, const struct bb_object *object) {
    return bb_object_name(&actor->model->runtime->heap, object);
}

static struct bb_text place_name(const struct actor *actor, struct place place) {
    return bb_format("%s %zu of %s", place.holder->flags & BB_OBJECT_ARRAY ? "element" : "field",
                     place.index, name_of(actor, place.holder).chars);
}

static void tell_write(const struct actor *actor, const char *verb, struct place place,
                       const struct bb_object *value, const char *remark) {
    if (bb_story_is_told()) {
        struct bb_text where = place_name(actor, place);
        struct bb_text what = name_of(actor, value);
        bb_tell(actor->thread->index, "%s %s in %s, which holds %s%s", verb, what.chars,
                where.chars, name_of(actor, content(actor, place)).chars, remark);
    }
}

static void record(struct actor *actor, struct bb_recorded_store store) {
    bb_journal_add(&actor->model->journals[actor->thread->index], store);
}

static void record_store(struct actor *actor, struct place place, struct bb_object *value) {
    record(actor, (struct bb_recorded_store){
                      .object = place.holder, .index = place.index, .value = value});
}

static struct bb_access access_to(const struct actor *actor, enum bb_access_kind kind,
                                  struct place place, const struct bb_object *value) {
    const struct bb_heap *heap = &actor->model->runtime->heap;
    return (struct bb_access){kind, bb_access_operand(heap, place.holder), (uint32_t)place.index,
                              bb_access_operand(heap, value)};
}

static void run_access(struct actor *actor, struct bb_access first, struct bb_access second,
                       uintptr_t *result) {
    bb_run_access(actor->thread, actor->model->plan->mode, first, second, result);
}

static void write_slot(struct actor *actor, struct place place, struct bb_object *value) {
    enum bb_access_kind kind =
        place.holder->flags & BB_OBJECT_ARRAY ? BB_ACCESS_ELEMENT_STORE : BB_ACCESS_FIELD_STORE;
    record_store(actor, place, value);
    run_access(actor, access_to(actor, kind, place, value), (struct bb_access){0}, NULL);
}

static void store_in(struct actor *actor, struct place place, struct bb_object *value) {
    tell_write(actor, "stores", place, value, "");
    write_slot(actor, place, value);
}

static void store(struct actor *actor) {
    struct place place = pick_place(actor);
    struct bb_object *value = pick_value(actor);
    if (value || below(actor, 2)) {
        store_in(actor, place, value);
        return;
    }
    tell_write(actor, "stores a literal", place, NULL, "");
    record_store(actor, place, NULL);
    bb_run_compiled_store(actor->thread, actor->model->plan->mode,
                          (struct bb_write){.object = place.holder,
                                            .slot = slot_of(actor->model, place),
                                            .element = place.holder->flags & BB_OBJECT_ARRAY,
                                            .is_literal_null = true});
}

static void assign_to_itself(struct actor *actor) {
    struct place place = pick_place(actor);
    store_in(actor, place, content(actor, place));
}

static void run_words(struct actor *actor, enum bb_loop loop, struct bb_stream *stream) {
    bb_run_kernel(actor->thread, actor->model->plan->mode, loop, stream, 1);
}

/* The other lanes store null in an object that nothing else uses. */
static void store_by_field_kernel(struct actor *actor) {
    struct place place = {pick_place(actor).holder, 0};
    struct bb_object *value = pick_value(actor);
    size_t lane = below(actor, BB_UNROLL);
    uint64_t words[BB_FIELD_STEP_WORDS];
    struct bb_stream stream = bb_stream_over(words, actor->model->plan->mode.narrow);
    place.holder =
        place.holder->flags & BB_OBJECT_ARRAY ? actor->model->cast[ROOT_OBJECT] : place.holder;
    for (size_t each = 0; each < BB_UNROLL; each++) {
        bb_stream_append(&stream, each == lane ? place.holder : actor->model->scratch);
        bb_stream_append(&stream, each == lane ? value : NULL);
    }
    tell_write(actor, "stores", place, value, ", among seven stores of null to a spare object");
    record_store(actor, place, value);
    run_words(actor, BB_LOOP_FIELD, &stream);
}

static void store_by_array_kernel(struct actor *actor) {
    struct place first = pick_in(actor, array_or_any(actor, pick_holder(actor)), BB_UNROLL);
    struct bb_object *value = pick_value(actor);
    size_t lane = below(actor, BB_UNROLL);
    uint64_t words[BB_ARRAY_STEP_WORDS];
    struct bb_stream stream = bb_stream_over(words, actor->model->plan->mode.narrow);
    bb_stream_append(&stream, first.holder);
    bb_stream_append_number(&stream, first.index);
    for (size_t each = 0; each < BB_UNROLL; each++) {
        bb_stream_append(&stream, each == lane ? value : NULL);
        record_store(actor, (struct place){first.holder, first.index + each},
                     each == lane ? value : NULL);
    }
    tell_write(actor, "stores", (struct place){first.holder, first.index + lane}, value,
               ", and null in seven elements beside it");
    run_words(actor, BB_LOOP_ARRAY, &stream);
}

static void copy_range(struct actor *actor, struct place to, struct place from, size_t count) {
    bool overlaps =
        to.holder == from.holder && to.index < from.index + count && from.index < to.index + count;
    if (bb_story_is_told()) {
        struct bb_text destination = place_name(actor, to);
        bb_tell(actor->thread->index, "copies %zu element%s to %s, from %s%s", count,
                &"s"[count == 1], destination.chars, place_name(actor, from).chars,
                overlaps ? ", so the ranges overlap" : "");
    }
    for (size_t index = 0; index < count; index++) {
        struct place source = {from.holder, from.index + index};
        bool onto_itself = to.holder == from.holder && to.index == from.index;
        record(actor,
               (struct bb_recorded_store){.object = to.holder,
                                          .index = to.index + index,
                                          .value = content(actor, source),
                                          .kind = onto_itself ? BB_MAY_HAVE_STORED : BB_STORED,
                                          .source = source.holder,
                                          .source_index = source.index});
    }
    if (overlaps || below(actor, 4) == 0) {
        struct bb_access access = access_to(actor, BB_ACCESS_COPY, to, NULL);
        access.value = (uint32_t)count;
        run_access(actor, access, access_to(actor, BB_ACCESS_COPY, from, NULL), NULL);
        return;
    }
    uint64_t words[BB_COPY_STEP_WORDS];
    struct bb_stream stream = bb_stream_over(words, actor->model->plan->mode.narrow);
    bb_stream_append(&stream, to.holder);
    bb_stream_append_number(&stream, to.index);
    bb_stream_append(&stream, from.holder);
    bb_stream_append_number(&stream, from.index);
    bb_stream_append_number(&stream, count);
    run_words(actor, BB_LOOP_COPY, &stream);
}

static void copy(struct actor *actor) {
    const struct model *model = actor->model;
    size_t count = model->script->copy_length - below(actor, model->script->copy_length) / 2;
    size_t holder = pick_holder(actor);
    struct place to = pick_in(actor, array_or_any(actor, holder), count);
    size_t source =
        holder == model->favoured_source ? model->favoured_holder : model->favoured_source;
    /* What is no array stands for any array, which may be the destination. */
    source = below(actor, actor->aim ? 8 : 2) == 0 ? ROOT_OBJECT : source;
    actor->aim = source == ROOT_OBJECT ? BB_AIM_ANYWHERE : actor->aim;
    copy_range(actor, to, pick_in(actor, array_or_any(actor, source), count), count);
}

static void allocate_and_store(struct actor *actor) {
    struct model *model = actor->model;
    struct place place = pick_place(actor);
    struct bb_object *value = pick_value(actor);
    size_t index = below(actor, 2);
    struct place first = {allocate(model, &model->objects[BB_YOUNG]), index};
    if (first.holder) {
        tell_write(actor, "allocates, and initialises with", first, value, "");
        run_access(actor,
                   access_to(actor, BB_ACCESS_ALLOCATE, (struct place){first.holder, 2}, NULL),
                   (struct bb_access){0}, NULL);
        record_store(actor, first, value);
        run_access(actor, access_to(actor, BB_ACCESS_INITIALISE, first, value),
                   (struct bb_access){0}, NULL);
        store_in(actor, place, first.holder);
    }
}

/* Only another thread's store can excuse a result that differs from what the slot held before. */
static void record_reading(struct actor *actor, struct place place, struct bb_object *before,
                           struct bb_object *found) {
    if (found != before) {
        record(actor, (struct bb_recorded_store){.object = place.holder,
                                                 .index = place.index,
                                                 .value = found,
                                                 .kind = BB_FOUND_CHANGED});
    }
}

static void load(struct actor *actor) {
    struct place place = pick_place(actor);
    struct bb_object *before = content(actor, place);
    uintptr_t result = (uintptr_t)before;
    if (bb_story_is_told()) {
        bb_tell(actor->thread->index, "loads %s", place_name(actor, place).chars);
    }
    run_access(actor, access_to(actor, BB_ACCESS_LOAD, place, NULL), (struct bb_access){0},
               below(actor, 2) ? &result : NULL);
    record_reading(actor, place, before, (struct bb_object *)result);
}

static void exchange(struct actor *actor) {
    struct place place = pick_place(actor);
    struct bb_object *value = pick_value(actor);
    struct bb_object *before = content(actor, place);
    bool wants_result = below(actor, actor->aim ? 4 : 2);
    uintptr_t result = (uintptr_t)before;
    tell_write(actor, "by an exchange, stores", place, value, "");
    run_access(actor, access_to(actor, BB_ACCESS_ATOMIC, place, value),
               (struct bb_access){BB_ACCESS_ATOMIC, 0, true, 0}, wants_result ? &result : NULL);
    record_reading(actor, place, before, (struct bb_object *)result);
    record(actor, (struct bb_recorded_store){.object = place.holder,
                                             .index = place.index,
                                             .value = value,
                                             .kind = wants_result ? BB_REPLACED : BB_STORED,
                                             .replaced = (struct bb_object *)result});
}

static void compare_and_set(struct actor *actor) {
    struct place place = pick_place(actor);
    struct bb_object *value = pick_value(actor);
    struct bb_object *other = pick_value(actor);
    struct bb_object *before = content(actor, place);
    struct bb_object *expected = below(actor, 4) ? before : other;
    bool wants_result = below(actor, actor->aim ? 4 : 2);
    uintptr_t stored = expected == before;
    if (bb_story_is_told()) {
        tell_write(actor, "by compare-and-set, tries to store", place, value,
                   stored
                       ? ", as it expects"
                       : bb_format(", though it expects %s", name_of(actor, expected).chars).chars);
    }
    run_access(actor, access_to(actor, BB_ACCESS_ATOMIC, place, value),
               access_to(actor, BB_ACCESS_ATOMIC, (struct place){NULL, false}, expected),
               wants_result ? &stored : NULL);
    struct bb_recorded_store entry = {.object = place.holder, .index = place.index, .value = value};
    if (!wants_result) {
        entry.kind = stored ? BB_STORED_UNLESS_RACED : BB_FAILED_UNLESS_RACED;
    } else if (stored) {
        record_reading(actor, place, before, expected);
        entry.kind = BB_REPLACED;
        entry.replaced = expected;
    } else if (expected == before) {
        entry.kind = BB_FAILED_UNEXPECTEDLY;
    } else {
        return;
    }
    record(actor, entry);
}

static struct place weak_place(const struct model *model, size_t member) {
    return (struct place){model->cast[KEEPER], KEEPER_SLOTS + member};
}

static void load_weakly_held(struct actor *actor, size_t member) {
    struct bb_object *target = actor->model->weakly_held[member];
    uintptr_t result = (uintptr_t)target;
    if (bb_story_is_told()) {
        bb_tell(actor->thread->index, "reads a weak reference, the only one to %s",
                name_of(actor, target).chars);
    }
    run_access(actor, access_to(actor, BB_ACCESS_WEAK_LOAD, weak_place(actor->model, member), NULL),
               (struct bb_access){0}, below(actor, 2) ? &result : NULL);
    record(actor, (struct bb_recorded_store){
                      .object = target, .value = (struct bb_object *)result, .kind = BB_REVIVED});
}

static void load_weakly(struct actor *actor) {
    size_t first = below(actor, MEMBERS);
    for (size_t offset = 0; offset < MEMBERS; offset++) {
        size_t member = (first + offset) % MEMBERS;
        if (actor->model->weakly_held[member]) {
            load_weakly_held(actor, member);
            return;
        }
    }
}

static void mutate(struct actor *actor) {
    static const struct {
        void (*perform)(struct actor *);
        unsigned weight;
    } operations[] = {
        {store, 6},
        {copy, 5},
        {compare_and_set, 3},
        {exchange, 2},
        {store_by_field_kernel, 2},
        {store_by_array_kernel, 1},
        {assign_to_itself, 1},
        {allocate_and_store, 1},
        {load, 1},
        {load_weakly, 1},
    };
    void (*chosen)(struct actor *) = store;
    unsigned total = 0;
    for (size_t index = 0; index < BB_LENGTH(operations); index++) {
        unsigned weight =
            operations[index].weight * (actor->model->favoured_operations >> index & 1);
        total += weight;
        chosen = below(actor, total) < weight ? operations[index].perform : chosen;
    }
    chosen(actor);
}

/* Hangs a member from the keeper, or from an earlier member. */
static void link_member(struct actor *actor, enum member member) {
    const struct model *model = actor->model;
    bool is_kept = below(actor, is_array(member) ? 4 : 2) > 0 ||
                   (is_array(member) && has_fills(model->script));
    struct bb_object *holder = member_or(actor, below(actor, member), KEEPER);
    /* Or it could take the slot that keeps an array which is to be copied. */
    is_kept |= holder == model->cast[KEEPER] && has_fills(model->script);
    if (model->cast[member]) {
        store_in(actor,
                 is_kept ? (struct place){model->cast[KEEPER], member - FIRST_MORTAL}
                         : pick_in(actor, holder, 1),
                 model->cast[member]);
    }
}

/* So that a copy from the favoured source has something to lose. */
static void stock_source(struct actor *actor, size_t offset) {
    const struct model *model = actor->model;
    struct bb_object *source = model->cast[model->favoured_source];
    actor->aim = BB_AIM_AT_SOURCE;
    if (source && model->stocks_source) {
        store_in(actor, (struct place){source, model->favoured_index + offset}, pick_value(actor));
    }
}

/* Each slot gets an object of its own, so that a barrier which misses any one slot is caught. */
static void fill(struct actor *actor, bool is_source) {
    struct model *model = actor->model;
    const struct copy_plan *plan = &model->copy;
    struct bb_object *array = model->cast[is_source ? plan->source : plan->destination];
    bool overlaps;
    size_t first = bb_script_copy_offsets(model->script, &overlaps).from;
    if (!array || (is_source && overlaps)) {
        return;
    }
    size_t length = model->script->copy_length;
    size_t ends[] = {0, length - 1, below(actor, length)};
    size_t only = first + ends[below(actor, BB_LENGTH(ends))];
    bool has_one_value = is_source && plan->has_one_value;
    if (bb_story_is_told()) {
        static const char *const names[] = {"old", "middle-aged", "young"};
        const char *even = names[present(model, plan->generations[is_source][0])];
        const char *odd = names[present(model, plan->generations[is_source][1])];
        struct bb_text name = name_of(actor, array);
        if (has_one_value) {
            bb_tell(actor->thread->index, "stores a new %s object in element %zu of %s",
                    only % 2 ? odd : even, only, name.chars);
        } else {
            bb_tell(actor->thread->index, "fills %s with new %s%s%s objects%s", name.chars, even,
                    even == odd ? "" : " and ", even == odd ? "" : odd,
                    plan->null_one_in ? ", and some nulls" : "");
        }
    }
    for (size_t index = 0; index < bb_slot_count(array); index++) {
        bool is_null = plan->null_one_in && below(actor, plan->null_one_in) == 0;
        if (has_one_value ? index == only : !is_null) {
            enum bb_generation generation = present(model, plan->generations[is_source][index % 2]);
            write_slot(actor, (struct place){array, index},
                       allocate(model, &model->objects[generation]));
        }
    }
}

/* Each slot gets the value that the copy will bring, so the barrier has recorded it already. */
static void write_around_gap(struct actor *actor, const struct bb_step *step) {
    const struct model *model = actor->model;
    struct bb_object *destination = model->cast[model->copy.destination];
    struct bb_object *source = model->cast[model->copy.source];
    if (!destination || !source) {
        return;
    }
    bool overlaps;
    size_t from = bb_script_copy_offsets(model->script, &overlaps).from;
    struct bb_gapped_range range =
        bb_script_gapped_range(model->script, step, &model->runtime->heap, destination);
    for (size_t index = range.first; index < range.end; index++, from++) {
        if (!bb_is_in_gap(range, index)) {
            write_slot(actor, (struct place){destination, index},
                       content(actor, (struct place){source, from}));
        }
    }
}

static void store_in_burst(struct actor *actor) {
    const struct model *model = actor->model;
    struct bb_object *destination = model->cast[model->copy.destination];
    unsigned thread = actor->thread->index;
    bb_tell_burst(model->script, thread, &model->runtime->heap, destination);
    size_t stride = bb_burst_stride(model->script);
    for (size_t index = thread * stride; index < model->script->copy_length;
         index += BB_BURSTS * stride) {
        write_slot(actor, (struct place){destination, index}, model->cast[YOUNG_ARRAY]);
    }
}

static bool has_copied(const struct actor *actor, struct place to, struct place from,
                       size_t offset) {
    to.index += offset;
    from.index += offset;
    return content(actor, to) == content(actor, from);
}

/* The first element that has not been copied whole. A copy that looked at its source beforehand has
 * seen that one already, and a copy that tears references is in the middle of it. */
static void write_at_frontier(struct actor *actor) {
    const struct model *model = actor->model;
    bool overlaps;
    struct bb_copy_offsets offsets = bb_script_copy_offsets(model->script, &overlaps);
    struct place to = {model->cast[model->copy.destination], offsets.to};
    struct place from = {model->cast[model->copy.source], offsets.from};
    size_t last = model->script->copy_length - 1;
    if (!to.holder || !from.holder) {
        return;
    }
    bool descends = has_copied(actor, to, from, last);
    size_t done = 0;
    while (done < last && has_copied(actor, to, from, descends ? last - done : done)) {
        done++;
    }
    struct place place = below(actor, 4) ? from : to;
    place.index += descends ? last - done : done;
    store_in(actor, place, model->cast[YOUNG_ARRAY]);
}

static void perform(void *state, const struct bb_step *step) {
    struct model *model = state;
    struct actor actor = {
        model, model->runtime->threads[step->turn.thread], {step->seed}, step->aim};
    struct bb_object *destination = model->cast[model->copy.destination];
    struct bb_object *source = model->cast[model->copy.source];
    if (step->kind == BB_STEP_MUTATE) {
        mutate(&actor);
    } else if (step->kind == BB_STEP_SET_UP) {
        size_t part = step->seed % BB_SET_UP_STEPS;
        if (part < STOCKED_SLOTS) {
            stock_source(&actor, part);
        } else {
            link_member(&actor, FIRST_MORTAL + part - STOCKED_SLOTS);
        }
    } else if (step->kind == BB_STEP_WRITE_AROUND_GAP) {
        write_around_gap(&actor, step);
    } else if (step->kind == BB_STEP_BURST) {
        store_in_burst(&actor);
    } else if (step->kind == BB_STEP_WRITE_AT_FRONTIER) {
        write_at_frontier(&actor);
    } else if (step->kind != BB_STEP_COPY) {
        fill(&actor, step->kind == BB_STEP_FILL_SOURCE);
    } else if (destination && source) {
        bool overlaps;
        struct bb_copy_offsets offsets = bb_script_copy_offsets(model->script, &overlaps);
        copy_range(&actor, (struct place){destination, offsets.to},
                   (struct place){source, offsets.from}, model->script->copy_length);
    }
}

/* A weak reference has the tag that a store would have given it in the epoch that has ended. */
static void replace_unreachable(struct model *model, uint64_t tag) {
    struct bb_slot_format format = model->runtime->heap.format;
    struct bb_object *const *objects;
    size_t count = bb_oracle_reachable(model->oracle, &objects);
    for (enum member member = FIRST_MORTAL; member < model->member_count; member++) {
        size_t index = 0;
        while (index < count && objects[index] != model->cast[member]) {
            index++;
        }
        struct bb_object *lost = model->weakly_held[member] =
            index == count ? model->cast[member] : NULL;
        bb_slot_store_bits(slot_of(model, weak_place(model, member)),
                           bb_encode(lost, format.narrow) << format.low_tag_bits |
                               (tag & ((UINT64_C(1) << format.low_tag_bits) - 1)),
                           format.narrow);
        model->cast[member] = lost ? allocate_member(model, member) : model->cast[member];
    }
}

static struct bb_text pause_model(void *state, const struct bb_step *step) {
    struct model *model = state;
    uint64_t tag = model->runtime->constants.store_good;
    bb_oracle_check_stores(model->oracle, model->journals, model->runtime->settings.threads);
    bb_oracle_check_collection(model->oracle, step->kind == BB_STEP_THOROUGH_PAUSE,
                               step->kind == BB_STEP_ABANDONING_PAUSE);
    if (!bb_oracle_complaint(model->oracle).chars[0]) {
        replace_unreachable(model, tag);
    }
    return bb_oracle_complaint(model->oracle);
}

const struct bb_script_model bb_tracing_script_model = {
    .open = open_model,
    .close = close_model,
    .begin = begin,
    .perform = perform,
    .pause = pause_model,
};
