/* The whole command as a function, which main.c and extension.c call. */
#ifndef CLI_PROGRAM_H
#define CLI_PROGRAM_H

#include "external.h"

enum { EXIT_DONE = 0, EXIT_FAILED_JOB = 1, EXIT_WRONG_USAGE = 2 };

/* Returns the exit status, or dies by the signal that interrupted the job. It takes over the
 * process's signals, so call it once. Without `external`, such formats are refused by name. */
int run_program(int argc, char **argv, const external_formats *external);

#endif
