/* Puts a stream of field stores into the form of kernels/replay.h, which can allocate and can do
 * other work between two stores. */
#include "harness/workloads/builders.h"
#include "kernels/replay.h"

/* Each kind of store gets a site, since in a program a site nearly always takes the same exit. */
enum site_bit {
    NULL_VALUE = 1 << 0,
    YOUNG_HOLDER = 1 << 1,
    YOUNG_VALUE = 1 << 2,
    SAME_REGION = 1 << 3,
    FRESH_HOLDER = 1 << 4,
};

_Static_assert(2 * FRESH_HOLDER == BB_SPACED_SITES, "a site for each combination");

static bool is_in(const struct bb_block *block, const struct bb_object *object) {
    return block->object_count > 0 && (const char *)object >= block->first &&
           object <= bb_block_object(block, block->object_count - 1);
}

bool bb_space_stores(struct bb_build *build, struct bb_script *script) {
    const struct bb_heap *heap = &build->runtime->heap;
    const struct bb_stream fields = script->stream;
    size_t stores = script->pass_operations;
    size_t most_steps =
        stores + script->fresh.object_count + bb_divide_up(stores, BB_SPACED_RUN_STORES);
    struct bb_step *steps =
        bb_pages_allocate(heap->pages, most_steps * sizeof *steps, build->thread);
    if (heap->bytes / sizeof(uint64_t) >= UINT32_MAX) {
        return bb_pages_fail(heap->pages, "--mix and --work need a heap of under 32 GiB");
    }
    struct bb_step *next = steps;
    for (size_t number = 0; steps && number < stores; number++) {
        struct bb_object *holder = bb_operand(fields.begin, 2 * number, fields.narrow);
        struct bb_object *value = bb_operand(fields.begin, 2 * number + 1, fields.narrow);
        struct bb_step step = {
            .site =
                (uint16_t)(!value * NULL_VALUE | bb_heap_is_young(heap, holder) * YOUNG_HOLDER |
                           bb_heap_is_young(heap, value) * YOUNG_VALUE |
                           (value && bb_heap_region(heap, value) == bb_heap_region(heap, holder)) *
                               SAME_REGION),
            .object = bb_access_operand(heap, holder)};
        if (is_in(&script->fresh, holder)) {
            *next++ = (struct bb_step){.kind = BB_STEP_ALLOCATE,
                                       .site = FRESH_HOLDER,
                                       .object = step.object,
                                       .index = BB_SMALL_OBJECT_SLOTS};
            step.site |= FRESH_HOLDER;
        }
        step.value = bb_access_operand(heap, value);
        step.work_shares = 1;
        *next++ = step;
        if ((number + 1) % BB_SPACED_RUN_STORES == 0) {
            *next++ = (struct bb_step){.kind = BB_STEP_END, .index = BB_SPACED_RUN_STORES};
        }
    }
    script->stream = bb_stream_over(steps, fields.narrow);
    script->stream.end = (char *)next;
    return steps;
}
