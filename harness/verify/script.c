#include "harness/verify/script.h"

#include "harness/verify/story.h"
#include "kernels/stream.h"
#include "queues/queue_set.h"
#include "support/memory.h"

enum {
    /* Every play clears tables in proportion to the heap, so a tracing model gets no spare. */
    TRACING_REGIONS_PER_GENERATION = 4,
    COUNTING_REGIONS_PER_GENERATION = 7,
    /* Two arrays, and an object for each of their slots. */
    HEAP_BYTES_PER_ELEMENT = 96,
    FURTHEST_MOVE_SLOTS = 70,
    LARGEST_CARD_BYTES = 4096,
};

size_t bb_script_array_slots(const struct bb_scenario_script *script) {
    return script->copy_length + bb_min(script->copy_length, FURTHEST_MOVE_SLOTS) + BB_UNROLL;
}

struct bb_copy_offsets bb_script_copy_offsets(const struct bb_scenario_script *script,
                                              bool *overlaps) {
    struct bb_random random = bb_random_for(script->seed, 'c');
    size_t room = bb_script_array_slots(script) - script->copy_length;
    *overlaps = script->copy_layout > BB_COPY_LAYOUTS - 2;
    if (!*overlaps) {
        size_t to = bb_random_below(&random, room + 1);
        return (struct bb_copy_offsets){to, bb_random_below(&random, room + 1)};
    }
    size_t furthest = bb_min(script->copy_length, bb_random_one_in(&random, 2) ? 4 : room);
    size_t distance = 1 + bb_random_below(&random, furthest - 1);
    size_t low = bb_random_below(&random, room - distance + 1);
    return script->copy_layout == BB_COPY_LAYOUTS ? (struct bb_copy_offsets){low, low + distance}
                                                  : (struct bb_copy_offsets){low + distance, low};
}

struct bb_gapped_range bb_script_gapped_range(const struct bb_scenario_script *script,
                                              const struct bb_step *step,
                                              const struct bb_heap *heap,
                                              const struct bb_object *destination) {
    struct bb_random random = {step->seed};
    bool overlaps;
    size_t first = bb_script_copy_offsets(script, &overlaps).to;
    size_t length = script->copy_length;
    /* Narrow and wide gaps alike, and now and then one that reaches an end. */
    size_t width = 1 + bb_random_below(&random, bb_max(length >> bb_random_below(&random, 4), 1));
    size_t starts[] = {0, length - width, bb_random_below(&random, length - width + 1)};
    size_t gap = first + starts[bb_min(bb_random_below(&random, 6), 2)];
    if (bb_story_is_told()) {
        bb_tell(step->turn.thread, "stores to each of elements %zu to %zu of %s, except %zu to %zu",
                first, first + length - 1, bb_object_name(heap, destination).chars, gap,
                gap + width - 1);
    }
    return (struct bb_gapped_range){first, gap, gap + width, first + length};
}

void bb_tell_burst(const struct bb_scenario_script *script, unsigned thread,
                   const struct bb_heap *heap, const struct bb_object *destination) {
    if (!bb_story_is_told()) {
        return;
    }
    struct bb_text name = bb_object_name(heap, destination);
    size_t stride = bb_burst_stride(script);
    if (stride == 1) {
        bb_tell(thread, "stores to each %s element below %zu of %s", thread ? "odd" : "even",
                script->copy_length, name.chars);
    } else {
        bb_tell(thread, "stores to elements %zu, %zu and so on, below %zu, of %s", thread * stride,
                (thread + BB_BURSTS) * stride, script->copy_length, name.chars);
    }
}

bool bb_place_across_boundary(struct bb_heap *heap, struct bb_random *random,
                              const struct bb_shape shapes[3], struct bb_object *objects[3]) {
    size_t region_bytes = (size_t)1 << heap->region_shift;
    size_t boundary = region_bytes - (bb_random_one_in(random, 4) ? LARGEST_CARD_BYTES : 0);
    size_t reach = bb_min(bb_heap_placed_bytes(heap, shapes[1]), region_bytes / 2);
    char *address = heap->base + boundary - bb_heap_placed_bytes(heap, shapes[0]) -
                    bb_random_below(random, reach / sizeof(uint64_t)) * sizeof(uint64_t);
    for (size_t index = 0; index < 3; index++) {
        objects[index] = bb_heap_place(heap, address, shapes[index], 0);
        address += bb_heap_placed_bytes(heap, shapes[index]);
    }
    return objects[0] && objects[1] && objects[2];
}

/* The most stores that one thread can make between two pauses. */
static size_t epoch_operations(const struct bb_scenario_script *script) {
    size_t stores[BB_SCHEDULED_THREADS] = {0};
    size_t most = BB_UNROLL;
    for (const struct bb_step *step = script->steps; step < script->steps + script->step_count;
         step++) {
        if (step->kind >= BB_STEP_PAUSE) {
            memset(stores, 0, sizeof stores);
        } else if (step->kind <= BB_STEP_MUTATE) {
            stores[step->turn.thread] += step->kind == BB_STEP_SET_UP ? 2
                                         : step->kind == BB_STEP_MUTATE
                                             ? bb_max(script->copy_length, BB_UNROLL)
                                             : bb_script_array_slots(script);
            most = bb_max(most, stores[step->turn.thread]);
        }
    }
    return most;
}

/* Buffers are tiny, so that a few stores reach the hand-over. */
static struct bb_settings draw_settings(const struct bb_scenario_plan *plan,
                                        const struct bb_scenario_script *script) {
    static const size_t buffer_entries[] = {1, 1, 2, 3, 5};
    static const unsigned percents[] = {0, 30, 60, 100};
    struct bb_random random = bb_random_for(script->seed, 's');
    struct bb_settings settings = plan->settings;
    size_t entries = buffer_entries[bb_random_below(&random, BB_LENGTH(buffer_entries))] *
                     (1 + script->copy_length / 64);
    unsigned percent = percents[bb_random_below(&random, BB_LENGTH(percents))];
    settings.log_buffer_entries = entries;
    settings.satb_buffer_entries =
        plan->varies_satb_buffer ? entries : settings.satb_buffer_entries;
    settings.satb_threshold_percent =
        plan->varies_satb_threshold ? percent : settings.satb_threshold_percent;
    settings.vector = script->seed % 2 == 1 && bb_has_vectors();
    settings.threads = (unsigned)bb_min(settings.threads, BB_SCRIPT_MUTATORS);
    settings.epoch_operations = epoch_operations(script);
    return bb_barrier_settings(plan->barrier, settings);
}

/* Every script's memory lies at the same addresses, which is both quick and repeatable. They are
 * above 4 GiB, so that both halves of a reference matter, and within a narrow reference's reach. */
static struct bb_pages reused_pages(size_t generation_bytes) {
    static struct bb_pages owner = {.lowest_address = (uintptr_t)20 << 30};
    static struct bb_pages pages;
    size_t bytes = 2 * (size_t)BB_GENERATIONS * generation_bytes + ((size_t)256 << 20);
    if (pages.arena_bytes < bytes && !owner.error) {
        bb_pages_release(&owner);
        pages.arena = bb_pages_reserve_low(&owner, bytes, 1);
        pages.arena_bytes = pages.arena ? bytes : 0;
    }
    return pages;
}

/* The card and region shifts are written into the code. */
static void note_geometry(const struct bb_settings *settings) {
    static unsigned card_shift;
    static unsigned region_shift;
    if (settings->card_shift != card_shift || settings->region_shift != region_shift) {
        bb_stepper_forget_code();
        card_shift = settings->card_shift;
        region_shift = settings->region_shift;
    }
}

/* Takes away nearly all of a queue set's buffers, so that mutators have to assist. */
static void starve(struct bb_queue_set *set, size_t spared_buffers) {
    if (set && set->options.assist) {
        bb_tell_condition(
            bb_format("a queue set has %zu buffers, so mutators must assist", spared_buffers));
        for (size_t left = set->options.buffer_count; left > spared_buffers; left--) {
            set->options.design->allocate(&set->lists, set->consumer);
        }
    }
}

void bb_stage_open(struct bb_stage *stage, const struct bb_scenario_plan *plan,
                   const struct bb_scenario_script *script, struct bb_coverage *coverage) {
    struct bb_settings settings = draw_settings(plan, script);
    size_t regions = plan->barrier->counting
                         ? COUNTING_REGIONS_PER_GENERATION + 3 * (size_t)settings.threads
                         : TRACING_REGIONS_PER_GENERATION;
    size_t generation_bytes =
        (regions << settings.region_shift) + bb_script_array_slots(script) * HEAP_BYTES_PER_ELEMENT;
    note_geometry(&settings);
    *stage = (struct bb_stage){
        .script = script,
        .model = plan->barrier->counting ? &bb_counting_script_model : &bb_tracing_script_model,
        .runtime = bb_checked(bb_runtime_create(plan->barrier, settings,
                                                reused_pages(generation_bytes), generation_bytes))};
    struct bb_runtime *runtime = stage->runtime;
    if (!bb_runtime_error(runtime)) {
        stage->state = stage->model->open(plan, script, runtime, coverage);
    }
    if (bb_runtime_error(runtime) || !bb_runtime_start(runtime)) {
        stage->complaint = bb_format("the heap could not be built: %s", bb_runtime_error(runtime));
        return;
    }
    bb_story_set_scene(runtime);
    struct bb_random random = bb_random_for(script->seed, 'q');
    if (script->is_starved) {
        size_t spared_buffers = 2 * bb_random_below(&random, 2);
        starve(runtime->threads[0]->satb_queue.set, spared_buffers);
        starve(runtime->threads[0]->log_queue.set, spared_buffers);
    }
    stage->model->begin(stage->state);
}

static void call(void (*function)(struct bb_thread *), struct bb_thread *thread) {
    bb_scheduled_call((struct bb_call){(void (*)(void))function, {(uintptr_t)thread}});
}

void bb_stage_perform(struct bb_stage *stage, const struct bb_step *step) {
    unsigned index = step->turn.thread;
    if (step->kind == BB_STEP_WORK) {
        bb_tell(index, "works beside the mutators");
        bb_scheduled_call(
            (struct bb_call){(void (*)(void))bb_runtime_work, {(uintptr_t)stage->runtime}});
        return;
    }
    struct bb_thread *thread = stage->runtime->threads[index];
    if (!thread->attached) {
        bb_tell(index, "starts again");
        call(bb_thread_attach, thread);
    }
    if (step->kind == BB_STEP_POLL) {
        bb_tell(index, "polls for a handshake");
        call(bb_thread_poll, thread);
    } else if (step->kind == BB_STEP_EXIT) {
        bb_tell(index, "exits");
        call(bb_thread_detach, thread);
    } else {
        stage->model->perform(stage->state, step);
    }
}

static void pause_all(struct bb_stage *stage, const struct bb_step *step) {
    bb_scheduler_settle();
    bb_tell_pause(step->kind == BB_STEP_THOROUGH_PAUSE, step->kind == BB_STEP_ABANDONING_PAUSE);
    bb_runtime_pause(stage->runtime);
    stage->complaint = stage->model->pause(stage->state, step);
    bb_runtime_resume(stage->runtime);
}

struct job {
    struct bb_stage *stage;
    const struct bb_step *step;
};

static void run_job(void *state) {
    struct job job = *(struct job *)state;
    bb_stage_perform(job.stage, job.step);
}

void bb_stage_play(struct bb_stage *stage, size_t end) {
    for (; stage->next_step < end && !stage->complaint.chars[0]; stage->next_step++) {
        const struct bb_step *step = &stage->script->steps[stage->next_step];
        if (step->kind >= BB_STEP_PAUSE) {
            pause_all(stage, step);
        } else if (step->kind == BB_STEP_CONTINUE) {
            bb_scheduler_continue(step->turn);
        } else {
            bb_scheduler_start(step->turn, run_job, &(struct job){stage, step});
        }
    }
}

struct bb_text bb_stage_close(struct bb_stage *stage) {
    bb_stage_play(stage, stage->script->step_count);
    if (!stage->complaint.chars[0]) {
        pause_all(stage, &(struct bb_step){.kind = BB_STEP_THOROUGH_PAUSE});
    }
    if (stage->state) {
        stage->model->close(stage->state);
    }
    bb_runtime_destroy(stage->runtime);
    return stage->complaint;
}
