/* An axis is a SELECT option other than --barrier, --workload and --option: something such as
 * --threads, on which every case has one value. One table gives each axis its option, its values,
 * its help text and its CSV column. */
#ifndef BB_HARNESS_CASES_AXES_H
#define BB_HARNESS_CASES_AXES_H

#include "support/text.h"

/* In the order of the CSV's columns. */
enum bb_axis {
    BB_AXIS_IMPL,
    BB_AXIS_THREADS,
    BB_AXIS_WORKING_SET,
    BB_AXIS_MARKING,
    BB_AXIS_OOPS,
    BB_AXIS_EPOCH,
    BB_AXIS_COLLECTOR,
    BB_AXIS_PLACEMENT,
    BB_AXIS_PAGES,
    BB_AXIS_CARD_SIZE,
    BB_AXIS_REGION_SIZE,
    BB_AXIS_SATB_BUFFER,
    BB_AXIS_SATB_THRESHOLD,
    BB_AXIS_BULK,
    BB_AXIS_CODE_OFFSET,
    BB_AXIS_COPY_LENGTH,
    BB_AXIS_CYCLE_COLLECTOR, /* its values are those of enum bb_cycle_collection */
    BB_AXIS_BACK_REFERENCES,
    BB_AXIS_SHARED_PERCENT,
    BB_AXIS_VALUES,
    BB_AXIS_TRACE, /* this and the next: an index in sources.h */
    BB_AXIS_MIX,
    BB_AXIS_WORK,
    BB_AXIS_STORE_RATE,
    BB_AXIS_OPERANDS,
    BB_AXES
};

/* The values of the axes whose values are words. */
enum {
    BB_IMPL_C,
    BB_IMPL_ASM
};
enum {
    BB_MARKING_OFF,
    BB_MARKING_ON
};
enum {
    BB_OOPS_WIDE,
    BB_OOPS_NARROW
};
enum {
    BB_COLLECTOR_PAUSED,
    BB_COLLECTOR_CONCURRENT
};
enum {
    BB_PAGES_SMALL,
    BB_PAGES_HUGE
};

enum {
    BB_BULK_SCALAR,
    BB_BULK_VECTOR
};
enum {
    BB_BACK_STRONG,
    BB_BACK_WEAK
};

enum {
    BB_VALUES_OLD,
    BB_VALUES_YOUNG
};
enum {
    BB_OPERANDS_GIVEN,
    BB_OPERANDS_LOADED
};

/* The value of an axis that means nothing to a case. */
enum {
    BB_NOT_APPLICABLE = -1
};

/* The largest whole number that a spreadsheet keeps exact, and so the limit of a seed or an option.
 */
#define BB_LARGEST_NUMBER 999999999999999

enum bb_value_kind {
    BB_WORD,
    BB_COUNT,
    BB_SIZE,
    BB_POWER_OF_TWO_SIZE,
    BB_DECIMAL, /* kept in thousandths */
    BB_SOURCE
};

enum {
    BB_WORD_LIMIT = 5,
    BB_DECIMAL_ONE = 1000
};

struct bb_axis_info {
    const char *option;
    const char *column;
    const char *help;
    enum bb_value_kind kind;
    const char *words[BB_WORD_LIMIT];
    const char *numbered_word; /* such as "node:", for "node:3"; numbered after the words */
    int64_t least;
    int64_t most;
    int64_t multiple; /* every value must be a multiple of this, unless it is zero */
    int64_t usual;    /* the default, which names and labels leave out; or BB_NOT_APPLICABLE */
    unsigned barrier_trait;  /* the axis applies only to barriers with this trait, if any */
    bool only_for_measuring; /* `verify` does not take it: it makes its own heaps and epochs */
    bool shapes_baseline;    /* it changes the loop with no barrier too, so it splits tables */
};

extern const struct bb_axis_info bb_axes[BB_AXES];

size_t bb_axis_word_count(enum bb_axis axis);

struct bb_text bb_decimal_text(int64_t thousandths);

/* As a user would type it. Empty if not applicable. */
struct bb_text bb_axis_value_text(enum bb_axis axis, int64_t value);

#endif
