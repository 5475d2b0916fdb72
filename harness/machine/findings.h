/* What `doctor` reports. Everything here only reads. */
#ifndef BB_HARNESS_MACHINE_FINDINGS_H
#define BB_HARNESS_MACHINE_FINDINGS_H

#include "harness/machine/topology.h"

struct bb_finding {
    const char *section;
    const char *key;
    struct bb_text value;  /* empty if the system does not say */
    struct bb_text remedy; /* empty if all is well */
};

struct bb_findings {
    struct bb_finding *items; /* the caller frees them */
    size_t count;
    const char *section;
};

static inline void bb_findings_start_section(struct bb_findings *findings, const char *section) {
    findings->section = section;
}

/* `remedy` may be null. */
void bb_findings_add(struct bb_findings *findings, const char *key, struct bb_text value,
                     const char *remedy);

/* Takes bb_cpu_model's text. Such a core keeps no decoded copy of a jump that touches the end of a
 * 32-byte block, so a kernel's time depends on where its branches fall. */
bool bb_has_jump_erratum(const char *cpu_model);

void bb_findings_add_machine(struct bb_findings *findings, const struct bb_topology *topology);
void bb_findings_add_disturbances(struct bb_findings *findings, const struct bb_topology *topology);

#endif
