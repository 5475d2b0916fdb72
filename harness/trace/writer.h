/* Encodes records, and compresses them into frames. The recorder and the tests use it. */
#ifndef BB_HARNESS_TRACE_WRITER_H
#define BB_HARNESS_TRACE_WRITER_H

#include "harness/trace/trace.h"

#include <stdio.h>

struct bb_trace_writer;

struct bb_trace_frame {
    const void *bytes; /* the writer's, until its next frame */
    size_t size_bytes;
};

struct bb_trace_writer *bb_trace_writer_create(void);
void bb_trace_writer_destroy(struct bb_trace_writer *writer);

/* Sites and classes must be written again in each window, and regions and objects in each epoch,
 * before their first use. The functions that do so return the number by which to name them. */
void bb_trace_write_window(struct bb_trace_writer *writer, uint64_t stores_before);
void bb_trace_write_epoch(struct bb_trace_writer *writer, enum bb_trace_epoch_start start,
                          uint64_t pauses_before);
void bb_trace_write_regions(struct bb_trace_writer *writer, size_t first, size_t count,
                            enum bb_trace_region type);
uint32_t bb_trace_write_class(struct bb_trace_writer *writer, uint32_t id,
                              const struct bb_trace_class *description);
uint32_t bb_trace_write_site(struct bb_trace_writer *writer, uint32_t id,
                             const struct bb_trace_site *site);
/* Takes the address, size, slots and class; `is_new` only helps it to compress. */
uint32_t bb_trace_write_object(struct bb_trace_writer *writer,
                               const struct bb_trace_object *object);

/* The events that follow are this thread's. */
void bb_trace_write_thread(struct bb_trace_writer *writer, uint32_t id);
/* `copy` is read only for a copy or clone. */
void bb_trace_write_event(struct bb_trace_writer *writer, const struct bb_trace_event *event,
                          const struct bb_trace_copy *copy);

/* The size of the records since the last frame. */
size_t bb_trace_pending_bytes(const struct bb_trace_writer *writer);
struct bb_trace_frame bb_trace_end_frame(struct bb_trace_writer *writer, int zstd_level);

/* A file is its header, the windows' frames, and the summary. */
void bb_trace_write_header(FILE *stream);
void bb_trace_write_summary(FILE *stream, const struct bb_trace_summary *summary);

#endif
