#include "harness/cases/axes.h"

#include "harness/cases/sources.h"
#include "harness/machine/placement.h"
#include "runtime/runtime.h"

#include <inttypes.h>

#define KIB(count) ((int64_t)(count) << 10)
#define MIB(count) ((int64_t)(count) << 20)

const struct bb_axis_info bb_axes[BB_AXES] = {
    [BB_AXIS_IMPL] = {.option = "impl",
                      .column = "impl",
                      .help = "the fast path's language (default asm)",
                      .words = {"c", "asm"},
                      .usual = BB_IMPL_ASM},
    [BB_AXIS_THREADS] = {.option = "threads",
                         .column = "threads",
                         .help = "mutator threads, or all (default 1; 2 for shared-*)",
                         .kind = BB_COUNT,
                         .least = 1,
                         .most = CPU_SETSIZE,
                         .usual = BB_NOT_APPLICABLE,
                         .shapes_baseline = true},
    [BB_AXIS_WORKING_SET] =
        {.option = "working-set",
         .column = "working_set_bytes",
         .help = "of all threads together: a size, or L1, L2, LLC or a multiple such as "
                 "4xLLC (default 16K a thread; 16M for random)",
         .kind = BB_SIZE,
         .least = KIB(2),
         .most = MIB(1 << 20),
         .usual = BB_NOT_APPLICABLE,
         .shapes_baseline = true,
         .only_for_measuring = true},
    [BB_AXIS_MARKING] = {.option = "marking",
                         .column = "marking",
                         .help = "whether marking is under way (default both)",
                         .words = {"off", "on"},
                         .usual = BB_NOT_APPLICABLE,
                         .barrier_trait = BB_USES_MARKING},
    [BB_AXIS_OOPS] = {.option = "oops",
                      .column = "oops",
                      .help = "64-bit or compressed 32-bit references (default wide)",
                      .words = {"wide", "narrow"},
                      .usual = BB_OOPS_WIDE,
                      .shapes_baseline = true},
    [BB_AXIS_EPOCH] = {.option = "epoch",
                       .column = "epoch_ops",
                       .help = "operations a thread does between collections (default 65536)",
                       .kind = BB_COUNT,
                       .least = 64,
                       .most = MIB(64),
                       .usual = KIB(64),
                       .only_for_measuring = true},
    [BB_AXIS_COLLECTOR] =
        {.option = "collector",
         .column = "collector",
         .help = "collect in a pause between epochs, or on a CPU of its own (default paused)",
         .words = {"paused", "concurrent"},
         .usual = BB_COLLECTOR_PAUSED},
    [BB_AXIS_PLACEMENT] = {.option = "placement",
                           .column = "placement",
                           .help = "the memory's NUMA nodes (default local)",
                           .words = {"local", "remote", "interleave", "unbound"},
                           .numbered_word = "node:",
                           .most = BB_NODE_LIMIT - 1,
                           .usual = BB_PLACE_LOCAL,
                           .shapes_baseline = true,
                           .only_for_measuring = true},
    [BB_AXIS_PAGES] = {.option = "pages",
                       .column = "pages",
                       .help = "base or transparent huge pages (default small)",
                       .words = {"small", "huge"},
                       .usual = BB_PAGES_SMALL,
                       .shapes_baseline = true,
                       .only_for_measuring = true},
    [BB_AXIS_CARD_SIZE] = {.option = "card-size",
                           .column = "card_size_bytes",
                           .help = "128, 256, 512 or 1K (default 512)",
                           .kind = BB_POWER_OF_TWO_SIZE,
                           .least = 128,
                           .most = 1024,
                           .usual = 1 << BB_DEFAULT_CARD_SHIFT,
                           .barrier_trait = BB_USES_CARDS},
    [BB_AXIS_REGION_SIZE] = {.option = "region-size",
                             .column = "region_size_bytes",
                             .help = "G1's, a power of two from 1M to 512M (default 1M)",
                             .kind = BB_POWER_OF_TWO_SIZE,
                             .least = MIB(1),
                             .most = MIB(512),
                             .usual = 1 << BB_DEFAULT_REGION_SHIFT,
                             .barrier_trait = BB_USES_REGIONS},
    [BB_AXIS_SATB_BUFFER] = {.option = "satb-buffer",
                             .column = "satb_buffer_entries",
                             .help = "entries in an SATB buffer (default 1024)",
                             .kind = BB_COUNT,
                             .least = 1,
                             .most = KIB(64),
                             .usual = 1024,
                             .barrier_trait = BB_USES_SATB_BUFFERS},
    [BB_AXIS_SATB_THRESHOLD] =
        {.option = "satb-threshold",
         .column = "satb_threshold_percent",
         .help = "hand over a full buffer if filtering leaves more than this % of it (default 60)",
         .kind = BB_COUNT,
         .least = 0,
         .most = 100,
         .usual = 60,
         .barrier_trait = BB_USES_SATB_BUFFERS},
    [BB_AXIS_COPY_LENGTH] = {.option = "copy-length",
                             .column = "copy_length",
                             .help = "elements in one arraycopy (default 4,64,1024)",
                             .kind = BB_COUNT,
                             .least = 1,
                             .most = KIB(16),
                             .usual = BB_NOT_APPLICABLE,
                             .shapes_baseline = true,
                             .only_for_measuring = true},
    [BB_AXIS_CYCLE_COLLECTOR] =
        {.option = "cycles",
         .column = "cycle_collector",
         .help = "how a counting barrier collects garbage cycles (default none; trace for rc-lxr)",
         .words = {"none", "trace", "trial", "concurrent"},
         .usual = BB_CYCLES_NONE},
    [BB_AXIS_BACK_REFERENCES] =
        {.option = "back-references",
         .column = "back_references",
         .help = "the links that close the garbage cycles of the workload 'cycles' (default both)",
         .words = {"strong", "weak"},
         .usual = BB_NOT_APPLICABLE,
         .shapes_baseline = true,
         .only_for_measuring = true},
    [BB_AXIS_SHARED_PERCENT] =
        {.option = "shared-percent",
         .column = "shared_percent",
         .help = "the % of shared-object's stores whose value is shared (default 100)",
         .kind = BB_COUNT,
         .least = 0,
         .most = 100,
         .usual = 100,
         .shapes_baseline = true,
         .only_for_measuring = true},
    [BB_AXIS_VALUES] = {.option = "values",
                        .column = "values",
                        .help = "the generation of the values that array stores (default old)",
                        .words = {"old", "young"},
                        .usual = BB_VALUES_OLD,
                        .shapes_baseline = true,
                        .only_for_measuring = true},
    [BB_AXIS_OPERANDS] = {.option = "operands",
                          .column = "operands",
                          .help = "whether a field store's holder and value pass through the load "
                                  "barrier (default given)",
                          .words = {"given", "loaded"},
                          .usual = BB_OPERANDS_GIVEN,
                          .barrier_trait = BB_KEEPS_TO_SPACE,
                          .only_for_measuring = true},
    [BB_AXIS_TRACE] = {.option = "trace",
                       .column = "trace",
                       .help = "recorded programs to replay: files, shipped traces' names, or all; "
                               "each has its own defaults for --threads, --oops and --collector",
                       .kind = BB_SOURCE,
                       .usual = BB_NOT_APPLICABLE,
                       .shapes_baseline = true},
    [BB_AXIS_MIX] =
        {.option = "mix",
         .column = "mix",
         .help = "single stores by weight, as in null=20,young=50,field=30; may be repeated",
         .kind = BB_SOURCE,
         .usual = BB_NOT_APPLICABLE,
         .shapes_baseline = true,
         .only_for_measuring = true},
    [BB_AXIS_WORK] = {.option = "work",
                      .column = "work_ns",
                      .help = "nanoseconds of other work before each field store (default none; "
                              "for a trace, as much as its program did)",
                      .kind = BB_DECIMAL,
                      .most = (int64_t)10000 * BB_DECIMAL_ONE,
                      .usual = BB_NOT_APPLICABLE,
                      .shapes_baseline = true,
                      .only_for_measuring = true},
    [BB_AXIS_STORE_RATE] = {.option = "store-rate",
                            .column = "stores_per_us",
                            .help = "your program's reference stores a microsecond, for a slowdown "
                                    "in percent (default: a trace's own, as 'profile' counts them)",
                            .kind = BB_DECIMAL,
                            .least = 1,
                            .most = (int64_t)100000 * BB_DECIMAL_ONE,
                            .usual = BB_NOT_APPLICABLE,
                            .shapes_baseline = true,
                            .only_for_measuring = true},
    [BB_AXIS_BULK] =
        {.option = "bulk",
         .column = "bulk",
         .help = "plain loops or SIMD for copies, card scans and SATB filters (default vector)",
         .words = {"scalar", "vector"},
         .usual = BB_BULK_VECTOR,
         .shapes_baseline = true,
         .only_for_measuring = true},
    [BB_AXIS_CODE_OFFSET] = {.option = "code-offset",
                             .column = "code_offset_bytes",
                             .help =
                                 "bytes to move both timed loops by: 16, 32, ... 4096 (default 0)",
                             .kind = BB_COUNT,
                             .least = 0,
                             .most = 4096,
                             .multiple = 16,
                             .usual = 0,
                             .shapes_baseline = true,
                             .only_for_measuring = true},
};

size_t bb_axis_word_count(enum bb_axis axis) {
    size_t count = 0;
    while (count < BB_WORD_LIMIT && bb_axes[axis].words[count]) {
        count++;
    }
    return count;
}

struct bb_text bb_decimal_text(int64_t thousandths) {
    return bb_format("%.12g", (double)thousandths / BB_DECIMAL_ONE);
}

struct bb_text bb_axis_value_text(enum bb_axis axis, int64_t value) {
    const struct bb_axis_info *info = &bb_axes[axis];
    int64_t word_count = (int64_t)bb_axis_word_count(axis);
    if (value == BB_NOT_APPLICABLE) {
        return (struct bb_text){""};
    }
    if (info->kind == BB_COUNT) {
        return bb_format("%" PRId64, value);
    }
    if (info->kind == BB_DECIMAL) {
        return bb_decimal_text(value);
    }
    if (info->kind == BB_SOURCE) {
        return bb_source_at(value)->name;
    }
    if (info->kind != BB_WORD) {
        return bb_size_text((uint64_t)value);
    }
    return value < word_count ? bb_format("%s", info->words[value])
                              : bb_format("%s%" PRId64, info->numbered_word, value - word_count);
}
