/* Decides when windows open and close, and cuts them into epochs at the collector's pauses. */
#ifndef BB_RECORDER_WINDOWS_H
#define BB_RECORDER_WINDOWS_H

/* Starts the thread that keeps the schedule. No window opens until warm-up ends. */
void bb_windows_start(void);
void bb_windows_end_warm_up(void);
void bb_windows_finish(void);

/* On the collector's thread, in pairs. */
void bb_windows_begin_pause(void);
void bb_windows_end_pause(void);

#endif
