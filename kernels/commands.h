/* The steps of locals.h one at a time, so that the verifier can put them in any order and a
 * workload can set its structure up. This kernel is never timed. */
#ifndef BB_KERNELS_COMMANDS_H
#define BB_KERNELS_COMMANDS_H

#include "kernels/locals.h"
#include "kernels/stream.h"

/* Those that give `local` a value need it to be null. */
enum bb_command_kind {
    BB_DO_ALLOCATE,
    BB_DO_ACQUIRE,      /* from the holder's slot `index` */
    BB_DO_ACQUIRE_WEAK, /* from the holder */
    BB_DO_DUPLICATE,    /* from local `index` */
    BB_DO_HOLD_PINNED,  /* the holder itself */
    BB_DO_RELEASE,
    BB_DO_STORE, /* to the holder's slot `index` */
    BB_DO_STORE_AND_RELEASE,
    BB_DO_TEST_UNIQUE, /* the kernel returns the answer */
    BB_DO_BORROW,      /* from the holder's slot `index` */
    BB_DO_END_BORROW,
    BB_DO_KEEP_BORROWED,
    BB_DO_ACQUIRE_ANCHORED,   /* from the holder's slot `index` */
    BB_DO_DUPLICATE_ANCHORED, /* from local `index` */
};

struct bb_local_command {
    enum bb_command_kind kind;
    size_t local;
    struct bb_object *holder; /* pinned, or held by another local */
    size_t index;
};

/* The stream is one struct bb_local_command. */
BB_INLINE size_t bb_loop_commands(struct bb_context context, struct bb_stream *stream,
                                  size_t operations) {
    const struct bb_local_command *command = (const struct bb_local_command *)stream->cursor;
    context.locals = context.thread->locals;
    struct bb_local *local = &context.locals[command->local];
    switch (command->kind) {
    case BB_DO_ALLOCATE:
        bb_allocate_local(context, local);
        break;
    case BB_DO_ACQUIRE:
        bb_acquire(context, local, command->holder, command->index);
        break;
    case BB_DO_ACQUIRE_WEAK:
        bb_acquire_weak(context, local, command->holder);
        break;
    case BB_DO_DUPLICATE:
        bb_duplicate(context, local, &context.locals[command->index]);
        break;
    case BB_DO_HOLD_PINNED:
        local->object = command->holder;
        if (context.paths->revive) {
            context.paths->revive(bb_for_hook(context), local, command->holder);
        }
        break;
    case BB_DO_RELEASE:
        bb_release(context, local);
        break;
    case BB_DO_STORE:
        bb_store_local(context, command->holder, command->index, local);
        break;
    case BB_DO_STORE_AND_RELEASE:
        bb_store_and_release(context, command->holder, command->index, local);
        break;
    case BB_DO_TEST_UNIQUE:
        return bb_is_unique(context, local);
    case BB_DO_BORROW:
        bb_borrow(context, local, command->holder, command->index);
        break;
    case BB_DO_END_BORROW:
        bb_end_borrow(context, local);
        break;
    case BB_DO_KEEP_BORROWED:
        bb_keep_borrowed(context, local);
        break;
    case BB_DO_ACQUIRE_ANCHORED:
        bb_acquire_anchored(context, local, command->holder, command->index);
        break;
    case BB_DO_DUPLICATE_ANCHORED:
        bb_duplicate_anchored(context, local, &context.locals[command->index]);
        break;
    }
    return operations;
}

#endif
