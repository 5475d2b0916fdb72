#ifndef BB_HARNESS_CLI_PLUG_INS_H
#define BB_HARNESS_CLI_PLUG_INS_H

/* Adds the file's barriers to the registry, or exits with the reason. */
void bb_load_plug_in(const char *path);

/* Loads it in a child first, and refuses one whose constructors crash, hang or exit. An exit(0)
 * would otherwise pass for the command's own success. */
void bb_vet_plug_in(const char *path);

#endif
