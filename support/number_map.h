/* A hash table from keys other than 0 to numbers. Zeroed, it is empty. */
#ifndef BB_SUPPORT_NUMBER_MAP_H
#define BB_SUPPORT_NUMBER_MAP_H

#include "support/memory.h"

struct bb_number_map {
    struct bb_number_entry {
        uint64_t key;
        uint64_t number;
    } * entries;
    size_t capacity; /* a power of two, and at least twice the count */
    size_t count;
};

static inline struct bb_number_entry *bb_number_map_probe(const struct bb_number_map *map,
                                                          uint64_t key) {
    size_t index = key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - __builtin_ctzll(map->capacity));
    while (map->entries[index].key != key && map->entries[index].key != 0) {
        index = (index + 1) & (map->capacity - 1);
    }
    return &map->entries[index];
}

/* The key's number, which starts as 0. The pointer is good until the next call. */
static inline uint64_t *bb_number_map_at(struct bb_number_map *map, uint64_t key) {
    if (2 * map->count >= map->capacity) {
        struct bb_number_map old = *map;
        map->capacity = bb_max(2 * old.capacity, 256);
        map->entries = bb_allocate(map->capacity, sizeof *map->entries);
        for (size_t index = 0; index < old.capacity; index++) {
            if (old.entries[index].key) {
                *bb_number_map_probe(map, old.entries[index].key) = old.entries[index];
            }
        }
        free(old.entries);
    }
    struct bb_number_entry *entry = bb_number_map_probe(map, key);
    map->count += entry->key == 0;
    entry->key = key;
    return &entry->number;
}

/* Frees its memory, and leaves it empty. */
static inline void bb_number_map_clear(struct bb_number_map *map) {
    free(map->entries);
    *map = (struct bb_number_map){0};
}

#endif
