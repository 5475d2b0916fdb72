#include "recorder/native/sites.h"

#include "harness/trace/format.h"
#include "recorder/native/heap.h"

#include <classfile_constants.h>
#include <pthread.h>

enum {
    SITES_IN_BLOCK = 1024
};

/* In blocks, so that a site never moves while hooks use it. */
static struct bb_site *blocks[BB_TRACE_ID_LIMIT / SITES_IN_BLOCK];
static uint32_t site_count;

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

/* As the JVM specification's 5.4.3.2 has it. JNI's own lookup would initialise the class. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as the hierarchy of classes
static struct field find_field(JNIEnv *jni, jclass type, const struct bb_site *site) {
    struct field field = {type, type ? declared_field(type, site) : NULL};
    if (!type || field.id) {
        return field;
    }
    jint count = 0;
    jclass *interfaces = NULL;
    (*bb_jvmti)->GetImplementedInterfaces(bb_jvmti, type, &count, &interfaces);
    for (jint index = 0; index < count && !field.id; index++) {
        field = find_field(jni, interfaces[index], site);
    }
    release(interfaces);
    return field.id ? field : find_field(jni, (*jni)->GetSuperclass(jni, type), site);
}

void bb_resolve_site(JNIEnv *jni, struct bb_site *site, jobject holder) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    enum bb_trace_kind kind = site->description.kind;
    bool is_static = kind == BB_TRACE_STATIC_STORE || kind == BB_TRACE_STATIC_LOAD;
    if ((*jni)->PushLocalFrame(jni, 256) != JNI_OK) {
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
        bool is_constant = kind == BB_TRACE_STATIC_LOAD && modifiers & JVM_ACC_FINAL;
        site->offset_bytes = bb_field_offset(field.id, is_static);
        site->declaring_class = declaring_class;
        site->field_flags = (is_constant ? BB_TRACE_CONSTANT : 0) |
                            (modifiers & JVM_ACC_VOLATILE ? BB_TRACE_VOLATILE : 0);
    }
    site->is_resolved = true; /* publishes the above to hooks, which take no lock */
    pthread_mutex_unlock(&lock);
}
