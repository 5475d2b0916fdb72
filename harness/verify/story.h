/* Tells a script as it is played: what each thread did, and what the barrier read and recorded. */
#ifndef BB_HARNESS_VERIFY_STORY_H
#define BB_HARNESS_VERIFY_STORY_H

#include "runtime/runtime.h"
#include "support/text.h"

enum {
    BB_STORY_LINE_LIMIT = 1000
};

struct bb_story_line {
    char who[12]; /* empty in a line that gives the details of the one before */
    struct bb_text what;
};

/* A line is written before its step is taken, so the story of a crash ends with what crashed. */
struct bb_story {
    size_t line_count;
    size_t last_epoch_line; /* the first since the last pause that some step followed */
    struct bb_story_line lines[BB_STORY_LINE_LIMIT];
};

/* From now on, for the one script that this process goes on to play. */
void bb_story_begin(struct bb_story *story);
bool bb_story_is_told(void);

/* These do nothing unless a story is told. */
void bb_story_set_scene(const struct bb_runtime *runtime);
__attribute__((format(printf, 2, 3))) void bb_tell(unsigned thread, const char *format, ...);
void bb_tell_condition(struct bb_text condition);
void bb_tell_pause(bool thorough, bool abandons);

/* "old array B" in a story, and otherwise "the old array at heap offset 0x40". Or "null". */
struct bb_text bb_object_name(const struct bb_heap *heap, const struct bb_object *object);

/* Whether an object begins exactly there. It may be given any bits. */
bool bb_is_object(const struct bb_heap *heap, const void *address);

#endif
