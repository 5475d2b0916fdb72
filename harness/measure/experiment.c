#include "harness/measure/experiment.h"

#include "support/memory.h"

static const double first_survey_seconds = 0.003;

bool bb_experiment_trusts_probes(const struct bb_experiment *experiment) {
    return bb_topology_sharing(experiment->topology, experiment->cpu_count, BB_SHARES_CORE) <=
           BB_NONE_SHARE;
}

double bb_experiment_floor_level(const struct bb_experiment *experiment,
                                 const struct bb_cores *cores) {
    double sum = 0;
    for (unsigned thread = 0; thread < experiment->threads; thread++) {
        sum += bb_experiment_core(experiment, cores, thread)->floor.level;
    }
    return bb_experiment_trusts_probes(experiment) ? sum / experiment->threads : 0;
}

/* If the pinning fails here it fails in the fork too, which reports it. */
void bb_cores_prepare(struct bb_cores *cores, const struct bb_experiment *experiment) {
    for (unsigned thread = 0; thread < experiment->threads; thread++) {
        int cpu = experiment->topology->cpus[thread].id;
        if (!cores->by_cpu[cpu]) {
            struct bb_core *core = cores->by_cpu[cpu] = bb_allocate(1, sizeof *core);
            bb_pin_to_cpu(cpu);
            core->prober = bb_prober_calibrate();
            bb_core_survey(core, first_survey_seconds);
            bb_unpin(experiment->topology);
        }
    }
}

void bb_cores_release(struct bb_cores *cores) {
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        free(cores->by_cpu[cpu]);
        cores->by_cpu[cpu] = NULL;
    }
}
