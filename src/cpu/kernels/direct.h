/* Sampling straight from the source: right for any taps, boundary and values, but not fast. */
#ifndef VW_CPU_KERNELS_DIRECT_H
#define VW_CPU_KERNELS_DIRECT_H

#include "cpu/kernels/walk.h"

#define vw_sample_directly VW_OF_VARIANT(vw_sample_directly)

/* Sets a span of `values`, for the row at `position`. */
void vw_sample_directly(vw_real values[VW_RUN], const vw_walk *walk, const int64_t position[3],
                        vw_span span);

#endif
