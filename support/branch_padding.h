/* Whether this build pads its branches for Skylake's JCC erratum: see cmake/Flags.cmake. */
#ifndef BB_SUPPORT_BRANCH_PADDING_H
#define BB_SUPPORT_BRANCH_PADDING_H

#ifndef BB_PADS_BRANCHES
#define BB_PADS_BRANCHES 0
#endif

enum {
    BB_PADDED_BLOCK_BYTES = 32
};

#endif
