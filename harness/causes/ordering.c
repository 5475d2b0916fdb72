#include "harness/causes/ordering.h"

#include "harness/causes/instructions.h"
#include "support/memory.h"

#include <sys/mman.h>
#include <unistd.h>

enum {
    STUB_AREA_BYTES = 512 << 10,
    STUB_AREA_LIMIT = 64,
    STUB_ALIGNMENT_BYTES = 16,
    STUB_REACH_BYTES = 120 << 20, /* less than that of an AArch64 branch */
};

static const char unreadable[] = "its machine code cannot be read, as when its file is stripped";
static const char forbidden[] = "the system forbids patching code";

struct listing {
    struct bb_function function;
    struct bb_instruction *instructions;
    size_t count;
};

/* The first is the function that was asked for, and the rest are what it calls. */
struct listings {
    struct listing *items;
    size_t count;
    bool is_readable;
};

static bool holds(struct bb_function function, const char *address) {
    return (uintptr_t)address - (uintptr_t)function.code < function.bytes;
}

static bool is_listed(const struct listings *listings, const char *address) {
    for (size_t index = 0; index < listings->count; index++) {
        if (holds(listings->items[index].function, address)) {
            return true;
        }
    }
    return false;
}

static void add_listing(struct listings *listings, const char *address) {
    struct listing listing = {.function = bb_function_at(address)};
    if (!listing.function.code) {
        return;
    }
    struct bb_instruction next = {0};
    for (; next.offset_bytes < listing.function.bytes; next.offset_bytes += next.bytes) {
        if (!bb_decode_instruction(listing.function.code + next.offset_bytes,
                                   listing.function.bytes - next.offset_bytes, &next)) {
            listings->is_readable = false;
            break;
        }
        listing.instructions = bb_grow(listing.instructions, listing.count, sizeof next);
        listing.instructions[listing.count++] = next;
    }
    listings->items = bb_grow(listings->items, listings->count, sizeof listing);
    listings->items[listings->count++] = listing;
}

static struct listings list_with_callees(const void *function) {
    struct listings listings = {.is_readable = true};
    add_listing(&listings, function);
    listings.is_readable &= listings.count > 0;
    for (size_t caller = 0; caller < listings.count; caller++) {
        for (size_t index = 0; index < listings.items[caller].count; index++) {
            const char *target = listings.items[caller].instructions[index].target;
            if (!target || is_listed(&listings, target)) {
                continue;
            }
            const char *linked = bb_linked_function(target);
            if (!linked || !is_listed(&listings, linked)) {
                add_listing(&listings, linked ? linked : target);
            }
        }
    }
    return listings;
}

static void release(struct listings *listings) {
    for (size_t index = 0; index < listings->count; index++) {
        free(listings->items[index].instructions);
    }
    free(listings->items);
}

struct bb_code_survey bb_survey_code(const void *function) {
    struct listings listings = list_with_callees(function);
    struct bb_code_survey survey = {.is_readable = listings.is_readable};
    for (size_t number = 0; number < listings.count; number++) {
        for (size_t index = 0; index < listings.items[number].count; index++) {
            const struct bb_instruction *instruction = &listings.items[number].instructions[index];
            survey.fences += instruction->ordering == BB_FENCE;
            survey.atomics += instruction->ordering == BB_ATOMIC;
            survey.branches += instruction->is_conditional;
        }
    }
    release(&listings);
    return survey;
}

/* Always executable, since the code that is running may share a page. */
static bool allow_writing(const char *code, size_t bytes, bool allowed) {
    uintptr_t start = (uintptr_t)code & -(uintptr_t)getpagesize();
    return mprotect((void *)start, (uintptr_t)code + bytes - start,
                    PROT_READ | PROT_EXEC | (allowed ? PROT_WRITE : 0)) == 0;
}

/* Stubs last as long as the process, as the patches do. */
struct stub_area {
    char *next;
    char *end;
};

static struct stub_area *stub_area_near(const char *code) {
    static struct stub_area areas[STUB_AREA_LIMIT];
    for (struct stub_area *area = areas; area < areas + STUB_AREA_LIMIT; area++) {
        if (!area->next) {
            char *pages = bb_map_near(code, STUB_AREA_BYTES);
            if (!pages || !allow_writing(pages, STUB_AREA_BYTES, true)) {
                return NULL;
            }
            *area = (struct stub_area){pages, pages + STUB_AREA_BYTES};
        }
        if (area->end - area->next >= BB_LONGEST_STUB_BYTES &&
            labs((intptr_t)area->next - (intptr_t)code) < STUB_REACH_BYTES) {
            return area;
        }
    }
    return NULL;
}

/* Instructions in a row that are patched together: [first, end) of a listing. */
struct patch {
    size_t first;
    size_t end;
    bool needs_stub;
};

static size_t bytes_of(const struct listing *listing, struct patch patch) {
    const struct bb_instruction *last = &listing->instructions[patch.end - 1];
    return last->offset_bytes + last->bytes - listing->instructions[patch.first].offset_bytes;
}

/* Whether this instruction can move to a stub with the one before it: nothing else leads to it. */
static bool is_joined(const struct listings *listings, const struct listing *listing,
                      size_t index) {
    const struct bb_instruction *own = &listing->instructions[index];
    for (size_t number = 0; number < listings->count; number++) {
        for (size_t other = 0; other < listings->items[number].count; other++) {
            if (listings->items[number].instructions[other].target ==
                listing->function.code + own->offset_bytes) {
                return false;
            }
        }
    }
    return !own[-1].ends_block;
}

/* Widens the patch until a jump fits, but not below the instruction `least`. */
static bool make_room(const struct listings *listings, const struct listing *listing, size_t least,
                      struct patch *patch) {
    while (bytes_of(listing, *patch) < bb_jump_bytes) {
        if (patch->end < listing->count && is_joined(listings, listing, patch->end)) {
            patch->end++;
        } else if (patch->first > least && is_joined(listings, listing, patch->first)) {
            patch->first--;
        } else {
            return false;
        }
    }
    return true;
}

static const char *apply(const struct listing *listing, struct patch patch, char *function) {
    char *code = function + listing->instructions[patch.first].offset_bytes;
    size_t bytes = bytes_of(listing, patch);
    if (patch.needs_stub) {
        struct stub_area *area = stub_area_near(code);
        if (!area) {
            return "there is no room for the patched code";
        }
        size_t stub_bytes = bb_weaken_in_stub(code, bytes, area->next);
        if (stub_bytes == 0) {
            return "one of its atomic instructions has no plain form";
        }
        __builtin___clear_cache(area->next, area->next + stub_bytes);
        area->next += bb_round_up(stub_bytes, STUB_ALIGNMENT_BYTES);
    } else {
        bb_weaken_in_place(code, bytes);
    }
    __builtin___clear_cache(code, code + bytes);
    return NULL;
}

/* Patches the copies of a function, or with none the function itself. */
static const char *weaken_one(const struct listings *listings, const struct listing *listing,
                              const struct bb_moved_kernel *moved, enum bb_weakening weakening) {
    char *code = moved ? moved->mapping : listing->function.code;
    size_t bytes = moved ? moved->mapping_bytes : listing->function.bytes;
    const char *error = allow_writing(code, bytes, true) ? NULL : forbidden;
    struct patch patch = {0};
    for (size_t index = 0; !error && index < listing->count; index++) {
        const struct bb_instruction *instruction = &listing->instructions[index];
        if (index < patch.end || instruction->ordering == BB_UNORDERED ||
            (instruction->ordering == BB_ATOMIC && weakening == BB_WEAKEN_FENCES)) {
            continue;
        }
        size_t least = patch.needs_stub ? patch.end : patch.first;
        patch = (struct patch){index, index + 1, instruction->needs_stub};
        if (patch.needs_stub && !make_room(listings, listing, least, &patch)) {
            error = "one of its atomic instructions leaves no room for a patch";
        }
        for (size_t copy = 0; !error && copy < (moved ? moved->places.count : 1); copy++) {
            error = apply(listing, patch, moved ? bb_copy_at(moved, copy) : code);
        }
    }
    allow_writing(code, bytes, false);
    return error;
}

static const char *weaken(const void *function, const struct bb_moved_kernel *moved,
                          enum bb_weakening weakening) {
    struct listings listings = list_with_callees(function);
    const char *error = listings.is_readable ? NULL : unreadable;
    for (size_t index = 0; !error && index < listings.count; index++) {
        error = weaken_one(&listings, &listings.items[index], index == 0 ? moved : NULL, weakening);
    }
    release(&listings);
    return error;
}

const char *bb_weaken_function(const void *function, enum bb_weakening weakening) {
    return weaken(function, NULL, weakening);
}

const char *bb_weaken_copies(const struct bb_kernel *kernel, const struct bb_moved_kernel *moved,
                             enum bb_weakening weakening) {
    return moved ? weaken((const void *)kernel->run, moved, weakening)
                 : "its kernel cannot be copied, as when its file is stripped";
}
