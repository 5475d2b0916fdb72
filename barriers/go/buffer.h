/* Go's write-barrier buffer, of which each thread has one. */
#ifndef BB_BARRIERS_GO_BUFFER_H
#define BB_BARRIERS_GO_BUFFER_H

#include <barrierbench/compiler.h>

enum {
    BB_GO_BUFFER_ENTRIES = 512
};

/* Fills upward. */
struct bb_go_buffer {
    void **next;
    void **end;
    void *entries[BB_GO_BUFFER_ENTRIES];
};

#endif
