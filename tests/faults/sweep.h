/* Trying a job again and again, with each of its requests for a resource refused in turn. */
#ifndef VW_TESTS_FAULTS_SWEEP_H
#define VW_TESTS_FAULTS_SWEEP_H

#include "shortage.h"

typedef struct sweep {
    const char *name;
    unsigned of; /* resources */
    vw_status (*attempt)(void *context, vw_error *err);
    void (*inspect)(void *context, vw_status status); /* optional: runs after the shortage */
    void *context;
    vw_status failure; /* the one that is allowed. Default: VW_ENOMEM */
    bool new_places_only;
    bool stays_cold; /* the job does not run in plenty in between, which would fill the caches */
} sweep;

/* Each refusal comes once alone, and once with all later requests refused too. The job must succeed
 * or fail cleanly, work afterwards, and leak nothing. Returns how many attempts failed. */
int run_sweep(const sweep *job);

#endif
