/* A plug-in's static variables are the one thing that separate heaps would still share. */
#ifndef BB_HARNESS_CAUSES_OWN_DATA_H
#define BB_HARNESS_CAUSES_OWN_DATA_H

#include <stdint.h>

/* A hash of the writable segments of the loaded file that holds this code. */
uint64_t bb_hash_own_data(const void *code);

#endif
