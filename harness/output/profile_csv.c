#include "harness/output/csv.h"
#include "harness/output/profile_output.h"
#include "harness/trace/format.h"
#include "harness/trace/summary.h"

#include <math.h>

enum {
    PROFILE_VERSION = 1,
    LISTED_SITES = 50
};

static const char *const share_names[BB_SHARES] = {
    [BB_SHARE_NULL] = "null",
    [BB_SHARE_YOUNG_TO_YOUNG] = "young_to_young",
    [BB_SHARE_YOUNG_TO_OLD] = "young_to_old",
    [BB_SHARE_OLD_TO_YOUNG] = "old_to_young",
    [BB_SHARE_OLD_TO_OLD] = "old_to_old",
    [BB_SHARE_CROSS_REGION] = "cross_region",
    [BB_SHARE_INITIALISING] = "initialising",
    [BB_SHARE_OVERWRITING] = "overwriting",
    [BB_SHARE_FRESH_HOLDER] = "fresh_holder",
    [BB_SHARE_CONSTANT_NULL] = "constant_null",
    [BB_SHARE_VOLATILE] = "volatile",
    [BB_SHARE_FAILED_CAS] = "failed_cas",
    [BB_SHARE_SAME_CARD] = "same_card",
    [BB_SHARE_SAME_OBJECT] = "same_object",
    [BB_SHARE_REPEATED_CARD] = "repeated_card",
    [BB_SHARE_REPEATED_OBJECT] = "repeated_object",
    [BB_SHARE_REPEATED_SLOT] = "repeated_slot",
    [BB_SHARE_SHARED_OBJECT] = "shared_object",
    [BB_SHARE_SHARED_CARD] = "shared_card",
    [BB_SHARE_SHARED_CARD_LINE] = "shared_card_line",
};

double bb_profile_percent(int64_t part, int64_t whole) {
    return part < 0 || whole <= 0 ? NAN : 100.0 * (double)part / (double)whole;
}

int64_t bb_profile_sites_for(const struct bb_profile *profile, int percent) {
    int64_t count = 0;
    for (int64_t stores = 0; 100 * stores < percent * profile->stores; count++) {
        stores += profile->sites[count].stores;
    }
    return count;
}

static void put_text(struct bb_csv *csv, const char *key, const char *value) {
    do {
        bb_csv_text(csv, "key", key);
        bb_csv_text(csv, "value", value);
    } while (bb_csv_end_row(csv));
}

static void put_count(struct bb_csv *csv, const char *key, int64_t value) {
    do {
        bb_csv_text(csv, "key", key);
        bb_csv_integer(csv, "value", value);
    } while (bb_csv_end_row(csv));
}

static void put_number(struct bb_csv *csv, const char *key, double value) {
    do {
        bb_csv_text(csv, "key", key);
        bb_csv_number(csv, "value", value);
    } while (bb_csv_end_row(csv));
}

static void put_whole_run(struct bb_csv *csv, const struct bb_trace_summary *summary) {
    put_text(csv, "runtime", summary->runtime);
    put_count(csv, "complete", summary->is_complete);
    put_count(csv, "region_bytes", summary->region_bytes);
    put_count(csv, "slot_bytes", summary->slot_bytes);
    put_count(csv, "pauses", summary->pauses);
    put_count(csv, "mutator_ns", summary->mutator_ns);
    put_count(csv, "mutator_cpu_ns", summary->mutator_cpu_ns);
    put_count(csv, "mutator_wait_ns", summary->mutator_wait_ns);
    put_count(csv, "pause_ns", summary->pause_ns);
    put_count(csv, "stores",
              bb_trace_sum(summary->totals, BB_TRACE_FIELD_STORE, BB_TRACE_EXCHANGE));
    put_count(csv, "stores_after_warm_up", bb_trace_stores_after_warm_up(summary));
    put_number(csv, "stores_per_us", bb_trace_stores_per_us(summary));
    put_number(csv, "stores_per_cpu_us", bb_trace_stores_per_cpu_us(summary));
    put_count(csv, "loads",
              bb_trace_sum(summary->totals, BB_TRACE_FIELD_LOAD, BB_TRACE_UNSAFE_LOAD));
    put_number(csv, "loads_per_us",
               bb_trace_rate_per_us(summary, BB_TRACE_FIELD_LOAD, BB_TRACE_UNSAFE_LOAD));
    for (unsigned total = 0; total < BB_TRACE_TOTALS; total++) {
        put_count(csv, bb_trace_total_names[total], summary->totals[total]);
        put_number(csv, bb_format("%s_per_us", bb_trace_total_names[total]).chars,
                   bb_trace_rate_per_us(summary, total, total));
    }
    put_count(csv, "recorded_methods", summary->recorded_methods);
    put_count(csv, "unrecorded_methods", summary->unrecorded_methods);
    put_count(csv, "unrecorded_classes", summary->unrecorded_classes);
    put_count(csv, "native_stores", summary->native_stores);
    put_count(csv, "dropped_events", summary->dropped_events);
}

static void put_windows(struct bb_csv *csv, const struct bb_trace *trace,
                        const struct bb_profile *profile) {
    put_count(csv, "windows", trace->summary.windows);
    put_count(csv, "window_epochs", profile->epochs);
    put_count(csv, "window_collections", profile->collections);
    put_count(csv, "window_stores", profile->stores);
    for (unsigned kind = 0; kind < BB_TRACE_KINDS; kind++) {
        put_count(csv, bb_format("window_%s", bb_trace_total_names[kind]).chars,
                  profile->kinds[kind]);
    }
    put_count(csv, "window_allocated_bytes", profile->allocated_bytes);
    for (size_t share = 0; share < BB_SHARES; share++) {
        put_number(csv, bb_format("%s_percent", share_names[share]).chars,
                   bb_profile_percent(profile->shares[share], profile->stores));
    }
    for (size_t index = 0; index < BB_COPY_LENGTH_CLASSES; index++) {
        int least = 1 << 2 * index;
        put_count(csv, bb_format("window_copies_from_%d", least).chars, profile->copies[index]);
        put_count(csv, bb_format("window_copied_elements_from_%d", least).chars,
                  profile->copied_elements[index]);
    }
    put_count(csv, "storing_threads", profile->storing_threads);
    put_number(csv, "busiest_thread_percent",
               bb_profile_percent(profile->busiest_thread_stores, profile->stores));
    put_count(csv, "g1_dirtied_cards", profile->g1_dirtied_cards);
    put_count(csv, "g1_collected_cards", profile->g1_collected_cards);
    put_count(csv, "checked_accesses", profile->checked_accesses);
    put_count(csv, "unexplained_values", profile->unexplained_values);
}

static void put_sites(struct bb_csv *csv, const struct bb_trace *trace,
                      const struct bb_profile *profile) {
    put_count(csv, "storing_sites", (int64_t)profile->site_count);
    put_count(csv, "sites_for_half", bb_profile_sites_for(profile, 50));
    put_count(csv, "sites_for_nine_tenths", bb_profile_sites_for(profile, 90));
    for (size_t rank = 1; rank <= bb_min(profile->site_count, LISTED_SITES); rank++) {
        const struct bb_site_profile *counts = &profile->sites[rank - 1];
        const struct bb_trace_site *site = &trace->sites[counts->site];
        put_text(csv, bb_format("site_%zu_class", rank).chars, site->class_name);
        put_text(csv, bb_format("site_%zu_method", rank).chars, site->method);
        put_count(csv, bb_format("site_%zu_line", rank).chars,
                  site->line ? (int64_t)site->line : BB_TRACE_UNKNOWN);
        put_text(csv, bb_format("site_%zu_kind", rank).chars, bb_trace_total_names[site->kind]);
        put_text(csv, bb_format("site_%zu_field", rank).chars, site->field);
        put_count(csv, bb_format("site_%zu_stores", rank).chars, counts->stores);
        put_count(csv, bb_format("site_%zu_fresh_holders", rank).chars, counts->fresh_holders);
        put_count(csv, bb_format("site_%zu_old_holders", rank).chars, counts->old_holders);
    }
}

void bb_write_profile_csv(FILE *stream, const struct bb_trace *trace,
                          const struct bb_profile *profile) {
    struct bb_csv csv = bb_csv_begin(stream);
    put_count(&csv, "schema_version", PROFILE_VERSION);
    put_whole_run(&csv, &trace->summary);
    put_windows(&csv, trace, profile);
    put_sites(&csv, trace, profile);
}
