#include "harness/causes/table_warming.h"

#include "kernels/replay.h"

static bool is_among(const struct bb_constants *constants, uintptr_t base) {
    bool found = base == constants->card_base || base == constants->log_base ||
                 base == constants->own[0] || base == constants->own[1];
    for (size_t index = 0; index < BB_TABLE_LIMIT; index++) {
        found |= base == constants->table_bases[index];
    }
    return found;
}

struct bb_fast_tables bb_fast_tables_of(const struct bb_thread *thread) {
    const struct bb_layout *layout = thread->runtime->heap.layout;
    struct bb_fast_tables tables = {.count = 0};
    for (size_t index = 0; index < layout->table_count; index++) {
        if (is_among(&thread->constants, layout->tables[index].biased_base)) {
            tables.items[tables.count++] = layout->tables[index];
        }
    }
    return tables;
}

/* Loads, since a processor may drop a prefetch that misses the TLB. */
static void warm(const struct bb_fast_tables *tables, const struct bb_heap *heap,
                 const void *address) {
    __asm__ volatile("" : : "r"(address));
    bool is_in_heap = (uintptr_t)address - (uintptr_t)heap->base < heap->bytes;
    for (size_t index = 0; is_in_heap && index < tables->count; index++) {
        uint8_t entry =
            __atomic_load_n(bb_side_table_byte(tables->items[index], address), __ATOMIC_RELAXED);
        __asm__ volatile("" : : "r"(entry));
    }
}

static void warm_for_fields(const struct bb_fast_tables *tables, const struct bb_heap *heap,
                            const struct bb_stream *stream, size_t operations) {
    const struct bb_bounds bounds = {stream->begin, stream->end};
    char *store = stream->cursor;
    for (size_t done = 0; done < operations; done++) {
        struct bb_object *holder = bb_operand(store, 0, stream->narrow);
        warm(tables, heap, bb_operand(store, 1, stream->narrow));
        warm(tables, heap, holder);
        warm(tables, heap, bb_slot_at(holder, 0, stream->narrow));
        store = bb_next_step(store, 2, bounds, stream->narrow);
    }
}

static void warm_for_steps(const struct bb_fast_tables *tables, const struct bb_heap *heap,
                           const struct bb_stream *stream, size_t operations) {
    uintptr_t origin = (uintptr_t)heap->base - sizeof(uint64_t);
    const struct bb_step *next = (const struct bb_step *)stream->cursor;
    for (size_t done = 0; done < operations;) {
        const struct bb_step *step = next++;
        if (step->kind == BB_STEP_END) {
            next = (const struct bb_step *)bb_cpu_wrap((char *)next, stream->end, stream->begin);
            done += step->index;
        } else if (step->kind != BB_STEP_LOADS && step->kind != BB_STEP_ALLOCATE) {
            struct bb_object *holder = bb_access_object(origin, step->object);
            bool is_copy = step->kind == BB_STEP_COPY || step->kind == BB_STEP_FRESH_COPY;
            warm(tables, heap, is_copy ? NULL : bb_access_value(origin, step->value));
            warm(tables, heap, holder);
            warm(tables, heap, bb_slot_at(holder, step->index, heap->format.narrow));
            next += step->kind >= BB_STEP_COPY;
        }
    }
}

void bb_warm_tables(const struct bb_fast_tables *tables, const struct bb_heap *heap,
                    const struct bb_stream *stream, enum bb_loop loop, size_t operations) {
    (loop == BB_LOOP_REPLAY ? warm_for_steps : warm_for_fields)(tables, heap, stream, operations);
}
