#include "harness/output/provenance.h"

#include "kernels/plug_in.h"

#include <unistd.h>

const char bb_version[] = BB_VERSION;
const char bb_build_flags[] = BB_BUILD_FLAGS;
const char bb_compiler[] = BB_COMPILER;

struct bb_provenance bb_provenance_here(uint64_t seed, const struct bb_counter_plan *counters) {
    struct bb_provenance provenance = {
        .cpu_model = bb_cpu_model(), .seed = seed, .counters = counters};
    gethostname(provenance.host.chars, sizeof provenance.host.chars - 1);
    return provenance;
}
