#include "recorder/native/heap.h"

#include "recorder/native/vm_structs.h"

enum {
    WORD_BYTES = 8,
    HANDLE_TAG_MASK = 3,
    FIELD_ID_TAG_BITS = 2
};

struct compression {
    uintptr_t base;
    uint32_t shift;
};

static struct {
    uintptr_t start;
    uintptr_t regions; /* an array of pointers, null where a region was never used */
    size_t region_count;
    int region_shift;
    uintptr_t region_tag;
    uint32_t free_tag, eden_tag, survivor_tag, humongous_mask;
} heap;

static struct {
    bool has_narrow_references;
    bool has_narrow_klass;
    int klass_shift_in_mark; /* 0 unless headers are compact */
    struct compression references, klasses;
    uintptr_t array_length;
    uintptr_t mirror_klass;
    uintptr_t mirror_words;
    uintptr_t static_field_offset;
} objects;

static struct {
    uintptr_t layout, name, vtable_words, itable_words, slot_runs, fixed_bytes;
    uintptr_t name_length, name_text;
    int32_t tag_shift, reference_array_tag, header_shift, header_mask, element_mask;
} klasses;

static struct compression compression_of(const char *type) {
    return (struct compression){bb_word_at(bb_vm_field(type, "_base")),
                                bb_uint32_at(bb_vm_field(type, "_shift"))};
}

static void find_regions(void) {
    uintptr_t collector = bb_word_at(bb_vm_field("Universe", "_collectedHeap"));
    uintptr_t table = collector + bb_vm_field("G1CollectedHeap", "_hrm") +
                      bb_vm_field("HeapRegionManager", "_regions");
    heap.start = bb_word_at(collector + bb_vm_field("CollectedHeap", "_reserved") +
                            bb_vm_field("MemRegion", "_start"));
    heap.regions = bb_word_at(table + bb_vm_field("G1HeapRegionTable", "_base"));
    heap.region_count = bb_word_at(table + bb_vm_field("G1HeapRegionTable", "_length"));
    heap.region_shift = (int)bb_uint32_at(bb_vm_field("HeapRegion", "LogOfHRGrainBytes"));
    heap.region_tag = bb_vm_field("HeapRegion", "_type") + bb_vm_field("HeapRegionType", "_tag");
    heap.free_tag = (uint32_t)bb_vm_constant("HeapRegionType::FreeTag");
    heap.eden_tag = (uint32_t)bb_vm_constant("HeapRegionType::EdenTag");
    heap.survivor_tag = (uint32_t)bb_vm_constant("HeapRegionType::SurvTag");
    heap.humongous_mask = (uint32_t)bb_vm_constant("HeapRegionType::HumongousMask");
}

static void find_layouts(void) {
    objects.has_narrow_references = bb_vm_flag("UseCompressedOops");
    objects.has_narrow_klass = bb_vm_flag("UseCompressedClassPointers");
    objects.references = compression_of("CompressedOops");
    objects.klasses = compression_of("CompressedKlassPointers");
    objects.array_length = WORD_BYTES + (objects.has_narrow_klass ? 4 : 8);
    if (bb_vm_flag("UseCompactObjectHeaders")) {
        objects.klass_shift_in_mark = (int)bb_vm_long_constant("markWord::klass_shift");
        objects.array_length = WORD_BYTES;
    }
    objects.mirror_words = bb_uint32_at(bb_vm_field("java_lang_Class", "_oop_size_offset"));
    objects.static_field_offset = bb_vm_field("JNIid", "_offset");

    klasses.layout = bb_vm_field("Klass", "_layout_helper");
    klasses.name = bb_vm_field("Klass", "_name");
    klasses.vtable_words = bb_vm_field("Klass", "_vtable_len");
    klasses.itable_words = bb_vm_field("InstanceKlass", "_itable_len");
    klasses.slot_runs = bb_vm_field("InstanceKlass", "_nonstatic_oop_map_size");
    klasses.fixed_bytes = bb_vm_type_bytes("InstanceKlass");
    klasses.name_length = bb_vm_field("Symbol", "_length");
    klasses.name_text = bb_vm_field("Symbol", "_body");
    klasses.tag_shift = bb_vm_constant("Klass::_lh_array_tag_shift");
    klasses.reference_array_tag = bb_vm_constant("Klass::_lh_array_tag_obj_value");
    klasses.header_shift = bb_vm_constant("Klass::_lh_header_size_shift");
    klasses.header_mask = bb_vm_constant("Klass::_lh_header_size_mask");
    klasses.element_mask = bb_vm_constant("Klass::_lh_log2_element_size_mask");
}

void bb_heap_open(JavaVM *vm) {
    bb_vm_open(vm);
    if (!bb_vm_flag("UseG1GC")) {
        bb_refuse_jvm("the recorder reads generations from G1's regions, and this JVM runs another "
                      "collector; give it -XX:+UseG1GC, and no other");
    }
    find_regions();
    find_layouts();
    struct bb_trace_summary *summary = &bb_spool->summary;
    summary->heap_start = (int64_t)heap.start;
    summary->region_bytes = INT64_C(1) << heap.region_shift;
    summary->heap_bytes = (int64_t)heap.region_count * summary->region_bytes;
    summary->slot_bytes = objects.has_narrow_references ? 4 : 8;
}

uintptr_t bb_address_of(jobject handle) {
    return handle ? bb_word_at((uintptr_t)handle & ~(uintptr_t)HANDLE_TAG_MASK) : 0;
}

uintptr_t bb_value_at(uintptr_t slot) {
    if (!objects.has_narrow_references) {
        return bb_word_at(slot);
    }
    uintptr_t narrow = bb_uint32_at(slot);
    return narrow ? objects.references.base + (narrow << objects.references.shift) : 0;
}

uint32_t bb_field_offset(jfieldID field, bool is_static) {
    return is_static ? bb_uint32_at((uintptr_t)field + objects.static_field_offset)
                     : (uint32_t)((uintptr_t)field >> FIELD_ID_TAG_BITS);
}

uintptr_t bb_klass_of(uintptr_t object) {
    if (!objects.has_narrow_klass) {
        return bb_word_at(object + WORD_BYTES);
    }
    uintptr_t narrow = objects.klass_shift_in_mark
                           ? bb_word_at(object) >> objects.klass_shift_in_mark
                           : bb_uint32_at(object + WORD_BYTES);
    return objects.klasses.base + (narrow << objects.klasses.shift);
}

uint64_t bb_klass_key(uintptr_t klass) {
    return klass ^ bb_word_at(klass + klasses.name) << 16;
}

void bb_klass_name(uintptr_t klass, char *name, size_t size_bytes) {
    uintptr_t symbol = bb_word_at(klass + klasses.name);
    size_t length = bb_min(*(const uint16_t *)(symbol + klasses.name_length), size_bytes - 1);
    const char *text = (const char *)(symbol + klasses.name_text);
    for (size_t index = 0; index < length; index++) {
        name[index] = (char)(text[index] == '/' ? '.' : text[index]);
    }
    name[length] = '\0';
}

/* They follow the class's two tables of methods. */
const struct bb_slot_run *bb_slot_runs(uintptr_t instance, size_t *count) {
    uintptr_t klass = bb_klass_of(instance);
    uintptr_t words =
        bb_uint32_at(klass + klasses.vtable_words) + bb_uint32_at(klass + klasses.itable_words);
    *count = bb_uint32_at(klass + klasses.slot_runs);
    return (const struct bb_slot_run *)(klass + klasses.fixed_bytes + words * WORD_BYTES);
}

/* Positive for an instance, and then its size; else an array's tag and sizes. */
static int32_t layout_of(uintptr_t klass) {
    return (int32_t)bb_uint32_at(klass + klasses.layout);
}

static uint32_t header_bytes(int32_t array_layout) {
    return (uint32_t)(array_layout >> klasses.header_shift & klasses.header_mask);
}

bool bb_describe_object(uintptr_t address, struct bb_trace_object *object) {
    uintptr_t klass = bb_klass_of(address);
    int32_t layout = layout_of(klass);
    uint64_t size_bytes = 0;
    *object = (struct bb_trace_object){.address = address, .shape = BB_TRACE_INSTANCE};
    if (layout < 0) {
        uint64_t length = bb_uint32_at(address + objects.array_length);
        bool has_references = layout >> klasses.tag_shift == klasses.reference_array_tag;
        size_bytes = header_bytes(layout) + (length << (layout & klasses.element_mask));
        object->shape = has_references ? BB_TRACE_REFERENCE_ARRAY : BB_TRACE_PRIMITIVE_ARRAY;
        object->slots = has_references ? (uint32_t)length : 0;
    } else {
        /* A java.lang.Class ends with its class's static fields. */
        size_bytes = klass == objects.mirror_klass
                         ? (uint64_t)bb_uint32_at(address + objects.mirror_words) * WORD_BYTES
                         : (uint64_t)layout / WORD_BYTES * WORD_BYTES;
        size_t count = 0;
        for (const struct bb_slot_run *run = bb_slot_runs(address, &count); count-- > 0; run++) {
            object->slots += run->count;
        }
    }
    size_bytes = bb_round_up(size_bytes, WORD_BYTES);
    object->size_bytes = (uint32_t)size_bytes;
    return size_bytes < UINT32_MAX - WORD_BYTES;
}

size_t bb_region_count(void) {
    return heap.region_count;
}

size_t bb_region_of(uintptr_t address) {
    return (address - heap.start) >> heap.region_shift;
}

enum bb_trace_region bb_region_type(size_t region) {
    uintptr_t description = bb_word_at(heap.regions + region * sizeof(uintptr_t));
    uint32_t tag = description ? bb_uint32_at(description + heap.region_tag) : heap.free_tag;
    if (tag == heap.free_tag) {
        return BB_TRACE_FREE;
    }
    if (tag == heap.eden_tag || tag == heap.survivor_tag) {
        return tag == heap.eden_tag ? BB_TRACE_EDEN : BB_TRACE_SURVIVOR;
    }
    return tag & heap.humongous_mask ? BB_TRACE_HUMONGOUS : BB_TRACE_OLD;
}

static void expect(bool holds, const char *what) {
    if (!holds) {
        bb_refuse_jvm("this JVM's %s not laid out as in HotSpot 17 to 25", what);
    }
}

static bool is_in_heap(uintptr_t address) {
    return bb_region_of(address) < heap.region_count &&
           bb_region_type(bb_region_of(address)) != BB_TRACE_FREE;
}

static void check_size(jobject handle, enum bb_trace_shape shape, uint32_t slots) {
    jlong size_bytes = 0;
    (*bb_jvmti)->GetObjectSize(bb_jvmti, handle, &size_bytes);
    struct bb_trace_object object;
    bb_describe_object(bb_address_of(handle), &object);
    /* The JVM's figure includes any padding to a wider alignment. */
    expect(object.shape == shape && (slots == 0 || object.slots == slots) &&
               object.size_bytes <= size_bytes && size_bytes < object.size_bytes + 256,
           "objects are");
}

/* No other thread is running yet, so the only pauses are those of the allocations here. */
void bb_heap_check(JNIEnv *jni, jclass hooks) {
    static const char type[] = "Ljava/lang/Object;";
    jobject probe = (*jni)->AllocObject(jni, hooks);
    jobjectArray array = (*jni)->NewObjectArray(jni, 100, hooks, probe);
    jfieldID field = (*jni)->GetFieldID(jni, hooks, "probeFirst", type);
    jfieldID static_field = (*jni)->GetStaticFieldID(jni, hooks, "probeStatic", type);
    expect(probe && array && field && static_field, "classes are");
    (*jni)->SetObjectField(jni, probe, field, array);
    (*jni)->SetStaticObjectField(jni, hooks, static_field, probe);
    jweak weak = (*jni)->NewWeakGlobalRef(jni, probe);

    uintptr_t address = bb_address_of(probe);
    expect(is_in_heap(address) && bb_address_of(weak) == address, "handles are");
    expect(bb_trace_is_young(bb_region_type(bb_region_of(bb_address_of(array)))), "regions are");
    expect(bb_field_offset(field, false) < 64 &&
               bb_value_at(address + bb_field_offset(field, false)) == bb_address_of(array) &&
               bb_value_at(bb_address_of(hooks) + bb_field_offset(static_field, true)) == address,
           "fields are");
    char name[64];
    bb_klass_name(bb_klass_of(address), name, sizeof name);
    expect(strcmp(name, "java.lang.BarrierbenchHooks") == 0, "classes are");

    objects.mirror_klass = bb_klass_of(bb_address_of(hooks));
    check_size(probe, BB_TRACE_INSTANCE, 2);
    check_size(array, BB_TRACE_REFERENCE_ARRAY, 100);
    check_size(hooks, BB_TRACE_INSTANCE, 0);
    uint32_t first_element = header_bytes(layout_of(bb_klass_of(bb_address_of(array))));
    expect(bb_value_at(bb_address_of(array) + first_element) == address, "arrays are");
    bb_spool->summary.array_header_bytes = first_element;
    (*jni)->DeleteWeakGlobalRef(jni, weak);
}
