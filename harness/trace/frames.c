#include "harness/trace/frames.h"

#include "harness/trace/format.h"
#include "harness/trace/summary.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd_errors.h>

static const struct bb_text no_fault = {""};

static struct bb_text map_file(struct bb_trace_frames *frames, const char *path) {
    /* Without O_NONBLOCK, a FIFO would wait for a writer. */
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) {
        return bb_format("cannot be read: %s", strerror(errno));
    }
    struct bb_text fault = no_fault;
    struct stat status;
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode)) {
        fault = bb_format("is not a regular file");
    } else if (status.st_size == 0) {
        fault = bb_format("is empty");
    } else {
        void *file = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
        if (file == MAP_FAILED) {
            fault = bb_format("cannot be read: %s", strerror(errno));
        } else {
            frames->file = file;
            frames->file_bytes = (size_t)status.st_size;
        }
    }
    close(descriptor);
    return fault;
}

static struct bb_text read_header(struct bb_trace_frames *frames) {
    char header[sizeof BB_TRACE_MAGIC + 8] = "";
    memcpy(header, frames->file, bb_min(frames->file_bytes, sizeof header - 1));
    size_t magic_bytes = strlen(BB_TRACE_MAGIC);
    if (memcmp(header, BB_TRACE_MAGIC, bb_min(magic_bytes, frames->file_bytes)) != 0) {
        return bb_format("is not a trace; 'barrierbench record' makes one");
    }
    size_t end = magic_bytes + strspn(header + magic_bytes, "0123456789");
    long version = strtol(header + magic_bytes, NULL, 10);
    if (end >= frames->file_bytes) {
        return bb_format("is cut short, in its header");
    }
    if (header[end] != '\n' || version < 1) {
        return bb_format("is corrupt: its header has no version");
    }
    if (version > BB_TRACE_VERSION) {
        return bb_format("is of version %ld, and this barrierbench reads up to version %d; use a "
                         "newer one",
                         version, BB_TRACE_VERSION);
    }
    frames->position = end + 1;
    return no_fault;
}

static struct bb_text find_last_frame(struct bb_trace_frames *frames) {
    uint64_t decoded_bytes = 0;
    size_t count = 0;
    for (size_t position = frames->position; position < frames->file_bytes;) {
        const uint8_t *frame = frames->file + position;
        size_t size_bytes = ZSTD_findFrameCompressedSize(frame, frames->file_bytes - position);
        if (ZSTD_getErrorCode(size_bytes) == ZSTD_error_srcSize_wrong) {
            return bb_format("is cut short, in the frame at byte %zu", position);
        }
        /* RFC 8878: the magic number, then a descriptor whose bit 2 promises a checksum. */
        if (ZSTD_isError(size_bytes) || memcmp(frame, "\x28\xb5\x2f\xfd", 4) != 0 ||
            !(frame[4] & 4)) {
            return bb_format("is corrupt: byte %zu starts no zstd frame with a checksum", position);
        }
        unsigned long long content_bytes = ZSTD_getFrameContentSize(frame, size_bytes);
        if (content_bytes > BB_TRACE_FRAME_LIMIT_BYTES) {
            return bb_format("is past a limit: the frame at byte %zu must state a size of at most "
                             "%d bytes",
                             position, BB_TRACE_FRAME_LIMIT_BYTES);
        }
        frames->longest_content_bytes = bb_max(frames->longest_content_bytes, content_bytes);
        decoded_bytes += content_bytes;
        if (decoded_bytes > (uint64_t)BB_TRACE_DECODED_LIMIT_MIB << 20 ||
            ++count > BB_TRACE_FRAME_LIMIT) {
            return bb_format("is past a limit: it has more than %d MiB of records, or %d frames",
                             BB_TRACE_DECODED_LIMIT_MIB, BB_TRACE_FRAME_LIMIT);
        }
        frames->summary_position = position;
        position += size_bytes;
    }
    return count > 0 ? no_fault : bb_format("is cut short, after its header");
}

struct bb_text bb_trace_frames_next(struct bb_trace_frames *frames) {
    const uint8_t *frame = frames->file + frames->position;
    size_t size_bytes = ZSTD_findFrameCompressedSize(frame, frames->file_bytes - frames->position);
    size_t result = ZSTD_isError(size_bytes)
                        ? size_bytes
                        : ZSTD_decompressDCtx(frames->decompressor, frames->content,
                                              frames->longest_content_bytes, frame, size_bytes);
    if (ZSTD_isError(result)) {
        return bb_format("is corrupt: the frame at byte %zu does not decompress (%s)",
                         frames->position, ZSTD_getErrorName(result));
    }
    frames->position += size_bytes;
    frames->content_bytes = result;
    return no_fault;
}

static struct bb_text read_summary(struct bb_trace_frames *frames,
                                   struct bb_trace_summary *summary) {
    size_t first_position = frames->position;
    frames->position = frames->summary_position;
    struct bb_text fault = bb_trace_frames_next(frames);
    frames->position = first_position;
    if (fault.chars[0]) {
        return fault;
    }
    char *text = (char *)frames->content;
    text[frames->content_bytes] = '\0';
    if (strncmp(text, BB_TRACE_SUMMARY_HEADING, strlen(BB_TRACE_SUMMARY_HEADING)) != 0) {
        return bb_format("is cut short: it does not end with a summary");
    }
    if (frames->content_bytes > BB_TRACE_SUMMARY_LIMIT_BYTES) {
        return bb_format("is past a limit: its summary has more than %d bytes",
                         BB_TRACE_SUMMARY_LIMIT_BYTES);
    }
    fault = bb_trace_parse_summary(text, summary);
    if (fault.chars[0]) {
        return bb_format("is corrupt: %s", fault.chars);
    }
    if ((size_t)summary->window_bytes != frames->summary_position - first_position) {
        return bb_format("is corrupt: its windows are not of the size that its summary gives");
    }
    if (summary->windows > BB_TRACE_WINDOW_LIMIT ||
        summary->heap_bytes / summary->region_bytes > BB_TRACE_REGION_LIMIT) {
        return bb_format("is past a limit: it has more than %d windows, or %d regions",
                         BB_TRACE_WINDOW_LIMIT, BB_TRACE_REGION_LIMIT);
    }
    return no_fault;
}

struct bb_text bb_trace_frames_open(struct bb_trace_frames *frames, const char *path,
                                    struct bb_trace_summary *summary) {
    *frames = (struct bb_trace_frames){.decompressor = bb_checked(ZSTD_createDCtx())};
    struct bb_text fault = map_file(frames, path);
    if (frames->file) {
        fault = read_header(frames);
    }
    if (!fault.chars[0]) {
        fault = find_last_frame(frames);
    }
    if (fault.chars[0]) {
        return fault;
    }
    frames->content = bb_checked(malloc(frames->longest_content_bytes + 1));
    return read_summary(frames, summary);
}

void bb_trace_frames_close(struct bb_trace_frames *frames) {
    if (frames->file) {
        munmap(frames->file, frames->file_bytes);
    }
    ZSTD_freeDCtx(frames->decompressor);
    free(frames->content);
}
