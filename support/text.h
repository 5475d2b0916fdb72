/* Short text, returned by value so that nobody has to free it. */
#ifndef BB_SUPPORT_TEXT_H
#define BB_SUPPORT_TEXT_H

#include <barrierbench/compiler.h>

struct bb_text {
    char chars[320]; /* longer text is cut */
};

__attribute__((format(printf, 1, 2))) struct bb_text bb_format(const char *format, ...);
__attribute__((format(printf, 2, 3))) void bb_append(struct bb_text *text, const char *format, ...);

/* For text of any length. `*text` starts as null, and the caller frees it. The separator goes
 * before every piece but the first. */
__attribute__((format(printf, 3, 4))) void bb_join(char **text, const char *separator,
                                                   const char *format, ...);

/* "16K" or "256M" where that is exact, otherwise the number of bytes. */
struct bb_text bb_size_text(uint64_t bytes);

/* A file's first line, or empty text if it cannot be read. */
__attribute__((format(printf, 1, 2))) struct bb_text bb_read_line(const char *path_format, ...);

/* What follows `key` and a colon or blanks, on the first line that starts so; or empty text. */
struct bb_text bb_read_field(const char *path, const char *key);

#endif
