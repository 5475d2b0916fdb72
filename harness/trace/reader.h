/* Reads a trace one epoch at a time, so its memory is that of the largest epoch:
 *
 *     struct bb_trace trace;
 *     bb_trace_open(&trace, path);
 *     for (const struct bb_trace_epoch *epoch; (epoch = bb_trace_next_epoch(&trace));) { ... }
 *     if (trace.fault.chars[0]) { warnx("'%s' %s", path, trace.fault.chars); }
 *     bb_trace_close(&trace);
 *
 * An epoch that it returns has been checked. Every index is in range; a holder, and a copy's
 * source, is not null; every slot is aligned and inside its holder; and every object lies in
 * regions that are in use, and overlaps no other. A thread may use an object before another
 * thread's event allocates it, since their order is approximate. */
#ifndef BB_HARNESS_TRACE_READER_H
#define BB_HARNESS_TRACE_READER_H

#include "harness/trace/trace.h"
#include "support/text.h"

struct bb_trace {
    struct bb_trace_summary summary;
    /* These grow, and may move, as epochs are read. An index means the same in every window. */
    struct bb_trace_site *sites;
    size_t site_count;
    struct bb_trace_class *classes;
    size_t class_count;
    size_t thread_count;
    /* Empty, or the end of a sentence about the file, such as "is cut short". */
    struct bb_text fault;
    struct bb_trace_decoder *decoder;
};

/* Reads the summary. False on a fault. Either way, the trace must be closed. */
bool bb_trace_open(struct bb_trace *trace, const char *path);

/* Valid until the next call. Null at the end, or on a fault. */
const struct bb_trace_epoch *bb_trace_next_epoch(struct bb_trace *trace);

void bb_trace_close(struct bb_trace *trace);

#endif
