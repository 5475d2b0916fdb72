#include "harness/output/output_file.h"

#include "support/memory.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_standard_output(const char *path) {
    return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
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
    char *resolved = realpath(file->path, NULL);
    file->target = resolved ? resolved : bb_checked(strdup(file->path));
    const char *slash = strrchr(file->target, '/');
    int folder_length = slash ? (int)(slash + 1 - file->target) : 0;
    char *name = NULL;
    if (asprintf(&name, "%.*s.barrierbench-XXXXXX", folder_length, file->target) < 0) {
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

bool bb_output_open(struct bb_output_file *file, const char *path) {
    *file = (struct bb_output_file){.path = path};
    if (is_standard_output(path)) {
        file->stream = stdout;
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
    if (is_device_or_pipe(path)) {
        return access(path, W_OK) == 0;
    }
    struct bb_output_file file;
    bool opened = bb_output_open(&file, path);
    discard(&file);
    return opened;
}

bool bb_output_commit(struct bb_output_file *file) {
    bool written = fflush(file->stream) == 0 && !ferror(file->stream);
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
