/* The progress bar. It is a status line (messages.h), which its owner erases at the end. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include <stdbool.h>

typedef struct progress_bar {
    const char *label;
    double start_seconds, next_draw_seconds;
} progress_bar;

/* Starts the clock. Nothing is drawn for a job that ends soon. */
progress_bar progress_start(const char *label);

/* A vw_progress_fn whose context is a progress_bar. It cancels the job after an interrupt. */
bool progress_update(void *context, double done);

/* Says that input number `index`, from 0, of a cohort comes next. From the first call on there is
 * one bar for the whole cohort, which every job's updates move. */
void progress_next_input(const char *label, int index, int count);

/* Erases a job's bar, but not a cohort's. */
void progress_end(void);

/* The time since the start. */
double progress_seconds(const progress_bar *bar);

#endif
