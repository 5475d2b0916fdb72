#include "recorder/native/sites.h"

#include "harness/trace/format.h"
#include "recorder/native/heap.h"
#include "support/number_map.h"

#include <classfile_constants.h>
#include <pthread.h>

enum {
    SITES_IN_BLOCK = 1024
};

/* In blocks, so that a site never moves while hooks use it. */
static struct bb_site *blocks[BB_TRACE_ID_LIMIT / SITES_IN_BLOCK];
static uint32_t site_count;

/* Never held during a call of the JVM. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct bb_number_map leaves;

uint32_t bb_site_count(void) {
    return site_count;
}

struct bb_site *bb_site_at(uint32_t id) {
    return &blocks[id / SITES_IN_BLOCK][id % SITES_IN_BLOCK];
}

struct bb_site *bb_add_site(void) {
    if (site_count == BB_TRACE_ID_LIMIT) {
        return NULL;
    }
    if (site_count % SITES_IN_BLOCK == 0) {
        blocks[site_count / SITES_IN_BLOCK] = bb_allocate(SITES_IN_BLOCK, sizeof(struct bb_site));
    }
    return bb_site_at(site_count++);
}

void bb_add_leaf(uint64_t method) {
    pthread_mutex_lock(&lock);
    *bb_number_map_at(&leaves, method) = true;
    pthread_mutex_unlock(&lock);
}

unsigned bb_site_traits(uint32_t id) {
    struct bb_site *site = bb_site_at(id);
    if (site->unchecked_callees > 0) {
        pthread_mutex_lock(&lock);
        for (; site->unchecked_callees > 0; site->unchecked_callees--) {
            if (!*bb_number_map_at(&leaves, site->callees[site->unchecked_callees - 1])) {
                site->traits &= ~(unsigned)(BB_SITE_FRESH | BB_SITE_FRESH_IF_INLINED);
            }
        }
        pthread_mutex_unlock(&lock);
    }
    return site->traits;
}

static void release(void *memory) {
    (*bb_jvmti)->Deallocate(bb_jvmti, memory);
}

static bool is_named(jclass type, const char *name) {
    char *signature = NULL;
    (*bb_jvmti)->GetClassSignature(bb_jvmti, type, &signature, NULL);
    size_t length = strlen(name);
    bool is_same = signature && strncmp(signature + 1, name, length) == 0 &&
                   strcmp(signature + 1 + length, ";") == 0;
    release(signature);
    return is_same;
}

struct field {
    jclass declaring_class;
    jfieldID id;
};

static jfieldID declared_field(jclass type, const struct bb_site *site) {
    jint count = 0;
    jfieldID *fields = NULL;
    jfieldID found = NULL;
    (*bb_jvmti)->GetClassFields(bb_jvmti, type, &count, &fields);
    for (jint index = 0; index < count && !found; index++) {
        char *name = NULL;
        char *descriptor = NULL;
        (*bb_jvmti)->GetFieldName(bb_jvmti, type, fields[index], &name, &descriptor, NULL);
        if (name && strcmp(name, site->description.field) == 0 &&
            strcmp(descriptor, site->descriptor) == 0) {
            found = fields[index];
        }
        release(name);
        release(descriptor);
    }
    release(fields);
    return found;
}

static bool is_static_site(const struct bb_site *site) {
    enum bb_trace_kind kind = site->description.kind;
    return kind == BB_TRACE_STATIC_STORE || kind == BB_TRACE_STATIC_LOAD;
}

/* JVMTI does not tell them for a class that was named but never linked. This method is native, so
 * no hook runs. */
static jobjectArray interfaces_of(JNIEnv *jni, jclass type) {
    jmethodID method = (*jni)->GetMethodID(jni, (*jni)->GetObjectClass(jni, type), "getInterfaces0",
                                           "()[Ljava/lang/Class;");
    jobjectArray interfaces = method ? (*jni)->CallObjectMethod(jni, type, method) : NULL;
    (*jni)->ExceptionClear(jni);
    return interfaces;
}

/* As the JVM specification's 5.4.3.2 has it. JNI's own lookup would initialise the class. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as the hierarchy of classes
static struct field find_field(JNIEnv *jni, jclass type, const struct bb_site *site) {
    struct field field = {type, type ? declared_field(type, site) : NULL};
    if (!type || field.id) {
        return field;
    }
    jobjectArray interfaces = is_static_site(site) ? interfaces_of(jni, type) : NULL;
    jsize count = interfaces ? (*jni)->GetArrayLength(jni, interfaces) : 0;
    for (jsize index = 0; index < count && !field.id; index++) {
        field = find_field(jni, (*jni)->GetObjectArrayElement(jni, interfaces, index), site);
    }
    return field.id ? field : find_field(jni, (*jni)->GetSuperclass(jni, type), site);
}

void bb_resolve_site(JNIEnv *jni, struct bb_site *site, jobject holder) {
    bool is_static = is_static_site(site);
    if ((*jni)->PushLocalFrame(jni, 256) != JNI_OK) {
        (*jni)->ExceptionClear(jni);
        return;
    }
    jclass type = is_static ? holder : (*jni)->GetObjectClass(jni, holder);
    while (!is_static && type && !is_named(type, site->owner)) {
        type = (*jni)->GetSuperclass(jni, type);
    }
    struct field field = find_field(jni, type, site);
    jint modifiers = 0;
    jweak declaring_class = NULL;
    if (field.id) {
        (*bb_jvmti)->GetFieldModifiers(bb_jvmti, field.declaring_class, field.id, &modifiers);
        declaring_class = is_static ? (*jni)->NewWeakGlobalRef(jni, field.declaring_class) : NULL;
    }
    (*jni)->PopLocalFrame(jni, NULL);

    pthread_mutex_lock(&lock);
    if (field.id && !site->is_resolved) {
        bool is_constant =
            site->description.kind == BB_TRACE_STATIC_LOAD && modifiers & JVM_ACC_FINAL;
        site->offset_bytes = bb_field_offset(field.id, is_static);
        site->declaring_class = declaring_class;
        site->field_flags = (is_constant ? BB_TRACE_CONSTANT : 0) |
                            (modifiers & JVM_ACC_VOLATILE ? BB_TRACE_VOLATILE : 0);
    }
    site->is_resolved = true; /* publishes the above to hooks, which take no lock */
    pthread_mutex_unlock(&lock);
}
