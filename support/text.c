#include "support/text.h"

#include "support/memory.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct bb_text bb_format(const char *format, ...) {
    struct bb_text text;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text.chars, sizeof text.chars, format, arguments);
    va_end(arguments);
    return text;
}

void bb_append(struct bb_text *text, const char *format, ...) {
    size_t length = strlen(text->chars);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text->chars + length, sizeof text->chars - length, format, arguments);
    va_end(arguments);
}

void bb_join(char **text, const char *separator, const char *format, ...) {
    char *piece = NULL;
    va_list arguments;
    va_start(arguments, format);
    piece = bb_checked(vasprintf(&piece, format, arguments) < 0 ? NULL : piece);
    va_end(arguments);
    if (!*text) {
        *text = piece;
        return;
    }
    size_t length = strlen(*text);
    *text = bb_checked(realloc(*text, length + strlen(separator) + strlen(piece) + 1));
    stpcpy(stpcpy(*text + length, separator), piece);
    free(piece);
}

struct bb_text bb_size_text(uint64_t bytes) {
    static const char *const suffixes[] = {"", "K", "M", "G", "T"};
    size_t power = 0;
    while (bytes > 0 && bytes % 1024 == 0 && power + 1 < BB_LENGTH(suffixes)) {
        bytes /= 1024;
        power++;
    }
    return bb_format("%" PRIu64 "%s", bytes, suffixes[power]);
}

struct bb_text bb_read_line(const char *path_format, ...) {
    char path[4096];
    va_list arguments;
    va_start(arguments, path_format);
    vsnprintf(path, sizeof path, path_format, arguments);
    va_end(arguments);
    return bb_read_field(path, "");
}

struct bb_text bb_read_field(const char *path, const char *key) {
    struct bb_text value = {""};
    FILE *file = fopen(path, "re");
    if (!file) {
        return value;
    }
    char *line = NULL;
    size_t capacity = 0;
    size_t key_length = strlen(key);
    while (getline(&line, &capacity, file) > 0) {
        if (strncmp(line, key, key_length) != 0) {
            continue;
        }
        size_t gap = strspn(line + key_length, ": \t");
        if (gap > 0 || key_length == 0) {
            const char *start = line + key_length + gap;
            value = bb_format("%.*s", (int)strcspn(start, "\n"), start);
            break;
        }
    }
    free(line);
    fclose(file);
    return value;
}
