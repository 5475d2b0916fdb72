#include "harness/verify/audit.h"

#include "harness/verify/census.h"
#include "harness/verify/story.h"
#include "support/memory.h"

struct entry {
    uint64_t references; /* or their total weight */
    size_t number;       /* in the order of reaching, from one; zero if not reached */
};

struct auditor {
    struct bb_runtime *runtime;
    struct bb_census census;
    struct entry *entries;
    struct bb_object **objects; /* all that are in use */
    size_t object_count;
    struct bb_object **reached;
    size_t reached_count;
    struct bb_audit result;
};

static struct entry *entry_of(const struct auditor *auditor, const struct bb_object *object) {
    return &auditor->entries[bb_census_number(&auditor->census, object)];
}

static bool is_pinned(const struct auditor *auditor, const struct bb_object *object) {
    return bb_heap_region(&auditor->runtime->heap, object)->pinned;
}

static struct bb_cell_data *data_of(struct bb_object *cell) {
    return (struct bb_cell_data *)((uint64_t *)(cell + 1) + cell->slot_count);
}

static bool is_in_use(const struct auditor *auditor, struct bb_object *object) {
    return is_pinned(auditor, object) || data_of(object)->serial != 0;
}

static void complain(struct auditor *auditor, const struct bb_object *object, struct bb_text what) {
    if (!auditor->result.complaint.chars[0]) {
        auditor->result.complaint =
            bb_format("%s: %s", bb_object_name(&auditor->runtime->heap, object).chars, what.chars);
    }
}

static struct bb_local reference_in(const struct auditor *auditor, const struct bb_object *object,
                                    size_t index) {
    struct bb_slot_format format = auditor->runtime->heap.format;
    uint64_t bits = ((const uint64_t *)(object + 1))[index];
    uint64_t address = bits << format.high_tag_bits >> format.high_tag_bits;
    return (struct bb_local){(struct bb_object *)(address >> format.low_tag_bits),
                             format.high_tag_bits ? bits >> (64 - format.high_tag_bits) : 0};
}

static void list_objects(struct auditor *auditor) {
    for (size_t number = 0; number < auditor->runtime->heap.object_count; number++) {
        if (is_in_use(auditor, auditor->census.objects[number])) {
            auditor->objects[auditor->object_count++] = auditor->census.objects[number];
        }
    }
}

static uint64_t mix(uint64_t hash, uint64_t value) {
    return bb_random_for(hash, value).state;
}

static void reach(struct auditor *auditor, struct bb_object *object) {
    struct bb_audit *result = &auditor->result;
    if (object && !entry_of(auditor, object)->number) {
        auditor->reached[auditor->reached_count++] = object;
        entry_of(auditor, object)->number = auditor->reached_count;
        if (!is_in_use(auditor, object)) {
            complain(auditor, object, bb_format("it is reachable, but was freed"));
        }
        if (!is_pinned(auditor, object)) {
            result->live++;
            result->identity = mix(result->identity, data_of(object)->serial);
        }
    }
    result->shape = mix(result->shape, object ? entry_of(auditor, object)->number : 0);
}

static void trace(struct auditor *auditor) {
    for (size_t index = 0; index < auditor->object_count; index++) {
        if (is_pinned(auditor, auditor->objects[index])) {
            reach(auditor, auditor->objects[index]);
        }
    }
    for (size_t index = 0; index < (size_t)auditor->runtime->settings.threads * BB_LOCALS;
         index++) {
        reach(auditor, bb_runtime_local(auditor->runtime, index)->object);
    }
    for (size_t next = 0; next < auditor->reached_count; next++) {
        for (size_t index = 0; index < bb_slot_count(auditor->reached[next]); index++) {
            reach(auditor, reference_in(auditor, auditor->reached[next], index).object);
        }
    }
    auditor->result.identity = mix(auditor->result.identity, auditor->result.shape);
}

static int by_serial(const void *left, const void *right) {
    uint64_t first = data_of(*(struct bb_object *const *)left)->serial;
    uint64_t second = data_of(*(struct bb_object *const *)right)->serial;
    return (first > second) - (first < second);
}

static void check_weak_references(struct auditor *auditor, struct bb_coverage *coverage) {
    struct bb_object **cells = bb_allocate(auditor->object_count, sizeof(struct bb_object *));
    size_t count = 0;
    for (size_t index = 0; index < auditor->object_count; index++) {
        cells[count] = auditor->objects[index];
        count += !is_pinned(auditor, cells[count]);
    }
    qsort(cells, count, sizeof(struct bb_object *), by_serial);
    for (size_t index = 0; index < count; index++) {
        struct {
            struct bb_object header;
            struct bb_cell_data data;
        } wanted = {.data.serial = data_of(cells[index])->weak_serial};
        struct bb_object *key = &wanted.header;
        struct bb_object **found =
            bsearch(&key, cells, count, sizeof(struct bb_object *), by_serial);
        coverage->weak_references += wanted.data.serial != 0;
        if (bb_weak_target(cells[index]) != (found ? *found : NULL)) {
            complain(auditor, cells[index],
                     bb_format(found ? "its weak reference misses its living target"
                                     : "its weak reference outlives its target"));
        }
    }
    free(cells);
}

static void add_reference(struct auditor *auditor, struct bb_local reference) {
    if (reference.object) {
        entry_of(auditor, reference.object)->references +=
            1 + (auditor->runtime->barrier->counting->weighted ? reference.tag : 0);
    }
}

/* Garbage that has references, all of them counted, can only lie on a cycle or hang from one. */
static void check_count(struct auditor *auditor, struct bb_object *object) {
    const struct bb_counting *counting = auditor->runtime->barrier->counting;
    const struct entry *entry = entry_of(auditor, object);
    uint64_t count = counting->read(object);
    uint64_t expected = entry->references + is_pinned(auditor, object);
    bool is_stuck = counting->stuck_count && count == counting->stuck_count;
    if (count != expected && !is_stuck) {
        complain(auditor, object,
                 bb_format("its count is %llu, but its references add up to %llu",
                           (unsigned long long)count, (unsigned long long)expected));
    } else if (!entry->number && count == 0) {
        complain(auditor, object, bb_format("it has no references, but was not freed"));
    } else if (!entry->number && auditor->runtime->settings.cycles != BB_CYCLES_NONE) {
        complain(auditor, object,
                 bb_format("it is garbage, but the collector of garbage cycles left it"));
    }
}

static void check_counts(struct auditor *auditor, struct bb_coverage *coverage) {
    const struct bb_runtime *runtime = auditor->runtime;
    for (size_t next = 0; next < auditor->object_count; next++) {
        for (size_t index = 0; index < bb_slot_count(auditor->objects[next]); index++) {
            struct bb_local reference = reference_in(auditor, auditor->objects[next], index);
            add_reference(auditor, reference);
            if (reference.object && !is_in_use(auditor, reference.object)) {
                complain(auditor, reference.object,
                         bb_format("it was freed while garbage still referred to it"));
            }
        }
    }
    for (size_t index = 0; runtime->barrier->counting->counts_locals &&
                           index < (size_t)runtime->settings.threads * BB_LOCALS;
         index++) {
        add_reference(auditor, *bb_runtime_local(runtime, index));
    }
    for (size_t next = 0; next < auditor->object_count; next++) {
        check_count(auditor, auditor->objects[next]);
    }
    coverage->counted_objects += auditor->object_count;
}

/* A barrier takes a raw null for a sign of a fresh object, and records no store over it. */
static void check_raw_nulls(struct auditor *auditor) {
    for (size_t next = 0; next < auditor->object_count; next++) {
        const struct bb_object *object = auditor->objects[next];
        bool is_old = (const char *)object < auditor->runtime->heap.young_base;
        for (size_t index = 0; is_old && index < bb_slot_count(object); index++) {
            if (((const uint64_t *)(object + 1))[index] == 0) {
                complain(auditor, object,
                         bb_format("it is old, but slot %zu is a raw null", index));
            }
        }
    }
}

struct bb_audit bb_audit_heap(struct bb_runtime *runtime, bool is_quiescent,
                              struct bb_coverage *coverage) {
    size_t capacity = runtime->heap.object_count;
    struct auditor auditor = {
        .runtime = runtime,
        .census = bb_census_take(&runtime->heap),
        .entries = bb_allocate(capacity, sizeof(struct entry)),
        .objects = bb_allocate(capacity, sizeof(struct bb_object *)),
        .reached = bb_allocate(capacity, sizeof(struct bb_object *)),
    };
    list_objects(&auditor);
    trace(&auditor);
    auditor.result.garbage =
        auditor.object_count - bb_min(auditor.reached_count, auditor.object_count);
    if (runtime->cells->plan.has_weak_references) {
        check_weak_references(&auditor, coverage);
    }
    if (runtime->heap.has_raw_nulls) {
        check_raw_nulls(&auditor);
    }
    if (is_quiescent && runtime->barrier->counting) {
        check_counts(&auditor, coverage);
    }
    bb_census_release(&auditor.census);
    free(auditor.entries);
    free(auditor.objects);
    free(auditor.reached);
    return auditor.result;
}
