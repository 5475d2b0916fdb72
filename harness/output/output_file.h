/* A file that is replaced whole or not at all. */
#ifndef BB_HARNESS_OUTPUT_OUTPUT_FILE_H
#define BB_HARNESS_OUTPUT_OUTPUT_FILE_H

#include <stdbool.h>
#include <stdio.h>

struct bb_output_file {
    const char *path;
    FILE *stream;
    char *target;    /* `path` with its links followed */
    char *temporary; /* null when writing straight to a device, a pipe or a descriptor */
};

/* Whether bb_output_open would work, leaving nothing behind. If not, errno says why. */
bool bb_output_is_writable(const char *path);

/* Whether writing it again would replace what was written, and not follow it. */
bool bb_output_is_replaced(const char *path);

/* Whether two paths lead to one place, as far as can be told before either is written. */
bool bb_output_is_same(const char *left, const char *right);

/* "-" is standard output. False, with errno set, on failure. */
bool bb_output_open(struct bb_output_file *file, const char *path);

/* False, with errno set, if any write failed. An earlier file of that name is then untouched. */
bool bb_output_commit(struct bb_output_file *file);

#endif
