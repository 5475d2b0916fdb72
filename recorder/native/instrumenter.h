/* The agent's end of Instrumenter.java, which rewrites classes in a JVM of its own. */
#ifndef BB_RECORDER_INSTRUMENTER_H
#define BB_RECORDER_INSTRUMENTER_H

#include "recorder/native/agent.h"

/* It starts up beside the program's JVM, and ends when that does. */
void bb_start_instrumenter(void);

jclass bb_define_hooks(JNIEnv *jni);

/* Leaves the outputs alone if the class cannot be rewritten. */
void bb_instrument(const unsigned char *original, jint original_bytes, unsigned char **rewritten,
                   jint *rewritten_bytes);

#endif
