/* A root array holds every node, and a node is known by its serial number, which moves with it. All
 * threads go through the nodes in the same order, so that they race to copy them and to heal their
 * slots. Each stores only into its own nodes, and so knows what those must hold in the end. */
#include "harness/verify/to_space.h"

#include "harness/workloads/workload.h"
#include "kernels/accesses.h"
#include "support/memory.h"
#include "support/thread.h"

#include <barrierbench/relocator.h>

enum {
    NODES = 256,
    EPOCHS = 8,
    LONGEST_COPY = 9,
    REGIONS_PER_THREAD = 8
};

/* Locals. */
enum {
    NODE,
    OTHER,
    LINKED
};

struct check {
    const struct bb_scenario_plan *plan;
    struct bb_runtime *runtime;
    struct bb_object *roots;
    uint64_t serials[NODES];
    size_t links[NODES]; /* the node that each one's slot was last given */
    unsigned waiting;    /* threads that have yet to start the epoch */
};

struct mutator {
    struct check *check;
    struct bb_thread *thread;
    struct bb_object *scratch; /* an array of its own, for copies */
    struct bb_random random;
    struct bb_object *found[NODES]; /* where each node was in this epoch */
    uint64_t loads_of_moving;
    struct bb_text complaint;
    pthread_t handle;
};

static uint64_t serial_of(struct bb_object *node) {
    return node ? __atomic_load_n(&bb_cell_data(node)->serial, __ATOMIC_RELAXED) : 0;
}

static struct bb_object *peek(const struct check *check, struct bb_object *holder, size_t index) {
    return bb_heap_load(&check->runtime->heap, bb_slot_at(holder, index, false));
}

static bool is_from_space(const struct check *check, const struct bb_object *object) {
    return bb_is_in_collection_set(check->runtime->relocator->collection_set, object);
}

static void complain(struct mutator *mutator, const struct bb_object *holder, size_t index,
                     const char *what) {
    if (!mutator->complaint.chars[0]) {
        mutator->complaint =
            bb_format("while objects moved, thread %u and slot %zu of the object at heap offset "
                      "0x%tx: %s",
                      mutator->thread->index, index,
                      (const char *)holder - mutator->check->runtime->heap.base, what);
    }
}

static struct bb_object *command(struct mutator *mutator, enum bb_command_kind kind, size_t local,
                                 struct bb_object *holder, size_t index) {
    bb_run_command(mutator->thread, mutator->check->plan->mode,
                   (struct bb_local_command){kind, local, holder, index});
    return mutator->thread->locals[local].object;
}

static struct bb_object *load(struct mutator *mutator, size_t local, struct bb_object *holder,
                              size_t index) {
    mutator->loads_of_moving += is_from_space(mutator->check, peek(mutator->check, holder, index));
    command(mutator, BB_DO_RELEASE, local, NULL, 0);
    struct bb_object *object = command(mutator, BB_DO_ACQUIRE, local, holder, index);
    if (is_from_space(mutator->check, object)) {
        complain(mutator, holder, index, "a load gave a from-space copy");
    }
    return object;
}

static struct bb_object *load_node(struct mutator *mutator, size_t local, size_t number) {
    struct check *check = mutator->check;
    struct bb_object *node = load(mutator, local, check->roots, number);
    if (serial_of(node) != check->serials[number]) {
        complain(mutator, check->roots, number, "a load gave the wrong object");
    } else if (mutator->found[number] && mutator->found[number] != node) {
        complain(mutator, check->roots, number, "two loads gave different copies of one object");
    }
    return mutator->found[number] = node;
}

static void run_pair(struct mutator *mutator, struct bb_access first, struct bb_access second) {
    struct bb_access accesses[] = {first, second};
    struct bb_stream stream = bb_stream_over(accesses, false);
    const struct bb_scenario_plan *plan = mutator->check->plan;
    stream.end = stream.begin + sizeof accesses;
    bb_barrier_kernel(plan->barrier, plan->mode, BB_LOOP_ACCESSES)
        ->run(mutator->thread, &stream, 1);
}

/* By a store, an exchange, or a compare-and-set that expects the to-space copy of what is there. */
static void relink(struct mutator *mutator, size_t number) {
    struct check *check = mutator->check;
    const struct bb_heap *heap = &check->runtime->heap;
    struct bb_object *node = mutator->thread->locals[NODE].object;
    struct bb_object *expected = load_node(mutator, LINKED, check->links[number]);
    check->links[number] = bb_random_below(&mutator->random, NODES);
    struct bb_object *value = load_node(mutator, OTHER, check->links[number]);
    size_t way = bb_random_below(&mutator->random, 3);
    if (way == 2) {
        command(mutator, BB_DO_STORE, OTHER, node, 0);
    } else {
        run_pair(mutator,
                 (struct bb_access){BB_ACCESS_ATOMIC, bb_access_operand(heap, node), 0,
                                    bb_access_operand(heap, value)},
                 (struct bb_access){BB_ACCESS_ATOMIC, 0, (uint32_t)way,
                                    bb_access_operand(heap, expected)});
    }
    if (peek(check, node, 0) != value) {
        complain(mutator, node, 0,
                 way == 0 ? "a compare-and-set failed, though the slot held the expected object"
                          : "a store was lost");
    }
}

static void copy_roots(struct mutator *mutator) {
    struct check *check = mutator->check;
    const struct bb_heap *heap = &check->runtime->heap;
    uint32_t count = 1 + (uint32_t)bb_random_below(&mutator->random, LONGEST_COPY);
    uint32_t first = (uint32_t)bb_random_below(&mutator->random, NODES - count + 1);
    run_pair(
        mutator,
        (struct bb_access){BB_ACCESS_COPY, bb_access_operand(heap, mutator->scratch), 0, count},
        (struct bb_access){BB_ACCESS_COPY, bb_access_operand(heap, check->roots), first, 0});
    for (size_t index = 0; index < count; index++) {
        struct bb_object *node = peek(check, mutator->scratch, index);
        if (is_from_space(check, node) || serial_of(node) != check->serials[first + index]) {
            complain(mutator, mutator->scratch, index,
                     "a copy stored a from-space reference, or the wrong object");
        }
    }
}

static void *mutate(void *state) {
    struct mutator *mutator = state;
    struct check *check = mutator->check;
    __atomic_fetch_sub(&check->waiting, 1, __ATOMIC_RELAXED);
    while (__atomic_load_n(&check->waiting, __ATOMIC_RELAXED) > 0) {
        sched_yield();
    }
    for (size_t number = 0; number < NODES && !mutator->complaint.chars[0]; number++) {
        struct bb_object *node = load_node(mutator, NODE, number);
        if (number % check->runtime->settings.threads == mutator->thread->index &&
            bb_random_one_in(&mutator->random, 2)) {
            relink(mutator, number);
        } else if (node) {
            load(mutator, OTHER, node, 0);
        }
        if (bb_random_one_in(&mutator->random, 32)) {
            copy_roots(mutator);
            if (check->runtime->settings.concurrent) {
                bb_runtime_work(check->runtime);
            }
        }
        bb_thread_poll(mutator->thread);
    }
    return NULL;
}

static void make_nodes(struct check *check, struct mutator *mutator) {
    for (size_t number = 0; number < NODES; number++) {
        struct bb_object *node = command(mutator, BB_DO_ALLOCATE, NODE, NULL, 0);
        check->serials[number] = serial_of(node);
        check->links[number] = number;
        command(mutator, BB_DO_STORE, NODE, node, 0);
        command(mutator, BB_DO_STORE_AND_RELEASE, NODE, check->roots, number);
    }
    /* The barrier may be one that remembers nothing. */
    bb_remember_slots(check->runtime, bb_slot_at(check->roots, 0, false), NODES);
    bb_runtime_collect(check->runtime);
}

/* Once the relocation is over, so that every slot can be read as it stands. */
static void check_links(struct check *check, struct mutator *mutators) {
    unsigned threads = check->runtime->settings.threads;
    for (size_t number = 0; number < NODES; number++) {
        struct bb_object *node = peek(check, check->roots, number);
        bool has_link =
            node && serial_of(peek(check, node, 0)) == check->serials[check->links[number]];
        for (unsigned index = 0; index < threads; index++) {
            if (mutators[index].found[number] != node) {
                complain(&mutators[index], check->roots, number,
                         "it was given a copy that did not become the object");
            }
            if (!has_link && number % threads == index) {
                complain(&mutators[index], check->roots, number,
                         "that node does not hold what was last stored in it");
            }
            mutators[index].found[number] = NULL;
        }
    }
}

static struct bb_text first_complaint(const struct mutator *mutators, unsigned threads) {
    unsigned index = 0;
    while (index + 1 < threads && !mutators[index].complaint.chars[0]) {
        index++;
    }
    return mutators[index].complaint;
}

static struct bb_text run_epochs(struct check *check, struct mutator *mutators) {
    struct bb_runtime *runtime = check->runtime;
    unsigned threads = runtime->settings.threads;
    make_nodes(check, mutators);
    for (size_t epoch = 0; epoch < EPOCHS; epoch++) {
        check->waiting = threads;
        for (unsigned index = 0; index < threads; index++) {
            mutators[index].handle = bb_start_thread(mutate, &mutators[index]);
        }
        for (unsigned index = 0; index < threads; index++) {
            pthread_join(mutators[index].handle, NULL);
        }
        if (!first_complaint(mutators, threads).chars[0]) {
            bb_runtime_pause(runtime);
            bb_runtime_end_epoch(runtime, true);
            check_links(check, mutators);
            bb_runtime_start_epoch(runtime);
            bb_runtime_resume(runtime);
        }
        if (first_complaint(mutators, threads).chars[0]) {
            break;
        }
    }
    return first_complaint(mutators, threads);
}

static struct bb_object *claim_array(struct bb_runtime *runtime, size_t length, unsigned owner) {
    struct bb_block block;
    struct bb_claim claim = {BB_OLD, {length, BB_OBJECT_ARRAY, 0}, 1, owner, true};
    return !bb_runtime_error(runtime) && bb_heap_claim(&runtime->heap, claim, &block)
               ? bb_block_object(&block, 0)
               : NULL;
}

struct bb_text bb_check_to_space(const struct bb_scenario_plan *plan, uint64_t seed,
                                 struct bb_coverage *coverage) {
    struct bb_settings settings = bb_barrier_settings(plan->barrier, plan->settings);
    settings.epoch_operations = (size_t)NODES * LONGEST_COPY;
    settings.options[0] = 1;
    struct check check = {.plan = plan};
    struct bb_runtime *runtime = check.runtime = bb_checked(
        bb_runtime_create(plan->barrier, settings, (struct bb_pages){0},
                          (size_t)REGIONS_PER_THREAD * settings.threads << settings.region_shift));
    struct mutator *mutators = bb_allocate(settings.threads, sizeof *mutators);
    check.roots = claim_array(runtime, NODES, 0);
    for (unsigned index = 0; index < settings.threads; index++) {
        mutators[index] = (struct mutator){.check = &check,
                                           .scratch = claim_array(runtime, LONGEST_COPY, index),
                                           .random = bb_random_for(seed, index)};
        if (!bb_runtime_error(runtime)) {
            bb_cells_claim(runtime, (struct bb_cell_plan){{1, 0, 1}, NODES, NODES, 1, false},
                           index);
        }
    }
    struct bb_text complaint;
    if (bb_runtime_error(runtime) || !bb_runtime_start(runtime)) {
        complaint = bb_format("the heap could not be built: %s", bb_runtime_error(runtime));
    } else if (!runtime->relocator) {
        complaint = bb_format("it promises to keep to to-space, but has no relocator");
    } else {
        uint64_t loads = 0;
        for (unsigned index = 0; index < settings.threads; index++) {
            mutators[index].thread = runtime->threads[index];
        }
        complaint = run_epochs(&check, mutators);
        for (unsigned index = 0; index < settings.threads; index++) {
            loads += mutators[index].loads_of_moving;
        }
        coverage->loads_of_moving += loads;
        if (loads == 0 && !complaint.chars[0]) {
            complaint = bb_format("it promises to keep to to-space, but never moved an object");
        }
    }
    free(mutators);
    bb_runtime_destroy(runtime);
    return complaint;
}
