/* Where the recorder's own files are, in a build tree or an installed copy. */
#ifndef BB_HARNESS_RECORD_AGENT_FILES_H
#define BB_HARNESS_RECORD_AGENT_FILES_H

#include <limits.h>

struct bb_agent_files {
    char library[PATH_MAX];
    char class_path[4 * PATH_MAX]; /* of the instrumenter */
};

/* Exits, saying what to install, if any is missing. */
void bb_find_agent_files(struct bb_agent_files *files);

#endif
