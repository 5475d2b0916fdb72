#include "harness/measure/shared_cache.h"

#include "support/clock.h"
#include "support/pages.h"

#include <math.h>

enum {
    BUFFER_L2_CACHES = 8,
    LONGEST_WAIT_NS = 5000000,
    LINE_BYTES = 64,
    SAMPLED_BLOCKS = 128,
    LINES_PER_BLOCK = 64,
    LOADS = 512,
    SLOWDOWN_WHEN_TAKEN = 2,
};

/* Reading the whole buffer pushes its first half out of L2. Some lines of that half are then timed:
 * each load waits for the one before, in an order that no prefetcher follows. */
static int64_t time_loads_ns(const volatile unsigned char *buffer, size_t bytes, double wait_ns) {
    for (size_t offset = 0; offset < bytes; offset += LINE_BYTES) {
        (void)buffer[offset];
    }
    int64_t start_ns = bb_now_ns() + (int64_t)wait_ns;
    while (bb_now_ns() < start_ns) {
    }
    size_t zero = 0;
    start_ns = bb_now_ns();
    for (size_t load = 0; load < LOADS; load++) {
        size_t block = load * 97 % SAMPLED_BLOCKS;
        size_t line = (load * 37 + load / SAMPLED_BLOCKS * 5) % LINES_PER_BLOCK;
        zero = buffer[block * (bytes / 2 / SAMPLED_BLOCKS) + line * LINE_BYTES + zero];
    }
    return bb_now_ns() - start_ns;
}

bool bb_shared_cache_is_taken(const struct bb_topology *topology, double reuse_ns) {
    size_t bytes = bb_min(BUFFER_L2_CACHES * topology->l2_bytes, topology->last_level_bytes / 2);
    if (bytes <
        bb_max(2 * topology->l2_bytes, (size_t)2 * SAMPLED_BLOCKS * LINES_PER_BLOCK * LINE_BYTES)) {
        return false;
    }
    struct bb_pages pages = {0};
    const unsigned char *buffer = bb_pages_allocate(&pages, bytes, 0);
    bool is_taken = false;
    if (buffer) {
        int64_t waited_ns = time_loads_ns(buffer, bytes, fmin(reuse_ns, LONGEST_WAIT_NS));
        is_taken = waited_ns > SLOWDOWN_WHEN_TAKEN * time_loads_ns(buffer, bytes, 0);
    }
    bb_pages_release(&pages);
    return is_taken;
}
