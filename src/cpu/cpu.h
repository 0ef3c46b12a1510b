/* The CPU back end. */
#ifndef VW_CPU_CPU_H
#define VW_CPU_CPU_H

#include "plan/backend.h"

/* Uses the best instruction set that the processor has, or the one that $VOXWARP_SIMD names. */
vw_status vw_cpu_open(int threads, vw_backend **backend, vw_error *err);

/* The range of the valid values in a range scan's source, in host memory. */
vw_status vw_cpu_find_range(const vw_stage *stage, int threads, vw_limits *range, vw_error *err);

/* For a range scan's source, in host memory. The boxes come in any order. */
vw_status vw_cpu_find_gaps(const vw_stage *stage, int threads, vw_gaps *gaps, vw_error *err);

#endif
