#include "harness/replay/check.h"

#include "harness/replay/world.h"
#include "runtime/heap/remembered_set.h"
#include "runtime/heap/side_table.h"
#include "support/number_map.h"

struct checker {
    struct bb_world world;
    const struct bb_heap *heap;
    struct bb_number_map written; /* by slot: the address that it should hold, plus one */
    struct bb_replay_check result;
};

static struct bb_object *object_of(const struct checker *checker, uint32_t operand) {
    return bb_access_value((uintptr_t)checker->heap->base - sizeof(uint64_t), operand);
}

static struct bb_slot *slot_of(const struct checker *checker, const struct bb_step *step,
                               size_t offset) {
    return bb_slot_at(object_of(checker, step->object), step->index + offset,
                      checker->heap->format.narrow);
}

static struct bb_object *expected_in(const struct checker *checker, const struct bb_slot *slot) {
    uint64_t entry = checker->written.count
                         ? bb_number_map_probe(&checker->written, (uintptr_t)slot)->number
                         : 0;
    return entry ? (struct bb_object *)(entry - 1) : bb_heap_load(checker->heap, slot);
}

static void expect(struct checker *checker, const struct bb_slot *slot,
                   const struct bb_object *value) {
    *bb_number_map_at(&checker->written, (uintptr_t)slot) = (uintptr_t)value + 1;
}

static void expect_copy(struct checker *checker, const struct bb_step *step) {
    bool goes_down = slot_of(checker, step, 0) > slot_of(checker, step + 1, 0);
    for (size_t done = 0; done < step->value; done++) {
        size_t offset = goes_down ? step->value - 1 - done : done;
        expect(checker, slot_of(checker, step, offset),
               expected_in(checker, slot_of(checker, step + 1, offset)));
    }
}

/* Works out the next slice before it runs, while the heap still shows what it starts from. */
static void expect_slice(struct checker *checker) {
    for (const struct bb_step *step =
             (const struct bb_step *)checker->world.scripts[0].stream.cursor;
         step->kind != BB_STEP_END; step += step->kind >= BB_STEP_COPY ? 2 : 1) {
        if (step->kind == BB_STEP_COPY || step->kind == BB_STEP_FRESH_COPY) {
            expect_copy(checker, step);
        } else if (step->kind != BB_STEP_ALLOCATE && step->kind != BB_STEP_LOADS &&
                   (step->kind != BB_STEP_ATOMIC || step[1].index ||
                    expected_in(checker, slot_of(checker, step, 0)) ==
                        object_of(checker, step[1].value))) {
            expect(checker, slot_of(checker, step, 0), object_of(checker, step->value));
        }
    }
}

static void complain(struct checker *checker, const void *address, const char *what) {
    if (!checker->result.complaint.chars[0]) {
        checker->result.complaint =
            bb_format("in segment %zu, at heap offset 0x%tx: %s", checker->world.segment,
                      (const char *)address - checker->heap->base, what);
    }
}

static void check_slot(struct checker *checker, const struct bb_slot *slot,
                       const struct bb_object *value) {
    const struct bb_heap *heap = checker->heap;
    const struct bb_remembered_set *remembered = checker->world.runtime->remembered;
    checker->result.written_slots++;
    if (bb_heap_load(heap, slot) != value) {
        complain(checker, slot, "the slot does not hold what was last stored in it");
    }
    if (remembered && value && !bb_heap_is_young(heap, slot) &&
        (bb_heap_generation(heap, value) > bb_heap_generation(heap, slot) ||
         (remembered->cross_region && bb_heap_region(heap, value) != bb_heap_region(heap, slot)))) {
        checker->result.remembered_slots++;
        if (bb_side_table_is(remembered->slots, slot, 0)) {
            complain(checker, slot,
                     "the slot points to a younger object or another region, but the collector did "
                     "not find it");
        }
    }
}

/* An object that the replay allocates has no count for its root, unless locals are counted. */
static void check_counts(struct checker *checker) {
    const struct bb_counting *counting = checker->world.runtime->barrier->counting;
    const struct bb_replay_plan *replay = checker->world.replay;
    struct bb_number_map references = {0};
    for (struct bb_object *object = NULL; (object = bb_heap_object_after(checker->heap, object));) {
        for (size_t index = 0; index < bb_slot_count(object); index++) {
            struct bb_slot *slot = bb_slot_at(object, index, false);
            struct bb_object *target = bb_heap_load(checker->heap, slot);
            if (target) {
                *bb_number_map_at(&references, (uintptr_t)target) +=
                    1 + (counting->weighted ? bb_unpack(bb_slot_load_bits(slot, false)).tag : 0);
            }
        }
    }
    for (size_t index = 0; index < replay->object_count; index++) {
        const struct bb_planned_object *planned = &bb_plan_objects(replay)[index];
        struct bb_object *object = object_of(checker, planned->operand);
        if (!planned->is_allocated || !counting->weighted) {
            uint64_t expected = *bb_number_map_at(&references, (uintptr_t)object) +
                                (!planned->is_allocated || counting->counts_locals);
            checker->result.counted_objects++;
            uint64_t count = counting->read(object);
            if (count != expected && !(counting->stuck_count && count == counting->stuck_count)) {
                complain(checker, object, "the object's count is not the number of its references");
            }
        }
    }
    bb_number_map_clear(&references);
}

static void check_segment(struct checker *checker, const struct bb_kernel *kernel) {
    struct bb_runtime *runtime = checker->world.runtime;
    bb_replay_next_segment(&checker->world, kernel);
    if (runtime->remembered) {
        bb_side_table_clean(runtime->remembered->slots, checker->heap);
    }
    const struct bb_planned_segment *segment =
        &checker->world.replay->segments[checker->world.segment];
    for (size_t left = segment->warming_slices + segment->timed_slices; left > 0; left--) {
        expect_slice(checker);
        bb_replay_run_slice(&checker->world, kernel);
    }
    bb_runtime_collect_young(runtime);
    for (size_t index = 0; index < checker->written.capacity; index++) {
        const struct bb_number_entry *entry = &checker->written.entries[index];
        if (entry->key) {
            check_slot(checker, (struct bb_slot *)entry->key,
                       (struct bb_object *)(entry->number - 1));
        }
    }
    bb_number_map_clear(&checker->written);
}

struct bb_replay_check bb_check_replay(const struct bb_world_plan *plan) {
    struct checker checker = {.heap = NULL};
    const char *error = bb_world_build(&checker.world, plan);
    checker.heap = &checker.world.runtime->heap;
    checker.result.complaint = bb_format("%s", error ? error : "");
    for (size_t left = plan->replay->segment_count; left > 0 && !checker.result.complaint.chars[0];
         left--) {
        check_segment(&checker, bb_barrier_kernel(plan->barrier, plan->mode, BB_LOOP_REPLAY));
    }
    /* A barrier with a nursery counts no slot of a young object, and a replay promotes none. */
    if (!error && plan->barrier->counting && !(plan->barrier->traits & BB_HAS_NURSERY)) {
        check_counts(&checker);
    }
    bb_world_destroy(&checker.world);
    return checker.result;
}
