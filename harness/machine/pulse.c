#include "harness/machine/pulse.h"

#include "support/text.h"

#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static struct bb_pulse *own_pulse;

void bb_pulse_adopt(struct bb_pulse *pulse) {
    own_pulse = pulse;
}

void bb_pulse_beat(void) {
    if (own_pulse) {
        __atomic_store_n(&own_pulse->beats, own_pulse->beats + 1, __ATOMIC_RELEASE);
    }
}

static double used_seconds(pid_t process) {
    clockid_t clock;
    struct timespec time = {0};
    if (clock_getcpuclockid(process, &clock) == 0) {
        clock_gettime(clock, &time);
    }
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static bool is_asleep(pid_t process) {
    return bb_read_field(bb_format("/proc/%d/status", (int)process).chars, "State").chars[0] == 'S';
}

double bb_vigil_idle_seconds(struct bb_vigil *vigil, double waited_seconds) {
    double computed_seconds = used_seconds(vigil->child) - vigil->used_seconds;
    vigil->used_seconds += computed_seconds;
    uint64_t beats = __atomic_load_n(&vigil->pulse->beats, __ATOMIC_ACQUIRE);
    if (beats != vigil->beats) {
        vigil->beats = beats;
        vigil->idle_seconds = 0;
    } else if (computed_seconds < waited_seconds / 100 && is_asleep(vigil->child)) {
        vigil->idle_seconds += waited_seconds;
    } else {
        vigil->idle_seconds += computed_seconds / vigil->threads;
    }
    return vigil->idle_seconds;
}

int bb_pulse_file_create(void) {
    int file = memfd_create("pulse", 0);
    if (file >= 0 && ftruncate(file, sizeof(struct bb_pulse)) != 0) {
        close(file);
        return -1;
    }
    return file;
}

struct bb_pulse *bb_pulse_file_map(int file) {
    void *memory = mmap(NULL, sizeof(struct bb_pulse), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    return memory == MAP_FAILED ? NULL : memory;
}
