#include "recorder/native/vm_structs.h"

#include "recorder/native/agent.h"

#include <dlfcn.h>

static void *library;

void bb_vm_open(JavaVM *vm) {
    Dl_info info;
    if (dladdr((void *)(*vm)->GetEnv, &info)) {
        library = dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    }
}

static uintptr_t exported(const char *table, const char *suffix) {
    struct bb_text name = bb_format("gHotSpotVM%s%s", table, suffix);
    void *symbol = library ? dlsym(library, name.chars) : NULL;
    if (!symbol) {
        bb_refuse_jvm("this JVM is not HotSpot: it does not export %s", name.chars);
    }
    return bb_word_at((uintptr_t)symbol);
}

static const char *text_at(uintptr_t address) {
    return (const char *)bb_word_at(address);
}

static bool is_type(const char *found, const char *wanted) {
    return strcmp(found, wanted) == 0 ||
           (strncmp(found, "G1", 2) == 0 && strcmp(found + 2, wanted) == 0);
}

static bool is_field(const char *found, const char *wanted) {
    const char *stop = strrchr(found, '.');
    return strcmp(stop ? stop + 1 : found, wanted) == 0;
}

/* Each table ends with an entry that has no name. `field` is null except in the table of structs.
 */
static uintptr_t find(const char *table, const char *name_key, const char *name,
                      const char *field) {
    uintptr_t stride = exported(table, "EntryArrayStride");
    uintptr_t name_offset = exported(table, name_key);
    uintptr_t field_offset = field ? exported(table, "EntryFieldNameOffset") : 0;
    for (uintptr_t entry = exported(table, "s"); text_at(entry + name_offset); entry += stride) {
        if (is_type(text_at(entry + name_offset), name) &&
            (!field || is_field(text_at(entry + field_offset), field))) {
            return entry;
        }
    }
    bb_refuse_jvm("this JVM does not describe %s%s%s as HotSpot 17 to 25 do", name,
                  field ? "::" : "", field ? field : "");
}

uintptr_t bb_vm_field(const char *type, const char *field) {
    uintptr_t entry = find("Struct", "EntryTypeNameOffset", type, field);
    bool is_static = bb_uint32_at(entry + exported("Struct", "EntryIsStaticOffset"));
    return bb_word_at(entry +
                      exported("Struct", is_static ? "EntryAddressOffset" : "EntryOffsetOffset"));
}

uint64_t bb_vm_type_bytes(const char *type) {
    return bb_word_at(find("Type", "EntryTypeNameOffset", type, NULL) +
                      exported("Type", "EntrySizeOffset"));
}

int32_t bb_vm_constant(const char *name) {
    return (int32_t)bb_uint32_at(find("IntConstant", "EntryNameOffset", name, NULL) +
                                 exported("IntConstant", "EntryValueOffset"));
}

int64_t bb_vm_long_constant(const char *name) {
    return (int64_t)bb_word_at(find("LongConstant", "EntryNameOffset", name, NULL) +
                               exported("LongConstant", "EntryValueOffset"));
}

bool bb_vm_flag(const char *name) {
    uintptr_t flag = bb_word_at(bb_vm_field("JVMFlag", "flags"));
    uintptr_t stride = bb_vm_type_bytes("JVMFlag");
    uintptr_t name_offset = bb_vm_field("JVMFlag", "_name");
    for (size_t left = bb_word_at(bb_vm_field("JVMFlag", "numFlags")); left > 0; left--) {
        const char *found = text_at(flag + name_offset);
        if (found && strcmp(found, name) == 0) {
            return *(const bool *)bb_word_at(flag + bb_vm_field("JVMFlag", "_addr"));
        }
        flag += stride;
    }
    return false;
}
