/* The nursery's roots, under a barrier that remembers none, such as the baseline. Tracing the heap
 * for them at each epoch would take quadratic time. But the workload knows what old slots an epoch
 * can have written: those of the globals that its inputs named, and of a few cells. */
#include "harness/workloads/builders.h"

static void remember_object(struct bb_runtime *runtime, struct bb_object *object) {
    if (object) {
        bb_remember_slots(runtime, bb_slot_at(object, 0, false), object->slot_count);
    }
}

/* An epoch has no more steps than allocations are planned for it. So either the table or the stream
 * is no longer than that, and is taken whole, or the stream has not come full circle. */
static void remember_globals(struct bb_runtime *runtime, const struct bb_script *script,
                             char *table) {
    const struct bb_stream *stream = &script->stream;
    struct bb_structure structure = {.table = table};
    if (script->globals <= runtime->epoch_allocations) {
        for (size_t index = 0; index < script->globals; index++) {
            remember_object(runtime, bb_table_entry(&structure, index));
        }
        return;
    }
    bool is_short =
        (size_t)(stream->end - stream->begin) / sizeof(uint64_t) <= runtime->epoch_allocations;
    if (!is_short && script->epoch_cursor == stream->cursor) {
        return;
    }
    char *input = script->epoch_cursor;
    do {
        size_t index = bb_operand_number(input, 0, false) / script->inputs_per_global;
        remember_object(runtime, bb_table_entry(&structure, index));
        input = bb_next_step(input, 1, (struct bb_bounds){stream->begin, stream->end}, false);
    } while (input != (is_short ? script->epoch_cursor : stream->cursor));
}

/* Each step moves one entry to the front of the cache's list, and its neighbour follows those. */
static void remember_recent_entries(struct bb_runtime *runtime, struct bb_object *sentinel) {
    struct bb_object *entry = sentinel;
    for (size_t left = runtime->epoch_allocations; left > 0; left--) {
        remember_object(runtime, entry);
        entry = bb_heap_load(&runtime->heap, bb_slot_at(entry, BB_OLDER, false));
        if (!entry || entry == sentinel) {
            return;
        }
    }
}

static void start_epoch(void *state) {
    struct bb_world *world = state;
    for (unsigned index = 0; index < world->runtime->settings.threads; index++) {
        world->scripts[index].epoch_cursor = world->scripts[index].stream.cursor;
        world->scripts[index].epoch_local = world->runtime->threads[index]->locals[0].object;
    }
}

static void end_epoch(void *state, bool thorough) {
    (void)thorough;
    struct bb_world *world = state;
    struct bb_runtime *runtime = world->runtime;
    const struct bb_script *end = world->scripts + runtime->settings.threads;
    for (const struct bb_script *script = world->scripts; script < end; script++) {
        char **spare = script->structure.spare_table;
        /* A table that is passed round may be with any thread by now. */
        for (const struct bb_script *holder = world->scripts; holder < end; holder++) {
            if (spare || holder == script) {
                remember_globals(runtime, script, holder->structure.table);
            }
        }
        if (spare) {
            remember_globals(runtime, script, *spare);
        }
        if (world->workload->loop == BB_LOOP_LRU) {
            remember_recent_entries(runtime, bb_table_entry(&script->structure, 0));
        }
        remember_object(runtime, script->epoch_local);
    }
}

const struct bb_collector bb_written_slots_collector = {.start_epoch = start_epoch,
                                                        .end_epoch = end_epoch};
