#include "harness/cli/python_commands.h"

#include "harness/cli/commands.h"
#include "harness/cli/values.h"
#include "support/memory.h"

#include <limits.h>
#include <unistd.h>

/* The package's folder replaces the current one on the path, so no file of the user's is imported.
 */
static const char bootstrap[] = "import sys; sys.path[0] = sys.argv.pop(1); "
                                "from barrierbench.cli import main; sys.exit(main(sys.argv[1:]))";

/* Relative to the executable's folder: in a build tree, and installed. */
static const char *const data_folders[] = {"share/barrierbench", BB_INSTALLED_DATA};

static const char *own_path(void) {
    static char executable[PATH_MAX];
    if (!realpath("/proc/self/exe", executable)) {
        err(BB_EXIT_FAILED, "cannot find barrierbench's own file");
    }
    return executable;
}

/* Null if there is none. */
static char *find_data(const char *executable) {
    int folder_length = (int)(strrchr(executable, '/') - executable);
    for (size_t index = 0; index < BB_LENGTH(data_folders); index++) {
        char *folder = NULL;
        int length = asprintf(&folder, "%.*s/%s", folder_length, executable, data_folders[index]);
        if (access(bb_checked(length < 0 ? NULL : folder), X_OK) == 0) {
            return folder;
        }
        free(folder);
    }
    return NULL;
}

const char *bb_data_folder(void) {
    static char *folder;
    folder = folder ? folder : find_data(own_path());
    return folder;
}

void bb_run_python_command(const char *name, int count, char **arguments) {
    const char *executable = own_path();
    if (!bb_data_folder()) {
        errx(BB_EXIT_FAILED,
             "the Python package is not in %.*s/%s; 'cmake --install' copies it there",
             (int)(strrchr(executable, '/') - executable), executable, BB_INSTALLED_DATA);
    }
    const char *start[] = {NULL, "-BXutf8", "-c", bootstrap, bb_data_folder(), executable, name};
    const char **vector = bb_allocate(BB_LENGTH(start) + (size_t)count + 1, sizeof *vector);
    memcpy(vector, start, sizeof start);
    memcpy(vector + BB_LENGTH(start), arguments, (size_t)count * sizeof *vector);

    const char *chosen = getenv("BARRIERBENCH_PYTHON");
    if (chosen && chosen[0]) {
        vector[0] = chosen;
        execvp(chosen, (char **)vector);
        err(BB_EXIT_FAILED, "BARRIERBENCH_PYTHON: cannot run '%s'", chosen);
    }
    /* The build's choice may be missing on another machine. The distribution's packages go to the
     * second. */
    const char *const interpreters[] = {BB_PYTHON, "/usr/bin/python3", "python3"};
    for (size_t index = 0; index < BB_LENGTH(interpreters); index++) {
        vector[0] = interpreters[index];
        execvp(vector[0], (char **)vector);
    }
    errx(BB_EXIT_FAILED, "'%s' needs Python 3.11 or later; on Debian, install python3", name);
}
