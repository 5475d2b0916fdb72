#include "harness/output/profile_output.h"
#include "harness/output/terminal.h"
#include "harness/trace/summary.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    LABEL_COLUMNS = 18,
    SHOWN_SITES = 8,
    SITE_COLUMNS = BB_TERMINAL_COLUMNS - 24
};

static struct bb_text count_text(int64_t count) {
    static const char *const suffixes[] = {"k", "M", "G", "T", "P", "E"};
    if (count < 10000) {
        return count < 0 ? bb_format("unknown") : bb_format("%" PRId64, count);
    }
    size_t power = 0;
    double scaled = (double)count / 1000;
    for (; scaled >= 999.5; power++) {
        scaled /= 1000;
    }
    return bb_format("%.3g%s", scaled, suffixes[power]);
}

/* Only none is shown as 0. */
static struct bb_text percent_text(int64_t part, int64_t whole) {
    double percent = bb_profile_percent(part, whole);
    if (isnan(percent)) {
        return bb_format("-");
    }
    return part == 0 ? bb_format("0%%") : bb_format(percent < 0.05 ? "<0.1%%" : "%.1f%%", percent);
}

static void print_line(FILE *stream, const char *label, struct bb_text text) {
    bb_print_wrapped(stream, bb_format("%-*s", LABEL_COLUMNS, label).chars, LABEL_COLUMNS,
                     text.chars);
}

static void print_totals(FILE *stream, const struct bb_trace_summary *summary) {
    static const struct {
        const char *heading;
        unsigned first, last;
    } columns[] = {
        {"stores", BB_TRACE_FIELD_STORE, BB_TRACE_EXCHANGE},
        {"field", BB_TRACE_FIELD_STORE, BB_TRACE_FIELD_STORE},
        {"static", BB_TRACE_STATIC_STORE, BB_TRACE_STATIC_STORE},
        {"element", BB_TRACE_ELEMENT_STORE, BB_TRACE_ELEMENT_STORE},
        {"Unsafe", BB_TRACE_UNSAFE_STORE, BB_TRACE_UNSAFE_STORE},
        {"atomic", BB_TRACE_CAS, BB_TRACE_EXCHANGE},
        {"copied", BB_TRACE_COPIED_ELEMENTS, BB_TRACE_COPIED_ELEMENTS},
        {"loads", BB_TRACE_FIELD_LOAD, BB_TRACE_UNSAFE_LOAD},
        {"new", BB_TRACE_ALLOCATION, BB_TRACE_ALLOCATION},
    };
    struct bb_text rows[3] = {{""}, {""}, {""}};
    for (size_t index = 0; index < BB_LENGTH(columns); index++) {
        unsigned first = columns[index].first;
        unsigned last = columns[index].last;
        double rate = bb_trace_rate_per_us(summary, first, last);
        bb_append(&rows[0], "%9s", columns[index].heading);
        bb_append(&rows[1], "%9s", count_text(bb_trace_sum(summary->totals, first, last)).chars);
        bb_append(&rows[2], "%9s",
                  rate > 0 && rate < 0.005 ? "<0.01" : bb_figure_text(rate, 2).chars);
    }
    fprintf(stream, "\n%-15s%s\n%-15s%s\n%-15s%s\n", "", rows[0].chars, "Whole run", rows[1].chars,
            "A microsecond", rows[2].chars);
    if (summary->mutator_ns <= 0) {
        print_line(stream, "",
                   bb_format("No rates: the program was not timed without the recorder."));
        return;
    }
    struct bb_text text = bb_format("in %.3g s with no recorder, warm-up or pauses",
                                    (double)summary->mutator_ns / 1e9);
    if (summary->mutator_cpu_ns > 0) {
        bb_append(&text, "; its threads ran for %.3g s", (double)summary->mutator_cpu_ns / 1e9);
    }
    if (bb_trace_was_starved(summary)) {
        bb_append(&text, ", and waited %.2g s for a CPU, so these rates are too low",
                  (double)summary->mutator_wait_ns / 1e9);
    }
    print_line(stream, "", text);
}

struct named_share {
    const char *name; /* null ends a list */
    enum bb_store_share share;
};

static void print_shares(FILE *stream, const struct bb_profile *profile, const char *label,
                         const struct named_share *shares) {
    struct bb_text text = {""};
    for (const struct named_share *item = shares; item->name; item++) {
        bb_append(&text, "%s%s %s", item == shares ? "" : ", ", item->name,
                  percent_text(profile->shares[item->share], profile->stores).chars);
    }
    print_line(stream, label, text);
}

static void print_stores(FILE *stream, const struct bb_profile *profile) {
    static const struct {
        const char *label;
        struct named_share shares[5];
    } lines[] = {
        {"Value",
         {{"null", BB_SHARE_NULL}, {"in another region than the slot", BB_SHARE_CROSS_REGION}}},
        {"Holder to value",
         {{"young to young", BB_SHARE_YOUNG_TO_YOUNG},
          {"young to old", BB_SHARE_YOUNG_TO_OLD},
          {"old to young", BB_SHARE_OLD_TO_YOUNG},
          {"old to old", BB_SHARE_OLD_TO_OLD}}},
        {"Slot",
         {{"initialising", BB_SHARE_INITIALISING},
          {"overwriting a reference", BB_SHARE_OVERWRITING},
          {"volatile", BB_SHARE_VOLATILE}}},
        {"C2 would omit",
         {{"both barriers (fresh holder)", BB_SHARE_FRESH_HOLDER},
          {"the card mark (constant null)", BB_SHARE_CONSTANT_NULL}}},
        {"As the last store",
         {{"same card", BB_SHARE_SAME_CARD}, {"same object", BB_SHARE_SAME_OBJECT}}},
        {"Again in an epoch",
         {{"card", BB_SHARE_REPEATED_CARD},
          {"object", BB_SHARE_REPEATED_OBJECT},
          {"slot", BB_SHARE_REPEATED_SLOT}}},
        {"Another thread's",
         {{"object", BB_SHARE_SHARED_OBJECT},
          {"card", BB_SHARE_SHARED_CARD},
          {"line of the card table", BB_SHARE_SHARED_CARD_LINE}}},
    };
    for (size_t index = 0; index < BB_LENGTH(lines); index++) {
        print_shares(stream, profile, lines[index].label, lines[index].shares);
    }
    print_line(stream, "Threads",
               bb_format("%" PRId64 " stored, and the busiest made %s of the stores",
                         profile->storing_threads,
                         percent_text(profile->busiest_thread_stores, profile->stores).chars));
    print_line(stream, "G1's slow path",
               bb_format("%s cards dirtied, if none is refined: %s for each 1,000 stores",
                         count_text(profile->g1_dirtied_cards).chars,
                         bb_figure_text(
                             10 * bb_profile_percent(profile->g1_dirtied_cards, profile->stores), 1)
                             .chars));
}

static void print_copies(FILE *stream, const struct bb_profile *profile) {
    int64_t elements = bb_trace_sum(profile->copied_elements, 0, BB_COPY_LENGTH_CLASSES - 1);
    int64_t copies = profile->kinds[BB_TRACE_COPY];
    struct bb_text rows[3] = {{""}, {""}, {""}};
    for (size_t index = 0; index < BB_COPY_LENGTH_CLASSES; index++) {
        int least = 1 << 2 * index;
        bool is_last = index + 1 == BB_COPY_LENGTH_CLASSES;
        bb_append(&rows[0], "%9s",
                  bb_format(is_last ? "%d+" : "%d-%d", least, 4 * least - 1).chars);
        bb_append(&rows[1], "%9s", percent_text(profile->copies[index], copies).chars);
        bb_append(&rows[2], "%9s", percent_text(profile->copied_elements[index], elements).chars);
    }
    if (copies == 0) {
        print_line(stream, "Copies", bb_format("none"));
        return;
    }
    fprintf(stream, "\n%-24s%s\n%-24s%s\n%-24s%s\n", "Copies by length", rows[0].chars,
            bb_format("  of %s copies", count_text(copies).chars).chars, rows[1].chars,
            bb_format("  of %s elements", count_text(elements).chars).chars, rows[2].chars);
}

static void print_sites(FILE *stream, const struct bb_trace *trace,
                        const struct bb_profile *profile) {
    static const char *const nameless[BB_TRACE_KINDS] = {[BB_TRACE_ELEMENT_STORE] = "element",
                                                         [BB_TRACE_UNSAFE_STORE] = "Unsafe",
                                                         [BB_TRACE_CAS] = "CAS",
                                                         [BB_TRACE_EXCHANGE] = "exchange"};
    fprintf(stream,
            "\n stores  fresh    old  of %zu sites, the hottest %" PRId64
            " make half of the stores, and %" PRId64 " make 90%%\n",
            profile->site_count, bb_profile_sites_for(profile, 50),
            bb_profile_sites_for(profile, 90));
    for (size_t rank = 0; rank < bb_min(profile->site_count, SHOWN_SITES); rank++) {
        const struct bb_site_profile *counts = &profile->sites[rank];
        const struct bb_trace_site *site = &trace->sites[counts->site];
        const char *slot = site->field[0] ? site->field : nameless[site->kind];
        struct bb_text name = bb_format("%.160s.%.80s", site->class_name, site->method);
        bb_append(&name, site->line ? ":%" PRIu32 : "%.0" PRIu32, site->line);
        bb_append(&name, " (%.40s)", slot ? slot : "captured");
        /* A long name loses the start of its package. */
        const char *shown = name.chars;
        while (strlen(shown) > SITE_COLUMNS && strchr(shown, '.')) {
            shown = strchr(shown, '.') + 1;
        }
        fprintf(stream, "%7s%7s%7s  %s\n", percent_text(counts->stores, profile->stores).chars,
                percent_text(counts->fresh_holders, counts->stores).chars,
                percent_text(counts->old_holders, counts->stores).chars, shown);
    }
}

static void print_omissions(FILE *stream, const struct bb_trace_summary *summary,
                            const struct bb_profile *profile) {
    fputc('\n', stream);
    print_line(stream, "Not recorded",
               bb_format("%s of %s methods, %s classes, %s JNI stores and %s other events. In the "
                         "windows, %s values (%s of the stores) came from no recorded store.",
                         count_text(summary->unrecorded_methods).chars,
                         count_text(bb_trace_sum((const int64_t[]){summary->recorded_methods,
                                                                   summary->unrecorded_methods},
                                                 0, 1))
                             .chars,
                         count_text(summary->unrecorded_classes).chars,
                         count_text(summary->native_stores).chars,
                         count_text(summary->dropped_events).chars,
                         count_text(profile->unexplained_values).chars,
                         percent_text(profile->unexplained_values, profile->stores).chars));
}

void bb_print_profile(FILE *stream, const struct bb_trace *trace,
                      const struct bb_profile *profile) {
    const struct bb_trace_summary *summary = &trace->summary;
    bb_print_wrapped(stream, "", 0,
                     bb_format("%s; %s regions, %" PRId64 "-byte slots%s", summary->runtime,
                               bb_size_text((uint64_t)summary->region_bytes).chars,
                               summary->slot_bytes,
                               summary->is_complete == 0 ? "; the run was cut off" : "")
                         .chars);
    print_totals(stream, summary);
    fprintf(stream,
            "\n%" PRId64 " window%s with %s stores (%s of those after warm-up), and %" PRId64
            " collection%s:\n",
            summary->windows, summary->windows == 1 ? "" : "s", count_text(profile->stores).chars,
            percent_text(profile->stores, bb_trace_stores_after_warm_up(summary)).chars,
            profile->collections, profile->collections == 1 ? "" : "s");
    if (profile->stores > 0) {
        print_stores(stream, profile);
    }
    print_copies(stream, profile);
    if (profile->stores > 0) {
        print_sites(stream, trace, profile);
    }
    print_omissions(stream, summary, profile);
}
