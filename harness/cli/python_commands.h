/* The commands that the Python package implements. */
#ifndef BB_HARNESS_CLI_PYTHON_COMMANDS_H
#define BB_HARNESS_CLI_PYTHON_COMMANDS_H

/* Replaces this process with the package. `arguments` follow the command's name. */
__attribute__((noreturn)) void bb_run_python_command(const char *name, int count, char **arguments);

#endif
