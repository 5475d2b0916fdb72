#include "harness/verify/census.h"

#include "support/memory.h"

static uint32_t *number_of(const struct bb_census *census, const struct bb_object *object) {
    const struct bb_region *region = bb_heap_region(census->heap, object);
    size_t granule = (size_t)((const char *)object - region->bottom) >> BB_OBJECT_GRANULE_SHIFT;
    return &census->numbers[census->first_granule[region - census->heap->regions] + granule];
}

struct bb_census bb_census_take(const struct bb_heap *heap) {
    struct bb_census census = {heap, bb_allocate(heap->object_count, sizeof(struct bb_object *)),
                               bb_allocate(heap->region_count, sizeof(size_t)), NULL};
    size_t granules = 0;
    for (size_t index = 0; index < heap->region_count; index++) {
        const struct bb_region *region = &heap->regions[index];
        census.first_granule[index] = granules;
        granules +=
            bb_divide_up((size_t)(region->end - region->bottom), 1 << BB_OBJECT_GRANULE_SHIFT);
    }
    census.numbers = bb_allocate(granules, sizeof *census.numbers);
    uint32_t count = 0;
    for (struct bb_object *object = NULL; (object = bb_heap_object_after(heap, object));) {
        *number_of(&census, object) = count;
        census.objects[count++] = object;
    }
    return census;
}

void bb_census_release(struct bb_census *census) {
    free(census->objects);
    free(census->first_granule);
    free(census->numbers);
}

size_t bb_census_number(const struct bb_census *census, const struct bb_object *object) {
    return *number_of(census, object);
}
