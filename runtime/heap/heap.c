#include "runtime/heap/heap.h"

enum {
    BLOCK_BYTES = 1 << BB_LAYOUT_BLOCK_SHIFT,
    BLOCK_WORDS = BLOCK_BYTES >> BB_WORD_SHIFT
};

static size_t region_bytes_of(const struct bb_heap *heap) {
    return (size_t)1 << heap->region_shift;
}

static size_t word_number(const struct bb_heap *heap, const void *address) {
    return (size_t)((const char *)address - heap->base) >> BB_WORD_SHIFT;
}

static struct bb_object *object_at_word(const struct bb_heap *heap, size_t word) {
    return (struct bb_object *)(heap->base + (word << BB_WORD_SHIFT));
}

bool bb_heap_init(struct bb_heap *heap, const struct bb_settings *settings,
                  size_t generation_bytes) {
    struct bb_pages *pages = heap->pages;
    size_t region_bytes = (size_t)1 << settings->region_shift;
    generation_bytes =
        bb_round_up(generation_bytes, bb_max(region_bytes, bb_pages_page_bytes(pages)));
    heap->bytes = (settings->three_generations ? 3 : 2) * generation_bytes;
    heap->region_shift = settings->region_shift;
    heap->region_count = heap->bytes / region_bytes;
    heap->vector = settings->vector;
    heap->base = heap->format.narrow ? bb_pages_reserve_low(pages, heap->bytes, region_bytes)
                                     : bb_pages_reserve(pages, heap->bytes, region_bytes);
    heap->regions = bb_pages_allocate(pages, heap->region_count * sizeof *heap->regions, 0);
    struct bb_layout *layout = heap->layout = bb_pages_allocate(pages, sizeof *layout, 0);
    if (pages->error) {
        return false;
    }
    heap->middle_base = heap->base + generation_bytes;
    heap->young_base = bb_heap_end(heap) - generation_bytes;
    size_t blocks = heap->bytes / BLOCK_BYTES;
    layout->starts = bb_pages_reserve(pages, blocks * sizeof *layout->starts, 1);
    layout->words_back = bb_pages_reserve(pages, blocks * sizeof *layout->words_back, 1);
    for (enum bb_generation generation = 0; generation < BB_GENERATIONS; generation++) {
        layout->next_region[generation] =
            (size_t)(bb_heap_region(heap, bb_heap_generation_base(heap, generation)) -
                     heap->regions);
    }
    for (size_t index = 0; index < heap->region_count; index++) {
        char *bottom = heap->base + index * region_bytes;
        heap->regions[index] = (struct bb_region){.bottom = bottom, .top = bottom, .end = bottom};
    }
    return !pages->error;
}

char *bb_heap_generation_base(const struct bb_heap *heap, enum bb_generation generation) {
    char *const bases[] = {heap->base, heap->middle_base, heap->young_base, bb_heap_end(heap)};
    return bases[generation];
}

size_t bb_heap_prefix_bytes(size_t slot_count) {
    return slot_count >= BB_MANY_SLOTS ? sizeof(struct bb_object) : 0;
}

size_t bb_heap_placed_bytes(const struct bb_heap *heap, struct bb_shape shape) {
    return sizeof(struct bb_object) + shape.data_words * sizeof(uint64_t) +
           bb_round_up(shape.slot_count * bb_slot_bytes(heap->format.narrow), sizeof(uint64_t));
}

/* Gives [from, to) to objects, in each region that it touches. */
static void take_range(struct bb_heap *heap, char *from, char *to, unsigned owner, bool pinned) {
    struct bb_region *last = bb_heap_region(heap, to - 1);
    for (struct bb_region *region = bb_heap_region(heap, from); region <= last; region++) {
        region->end = region == last ? to : region[1].bottom;
        region->top = pinned ? region->end : region->bottom;
        region->owner = owner;
        region->pinned = pinned;
    }
    size_t *next_region = &heap->layout->next_region[bb_heap_generation(heap, from)];
    *next_region = bb_max(*next_region, (size_t)(last + 1 - heap->regions));
}

static void lay_out(struct bb_heap *heap, struct bb_object *object, struct bb_shape shape) {
    const struct bb_region *region = bb_heap_region(heap, object);
    *object = (struct bb_object){.owner = (uint16_t)region->owner,
                                 .slot_count = (uint16_t)bb_min(shape.slot_count, BB_MANY_SLOTS),
                                 .flags = shape.flags | (region->pinned ? BB_OBJECT_PINNED : 0)};
    if (shape.slot_count >= BB_MANY_SLOTS) {
        ((size_t *)object)[-1] = shape.slot_count;
    }
    size_t first = word_number(heap, object);
    size_t last =
        word_number(heap, (char *)bb_slot_at(object, shape.slot_count, heap->format.narrow) - 1);
    heap->layout->starts[first / BLOCK_WORDS] |= UINT64_C(1) << first % BLOCK_WORDS;
    for (size_t block = first / BLOCK_WORDS + 1; block <= last / BLOCK_WORDS; block++) {
        heap->layout->words_back[block] = (uint32_t)(block * BLOCK_WORDS - first);
    }
    heap->object_count++;
    heap->slot_count += shape.slot_count;
    heap->most_slots_in_object = bb_max(heap->most_slots_in_object, shape.slot_count);
}

bool bb_heap_claim(struct bb_heap *heap, struct bb_claim claim, struct bb_block *block) {
    size_t region_bytes = region_bytes_of(heap);
    size_t prefix_bytes = bb_heap_prefix_bytes(claim.shape.slot_count);
    size_t object_bytes =
        prefix_bytes + bb_object_bytes(claim.shape.slot_count + claim.shape.data_words);
    size_t run_bytes = bb_round_up(object_bytes, region_bytes);
    size_t per_run = object_bytes > region_bytes ? 1 : region_bytes / object_bytes;
    bool lacks_generation = claim.generation == BB_MIDDLE && heap->middle_base == heap->young_base;
    enum bb_generation generation = lacks_generation ? BB_OLD : claim.generation;
    /* A huge page has one owner, or it could not be placed for both. */
    char *run = heap->base + bb_round_up(heap->layout->next_region[generation] * region_bytes,
                                         bb_pages_page_bytes(heap->pages));
    if (run + bb_divide_up(claim.object_count, per_run) * run_bytes >
        bb_heap_generation_base(heap, generation + 1)) {
        return bb_pages_fail(heap->pages, "the heap has too few regions for this workload");
    }
    *block =
        (struct bb_block){run + prefix_bytes, claim.object_count, object_bytes, per_run, run_bytes};
    for (size_t first = 0; first < claim.object_count; first += per_run, run += run_bytes) {
        size_t bytes = bb_min(claim.object_count - first, per_run) * object_bytes;
        take_range(heap, run, run + bytes, claim.owner, claim.pinned);
        bb_pages_commit(heap->pages, run, bytes, claim.owner);
        for (size_t offset = prefix_bytes; offset < bytes; offset += object_bytes) {
            lay_out(heap, (struct bb_object *)(run + offset), claim.shape);
        }
    }
    return true;
}

struct bb_object *bb_heap_place(struct bb_heap *heap, char *address, struct bb_shape shape,
                                unsigned owner) {
    char *from = address - bb_heap_prefix_bytes(shape.slot_count);
    char *to = address + bb_heap_placed_bytes(heap, shape);
    if ((uintptr_t)address % sizeof(uint64_t) != 0 || from < heap->base ||
        to > bb_heap_generation_base(heap, bb_heap_generation(heap, from) + 1)) {
        return bb_pages_fail(heap->pages, "an object's address is unaligned, or outside the heap");
    }
    for (const struct bb_region *region = bb_heap_region(heap, from);
         region <= bb_heap_region(heap, to - 1); region++) {
        if (region->end > region->bottom && (region->end > from || !region->pinned)) {
            return bb_pages_fail(heap->pages,
                                 "an object's address is not above its region's others");
        }
    }
    take_range(heap, from, to, owner, true);
    lay_out(heap, (struct bb_object *)address, shape);
    return (struct bb_object *)address;
}

struct bb_object *bb_heap_next_object(const struct bb_heap *heap, const void *from,
                                      const void *to) {
    const uint64_t *starts = heap->layout->starts;
    for (const char *address = from; address < (const char *)to;) {
        const struct bb_region *region = bb_heap_region(heap, address);
        size_t end = word_number(heap, region->end < (const char *)to ? region->end : to);
        for (size_t word = word_number(heap, address); word < end;
             word = (word | (BLOCK_WORDS - 1)) + 1) {
            uint64_t bits = starts[word / BLOCK_WORDS] >> word % BLOCK_WORDS;
            if (bits) {
                word += (size_t)__builtin_ctzl(bits);
                return (const char *)object_at_word(heap, word) < (const char *)to
                           ? object_at_word(heap, word)
                           : NULL;
            }
        }
        address = region->bottom + region_bytes_of(heap);
    }
    return NULL;
}

struct bb_object *bb_heap_object_at(const struct bb_heap *heap, const void *address) {
    size_t word = word_number(heap, address);
    size_t block = word / BLOCK_WORDS;
    uint64_t up_to_word = heap->layout->starts[block] << (BLOCK_WORDS - 1 - word % BLOCK_WORDS);
    if (up_to_word) {
        return object_at_word(heap, word - (size_t)__builtin_clzl(up_to_word));
    }
    size_t words_back = heap->layout->words_back[block];
    return words_back ? object_at_word(heap, block * BLOCK_WORDS - words_back) : NULL;
}

struct bb_object *bb_heap_pinned_after(const struct bb_heap *heap, const struct bb_object *object) {
    struct bb_object *next = bb_heap_object_after(heap, object);
    while (next && !bb_heap_region(heap, next)->pinned) {
        next = bb_heap_next_object(heap, bb_heap_region(heap, next)->end, bb_heap_end(heap));
    }
    return next;
}

struct bb_object *bb_heap_allocate(const struct bb_heap *heap, struct bb_region *region) {
    struct bb_object *object = bb_heap_next_object(heap, region->top, region->end);
    if (object) {
        region->top = (char *)(object + 1);
    }
    return object;
}

bool bb_object_list_init(struct bb_object_list *list, const struct bb_heap *heap,
                         size_t usual_count) {
    size_t capacity = heap->object_count;
    *list = (struct bb_object_list){bb_pages_reserve(heap->pages, capacity * sizeof(void *), 1), 0};
    if (list->objects) {
        bb_pages_commit(heap->pages, list->objects, bb_min(usual_count, capacity) * sizeof(void *),
                        0);
    }
    return list->objects;
}
