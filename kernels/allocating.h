/* The allocating workloads, which make, link and drop objects. Like the loops, each is inlined
 * around one barrier's fast paths. Its input comes from the stream, one number a step. */
#ifndef BB_KERNELS_ALLOCATING_H
#define BB_KERNELS_ALLOCATING_H

#include "kernels/loops.h"

/* GCC follows a barrier's test for a null value on to the next store into that value, which no
 * workload makes, and warns of it. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Warray-bounds"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wstringop-overflow"
#endif

/* The data structure that one thread keeps. */
struct bb_structure {
    char *table;        /* pinned objects of BB_TABLE_ENTRY_BYTES: the global variables */
    size_t size;        /* the list's length, the tree's depth, the cache's capacity */
    size_t filled;      /* nodes in the list, entries in the cache, elements in the value */
    bool weak;          /* back references */
    char **spare_table; /* of passed-table: the one that no thread has now */
};

enum {
    BB_TABLE_ENTRY_BYTES = 32,
    BB_NODE_SLOTS = 3,
    BB_VALUE_SLOTS = 13,
    BB_LONGEST_RING = 9,
    /* No step does more stores than this, for a tree of any depth that fits in memory. */
    BB_LONGEST_STEP_OPERATIONS = 80,
};

BB_INLINE struct bb_object *bb_table_entry(const struct bb_structure *structure, size_t index) {
    return (struct bb_object *)(structure->table + index * BB_TABLE_ENTRY_BYTES);
}

/* Nothing is stored during a walk, so the list itself keeps every node alive and the cursor is a
 * borrow. Local 0 remembers the place between two kernel calls. */
BB_INLINE void bb_walk_list(struct bb_context context, struct bb_object *head, size_t nodes) {
    struct bb_local *place = &context.locals[0];
    struct bb_local *cursor = &context.locals[1];
    struct bb_local *next = &context.locals[2];
    for (struct bb_object *node = place->object; nodes > 0; nodes--, node = cursor->object) {
        bb_count_exit(context, "node-visited");
        bb_borrow(context, next, node, 0);
        if (BB_UNLIKELY(!next->object)) {
            bb_borrow(context, next, head, 0);
        }
        bb_end_borrow(context, cursor);
        bb_transfer(cursor, next);
    }
    bb_keep_borrowed(context, cursor);
    bb_replace(context, place, cursor);
}

/* list-walk: an operation is one node visited. The first ones build the list. It needs no input. */
BB_INLINE size_t bb_loop_list(struct bb_context context, struct bb_stream *stream,
                              size_t operations) {
    struct bb_local locals[BB_LOCALS] = {
        {context.thread->locals[0].object, context.thread->locals[0].tag}};
    context.locals = locals;
    struct bb_local *last = &locals[0];
    struct bb_local *fresh = &locals[1];
    struct bb_structure *structure = stream->structure;
    struct bb_object *head = bb_table_entry(structure, 0);
    size_t added = bb_min(operations, structure->size - structure->filled);
    structure->filled += added;
    for (size_t left = added; BB_UNLIKELY(left > 0); left--) {
        bb_allocate_local(context, fresh);
        bb_store_local(context, last->object ? last->object : head, 0, fresh);
        bb_replace(context, last, fresh);
    }
    if (added < operations) {
        bb_walk_list(context, head, operations - added);
    }
    bb_copy_locals(context.thread->locals, locals);
    return operations;
}

/* The other workloads go by steps. Each step returns the operations that it did. */

/* append: `value = value + [element]`. The input says which element, and whether the step first
 * keeps the value as it was in a global, which leaves it shared. A full value is dropped. */
BB_INLINE size_t bb_step_append(struct bb_context context, struct bb_structure *structure,
                                uint64_t input) {
    struct bb_local *value = &context.locals[0];
    struct bb_local *fresh = &context.locals[1];
    struct bb_local *element = &context.locals[2];
    struct bb_object *global = bb_table_entry(structure, input / 2);
    if (input % 2 == 1) {
        bb_store_local(context, global, 1, value);
    }
    structure->filled = structure->filled == BB_VALUE_SLOTS ? 0 : structure->filled;
    if (structure->filled > 0 && bb_is_unique(context, value)) {
        bb_count_exit(context, "append-in-place");
    } else {
        bb_count_exit(context, "append-to-copy");
        bb_allocate_local(context, fresh);
        for (size_t index = 0; index < structure->filled; index++) {
            bb_borrow(context, element, value->object, index);
            bb_store_local(context, fresh->object, index, element);
            bb_end_borrow(context, element);
        }
        bb_replace(context, value, fresh);
    }
    bb_borrow(context, element, global, 0);
    bb_store_local(context, value->object, structure->filled++, element);
    bb_end_borrow(context, element);
    return 1;
}

/* tree: an update of a persistent binary trie. The path to the input's leaf is copied, its siblings
 * are shared, and the old path dies. The global anchors the old path until the last store. */
BB_INLINE size_t bb_step_tree(struct bb_context context, struct bb_structure *structure,
                              uint64_t input) {
    struct bb_local *root = &context.locals[0];
    struct bb_local *copy = &context.locals[1];
    struct bb_local *original = &context.locals[2];
    struct bb_local *next = &context.locals[3];
    size_t stores = 1;
    bb_acquire_anchored(context, original, bb_table_entry(structure, 0), 0);
    bb_allocate_local(context, root);
    bb_duplicate_anchored(context, copy, root);
    for (size_t level = 1; level < structure->size; level++, input >>= 1) {
        size_t side = input & 1;
        if (BB_LIKELY(original->object)) {
            bb_borrow(context, next, original->object, side ^ 1);
            bb_store_local(context, copy->object, side ^ 1, next);
            bb_end_borrow(context, next);
            bb_acquire_anchored(context, next, original->object, side);
            bb_replace(context, original, next);
            stores++;
        }
        bb_allocate_local(context, next);
        bb_store_local(context, copy->object, side, next);
        bb_replace(context, copy, next);
        stores++;
    }
    bb_release(context, copy);
    bb_release(context, original);
    bb_store_and_release(context, bb_table_entry(structure, 0), 0, root);
    return stores;
}

enum {
    BB_NEWER,
    BB_OLDER,
    BB_CACHED_VALUE
};

/* Entry 0 of the table is the sentinel of the circular recency list; local 1 holds it. */
BB_INLINE size_t bb_lru_unlink(struct bb_context context, struct bb_object *entry) {
    struct bb_local *newer = &context.locals[2];
    struct bb_local *older = &context.locals[3];
    bb_borrow(context, newer, entry, BB_NEWER);
    bb_borrow(context, older, entry, BB_OLDER);
    bb_store_local(context, newer->object, BB_OLDER, older);
    bb_store_local(context, older->object, BB_NEWER, newer);
    bb_end_borrow(context, newer);
    bb_end_borrow(context, older);
    return 2;
}

/* lru-cache: a look-up of the input's key. A miss makes an entry and a value, and evicts the
 * oldest entry if the cache is full. */
BB_INLINE size_t bb_step_lru(struct bb_context context, struct bb_structure *structure,
                             uint64_t key) {
    struct bb_local *entry = &context.locals[0];
    struct bb_local *sentinel = &context.locals[1];
    struct bb_local *other = &context.locals[2];
    size_t stores = 4;
    bb_acquire(context, entry, bb_table_entry(structure, key), 0);
    if (entry->object) {
        bb_count_exit(context, "cache-hit");
        stores += bb_lru_unlink(context, entry->object);
    } else {
        bb_count_exit(context, "cache-miss");
        if (structure->filled == structure->size) {
            bb_acquire(context, entry, sentinel->object, BB_NEWER);
            stores += bb_lru_unlink(context, entry->object) + 3;
            bb_store_null(context, entry->object, BB_NEWER);
            bb_store_null(context, entry->object, BB_OLDER);
            bb_store_null(context, bb_table_entry(structure, bb_cell_data(entry->object)->key), 0);
            bb_release(context, entry);
        } else {
            structure->filled++;
        }
        bb_allocate_local(context, entry);
        bb_cell_data(entry->object)->key = key;
        bb_allocate_local(context, other);
        bb_store_and_release(context, entry->object, BB_CACHED_VALUE, other);
        bb_store_local(context, bb_table_entry(structure, key), 0, entry);
        stores += 2;
    }
    bb_acquire(context, other, sentinel->object, BB_OLDER);
    bb_store_local(context, other->object, BB_NEWER, entry);
    bb_store_and_release(context, entry->object, BB_OLDER, other);
    bb_store_local(context, entry->object, BB_NEWER, sentinel);
    bb_store_and_release(context, sentinel->object, BB_OLDER, entry);
    return stores;
}

/* Links back, and follows the link once, as a program that has such links would. */
BB_INLINE void bb_link_back(struct bb_context context, const struct bb_structure *structure,
                            struct bb_object *holder, struct bb_local *target) {
    struct bb_local *followed = &context.locals[3];
    if (structure->weak) {
        bb_store_weak(context.thread, holder, target->object);
        bb_acquire_weak(context, followed, holder);
        bb_release(context, followed);
    } else {
        bb_store_local(context, holder, BB_NODE_SLOTS - 1, target);
        bb_borrow(context, followed, holder, BB_NODE_SLOTS - 1);
        bb_end_borrow(context, followed);
    }
}

BB_INLINE void bb_allocate_unlinked(struct bb_context context, struct bb_local *local) {
    bb_allocate_local(context, local);
    bb_store_weak(context.thread, local->object, NULL);
}

/* cycles: builds a ring, or a parent with two children, and puts it in a global in place of an
 * older one. The input's low four bits are the ring's length, or zero for a family. */
BB_INLINE size_t bb_step_cycles(struct bb_context context, struct bb_structure *structure,
                                uint64_t input) {
    struct bb_local *first = &context.locals[0];
    struct bb_local *last = &context.locals[1];
    struct bb_local *next = &context.locals[2];
    size_t length = input % 16;
    bb_allocate_unlinked(context, first);
    if (length == 0) {
        for (size_t child = 0; child < 2; child++) {
            bb_allocate_unlinked(context, next);
            bb_link_back(context, structure, next->object, first);
            bb_store_and_release(context, first->object, child, next);
        }
    } else {
        bb_duplicate_anchored(context, last, first);
        for (size_t index = 1; index < length; index++) {
            bb_allocate_unlinked(context, next);
            bb_store_local(context, last->object, 0, next);
            bb_replace(context, last, next);
        }
        bb_link_back(context, structure, last->object, first);
        bb_release(context, last);
    }
    bb_store_and_release(context, bb_table_entry(structure, input / 16), 0, first);
    return 1 + (length == 0 ? 4 : length);
}

/* passed-table: a new object takes the place of the one in the input's global. */
BB_INLINE size_t bb_step_refill(struct bb_context context, struct bb_structure *structure,
                                uint64_t input) {
    struct bb_local *fresh = &context.locals[0];
    bb_allocate_local(context, fresh);
    bb_store_and_release(context, bb_table_entry(structure, input), 0, fresh);
    return 1;
}

/* The locals are copied in and out, so that the compiler can keep them in registers. A macro, since
 * compilers would not inline the fast paths within a step that was passed as a pointer. */
#define BB_DEFINE_ALLOCATING_LOOP(name)                                                      \
    BB_INLINE size_t bb_loop_##name(struct bb_context context, struct bb_stream *stream,     \
                                    size_t operations) {                                     \
        struct bb_local locals[BB_LOCALS];                                                   \
        bb_copy_locals(locals, context.thread->locals);                                      \
        context.locals = locals;                                                             \
        const struct bb_bounds bounds = {stream->begin, stream->end};                        \
        struct bb_structure structure = *stream->structure;                                  \
        char *input = stream->cursor;                                                        \
        size_t done = 0;                                                                     \
        while (done < operations) {                                                          \
            done += bb_step_##name(context, &structure, bb_operand_number(input, 0, false)); \
            input = bb_next_step(input, 1, bounds, false);                                   \
        }                                                                                    \
        stream->cursor = input;                                                              \
        stream->structure->filled = structure.filled;                                        \
        bb_copy_locals(context.thread->locals, locals);                                      \
        return done;                                                                         \
    }

BB_DEFINE_ALLOCATING_LOOP(append)
BB_DEFINE_ALLOCATING_LOOP(tree)
BB_DEFINE_ALLOCATING_LOOP(lru)
BB_DEFINE_ALLOCATING_LOOP(cycles)
BB_DEFINE_ALLOCATING_LOOP(refill)

/* Each call trades the thread's table for the spare one. So it drops objects that another thread
 * made, though no two threads ever race on a slot. The exchange hands over what was written. */
BB_INLINE size_t bb_loop_turns(struct bb_context context, struct bb_stream *stream,
                               size_t operations) {
    struct bb_structure *structure = stream->structure;
    if (operations > 0) {
        structure->table =
            __atomic_exchange_n(structure->spare_table, structure->table, __ATOMIC_ACQ_REL);
    }
    return bb_loop_refill(context, stream, operations);
}

#pragma GCC diagnostic pop

#endif
