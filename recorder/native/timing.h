/* The agent's whole job in the plain run: the time that the program's threads had, after warm-up.
 */
#ifndef BB_RECORDER_TIMING_H
#define BB_RECORDER_TIMING_H

/* On the thread itself. */
void bb_timing_add_thread(void);
void bb_timing_remove_thread(void);

void bb_timing_begin_pause(void);
void bb_timing_end_pause(void);

void bb_timing_end_warm_up(void);
void bb_timing_finish(void);

#endif
