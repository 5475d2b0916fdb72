/* barrierbench's `field` workload on one thread, with Lean 4's own counts. It is in C, which Lean
 * compiles to, since a Lean program has no uncounted store to serve as the baseline.
 *
 * Usage: lean_stores structure|cell. The first updates a field in line, and the second calls what
 * ST.Ref.set calls. Prints a line for each pair of slices: the nanoseconds of a counted store, and
 * of a plain one. */
#include <lean/lean.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum {
    LANES = 8,
    HOLDERS = 224, /* as in a working set of 16K */
    PASS_STORES = 2 * HOLDERS,
    PASSES_PER_SLICE = 18, /* about 8,192 stores */
    SLICES = 10000
};

/* From a holder to its value, in each half of a pass. */
static const size_t distances[] = {10, 23};

static struct store {
    lean_object *holder;
    lean_object *value;
} stream[PASS_STORES];

void lean_initialize_runtime_module(void);

static inline void set_field(struct store store) {
    lean_inc(store.value);
    lean_dec(lean_ctor_get(store.holder, 0));
    lean_ctor_set(store.holder, 0, store.value);
}

static inline void set_cell(struct store store) {
    lean_inc(store.value);
    lean_st_ref_set(store.holder, store.value);
}

/* The slot is at the same place in both kinds. A whole pass leaves the counts right. */
static inline void set_plainly(struct store store) {
    ((volatile lean_ref_object *)store.holder)->m_value = store.value;
}

static inline __attribute__((always_inline)) void pass(void (*set)(struct store)) {
    for (const struct store *step = stream; step < stream + PASS_STORES; step += LANES) {
#pragma GCC unroll LANES
        for (size_t lane = 0; lane < LANES; lane++) {
            set(step[lane]);
        }
    }
}

static __attribute__((noipa)) void store_fields(void) {
    pass(set_field);
}

static __attribute__((noipa)) void store_cells(void) {
    pass(set_cell);
}

static __attribute__((noipa)) void store_plainly(void) {
    pass(set_plainly);
}

static double now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static double nanoseconds_per_store(void (*kernel)(void)) {
    double start_ns = now_ns();
    for (int done = 0; done < PASSES_PER_SLICE; done++) {
        kernel();
    }
    return (now_ns() - start_ns) / (PASSES_PER_SLICE * PASS_STORES);
}

/* It takes 32 bytes, as barrierbench's objects do. A cell takes 16. */
static lean_object *new_structure(void) {
    lean_object *structure = lean_alloc_ctor(0, 1, 16);
    lean_ctor_set(structure, 0, lean_box(0));
    return structure;
}

int main(int count, char **arguments) {
    static lean_object *nodes[HOLDERS];
    static double times[SLICES][2];
    bool has_cells = count > 1 && strcmp(arguments[1], "cell") == 0;
    lean_initialize_runtime_module();
    for (size_t index = 0; index < HOLDERS; index++) {
        nodes[index] = has_cells ? lean_st_mk_ref(lean_box(0)) : new_structure();
    }
    const size_t half = HOLDERS / 2;
    for (size_t position = 0; position < PASS_STORES; position++) {
        size_t index = position % HOLDERS;
        size_t value = (index < half ? half : 0) + (index + distances[position / HOLDERS]) % half;
        stream[position] = (struct store){nodes[index], nodes[value]};
    }
    for (size_t slice = 0; slice < SLICES; slice++) {
        times[slice][0] = nanoseconds_per_store(has_cells ? store_cells : store_fields);
        times[slice][1] = nanoseconds_per_store(store_plainly);
    }
    for (size_t slice = 0; slice < SLICES; slice++) {
        printf("%f %f\n", times[slice][0], times[slice][1]);
    }
}
