#include "harness/cli/values.h"

#include "harness/cli/source_options.h"
#include "harness/plug_ins/registry.h"
#include "support/memory.h"

#include <ctype.h>
#include <fnmatch.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

static const double shortest_seconds = 0.001;
static const double longest_seconds = 24 * 3600;

void bb_refuse(const char *format, ...) {
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    /* The message quotes the user's text, which must not break the line or control the terminal. */
    for (char *character = line; *character; character++) {
        *character = iscntrl((unsigned char)*character) ? '?' : *character;
    }
    errx(BB_EXIT_USAGE, "%s", line);
}

static size_t edit_distance(const char *typed, const char *name) {
    enum {
        LONGEST_COMPARED = 64
    };
    size_t name_length = strnlen(name, LONGEST_COMPARED);
    size_t row[LONGEST_COMPARED + 1];
    for (size_t column = 0; column <= name_length; column++) {
        row[column] = column;
    }
    for (size_t index = 0; index < LONGEST_COMPARED && typed[index]; index++) {
        size_t diagonal = row[0]++;
        for (size_t column = 1; column <= name_length; column++) {
            size_t replaced = diagonal + (tolower((unsigned char)typed[index]) != name[column - 1]);
            diagonal = row[column];
            row[column] = bb_min(replaced, bb_min(row[column], row[column - 1]) + 1);
        }
    }
    return row[name_length];
}

void bb_suggestion_consider(struct bb_suggestion *suggestion, const char *name) {
    /* The start of a name, such as "rc", is a near miss however many letters are lacking. */
    bool begun = strncasecmp(suggestion->typed, name, strlen(suggestion->typed)) == 0;
    size_t distance = begun ? 1 : edit_distance(suggestion->typed, name);
    if (!suggestion->nearest || distance < suggestion->distance) {
        suggestion->nearest = name;
        suggestion->distance = distance;
    }
}

/* NaN unless the text starts with a plain decimal number. */
static double leading_number(const char *text, const char **rest) {
    char *end = NULL;
    double number = strtod(text, &end);
    *rest = end + strspn(end, " ");
    bool is_decimal = end > text && strspn(text, "0123456789.eE+-") >= (size_t)(end - text);
    return is_decimal ? number : NAN;
}

/* NaN unless the text is a number of that kind, with nothing after it but its unit. */
static double scaled_number(const char *text, enum bb_value_kind kind) {
    static const char prefixes[] = "KMGT";
    bool is_size = kind != BB_COUNT;
    const char *unit = NULL;
    double number = leading_number(text, &unit);
    const char *prefix = unit[0] ? strchr(prefixes, toupper((unsigned char)unit[0])) : NULL;
    if (prefix) {
        number = ldexp(number, 10 * (int)(prefix - prefixes + 1));
        unit += 1 + (is_size && strcasecmp(unit + 1, "iB") == 0);
    }
    bool is_valid =
        is_size ? !unit[0] || strcasecmp(unit, "B") == 0 : !unit[0] && number == floor(number);
    return is_valid ? number : NAN;
}

/* In thousandths. Only --work has a unit, which may be left out. */
static int64_t parse_decimal(const char *option, const char *text, int64_t least, int64_t most) {
    const char *unit = NULL;
    double number = leading_number(text, &unit) * BB_DECIMAL_ONE;
    bool is_work = strcmp(option, bb_axes[BB_AXIS_WORK].option) == 0;
    if (isnan(number) || (unit[0] && !(is_work && strcasecmp(unit, "ns") == 0))) {
        bb_refuse("--%s: '%.80s' is not a number such as 20 or 2.5", option, text);
    }
    if (round(number) < (double)least || number < 0 || number > (double)most) {
        bb_refuse("--%s: %.80s is not between %s and %s", option, text,
                  bb_decimal_text(least).chars, bb_decimal_text(most).chars);
    }
    return (int64_t)round(number);
}

int64_t bb_parse_number(const char *option, const char *text, enum bb_value_kind kind,
                        int64_t least, int64_t most) {
    if (kind == BB_DECIMAL) {
        return parse_decimal(option, text, least, most);
    }
    bool is_size = kind != BB_COUNT;
    double number = scaled_number(text, kind);
    if (isnan(number)) {
        bb_refuse("--%s: '%.80s' is not %s", option, text,
                  is_size ? "a size such as 16K or 256M" : "a whole number");
    }
    if (number < (double)least || number > (double)most) {
        bb_refuse(
            "--%s: %.80s is not between %s and %s", option, text,
            (is_size ? bb_size_text((uint64_t)least) : bb_format("%lld", (long long)least)).chars,
            (is_size ? bb_size_text((uint64_t)most) : bb_format("%lld", (long long)most)).chars);
    }
    int64_t value = (int64_t)number;
    if (kind == BB_POWER_OF_TWO_SIZE && ((value & (value - 1)) != 0 || number != floor(number))) {
        bb_refuse("--%s: %.80s is not a power of two", option, text);
    }
    return value;
}

double bb_parse_seconds(const char *option, const char *text) {
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"", 1},   {"us", 1e-6}, {"ms", 1e-3}, {"s", 1},
                 {"m", 60}, {"min", 60},  {"h", 3600}};
    const char *unit = NULL;
    double number = leading_number(text, &unit);
    for (size_t index = 0; !isnan(number) && index < BB_LENGTH(units); index++) {
        if (strcasecmp(unit, units[index].name) == 0) {
            double seconds = number * units[index].seconds;
            if (seconds < shortest_seconds || seconds > longest_seconds) {
                bb_refuse("--%s: %.80s is not between 1ms and 24h", option, text);
            }
            return seconds;
        }
    }
    bb_refuse("--%s: '%.80s' is not a time such as 0.3s or 50ms", option, text);
}

size_t bb_parse_word(const char *option, const char *text, const char *const *words) {
    struct bb_suggestion suggestion = {.typed = text};
    struct bb_text choices = {""};
    for (size_t index = 0; words[index]; index++) {
        if (strcasecmp(text, words[index]) == 0) {
            return index;
        }
        bb_suggestion_consider(&suggestion, words[index]);
        bb_append(&choices, "%s%s", index ? ", " : "", words[index]);
    }
    bb_refuse("--%s: unknown value '%.80s'; did you mean '%s'? (one of %s)", option, text,
              suggestion.nearest, choices.chars);
}

char *bb_next_item(char **list) {
    for (char *item; (item = strsep(list, ","));) {
        item += strspn(item, " \t\r\n");
        char *end = item + strlen(item);
        while (end > item && isspace((unsigned char)end[-1])) {
            *--end = '\0';
        }
        if (item[0]) {
            return item;
        }
    }
    return NULL;
}

static void add_value(const char *option, struct bb_value_list *list, int64_t value) {
    if (!bb_value_list_add(list, value)) {
        bb_refuse("--%s: more than %d values; a sweep takes longer lists", option, BB_LIST_LIMIT);
    }
}

static void parse_names(const char *option, char *text, size_t count,
                        const char *(*name_at)(size_t), struct bb_value_list *list) {
    for (char *item; (item = bb_next_item(&text));) {
        const char *pattern = strcasecmp(item, "all") == 0 ? "*" : item;
        struct bb_suggestion suggestion = {.typed = item};
        bool matched = false;
        for (size_t index = 0; index < count; index++) {
            bb_suggestion_consider(&suggestion, name_at(index));
            if (fnmatch(pattern, name_at(index), FNM_CASEFOLD) == 0) {
                add_value(option, list, (int64_t)index);
                matched = true;
            }
        }
        if (!matched) {
            bb_refuse("unknown %s '%.80s'; did you mean '%s'? ('barrierbench list' shows them all)",
                      option, item, suggestion.nearest);
        }
    }
}

static const char *barrier_name_at(size_t index) {
    return bb_barrier_at(index)->name;
}

static const char *workload_name_at(size_t index) {
    return bb_workload_at(index)->name;
}

void bb_parse_barriers(char *text, struct bb_value_list *list) {
    parse_names("barrier", text, bb_barrier_count(), barrier_name_at, list);
}

void bb_parse_workloads(char *text, struct bb_value_list *list) {
    parse_names("workload", text, bb_workload_count(), workload_name_at, list);
}

/* A cache or a multiple of one, such as "L2" or "4xLLC", as a size to the nearest 1K. Empty for any
 * other text. A sweep reads them in the same way, in sweep/plan.py. */
static struct bb_text cache_multiple(const char *text, const struct bb_topology *topology) {
    const char *name = text + strcspn(text, "Ll");
    const char *sign = NULL;
    double multiple = name == text ? 1 : leading_number(text, &sign);
    bool has_sign =
        sign && sign < name && strchr("xX*", sign[0]) && sign + 1 + strspn(sign + 1, " ") == name;
    if (name != text && (!name[0] || isnan(multiple) || !has_sign)) {
        return (struct bb_text){""};
    }
    static const char *const names[] = {"L1", "L2", "LLC"};
    const size_t bytes[] = {topology->l1_bytes, topology->l2_bytes, topology->last_level_bytes};
    for (size_t index = 0; index < BB_LENGTH(names); index++) {
        if (strcasecmp(name, names[index]) != 0) {
            continue;
        }
        if (bytes[index] == 0) {
            bb_refuse("--working-set: this machine does not report its %s size; give one such as "
                      "32K",
                      names[index]);
        }
        return bb_format("%.0fK", multiple * (double)bytes[index] / 1024);
    }
    bb_refuse("--working-set: unknown cache '%.80s'; use L1, L2, or LLC for the last level", name);
}

static int64_t parse_working_set(const char *text, const struct bb_topology *topology) {
    const struct bb_axis_info *info = &bb_axes[BB_AXIS_WORKING_SET];
    struct bb_text size = cache_multiple(text, topology);
    if (!size.chars[0] && isnan(scaled_number(text, info->kind))) {
        bb_refuse("--working-set: '%.80s' is not a size such as 16K or 256M, or a multiple of a "
                  "cache such as L1, 0.5xL2 or 4xLLC",
                  text);
    }
    struct bb_text subject =
        size.chars[0] ? bb_format("%s %.80s", info->option, text) : bb_format("%s", info->option);
    return bb_parse_number(subject.chars, size.chars[0] ? size.chars : text, info->kind,
                           info->least, info->most);
}

static int64_t parse_axis_value(enum bb_axis axis, const char *item,
                                const struct bb_topology *topology) {
    const struct bb_axis_info *info = &bb_axes[axis];
    if (axis == BB_AXIS_THREADS && strcasecmp(item, "all") == 0) {
        return topology->cpu_count;
    }
    if (axis == BB_AXIS_WORKING_SET) {
        return parse_working_set(item, topology);
    }
    if (info->kind != BB_WORD) {
        int64_t value = bb_parse_number(info->option, item, info->kind, info->least, info->most);
        if (info->multiple && value % info->multiple != 0) {
            bb_refuse("--%s: '%.80s' is not a multiple of %d", info->option, item,
                      (int)info->multiple);
        }
        return value;
    }
    size_t word_count = bb_axis_word_count(axis);
    const char *prefix = info->numbered_word;
    if (prefix && strncasecmp(item, prefix, strlen(prefix)) == 0) {
        return (int64_t)word_count +
               bb_parse_number(info->option, item + strlen(prefix), BB_COUNT, 0, info->most);
    }
    const char *words[BB_WORD_LIMIT + 2] = {0};
    struct bb_text numbered = bb_format("%sN", prefix ? prefix : "");
    memcpy(words, info->words, sizeof info->words);
    words[word_count] = prefix ? numbered.chars : NULL;
    return (int64_t)bb_parse_word(info->option, item, words);
}

void bb_parse_axis(enum bb_axis axis, char *text, const struct bb_topology *topology,
                   struct bb_value_list *list) {
    if (bb_axes[axis].kind == BB_SOURCE) {
        (axis == BB_AXIS_TRACE ? bb_parse_traces : bb_parse_mix)(text, list);
        return;
    }
    for (char *item; (item = bb_next_item(&text));) {
        add_value(bb_axes[axis].option, list, parse_axis_value(axis, item, topology));
    }
}

/* The option's name as declared, and the range that spans those of all the barriers that have it.
 */
static struct bb_barrier_option declared_option(const char *name) {
    struct bb_barrier_option found = {.minimum = BB_LARGEST_NUMBER};
    struct bb_suggestion suggestion = {.typed = name};
    for (size_t number = 0; number < bb_barrier_count(); number++) {
        const struct bb_barrier *barrier = bb_barrier_at(number);
        for (size_t index = 0; index < bb_barrier_option_count(barrier); index++) {
            bb_suggestion_consider(&suggestion, barrier->options[index].name);
        }
        const struct bb_barrier_option *option = bb_barrier_option_named(barrier, name);
        if (option) {
            found.name = option->name;
            found.minimum = bb_min(found.minimum, option->minimum);
            found.maximum = bb_max(found.maximum, bb_min(option->maximum, BB_LARGEST_NUMBER));
        }
    }
    if (!suggestion.nearest) {
        bb_refuse("--option %.80s: no barrier declares any option; is a plug-in not loaded?", name);
    }
    if (!found.name) {
        bb_refuse("--option %.80s: no barrier declares it; did you mean '%s'? ('barrierbench list' "
                  "shows them all)",
                  name, suggestion.nearest);
    }
    return found;
}

void bb_parse_barrier_option(char *text, struct bb_selection *selection) {
    char *values = strchr(text, '=');
    if (!values || values == text || !values[1 + strspn(values + 1, ", \t")]) {
        bb_refuse("--option: '%.80s' is not a name with values, such as depth=1,2,4", text);
    }
    *values++ = '\0';
    struct bb_barrier_option option = declared_option(text);
    size_t index = 0;
    while (index < selection->option_count && selection->options[index].name != option.name) {
        index++;
    }
    if (index == BB_OPTION_NAME_LIMIT) {
        bb_refuse("--option: more than %d different names", BB_OPTION_NAME_LIMIT);
    }
    selection->option_count = bb_max(selection->option_count, index + 1);
    selection->options[index].name = option.name;
    struct bb_text subject = bb_format("option %s", option.name);
    for (char *item; (item = bb_next_item(&values));) {
        add_value(subject.chars, &selection->options[index].list,
                  bb_parse_number(subject.chars, item, BB_COUNT, (int64_t)option.minimum,
                                  (int64_t)option.maximum));
    }
}

void bb_parse_cpus(char *text, struct bb_topology *topology) {
    int ids[CPU_SETSIZE];
    unsigned count = 0;
    for (char *item; (item = bb_next_item(&text));) {
        char *dash = strchr(item + 1, '-');
        if (dash) {
            *dash = '\0';
        }
        int64_t first = bb_parse_number("cpus", item, BB_COUNT, 0, CPU_SETSIZE - 1);
        int64_t last =
            dash ? bb_parse_number("cpus", dash + 1, BB_COUNT, first, CPU_SETSIZE - 1) : first;
        for (int id = (int)first; id <= last; id++) {
            if (!CPU_ISSET(id, &topology->allowed)) {
                bb_refuse("--cpus: this process may not use CPU %d ('barrierbench doctor' lists "
                          "those it may)",
                          id);
            }
            if (count == CPU_SETSIZE) {
                bb_refuse("--cpus: more than %d CPUs", CPU_SETSIZE);
            }
            ids[count++] = id;
        }
    }
    bb_topology_choose(topology, ids, count);
}
