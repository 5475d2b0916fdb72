/* The commands that the Python package implements. */
#ifndef BB_HARNESS_CLI_PYTHON_COMMANDS_H
#define BB_HARNESS_CLI_PYTHON_COMMANDS_H

/* Replaces this process with the package. `arguments` follow the command's name. */
__attribute__((noreturn)) void bb_run_python_command(const char *name, int count, char **arguments);

/* The folder of the Python package, the configs and the shipped traces; null if it is missing. */
const char *bb_data_folder(void);

#endif
