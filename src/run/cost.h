/* Rough times for a job on host memory, by which "auto" chooses. */
#ifndef VW_RUN_COST_H
#define VW_RUN_COST_H

#include "plan/plan.h"

typedef struct vw_costs {
    double cpu_seconds;
    double gpu_seconds; /* with transfers, on a GPU that is already started */
} vw_costs;

vw_costs vw_estimate_costs(const vw_plan *plan, const vw_box *output, int threads);

#endif
