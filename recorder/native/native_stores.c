#include "recorder/native/native_stores.h"

#include "recorder/native/agent.h"

static jniNativeInterface *original;

static void set_field(JNIEnv *jni, jobject holder, jfieldID field, jobject value) {
    bb_spool->native_stores++;
    original->SetObjectField(jni, holder, field, value);
}

static void set_static(JNIEnv *jni, jclass holder, jfieldID field, jobject value) {
    bb_spool->native_stores++;
    original->SetStaticObjectField(jni, holder, field, value);
}

static void set_element(JNIEnv *jni, jobjectArray array, jsize index, jobject value) {
    bb_spool->native_stores++;
    original->SetObjectArrayElement(jni, array, index, value);
}

void bb_count_native_stores(void) {
    /* Each is the JVM's own copy, of the size that its version has. */
    jniNativeInterface *counting = NULL;
    (*bb_jvmti)->GetJNIFunctionTable(bb_jvmti, &original);
    (*bb_jvmti)->GetJNIFunctionTable(bb_jvmti, &counting);
    if (!original || !counting) {
        bb_refuse_jvm("this JVM does not give its table of JNI functions");
    }
    counting->SetObjectField = set_field;
    counting->SetStaticObjectField = set_static;
    counting->SetObjectArrayElement = set_element;
    (*bb_jvmti)->SetJNIFunctionTable(bb_jvmti, counting);
}
