/* The workloads that store to fields. */
#include "harness/workloads/builders.h"

enum {
    /* 32 for the object, 32 for its two stream entries, 4 for an eighth of a value object, and 4
     * for its part of the cards and bitmaps. */
    BYTES_PER_SOURCE = 72,
    SOURCES_PER_VALUE = 8,
    /* 150,000 bits of history; the best predictors learn a few tens of thousands of branches. */
    MIXED_OPERATIONS = 65536,
    ROUND_OF_RUNS_OPERATIONS = MIXED_OPERATIONS / 2,
    LONGEST_ALLOCATING_EPOCH = 4 << 20,
    HOT_SLOTS = 8,
    SHARED_OBJECTS = 4,
    SHARED_OBJECT_SLOTS = 14, /* 128 bytes, so that each count has its own line */
    CARDS_PER_LINE = 64,
    LARGEST_STRIPE_BYTES = 8192,
    LARGEST_SHARE_WITH_GAPS_BYTES = 1 << 20,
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
                            enum bb_store_kind kind) {
    size_t half_count = layout->halves[0].object_count;
    size_t index = position % half_count;
    size_t half = position / half_count % 2;
    /* Far enough that consecutive stores share no object, as source or as value. */
    size_t distance = position / (2 * half_count) % BB_VISITS_PER_SLOT == 0 ? 10 : 23;
    struct bb_object *value = NULL;
    if (kind == BB_STORE_FIELD) {
        value = bb_pick(&layout->halves[half ^ 1], index + distance);
    } else if (kind == BB_STORE_SAME_REGION || kind == BB_STORE_YOUNG_TO_YOUNG) {
        value = neighbour(&layout->halves[half], index, distance);
    } else if (kind != BB_STORE_NULL) {
        value = bb_pick(&layout->others, index + distance);
    }
    append_store(script, bb_block_object(&layout->halves[half], index), value);
}

static bool build_in_order(struct bb_build *build, struct bb_script *script,
                           enum bb_store_kind kind) {
    size_t sources = source_count(build);
    struct layout layout = {0};
    bool has_young_sources = kind == BB_STORE_YOUNG || kind == BB_STORE_YOUNG_TO_YOUNG;
    bool has_others = kind == BB_STORE_YOUNG || kind == BB_STORE_OLD_TO_YOUNG;
    if (!claim_halves(build, has_young_sources ? BB_YOUNG : BB_OLD, sources, &layout) ||
        (has_others && !bb_claim_small(build, has_young_sources ? BB_OLD : BB_YOUNG,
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
    return build_in_order(build, script, BB_STORE_FIELD);
}

bool bb_build_null(struct bb_build *build, struct bb_script *script) {
    return build_in_order(build, script, BB_STORE_NULL);
}

bool bb_build_same_region(struct bb_build *build, struct bb_script *script) {
    return build_in_order(build, script, BB_STORE_SAME_REGION);
}

bool bb_build_young(struct bb_build *build, struct bb_script *script) {
    return build_in_order(build, script, BB_STORE_YOUNG);
}

bool bb_build_old_to_young(struct bb_build *build, struct bb_script *script) {
    return build_in_order(build, script, BB_STORE_OLD_TO_YOUNG);
}

bool bb_build_young_to_young(struct bb_build *build, struct bb_script *script) {
    return build_in_order(build, script, BB_STORE_YOUNG_TO_YOUNG);
}

/* Returns the kind that is furthest behind its share. So the shares are exact, and the order
 * repeats as that of a program's loop does. */
static enum bb_store_kind next_in_turn(const struct bb_mix *mix, int64_t credits[BB_STORE_KINDS]) {
    enum bb_store_kind chosen = 0;
    int64_t total = 0;
    for (enum bb_store_kind kind = 0; kind < BB_STORE_KINDS; kind++) {
        credits[kind] += mix->weights[kind];
        total += mix->weights[kind];
        chosen = credits[kind] > credits[chosen] ? kind : chosen;
    }
    credits[chosen] -= total;
    return chosen;
}

/* No object is allocated twice in one epoch, so the stream is at least an epoch long. */
static size_t mix_operations(const struct bb_build *build, bool allocates) {
    size_t least =
        bb_max(MIXED_OPERATIONS,
               allocates ? bb_min(build->epoch_operations, LONGEST_ALLOCATING_EPOCH) : 0);
    return bb_round_up(bb_max(BB_VISITS_PER_SLOT * source_count(build), least),
                       BB_SPACED_RUN_STORES);
}

size_t bb_fresh_object_bytes(const struct bb_build *build) {
    return mix_operations(build, true) * bb_object_bytes(BB_SMALL_OBJECT_SLOTS);
}

static bool claim_fresh(struct bb_build *build, struct bb_script *script,
                        const struct bb_mix *mix) {
    int64_t credits[BB_STORE_KINDS] = {0};
    size_t count = 0;
    for (size_t done = 0; done < script->pass_operations; done++) {
        count += next_in_turn(mix, credits) == BB_STORE_INITIALISING;
    }
    if (build->epoch_operations > LONGEST_ALLOCATING_EPOCH) {
        return bb_pages_fail(build->runtime->heap.pages,
                             "initialising stores need an --epoch of 4M or less");
    }
    build->runtime->epoch_allocations = count;
    return bb_claim_small(build, BB_YOUNG, count, &script->fresh);
}

/* One of the first five kinds. Each gets the same share, whether at random or in runs. */
static enum bb_store_kind mixed_kind(struct bb_build *build, size_t position) {
    size_t kinds = BB_STORE_YOUNG_TO_YOUNG;
    return (enum bb_store_kind)(build->has_runs
                                    ? position * kinds / ROUND_OF_RUNS_OPERATIONS % kinds
                                    : bb_random_below(&build->random, kinds));
}

static bool build_several_kinds(struct bb_build *build, struct bb_script *script,
                                const struct bb_mix *mix) {
    size_t sources = source_count(build);
    size_t young_sources = sources / 4;
    bool allocates = mix && mix->weights[BB_STORE_INITIALISING] > 0;
    struct layout layout;
    if (!claim_halves(build, BB_OLD, sources - young_sources, &layout) ||
        !bb_claim_small(build, BB_YOUNG, young_sources, &layout.others) ||
        !open_field_stream(build, script, mix_operations(build, allocates)) ||
        (allocates && !claim_fresh(build, script, mix))) {
        return false;
    }
    int64_t credits[BB_STORE_KINDS] = {0};
    size_t old_position = 0;
    size_t young_position = 0;
    size_t fresh_position = 0;
    for (size_t done = 0; done < script->pass_operations; done++) {
        enum bb_store_kind kind = mix ? next_in_turn(mix, credits) : mixed_kind(build, done);
        if (kind == BB_STORE_YOUNG) {
            append_store(script, bb_pick(&layout.others, young_position++),
                         bb_pick(&layout.halves[0], old_position));
        } else if (kind == BB_STORE_YOUNG_TO_YOUNG) {
            size_t index = young_position++ % young_sources;
            append_store(script, bb_block_object(&layout.others, index),
                         neighbour(&layout.others, index, 1 + done / young_sources % 2));
        } else if (kind == BB_STORE_INITIALISING) {
            /* Most often a new object is given one that was made just before it. */
            struct bb_object *value = fresh_position
                                          ? bb_block_object(&script->fresh, fresh_position - 1)
                                          : bb_pick(&layout.others, 0);
            append_store(script, bb_block_object(&script->fresh, fresh_position++), value);
        } else {
            append_in_order(script, &layout, old_position++, kind);
        }
    }
    return true;
}

bool bb_build_mixed(struct bb_build *build, struct bb_script *script) {
    return build_several_kinds(build, script, NULL);
}

bool bb_build_mix(struct bb_build *build, struct bb_script *script) {
    return build_several_kinds(build, script, &build->mix);
}

bool bb_build_initialising(struct bb_build *build, struct bb_script *script) {
    return build_several_kinds(build, script,
                               &(struct bb_mix){.weights[BB_STORE_INITIALISING] = 1});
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
