/* The CPU back end. */
#ifndef VW_CPU_CPU_H
#define VW_CPU_CPU_H

#include "plan/backend.h"

/* Uses the best instruction set that the processor has, or the one that $VOXWARP_SIMD names. */
vw_status vw_cpu_open(int threads, vw_backend **backend, vw_error *err);

/* The largest finite magnitude in a view of host memory. */
vw_status vw_cpu_largest(const vw_view *view, int threads, double *largest, vw_error *err);

#endif
