#include "harness/trace/profile.h"

#include "harness/trace/format.h"
#include "harness/trace/g1_cards.h"
#include "harness/trace/unexplained.h"
#include "support/number_map.h"

enum {
    CARDS_IN_LINE = 64
};

struct thread {
    int64_t stores;
    int64_t epoch; /* of its last store, from 1 */
    uint64_t last_card;
    uint32_t last_holder;
};

/* Each maps a thing to 1 more than the thread that last stored to it in the epoch. */
struct last_stores {
    struct bb_number_map slots, cards, card_lines;
    uint64_t *objects;
};

static bool take_over(uint64_t *last, unsigned thread, bool *was_shared) {
    bool was_stored_to = *last != 0;
    *was_shared = was_stored_to && *last != thread + 1;
    *last = thread + 1;
    return was_stored_to;
}

static void classify_value(const struct bb_trace *trace, const struct bb_trace_epoch *epoch,
                           const struct bb_trace_event *store, bool *is) {
    const struct bb_trace_object *holder = &epoch->objects[store->holder];
    const struct bb_trace_object *value = &epoch->objects[store->value];
    bool to_young = bb_trace_is_young(value->region);
    if (!store->value) {
        is[BB_SHARE_NULL] = true;
    } else if (bb_trace_is_young(holder->region)) {
        is[to_young ? BB_SHARE_YOUNG_TO_YOUNG : BB_SHARE_YOUNG_TO_OLD] = true;
    } else {
        is[to_young ? BB_SHARE_OLD_TO_YOUNG : BB_SHARE_OLD_TO_OLD] = true;
    }
    is[BB_SHARE_CROSS_REGION] = bb_crosses_regions(&trace->summary, epoch, store);
    is[BB_SHARE_INITIALISING] = store->flags & BB_TRACE_INITIALISING;
    is[BB_SHARE_OVERWRITING] = store->old_value && !(store->flags & BB_TRACE_FAILED);
    is[BB_SHARE_FRESH_HOLDER] = store->flags & BB_TRACE_FRESH_HOLDER;
    is[BB_SHARE_CONSTANT_NULL] = store->flags & BB_TRACE_CONSTANT && !is[BB_SHARE_FRESH_HOLDER];
    is[BB_SHARE_VOLATILE] = store->flags & BB_TRACE_VOLATILE;
    is[BB_SHARE_FAILED_CAS] = store->flags & BB_TRACE_FAILED;
}

static void classify_place(struct last_stores *last, struct thread *thread, int64_t epoch_number,
                           uint64_t slot, const struct bb_trace_event *store, bool *is) {
    uint64_t card = slot / BB_G1_CARD_BYTES;
    is[BB_SHARE_SAME_CARD] = thread->epoch == epoch_number && thread->last_card == card;
    is[BB_SHARE_SAME_OBJECT] =
        thread->epoch == epoch_number && thread->last_holder == store->holder;
    *thread = (struct thread){thread->stores + 1, epoch_number, card, store->holder};

    bool is_slot_shared = false;
    is[BB_SHARE_REPEATED_SLOT] =
        take_over(bb_number_map_at(&last->slots, slot + 1), store->thread, &is_slot_shared);
    is[BB_SHARE_REPEATED_OBJECT] =
        take_over(&last->objects[store->holder], store->thread, &is[BB_SHARE_SHARED_OBJECT]);
    is[BB_SHARE_REPEATED_CARD] = take_over(bb_number_map_at(&last->cards, card + 1), store->thread,
                                           &is[BB_SHARE_SHARED_CARD]);
    take_over(bb_number_map_at(&last->card_lines, card / CARDS_IN_LINE + 1), store->thread,
              &is[BB_SHARE_SHARED_CARD_LINE]);
}

static void count_copy(struct bb_profile *profile, uint32_t length) {
    size_t length_class = 0;
    for (uint32_t rest = length / 4; rest > 0 && length_class + 1 < BB_COPY_LENGTH_CLASSES;
         rest /= 4) {
        length_class++;
    }
    profile->copies[length_class]++;
    profile->copied_elements[length_class] += length;
}

static void count_epoch(struct bb_profile *profile, const struct bb_trace *trace,
                        const struct bb_trace_epoch *epoch, struct thread *threads) {
    struct last_stores last = {.objects = bb_allocate(epoch->object_count, sizeof(uint64_t))};
    for (size_t index = 0; index < epoch->event_count; index++) {
        const struct bb_trace_event *event = &epoch->events[index];
        const struct bb_trace_object *holder = &epoch->objects[event->holder];
        profile->kinds[event->kind]++;
        if (event->kind == BB_TRACE_ALLOCATION) {
            profile->allocated_bytes += holder->size_bytes;
        } else if (event->kind == BB_TRACE_COPY) {
            count_copy(profile, epoch->copies[event->copy].length);
        } else if (bb_trace_is_store(event->kind)) {
            bool is[BB_SHARES] = {false};
            classify_value(trace, epoch, event, is);
            classify_place(&last, &threads[event->thread], profile->epochs,
                           holder->address + event->offset_bytes, event, is);
            for (size_t share = 0; share < BB_SHARES; share++) {
                profile->shares[share] += is[share];
            }
            struct bb_site_profile *site = &profile->sites[event->site];
            site->stores++;
            site->fresh_holders += is[BB_SHARE_FRESH_HOLDER];
            site->old_holders += !bb_trace_is_young(holder->region);
            profile->stores++;
        }
    }
    free(last.objects);
    bb_number_map_clear(&last.slots);
    bb_number_map_clear(&last.cards);
    bb_number_map_clear(&last.card_lines);
}

static int hotter_first(const void *left, const void *right) {
    const struct bb_site_profile *sites[] = {left, right};
    if (sites[0]->stores != sites[1]->stores) {
        return sites[0]->stores > sites[1]->stores ? -1 : 1;
    }
    return (sites[0]->site > sites[1]->site) - (sites[0]->site < sites[1]->site);
}

struct bb_profile bb_profile_trace(struct bb_trace *trace) {
    struct bb_profile profile = {0};
    struct thread *threads = bb_checked(calloc(BB_TRACE_THREAD_LIMIT, sizeof *threads));
    struct bb_g1_cards cards = {0};
    for (const struct bb_trace_epoch *epoch; (epoch = bb_trace_next_epoch(trace));) {
        for (; profile.site_count < trace->site_count; profile.site_count++) {
            profile.sites = bb_grow(profile.sites, profile.site_count, sizeof *profile.sites);
            profile.sites[profile.site_count] =
                (struct bb_site_profile){.site = profile.site_count};
        }
        profile.epochs++;
        profile.collections += epoch->start == BB_TRACE_COLLECTED;
        count_epoch(&profile, trace, epoch, threads);
        bb_g1_cards_run_epoch(&cards, &trace->summary, epoch);
        bb_count_unexplained(epoch, &profile.checked_accesses, &profile.unexplained_values);
    }
    bb_g1_cards_finish(&cards);
    profile.g1_dirtied_cards = cards.dirtied;
    profile.g1_collected_cards = cards.collected;

    for (size_t thread = 0; thread < BB_TRACE_THREAD_LIMIT; thread++) {
        profile.storing_threads += threads[thread].stores > 0;
        if (threads[thread].stores > profile.busiest_thread_stores) {
            profile.busiest_thread_stores = threads[thread].stores;
        }
    }
    free(threads);
    if (profile.sites) {
        qsort(profile.sites, profile.site_count, sizeof *profile.sites, hotter_first);
    }
    while (profile.site_count > 0 && profile.sites[profile.site_count - 1].stores == 0) {
        profile.site_count--;
    }
    return profile;
}
