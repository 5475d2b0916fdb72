#ifndef BB_RECORDER_NATIVE_STORES_H
#define BB_RECORDER_NATIVE_STORES_H

/* Counts the references that native code stores through JNI, which no hook sees. */
void bb_count_native_stores(void);

#endif
