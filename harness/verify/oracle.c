#include "harness/verify/oracle.h"

#include "harness/verify/census.h"
#include "runtime/gc/marker.h"
#include "runtime/heap/remembered_set.h"
#include "runtime/heap/side_table.h"
#include "support/memory.h"

static const char *const generation_names[] = {"old", "middle-aged", "young"};
static const char *const target_names[] = {"another region", "a middle-aged object",
                                           "a young object"};

struct slot_record {
    struct bb_object *value; /* at the last check of the stores */
    size_t last_writer;      /* the journal that was last seen to write it */
    bool written;            /* since that check */
    bool holds_a_last_write;
    bool written_since_remembering;
    bool was_interesting; /* at some time since then */
};

struct node {
    struct bb_object *object;
    const struct bb_region *region;
    struct slot_record *slots;
    size_t slot_count;
    bool reached;
    bool in_snapshot;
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
    size_t journals_seen;
    struct bb_text complaint;
};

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
    return oracle;
}

void bb_oracle_destroy(struct bb_oracle *oracle) {
    bb_census_release(&oracle->census);
    free(oracle->nodes);
    free(oracle->reached);
    free(oracle->slots);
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

/* By its offset in the heap, which the seed fixes as the address does not. */
static void complain(struct bb_oracle *oracle, const struct node *node, struct bb_text what) {
    if (!oracle->complaint.chars[0]) {
        oracle->complaint =
            bb_format("the %s %s at heap offset 0x%tx: %s",
                      generation_names[generation_of(oracle, node->object)],
                      node->object->flags & BB_OBJECT_ARRAY ? "array" : "object",
                      (char *)node->object - oracle->runtime->heap.base, what.chars);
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

static bool is_interesting(const struct bb_oracle *oracle, const struct node *source,
                           const struct bb_object *target) {
    if (!target || is_young(oracle, source->object)) {
        return false;
    }
    return oracle->runtime->barrier->traits & BB_FINDS_CROSS_REGION
               ? region_number(oracle, source->object) != region_number(oracle, target)
               : generation_of(oracle, target) > generation_of(oracle, source->object);
}

static void replay_backwards(struct bb_oracle *oracle, const struct bb_journal *journal) {
    size_t writer = ++oracle->journals_seen;
    for (size_t position = journal->count; position-- > 0;) {
        const struct bb_recorded_store *store = &journal->stores[position];
        const struct node *node = node_of(oracle, store->object);
        struct slot_record *slot = &node->slots[store->index];
        if (slot->last_writer != writer) {
            slot->last_writer = writer;
            slot->holds_a_last_write |= read_slot(oracle, node, store->index) == store->value;
        }
        slot->written = slot->written_since_remembering = true;
        slot->was_interesting |= is_interesting(oracle, node, store->value);
    }
    oracle->coverage->stores += journal->count;
}

void bb_oracle_check_stores(struct bb_oracle *oracle, struct bb_journal *journals, size_t count) {
    for (size_t index = 0; index < count; index++) {
        replay_backwards(oracle, &journals[index]);
        journals[index].count = 0;
    }
    for (struct node *node = oracle->nodes; node < oracle->nodes + oracle->node_count; node++) {
        for (size_t index = 0; is_allocated(node) && index < node->slot_count; index++) {
            struct slot_record *slot = &node->slots[index];
            struct bb_object *value = read_slot(oracle, node, index);
            if (slot->written ? slot->holds_a_last_write : value == slot->value) {
                slot->value = value;
            } else {
                complain(oracle, node,
                         bb_format(slot->written
                                       ? "slot %zu does not hold what was last stored in it"
                                       : "slot %zu changed, though nothing was stored in it",
                                   index));
            }
            slot->written = slot->holds_a_last_write = false;
        }
    }
}

void bb_oracle_check_remembered(struct bb_oracle *oracle) {
    struct bb_side_table bitmap = oracle->runtime->remembered->slots;
    for (struct node *node = oracle->nodes; node < oracle->nodes + oracle->node_count; node++) {
        for (size_t index = 0; is_allocated(node) && index < node->slot_count; index++) {
            struct slot_record *slot = &node->slots[index];
            bool interesting = is_interesting(oracle, node, slot->value);
            bool found = read_bit(bitmap, slot_address(oracle, node, index));
            if (interesting && slot->written_since_remembering) {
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

void bb_oracle_take_snapshot(struct bb_oracle *oracle) {
    trace(oracle, false);
    for (struct node *node = oracle->nodes; node < oracle->nodes + oracle->node_count; node++) {
        node->in_snapshot = node->reached;
        node->existed_at_snapshot = is_allocated(node);
    }
    trace(oracle, bb_marking_of(oracle->runtime->marker)->young_are_roots);
    for (struct node *node = oracle->nodes; node < oracle->nodes + oracle->node_count; node++) {
        node->may_be_marked = node->reached;
    }
}

void bb_oracle_check_marks(struct bb_oracle *oracle) {
    const struct bb_marking *marker = bb_marking_of(oracle->runtime->marker);
    for (struct node *node = oracle->nodes; node < oracle->nodes + oracle->node_count; node++) {
        if (!is_allocated(node)) {
            continue;
        }
        bool live = (char *)node->object >=
                        marker->snapshot.top_at_mark_start[region_number(oracle, node->object)] ||
                    read_bit(bb_snapshot_marks(&marker->snapshot), node->object);
        oracle->coverage->marked_objects += node->in_snapshot;
        if (!live && (node->in_snapshot || !node->existed_at_snapshot)) {
            complain(oracle, node,
                     bb_format("it was %s, but is not marked",
                               node->in_snapshot ? "reachable at the snapshot"
                                                 : "allocated during the marking"));
        } else if (live && node->existed_at_snapshot && !node->may_be_marked) {
            complain(oracle, node, bb_format("it was garbage at the snapshot, but is marked"));
        }
    }
}
