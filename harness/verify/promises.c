#include "harness/verify/promises.h"

struct bb_text bb_unchecked_promises(const struct bb_barrier *barrier,
                                     const struct bb_coverage *coverage) {
    unsigned traits = barrier->traits;
    const struct {
        const char *name;
        bool is_made;
        uint64_t checks;
    } promises[] = {
        {"snapshot", traits & BB_KEEPS_SNAPSHOT, coverage->marked_objects},
        {"incremental update", traits & BB_UPDATES_INCREMENTALLY, coverage->marked_objects},
        {"to-space", traits & BB_KEEPS_TO_SPACE, coverage->loads_of_moving},
        {"remembered set", traits & (BB_FINDS_OLD_TO_YOUNG | BB_FINDS_CROSS_REGION),
         coverage->remembered_slots},
        {"counts", barrier->counting != NULL, coverage->counted_objects},
    };
    struct bb_text names = {""};
    for (size_t index = 0; index < BB_LENGTH(promises); index++) {
        if (promises[index].is_made && promises[index].checks == 0) {
            bb_append(&names, "%s%s", names.chars[0] ? ", " : "", promises[index].name);
        }
    }
    return names;
}
