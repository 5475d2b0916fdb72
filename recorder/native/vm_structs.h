/* The tables in which HotSpot describes its own data structures to debuggers. Names that are
 * missing refuse the JVM. G1's types gained the prefix "G1" in JDK 23; give them without it. */
#ifndef BB_RECORDER_VM_STRUCTS_H
#define BB_RECORDER_VM_STRUCTS_H

#include <jni.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

void bb_vm_open(JavaVM *vm);

/* A field's offset, or a static field's address. The field's name may have a prefix that ends with
 * a full stop, as some had before JDK 23. */
uintptr_t bb_vm_field(const char *type, const char *field);
uint64_t bb_vm_type_bytes(const char *type);
int32_t bb_vm_constant(const char *name);
int64_t bb_vm_long_constant(const char *name);

/* A -XX:+ flag. False if this JVM has none of that name. */
bool bb_vm_flag(const char *name);

/* Other threads write these words as we read them. */
static inline uintptr_t bb_word_at(uintptr_t address) {
    return __atomic_load_n((const uintptr_t *)address, __ATOMIC_RELAXED);
}

static inline uint32_t bb_uint32_at(uintptr_t address) {
    return __atomic_load_n((const uint32_t *)address, __ATOMIC_RELAXED);
}

#endif
