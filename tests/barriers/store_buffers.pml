/* Memory behind a store buffer for each thread. A thread reads its own latest store; others see it
 * once it has drained. Stores drain in order, as on x86-64. With -DREORDER_STORES, a store that is
 * not a release may also overtake earlier ones to other locations, as on AArch64. Loads are never
 * reordered with each other.
 *
 * Define THREADS and LOCATIONS first. A thread has the variable `me`. */

#define DEPTH 4

typedef store_buffer {
    byte length;
    byte location[DEPTH];
    byte value[DEPTH];
    bit releases[DEPTH]
}

byte memory[LOCATIONS];
store_buffer buffers[THREADS];
hidden byte entry;

inline buffer_store(where, what, is_release) {
    d_step {
        buffers[me].length < DEPTH;
        buffers[me].location[buffers[me].length] = where;
        buffers[me].value[buffers[me].length] = what;
        buffers[me].releases[buffers[me].length] = is_release;
        buffers[me].length++
    }
}

inline store(where, what) {
    buffer_store(where, what, 0)
}

inline store_release(where, what) {
    buffer_store(where, what, 1)
}

inline load(into, where) {
    d_step {
        into = memory[where];
        for (entry : 0 .. buffers[me].length - 1) {
            into = (buffers[me].location[entry] == where -> buffers[me].value[entry] : into)
        }
        skip
    }
}

inline fence() {
    buffers[me].length == 0
}

#define DIFFERS(earlier, later) \
    (earlier >= later || buffers[me].location[earlier] != buffers[me].location[later])
#ifdef REORDER_STORES
#define MAY_OVERTAKE(at) \
    (!buffers[me].releases[at] && DIFFERS(0, at) && DIFFERS(1, at) && DIFFERS(2, at))
#else
#define MAY_OVERTAKE(at) false
#endif

inline drain(at) {
    d_step {
        at < buffers[me].length && (at == 0 || MAY_OVERTAKE(at));
        memory[buffers[me].location[at]] = buffers[me].value[at];
        buffers[me].length--;
        for (entry : at .. buffers[me].length - 1) {
            buffers[me].location[entry] = buffers[me].location[entry + 1];
            buffers[me].value[entry] = buffers[me].value[entry + 1];
            buffers[me].releases[entry] = buffers[me].releases[entry + 1]
        }
        buffers[me].location[buffers[me].length] = 0;
        buffers[me].value[buffers[me].length] = 0;
        buffers[me].releases[buffers[me].length] = 0
    }
}

proctype drainer(byte me) {
end:
    do
    :: drain(0)
    :: drain(1)
    :: drain(2)
    :: drain(3)
    od
}

inline start_drainers(each) {
    for (each : 0 .. THREADS - 1) { run drainer(each) }
}
