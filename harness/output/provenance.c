#include "harness/output/provenance.h"

#include "barriers/geometry.h"

#include <unistd.h>

const char bb_version[] = BB_VERSION;
const char bb_build_flags[] = BB_BUILD_FLAGS;

#if defined(__clang__)
const char bb_compiler[] = "clang " BB_QUOTE(__clang_major__) "." BB_QUOTE(
    __clang_minor__) "." BB_QUOTE(__clang_patchlevel__);
#else
const char bb_compiler[] = "gcc " __VERSION__;
#endif

struct bb_provenance bb_provenance_here(uint64_t seed, const struct bb_counter_plan *counters) {
    struct bb_provenance provenance = {
        .cpu_model = bb_cpu_model(), .seed = seed, .counters = counters};
    gethostname(provenance.host.chars, sizeof provenance.host.chars - 1);
    return provenance;
}
