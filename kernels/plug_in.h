/* How a shared object hands its barriers over. BB_DEFINE_BARRIER does this by itself. */
#ifndef BB_KERNELS_PLUG_IN_H
#define BB_KERNELS_PLUG_IN_H

#include <barrierbench/barrier.h>

/* Raise it whenever code compiled against the old headers would go wrong. The loader looks for the
 * stamp in the file, so that it can refuse a plug-in without running or linking any of it. */
#define BB_INTERFACE_VERSION 2
#define BB_STAMP_PREFIX "barrierbench plug-in interface "

#if defined(__clang__)
#define BB_COMPILER                                                                \
    "clang " BB_QUOTE(__clang_major__) "." BB_QUOTE(__clang_minor__) "." BB_QUOTE( \
        __clang_patchlevel__)
#else
#define BB_COMPILER "gcc " __VERSION__
#endif

struct bb_offer {
    const char *stamp;
    size_t layout; /* catches most changes of the headers that forgot to raise the version */
    const char *compiler;
    const struct bb_barrier *barrier;
};

BB_INLINE size_t bb_interface_layout(void) {
    return sizeof(struct bb_barrier) << 40 ^ sizeof(struct bb_thread) << 20 ^
           sizeof(struct bb_runtime) ^ sizeof(struct bb_collector) << 30 ^
           sizeof(struct bb_fast_paths) << 10;
}

/* For a plug-in's constructors, while it is being loaded. */
void bb_plug_in_offer(struct bb_offer offer);

// clang-format off
#ifdef BB_BUILT_IN
#define BB_BARRIER_LINKAGE(id)
#else
/* Static, or the executable's barrier of the same id would take its place. */
#define BB_BARRIER_LINKAGE(id) \
    static const struct bb_barrier bb_barrier_##id; \
    static __attribute__((constructor)) void bb_offer_##id(void) { \
        bb_plug_in_offer((struct bb_offer){BB_STAMP_PREFIX BB_QUOTE(BB_INTERFACE_VERSION), \
                                           bb_interface_layout(), BB_COMPILER, &bb_barrier_##id}); \
    } \
    static
#endif
// clang-format on

#endif
