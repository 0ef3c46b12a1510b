/* The kernels in cpu/kernels are compiled once for each instruction set and precision. This is what
 * they offer, and how one set of them is chosen. */
#ifndef VW_CPU_ISA_H
#define VW_CPU_ISA_H

#include "plan/stages.h"

/* A kernel, and how it wants a stage cut up. The cuts never depend on the number of threads. */
typedef struct vw_cpu_kernel {
    /* Does `piece`: the stage narrowed to one frame, one component and at most `size` of its
     * target. A filter returns false if it met a value that is not finite. */
    bool (*run)(const vw_stage *piece, void *scratch);
    int64_t size[3];
    int64_t scratch_bytes;
} vw_cpu_kernel;

typedef struct vw_cpu_kernels {
    vw_cpu_kernel (*choose)(const vw_stage *stage);
    double (*largest_in_row)(const char *row, int64_t stride, vw_type type, int64_t count);
} vw_cpu_kernels;

typedef struct vw_isa {
    const char *name; /* as $VOXWARP_SIMD takes it */
    const vw_cpu_kernels *in_single, *in_double;
} vw_isa;

vw_status vw_isa_choose(const vw_isa **isa, vw_error *err);

#endif
