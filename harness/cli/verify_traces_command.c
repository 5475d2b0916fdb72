/* `verify --trace`: a barrier's promises, on a recorded program's own stores. */
#include "harness/cli/commands.h"
#include "harness/cli/complete_build.h"
#include "harness/cli/source_options.h"
#include "harness/cli/values.h"
#include "harness/plug_ins/registry.h"
#include "harness/replay/check.h"
#include "harness/replay/plan.h"
#include "harness/verify/promises.h"
#include "harness/verify/watch.h"
#include "support/exit_status.h"

#include <inttypes.h>
#include <stdlib.h>

/* So that the result does not depend on how threads interleave. */
static void select_one_thread(struct bb_selection *selection) {
    struct bb_value_list *axes = selection->axes;
    if (axes[BB_AXIS_THREADS].count + axes[BB_AXIS_COLLECTOR].count +
            axes[BB_AXIS_CYCLE_COLLECTOR].count >
        0) {
        bb_refuse("a trace is verified on one thread, with a paused collector; leave out "
                  "--threads, --collector and --cycles");
    }
    bb_value_list_add(&axes[BB_AXIS_THREADS], 1);
    bb_value_list_add(&axes[BB_AXIS_COLLECTOR], BB_COLLECTOR_PAUSED);
    if (axes[BB_AXIS_MARKING].count == 0) {
        bb_value_list_add(&axes[BB_AXIS_MARKING], BB_MARKING_ON);
    }
}

struct watched_check {
    struct bb_world_plan plan;
    struct bb_replay_check result;
};

static void run_check(void *state) {
    /* For the whole trace, which takes about a second. */
    static const double patience_seconds = 120;
    struct watched_check *check = state;
    bb_expect_progress(patience_seconds);
    check->result = bb_check_replay(&check->plan);
}

static struct bb_replay_check check_in_child(const struct bb_case *item) {
    struct watched_check *check = bb_shared_allocate(sizeof *check);
    check->plan = bb_case_world_plan(item);
    check->plan.replay = bb_replay_plan_map(item->plan_file);
    struct bb_text death = bb_watch((struct bb_watched){run_check, check, false, &bb_interrupted});
    struct bb_replay_check result = check->result;
    result.complaint = death.chars[0] ? death : result.complaint;
    bb_shared_free(check, sizeof *check);
    return result;
}

/* The end of a line that reports no failure. */
static struct bb_text unchecked_note(const struct bb_barrier *barrier,
                                     const struct bb_replay_check *check) {
    struct bb_text names = bb_unchecked_promises(
        barrier, &(struct bb_coverage){.remembered_slots = check->remembered_slots,
                                       .counted_objects = check->counted_objects});
    return names.chars[0] ? bb_format("; not checked: %s", names.chars) : names;
}

/* False if it failed. */
static bool verify_case(const struct bb_case *item, bool *checked_any) {
    struct bb_text conflict = bb_case_conflict(item);
    struct bb_text trace = bb_axis_value_text(BB_AXIS_TRACE, item->values[BB_AXIS_TRACE]);
    if (conflict.chars[0]) {
        printf("absent %-18s %s\n", item->barrier->name, conflict.chars);
        return true;
    }
    struct bb_replay_check check = check_in_child(item);
    if (check.complaint.chars[0]) {
        printf("FAILED %-18s on %s: %s\n", item->barrier->name, trace.chars, check.complaint.chars);
    } else if (check.remembered_slots + check.counted_objects == 0) {
        printf("absent %-18s on %s: its slots are right, but this trace tests none of its "
               "promises%s\n",
               item->barrier->name, trace.chars, unchecked_note(item->barrier, &check).chars);
        return true;
    } else {
        printf("ok     %-18s on %s: %" PRIu64 " slots, and %" PRIu64 " %s%s\n", item->barrier->name,
               trace.chars, check.written_slots, check.remembered_slots + check.counted_objects,
               check.counted_objects ? "counts" : "remembered",
               unchecked_note(item->barrier, &check).chars);
    }
    *checked_any = true;
    return !check.complaint.chars[0];
}

int bb_command_verify_traces(struct bb_options *options) {
    select_one_thread(&options->selection);
    struct bb_cases cases = bb_expand_or_refuse(options);
    for (size_t index = 0; index < cases.count; index++) {
        if (bb_case_needs_complete_build(&cases.items[index])) {
            bb_restart_in_complete_build(options);
        }
    }
    bb_prepare_replays(&cases);
    bool passed = true;
    bool checked_any = false;
    for (size_t index = 0; index < cases.count; index++) {
        passed &= verify_case(&cases.items[index], &checked_any);
        fflush(stdout);
    }
    free(cases.items);
    return passed && checked_any ? BB_EXIT_OK : BB_EXIT_FAILED;
}
