/* The native methods of BarrierbenchHooks.java, which turn a hook's arguments into an event. */
#include "recorder/native/heap.h"
#include "recorder/native/sites.h"
#include "recorder/native/threads.h"

static uint64_t slot_bytes(void) {
    return (uint64_t)bb_spool->summary.slot_bytes;
}

static uint64_t element_offset(jlong index) {
    return (uint64_t)bb_spool->summary.array_header_bytes + (uint64_t)index * slot_bytes();
}

/* The bytecode shows that no safepoint lies between a store and the place where its holder came
 * into the method. The thread's context shows that the holder was allocated just before that. */
static unsigned holder_flags(struct bb_thread_context *context, unsigned traits, uintptr_t holder,
                             bool held_null) {
    bool is_newest = holder == context->newest_object;
    if (is_newest) {
        context->is_newest_fresh &= traits & BB_SITE_FRESH || (traits & BB_SITE_FRESH_IF_INLINED &&
                                                               !context->has_stored_elsewhere);
    } else {
        context->has_stored_elsewhere = true;
    }
    if (!held_null || !(is_newest || traits & BB_SITE_CONSTRUCTOR)) {
        return 0;
    }
    return BB_TRACE_INITIALISING |
           (is_newest && context->is_newest_fresh ? BB_TRACE_FRESH_HOLDER : 0);
}

/* An access by Unsafe belongs to the caller of the VarHandle that made it, if there is one. */
static void credit_caller(struct bb_thread_context *context, struct bb_raw_event *event) {
    if (context->calling_site &&
        bb_site_at(context->calling_site - 1)->description.kind == event->kind) {
        event->site = context->calling_site - 1;
        context->calling_site = 0;
    }
}

/* The event has its kind, site, holder and offset. */
static void add_store(struct bb_recorded_thread *thread, struct bb_raw_event *event,
                      uintptr_t value) {
    unsigned traits = bb_site_traits(event->site);
    uintptr_t in_slot = bb_value_at(event->holder + event->offset_bytes);
    event->value = traits & BB_SITE_REPORTED_LATE ? in_slot : value;
    event->old_value = traits & BB_SITE_REPORTED_LATE ? 0 : in_slot;
    event->flags |= holder_flags(&thread->context, traits, event->holder, !event->old_value) |
                    (traits & BB_SITE_CONSTANT_NULL && !event->value ? BB_TRACE_CONSTANT : 0);
    bb_add_event(thread, event);
}

static void on_access(JNIEnv *jni, jclass hooks, jint id, jobject holder, jlong position,
                      jobject value) {
    (void)hooks;
    struct bb_site *site = bb_site_at((uint32_t)id);
    enum bb_trace_kind kind = site->description.kind;
    bool has_field = site->description.field[0];
    if (has_field && !site->is_resolved) {
        bb_resolve_site(jni, site, holder);
    }
    if (has_field && !site->offset_bytes) {
        bb_spool->dropped_events++;
        return;
    }
    struct bb_recorded_thread *thread = bb_enter_thread();
    if (!thread) {
        return;
    }
    struct bb_raw_event event = {
        .kind = kind,
        .flags = site->field_flags | (site->traits & BB_SITE_VOLATILE ? BB_TRACE_VOLATILE : 0),
        .site = (uint32_t)id,
        .holder = bb_address_of(site->declaring_class ? site->declaring_class : holder)};
    if (kind == BB_TRACE_UNSAFE_STORE || kind == BB_TRACE_UNSAFE_LOAD) {
        event.offset_bytes = (uint64_t)position;
        credit_caller(&thread->context, &event);
    } else {
        event.offset_bytes = has_field ? site->offset_bytes : element_offset(position);
    }
    if (bb_trace_is_store(kind)) {
        add_store(thread, &event, bb_address_of(value));
    } else {
        event.value = bb_value_at(event.holder + event.offset_bytes);
        bb_add_event(thread, &event);
    }
    bb_leave_thread(thread);
}

static void on_atomic(JNIEnv *jni, jclass hooks, jint id, jobject holder, jlong offset,
                      jobject value, jobject old_value, jboolean has_stored) {
    (void)jni, (void)hooks;
    struct bb_recorded_thread *thread = bb_enter_thread();
    if (!thread) {
        return;
    }
    struct bb_raw_event event = {.kind = bb_site_at((uint32_t)id)->description.kind,
                                 .flags = has_stored ? 0 : BB_TRACE_FAILED,
                                 .site = (uint32_t)id,
                                 .holder = bb_address_of(holder),
                                 .offset_bytes = (uint64_t)offset,
                                 .value = bb_address_of(value),
                                 .old_value = bb_address_of(old_value)};
    credit_caller(&thread->context, &event);
    thread->context.is_newest_fresh = false;
    bb_add_event(thread, &event);
    bb_leave_thread(thread);
}

static void count_values(struct bb_trace_copy *copy, uintptr_t slot, uint32_t count) {
    copy->length += count;
    for (; count > 0; count--, slot += slot_bytes()) {
        uintptr_t value = bb_value_at(slot);
        if (value) {
            bool is_young = bb_trace_is_young(bb_region_type(bb_region_of(value)));
            ++*(is_young ? &copy->young_values : &copy->old_values);
        }
    }
}

/* A copy into a new array is reported afterwards, and any other before. */
static void on_copy(JNIEnv *jni, jclass hooks, jint id, jobject source, jint from,
                    jobject destination, jint to, jint length, jboolean is_new) {
    (void)jni, (void)hooks;
    struct bb_recorded_thread *thread = bb_enter_thread();
    if (!thread) {
        return;
    }
    struct bb_raw_event event = {.kind = BB_TRACE_COPY,
                                 .flags = BB_TRACE_INITIALISING | BB_TRACE_FRESH_HOLDER,
                                 .site = (uint32_t)id,
                                 .holder = bb_address_of(destination),
                                 .offset_bytes = element_offset(to),
                                 .value = bb_address_of(source),
                                 .copy.source_offset_bytes = (uint32_t)element_offset(from)};
    count_values(&event.copy, event.value + element_offset(from), (uint32_t)length);
    if (!is_new) {
        for (jlong index = to; index < (jlong)to + length; index++) {
            event.copy.overwritten_values += bb_value_at(event.holder + element_offset(index)) != 0;
        }
        /* C2 joins a copy only to an allocation that it sees just before. */
        unsigned traits = bb_site_traits(event.site) & BB_SITE_FRESH;
        event.flags = holder_flags(&thread->context, traits, event.holder,
                                   event.copy.overwritten_values == 0);
    }
    thread->context.is_newest_fresh = false;
    bb_add_event(thread, &event);
    bb_leave_thread(thread);
}

static void on_cloning(JNIEnv *jni, jclass hooks, jint id, jobject source, jobject clone) {
    (void)jni, (void)hooks;
    struct bb_recorded_thread *thread = bb_enter_thread();
    if (!thread) {
        return;
    }
    struct bb_raw_event event = {.kind = BB_TRACE_CLONE,
                                 .flags = BB_TRACE_INITIALISING | BB_TRACE_FRESH_HOLDER,
                                 .site = (uint32_t)id,
                                 .holder = bb_address_of(clone),
                                 .value = bb_address_of(source)};
    size_t count = 0;
    for (const struct bb_slot_run *run = bb_slot_runs(event.holder, &count); count-- > 0; run++) {
        count_values(&event.copy, event.holder + run->offset_bytes, run->count);
    }
    thread->context.is_newest_fresh = false;
    bb_add_event(thread, &event);
    bb_leave_thread(thread);
}

static void on_allocation(JNIEnv *jni, jclass hooks, jint id, jobject object) {
    (void)jni, (void)hooks;
    struct bb_recorded_thread *thread = bb_enter_thread();
    if (!thread) {
        return;
    }
    struct bb_raw_event event = {
        .kind = BB_TRACE_ALLOCATION, .site = (uint32_t)id, .holder = bb_address_of(object)};
    bool is_instance = bb_site_traits(event.site) & BB_SITE_CONSTRUCTOR;
    thread->context = (struct bb_thread_context){
        .newest_object = event.holder,
        .is_newest_fresh = !is_instance || !thread->context.has_safepoint_before_constructor};
    bb_add_event(thread, &event);
    bb_leave_thread(thread);
}

static void on_capture(JNIEnv *jni, jclass hooks, jint id, jobject lambda) {
    (void)jni, (void)hooks;
    struct bb_recorded_thread *thread = bb_enter_thread();
    if (!thread) {
        return;
    }
    uintptr_t holder = bb_address_of(lambda);
    size_t count = 0;
    for (const struct bb_slot_run *run = bb_slot_runs(holder, &count); count-- > 0; run++) {
        for (uint32_t slot = 0; slot < run->count; slot++) {
            struct bb_raw_event event = {.kind = BB_TRACE_FIELD_STORE,
                                         .site = (uint32_t)id,
                                         .holder = holder,
                                         .offset_bytes = run->offset_bytes + slot * slot_bytes()};
            add_store(thread, &event, 0);
        }
    }
    bb_leave_thread(thread);
}

static void on_passage(JNIEnv *jni, jclass hooks, jint id) {
    (void)jni, (void)hooks;
    struct bb_recorded_thread *thread = bb_enter_thread();
    if (!thread) {
        return;
    }
    unsigned traits = bb_site_traits((uint32_t)id);
    if (traits & BB_SITE_BEFORE_CONSTRUCTOR) {
        thread->context.has_safepoint_before_constructor |= !(traits & BB_SITE_FRESH);
    } else if (traits & BB_SITE_AFTER_CONSTRUCTOR) {
        thread->context.is_newest_fresh &= (traits & BB_SITE_FRESH) != 0;
    } else {
        thread->context.calling_site = (uint32_t)id + 1;
    }
    bb_leave_thread(thread);
}

static jlong spool_address(JNIEnv *jni, jclass hooks, jint which) {
    (void)jni, (void)hooks;
    void *addresses[] = {bb_spool->counters, (void *)&bb_spool->is_window_open,
                         (void *)&bb_spool->uses_standard_input};
    return (jlong)(uintptr_t)addresses[which];
}

#define OBJECT "Ljava/lang/Object;"

/* The class calls this as it is initialised, before anything is instrumented. Left to itself, the
 * JVM would look each method up on first use, by running code that is full of hooks. */
JNIEXPORT void JNICALL Java_java_lang_BarrierbenchHooks_link(JNIEnv *jni, jclass hooks) {
    static const JNINativeMethod methods[] = {
        {"spoolAddress", "(I)J", (void *)spool_address},
        {"access", "(I" OBJECT "J" OBJECT ")V", (void *)on_access},
        {"atomic", "(I" OBJECT "J" OBJECT OBJECT "Z)V", (void *)on_atomic},
        {"copy", "(I" OBJECT "I" OBJECT "IIZ)V", (void *)on_copy},
        {"allocation", "(I" OBJECT ")V", (void *)on_allocation},
        {"capture", "(I" OBJECT ")V", (void *)on_capture},
        {"cloning", "(I" OBJECT OBJECT ")V", (void *)on_cloning},
        {"passage", "(I)V", (void *)on_passage},
    };
    if ((*jni)->RegisterNatives(jni, hooks, methods, BB_LENGTH(methods)) != JNI_OK) {
        bb_refuse_jvm("the recorder's hooks do not match its library; rebuild barrierbench");
    }
}
