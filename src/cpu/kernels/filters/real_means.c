/* The means, with sums of reals. */
#define VW_SUMS_ARE_WHOLE 0

#include "cpu/kernels/filters/block_mean.h"
#include "cpu/kernels/filters/mean.h"

vw_cpu_kernel vw_real_mean_kernel(const vw_stage *stage)
{
    return stage->kind == VW_STAGE_MEAN ? mean_kernel(stage) : block_mean_kernel(stage);
}
