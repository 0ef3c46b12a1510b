/* The means, with sums of reals. */
#define VW_SUMS_ARE_WHOLE 0

#define VW_MEAN_KERNEL vw_real_mean_kernel
#include "cpu/kernels/filters/mean.h"
