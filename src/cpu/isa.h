/* The kernels in cpu/kernels are compiled once for each instruction set and precision. This is what
 * they offer, and how one set of them is chosen. */
#ifndef VW_CPU_ISA_H
#define VW_CPU_ISA_H

#include "plan/stages.h"

/* Runs `piece`: a stage cropped to at most its kernel's `size`, to one frame unless the kernel
 * takes `all_layers`, and to one component unless it takes those or `all_components`. Returns false
 * if it found values that need the tile to be run again with a mask. */
typedef bool vw_piece_fn(const vw_stage *piece, void *scratch);

/* A kernel, and how it wants a stage cut up. */
typedef struct vw_cpu_kernel {
    vw_piece_fn *run;
    int64_t size[3];
    int64_t scratch_bytes;
    bool all_layers, all_components;
    /* Along an axis whose grain is not 0, a piece may be shortened to any multiple of it, so that
     * more threads get one. That must change no bit of the result. */
    int64_t grain[3];
} vw_cpu_kernel;

/* No kernel of plain B-splines takes more scratch memory for a stage of up to 8192 voxels. */
enum { VW_SPLINE_SCRATCH_BYTES = 768 << 10 };

/* Whether a row has no gaps, so that its channels can be taken as one long row of values. */
static inline bool vw_has_packed_rows(const vw_view *view)
{
    const int64_t channels = view->size[VW_COMPONENT], size = vw_size_of(view->type);
    return view->stride[VW_X] == channels * size &&
           (channels == 1 || view->stride[VW_COMPONENT] == size);
}

/* Whether a view has three or four interleaved channels, as RGB and RGBA do. */
static inline bool vw_has_colours(const vw_view *view)
{
    const int64_t channels = view->size[VW_COMPONENT];
    return (channels == 3 || channels == 4) && vw_has_packed_rows(view);
}

/* A scan for gaps goes through a bar of cubic cells at a time. */
enum { VW_GAP_CELL = 16, VW_GAP_CELLS_IN_ROW = 16 };

struct vw_batch_stage;

typedef struct vw_cpu_kernels {
    vw_cpu_kernel (*choose)(const vw_stage *stage);
    void (*interleave)(const vw_view *colours, const vw_view *planes);
    vw_limits (*range_of_plane)(const vw_stage *plane);
    void (*find_gaps)(const vw_stage *scan, const vw_box *bar, vw_box *of_cells);
    bool (*needs_fallback)(const vw_stage *piece);
    bool (*run_batch)(const struct vw_batch_stage *stage, int threads); /* false without memory */
} vw_cpu_kernels;

typedef struct vw_isa {
    const char *name; /* as $VOXWARP_SIMD takes it */
    const vw_cpu_kernels *in_single, *in_double;
} vw_isa;

vw_status vw_isa_choose(const vw_isa **isa, vw_error *err);

vw_cpu_kernel vw_isa_kernel(const vw_isa *isa, const vw_stage *stage);

/* Whether a piece is of the linear fallback for missing data, and none of its voxels needs it. */
bool vw_isa_may_skip(const vw_isa *isa, const vw_stage *piece);

#endif
