#include "harness/plug_ins/registry.h"

#include "harness/plug_ins/declaration.h"

#include <string.h>

/* The one list that a new barrier joins, in the order that tables show. */
// clang-format off
#define BB_BUILT_IN_BARRIERS(each) \
    each(none) \
    each(satb) each(satb_jdk8) each(satb_branchless) each(satb_hoisted) each(satb_old_only) \
    each(card) each(card_cond) each(card_word) \
    each(g1_post) each(g1_post_jep522) each(g1_post_branchless) each(g1_post_old_only) \
    each(g1) each(g1_jep522) \
    each(boundary) each(object_log) each(field_log) each(zgc) \
    each(dotnet) each(dotnet_byte) each(go) each(ocaml) each(v8) each(jsc) \
    each(shenandoah) each(shenandoah_gen) each(zgc_full) \
    each(rc_plain) each(rc_atomic) each(rc_cas) each(rc_biased) each(rc_elided) \
    each(rc_deferred) each(rc_baker) each(rc_coalescing) each(rc_lxr) each(rc_ulterior) \
    each(rc_weighted) each(rc_buffered) each(rc_rust) each(rc_swift) each(rc_lean) \
    each(rc_owned)
// clang-format on

static const struct bb_variant variants[] = {
    {"satb-branchless", "satb",
     "gains where nulls defeat the branch predictor, which the mixed workload is built to do"},
    {"satb-hoisted", "satb",
     "tests for marking once for a whole loop and keeps the queue's index in a register, which is "
     "possible only because our loop has no safepoint poll or call in it"},
    {"satb-old-only", "satb",
     "gains mostly on stores into young objects, and needs the young generation above one address; "
     "it also logs with no branch on null, and filters by vectors"},
    {"card-word", "card",
     "avoids a stall that some processors have when a tight loop keeps storing to one byte, and "
     "each mark gives the collector four cards"},
    {"g1-post-branchless", "g1-post-jep522",
     "gains where the filters defeat the branch predictor, which the mixed workload is built to "
     "do"},
    {"g1-post-old-only", "g1-post-jep522",
     "gains only on stores into young objects, and needs the young generation above one address"},
    {"rc-buffered", "rc-atomic",
     "gains where a thread stores a reference that it has just dropped, as our loops over few "
     "objects do, and it frees objects late"},
    {"rc-owned", "rc-rust", "gains only on objects that the counting thread made"},
};

#define BB_DECLARE(id) extern const struct bb_barrier bb_barrier_##id;
#define BB_ADDRESS(id) &bb_barrier_##id,

BB_BUILT_IN_BARRIERS(BB_DECLARE) // NOLINT(readability-redundant-declaration)

static const struct bb_barrier *const built_in[] = {BB_BUILT_IN_BARRIERS(BB_ADDRESS)};
static struct bb_barrier loaded[BB_PLUG_IN_BARRIER_LIMIT];
static size_t loaded_count;
static struct bb_barrier rivals[BB_PLUG_IN_BARRIER_LIMIT];
static size_t rival_count;

size_t bb_barrier_count(void) {
    return BB_LENGTH(built_in) + loaded_count;
}

const struct bb_barrier *bb_barrier_at(size_t index) {
    return index < BB_LENGTH(built_in) ? built_in[index] : &loaded[index - BB_LENGTH(built_in)];
}

const char *bb_barrier_add(const struct bb_barrier *barrier, const char *path,
                           const char *compiler) {
    const char *fault = bb_declaration_fault(barrier);
    if (fault) {
        return fault;
    }
    const struct bb_barrier *namesake = bb_barrier_named(barrier->name);
    if (namesake) {
        return namesake->plug_in_path ? "is a duplicate: a plug-in has already loaded that name"
                                      : "is a duplicate: a built-in barrier has that name";
    }
    if (loaded_count == BB_PLUG_IN_BARRIER_LIMIT) {
        return "is past the limit of 64 from plug-ins";
    }
    struct bb_barrier *copy = &loaded[loaded_count++];
    *copy = *barrier;
    copy->family = barrier->family ? barrier->family : "plug-in";
    copy->summary = barrier->summary ? barrier->summary : "";
    copy->invariant = barrier->invariant ? barrier->invariant : "";
    copy->plug_in_path = path;
    copy->plug_in_compiler = compiler;
    return NULL;
}

const char *bb_rival_add(const struct bb_barrier *barrier, const char *path, const char *compiler) {
    if (rival_count > 0 && bb_rivals_path() != path) {
        return "is a rival, and another file of rivals is already loaded";
    }
    if (rival_count == BB_LENGTH(rivals)) {
        return "is past the limit of 64 rivals";
    }
    rivals[rival_count] = *barrier;
    rivals[rival_count].plug_in_path = path;
    rivals[rival_count++].plug_in_compiler = compiler;
    return NULL;
}

const struct bb_barrier *bb_rival_named(const char *name) {
    for (size_t index = 0; index < rival_count; index++) {
        if (strcmp(rivals[index].name, name) == 0) {
            return &rivals[index];
        }
    }
    return NULL;
}

const char *bb_rivals_path(void) {
    return rivals[0].plug_in_path;
}

size_t bb_barrier_option_count(const struct bb_barrier *barrier) {
    size_t count = 0;
    while (count < BB_OPTION_LIMIT && barrier->options[count].name) {
        count++;
    }
    return count;
}

const struct bb_barrier_option *bb_barrier_option_named(const struct bb_barrier *barrier,
                                                        const char *name) {
    for (size_t index = 0; index < bb_barrier_option_count(barrier); index++) {
        if (strcasecmp(barrier->options[index].name, name) == 0) {
            return &barrier->options[index];
        }
    }
    return NULL;
}

struct bb_text bb_barrier_promises(const struct bb_barrier *barrier) {
    const struct {
        const char *name;
        bool is_made;
    } promises[] = {
        {"snapshot", barrier->traits & BB_KEEPS_SNAPSHOT},
        {"incremental-update", barrier->traits & BB_UPDATES_INCREMENTALLY},
        {"to-space", barrier->traits & BB_KEEPS_TO_SPACE},
        {"old-to-young", barrier->traits & BB_FINDS_OLD_TO_YOUNG},
        {"cross-region", barrier->traits & BB_FINDS_CROSS_REGION},
        {"counts", barrier->counting},
        {"thread-confined", barrier->traits & BB_THREAD_CONFINED},
    };
    struct bb_text text = {""};
    for (size_t index = 0; index < BB_LENGTH(promises); index++) {
        if (promises[index].is_made) {
            bb_append(&text, "%s%s", text.chars[0] ? " " : "", promises[index].name);
        }
    }
    return text;
}

const struct bb_variant *bb_barrier_variant(const struct bb_barrier *barrier) {
    for (size_t index = 0; index < BB_LENGTH(variants); index++) {
        if (strcmp(variants[index].name, barrier->name) == 0) {
            return &variants[index];
        }
    }
    return NULL;
}

const struct bb_barrier *bb_barrier_named(const char *name) {
    for (size_t index = 0; index < bb_barrier_count(); index++) {
        if (strcmp(bb_barrier_at(index)->name, name) == 0) {
            return bb_barrier_at(index);
        }
    }
    return NULL;
}
