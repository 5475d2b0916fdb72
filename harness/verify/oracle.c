#include "harness/verify/oracle.h"

#include "harness/verify/census.h"
#include "harness/verify/incremental_update.h"
#include "harness/verify/story.h"
#include "runtime/gc/marker.h"
#include "runtime/heap/remembered_set.h"
#include "runtime/heap/side_table.h"
#include "support/memory.h"

static const char *const target_names[] = {"another region", "a middle-aged object",
                                           "a young object"};

struct slot_record {
    struct bb_object *value; /* at the last check of the stores */
    /* Of the stores since that check. */
    uint32_t newest;   /* in the oracle's list of them, from one; zero if there is none */
    uint32_t visit;    /* the search that last came by */
    bool is_contended; /* more than one thread made them */
    bool written_since_remembering;
    bool was_interesting; /* at some time since then */
};

struct listed_store {
    const struct bb_recorded_store *record;
    uint32_t thread;
    uint32_t older; /* the one before it to the same slot; each thread's stand together */
};

struct node {
    struct bb_object *object;
    const struct bb_region *region;
    struct slot_record *slots;
    size_t slot_count;
    bool reached;
    bool in_snapshot;
    bool was_revived; /* which is what put it there */
    bool may_be_marked;
    bool existed_at_snapshot;
};

struct bb_oracle {
    struct bb_runtime *runtime;
    struct bb_coverage *coverage;
    struct node *nodes; /* one for each object that the heap has room for */
    size_t node_count;
    struct bb_census census;
    struct slot_record *slots;
    struct bb_object **reached;
    struct listed_store *stores;
    uint32_t visits;
    bool was_marking; /* when it last looked, which is always in a pause */
    bool is_in_pause;
    bool began_outside_pause; /* a marking did */
    struct bb_text complaint;
};

void bb_journal_add(struct bb_journal *journal, struct bb_recorded_store store) {
    journal->stores = bb_grow(journal->stores, journal->count, sizeof *journal->stores);
    journal->stores[journal->count++] = store;
}

static void follow_marking(struct bb_oracle *oracle);
static void before_marking(void *state);

static bool is_marking(const struct bb_oracle *oracle) {
    return oracle->runtime->marker && oracle->runtime->marker->marking;
}

struct bb_oracle *bb_oracle_create(struct bb_runtime *runtime, struct bb_coverage *coverage) {
    const struct bb_heap *heap = &runtime->heap;
    struct bb_oracle *oracle = bb_allocate(1, sizeof *oracle);
    *oracle = (struct bb_oracle){
        .runtime = runtime,
        .coverage = coverage,
        .census = bb_census_take(heap),
        .nodes = bb_allocate(heap->object_count, sizeof *oracle->nodes),
        .node_count = heap->object_count,
        .slots = bb_allocate(heap->slot_count, sizeof *oracle->slots),
        .reached = bb_allocate(heap->object_count, sizeof(struct bb_object *)),
    };
    struct slot_record *slots = oracle->slots;
    for (size_t number = 0; number < heap->object_count; number++) {
        struct bb_object *object = oracle->census.objects[number];
        oracle->nodes[number] = (struct node){.object = object,
                                              .region = bb_heap_region(heap, object),
                                              .slots = slots,
                                              .slot_count = bb_slot_count(object)};
        slots += bb_slot_count(object);
    }
    if (runtime->marker) {
        bb_marking_of(runtime->marker)->before_start = before_marking;
        bb_marking_of(runtime->marker)->observer = oracle;
    }
    follow_marking(oracle);
    return oracle;
}

void bb_oracle_destroy(struct bb_oracle *oracle) {
    if (oracle->runtime->marker) {
        bb_marking_of(oracle->runtime->marker)->before_start = NULL;
    }
    bb_census_release(&oracle->census);
    free(oracle->nodes);
    free(oracle->reached);
    free(oracle->slots);
    free(oracle->stores);
    free(oracle);
}

struct bb_text bb_oracle_complaint(const struct bb_oracle *oracle) {
    return oracle->complaint;
}

static size_t region_number(const struct bb_oracle *oracle, const void *address) {
    const struct bb_heap *heap = &oracle->runtime->heap;
    return ((uintptr_t)address - (uintptr_t)heap->base) >> heap->region_shift;
}

static enum bb_generation generation_of(const struct bb_oracle *oracle,
                                        const struct bb_object *object) {
    const struct bb_heap *heap = &oracle->runtime->heap;
    if ((const char *)object >= heap->young_base) {
        return BB_YOUNG;
    }
    return (const char *)object >= heap->middle_base ? BB_MIDDLE : BB_OLD;
}

static bool is_young(const struct bb_oracle *oracle, const struct bb_object *object) {
    return generation_of(oracle, object) == BB_YOUNG;
}

static struct node *node_of(const struct bb_oracle *oracle, const struct bb_object *object) {
    return &oracle->nodes[bb_census_number(&oracle->census, object)];
}

static bool is_allocated(const struct node *node) {
    return (char *)node->object < node->region->top;
}

static struct bb_text name_of(const struct bb_oracle *oracle, const struct bb_object *object) {
    return bb_object_name(&oracle->runtime->heap, object);
}

static void complain(struct bb_oracle *oracle, const struct node *node, struct bb_text what) {
    if (!oracle->complaint.chars[0]) {
        oracle->complaint = bb_format("%s: %s", name_of(oracle, node->object).chars, what.chars);
    }
}

static char *slot_address(const struct bb_oracle *oracle, const struct node *node, size_t index) {
    return (char *)(node->object + 1) + index * (oracle->runtime->heap.format.narrow ? 4 : 8);
}

static struct bb_object *read_slot(const struct bb_oracle *oracle, const struct node *node,
                                   size_t index) {
    struct bb_slot_format format = oracle->runtime->heap.format;
    uint64_t bits = 0;
    memcpy(&bits, slot_address(oracle, node, index), format.narrow ? 4 : 8);
    bits = bits << format.high_tag_bits >> format.high_tag_bits >> format.low_tag_bits;
    return (struct bb_object *)(format.narrow ? bits * 8 : bits);
}

static bool read_bit(struct bb_side_table bitmap, const void *address) {
    uintptr_t granule = (uintptr_t)address >> bitmap.shape.granule_shift;
    return *(const uint8_t *)(bitmap.biased_base + granule / 8) >> granule % 8 & 1;
}

/* `from` is the address of the source, or of its slot. They differ only for an object that lies
 * across regions, and a barrier may go by either. */
static bool is_interesting(const struct bb_oracle *oracle, const struct node *source,
                           const void *from, const struct bb_object *target) {
    if (!target || is_young(oracle, source->object)) {
        return false;
    }
    return oracle->runtime->barrier->traits & BB_FINDS_CROSS_REGION
               ? region_number(oracle, from) != region_number(oracle, target)
               : generation_of(oracle, target) > generation_of(oracle, source->object);
}

static bool may_be_remembered(const struct bb_oracle *oracle, const struct node *source,
                              size_t index, const struct bb_object *target) {
    return is_interesting(oracle, source, slot_address(oracle, source, index), target);
}

static struct slot_record *slot_of(const struct bb_oracle *oracle, const struct bb_object *object,
                                   size_t index) {
    return &node_of(oracle, object)->slots[index];
}

static const struct listed_store *listed(const struct bb_oracle *oracle, uint32_t number) {
    return number ? &oracle->stores[number - 1] : NULL;
}

static bool is_raced(const struct bb_oracle *oracle, const struct slot_record *slot,
                     uint32_t thread) {
    return slot->is_contended || (slot->newest && listed(oracle, slot->newest)->thread != thread);
}

// NOLINTNEXTLINE(misc-no-recursion)
static bool search_for(struct bb_oracle *oracle, struct slot_record *slot,
                       const struct bb_object *value) {
    if (slot->visit == oracle->visits) {
        return false;
    }
    slot->visit = oracle->visits;
    bool found = slot->value == value;
    for (const struct listed_store *store = listed(oracle, slot->newest); store && !found;
         store = listed(oracle, store->older)) {
        const struct bb_recorded_store *record = store->record;
        found = record->value == value ||
                (record->source &&
                 search_for(oracle, slot_of(oracle, record->source, record->source_index), value));
    }
    return found;
}

/* Whether another thread wrote the slot since the last check, and it may have held the value. */
static bool may_have_read(struct bb_oracle *oracle, struct slot_record *slot, uint32_t thread,
                          const struct bb_object *value) {
    oracle->visits++;
    return is_raced(oracle, slot, thread) && search_for(oracle, slot, value);
}

static bool has_raced_source(const struct bb_oracle *oracle, const struct listed_store *store) {
    const struct bb_recorded_store *record = store->record;
    return record->source &&
           is_raced(oracle, slot_of(oracle, record->source, record->source_index), store->thread);
}

static bool surely_stored(const struct slot_record *slot, const struct bb_recorded_store *record) {
    return record->kind <= BB_REPLACED ||
           (record->kind == BB_STORED_UNLESS_RACED && !slot->is_contended);
}

/* Whether some thread's last store may have left the value. */
static bool holds_a_last_write(struct bb_oracle *oracle, const struct slot_record *slot,
                               const struct bb_object *value) {
    uint32_t finished_thread = UINT32_MAX;
    for (const struct listed_store *store = listed(oracle, slot->newest); store;
         store = listed(oracle, store->older)) {
        const struct bb_recorded_store *record = store->record;
        if (store->thread == finished_thread ||
            (record->kind == BB_FAILED_UNLESS_RACED && !slot->is_contended)) {
            continue;
        }
        if (record->value == value ||
            (record->source &&
             may_have_read(oracle, slot_of(oracle, record->source, record->source_index),
                           store->thread, value))) {
            return true;
        }
        finished_thread = surely_stored(slot, record) ? store->thread : finished_thread;
    }
    return finished_thread == UINT32_MAX && value == slot->value;
}

/* If atomics made all of the stores, each value that came was replaced exactly once, or is left. */
static bool has_lost_update(const struct bb_oracle *oracle, const struct slot_record *slot,
                            const struct bb_object *value) {
    uint64_t balance =
        bb_random_for((uintptr_t)slot->value, 0).state - bb_random_for((uintptr_t)value, 0).state;
    for (const struct listed_store *store = listed(oracle, slot->newest); store;
         store = listed(oracle, store->older)) {
        if (store->record->kind != BB_REPLACED) {
            return false;
        }
        balance += bb_random_for((uintptr_t)store->record->value, 0).state -
                   bb_random_for((uintptr_t)store->record->replaced, 0).state;
    }
    return balance != 0;
}

static void check_slot(struct bb_oracle *oracle, const struct node *node, size_t index) {
    struct slot_record *slot = &node->slots[index];
    const struct bb_object *value = read_slot(oracle, node, index);
    if (!slot->newest) {
        if (value != slot->value) {
            complain(oracle, node,
                     bb_format("slot %zu changed, though nothing was stored in it", index));
        }
        return;
    }
    if (value && !bb_is_object(&oracle->runtime->heap, value)) {
        complain(
            oracle, node,
            bb_format("slot %zu does not hold what was last stored in it, but a torn or wrongly "
                      "encoded reference that leads to no object",
                      index));
    } else if (!holds_a_last_write(oracle, slot, value)) {
        complain(oracle, node,
                 bb_format("slot %zu does not hold what was last stored in it, but %s", index,
                           name_of(oracle, value).chars));
    } else if (has_lost_update(oracle, slot, value)) {
        complain(oracle, node,
                 bb_format("no order of the atomics on slot %zu gives their results", index));
    }
    slot->written_since_remembering |= value != slot->value;
    for (const struct listed_store *store = listed(oracle, slot->newest); store;
         store = listed(oracle, store->older)) {
        slot->written_since_remembering |= surely_stored(slot, store->record);
        slot->was_interesting |= may_be_remembered(oracle, node, index, store->record->value) ||
                                 has_raced_source(oracle, store);
    }
}

/* A snapshot barrier must now mark the object, and all that it led to when the epoch began. */
// NOLINTNEXTLINE(misc-no-recursion): no deeper than the small heap has objects
static void revive(struct bb_oracle *oracle, struct bb_object *object) {
    struct node *node = object ? node_of(oracle, object) : NULL;
    if (node && !node->in_snapshot) {
        node->in_snapshot = node->may_be_marked = node->was_revived = true;
        for (size_t index = 0; index < node->slot_count; index++) {
            revive(oracle, node->slots[index].value);
        }
    }
}

static void check_result(struct bb_oracle *oracle, const struct bb_recorded_store *record,
                         uint32_t thread) {
    const struct node *node = node_of(oracle, record->object);
    struct slot_record *slot = &node->slots[record->index];
    if (record->kind == BB_REVIVED && record->value != record->object) {
        complain(oracle, node,
                 bb_format("a weak reference to it gave %s", name_of(oracle, record->value).chars));
    } else if (record->kind == BB_REVIVED) {
        revive(oracle, record->object);
    } else if (record->kind == BB_FAILED_UNEXPECTEDLY && !is_raced(oracle, slot, thread)) {
        complain(oracle, node,
                 bb_format("a compare-and-set failed, though slot %zu held what it expected",
                           record->index));
    } else if (record->kind == BB_FOUND_CHANGED &&
               !may_have_read(oracle, slot, thread, record->value)) {
        complain(oracle, node,
                 bb_format("an operation took slot %zu to hold %s, which it did not", record->index,
                           name_of(oracle, record->value).chars));
    }
}

static void list_stores(struct bb_oracle *oracle, const struct bb_journal *journals, size_t count) {
    uint32_t total = 0;
    for (uint32_t thread = 0; thread < count; thread++) {
        for (size_t position = 0; position < journals[thread].count; position++) {
            const struct bb_recorded_store *record = &journals[thread].stores[position];
            if (record->kind < BB_FAILED_UNEXPECTEDLY) {
                struct slot_record *slot = slot_of(oracle, record->object, record->index);
                slot->is_contended = is_raced(oracle, slot, thread);
                oracle->stores = bb_grow(oracle->stores, total, sizeof *oracle->stores);
                oracle->stores[total++] = (struct listed_store){record, thread, slot->newest};
                slot->newest = total;
            }
        }
    }
    oracle->coverage->stores += total;
}

void bb_oracle_check_stores(struct bb_oracle *oracle, struct bb_journal *journals, size_t count) {
    list_stores(oracle, journals, count);
    for (struct node *node = oracle->nodes; node < oracle->nodes + oracle->node_count; node++) {
        for (size_t index = 0; is_allocated(node) && index < node->slot_count; index++) {
            check_slot(oracle, node, index);
        }
    }
    for (uint32_t thread = 0; thread < count; thread++) {
        for (size_t position = 0; position < journals[thread].count; position++) {
            check_result(oracle, &journals[thread].stores[position], thread);
        }
    }
    for (struct bb_journal *journal = journals; journal < journals + count; journal++) {
        for (; journal->count > 0; journal->count--) {
            const struct bb_recorded_store *record = &journal->stores[journal->count - 1];
            if (record->kind < BB_FAILED_UNEXPECTEDLY) {
                const struct node *node = node_of(oracle, record->object);
                struct slot_record *slot = &node->slots[record->index];
                slot->value = read_slot(oracle, node, record->index);
                slot->newest = 0;
                slot->is_contended = false;
            }
        }
    }
}

static void check_remembered(struct bb_oracle *oracle) {
    struct bb_side_table bitmap = oracle->runtime->remembered->slots;
    for (struct node *node = oracle->nodes; node < oracle->nodes + oracle->node_count; node++) {
        for (size_t index = 0; is_allocated(node) && index < node->slot_count; index++) {
            struct slot_record *slot = &node->slots[index];
            bool interesting = may_be_remembered(oracle, node, index, slot->value);
            bool found = read_bit(bitmap, slot_address(oracle, node, index));
            if (interesting && slot->written_since_remembering &&
                is_interesting(oracle, node, node->object, slot->value)) {
                oracle->coverage->remembered_slots++;
                if (!found) {
                    complain(oracle, node,
                             bb_format("slot %zu points to %s, but the collector did not find it",
                                       index, target_names[generation_of(oracle, slot->value)]));
                }
            } else if (found && !slot->was_interesting) {
                complain(oracle, node, bb_format("slot %zu was remembered without cause", index));
            }
            slot->written_since_remembering = false;
            slot->was_interesting = interesting;
        }
    }
    bb_side_table_clean(bitmap, &oracle->runtime->heap);
}

/* Sets `reached` on all that the roots lead to, and lists those that are not pinned. */
static size_t trace(struct bb_oracle *oracle, bool young_are_roots) {
    size_t count = 0;
    for (struct node *node = oracle->nodes; node < oracle->nodes + oracle->node_count; node++) {
        node->reached = is_allocated(node) && (node->region->pinned ||
                                               (young_are_roots && is_young(oracle, node->object)));
        if (node->reached) {
            oracle->reached[count++] = node->object;
        }
    }
    size_t unpinned = 0;
    for (size_t next = 0; next < count; next++) {
        const struct node *node = node_of(oracle, oracle->reached[next]);
        oracle->reached[unpinned] = node->object;
        unpinned += !node->region->pinned;
        for (size_t index = 0; index < node->slot_count; index++) {
            struct bb_object *target = node->slots[index].value;
            if (target && !node_of(oracle, target)->reached) {
                node_of(oracle, target)->reached = true;
                oracle->reached[count++] = target;
            }
        }
    }
    return unpinned;
}

size_t bb_oracle_reachable(struct bb_oracle *oracle, struct bb_object *const **objects) {
    *objects = oracle->reached;
    return trace(oracle, false);
}

static void take_snapshot(struct bb_oracle *oracle) {
    trace(oracle, false);
    for (struct node *node = oracle->nodes; node < oracle->nodes + oracle->node_count; node++) {
        node->in_snapshot = node->reached;
        node->was_revived = false;
        node->existed_at_snapshot = is_allocated(node);
    }
    trace(oracle, bb_marking_of(oracle->runtime->marker)->young_are_roots);
    for (struct node *node = oracle->nodes; node < oracle->nodes + oracle->node_count; node++) {
        node->may_be_marked = node->reached;
    }
}

static void check_marks(struct bb_oracle *oracle) {
    const struct bb_marking *marker = bb_marking_of(oracle->runtime->marker);
    bool keeps_snapshot = !(oracle->runtime->barrier->traits & BB_UPDATES_INCREMENTALLY);
    if (!keeps_snapshot && !oracle->complaint.chars[0]) {
        oracle->complaint = bb_check_incremental_update(oracle->runtime);
    }
    for (struct node *node = oracle->nodes; node < oracle->nodes + oracle->node_count; node++) {
        if (!is_allocated(node)) {
            continue;
        }
        bool live = (char *)node->object >=
                        marker->snapshot.top_at_mark_start[region_number(oracle, node->object)] ||
                    read_bit(bb_snapshot_marks(&marker->snapshot), node->object);
        oracle->coverage->marked_objects += node->in_snapshot;
        if (keeps_snapshot && !live && (node->in_snapshot || !node->existed_at_snapshot)) {
            complain(oracle, node,
                     bb_format("it was %s, but is not marked",
                               node->was_revived && node->existed_at_snapshot
                                   ? "reached through a weak reference during the marking"
                               : node->in_snapshot ? "reachable at the snapshot"
                                                   : "allocated during the marking"));
        } else if (live && node->existed_at_snapshot && !node->may_be_marked) {
            complain(oracle, node, bb_format("it was garbage at the snapshot, but is marked"));
        }
    }
}

/* After each hook that may end a marking or start one. */
static void follow_marking(struct bb_oracle *oracle) {
    if (oracle->was_marking && !is_marking(oracle)) {
        check_marks(oracle);
    } else if (!oracle->was_marking && is_marking(oracle)) {
        take_snapshot(oracle);
    }
    oracle->was_marking = is_marking(oracle);
}

/* One hook may both end a marking and start the next, which leaves the flag as it was. */
static void before_marking(void *state) {
    struct bb_oracle *oracle = state;
    if (oracle->is_in_pause) {
        follow_marking(oracle);
        oracle->was_marking = false;
    } else {
        __atomic_store_n(&oracle->began_outside_pause, true, __ATOMIC_RELAXED);
    }
}

void bb_oracle_check_collection(struct bb_oracle *oracle, bool thorough, bool abandons_marking) {
    struct bb_runtime *runtime = oracle->runtime;
    if (oracle->complaint.chars[0]) {
        return;
    }
    if (oracle->began_outside_pause || oracle->was_marking != is_marking(oracle)) {
        oracle->complaint =
            bb_format("a marking %s while mutators ran, but may do so only in a "
                      "pause, where no thread's buffer is in use",
                      is_marking(oracle) || !oracle->was_marking ? "began" : "ended");
        return;
    }
    oracle->is_in_pause = true;
    if (abandons_marking) {
        bb_runtime_abandon_marking(runtime);
        oracle->was_marking = is_marking(oracle);
    }
    bb_runtime_end_epoch(runtime, thorough);
    follow_marking(oracle);
    if (thorough && runtime->remembered) {
        check_remembered(oracle);
    }
    bb_runtime_start_epoch(runtime);
    follow_marking(oracle);
    oracle->is_in_pause = false;
}
