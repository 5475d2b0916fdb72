/* What all parts of the agent share. */
#ifndef BB_RECORDER_AGENT_H
#define BB_RECORDER_AGENT_H

#include "harness/record/spool.h"

#include <jvmti.h>

extern struct bb_spool *bb_spool;
extern jvmtiEnv *bb_jvmti;

/* Leaves a message for `record` to print; the first one stands. The program goes on. */
__attribute__((format(printf, 1, 2))) void bb_report_fault(const char *format, ...);

/* Ends the JVM, with such a message. Only for use before the program has started. */
__attribute__((noreturn, format(printf, 1, 2))) void bb_refuse_jvm(const char *format, ...);

#endif
