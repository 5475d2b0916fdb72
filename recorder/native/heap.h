/* Reads HotSpot's heap directly. An address is good only until the next pause, so a caller must
 * hold the collector off, as threads.h describes. */
#ifndef BB_RECORDER_HEAP_H
#define BB_RECORDER_HEAP_H

#include "recorder/native/agent.h"

/* Learns the layout, and puts the heap's geometry in the summary. Refuses any collector but G1. */
void bb_heap_open(JavaVM *vm);

/* Refuses the JVM unless an instance of the hooks' class reads as it should. */
void bb_heap_check(JNIEnv *jni, jclass hooks);

/* Of a local or weak handle; 0 for null. */
uintptr_t bb_address_of(jobject handle);
uintptr_t bb_value_at(uintptr_t slot);

/* In the holder, or for a static field in its java.lang.Class. */
uint32_t bb_field_offset(jfieldID field, bool is_static);

/* HotSpot's description of an object's class. */
uintptr_t bb_klass_of(uintptr_t object);
/* Differs between a class that was unloaded and one that took its place. */
uint64_t bb_klass_key(uintptr_t klass);
void bb_klass_name(uintptr_t klass, char *name, size_t size_bytes);

/* Fills in the size, slots and shape. False if it is too large for a trace. */
bool bb_describe_object(uintptr_t address, struct bb_trace_object *object);

/* An instance's reference fields lie in a few runs of adjacent slots. */
struct bb_slot_run {
    uint32_t offset_bytes;
    uint32_t count;
};

const struct bb_slot_run *bb_slot_runs(uintptr_t instance, size_t *count);

size_t bb_region_count(void);
size_t bb_region_of(uintptr_t address);
enum bb_trace_region bb_region_type(size_t region);

#endif
