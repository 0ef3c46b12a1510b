/* Defers SIGINT, SIGTERM and SIGHUP until an unfinished output has been removed. */
#ifndef CLI_INTERRUPT_H
#define CLI_INTERRUPT_H

#include <voxwarp/voxwarp.h>

/* From now on the first SIGINT, SIGTERM or SIGHUP is only noted. A second one kills at once. */
void defer_interrupts(void);

/* Lets those signals kill again, for work that may block on a pipe and leaves nothing behind. */
void resume_interrupts(void);

bool interrupted(void);

/* A vw_progress_fn that cancels after an interrupt. */
bool is_uninterrupted(void *context, double done);

/* Fails after an interrupt. This is the last step before an output replaces a file. */
vw_status check_interrupt(vw_error *err);

/* Dies by the signal that was noted, if any, so that a calling shell script stops too. */
void obey_interrupt(void);

#endif
