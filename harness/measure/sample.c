#include "harness/measure/sample.h"

#include "harness/measure/floor.h"
#include "support/memory.h"

#include <math.h>

struct bb_sample *bb_sample_create(void) {
    struct bb_sample *sample = bb_allocate(1, sizeof *sample);
    sample->longest_pause_ns = NAN;
    return sample;
}

bool bb_sample_set_floor(struct bb_sample *sample, double floor_level) {
    if (!bb_floor_has_moved(sample->floor_level, floor_level)) {
        return false;
    }
    memset(sample->sums[BB_QUIET], 0, sizeof sample->sums[BB_QUIET]);
    sample->began_quiet = sample->stayed_quiet = 0;
    sample->floor_level = floor_level;
    return true;
}

void bb_sample_merge(struct bb_sample *total, const struct bb_sample *part) {
    for (enum bb_grade grade = 0; grade < BB_GRADES; grade++) {
        for (size_t measure = 0; measure < BB_MEASURES; measure++) {
            bb_sums_merge(&total->sums[grade][measure], &part->sums[grade][measure]);
        }
    }
    total->pace = part->pace;
    total->began_quiet += part->began_quiet;
    total->stayed_quiet += part->stayed_quiet;
    total->surveys += part->surveys;
    total->quiet_surveys += part->quiet_surveys;
    total->forks_with_cpu_shared += part->forks_with_cpu_shared;
    total->forks_with_cache_taken += part->forks_with_cache_taken;
    total->background_ns += part->background_ns;
    total->background_operations += part->background_operations;
    total->page_faults += part->page_faults;
    total->longest_pause_ns = fmax(total->longest_pause_ns, part->longest_pause_ns);
    if (part->counter_failure.chars[0]) {
        total->counter_failure = part->counter_failure;
    }
}
