/* SplitMix64: the same seed gives the same numbers on every machine. */
#ifndef BB_SUPPORT_RANDOM_H
#define BB_SUPPORT_RANDOM_H

#include <barrierbench/compiler.h>

#include <string.h>

struct bb_random {
    uint64_t state;
};

static inline uint64_t bb_random_next(struct bb_random *random) {
    uint64_t bits = random->state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

/* An independent sequence for each `purpose`. */
static inline struct bb_random bb_random_for(uint64_t seed, uint64_t purpose) {
    struct bb_random random = {seed};
    random.state = bb_random_next(&random) ^ purpose;
    return (struct bb_random){bb_random_next(&random)};
}

static inline size_t bb_random_below(struct bb_random *random, size_t bound) {
    return (size_t)((unsigned __int128)bb_random_next(random) * bound >> 64);
}

static inline bool bb_random_one_in(struct bb_random *random, size_t chances) {
    return bb_random_below(random, chances) == 0;
}

/* An item is a whole number of 8-byte words. */
static inline void bb_random_shuffle(struct bb_random *random, void *items, size_t count,
                                     size_t item_bytes) {
    for (size_t left = count; left > 1; left--) {
        char *last = (char *)items + (left - 1) * item_bytes;
        char *chosen = (char *)items + bb_random_below(random, left) * item_bytes;
        /* By words, since shuffling a long stream is much of the time that setting up takes. */
        for (size_t offset = 0; offset < item_bytes; offset += sizeof(uint64_t)) {
            uint64_t words[2];
            memcpy(&words[0], last + offset, sizeof(uint64_t));
            memcpy(&words[1], chosen + offset, sizeof(uint64_t));
            memcpy(last + offset, &words[1], sizeof(uint64_t));
            memcpy(chosen + offset, &words[0], sizeof(uint64_t));
        }
    }
}

#endif
