#include "harness/output/output_file.h"

#include "support/memory.h"
#include "support/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_LINKS = 40 /* as in Linux */
};

static int folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

/* The descriptor that a path such as /dev/fd/3 names, or -1. */
static int descriptor_named(const char *path) {
    struct stat own;
    struct stat folder;
    bool is_own = stat("/proc/self/fd", &own) == 0 &&
                  stat(bb_format("%.*s.", folder_length(path), path).chars, &folder) == 0 &&
                  folder.st_dev == own.st_dev && folder.st_ino == own.st_ino;
    const char *name = path + folder_length(path);
    bool is_number = name[0] && name[strspn(name, "0123456789")] == '\0';
    return is_own && is_number ? (int)strtol(name, NULL, 10) : -1;
}

/* Unlike realpath, this follows a link to a file that does not exist yet, and stops at a
 * descriptor. The caller frees the result. */
static char *follow_links(const char *path) {
    char *target = bb_checked(strdup(path));
    char text[PATH_MAX];
    ssize_t length = 0;
    for (size_t count = 0; count < MOST_LINKS && descriptor_named(target) < 0 &&
                           (length = readlink(target, text, sizeof text)) > 0;
         count++) {
        char *next = NULL;
        bb_join(&next, "", "%.*s%.*s", text[0] == '/' ? 0 : folder_length(target), target,
                (int)length, text);
        free(target);
        target = next;
    }
    return target;
}

/* What is open already is written through its descriptor, even if that is a regular file: a new
 * file in its place would be lost to whoever opened it. */
static int descriptor_behind(const char *path) {
    char *target = follow_links(path);
    int descriptor = strcmp(path, "-") == 0 ? STDOUT_FILENO : descriptor_named(target);
    free(target);
    return descriptor;
}

static bool is_standard_output(const char *path) {
    return descriptor_behind(path) == STDOUT_FILENO;
}

bool bb_output_is_same(const char *left, const char *right) {
    if (is_standard_output(left) || is_standard_output(right)) {
        return is_standard_output(left) && is_standard_output(right);
    }
    struct stat first;
    struct stat second;
    if (stat(left, &first) != 0 || stat(right, &second) != 0) {
        return strcmp(left, right) == 0;
    }
    return S_ISREG(first.st_mode) && first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static bool is_device_or_pipe(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

static void discard(struct bb_output_file *file) {
    int cause = errno;
    if (file->stream) {
        fclose(file->stream);
    }
    if (file->temporary) {
        unlink(file->temporary);
    }
    free(file->temporary);
    free(file->target);
    *file = (struct bb_output_file){.path = file->path};
    errno = cause;
}

/* The mode that the file has now, or would get if it were created. False if it is not writable. */
static bool mode_for(const char *path, mode_t *mode) {
    struct stat status;
    if (stat(path, &status) != 0) {
        mode_t mask = umask(0);
        umask(mask);
        *mode = 0666 & ~mask;
        return errno == ENOENT && path[0] != '\0';
    }
    *mode = status.st_mode & 07777;
    errno = EISDIR;
    return !S_ISDIR(status.st_mode) && access(path, W_OK) == 0;
}

static bool open_temporary(struct bb_output_file *file) {
    mode_t mode = 0;
    if (!mode_for(file->path, &mode)) {
        return false;
    }
    file->target = follow_links(file->path);
    char *name = NULL;
    if (asprintf(&name, "%.*s.barrierbench-XXXXXX", folder_length(file->target), file->target) <
        0) {
        return false;
    }
    int descriptor = mkstemp(name);
    if (descriptor < 0) {
        free(name);
        return false;
    }
    file->temporary = name;
    file->stream = bb_checked(fdopen(descriptor, "w"));
    fchmod(descriptor, mode);
    return true;
}

static FILE *open_descriptor(int descriptor) {
    int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    FILE *stream = copy < 0 ? NULL : fdopen(copy, "w");
    if (!stream && copy >= 0) {
        close(copy);
        errno = EBADF;
    }
    return stream;
}

bool bb_output_open(struct bb_output_file *file, const char *path) {
    *file = (struct bb_output_file){.path = path};
    int descriptor = descriptor_behind(path);
    if (descriptor >= 0) {
        file->stream = descriptor == STDOUT_FILENO ? stdout : open_descriptor(descriptor);
    } else if (is_device_or_pipe(path)) {
        file->stream = fopen(path, "we");
    } else if (!open_temporary(file)) {
        discard(file);
    }
    return file->stream;
}

bool bb_output_is_writable(const char *path) {
    if (is_standard_output(path)) {
        return true;
    }
    /* Opening and closing a pipe would end its reader's input. */
    if (is_device_or_pipe(path) && descriptor_behind(path) < 0) {
        return access(path, W_OK) == 0;
    }
    struct bb_output_file file;
    bool opened = bb_output_open(&file, path);
    discard(&file);
    return opened;
}

bool bb_output_is_replaced(const char *path) {
    return descriptor_behind(path) < 0 && !is_device_or_pipe(path);
}

/* The errno of an earlier failed write is long gone, so this makes another to learn the cause. */
static bool flush(FILE *stream) {
    if (!ferror(stream)) {
        return fflush(stream) == 0;
    }
    if (fputc('\n', stream) != EOF && fflush(stream) == 0) {
        errno = EIO;
    }
    return false;
}

bool bb_output_commit(struct bb_output_file *file) {
    bool written = flush(file->stream);
    if (file->stream == stdout) {
        file->stream = NULL;
    } else if (written && file->temporary) {
        written = fsync(fileno(file->stream)) == 0 && rename(file->temporary, file->target) == 0;
        if (written) {
            free(file->temporary);
            file->temporary = NULL;
        }
    }
    discard(file);
    return written;
}
