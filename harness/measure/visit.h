/* One visit to a job: build both sides, bring them to their steady state, measure a cluster or a
 * few, and give the memory back. Fresh pages at every visit put the luck of placement into the
 * interval. */
#ifndef BB_HARNESS_MEASURE_VISIT_H
#define BB_HARNESS_MEASURE_VISIT_H

#include "harness/measure/session.h"
#include "harness/support/team.h"

/* What the threads of a visit share. It serves one visit after another. */
struct bb_visit {
    struct bb_team team;
    struct bb_session *session;
    void *state;
    bool goes_on;
    int pin_error;
    struct bb_worker *workers[CPU_SETSIZE];
};

/* Each of the experiment's threads calls this; team.size is their number. */
void bb_visit_run(struct bb_visit *visit, struct bb_job *job, unsigned thread);

#endif
