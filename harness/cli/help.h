/* The help pages of the commands written in C. The Python package has those of its own. */
#ifndef BB_HARNESS_CLI_HELP_H
#define BB_HARNESS_CLI_HELP_H

#include "harness/cli/options.h"

/* Every command in a line, and then the options of `run`, which is the default. */
void bb_print_general_help(void);

/* A command that has no page of its own gets the general one. */
void bb_print_help(enum bb_command command, const char *command_name);

#endif
