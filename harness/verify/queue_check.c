#include "harness/verify/queue_check.h"

#include "queues/filter.h"
#include "support/memory.h"
#include "support/random.h"
#include "support/thread.h"

enum {
    PRODUCERS = 3,
    ENTRIES_EACH = 2000,
    ENTRIES = PRODUCERS * ENTRIES_EACH,
    FILTERED_ONE_IN = 3
};

/* An entry is the address of its own count of arrivals. */
struct ledger {
    struct bb_queue_set *set;
    unsigned producers_left;
    unsigned arrivals[ENTRIES];
};

struct producer {
    struct ledger *ledger;
    size_t first;
    struct bb_random random;
    pthread_t thread;
};

static void receive(void *ledger, void **entries, size_t count) {
    (void)ledger;
    for (size_t index = 0; index < count; index++) {
        __atomic_fetch_add((unsigned *)entries[index], 1, __ATOMIC_RELAXED);
    }
}

static void assist(void *ledger, void **entries, size_t count, struct bb_tally *tally) {
    (void)tally;
    receive(ledger, entries, count);
}

/* A dropped entry counts as an arrival, so the filter too must see each exactly once. */
static bool keep(void *state, void *entry) {
    struct ledger *ledger = state;
    bool dropped = ((unsigned *)entry - ledger->arrivals) % FILTERED_ONE_IN == 0;
    receive(ledger, &entry, dropped);
    return !dropped;
}

static size_t filter_in_order(void *ledger, void **entries, size_t first, size_t capacity) {
    return bb_filter_in_order(entries, first, capacity, keep, NULL, ledger);
}

static size_t filter_two_fingered(void *ledger, void **entries, size_t first, size_t capacity) {
    return bb_filter_two_fingered(entries, first, capacity, keep, NULL, ledger);
}

static void *produce(void *state) {
    struct producer *producer = state;
    struct ledger *ledger = producer->ledger;
    struct bb_tally tally = {0};
    struct bb_queue queue;
    bb_queue_attach(&queue, ledger->set, &tally);
    for (size_t index = producer->first; index < producer->first + ENTRIES_EACH; index++) {
        if (bb_random_one_in(&producer->random, 16)) {
            bb_queue_set_push_shared(ledger->set, &ledger->arrivals[index]);
        } else {
            bb_queue_push(&queue, &ledger->arrivals[index]);
        }
        if (bb_random_one_in(&producer->random, 200)) {
            bb_queue_detach(&queue);
            sched_yield();
            bb_queue_attach(&queue, ledger->set, &tally);
        }
    }
    bb_queue_detach(&queue);
    __atomic_fetch_sub(&ledger->producers_left, 1, __ATOMIC_RELAXED);
    return NULL;
}

struct bb_text bb_check_queues(const struct bb_queue_design *design, uint64_t seed,
                               uint64_t *entries_checked) {
    struct bb_random random = {seed};
    struct ledger *ledger = bb_allocate(1, sizeof *ledger);
    struct bb_queue_set_options options = {
        .design = design,
        .buffer_entries = 1 + bb_random_below(&random, 12),
        .queue_limit = PRODUCERS,
        .starts_active = true,
        .filter = design == &bb_locked_design ? filter_in_order : filter_two_fingered,
        .assist = assist,
        .context = ledger,
    };
    options.buffer_count = 1 + bb_random_below(&random, 100);
    options.enqueue_threshold_percent = (unsigned)bb_random_below(&random, 101);
    ledger->set = bb_queue_set_create(bb_allocate(1, bb_queue_set_bytes(&options)), &options);
    ledger->producers_left = PRODUCERS;

    struct producer producers[PRODUCERS];
    for (size_t index = 0; index < PRODUCERS; index++) {
        producers[index] = (struct producer){
            .ledger = ledger, .first = index * ENTRIES_EACH, .random = bb_random_for(seed, index)};
        producers[index].thread = bb_start_thread(produce, &producers[index]);
    }
    while (__atomic_load_n(&ledger->producers_left, __ATOMIC_RELAXED) > 0) {
        if (!bb_queue_set_consume_one(ledger->set, receive, ledger)) {
            sched_yield();
        }
    }
    for (size_t index = 0; index < PRODUCERS; index++) {
        pthread_join(producers[index].thread, NULL);
    }
    bb_queue_set_consume_all(ledger->set, receive, ledger);

    struct bb_text complaint = {""};
    for (size_t index = ENTRIES; index-- > 0;) {
        if (ledger->arrivals[index] != 1) {
            complaint = bb_format("entry %zu of the %s queue set arrived %u times", index,
                                  design->name, ledger->arrivals[index]);
        }
    }
    *entries_checked += ENTRIES;
    free(ledger->set);
    free(ledger);
    return complaint;
}
