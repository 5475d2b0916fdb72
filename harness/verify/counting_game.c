/* Mutators that allocate, load, copy, store and drop references at random.
 *
 * No counting barrier lets one thread load a slot while another stores to it. So with several
 * threads, the shared objects are only read in some epochs and only written in the others. A
 * thread's hand is always its own. */
#include "harness/verify/audit.h"
#include "harness/verify/game.h"
#include "kernels/commands.h"
#include "support/memory.h"

enum {
    HAND_SLOTS = 96,
    BOARD_SLOTS_PER_THREAD = BB_UNROLL,
    NODE_SLOTS = 3,
    STEPS_PER_ACTION = 6,
    CELLS_PER_EPOCH = 200,
};

struct player {
    _Alignas(BB_SEPARATE_BYTES) struct game *game;
    struct bb_thread *thread;
    struct bb_random random;
    struct bb_object *hand;
    struct bb_object *scratch; /* takes the lanes of a field kernel that have nothing to do */
    uint64_t serials[BB_LOCALS];
    size_t cells_left; /* for this epoch */
    uint64_t stores;
    struct bb_text complaint;
};

struct game {
    const struct bb_trial_plan *plan;
    struct bb_runtime *runtime;
    struct bb_coverage *coverage;
    struct bb_random random;
    struct bb_object *board; /* how objects pass from thread to thread */
    bool may_read;
    bool may_write;
    bool has_weak_references;
    struct player players[];
};

static struct bb_object *claim_pinned(struct bb_runtime *runtime, size_t slots, unsigned owner) {
    struct bb_block block;
    struct bb_claim claim = {BB_OLD, {(uint16_t)slots, BB_OBJECT_ARRAY, 0}, 1, owner, true};
    return !runtime->pages.error && bb_heap_claim(&runtime->heap, claim, &block)
               ? bb_block_object(&block, 0)
               : NULL;
}

static void *open_game(const struct bb_trial_plan *plan, struct bb_runtime *runtime, uint64_t seed,
                       struct bb_coverage *coverage) {
    unsigned threads = runtime->settings.threads;
    struct game *game = bb_allocate(1, sizeof *game + threads * sizeof(struct player));
    *game = (struct game){
        .plan = plan,
        .runtime = runtime,
        .coverage = coverage,
        .random = bb_random_for(seed, threads),
        .board = claim_pinned(runtime, (size_t)BOARD_SLOTS_PER_THREAD * threads, 0),
        .has_weak_references = !runtime->settings.concurrent,
    };
    struct bb_cell_plan cells = {
        .shape = {NODE_SLOTS, 0, sizeof(struct bb_cell_data) / sizeof(uint64_t)},
        .live = CELLS_PER_EPOCH,
        .per_epoch = CELLS_PER_EPOCH,
        .stores_per_operation = 1,
        .has_weak_references = game->has_weak_references,
    };
    for (unsigned index = 0; index < threads && !runtime->pages.error; index++) {
        game->players[index] = (struct player){.game = game, .random = bb_random_for(seed, index)};
        game->players[index].hand = claim_pinned(runtime, HAND_SLOTS, index);
        game->players[index].scratch = claim_pinned(runtime, 1, index);
        bb_cells_claim(runtime, cells, index);
    }
    return game;
}

static size_t below(struct player *player, size_t bound) {
    return bb_random_below(&player->random, bound);
}

static struct bb_object *held(const struct player *player, size_t local) {
    return player->thread->locals[local].object;
}

static uint64_t serial_of(struct bb_object *cell) {
    return cell ? bb_cell_data(cell)->serial : 0;
}

static void expect(struct player *player, bool holds, const struct bb_object *object,
                   const char *what) {
    if (!holds && !player->complaint.chars[0]) {
        player->complaint =
            bb_format("the object at heap offset 0x%tx: %s",
                      (const char *)object - player->game->runtime->heap.base, what);
    }
}

static size_t command(struct player *player, enum bb_command_kind kind, size_t local,
                      struct bb_object *holder, size_t index) {
    size_t answer = bb_run_command(player->thread, player->game->plan->mode,
                                   (struct bb_local_command){kind, local, holder, index});
    player->serials[local] = serial_of(held(player, local));
    return answer;
}

struct place {
    struct bb_object *holder;
    size_t index;
};

static struct bb_object *content(const struct player *player, struct place place) {
    return bb_heap_load(&player->game->runtime->heap, bb_slot_at(place.holder, place.index, false));
}

static bool forbids_races(const struct game *game) {
    return game->runtime->barrier->traits & BB_FORBIDS_SLOT_RACES;
}

/* A slot that this thread may use now, and that local `other` is not the only way to. */
static struct place pick_place(struct player *player, size_t other, bool writing) {
    const struct game *game = player->game;
    unsigned threads = game->runtime->settings.threads;
    size_t local = (other + 1 + below(player, BB_LOCALS - 1)) % BB_LOCALS;
    bool own_only = writing && forbids_races(game);
    size_t choice = (writing ? game->may_write : game->may_read) ? below(player, 8) : 0;
    if (choice == 1) {
        size_t first = own_only ? player->thread->index * BOARD_SLOTS_PER_THREAD : 0;
        /* Half of these fall on one slot, for the threads to race on. */
        return (struct place){
            game->board,
            first + below(player, 2) *
                        below(player, own_only ? BOARD_SLOTS_PER_THREAD : game->board->slot_count)};
    }
    if (choice > 2 && held(player, local) &&
        (!own_only || player->serials[local] % threads == player->thread->index)) {
        return (struct place){held(player, local), below(player, NODE_SLOTS)};
    }
    return (struct place){player->hand, below(player, HAND_SLOTS)};
}

/* A free cell's link lies where its count was, so a late count update would misdirect the
 * allocator. */
static bool has_sound_free_cell(struct player *player) {
    const struct bb_runtime *runtime = player->game->runtime;
    const struct bb_object *cell = player->thread->free_cells;
    uintptr_t offset =
        cell && cell->next ? (uintptr_t)cell->next - (uintptr_t)runtime->heap.base : 0;
    bool is_sound = offset < runtime->heap.bytes && offset % runtime->cells->cell_bytes == 0;
    expect(player, is_sound, cell, "its count was changed after it was freed");
    return is_sound;
}

static void allocate(struct player *player, size_t local) {
    command(player, BB_DO_RELEASE, local, NULL, 0);
    if (player->cells_left > 0 && has_sound_free_cell(player)) {
        player->cells_left--;
        command(player, BB_DO_ALLOCATE, local, NULL, 0);
        bb_store_weak(player->thread, held(player, local), NULL);
    }
}

static void load(struct player *player, enum bb_command_kind kind, size_t local,
                 struct place place) {
    command(player, kind, local, place.holder, place.index);
    expect(player, held(player, local) == content(player, place), place.holder,
           "a load gave the wrong reference");
}

static void acquire(struct player *player, size_t local) {
    command(player, BB_DO_RELEASE, local, NULL, 0);
    load(player, BB_DO_ACQUIRE, local, pick_place(player, local, false));
}

static void duplicate(struct player *player, size_t local) {
    size_t from = (local + 1 + below(player, BB_LOCALS - 1)) % BB_LOCALS;
    command(player, BB_DO_RELEASE, local, NULL, 0);
    command(player, BB_DO_DUPLICATE, local, NULL, from);
    if (held(player, local)) {
        expect(player, !command(player, BB_DO_TEST_UNIQUE, from, NULL, 0), held(player, local),
               "it has two locals, but was taken to be unique");
    }
}

static void release(struct player *player, size_t local) {
    command(player, BB_DO_RELEASE, local, NULL, 0);
}

static enum bb_command_kind pick_store(struct player *player) {
    return bb_random_one_in(&player->random, 3) ? BB_DO_STORE_AND_RELEASE : BB_DO_STORE;
}

/* Seldom of null, or the graph would never grow. */
static void store(struct player *player, size_t local) {
    struct place place = pick_place(player, local, true);
    struct bb_object *value = held(player, local);
    if (!value && !bb_random_one_in(&player->random, 4)) {
        return;
    }
    command(player, pick_store(player), local, place.holder, place.index);
    player->stores++;
    if (place.holder == player->hand || player->game->may_read) {
        expect(player, content(player, place) == value, place.holder,
               "a slot does not hold what was last stored in it");
    }
}

/* A store to the hand cannot change a slot that leads from a local to a borrowed or anchored value.
 * It can be to the very slot that the value was borrowed from. */
static void store_in_hand(struct player *player, enum bb_command_kind kind, size_t local,
                          size_t index) {
    struct bb_object *value = held(player, local);
    uint64_t serial = serial_of(value);
    command(player, kind, local, player->hand, index);
    player->stores++;
    expect(player, content(player, (struct place){player->hand, index}) == value, player->hand,
           "a slot does not hold what was last stored in it");
    expect(player, serial_of(value) == serial, value, "it was freed as it was being stored");
}

static void borrow(struct player *player, size_t local) {
    release(player, local);
    struct place place = pick_place(player, local, false);
    load(player, BB_DO_BORROW, local, place);
    if (bb_random_one_in(&player->random, 2)) {
        bool goes_back = place.holder == player->hand && bb_random_one_in(&player->random, 2);
        store_in_hand(player, BB_DO_STORE, local,
                      goes_back ? place.index : below(player, HAND_SLOTS));
    }
    bool is_kept = bb_random_one_in(&player->random, 2) && !player->complaint.chars[0];
    command(player, is_kept ? BB_DO_KEEP_BORROWED : BB_DO_END_BORROW, local, NULL, 0);
}

/* One scope of an anchor: a copy of it or a part of its object, which may escape to the hand. */
static void use_anchor(struct player *player, size_t local) {
    size_t anchor = (local + 1) % BB_LOCALS;
    if (!held(player, anchor)) {
        return;
    }
    release(player, local);
    if (player->game->may_read && bb_random_one_in(&player->random, 2)) {
        load(player, BB_DO_ACQUIRE_ANCHORED, local,
             (struct place){held(player, anchor), below(player, NODE_SLOTS)});
    } else {
        command(player, BB_DO_DUPLICATE_ANCHORED, local, NULL, anchor);
    }
    if (held(player, local)) {
        expect(player, !command(player, BB_DO_TEST_UNIQUE, local, NULL, 0), held(player, local),
               "an anchor leads to it, but it was taken to be unique");
    }
    if (bb_random_one_in(&player->random, 2)) {
        store_in_hand(player, pick_store(player), local, below(player, HAND_SLOTS));
    }
    release(player, local);
}

/* Through a timed kernel: one lane stores the local, and the others store null. */
static void store_by_kernel(struct player *player, size_t local) {
    const struct bb_trial_plan *plan = player->game->plan;
    struct bb_local *value = &player->thread->locals[local];
    struct place place = pick_place(player, local, true);
    bool is_field = place.holder != player->hand || !bb_random_one_in(&player->random, 3);
    bool weighted = plan->barrier->counting->weighted;
    size_t lane = below(player, BB_UNROLL);
    uint64_t words[BB_FIELD_STEP_WORDS] = {(uintptr_t)player->hand,
                                           below(player, HAND_SLOTS - BB_UNROLL + 1)};
    if (is_field && place.holder == player->game->board && forbids_races(player->game)) {
        place.holder = player->hand;
    }
    for (size_t each = 0; is_field && each < BB_UNROLL; each++) {
        words[2 * each] = (uintptr_t)(each == lane ? place.holder : player->scratch);
        words[2 * each + 1] = 0;
    }
    uint64_t *word = &words[is_field ? 2 * lane + 1 : 2 + lane];
    *word = weighted ? bb_pack(*value) : (uintptr_t)value->object;
    struct bb_stream stream = bb_stream_over(words, false);
    bb_barrier_kernel(plan->barrier, plan->mode, is_field ? BB_LOOP_FIELD : BB_LOOP_ARRAY)
        ->run(player->thread, &stream, 1);
    *value = weighted ? bb_unpack(*word) : *value;
    player->stores += BB_UNROLL;
}

static void copy(struct player *player, size_t local) {
    (void)local;
    const struct bb_trial_plan *plan = player->game->plan;
    size_t half = HAND_SLOTS / 2;
    size_t count = 1 + below(player, 1 + below(player, BB_UNROLL));
    size_t to_half = below(player, 2);
    size_t to = to_half * half + below(player, half - count + 1);
    size_t from = (to_half ^ 1) * half + below(player, half - count + 1);
    uint64_t words[BB_COPY_STEP_WORDS] = {(uintptr_t)player->hand, to, (uintptr_t)player->hand,
                                          from, count};
    struct bb_stream stream = bb_stream_over(words, false);
    bb_barrier_kernel(plan->barrier, plan->mode, BB_LOOP_COPY)->run(player->thread, &stream, 1);
    for (size_t index = 0; index < count; index++) {
        expect(player,
               content(player, (struct place){player->hand, to + index}) ==
                   content(player, (struct place){player->hand, from + index}),
               player->hand, "a slot does not hold what was last stored in it");
    }
    player->stores += count;
}

/* On one thread only, since no other may free a weak reference's target meanwhile. */
static void use_weak_reference(struct player *player, size_t local) {
    struct bb_object *holder = held(player, (local + 1) % BB_LOCALS);
    if (!holder || !player->game->has_weak_references ||
        player->game->runtime->settings.threads > 1) {
        return;
    }
    if (bb_random_one_in(&player->random, 2)) {
        bb_store_weak(player->thread, holder, held(player, local));
        return;
    }
    release(player, local);
    command(player, BB_DO_ACQUIRE_WEAK, local, holder, 0);
    expect(player,
           !held(player, local) || player->serials[local] == bb_cell_data(holder)->weak_serial,
           holder, "its weak reference outlives its target");
}

static void act(void *state, unsigned thread) {
    static void (*const steps[])(struct player *, size_t local) = {
        allocate,
        allocate,
        allocate,
        allocate,
        acquire,
        acquire,
        acquire,
        acquire,
        acquire,
        duplicate,
        duplicate,
        release,
        store,
        store,
        store,
        store,
        store,
        store,
        store,
        store,
        borrow,
        borrow,
        use_anchor,
        store_by_kernel,
        copy,
        use_weak_reference,
        use_weak_reference,
    };
    struct player *player = &((struct game *)state)->players[thread];
    for (size_t step = 0; step < STEPS_PER_ACTION; step++) {
        for (size_t local = 0; local < BB_LOCALS; local++) {
            expect(player, serial_of(held(player, local)) == player->serials[local],
                   held(player, local), "a local holds it, but it was freed");
        }
        if (player->complaint.chars[0]) {
            return;
        }
        size_t local = below(player, BB_LOCALS);
        steps[below(player, BB_LENGTH(steps))](player, local);
    }
}

static void plan_epoch(void *state) {
    struct game *game = state;
    bool is_alone = game->runtime->settings.threads == 1;
    game->may_read = is_alone || bb_random_one_in(&game->random, 3);
    game->may_write = is_alone || !game->may_read;
    for (unsigned index = 0; index < game->runtime->settings.threads; index++) {
        struct player *player = &game->players[index];
        player->thread = game->runtime->threads[index];
        player->cells_left = bb_min(CELLS_PER_EPOCH, player->thread->free_cell_count);
    }
}

static struct bb_text check_and_collect(void *state, bool thorough) {
    struct game *game = state;
    struct bb_runtime *runtime = game->runtime;
    for (unsigned index = 0; index < runtime->settings.threads; index++) {
        game->coverage->stores += game->players[index].stores;
        game->players[index].stores = 0;
        if (game->players[index].complaint.chars[0]) {
            return game->players[index].complaint;
        }
    }
    struct bb_audit before = bb_audit_heap(runtime, false, game->coverage);
    if (before.complaint.chars[0]) {
        return before.complaint;
    }
    bb_runtime_end_epoch(runtime, thorough);
    struct bb_audit after = bb_audit_heap(runtime, thorough, game->coverage);
    if (!after.complaint.chars[0] && after.identity != before.identity) {
        return bb_format("the collection changed the reachable graph");
    }
    game->coverage->leaked_objects += thorough ? after.garbage : 0;
    bb_runtime_start_epoch(runtime);
    plan_epoch(game);
    return after.complaint;
}

const struct bb_game bb_counting_game = {
    .epoch_operations = BB_MOST_ACTIONS_PER_EPOCH * STEPS_PER_ACTION * BB_UNROLL,
    .open = open_game,
    .close = free,
    .begin = plan_epoch,
    .check_and_collect = check_and_collect,
    .act = act,
};
