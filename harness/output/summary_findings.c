#include "harness/output/summary_findings.h"

#include "harness/output/terminal.h"
#include "harness/plug_ins/registry.h"
#include "support/memory.h"

#include <math.h>

/* Two barriers that do the same job, or one barrier with marking on and off. */
struct contrast {
    const char *topic;
    const char *subject;
    const char *reference;
    /* A workload that is about sharing. Without one, it is all those that are not, so that no one
     * loop's quirk becomes the finding. */
    const char *shared_workload;
};

/* The first few that the run has rows for are told, but no topic twice. */
static const struct contrast contrasts[] = {
    {"SATB", "satb", "satb", NULL},
    {"JEP 522", "g1-post-jep522", "g1-post", NULL},
    {"JEP 522", "g1-jep522", "g1", NULL},
    {"Threads whose cards share a cache line", "card", "card-cond", "shared-card"},
    {"Atomic counts", "rc-atomic", "rc-plain", NULL},
    {"Conditional card marks", "card-cond", "card", NULL},
    {"Biased counts", "rc-biased", "rc-atomic", NULL},
    {"Coalesced counts", "rc-coalescing", "rc-atomic", NULL},
};

enum direction {
    LESS,
    MORE,
    DIRECTIONS,
    TIED = DIRECTIONS
};

static const char *const direction_words[DIRECTIONS] = {"less", "more"};

/* How the subject of a contrast stood against its reference, over all their pairs of rows. */
struct standing {
    size_t pair_count;
    size_t tie_count;
    const struct bb_job *subject; /* of the last pair */
    const struct bb_job *reference;
    struct {
        double *gaps_ns;
        size_t count;
    } apart[DIRECTIONS];
};

static bool is_evidence(const struct bb_job *job) {
    return job && bb_is_summarised(job) && job->result.status == BB_STATUS_OK &&
           bb_has_figure(&job->result.ns);
}

static double cost_ns(const struct bb_job *job) {
    return job->result.ns.difference;
}

static struct bb_text ns_text(double ns) {
    return bb_figure_text(ns, 2);
}

static enum direction direction_of(const struct bb_job *subject, const struct bb_job *reference) {
    double gap_ns = cost_ns(subject) - cost_ns(reference);
    if (fabs(gap_ns) <= subject->result.ns.half_width + reference->result.ns.half_width) {
        return TIED;
    }
    return gap_ns > 0 ? MORE : LESS;
}

static bool is_of_marking(const struct contrast *contrast) {
    return strcmp(contrast->subject, contrast->reference) == 0;
}

static bool is_side(const struct contrast *contrast, const struct bb_job *job, bool of_subject) {
    const struct bb_case *item = bb_case_of(job);
    if (!is_evidence(job) ||
        strcmp(item->barrier->name, of_subject ? contrast->subject : contrast->reference) != 0 ||
        (is_of_marking(contrast) &&
         (item->values[BB_AXIS_MARKING] == BB_MARKING_ON) != of_subject)) {
        return false;
    }
    return contrast->shared_workload
               ? strcmp(item->workload->name, contrast->shared_workload) == 0 &&
                     item->values[BB_AXIS_THREADS] > 1
               : !(item->workload->traits & BB_IS_ABOUT_SHARING);
}

static bool are_alike(const struct contrast *contrast, const struct bb_case *subject,
                      const struct bb_case *reference) {
    bool alike = subject->workload == reference->workload;
    for (enum bb_axis axis = 0; alike && axis < BB_AXES; axis++) {
        alike = bb_cases_agree(subject, reference, axis) ||
                (axis == BB_AXIS_MARKING && is_of_marking(contrast));
    }
    return alike;
}

static void add_pair(struct standing *standing, const struct bb_job *subject,
                     const struct bb_job *reference) {
    standing->pair_count++;
    standing->subject = subject;
    standing->reference = reference;
    enum direction direction = direction_of(subject, reference);
    if (direction == TIED) {
        standing->tie_count++;
        return;
    }
    size_t index = standing->apart[direction].count++;
    double *gaps_ns = bb_grow(standing->apart[direction].gaps_ns, index, sizeof *gaps_ns);
    gaps_ns[index] = fabs(cost_ns(subject) - cost_ns(reference));
    standing->apart[direction].gaps_ns = gaps_ns;
}

static struct standing standing_of(const struct contrast *contrast, struct bb_jobs jobs) {
    struct standing standing = {0};
    const struct bb_job *end = jobs.items + jobs.count;
    for (const struct bb_job *subject = jobs.items; subject < end; subject++) {
        if (!is_side(contrast, subject, true)) {
            continue;
        }
        for (const struct bb_job *reference = jobs.items; reference < end; reference++) {
            if (are_alike(contrast, bb_case_of(subject), bb_case_of(reference)) &&
                is_side(contrast, reference, false)) {
                add_pair(&standing, subject, reference);
            }
        }
    }
    return standing;
}

/* "in 3, by a median of 1.70 ns (1.60 to 2.10)", with `of_all` after the count. */
static struct bb_text gaps_text(struct standing *standing, enum direction direction,
                                const char *of_all) {
    double *gaps_ns = standing->apart[direction].gaps_ns;
    size_t count = standing->apart[direction].count;
    struct bb_text median = ns_text(bb_median(gaps_ns, count));
    if (count == 1) {
        return bb_format("in 1%s, by %s ns", of_all, median.chars);
    }
    return bb_format("in %zu%s, by a median of %s ns (%s to %s)", count, of_all, median.chars,
                     ns_text(gaps_ns[0]).chars, ns_text(gaps_ns[count - 1]).chars);
}

static struct bb_text one_pair_text(const struct standing *standing, const char *subject,
                                    const char *reference) {
    enum direction direction = direction_of(standing->subject, standing->reference);
    const char *workload = bb_case_of(standing->subject)->workload->name;
    if (direction == TIED) {
        return bb_format("the intervals do not tell %s from %s on %s.", subject, reference,
                         workload);
    }
    return bb_format("%s costs %s than %s on %s, %s against %s ns.", subject,
                     direction_words[direction], reference, workload,
                     ns_text(cost_ns(standing->subject)).chars,
                     ns_text(cost_ns(standing->reference)).chars);
}

/* Opens with what most of the pairs show, and then gives every exception. */
static struct bb_text many_pairs_text(struct standing *standing, const char *subject,
                                      const char *reference) {
    struct bb_text of_all = bb_format(" of %zu cases", standing->pair_count);
    enum direction usual = standing->apart[MORE].count > standing->apart[LESS].count ? MORE : LESS;
    struct bb_text text;
    if (standing->tie_count >= standing->apart[usual].count) {
        usual = TIED;
        text = bb_format("the intervals do not tell %s from %s in %zu%s.", subject, reference,
                         standing->tie_count, of_all.chars);
    } else {
        text = bb_format("%s costs %s than %s %s.", subject, direction_words[usual], reference,
                         gaps_text(standing, usual, of_all.chars).chars);
    }
    for (enum direction direction = 0; direction < DIRECTIONS; direction++) {
        if (direction != usual && standing->apart[direction].count > 0) {
            bb_append(&text, " It costs %s %s.", direction_words[direction],
                      gaps_text(standing, direction, "").chars);
        }
    }
    if (usual != TIED && standing->tie_count > 0) {
        bb_append(&text, " The intervals overlap in %zu.", standing->tie_count);
    }
    return text;
}

/* Empty if the run has no such pair of rows. */
static struct bb_text contrast_text(const struct contrast *contrast, struct bb_jobs jobs) {
    struct standing standing = standing_of(contrast, jobs);
    if (standing.pair_count == 0) {
        return (struct bb_text){""};
    }
    bool of_marking = is_of_marking(contrast);
    struct bb_text subject =
        bb_format("%s%s", contrast->subject, of_marking ? " with marking on" : "");
    struct bb_text reference =
        bb_format("%s%s", contrast->reference, of_marking ? " with it off" : "");
    struct bb_text text = standing.pair_count == 1
                              ? one_pair_text(&standing, subject.chars, reference.chars)
                              : many_pairs_text(&standing, subject.chars, reference.chars);
    free(standing.apart[LESS].gaps_ns);
    free(standing.apart[MORE].gaps_ns);
    return bb_format("%s: %s", contrast->topic, text.chars);
}

/* "0.21 ns (card-cond; 2 more tie with it)" */
static struct bb_text end_text(const struct bb_job *end, const struct bb_job *const *rivals,
                               size_t count) {
    size_t ties = 0;
    for (size_t index = 0; index < count; index++) {
        ties += rivals[index] != end && direction_of(rivals[index], end) == TIED;
    }
    return bb_format("%s ns (%s%s)", ns_text(cost_ns(end)).chars,
                     bb_row_label(bb_case_of(end)).chars,
                     ties ? bb_format("; tied with %zu more", ties).chars : "");
}

/* The two ends of a column of the table. Empty if it has no row to go by. */
static struct bb_text spread_text(const struct bb_grid *grid, size_t column) {
    const struct bb_job *rivals[BB_GRID_ROW_LIMIT];
    const struct bb_job *lowest = NULL;
    const struct bb_job *highest = NULL;
    size_t count = 0;
    for (size_t row = 0; row < grid->row_count; row++) {
        const struct bb_job *job = grid->cells[row][column];
        if (is_evidence(job) && bb_case_of(job)->barrier != &bb_barrier_none &&
            !bb_barrier_variant(bb_case_of(job)->barrier)) {
            rivals[count++] = job;
            lowest = !lowest || cost_ns(job) < cost_ns(lowest) ? job : lowest;
            highest = !highest || cost_ns(job) > cost_ns(highest) ? job : highest;
        }
    }
    if (!lowest || !highest) {
        return (struct bb_text){""};
    }
    struct bb_text text = bb_format("On %s (%s), ", grid->columns[column].workload->name,
                                    bb_baseline_label(&grid->columns[column]).chars);
    if (count == 1) {
        bb_append(&text, "%s adds %s ns.", bb_row_label(bb_case_of(lowest)).chars,
                  ns_text(cost_ns(lowest)).chars);
    } else if (direction_of(lowest, highest) == TIED) {
        bb_append(&text, "the intervals do not tell the lowest of %zu rows from the highest.",
                  count);
    } else {
        bb_append(&text, "%zu rows run from %s to %s.", count,
                  end_text(lowest, rivals, count).chars, end_text(highest, rivals, count).chars);
    }
    return text;
}

static void add(struct bb_summary_findings *findings, struct bb_text sentence) {
    if (sentence.chars[0] && findings->count < BB_SUMMARY_FINDING_LIMIT) {
        findings->sentences[findings->count++] = sentence;
    }
}

struct bb_summary_findings bb_summary_findings_of(struct bb_jobs jobs, const struct bb_grid *grid) {
    struct bb_summary_findings findings = {.count = 0};
    for (size_t index = 0; index < BB_LENGTH(contrasts); index++) {
        const char *topic = contrasts[index].topic;
        if (findings.count == 0 ||
            strncmp(findings.sentences[findings.count - 1].chars, topic, strlen(topic)) != 0) {
            add(&findings, contrast_text(&contrasts[index], jobs));
        }
    }
    for (size_t column = 0; column < grid->column_count; column++) {
        add(&findings, spread_text(grid, column));
    }
    return findings;
}
