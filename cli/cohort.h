/* --out-dir: one command on any number of inputs, in one process. */
#ifndef CLI_COHORT_H
#define CLI_COHORT_H

#include "arguments.h"

/* Runs the command on each operand in turn. One that fails is reported, and the rest go on. */
vw_status run_cohort(const arguments *args, vw_error *err);

#endif
