/* Tells a child process that has hung from one that is slow. The child beats a pulse in shared
 * memory, and its parent counts the time since the last beat. Time spent waiting for a processor or
 * a disk, or stopped, does not count, so a busy machine makes nothing look hung. */
#ifndef BB_HARNESS_MACHINE_PULSE_H
#define BB_HARNESS_MACHINE_PULSE_H

#include <stdint.h>
#include <sys/types.h>

struct bb_pulse {
    uint64_t beats;
};

/* In the child. Until it has a pulse, beats do nothing. Only one thread at a time may beat. */
void bb_pulse_adopt(struct bb_pulse *pulse);
void bb_pulse_beat(void);

/* In the parent, which fills in the first three. */
struct bb_vigil {
    pid_t child;
    unsigned threads; /* that may all be computing */
    const struct bb_pulse *pulse;
    uint64_t beats;
    double used_seconds;
    double idle_seconds;
};

/* Call it after each wait for the child. Returns how long the child has computed or slept since its
 * last beat. */
double bb_vigil_idle_seconds(struct bb_vigil *vigil, double waited_seconds);

/* A pulse for a child that calls exec, which finds it by the descriptor that it inherits. Each
 * process maps it. They give -1 and null if the system refuses. */
int bb_pulse_file_create(void);
struct bb_pulse *bb_pulse_file_map(int file);

#endif
