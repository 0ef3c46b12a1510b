/* The stages of jobs on batches, one voxel at a time. */
#include "plan/batch/small_stages.h"
#include "reference/reference.h"

static void voxel_at(const int size[3], int64_t number, vw_index voxel[3])
{
    for (int a = 0; a < 3; a++) {
        voxel[a] = number % size[a];
        number /= size[a];
    }
}

static void run_item(void *context, int64_t number, int worker)
{
    (void)worker;
    const vw_batch_stage *stage = context;
    const vw_batch batch = vw_batch_of(stage);
    const int item = (int)number, channels = stage->job.size[VW_COMPONENT];
    vw_matrix_sums sums = {0};
    for (int64_t i = 0; i < vw_voxels_of_item(&stage->tensor[VW_VALUES]); i++) {
        vw_index voxel[3];
        voxel_at(stage->job.size, i, voxel);
        if (stage->kind == VW_BATCH_WARP)
            vw_warp_voxel(&batch, item, voxel, 0, channels);
        if (stage->kind == VW_BATCH_DIFFERENTIATE)
            vw_differentiate_voxel(&batch, item, voxel, &sums);
        for (int c = 0; stage->kind == VW_BATCH_SPLAT && c < channels; c++)
            vw_splat_voxel(&batch, item, voxel, c, 0, INT64_MAX);
        for (int c = 0; stage->kind == VW_BATCH_RESIZE && c < channels; c++)
            vw_resize_voxel(&batch, item, c, voxel);
    }
    for (int i = 0; i < stage->job.partial_count; i++)
        for (int entry = 0; entry < VW_MATRIX_ENTRIES; entry++)
            vw_set_partial(&batch, item, i, entry, i ? 0 : sums.entry[entry / 4][entry % 4]);
}

void vw_reference_batch(const vw_batch_stage *stage, int threads)
{
    switch (stage->kind) {
    case VW_BATCH_TABULATE:
    case VW_BATCH_TRANSPOSE: vw_fill_tables(stage); return;
    case VW_BATCH_SUM_PARTIALS: vw_sum_partials(stage); return;
    case VW_BATCH_CLEAR: vw_clear_image(stage); return;
    case VW_BATCH_SPLAT: vw_clear_image(stage); break;
    case VW_BATCH_RESIZE:
    case VW_BATCH_WARP:
    case VW_BATCH_DIFFERENTIATE: break;
    case VW_BATCH_PREFILTER:
    case VW_BATCH_FIND_EXPONENTS:
    case VW_BATCH_CONVERT_SUMS: __builtin_unreachable(); /* only a GPU has these */
    }
    vw_parallel_for(&(vw_team){.threads = threads}, stage->job.size[VW_FRAME], run_item,
                    (void *)stage);
}
