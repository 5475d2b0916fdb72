#include "harness/cli/memory_check.h"

#include "harness/cli/values.h"
#include "harness/machine/memory_facts.h"

/* The most that is allowed for all but the heaps: the queues, and the binary itself. */
static const uint64_t fixed_memory_bytes = (uint64_t)200 << 20;

uint64_t bb_least_memory_bytes(const struct bb_world_plan *plan) {
    uint64_t world_bytes = bb_max(plan->working_set_bytes, bb_world_allocation_bytes(plan));
    /* No two threads' objects share a page. */
    uint64_t threads = plan->settings.threads;
    uint64_t heap_bytes =
        threads * bb_round_up(world_bytes / threads, bb_pages_page_bytes(&plan->pages));
    /* The barrier and the baseline each have a heap. A barrier with its own allocator needs a
     * third: see measure/layout_mirror.h. */
    uint64_t heaps = plan->barrier->counting && plan->workload->plan_cells ? 3 : 2;
    return heaps * heap_bytes + bb_min(fixed_memory_bytes, 16 * world_bytes);
}

void bb_require_memory(const struct bb_cases *cases) {
    uint64_t available_bytes = bb_available_memory_bytes();
    for (size_t index = 0; index < cases->count; index++) {
        struct bb_world_plan plan = bb_case_world_plan(&cases->items[index]);
        if (plan.working_set_bytes < (size_t)plan.settings.threads * BB_SMALLEST_SHARE_BYTES) {
            continue;
        }
        bool huge = cases->items[index].values[BB_AXIS_PAGES] == BB_PAGES_HUGE;
        plan.pages.page_bytes = huge ? bb_huge_page_bytes() : 0;
        uint64_t needed_bytes = bb_least_memory_bytes(&plan);
        if (needed_bytes > available_bytes) {
            bb_refuse(
                "--working-set: %s needs %llu MiB of memory%s%s, but only %llu MiB is available",
                bb_size_text(plan.working_set_bytes).chars,
                (unsigned long long)(needed_bytes >> 20),
                plan.workload->plan_cells ? " with this --epoch and these threads" : "",
                huge ? " in whole huge pages" : "", (unsigned long long)(available_bytes >> 20));
        }
    }
}
