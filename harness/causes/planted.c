#include "harness/causes/planted.h"

#include "kernels/define.h"

#include BB_ARCH_FILE(support/arch/probe)

enum plant {
    FENCE,
    ATOMICS,
    BRANCHES,
    NEAR_TABLE,
    FAR_TABLE,
    COUNTER,
    CALL
};

const struct bb_plant bb_plants[BB_PLANTS] = {
    [FENCE] = {"fence", BB_CAUSE_FENCE, "mixed", false},
    [ATOMICS] = {"atomics", BB_CAUSE_FENCE, "field", false},
    [BRANCHES] = {"branches", BB_CAUSE_BRANCHES, "mixed", false},
    [NEAR_TABLE] = {"near-table", BB_CAUSE_SIDE_TABLE, "random", true},
    [FAR_TABLE] = {"far-table", BB_CAUSE_SIDE_TABLE, "random", false},
    [COUNTER] = {"counter", BB_CAUSE_SHARING, "shared-object", false},
    [CALL] = {"call", BB_CAUSE_SLOW_PATH, "field", false},
};

enum {
    OPTION_PLANT,
    OPTION_SWITCH
};

enum {
    CALL_CYCLES = 8192
};

/* A local of the kernel. All the plants share one kernel, so each case also has the code of the
 * others' causes, which the reruns must find to cost nothing. */
struct planting {
    enum plant plant;
    uintptr_t mask; /* all ones if it is switched on, and otherwise zero */
    uint16_t epoch;
    uintptr_t entry; /* always zero, but not known to be until it has been loaded */
};

static BB_SLOW_PATH void stall(uintptr_t step) {
    uint64_t value = 0;
    for (size_t cycles = 0; cycles < CALL_CYCLES; cycles += BB_ADD_CHAIN_CYCLES) {
        value = bb_probe_add_chain(value, step);
    }
}

BB_INLINE uintptr_t choose(const struct planting *planting, uintptr_t if_on, uintptr_t if_off) {
    return (if_on & planting->mask) | (if_off & ~planting->mask);
}

BB_INLINE void update_twice(const struct planting *planting, struct bb_object *object) {
    uint32_t index = 1;
    if (planting->mask) {
        __atomic_fetch_add(&object->count, 1, __ATOMIC_SEQ_CST);
        index = __atomic_exchange_n(&object->log_index, index, __ATOMIC_SEQ_CST);
    } else {
        object->count++;
        index = *(volatile uint32_t *)&object->log_index;
        object->log_index = 1;
    }
    __asm__ volatile("" : : "r"(index));
}

BB_INLINE void branch_on_kind(struct bb_context context, const struct planting *planting,
                              struct bb_write write) {
    uintptr_t value = choose(planting, (uintptr_t)write.value, 1);
    if (value == 0) {
        __asm__ volatile("nop");
    }
    if (value >= context.constants.young_base) {
        __asm__ volatile("nop");
    }
    if (choose(planting, (uintptr_t)write.object, 1) >= context.constants.young_base) {
        __asm__ volatile("nop");
    }
}

BB_INLINE void store_with_plant(struct bb_context context, struct bb_write write) {
    struct planting *planting = (struct planting *)context.constants.own[0];
    uintptr_t object = (uintptr_t)write.object;
    bb_store(context, write);
    bb_count_exit(context, "stored");
    if (planting->plant == BRANCHES) {
        branch_on_kind(context, planting, write);
    } else if (planting->plant == NEAR_TABLE || planting->plant == FAR_TABLE) {
        uintptr_t address =
            choose(planting, object, context.constants.young_base) + planting->entry;
        planting->entry =
            *(volatile uint8_t *)bb_side_table_byte(bb_table(context, 0), (void *)address);
    } else if (planting->plant == COUNTER) {
        struct bb_object *counted = (void *)choose(planting, (uintptr_t)write.value, object);
        uint64_t count = __atomic_load_n(&counted->count, __ATOMIC_RELAXED);
        __atomic_store_n(&counted->count, count + 1, __ATOMIC_RELAXED);
    } else if (planting->plant == ATOMICS) {
        update_twice(planting, write.object);
    } else if (planting->plant == FENCE && planting->mask) {
        __atomic_thread_fence(__ATOMIC_SEQ_CST);
    } else if (planting->plant == CALL && BB_UNLIKELY(write.object->state != planting->epoch)) {
        write.object->state = planting->epoch;
        bb_count_event(context, BB_SLOW_PATHS, 1);
        stall(object);
    }
}

static const struct bb_fast_paths paths = {.store = store_with_plant,
                                           .tables = {{.granule_shift = 2, .bits = 8}}};

static struct planting planting_for(const struct bb_thread *thread) {
    const uint64_t *options = thread->runtime->settings.options;
    uintptr_t mask = -(uintptr_t)options[OPTION_SWITCH];
    return (struct planting){(enum plant)options[OPTION_PLANT], mask,
                             (uint16_t)(thread->constants.own[1] & mask), 0};
}

static BB_KERNEL size_t planted_cause(struct bb_thread *thread, struct bb_stream *stream,
                                      size_t operations) {
    struct planting planting = planting_for(thread);
    struct bb_context context = {thread, thread->constants, {.assembly = true}, &paths, NULL};
    context.constants.own[0] = (uintptr_t)&planting;
    return bb_loop_field(context, stream, operations);
}

static size_t count_planted_cause(struct bb_thread *thread, struct bb_stream *stream,
                                  size_t operations) {
    struct planting planting = planting_for(thread);
    thread->constants.own[0] = (uintptr_t)&planting;
    size_t done = bb_run_shared(thread, stream, operations, &paths,
                                (struct bb_mode){.counting = true}, BB_LOOP_FIELD);
    thread->constants.own[0] = 0;
    return done;
}

static void count_epoch(void *runtime) {
    ((struct bb_runtime *)runtime)->constants.own[1]++;
}

static const struct bb_collector epoch_counter = {.start_epoch = count_epoch};

static const struct bb_barrier planted_barrier = {
    .name = "planted-cause",
    .paths = &paths,
    .collectors = {&epoch_counter},
    .options = {[OPTION_PLANT] = {.name = "plant", .maximum = BB_PLANTS - 1},
                [OPTION_SWITCH] = {.name = "on", .maximum = 1}},
    .kernels = {[BB_BUILD_ASM][BB_FORM_WIDE][BB_LOOP_FIELD] = {planted_cause, "planted_cause"},
                [BB_BUILD_COUNTING][BB_FORM_WIDE][BB_LOOP_FIELD] = {count_planted_cause,
                                                                    "count_planted_cause"}},
};

void bb_plant_in(struct bb_case *item, size_t plant, bool is_switched_on) {
    item->barrier = &planted_barrier;
    item->options[OPTION_PLANT] = plant;
    item->options[OPTION_SWITCH] = is_switched_on;
}

const struct bb_plant *bb_plant_of(const struct bb_case *item) {
    return item->barrier == &planted_barrier ? &bb_plants[item->options[OPTION_PLANT]] : NULL;
}
