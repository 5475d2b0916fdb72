#include "support/tally.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

static size_t find_exit(const struct bb_tally *tally, const char *name) {
    size_t index = 0;
    while (index < tally->exit_count && strcmp(tally->exits[index].name, name) != 0) {
        index++;
    }
    return index;
}

void bb_tally_add_exit(struct bb_tally *tally, const char *name, uint64_t count) {
    size_t index = find_exit(tally, name);
    if (index == BB_EXIT_LIMIT) {
        errx(EXIT_FAILURE, "exit '%s': a barrier may name at most %d exits", name, BB_EXIT_LIMIT);
    }
    if (index == tally->exit_count) {
        tally->exits[tally->exit_count++] = (struct bb_exit){.name = name};
    }
    tally->exits[index].count += count;
}

uint64_t bb_tally_exit_count(const struct bb_tally *tally, const char *name) {
    size_t index = find_exit(tally, name);
    return index < tally->exit_count ? tally->exits[index].count : 0;
}

void bb_tally_merge(struct bb_tally *total, const struct bb_tally *part) {
    for (size_t event = 0; event < BB_EVENT_KINDS; event++) {
        total->events[event] += part->events[event];
    }
    for (size_t index = 0; index < part->exit_count; index++) {
        bb_tally_add_exit(total, part->exits[index].name, part->exits[index].count);
    }
}
