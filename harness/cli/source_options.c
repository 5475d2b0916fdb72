#include "harness/cli/source_options.h"

#include "harness/cases/sources.h"
#include "harness/cli/python_commands.h"
#include "harness/cli/values.h"
#include "support/memory.h"

#include <ctype.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    NAME_LIMIT = 80
};

static const char extension[] = ".trace";

/* The file's name, without its folder or extension. */
static struct bb_text name_of(const char *path) {
    const char *file = basename(path);
    size_t length = strlen(file);
    bool has_extension =
        length > strlen(extension) && strcmp(file + length - strlen(extension), extension) == 0;
    return bb_format("%.*s", (int)(length - has_extension * strlen(extension)), file);
}

static char *shipped_path(const char *name) {
    char *path = NULL;
    int length = asprintf(&path, "%s/traces/%s%s", bb_data_folder(), name, extension);
    return bb_checked(length < 0 ? NULL : path);
}

void bb_each_shipped_trace(void (*take)(const char *name, void *state), void *state) {
    if (!bb_data_folder()) {
        return;
    }
    char *pattern = shipped_path("*");
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    for (size_t index = 0; index < found.gl_pathc; index++) {
        take(name_of(found.gl_pathv[index]).chars, state);
    }
    globfree(&found);
    free(pattern);
}

static void add_source(const char *option, const struct bb_source *source,
                       struct bb_value_list *list) {
    int64_t index = bb_source_add(source);
    for (size_t other = 0; other < list->count; other++) {
        if (list->values[other] != index &&
            strcmp(bb_source_at(list->values[other])->name.chars, source->name.chars) == 0) {
            bb_refuse(
                "--%s: two different files would both be called '%s' in the results; rename one",
                option, source->name.chars);
        }
    }
    if (!bb_value_list_add(list, index)) {
        bb_refuse("--%s: more than %d values; a sweep takes longer lists", option, BB_LIST_LIMIT);
    }
}

static void add_trace(const char *path, struct bb_value_list *list) {
    struct bb_trace trace;
    if (!bb_trace_open(&trace, path)) {
        bb_refuse("--trace: '%.200s' %s", path, trace.fault.chars);
    }
    struct bb_source source = {
        .name = name_of(path), .path = realpath(path, NULL), .summary = trace.summary};
    bb_trace_close(&trace);
    if (!source.path) {
        bb_refuse("--trace: '%.200s' is not a file that can be read twice; save it first", path);
    }
    if (strlen(source.name.chars) > NAME_LIMIT) {
        bb_refuse("--trace: the name of '%.200s' has over %d characters; rename it", path,
                  NAME_LIMIT);
    }
    add_source("trace", &source, list);
    if (bb_source_at(bb_source_add(&source))->path != source.path) {
        free((char *)source.path);
    }
}

static void add_shipped(const char *name, void *list) {
    char *path = shipped_path(name);
    add_trace(path, list);
    free(path);
}

char *bb_trace_path(const char *name) {
    char *shipped = bb_data_folder() && !strchr(name, '/') ? shipped_path(name) : NULL;
    if (shipped && access(shipped, F_OK) == 0) {
        return shipped;
    }
    free(shipped);
    return bb_checked(strdup(name));
}

void bb_select_shipped_traces(struct bb_value_list *list) {
    bb_each_shipped_trace(add_shipped, list);
}

struct search {
    const char *wanted;
    struct bb_value_list *list;
    struct bb_text names;
    bool found;
};

static void add_if_wanted(const char *name, void *state) {
    struct search *search = state;
    bb_append(&search->names, "%s%s", search->names.chars[0] ? ", " : "", name);
    if (strcasecmp(search->wanted, name) == 0 || strcasecmp(search->wanted, "all") == 0) {
        add_shipped(name, search->list);
        search->found = true;
    }
}

void bb_parse_traces(char *text, struct bb_value_list *list) {
    /* A file's name may have a comma in it. */
    if (strchr(text, ',') && access(text, F_OK) == 0) {
        add_trace(text, list);
        return;
    }
    for (char *item; (item = bb_next_item(&text));) {
        struct search search = {.wanted = item, .list = list};
        bb_each_shipped_trace(add_if_wanted, &search);
        if (!search.found && access(item, F_OK) != 0) {
            bb_refuse("--trace: '%.200s' is neither a file nor a shipped trace (%s)", item,
                      search.names.chars);
        }
        if (!search.found) {
            add_trace(item, list);
        }
    }
}

/* Ends the item after its kind's name, and returns the text of its weight. */
static char *split_off_weight(char *item) {
    static const char example[] = "write it as in null=20,young=49.5,field=30.5";
    char *weight = strchr(item, '=');
    if (!weight && isdigit((unsigned char)item[0])) {
        bb_refuse("--mix: '%.80s' has no kind before it, and a comma ends a weight; %s", item,
                  example);
    }
    if (!weight) {
        bb_refuse("--mix: '%.80s' has no weight; %s", item, example);
    }
    if (strchr(weight + 1, '=')) {
        bb_refuse("--mix: '%.80s' needs commas between its kinds; %s", item, example);
    }
    *weight++ = '\0';
    return weight + strspn(weight, " \t");
}

/* In thousandths. */
static int64_t parse_weight(const char *text) {
    enum {
        MOST_WEIGHT = 1000000
    };
    int64_t thousandths =
        bb_parse_number("mix", text, BB_DECIMAL, 0, (int64_t)MOST_WEIGHT * BB_DECIMAL_ONE);
    if (thousandths == 0 && strtod(text, NULL) > 0) {
        bb_refuse("--mix: %.80s would count as zero, since a weight has three decimals; multiply "
                  "every weight by 1000",
                  text);
    }
    return thousandths;
}

void bb_parse_mix(char *text, struct bb_value_list *list) {
    struct bb_source source = {.path = NULL};
    bool is_given[BB_STORE_KINDS] = {false};
    bool has_percentages = false;
    int64_t total = 0;
    int64_t rounding = 0; /* each percentage may have been rounded to a whole one */
    for (char *item; (item = bb_next_item(&text));) {
        char *weight = split_off_weight(item);
        char *name = bb_next_item(&item);
        size_t kind = bb_parse_word("mix", name ? name : "", bb_store_kind_names);
        if (is_given[kind]) {
            bb_refuse("--mix: %s is given twice; repeat --mix for a second mix",
                      bb_store_kind_names[kind]);
        }
        is_given[kind] = true;
        char *sign = strchr(weight, '%');
        if (sign && !sign[1]) {
            *sign = '\0';
            has_percentages = true;
        }
        int64_t thousandths = parse_weight(weight);
        source.mix.weights[kind] = (uint32_t)thousandths;
        total += thousandths;
        rounding += BB_DECIMAL_ONE / 2;
        bb_append(&source.name, "%s%s=%s", source.name.chars[0] ? "," : "",
                  bb_store_kind_names[kind], bb_decimal_text(thousandths).chars);
    }
    if (total == 0) {
        bb_refuse("--mix: every weight is zero");
    }
    if (has_percentages && llabs(total - (int64_t)100 * BB_DECIMAL_ONE) > rounding) {
        bb_refuse("--mix: the percentages come to %s, not 100; give every kind's share, or leave "
                  "out the %% signs to have them scaled",
                  bb_decimal_text(total).chars);
    }
    add_source("mix", &source, list);
}

void bb_prepare_replays(struct bb_cases *cases) {
    for (struct bb_case *item = cases->items; item < cases->items + cases->count; item++) {
        int64_t trace = item->values[BB_AXIS_TRACE];
        if (trace == BB_NOT_APPLICABLE || bb_case_conflict(item).chars[0]) {
            continue;
        }
        struct bb_settings settings = bb_case_settings(item);
        struct bb_text fault;
        struct bb_replay_form form = {settings.threads, settings.narrow, settings.three_generations,
                                      settings.threads > 1 &&
                                          (item->barrier->traits & BB_FORBIDS_SLOT_RACES)};
        item->plan_file = bb_source_plan_file(trace, form, &fault);
        if (item->plan_file < 0) {
            bb_refuse("--trace: '%.200s' %s", bb_source_at(trace)->path, fault.chars);
        }
    }
}
