#include "harness/replay/draft.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* These bound a replay's time and memory, however large its trace. */
enum {
    MOST_WINDOWS = 8,
    MOST_STORES = 2 << 20,
    MOST_EVENTS = 16 << 20, /* with each copied element as one */
    SMALLEST_REGION_SHIFT = 16,
    LARGEST_REGION_SHIFT = 30,
    /* What went before a window is unknown, so this part of it only warms up. */
    WARMING_SHARE = 3
};

/* Which recorded epochs a replay uses, and how many of each one's events. */
struct sampler {
    size_t window_count;
    size_t window;
    size_t stores_left;
    size_t events_left;
};

static size_t events_to_take(struct sampler *sampler, const struct bb_trace_epoch *epoch) {
    size_t count = bb_max(sampler->window_count, 1);
    size_t used = bb_min(count, MOST_WINDOWS);
    if (epoch->window != sampler->window) {
        bool is_used = (epoch->window + 1) * used / count != epoch->window * used / count;
        sampler->window = epoch->window;
        sampler->stores_left = is_used ? MOST_STORES / used : 0;
        sampler->events_left = MOST_EVENTS / used;
    }
    size_t taken = 0;
    for (; taken < epoch->event_count && sampler->stores_left > 0; taken++) {
        const struct bb_trace_event *event = &epoch->events[taken];
        size_t weight = 1 + (event->kind == BB_TRACE_COPY ? epoch->copies[event->copy].length : 0);
        if (weight > sampler->events_left) {
            sampler->stores_left = 0;
            break;
        }
        sampler->events_left -= weight;
        sampler->stores_left -= bb_trace_is_store(event->kind);
    }
    return taken;
}

/* Gives each recorded thread, busiest first, to the replay thread that has least to do. */
static uint8_t *assign_threads(const struct bb_trace_epoch *epoch, size_t event_count,
                               size_t recorded_threads, unsigned threads) {
    uint8_t *assigned = bb_allocate(recorded_threads, sizeof *assigned);
    size_t *events = bb_allocate(recorded_threads, sizeof *events);
    size_t loads[BB_REPLAY_THREAD_LIMIT] = {0};
    for (size_t number = 0; number < event_count; number++) {
        events[epoch->events[number].thread]++;
    }
    /* Those beyond the busiest few hundred stay with thread 0. */
    for (size_t round = 0; round < bb_min(recorded_threads, (size_t)4 * BB_REPLAY_THREAD_LIMIT);
         round++) {
        size_t busiest = 0;
        unsigned idlest = 0;
        for (size_t index = 0; index < recorded_threads; index++) {
            busiest = events[index] > events[busiest] ? index : busiest;
        }
        for (unsigned index = 0; index < threads; index++) {
            idlest = loads[index] < loads[idlest] ? index : idlest;
        }
        assigned[busiest] = events[busiest] ? (uint8_t)idlest : assigned[busiest];
        loads[idlest] += events[busiest];
        events[busiest] = 0;
    }
    free(events);
    return assigned;
}

/* False if the heap is full. */
static bool add_segment(struct bb_draft *draft, const struct bb_trace *trace,
                        const struct bb_trace_epoch *epoch, size_t event_limit) {
    struct bb_replay_plan *plan = &draft->plan;
    size_t slice_stores = (size_t)BB_REPLAY_SLICE_STORES * plan->form.threads;
    size_t event_count = 0;
    size_t stores = 0;
    for (size_t number = 0; number < event_limit; number++) {
        if (bb_trace_is_store(epoch->events[number].kind) && ++stores % slice_stores == 0) {
            event_count = number + 1;
        }
    }
    if (event_count == 0 || plan->segment_count == BB_REPLAY_SEGMENT_LIMIT) {
        return true;
    }
    uint8_t *threads = assign_threads(epoch, event_count, trace->thread_count, plan->form.threads);
    struct bb_segment segment = {
        .draft = draft,
        .epoch = epoch,
        .event_count = event_count,
        .replay_threads = threads,
        .objects = bb_allocate(epoch->object_count, sizeof *segment.objects),
        .event_slots = bb_allocate(event_count, sizeof *segment.event_slots),
    };
    size_t first_object = plan->object_count;
    bool fits = bb_segment_lay_out(&segment);
    if (fits) {
        struct bb_planned_segment *planned = &plan->segments[plan->segment_count++];
        planned->first_object = first_object;
        planned->object_count = plan->object_count - first_object;
        size_t slices = stores / slice_stores;
        planned->warming_slices = epoch->start == BB_TRACE_COLLECTED ? 0 : slices / WARMING_SHARE;
        planned->timed_slices = slices - planned->warming_slices;
        plan->timed_slices += planned->timed_slices;
        bb_segment_add_steps(&segment, planned);
    }
    bb_number_map_clear(&segment.slot_numbers);
    free(segment.slots);
    free(segment.event_slots);
    free(segment.objects);
    free(threads);
    return fits;
}

static int by_falling_count(const void *left, const void *right, void *counts) {
    size_t first = ((const size_t *)counts)[*(const uint32_t *)left];
    size_t second = ((const size_t *)counts)[*(const uint32_t *)right];
    return (first < second) - (first > second);
}

/* The hottest sites get numbers of their own, from 1. The others share number 0. */
static void number_sites(struct bb_draft *draft, size_t recorded_sites) {
    size_t *counts = bb_allocate(recorded_sites + 1, sizeof *counts);
    uint32_t *order = bb_allocate(recorded_sites, sizeof *order);
    uint16_t *numbers = bb_allocate(recorded_sites + 1, sizeof *numbers);
    for (size_t step = 0; step < draft->plan.step_count; step++) {
        counts[draft->step_sites[step]]++;
    }
    for (uint32_t site = 0; site < recorded_sites; site++) {
        order[site] = site + 1;
    }
    qsort_r(order, recorded_sites, sizeof *order, by_falling_count, counts);
    size_t *count = &draft->plan.site_count;
    for (*count = 1;
         *count <= recorded_sites && *count < BB_REPLAY_SITE_LIMIT && counts[order[*count - 1]];
         ++*count) {
        numbers[order[*count - 1]] = (uint16_t)*count;
    }
    for (size_t step = 0; step < draft->plan.step_count; step++) {
        draft->steps[step].site = numbers[draft->step_sites[step]];
    }
    free(counts);
    free(order);
    free(numbers);
}

static void settle(uint32_t *operand, size_t young_base) {
    if (*operand & BB_DRAFT_YOUNG) {
        *operand = (*operand & ~BB_DRAFT_YOUNG) + (uint32_t)young_base;
    }
}

static void settle_operands(struct bb_draft *draft) {
    enum {
        LARGEST_PAGE_BYTES = 2 << 20
    };
    struct bb_replay_plan *plan = &draft->plan;
    plan->generation_bytes =
        bb_round_up(bb_max(draft->used_bytes[0], draft->used_bytes[1]),
                    bb_max((size_t)1 << plan->region_shift, (size_t)16 * LARGEST_PAGE_BYTES));
    size_t young_bytes = (plan->form.three_generations ? 2 : 1) * plan->generation_bytes;
    for (size_t index = 0; index < plan->object_count; index++) {
        settle(&draft->objects[index].operand, young_bytes / sizeof(uint64_t));
    }
    /* A copy's count has no top bit, so it stays as it is. */
    for (size_t index = 0; index < plan->step_count; index++) {
        settle(&draft->steps[index].object, young_bytes / sizeof(uint64_t));
        settle(&draft->steps[index].value, young_bytes / sizeof(uint64_t));
    }
    for (size_t index = 0; index < plan->load_count; index++) {
        settle(&draft->loads[index], young_bytes / sizeof(uint32_t));
    }
}

static bool save(const struct bb_draft *draft, int file) {
    const struct bb_replay_plan *plan = &draft->plan;
    FILE *stream = bb_checked(fdopen(dup(file), "w"));
    fwrite(plan, sizeof *plan, 1, stream);
    fwrite(draft->objects, sizeof *draft->objects, plan->object_count, stream);
    fwrite(draft->steps, sizeof *draft->steps, plan->step_count, stream);
    if (plan->load_count > 0) {
        fwrite(draft->loads, sizeof *draft->loads, plan->load_count, stream);
    }
    bool failed = ferror(stream);
    return fclose(stream) == 0 && !failed;
}

static struct bb_text make(struct bb_draft *draft, struct bb_trace *trace, int file) {
    struct bb_replay_plan *plan = &draft->plan;
    plan->region_shift = (unsigned)bb_max(
        (size_t)__builtin_ctzl((size_t)trace->summary.region_bytes) + 1, SMALLEST_REGION_SHIFT);
    if (plan->region_shift > LARGEST_REGION_SHIFT) {
        return bb_format("has regions of over 512M, which a replay cannot lay out");
    }
    struct sampler sampler = {.window_count = (size_t)trace->summary.windows, .window = SIZE_MAX};
    for (const struct bb_trace_epoch *epoch; (epoch = bb_trace_next_epoch(trace));) {
        if (!add_segment(draft, trace, epoch, events_to_take(&sampler, epoch))) {
            return bb_format("touches regions that would take over 5 GiB of addresses in a replay; "
                             "record it with fewer --windows");
        }
    }
    if (trace->fault.chars[0]) {
        return trace->fault;
    }
    if (plan->timed_slices == 0) {
        return bb_format("has no epoch with the %u stores that a replay needs; record a longer run",
                         BB_REPLAY_SLICE_STORES * plan->form.threads);
    }
    plan->work_shares_per_store =
        draft->work_shares /
        (double)(plan->timed_slices * BB_REPLAY_SLICE_STORES * plan->form.threads);
    number_sites(draft, trace->site_count);
    settle_operands(draft);
    return save(draft, file) ? (struct bb_text){""}
                             : bb_format("cannot be prepared for a replay: %s", strerror(errno));
}

struct bb_text bb_replay_plan_write(struct bb_trace *trace, struct bb_replay_form form, int file) {
    struct bb_draft *draft = bb_allocate(1, sizeof *draft);
    draft->plan.form = form;
    draft->summary = &trace->summary;
    struct bb_text fault = make(draft, trace, file);
    free(draft->objects);
    free(draft->steps);
    free(draft->step_sites);
    free(draft->loads);
    free(draft);
    return fault;
}

const struct bb_replay_plan *bb_replay_plan_map(int file) {
    struct stat status;
    void *plan = fstat(file, &status) == 0 ? mmap(NULL, (size_t)status.st_size, PROT_READ,
                                                  MAP_SHARED | MAP_POPULATE, file, 0)
                                           : MAP_FAILED;
    return bb_checked(plan == MAP_FAILED ? NULL : plan);
}
