/* The means, with sums of integers. */
#define VW_SUMS_ARE_WHOLE 1

#define VW_MEAN_KERNEL vw_whole_mean_kernel
#include "cpu/kernels/filters/mean.h"
