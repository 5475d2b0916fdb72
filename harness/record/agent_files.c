#include "harness/record/agent_files.h"

#include "support/memory.h"

#include <stdio.h>
#include <unistd.h>

/* Relative to the executable's folder: in a build tree, and installed. */
static const char *const folders[] = {"recorder", BB_INSTALLED_RECORDER};

static bool find_file(const char *name, char path[PATH_MAX]) {
    char executable[PATH_MAX];
    if (!realpath("/proc/self/exe", executable)) {
        err(BB_EXIT_FAILED, "cannot find barrierbench's own file");
    }
    *strrchr(executable, '/') = '\0';
    for (size_t index = 0; index < BB_LENGTH(folders); index++) {
        char candidate[2 * PATH_MAX];
        snprintf(candidate, sizeof candidate, "%s/%s/%s", executable, folders[index], name);
        if (realpath(candidate, path)) {
            return true;
        }
    }
    return false;
}

void bb_find_agent_files(struct bb_agent_files *files) {
    static const char missing[] = BB_RECORDER_MISSING;
    if (missing[0]) {
        errx(BB_EXIT_FAILED,
             "this build has no recorder, since it found no %s. On Debian, install "
             "default-jdk-headless and libasm-java, and build again",
             missing);
    }
    char jar[PATH_MAX];
    if (!find_file("libbarrierbench_agent.so", files->library) ||
        !find_file("instrumenter.jar", jar)) {
        errx(BB_EXIT_FAILED,
             "the recorder's files are not in %s, seen from the executable's folder; 'cmake "
             "--install' copies them there",
             BB_INSTALLED_RECORDER);
    }
    if (strchr(files->library, '=') || strchr(jar, ':')) {
        errx(BB_EXIT_FAILED, "a JVM cannot load '%s', because of the = or : in its path",
             files->library);
    }
    char asm_jars[] = BB_ASM_JARS;
    snprintf(files->class_path, sizeof files->class_path, "%s:%s", jar, asm_jars);
    for (char *rest = asm_jars, *path; (path = strsep(&rest, ":"));) {
        if (access(path, R_OK) != 0) {
            errx(BB_EXIT_FAILED, "recording needs ASM's %s. On Debian, install libasm-java", path);
        }
    }
}
