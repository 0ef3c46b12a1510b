/* Which kernel does which stage. */
#include "cpu/kernels/batch/kernels.h"
#include "cpu/kernels/bytes/rows.h"
#include "cpu/kernels/common/load.h"
#include "cpu/kernels/common/store.h"
#include "cpu/kernels/plane/strip.h"

static vw_cpu_kernel elementwise(vw_piece_fn *run)
{
    return (vw_cpu_kernel){run, {4096, 32, 2}, .all_components = true};
}

/* The warps are evaluated a piece at a time, into memory that must stay in the cache. Their kernels
 * suit blocks, and memory suits long rows. */
static vw_cpu_kernel at_chain_end(const vw_stage *stage, vw_piece_fn *run)
{
    enum { VOXELS = 8192, WIDTH = 256 };
    const int64_t *size = stage->target.view.size;
    const int64_t depth = vw_min(size[VW_Z], 4),
                  height = vw_min(size[VW_Y], VOXELS / WIDTH / depth);
    return (vw_cpu_kernel){
        run,
        {vw_even_piece(size[VW_X], VOXELS / (height * depth) / 32 * 32, 32), height, depth},
        .all_layers = true};
}

static vw_cpu_kernel choose_reduction(const vw_stage *stage)
{
    switch (stage->window.reduction->reduce) {
    case VW_REDUCE_MEAN:
        return vw_is_integer(stage->window.reduction->sum_type) ? vw_whole_mean_kernel(stage)
                                                                : vw_real_mean_kernel(stage);
    case VW_REDUCE_MODE: return vw_mode_kernel(stage);
    case VW_REDUCE_MIN:
    case VW_REDUCE_MAX: break;
    }
    return vw_extremes_kernel(stage);
}

static vw_cpu_kernel choose_for_bytes(const vw_stage *stage)
{
    if (stage->kind == VW_STAGE_NEAREST || stage->kind == VW_STAGE_SEPARABLE ||
        stage->kind == VW_STAGE_CONVOLVE)
        return vw_byte_resizing_kernel(stage);
    if ((stage->kind == VW_STAGE_MEAN || stage->kind == VW_STAGE_SHRINK) &&
        stage->window.reduction->reduce == VW_REDUCE_MEAN)
        return vw_byte_mean_kernel(stage);
    return (vw_cpu_kernel){0};
}

static vw_cpu_kernel choose(const vw_stage *stage)
{
    const vw_cpu_kernel for_bytes = choose_for_bytes(stage);
    if (for_bytes.run)
        return for_bytes;
    const vw_cpu_kernel for_planes = vw_plane_kernel(stage);
    if (for_planes.run)
        return for_planes;
    switch (stage->kind) {
    case VW_STAGE_PREFILTER_PLANES: return vw_planes_kernel(stage);
    case VW_STAGE_PREFILTER_DEPTH: return vw_depth_kernel(stage);
    case VW_STAGE_EXTRAPOLATE: return vw_extrapolate_kernel(stage);
    case VW_STAGE_COMPOSE:
        return (vw_cpu_kernel){vw_run_compose, {1024, 64, 16}, .all_layers = true};
    case VW_STAGE_RECTILINEAR:
        return (vw_cpu_kernel){vw_run_rectilinear, {1024, 64, 16}, .all_layers = true};
    case VW_STAGE_EVALUATE:
    case VW_STAGE_JACOBIAN:
        return stage->warp->form.on_nodes
                   ? (vw_cpu_kernel){vw_run_differences, {1024, 64, 16}, .all_layers = true}
                   : vw_evaluate_kernel(stage);
    case VW_STAGE_QUANTITY: return at_chain_end(stage, vw_run_quantity);
    case VW_STAGE_REORIENT: return at_chain_end(stage, vw_run_reorient);
    case VW_STAGE_MASK: return elementwise(vw_run_mask);
    case VW_STAGE_LOCATE: return (vw_cpu_kernel){vw_run_locate, {8192, 16, 2}, .all_layers = true};
    case VW_STAGE_DERIVATIVES: return vw_derivatives_kernel(stage);
    case VW_STAGE_NORMALIZE: return elementwise(vw_run_normalize);
    case VW_STAGE_PACK:
    case VW_STAGE_UNPACK: return elementwise(vw_run_pack);
    case VW_STAGE_PREMULTIPLY:
    case VW_STAGE_UNPREMULTIPLY: return elementwise(vw_run_alpha);
    case VW_STAGE_ARGMAX: return vw_argmax_kernel(stage);
    case VW_STAGE_GAUSSIAN_FUSED: return vw_gaussian_fused_kernel(stage);
    case VW_STAGE_GRADIENT: return vw_gradient_kernel(stage);
    case VW_STAGE_MEAN:
    case VW_STAGE_SHRINK: return choose_reduction(stage);
    case VW_STAGE_NEAREST: return vw_nearest_kernel(stage);
    case VW_STAGE_SEPARABLE: return vw_separable_kernel(stage);
    case VW_STAGE_GATHER: return vw_gather_kernel(stage);
    case VW_STAGE_POINTS: return vw_points_kernel(stage);
    case VW_STAGE_CONVOLVE: return vw_convolve_kernel(stage);
    case VW_STAGE_GENERAL: return vw_general_kernel(stage);
    case VW_STAGE_VOTE: return vw_vote_kernel(stage);
    case VW_STAGE_PASS: return vw_pass_kernel(stage);
    case VW_STAGE_FIELD:
    case VW_STAGE_FIELD_PASS:
    case VW_STAGE_BIND:
    case VW_STAGE_TEXTURE:
    case VW_STAGE_RUNNING_SUM: break; /* only a GPU has these */
    }
    __builtin_unreachable();
}

static bool run_batch(const vw_batch_stage *stage, int threads)
{
    switch (stage->kind) {
    case VW_BATCH_TABULATE:
    case VW_BATCH_TRANSPOSE: vw_fill_tables(stage); return true;
    case VW_BATCH_RESIZE: return vw_run_resizing(stage, threads);
    case VW_BATCH_WARP: return vw_run_warp(stage, threads);
    case VW_BATCH_SPLAT: return vw_run_splat(stage, threads);
    case VW_BATCH_DIFFERENTIATE: return vw_run_mapping_gradient(stage, threads);
    case VW_BATCH_SUM_PARTIALS: vw_sum_partials(stage); return true;
    case VW_BATCH_CLEAR: vw_clear_image(stage); return true;
    case VW_BATCH_PREFILTER:
    case VW_BATCH_FIND_EXPONENTS:
    case VW_BATCH_CONVERT_SUMS: break; /* only a GPU has these */
    }
    __builtin_unreachable();
}

extern const vw_cpu_kernels vw_kernels VW_PER_VARIANT(vw_kernels);
const vw_cpu_kernels vw_kernels = {choose,           vw_interleave,     vw_range_of_plane,
                                   vw_gaps_of_cells, vw_needs_fallback, run_batch};
