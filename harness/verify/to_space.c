/* A root array holds every node, and a node is known by its serial number, which moves with it. All
 * threads go through the nodes in the same order, so that they race to copy them and to heal their
 * slots. Each stores only into its own nodes, and so knows what those must hold in the end.
 *
 * Each also has a shelf: an array of nodes that no other thread heals, and so still holds
 * from-space references when it is copied from. */
#include "harness/verify/to_space.h"

#include "harness/verify/kernel_calls.h"
#include "harness/verify/scheduler.h"
#include "support/memory.h"
#include "support/thread.h"

#include <barrierbench/relocator.h>

enum {
    NODES = 256,
    EPOCHS = 8,
    LONGEST_SHORT_COPY = 9,
    MOST_ACCESSES_OF_VISIT = 256,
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
    struct bb_random random;
    double raced_share;
    uint64_t serials[NODES];
    size_t links[NODES]; /* the node that each one's slot was last given */
    unsigned waiting;    /* threads that have yet to start the epoch */
};

struct mutator {
    struct check *check;
    struct bb_thread *thread;
    /* NODES slots for short copies, and then room for both ranges of a long one. */
    struct bb_object *shelf;
    size_t longest_copy;
    size_t long_copies; /* made while objects moved */
    size_t number;      /* of the node that it visits */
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

static size_t below(struct mutator *mutator, size_t bound) {
    return bb_random_below(&mutator->random, bound);
}

static struct bb_object *command(struct mutator *mutator, enum bb_command_kind kind, size_t local,
                                 struct bb_object *holder, size_t index) {
    struct bb_local_command order = {kind, local, holder, index};
    struct bb_stream stream = bb_stream_over(&order, false);
    bb_run_kernel(mutator->thread, mutator->check->plan->mode, BB_LOOP_COMMANDS, &stream, 1);
    return mutator->thread->locals[local].object;
}

static uint32_t operand(const struct mutator *mutator, const struct bb_object *object) {
    return bb_access_operand(&mutator->check->runtime->heap, object);
}

static void run_access(struct mutator *mutator, struct bb_access first, struct bb_access second,
                       uintptr_t *result) {
    bb_run_access(mutator->thread, mutator->check->plan->mode, first, second, result);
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

static void note_found(struct mutator *mutator, size_t number, struct bb_object *node) {
    struct check *check = mutator->check;
    if (serial_of(node) != check->serials[number]) {
        complain(mutator, check->roots, number, "a load gave the wrong object");
    } else if (mutator->found[number] && mutator->found[number] != node) {
        complain(mutator, check->roots, number, "two loads gave different copies of one object");
    }
    mutator->found[number] = node;
}

static struct bb_object *load_node(struct mutator *mutator, size_t local, size_t number) {
    note_found(mutator, number, load(mutator, local, mutator->check->roots, number));
    return mutator->found[number];
}

/* As if the root were a weak reference: one in a slot, or an allocating workload's bare address. */
static void load_node_weakly(struct mutator *mutator, size_t number) {
    struct check *check = mutator->check;
    uintptr_t result = 0;
    if (below(mutator, 2)) {
        run_access(
            mutator,
            (struct bb_access){BB_ACCESS_WEAK_LOAD, operand(mutator, check->roots), number, 0},
            (struct bb_access){0}, &result);
    } else {
        command(mutator, BB_DO_RELEASE, NODE, NULL, 0);
        result = (uintptr_t)command(mutator, BB_DO_HOLD_PINNED, NODE,
                                    peek(check, check->roots, number), 0);
    }
    if (is_from_space(check, (struct bb_object *)result)) {
        complain(mutator, check->roots, number, "a weak reference gave a from-space copy");
    }
    note_found(mutator, number, (struct bb_object *)result);
}

/* By a store, an exchange, or a compare-and-set that expects the to-space copy of what is there. */
static void relink(struct mutator *mutator, size_t number) {
    struct check *check = mutator->check;
    struct bb_object *node = mutator->thread->locals[NODE].object;
    struct bb_object *expected = load_node(mutator, LINKED, check->links[number]);
    check->links[number] = below(mutator, NODES);
    struct bb_object *value = load_node(mutator, OTHER, check->links[number]);
    size_t way = below(mutator, 3);
    uintptr_t due = way == 0 ? true : (uintptr_t)expected;
    uintptr_t result = due;
    if (way == 2) {
        command(mutator, BB_DO_STORE, OTHER, node, 0);
    } else {
        run_access(
            mutator,
            (struct bb_access){BB_ACCESS_ATOMIC, operand(mutator, node), 0,
                               operand(mutator, value)},
            (struct bb_access){BB_ACCESS_ATOMIC, 0, (uint32_t)way, operand(mutator, expected)},
            below(mutator, 2) ? &result : NULL);
    }
    if (peek(check, node, 0) != value) {
        complain(mutator, node, 0,
                 way == 0 ? "a compare-and-set failed, though the slot held the expected object"
                          : "a store was lost");
    } else if (result != due) {
        complain(mutator, node, 0,
                 way == 0 ? "a compare-and-set failed, by its result, though it stored"
                          : "an exchange gave a from-space copy, or the wrong object");
    }
}

/* The slot may hold a from-space copy, but not of what is expected. */
static void fail_to_relink(struct mutator *mutator, size_t number) {
    struct check *check = mutator->check;
    struct bb_object *node = mutator->thread->locals[NODE].object;
    size_t link = check->links[number];
    struct bb_object *other = load_node(mutator, OTHER, (link + 1) % NODES);
    uintptr_t stored = false;
    run_access(
        mutator,
        (struct bb_access){BB_ACCESS_ATOMIC, operand(mutator, node), 0, operand(mutator, other)},
        (struct bb_access){BB_ACCESS_ATOMIC, 0, false, operand(mutator, other)},
        below(mutator, 2) ? &stored : NULL);
    if (stored || serial_of(peek(check, node, 0)) != check->serials[link]) {
        complain(mutator, node, 0,
                 "a compare-and-set succeeded, though the slot held another object");
    }
}

static void copy_to_shelf(struct mutator *mutator, size_t to, struct bb_object *source, size_t from,
                          size_t count) {
    struct check *check = mutator->check;
    uint64_t *serials = bb_allocate(count, sizeof *serials);
    for (size_t index = 0; index < count; index++) {
        serials[index] = serial_of(peek(check, source, from + index));
    }
    run_access(mutator,
               (struct bb_access){BB_ACCESS_COPY, operand(mutator, mutator->shelf), to, count},
               (struct bb_access){BB_ACCESS_COPY, operand(mutator, source), from, 0}, NULL);
    bool overlaps = source == mutator->shelf && to < from + count && from < to + count;
    for (size_t index = 0; index < count; index++) {
        struct bb_object *node = peek(check, mutator->shelf, to + index);
        if (is_from_space(check, node) || serial_of(node) != serials[index]) {
            complain(mutator, mutator->shelf, to + index,
                     bb_format("a copy stored a from-space reference, or the wrong object; it had "
                               "%zu elements%s",
                               count, overlaps ? ", and its ranges overlapped" : "")
                         .chars);
        }
    }
    free(serials);
}

enum layout {
    APART,
    UPWARD,
    DOWNWARD,
    LAYOUTS
};

/* Within the 2 * `count` slots from `first`. */
static void copy_within_shelf(struct mutator *mutator, size_t first, size_t count,
                              enum layout layout) {
    size_t second = first + (layout == APART ? count : 1 + below(mutator, bb_max(count - 1, 1)));
    copy_to_shelf(mutator, layout == DOWNWARD ? first : second, mutator->shelf,
                  layout == DOWNWARD ? second : first, count);
}

static void make_short_copy(struct mutator *mutator) {
    size_t count = 1 + below(mutator, LONGEST_SHORT_COPY);
    size_t first = below(mutator, NODES - 2 * count + 1);
    if (below(mutator, 2)) {
        copy_to_shelf(mutator, first, mutator->check->roots, below(mutator, NODES - count + 1),
                      count);
    } else {
        copy_within_shelf(mutator, first, count, below(mutator, LAYOUTS));
    }
}

/* Last in an epoch, since it moves every node, and so leaves nothing to race for. */
static void make_long_copy(struct mutator *mutator) {
    if (mutator->check->runtime->relocator->relocating) {
        size_t count = mutator->longest_copy - below(mutator, mutator->longest_copy / 16);
        copy_within_shelf(mutator, NODES, count, mutator->long_copies++ % LAYOUTS);
    }
}

static void call(void (*function)(void), void *argument) {
    bb_scheduled_call((struct bb_call){function, {(uintptr_t)argument}});
}

static void visit(void *state) {
    struct mutator *mutator = state;
    struct bb_runtime *runtime = mutator->check->runtime;
    size_t number = mutator->number;
    if (mutator->complaint.chars[0]) {
        return;
    }
    if (below(mutator, 4) == 0) {
        load_node_weakly(mutator, number);
    }
    struct bb_object *node = load_node(mutator, NODE, number);
    if (number % runtime->settings.threads == mutator->thread->index && below(mutator, 2)) {
        (below(mutator, 4) ? relink : fail_to_relink)(mutator, number);
    } else if (node) {
        load(mutator, OTHER, node, 0);
    }
    if (below(mutator, 32) == 0) {
        make_short_copy(mutator);
        if (runtime->settings.concurrent) {
            call((void (*)(void))bb_runtime_work, runtime);
        }
    }
    call((void (*)(void))bb_thread_poll, mutator->thread);
}

static void *mutate(void *state) {
    struct mutator *mutator = state;
    struct check *check = mutator->check;
    __atomic_fetch_sub(&check->waiting, 1, __ATOMIC_RELAXED);
    while (__atomic_load_n(&check->waiting, __ATOMIC_RELAXED) > 0) {
        sched_yield();
    }
    for (mutator->number = 0; mutator->number < NODES; mutator->number++) {
        visit(mutator);
    }
    make_long_copy(mutator);
    return NULL;
}

static void mutate_on_threads(struct check *check, struct mutator *mutators) {
    unsigned threads = check->runtime->settings.threads;
    check->waiting = threads;
    for (unsigned index = 0; index < threads; index++) {
        mutators[index].handle = bb_start_thread(mutate, &mutators[index]);
    }
    for (unsigned index = 0; index < threads; index++) {
        pthread_join(mutators[index].handle, NULL);
    }
}

/* The first to visit a node has one of the scheduler's threads. The rest share another. */
static struct bb_turn draw_first_turn(struct check *check) {
    struct bb_random *random = &check->random;
    if (!check->runtime->relocator->relocating ||
        (double)bb_random_below(random, NODES) >= check->raced_share * NODES) {
        return (struct bb_turn){0};
    }
    size_t most = MOST_ACCESSES_OF_VISIT >> bb_random_below(random, 3);
    unsigned access_limit = 1 + bb_random_below(random, most);
    return (struct bb_turn){0, access_limit,
                            bb_random_one_in(random, 2) ? BB_STORE_BUFFER_ENTRIES : 0};
}

static void mutate_in_turns(struct check *check, struct mutator *mutators) {
    unsigned threads = check->runtime->settings.threads;
    for (size_t number = 0; number < NODES; number++) {
        size_t first = bb_random_below(&check->random, threads);
        for (unsigned offset = 0; offset < threads; offset++) {
            struct mutator *mutator = &mutators[(first + offset) % threads];
            mutator->number = number;
            bb_scheduler_start(offset ? (struct bb_turn){.thread = 1} : draw_first_turn(check),
                               visit, mutator);
        }
        bb_scheduler_settle();
    }
    for (unsigned index = 0; index < threads; index++) {
        make_long_copy(&mutators[index]);
    }
}

static void stock_shelf(struct check *check, struct mutator *mutator) {
    size_t slots = bb_slot_count(mutator->shelf);
    for (size_t first = 0; first < slots; first += NODES) {
        copy_to_shelf(mutator, first, check->roots, 0, bb_min(NODES, slots - first));
    }
    bb_remember_slots(check->runtime, bb_slot_at(mutator->shelf, 0, false), slots);
}

static void make_nodes(struct check *check, struct mutator *mutators) {
    struct mutator *mutator = &mutators[0];
    for (size_t number = 0; number < NODES; number++) {
        struct bb_object *node = command(mutator, BB_DO_ALLOCATE, NODE, NULL, 0);
        check->serials[number] = serial_of(node);
        check->links[number] = number;
        command(mutator, BB_DO_STORE, NODE, node, 0);
        command(mutator, BB_DO_STORE_AND_RELEASE, NODE, check->roots, number);
    }
    /* The barrier may be one that remembers nothing. */
    bb_remember_slots(check->runtime, bb_slot_at(check->roots, 0, false), NODES);
    for (unsigned index = 0; index < check->runtime->settings.threads; index++) {
        stock_shelf(check, &mutators[index]);
    }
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

typedef void epoch_runner(struct check *, struct mutator *mutators);

static struct bb_text run_epochs(struct check *check, struct mutator *mutators, epoch_runner *run) {
    struct bb_runtime *runtime = check->runtime;
    unsigned threads = runtime->settings.threads;
    make_nodes(check, mutators);
    for (size_t epoch = 0; epoch < EPOCHS; epoch++) {
        run(check, mutators);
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

static struct bb_text check_to_space(const struct bb_scenario_plan *plan, uint64_t seed,
                                     struct bb_to_space_size size, epoch_runner *run,
                                     struct bb_coverage *coverage) {
    struct bb_settings settings = bb_barrier_settings(plan->barrier, plan->settings);
    settings.epoch_operations = (size_t)NODES * LONGEST_SHORT_COPY + 2 * size.longest_copy;
    settings.options[0] = 1;
    size_t generation_bytes =
        ((size_t)REGIONS_PER_THREAD * settings.threads << settings.region_shift) +
        2 * size.longest_copy * sizeof(uint64_t);
    struct check check = {
        .plan = plan, .random = bb_random_for(seed, 'r'), .raced_share = size.raced_share};
    struct bb_runtime *runtime = check.runtime = bb_checked(
        bb_runtime_create(plan->barrier, settings, (struct bb_pages){0}, generation_bytes));
    struct mutator *mutators = bb_allocate(settings.threads, sizeof *mutators);
    check.roots = claim_array(runtime, NODES, 0);
    for (unsigned index = 0; index < settings.threads; index++) {
        size_t longest = index == 0 ? size.longest_copy : NODES / 4;
        mutators[index] =
            (struct mutator){.check = &check,
                             .shelf = claim_array(runtime, NODES + 2 * longest, index),
                             .longest_copy = longest,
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
        complaint = run_epochs(&check, mutators, run);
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

struct bb_text bb_check_to_space(const struct bb_scenario_plan *plan, uint64_t seed,
                                 struct bb_coverage *coverage) {
    return check_to_space(plan, seed, (struct bb_to_space_size){.longest_copy = NODES},
                          mutate_on_threads, coverage);
}

struct bb_text bb_check_to_space_in_turns(const struct bb_scenario_plan *plan, uint64_t seed,
                                          struct bb_to_space_size size,
                                          struct bb_coverage *coverage) {
    bb_scheduler_observe(NULL);
    /* Card and region sizes are written into the code, and this runtime's may not be a script's. */
    bb_stepper_forget_code();
    struct bb_text complaint = check_to_space(plan, seed, size, mutate_in_turns, coverage);
    bb_stepper_forget_code();
    return complaint;
}
