/* The JVMTI agent that `record` loads into a JVM. Its option is the path of the spool's file. */
#include "recorder/native/agent.h"

#include "harness/trace/format.h"
#include "recorder/native/encoding.h"
#include "recorder/native/heap.h"
#include "recorder/native/instrumenter.h"
#include "recorder/native/native_stores.h"
#include "recorder/native/timing.h"
#include "recorder/native/windows.h"

#include <fcntl.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <unistd.h>

struct bb_spool *bb_spool;
jvmtiEnv *bb_jvmti;

static JavaVM *java_vm;
static int spool_descriptor;
static int pause_depth; /* a young collection that fails goes on as a full one */

static void leave_fault(const char *format, va_list arguments) {
    static atomic_flag is_taken = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&is_taken)) {
        vsnprintf(bb_spool->fault.chars, sizeof bb_spool->fault.chars, format, arguments);
    }
}

void bb_report_fault(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    leave_fault(format, arguments);
    va_end(arguments);
}

void bb_refuse_jvm(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    leave_fault(format, arguments);
    va_end(arguments);
    _exit(BB_EXIT_FAILED);
}

static bool is_timing(void) {
    return bb_spool->settings.is_timing;
}

static void enable(jvmtiEvent event) {
    jvmtiError error = (*bb_jvmti)->SetEventNotificationMode(bb_jvmti, JVMTI_ENABLE, event, NULL);
    if (error) {
        bb_refuse_jvm("this JVM would not send JVMTI event %d (error %d)", event, error);
    }
}

static struct bb_text property(const char *name) {
    char *value = NULL;
    (*bb_jvmti)->GetSystemProperty(bb_jvmti, name, &value);
    struct bb_text text = bb_format("%s", value ? value : "");
    (*bb_jvmti)->Deallocate(bb_jvmti, (unsigned char *)value);
    return text;
}

static void on_class_file(jvmtiEnv *jvmti, JNIEnv *jni, jclass redefined, jobject loader,
                          const char *name, jobject domain, jint original_bytes,
                          const unsigned char *original, jint *rewritten_bytes,
                          unsigned char **rewritten) {
    (void)jvmti, (void)jni, (void)redefined, (void)loader, (void)domain;
    /* The JVM counts on the frames of Continuation as it switches virtual threads' stacks. */
    if (!name || (strcmp(name, "java/lang/BarrierbenchHooks") != 0 &&
                  strcmp(name, "jdk/internal/vm/Continuation") != 0)) {
        bb_instrument(original, original_bytes, rewritten, rewritten_bytes);
    }
}

static void end_warm_up(void) {
    (is_timing() ? bb_timing_end_warm_up : bb_windows_end_warm_up)();
}

static void on_class_prepare(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jclass type) {
    (void)jni, (void)thread;
    char *signature = NULL;
    (*jvmti)->GetClassSignature(jvmti, type, &signature, NULL);
    if (signature && strcmp(signature, bb_spool->settings.warm_up_class) == 0) {
        (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_DISABLE, JVMTI_EVENT_CLASS_PREPARE, NULL);
        end_warm_up();
    }
    (*jvmti)->Deallocate(jvmti, (unsigned char *)signature);
}

static void on_pause_start(jvmtiEnv *jvmti) {
    (void)jvmti;
    if (pause_depth++ == 0) {
        (is_timing() ? bb_timing_begin_pause : bb_windows_begin_pause)();
    }
}

static void on_pause_end(jvmtiEnv *jvmti) {
    (void)jvmti;
    if (pause_depth > 0 && --pause_depth == 0) {
        (is_timing() ? bb_timing_end_pause : bb_windows_end_pause)();
    }
}

static void on_thread_start(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread) {
    (void)jvmti, (void)jni, (void)thread;
    bb_timing_add_thread();
}

static void on_thread_end(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread) {
    (void)jvmti, (void)jni, (void)thread;
    bb_timing_remove_thread();
}

static void instrument_loaded_classes(JNIEnv *jni) {
    jint count = 0;
    jclass *classes = NULL;
    (*jni)->PushLocalFrame(jni, 1 << 14);
    (*bb_jvmti)->GetLoadedClasses(bb_jvmti, &count, &classes);
    jint kept = 0;
    for (jint index = 0; index < count; index++) {
        jboolean is_modifiable = false;
        (*bb_jvmti)->IsModifiableClass(bb_jvmti, classes[index], &is_modifiable);
        if (is_modifiable) {
            classes[kept++] = classes[index];
        }
    }
    jvmtiError error = (*bb_jvmti)->RetransformClasses(bb_jvmti, kept, classes);
    if (error) {
        bb_refuse_jvm("this JVM would not take the instrumented library (JVMTI error %d)", error);
    }
    (*bb_jvmti)->Deallocate(bb_jvmti, (unsigned char *)classes);
    (*jni)->PopLocalFrame(jni, NULL);
}

static void start_recording(JNIEnv *jni) {
    bb_heap_open(java_vm);
    if (bb_region_count() > BB_TRACE_REGION_LIMIT) {
        bb_refuse_jvm("the heap has more than %d regions; raise -XX:G1HeapRegionSize",
                      BB_TRACE_REGION_LIMIT);
    }
    bb_heap_check(jni, bb_define_hooks(jni)); /* which also initialises their class */
    bb_count_native_stores();
    bb_encoding_open(spool_descriptor);
    enable(JVMTI_EVENT_CLASS_FILE_LOAD_HOOK);
    instrument_loaded_classes(jni);
    bb_windows_start();
}

static void on_vm_init(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread) {
    (void)jvmti, (void)thread;
    if (is_timing()) {
        bb_timing_add_thread();
        enable(JVMTI_EVENT_THREAD_END);
        enable(JVMTI_EVENT_THREAD_START);
    } else {
        start_recording(jni);
    }
    enable(JVMTI_EVENT_GARBAGE_COLLECTION_FINISH);
    enable(JVMTI_EVENT_GARBAGE_COLLECTION_START);
    if (bb_spool->settings.warm_up_class[0]) {
        enable(JVMTI_EVENT_CLASS_PREPARE);
    } else if (bb_spool->settings.warm_up_ns == 0) {
        end_warm_up();
    }
}

static void on_vm_death(jvmtiEnv *jvmti, JNIEnv *jni) {
    (void)jvmti, (void)jni;
    (is_timing() ? bb_timing_finish : bb_windows_finish)();
    bb_spool->has_ended = true;
}

static bool join_spool(const char *path) {
    spool_descriptor = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    uint64_t size_bytes = 0;
    if (pread(spool_descriptor, &size_bytes, sizeof size_bytes, 0) != sizeof size_bytes ||
        size_bytes != sizeof *bb_spool) {
        return false;
    }
    bb_spool = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, spool_descriptor, 0);
    return bb_spool != MAP_FAILED;
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    (void)reserved;
    java_vm = vm;
    /* A script's JVMs all load the agent, even after `record` has gone. One with no command is only
     * being asked its version. */
    if ((*vm)->GetEnv(vm, (void **)&bb_jvmti, JVMTI_VERSION_1_2) != JNI_OK ||
        !property("sun.java.command").chars[0] || !join_spool(options) ||
        bb_spool->jvm_count++ > 0) {
        return JNI_OK;
    }
    jint version = 0;
    (*bb_jvmti)->GetVersionNumber(bb_jvmti, &version);
    if ((version & JVMTI_VERSION_MASK_MAJOR) >> JVMTI_VERSION_SHIFT_MAJOR < 17) {
        bb_refuse_jvm("recording needs Java 17 or later");
    }
    snprintf(bb_spool->summary.runtime, sizeof bb_spool->summary.runtime, "%.60s %.60s",
             property("java.vm.name").chars, property("java.vm.version").chars);
    jvmtiCapabilities capabilities = {.can_generate_garbage_collection_events = 1,
                                      .can_retransform_classes = !is_timing(),
                                      .can_retransform_any_class = !is_timing()};
    jvmtiEventCallbacks callbacks = {.VMInit = on_vm_init,
                                     .VMDeath = on_vm_death,
                                     .ThreadStart = on_thread_start,
                                     .ThreadEnd = on_thread_end,
                                     .ClassFileLoadHook = on_class_file,
                                     .ClassPrepare = on_class_prepare,
                                     .GarbageCollectionStart = on_pause_start,
                                     .GarbageCollectionFinish = on_pause_end};
    if ((*bb_jvmti)->AddCapabilities(bb_jvmti, &capabilities) ||
        (*bb_jvmti)->SetEventCallbacks(bb_jvmti, &callbacks, sizeof callbacks)) {
        bb_refuse_jvm("this JVM lacks the JVMTI capabilities that recording needs");
    }
    enable(JVMTI_EVENT_VM_INIT);
    enable(JVMTI_EVENT_VM_DEATH);
    if (!is_timing()) {
        bb_start_instrumenter();
    }
    return JNI_OK;
}
