/* Turns events into the frames of a window in the spool's file. It declares each site, class,
 * region and object before the first event that needs it. */
#ifndef BB_RECORDER_ENCODING_H
#define BB_RECORDER_ENCODING_H

#include "recorder/native/agent.h"

/* A bb_trace_event with addresses in place of indices. */
struct bb_raw_event {
    enum bb_trace_kind kind;
    unsigned flags;
    uint32_t site;
    struct bb_trace_copy copy;
    uintptr_t holder;
    uint64_t offset_bytes;
    uintptr_t value;
    uintptr_t old_value;
};

void bb_encoding_open(int spool_descriptor);

/* From any thread, while no pause can start. */
void bb_encode_events(uint32_t thread_id, const struct bb_raw_event *events, size_t count);

/* The rest are for use while threads are stopped. */
void bb_encode_window(int64_t stores_before);
void bb_encode_epoch(enum bb_trace_epoch_start start, int64_t pauses_before);
void bb_save_frame(void);

/* Whether it has its share of stores, or of anything that the format limits. */
bool bb_is_window_full(void);

#endif
