#include "harness/plug_ins/declaration.h"

#include "barriers/card/card_table.h"
#include "barriers/logging/log.h"
#include "barriers/satb/pre_barrier.h"
#include "barriers/zgc/zgc_buffer.h"
#include "harness/cases/axes.h"
#include "harness/plug_ins/registry.h"
#include "runtime/barrier.h"
#include "runtime/heap/side_table.h"

#include <barrierbench/relocator.h>
#include <string.h>

enum {
    NAME_LIMIT = 40,
    OPTION_NAME_LIMIT = 20,
    SMALLEST_REGION_SHIFT = 16,
    LARGEST_REGION_SHIFT = 25,
    REMEMBERS = BB_FINDS_OLD_TO_YOUNG | BB_FINDS_CROSS_REGION
};

static const struct bb_barrier_option relocation_option = BB_RELOCATION_OPTION;

/* A name goes into lists, globs, regular expressions and case names. */
static bool is_plain(const char *name) {
    size_t length = strlen(name);
    return length <= NAME_LIMIT && name[0] >= 'a' && name[0] <= 'z' && strcmp(name, "all") != 0 &&
           strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-_") == length;
}

static const char *missing_trait(const struct bb_collector *half, unsigned traits) {
    bool uses_cards = half == &bb_card_collector || half == &bb_swapping_card_collector ||
                      half == &bb_refinement_collector;
    bool uses_log = half == &bb_slot_log_collector || half == &bb_object_log_collector ||
                    half == &bb_field_log_collector || half == &bb_zgc_collector;
    bool uses_satb = half == &bb_satb_collector || half == &bb_satb_jdk8_collector;
    unsigned satb_traits = BB_USES_MARKING | BB_USES_SATB_BUFFERS | BB_KEEPS_SNAPSHOT;
    if (uses_cards && !(traits & BB_USES_CARDS)) {
        return "has a card collector, so its traits need BB_USES_CARDS";
    }
    if ((uses_cards || uses_log) && !(traits & REMEMBERS)) {
        return "fills a remembered set, so its traits need BB_FINDS_OLD_TO_YOUNG or "
               "BB_FINDS_CROSS_REGION";
    }
    if (uses_satb && (traits & satb_traits) != satb_traits) {
        return "has an SATB collector, so its traits need BB_USES_MARKING, BB_USES_SATB_BUFFERS "
               "and "
               "BB_KEEPS_SNAPSHOT";
    }
    return NULL;
}

static const char *option_fault(const struct bb_barrier *barrier) {
    size_t count = bb_barrier_option_count(barrier);
    for (size_t index = 0; index < BB_OPTION_LIMIT; index++) {
        const struct bb_barrier_option *option = &barrier->options[index];
        if (!option->name && !option->summary && !option->default_value && !option->maximum) {
            continue;
        }
        if (!option->name || index >= count) {
            return "has an option with no .name, or a gap in its .options";
        }
        if (!is_plain(option->name) || strlen(option->name) > OPTION_NAME_LIMIT) {
            return "needs each option to have a .name other than 'all': a small letter, then up to "
                   "19 small letters, digits, - or _";
        }
        if (bb_barrier_option_named(barrier, option->name) != option) {
            return "has two options of one name";
        }
        if (option->default_value < option->minimum || option->default_value > option->maximum ||
            option->default_value > BB_LARGEST_NUMBER) {
            return "has an option whose .default_value is not between its .minimum and .maximum, "
                   "or has over 15 digits";
        }
    }
    return NULL;
}

const char *bb_declaration_fault(const struct bb_barrier *barrier) {
    if (!barrier->name || !is_plain(barrier->name)) {
        return "needs a .name other than 'all': a small letter, then up to 39 small letters, "
               "digits, "
               "- or _";
    }
    if (bb_barrier_makes_promise(barrier) && !bb_barrier_has_collector(barrier)) {
        return "makes a promise, but has no .collectors to keep it";
    }
    if ((barrier->traits & BB_KEEPS_SNAPSHOT) && (barrier->traits & BB_UPDATES_INCREMENTALLY)) {
        return "has both BB_KEEPS_SNAPSHOT and BB_UPDATES_INCREMENTALLY, but a marker is one or "
               "the "
               "other";
    }
    if ((barrier->traits & BB_KEEPS_TO_SPACE) &&
        (barrier->counting ||
         bb_barrier_option_named(barrier, relocation_option.name) != barrier->options)) {
        return "has BB_KEEPS_TO_SPACE, so it must trace, and the first of its .options must be "
               "BB_RELOCATION_OPTION";
    }
    if (barrier->region_shift && (barrier->region_shift < SMALLEST_REGION_SHIFT ||
                                  barrier->region_shift > LARGEST_REGION_SHIFT)) {
        return "needs a .region_shift from 16 to 25, for regions of 64K to 32M";
    }
    if (barrier->region_shift && (barrier->traits & BB_USES_REGIONS)) {
        return "has a .region_shift of its own, so BB_USES_REGIONS cannot apply --region-size to "
               "it";
    }
    for (size_t index = 0; index < BB_TABLE_LIMIT; index++) {
        struct bb_table_shape shape = barrier->paths->tables[index];
        if ((shape.granule_shift || shape.bits) && !bb_table_shape_is_valid(shape)) {
            return "has a side table that needs a granule_shift from 2 to 30, bits of 1, 2, 4 or "
                   "8, and a clean value that fits in them";
        }
    }
    for (size_t index = 0; index < BB_COLLECTOR_LIMIT && barrier->collectors[index]; index++) {
        const char *fault = missing_trait(barrier->collectors[index], barrier->traits);
        if (fault) {
            return fault;
        }
    }
    return option_fault(barrier);
}
