/* The workloads that store to fields. */
#include "harness/workloads/builders.h"

enum {
    /* 32 for the object, 32 for its two stream entries, 4 for an eighth of a value object, and 4
     * for its part of the cards and bitmaps. */
    BYTES_PER_SOURCE = 72,
    SOURCES_PER_VALUE = 8,
    /* 150,000 bits of history; the best predictors learn a few tens of thousands of branches. */
    MIXED_OPERATIONS = 65536,
    HOT_SLOTS = 8,
    SHARED_OBJECTS = 4,
    SHARED_OBJECT_SLOTS = 14, /* 128 bytes, so that each count has its own line */
    CARDS_PER_LINE = 64,
    LARGEST_STRIPE_BYTES = 8192,
    LARGEST_SHARE_WITH_GAPS_BYTES = 1 << 20,
};

enum store_kind {
    CROSS_REGION,
    NULL_VALUE,
    SAME_REGION,
    YOUNG_SOURCE,
    YOUNG_VALUE,
    STORE_KINDS
};

/* The sources lie in two halves that share no region. `others` are of the other generation. */
struct layout {
    struct bb_block halves[2];
    struct bb_block others;
};

static size_t source_count(const struct bb_build *build) {
    return build->bytes / BYTES_PER_SOURCE / BB_UNROLL * BB_UNROLL;
}

static size_t value_count(size_t sources) {
    return bb_max(sources / SOURCES_PER_VALUE, 2);
}

static bool claim_halves(struct bb_build *build, enum bb_generation generation, size_t sources,
                         struct layout *layout) {
    return bb_claim_small(build, generation, sources / 2, &layout->halves[0]) &&
           bb_claim_small(build, generation, sources / 2, &layout->halves[1]);
}

static bool open_field_stream(struct bb_build *build, struct bb_script *script, size_t operations) {
    return bb_open_stream(build, script, 2 * operations, operations);
}

static void append_store(struct bb_script *script, struct bb_object *source,
                         struct bb_object *value) {
    bb_stream_append(&script->stream, source);
    bb_stream_append(&script->stream, value);
}

static struct bb_object *neighbour(const struct bb_block *block, size_t index, size_t distance) {
    size_t first = index - index % block->objects_per_run;
    size_t count = bb_min(block->objects_per_run, block->object_count - first);
    return bb_block_object(block, first + (index - first + distance) % count);
}

/* The store number `position` of a walk over the sources in address order. */
static void append_in_order(struct bb_script *script, const struct layout *layout, size_t position,
                            enum store_kind kind) {
    size_t half_count = layout->halves[0].object_count;
    size_t index = position % half_count;
    size_t half = position / half_count % 2;
    /* Far enough that consecutive stores share no object, as source or as value. */
    size_t distance = position / (2 * half_count) % BB_VISITS_PER_SLOT == 0 ? 10 : 23;
    struct bb_object *value = NULL;
    if (kind == CROSS_REGION) {
        value = bb_pick(&layout->halves[half ^ 1], index + distance);
    } else if (kind == SAME_REGION) {
        value = neighbour(&layout->halves[half], index, distance);
    } else if (kind != NULL_VALUE) {
        value = bb_pick(&layout->others, index + distance);
    }
    append_store(script, bb_block_object(&layout->halves[half], index), value);
}

static bool build_in_order(struct bb_build *build, struct bb_script *script, enum store_kind kind) {
    size_t sources = source_count(build);
    struct layout layout = {0};
    if (!claim_halves(build, kind == YOUNG_SOURCE ? BB_YOUNG : BB_OLD, sources, &layout) ||
        (kind >= YOUNG_SOURCE && !bb_claim_small(build, kind == YOUNG_SOURCE ? BB_OLD : BB_YOUNG,
                                                 value_count(sources), &layout.others)) ||
        !open_field_stream(build, script, BB_VISITS_PER_SLOT * sources)) {
        return false;
    }
    for (size_t position = 0; position < script->pass_operations; position++) {
        append_in_order(script, &layout, position, kind);
    }
    return true;
}

bool bb_build_field(struct bb_build *build, struct bb_script *script) {
    return build_in_order(build, script, CROSS_REGION);
}

bool bb_build_null(struct bb_build *build, struct bb_script *script) {
    return build_in_order(build, script, NULL_VALUE);
}

bool bb_build_same_region(struct bb_build *build, struct bb_script *script) {
    return build_in_order(build, script, SAME_REGION);
}

bool bb_build_young(struct bb_build *build, struct bb_script *script) {
    return build_in_order(build, script, YOUNG_SOURCE);
}

bool bb_build_old_to_young(struct bb_build *build, struct bb_script *script) {
    return build_in_order(build, script, YOUNG_VALUE);
}

bool bb_build_mixed(struct bb_build *build, struct bb_script *script) {
    size_t sources = source_count(build);
    size_t young_sources = sources / 4;
    struct layout layout;
    if (!claim_halves(build, BB_OLD, sources - young_sources, &layout) ||
        !bb_claim_small(build, BB_YOUNG, young_sources, &layout.others) ||
        !open_field_stream(build, script, bb_max(BB_VISITS_PER_SLOT * sources, MIXED_OPERATIONS))) {
        return false;
    }
    size_t old_position = 0;
    size_t young_position = 0;
    for (size_t done = 0; done < script->pass_operations; done++) {
        enum store_kind kind = (enum store_kind)bb_random_below(&build->random, STORE_KINDS);
        if (kind == YOUNG_SOURCE) {
            append_store(script, bb_pick(&layout.others, young_position++),
                         bb_pick(&layout.halves[0], old_position));
        } else {
            append_in_order(script, &layout, old_position++, kind);
        }
    }
    return true;
}

bool bb_build_random(struct bb_build *build, struct bb_script *script) {
    size_t sources = source_count(build);
    struct layout layout;
    if (!claim_halves(build, BB_OLD, sources, &layout) ||
        !open_field_stream(build, script, BB_VISITS_PER_SLOT * sources)) {
        return false;
    }
    size_t half_count = sources / 2;
    for (size_t position = 0; position < script->pass_operations; position++) {
        size_t half = position / half_count % 2;
        append_store(
            script, bb_pick(&layout.halves[half], position),
            bb_block_object(&layout.halves[half ^ 1], bb_random_below(&build->random, half_count)));
    }
    bb_random_shuffle(&build->random, script->stream.begin, script->pass_operations,
                      2 * bb_slot_bytes(script->stream.narrow));
    return true;
}

bool bb_build_hot_slot(struct bb_build *build, struct bb_script *script) {
    size_t values = source_count(build);
    struct bb_block hot;
    struct bb_block pool;
    if (!bb_claim_small(build, BB_OLD, HOT_SLOTS, &hot) ||
        !bb_claim_small(build, BB_OLD, values, &pool) ||
        !open_field_stream(build, script, BB_VISITS_PER_SLOT * values)) {
        return false;
    }
    for (size_t position = 0; position < script->pass_operations; position++) {
        append_store(script, bb_pick(&hot, position), bb_pick(&pool, position));
    }
    return true;
}

/* Threads take stripes of the block in turn. A stripe is whole cards, so no card byte and no object
 * line is shared, and small enough that one line of cards holds a stripe of every thread. */
bool bb_build_shared_card(struct bb_build *build, struct bb_script *script) {
    const struct bb_settings *settings = &build->runtime->settings;
    size_t card_bytes = (size_t)1 << settings->card_shift;
    size_t stripe_bytes = LARGEST_STRIPE_BYTES;
    while (stripe_bytes > card_bytes &&
           stripe_bytes * settings->threads > CARDS_PER_LINE * card_bytes) {
        stripe_bytes /= 2;
    }
    size_t stripe = stripe_bytes / bb_object_bytes(BB_SMALL_OBJECT_SLOTS);
    /* A prefetcher that ran on into the next stripe would steal another thread's objects. So while
     * they could stay in a cache, the second half of each stripe is left empty. */
    size_t used = build->bytes <= LARGEST_SHARE_WITH_GAPS_BYTES ? stripe / 2 : stripe;
    size_t sources = source_count(build);
    struct bb_block values;
    if ((build->thread == 0 &&
         !bb_claim_small(build, BB_OLD, bb_divide_up(sources, used) * stripe * settings->threads,
                         &build->shared)) ||
        !bb_claim_small(build, BB_OLD, value_count(sources), &values) ||
        !open_field_stream(build, script, BB_VISITS_PER_SLOT * sources)) {
        return false;
    }
    for (size_t position = 0; position < script->pass_operations; position++) {
        size_t index = position % sources;
        struct bb_object *source = bb_block_object(
            &build->shared,
            (index / used * settings->threads + build->thread) * stripe + index % used);
        source->owner = (uint16_t)build->thread;
        append_store(script, source,
                     bb_pick(&values, index + position / sources * (values.object_count / 2)));
    }
    return true;
}

/* The stores that are not of a shared object are of one of as many private ones. */
bool bb_build_shared_object(struct bb_build *build, struct bb_script *script) {
    const struct bb_shape shape = {SHARED_OBJECT_SLOTS, 0, 0};
    size_t sources = source_count(build);
    struct bb_block own;
    struct bb_block own_values;
    if ((build->thread == 0 &&
         !bb_claim_pinned(build, BB_OLD, shape, SHARED_OBJECTS, &build->shared)) ||
        !bb_claim_pinned(build, BB_OLD, shape, SHARED_OBJECTS, &own_values) ||
        !bb_claim_small(build, BB_OLD, sources, &own) ||
        !open_field_stream(build, script, BB_VISITS_PER_SLOT * sources)) {
        return false;
    }
    /* Exactly the share that was asked for, at random places. */
    size_t shared_left = (script->pass_operations * build->shared_percent + 50) / 100;
    for (size_t position = 0; position < script->pass_operations; position++) {
        bool shared =
            bb_random_below(&build->random, script->pass_operations - position) < shared_left;
        shared_left -= shared;
        append_store(script, bb_pick(&own, position),
                     bb_pick(shared ? &build->shared : &own_values, position + position / sources));
    }
    return true;
}
