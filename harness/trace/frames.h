/* The outer layer of a trace's file: its header, its zstd frames and its summary. */
#ifndef BB_HARNESS_TRACE_FRAMES_H
#define BB_HARNESS_TRACE_FRAMES_H

#include "harness/trace/trace.h"
#include "support/text.h"

#include <zstd.h>

struct bb_trace_frames {
    uint8_t *file;
    size_t file_bytes;
    size_t position;         /* of the next frame */
    size_t summary_position; /* where the windows' frames end */
    ZSTD_DCtx *decompressor;
    uint8_t *content; /* of the frame last decompressed */
    size_t content_bytes;
    size_t longest_content_bytes; /* of any frame in the file */
};

/* Both return what is wrong, or empty text. Opening checks the size of every frame, so a file that
 * is cut short or too large is refused before any work is done. */
struct bb_text bb_trace_frames_open(struct bb_trace_frames *frames, const char *path,
                                    struct bb_trace_summary *summary);
struct bb_text bb_trace_frames_next(struct bb_trace_frames *frames);

/* Also after a failure to open. */
void bb_trace_frames_close(struct bb_trace_frames *frames);

#endif
