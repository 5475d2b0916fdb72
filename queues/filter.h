/* The two ways to compact a buffer. Both move the keepers among entries [first, capacity) to the
 * top and return the new first index. Inlined, so that `keep` is no indirect call. */
#ifndef BB_QUEUES_FILTER_H
#define BB_QUEUES_FILTER_H

#include <barrierbench/compiler.h>

typedef bool bb_keep_entry(void *context, void *entry);

/* Optional: starts to fetch what `keep` will read, BB_PREFETCH_ENTRIES before it is asked. */
typedef void bb_prefetch_entry(void *context, void *entry);

enum {
    BB_PREFETCH_ENTRIES = 16
};

/* JDK 8: keeps the order, and leaves nulls below the keepers. */
BB_INLINE size_t bb_filter_in_order(void **entries, size_t first, size_t capacity,
                                    bb_keep_entry *keep, bb_prefetch_entry *prefetch,
                                    void *context) {
    size_t kept_from = capacity;
    for (size_t index = capacity; index-- > first;) {
        if (prefetch && index >= first + BB_PREFETCH_ENTRIES) {
            prefetch(context, entries[index - BB_PREFETCH_ENTRIES]);
        }
        void *entry = entries[index];
        entries[index] = NULL;
        if (keep(context, entry)) {
            entries[--kept_from] = entry;
        }
    }
    return kept_from;
}

/* Later JDKs: tests each entry once and writes only to fill a hole, so the order is lost. */
BB_INLINE size_t bb_filter_two_fingered(void **entries, size_t first, size_t capacity,
                                        bb_keep_entry *keep, bb_prefetch_entry *prefetch,
                                        void *context) {
    size_t high = capacity;
    for (size_t ahead = 0; prefetch && ahead < bb_min(BB_PREFETCH_ENTRIES, (capacity - first) / 2);
         ahead++) {
        prefetch(context, entries[first + ahead]);
        prefetch(context, entries[capacity - 1 - ahead]);
    }
    for (size_t low = first; low < high; low++) {
        if (prefetch && low + BB_PREFETCH_ENTRIES < high) {
            prefetch(context, entries[low + BB_PREFETCH_ENTRIES]);
        }
        if (!keep(context, entries[low])) {
            continue;
        }
        do {
            high--;
            if (prefetch && low + BB_PREFETCH_ENTRIES < high) {
                prefetch(context, entries[high - BB_PREFETCH_ENTRIES]);
            }
        } while (high > low && keep(context, entries[high]));
        entries[high] = entries[low];
    }
    return high;
}

#endif
