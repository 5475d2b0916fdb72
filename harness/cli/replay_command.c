/* The binary's half of `explain`: a CSV row for the baseline and one for the barrier, which say
 * where each kernel is and, unless this is a dry run, how much of it was replayed. */
#include "harness/cli/commands.h"
#include "harness/cli/complete_build.h"
#include "harness/cli/values.h"
#include "harness/explain/replay.h"
#include "harness/plug_ins/chatter.h"
#include "harness/plug_ins/registry.h"
#include "support/memory.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <limits.h>
#include <link.h>

/* A plug-in's kernel is not in the executable. */
static void write_location(struct bb_csv *csv, const struct bb_kernel *kernel) {
    Dl_info info;
    struct link_map *map = NULL;
    char path[PATH_MAX];
    if (!dladdr1((const void *)kernel->run, &info, (void **)&map, RTLD_DL_LINKMAP) ||
        !realpath(map->l_name[0] ? map->l_name : "/proc/self/exe", path)) {
        errx(BB_EXIT_FAILED, "cannot find the file that holds %s", kernel->symbol);
    }
    bb_csv_text(csv, "kernel", kernel->symbol);
    bb_csv_text(csv, "file", path);
    bb_csv_integer(csv, "address", (int64_t)((uintptr_t)kernel->run - map->l_addr));
}

/* Card and region shifts are patched into the code at run time, so a listing of the file would show
 * the defaults. This lists the patches as END:SHIFT, where END is the offset of the instruction's
 * end from the kernel's start. The list may run on into later kernels. */
static void write_patches(struct bb_csv *csv, const struct bb_case *item,
                          const struct bb_barrier *barrier, const struct bb_kernel *kernel) {
    struct bb_settings settings = bb_case_settings(item);
    char *text = NULL;
    for (const struct bb_shift_site *site = barrier->shift_sites.begin;
         (barrier->traits & (BB_USES_CARDS | BB_USES_REGIONS)) && site < barrier->shift_sites.end;
         site++) {
        uintptr_t end = (uintptr_t)site + (uintptr_t)site->end_offset;
        bool is_card = site->kind == BB_CARD_SHIFT_SITE;
        unsigned shift = is_card ? settings.card_shift : settings.region_shift;
        if (end > (uintptr_t)kernel->run &&
            shift != (is_card ? BB_DEFAULT_CARD_SHIFT : BB_DEFAULT_REGION_SHIFT)) {
            bb_join(&text, " ", "%" PRIuPTR ":%u", end - (uintptr_t)kernel->run, shift);
        }
    }
    bb_csv_text(csv, "patched_shifts", text);
    free(text);
}

static void write_side(struct bb_csv *csv, const struct bb_case *item,
                       const struct bb_barrier *barrier, struct bb_replayed replayed) {
    enum bb_loop loop = item->workload->loop;
    const struct bb_kernel *kernel = bb_case_kernel(item, barrier);
    /* How many barriers one iteration of the loop has. In an allocating workload that varies. */
    int64_t sites = loop >= BB_LOOP_ACCESSES                      ? BB_NOT_APPLICABLE
                    : loop >= BB_LOOP_COPY && loop <= BB_LOOP_CAS ? 1
                                                                  : BB_UNROLL;
    do {
        bb_csv_integer(csv, "schema_version", BB_SCHEMA_VERSION);
        write_location(csv, kernel);
        write_patches(csv, item, barrier, kernel);
        bb_csv_integer(csv, "sites", sites);
        bb_csv_integer(csv, "operations", (int64_t)replayed.operations);
        bb_csv_integer(csv, "kernel_calls", (int64_t)replayed.kernel_calls);
    } while (bb_csv_end_row(csv));
}

static void require_replayable(const struct bb_options *options, const struct bb_case *item) {
    struct bb_text obstacle = bb_case_obstacle(item, &options->topology);
    if (obstacle.chars[0]) {
        bb_refuse("%s", obstacle.chars);
    }
    if (!options->dry_run && bb_case_loop(item) == BB_LOOP_REPLAY) {
        bb_refuse("the loop of traces, mixes and --work cannot be simulated, since it sizes its "
                  "work by the clock");
    }
    if (!options->dry_run && bb_case_settings(item).concurrent) {
        bb_refuse("with a concurrent collector, the paths taken depend on timing");
    }
}

int bb_command_replay(struct bb_options *options) {
    struct bb_case item = bb_named_case(options, "replay");
    require_replayable(options, &item);
    if (bb_case_needs_complete_build(&item)) {
        bb_restart_in_complete_build(options);
    }
    const struct bb_barrier *const sides[] = {&bb_barrier_none, item.barrier};
    struct bb_csv csv = bb_csv_begin(stdout);
    for (size_t side = 0; side < BB_LENGTH(sides); side++) {
        struct bb_replayed replayed = {0};
        int output = bb_divert_chatter();
        const char *error =
            options->dry_run ? NULL : bb_replay_case(&item, sides[side], options->seed, &replayed);
        bb_end_diversion(output);
        if (error) {
            errx(BB_EXIT_FAILED, "%s", error);
        }
        write_side(&csv, &item, sides[side], replayed);
    }
    return BB_EXIT_OK;
}
