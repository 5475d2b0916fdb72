#include "harness/trace/summary.h"

#include "harness/trace/format.h"

#include <inttypes.h>
#include <math.h>

const char *const bb_trace_total_names[BB_TRACE_TOTALS] = {
    "field_stores", "static_stores", "element_stores", "unsafe_stores",  "cas_stores",
    "exchanges",    "field_loads",   "static_loads",   "element_loads",  "unsafe_loads",
    "copies",       "clones",        "allocations",    "copied_elements"};

#define KEY(member) \
    { #member, offsetof(struct bb_trace_summary, member) }

static const struct {
    const char *name;
    size_t offset;
} plain_keys[] = {
    KEY(windows),       KEY(window_bytes),     KEY(heap_start),         KEY(heap_bytes),
    KEY(region_bytes),  KEY(slot_bytes),       KEY(array_header_bytes), KEY(pauses),
    KEY(is_complete),   KEY(mutator_ns),       KEY(mutator_cpu_ns),     KEY(mutator_wait_ns),
    KEY(pause_ns),      KEY(recorded_methods), KEY(unrecorded_methods), KEY(unrecorded_classes),
    KEY(native_stores), KEY(dropped_events),
};

enum {
    KEYS = BB_LENGTH(plain_keys) + BB_TRACE_TOTALS + BB_TRACE_TOTALS,
    DIGIT_LIMIT = 17 /* so that sums cannot overflow */
};

static struct bb_text name_of(size_t key) {
    if (key < BB_LENGTH(plain_keys)) {
        return bb_format("%s", plain_keys[key].name);
    }
    key -= BB_LENGTH(plain_keys);
    return bb_format("%s%s", key < BB_TRACE_TOTALS ? "" : "warm_up_",
                     bb_trace_total_names[key % BB_TRACE_TOTALS]);
}

static int64_t *number_of(struct bb_trace_summary *summary, size_t key) {
    if (key < BB_LENGTH(plain_keys)) {
        return (int64_t *)((char *)summary + plain_keys[key].offset);
    }
    key -= BB_LENGTH(plain_keys);
    return key < BB_TRACE_TOTALS ? &summary->totals[key]
                                 : &summary->warm_up_totals[key - BB_TRACE_TOTALS];
}

struct bb_trace_summary bb_trace_empty_summary(void) {
    struct bb_trace_summary summary = {.runtime = ""};
    for (size_t key = 0; key < KEYS; key++) {
        *number_of(&summary, key) = BB_TRACE_UNKNOWN;
    }
    return summary;
}

void bb_trace_print_summary(FILE *stream, const struct bb_trace_summary *summary) {
    struct bb_trace_summary copy = *summary;
    fprintf(stream, "%sruntime=%s\n", BB_TRACE_SUMMARY_HEADING, copy.runtime);
    for (size_t key = 0; key < KEYS; key++) {
        if (*number_of(&copy, key) >= 0) {
            fprintf(stream, "%s=%" PRId64 "\n", name_of(key).chars, *number_of(&copy, key));
        }
    }
}

static struct bb_text check_geometry(const struct bb_trace_summary *summary) {
    int64_t region_bytes = summary->region_bytes;
    if (summary->windows < 0 || summary->window_bytes < 0 || summary->heap_start < 0 ||
        summary->array_header_bytes < 0) {
        return bb_format("its summary lacks windows, window_bytes, heap_start or "
                         "array_header_bytes");
    }
    if (summary->slot_bytes != 4 && summary->slot_bytes != 8) {
        return bb_format("its slot_bytes is neither 4 nor 8");
    }
    if (region_bytes < 4096 || (region_bytes & (region_bytes - 1)) != 0) {
        return bb_format("its region_bytes is not a power of two from 4096 up");
    }
    if (summary->heap_bytes <= 0 || summary->heap_bytes % region_bytes != 0 ||
        summary->heap_start % region_bytes != 0) {
        return bb_format("its heap is not a whole number of aligned regions");
    }
    for (size_t total = 0; total < BB_TRACE_TOTALS; total++) {
        if (summary->warm_up_totals[total] > summary->totals[total]) {
            return bb_format("it has more %s in warm-up than in all", bb_trace_total_names[total]);
        }
    }
    return (struct bb_text){""};
}

struct bb_text bb_trace_parse_summary(char *text, struct bb_trace_summary *summary) {
    *summary = bb_trace_empty_summary();
    for (char *value; (value = strsep(&text, "\n"));) {
        const char *name = strsep(&value, "=");
        if (value && strcmp(name, "runtime") == 0) {
            snprintf(summary->runtime, sizeof summary->runtime, "%s", value);
            bb_trace_make_printable(summary->runtime, strlen(summary->runtime));
        }
        for (size_t key = 0; value && key < KEYS; key++) {
            if (strcmp(name, name_of(key).chars) != 0) {
                continue;
            }
            size_t digits = strspn(value, "0123456789");
            if (digits == 0 || digits > DIGIT_LIMIT || value[digits]) {
                return bb_format("its %s is not a number of up to %d digits", name, DIGIT_LIMIT);
            }
            *number_of(summary, key) = strtoll(value, NULL, 10);
        }
    }
    return check_geometry(summary);
}

int64_t bb_trace_sum(const int64_t *totals, unsigned first, unsigned last) {
    int64_t sum = 0;
    for (unsigned total = first; total <= last; total++) {
        if (totals[total] < 0) {
            return BB_TRACE_UNKNOWN;
        }
        sum += totals[total];
    }
    return sum;
}

static int64_t after_warm_up(const struct bb_trace_summary *summary, unsigned first,
                             unsigned last) {
    int64_t all = bb_trace_sum(summary->totals, first, last);
    int64_t early = bb_trace_sum(summary->warm_up_totals, first, last);
    return all < 0 || early < 0 ? BB_TRACE_UNKNOWN : all - early;
}

static double per_us(int64_t count, int64_t time_ns) {
    return count < 0 || time_ns <= 0 ? NAN : 1e3 * (double)count / (double)time_ns;
}

int64_t bb_trace_stores_after_warm_up(const struct bb_trace_summary *summary) {
    return after_warm_up(summary, BB_TRACE_FIELD_STORE, BB_TRACE_EXCHANGE);
}

/* The part of `mutator_ns` in which no thread ran, although one was ready to. It says how many CPUs
 * the machine had to spare, and nothing of the program. */
static int64_t stalled_ns(const struct bb_trace_summary *summary) {
    int64_t idle_ns = summary->mutator_ns - summary->mutator_cpu_ns;
    if (summary->mutator_cpu_ns <= 0 || summary->mutator_wait_ns <= 0 || idle_ns <= 0) {
        return 0;
    }
    return idle_ns < summary->mutator_wait_ns ? idle_ns : summary->mutator_wait_ns;
}

double bb_trace_rate_per_us(const struct bb_trace_summary *summary, unsigned first, unsigned last) {
    return per_us(after_warm_up(summary, first, last), summary->mutator_ns - stalled_ns(summary));
}

double bb_trace_stores_per_us(const struct bb_trace_summary *summary) {
    return bb_trace_rate_per_us(summary, BB_TRACE_FIELD_STORE, BB_TRACE_EXCHANGE);
}

double bb_trace_stores_per_cpu_us(const struct bb_trace_summary *summary) {
    return per_us(bb_trace_stores_after_warm_up(summary), summary->mutator_cpu_ns);
}

bool bb_trace_was_starved(const struct bb_trace_summary *summary) {
    static const int64_t negligible_ns = 20000000;
    int64_t wait_ns = summary->mutator_wait_ns - stalled_ns(summary);
    return wait_ns > negligible_ns && wait_ns > summary->mutator_cpu_ns / 10;
}
