#include "barriers/rc/count_word.h"

#include <barrierbench.h>

static void *create(struct bb_runtime *runtime) {
    return bb_reclaimer_create(runtime);
}

const struct bb_collector bb_immediate_collector = {.create = create,
                                                    .end_epoch = bb_reclaimer_end_epoch};

const struct bb_counting bb_immediate_counting = {
    .read = bb_read_count_word, .write = bb_write_count_word, .counts_locals = true};
