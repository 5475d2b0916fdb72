/* The lock-free queue set: queues/lock_free_lists.c and queues/grace_period.c, one step for each
 * shared access. Each thread makes any CALLS calls to allocate, publish, take and release,
 * except that a buffer that was taken can only be released, as in queues/queue_set.c.
 *
 * Claim: no buffer is given to two threads, and none is lost.
 * Memory is sequentially consistent, as the stacks and the epochs are in the C. A release may or
 * may not start a transfer, which covers every limit on the pending list.
 *
 * -DNO_GRACE_PERIOD        a transfer does not wait
 * -DUNGUARDED_POP          a pop is outside any critical section
 * -DUNGUARDED_RELEASE      so is a release
 * -DREPUBLISH              a buffer that was taken is published again at once */

#define BUFFERS 3
#define NULL 0

/* Lists, and the places where a buffer can be. */
#define FREE 0
#define COMPLETED 1
#define PENDING 2 /* and 3 */
#define ALLOCATED (4 + me)
#define TAKEN (4 + THREADS + me)

byte top[4];
byte next[BUFFERS + 1];
bit active_pending;
bit transferring;
byte epoch = 1;
byte reader_epoch[THREADS];

/* Not in the C: where each buffer ought to be. */
byte place[BUFFERS + 1];

inline reader_enter() {
    seen = epoch;
    atomic { reader_epoch[me] = seen; seen = 0 }
}

inline reader_leave() {
    reader_epoch[me] = 0
}

inline grace_period_wait() {
    atomic { epoch++; seen = epoch; link = 0 }
    do
    :: atomic { link < THREADS && (reader_epoch[link] == 0 || reader_epoch[link] >= seen); link++ }
    :: atomic { link == THREADS; seen = 0; link = 0 }; break
    od
}

inline push_chain(list, first, last) {
    seen = top[list];
    do
    :: next[last] = seen;
       atomic {
           if
           :: top[list] == seen ->
              top[list] = first;
              link = first;
              do
              :: link != last -> place[link] = list; link = next[link]
              :: else -> place[link] = list; break
              od;
              seen = 0; link = 0;
              break
           :: else -> seen = top[list]
           fi
       }
    od
}

inline pop(list, held) {
#ifndef UNGUARDED_POP
    reader_enter();
#endif
    seen = top[list];
    do
    :: seen == NULL -> break
    :: atomic { seen != NULL; link = next[seen] };
       atomic {
           if
           :: top[list] == seen ->
              assert(place[seen] == list && (link == NULL || place[link] == list));
              top[list] = link;
              place[seen] = held;
              seen = 0; link = 0;
              break
           :: else -> seen = top[list]; link = 0
           fi
       }
    od;
    reader_leave()
}

inline try_transfer() {
    atomic { !transferring; transferring = 1; pending = PENDING + active_pending };
    active_pending = 1 - active_pending;
#ifndef NO_GRACE_PERIOD
    grace_period_wait();
#endif
    buffer = top[pending];
    atomic { top[pending] = NULL; tail = buffer };
    if
    :: buffer != NULL ->
       do
       :: atomic { next[tail] != NULL; tail = next[tail]; assert(place[tail] == pending) }
       :: next[tail] == NULL -> break
       od;
       push_chain(FREE, buffer, tail)
    :: else
    fi;
    atomic { transferring = 0; tail = 0 }
}

inline release() {
#ifndef UNGUARDED_RELEASE
    reader_enter();
#endif
    pending = PENDING + active_pending;
    atomic { seen = top[pending]; top[pending] = buffer; place[buffer] = pending };
    atomic { next[buffer] = seen; seen = 0; buffer = 0; pending = 0 };
    reader_leave();
    if
    :: try_transfer()
    :: skip
    fi
}

inline choose_buffer(held) {
    atomic {
        if
        :: place[1] == held -> buffer = 1
        :: place[2] == held -> buffer = 2
        :: place[3] == held -> buffer = 3
        fi
    }
}

proctype thread(byte me) {
    byte calls, seen, link, buffer, tail, pending;
    do
    :: calls < CALLS ->
       if
       :: top[FREE] != NULL -> pop(FREE, ALLOCATED)
       :: top[COMPLETED] != NULL -> pop(COMPLETED, TAKEN)
       :: choose_buffer(ALLOCATED); push_chain(COMPLETED, buffer, buffer)
#ifdef REPUBLISH
       :: choose_buffer(TAKEN); push_chain(COMPLETED, buffer, buffer)
#endif
       :: if
          :: choose_buffer(ALLOCATED)
          :: choose_buffer(TAKEN)
          fi;
          release()
       :: else
       fi;
       atomic { calls++; buffer = 0; pending = 0 }
    :: else -> break
    od
}

init {
    byte each, link, found;
    atomic {
        /* Starting further on reaches, in few calls, states that would take many. */
        if
        :: top[FREE] = 1; next[1] = 2; next[2] = 3
        :: top[FREE] = 3; place[1] = 4; place[2] = 5
        :: top[COMPLETED] = 1; next[1] = 2; place[1] = COMPLETED; place[2] = COMPLETED; place[3] = 4
        fi;
        for (each : 0 .. THREADS - 1) { run thread(each) }
    }
    _nr_pr == 1;
    atomic {
        for (each : FREE .. PENDING + 1) {
            link = top[each];
            do
            :: link != NULL -> found++; assert(place[link] == each && found <= BUFFERS);
               link = next[link]
            :: else -> break
            od
        }
        for (each : 1 .. BUFFERS) { found = found + (place[each] > PENDING + 1) }
        assert(found == BUFFERS)
    }
}
