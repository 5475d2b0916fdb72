/* Stands in for /sys and /proc, in a test linked with --wrap=fopen. Only the files that the test
 * has made up exist. */
#ifndef BB_TESTS_SUPPORT_MADE_UP_FILES_H
#define BB_TESTS_SUPPORT_MADE_UP_FILES_H

#include "support/text.h"
#include "tests/support/unit.h"

#include <stdio.h>
#include <string.h>

static struct {
    struct bb_text path;
    struct bb_text content;
} made_up_files[256];
static size_t made_up_file_count;

static inline void make_up_file(const char *path, const char *content) {
    assert_true(made_up_file_count < BB_LENGTH(made_up_files));
    made_up_files[made_up_file_count].path = bb_format("%s", path);
    made_up_files[made_up_file_count++].content = bb_format("%s\n", content);
}

static inline void make_up_cpu_file(int cpu, const char *name, const char *content) {
    make_up_file(bb_format("/sys/devices/system/cpu/cpu%d/%s", cpu, name).chars, content);
}

/* The latest version of a file is the one that is read. */
// NOLINTNEXTLINE(bugprone-reserved-identifier)
FILE *__wrap_fopen(const char *path, const char *mode) {
    (void)mode;
    for (size_t index = made_up_file_count; index-- > 0;) {
        char *content = made_up_files[index].content.chars;
        if (strcmp(path, made_up_files[index].path.chars) == 0) {
            return fmemopen(content, strlen(content), "r");
        }
    }
    return NULL;
}

#endif
