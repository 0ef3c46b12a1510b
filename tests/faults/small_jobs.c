#include "check/batch/job.h"
#include "shortage.h"

enum { FEW_VOXELS = 1500 };

static int function_of_small_batch(uint64_t seed)
{
    const vw_check_batch job = vw_check_batch_make(seed, 0, NULL);
    const int64_t values = vw_tensor_count(&job.tensor[VW_VALUES]);
    const bool is_small = values + vw_tensor_count(&job.tensor[VW_IMAGE]) <= FEW_VOXELS;
    return values && is_small && vw_check_batch_compiles_quickly(&job) ? (int)job.function : -1;
}

int operation_of_small_job(uint64_t seed)
{
    if (seed >= VW_FIRST_BATCH_SEED)
        return function_of_small_batch(seed);
    const vw_check_job job = vw_check_job_make(seed, 0);
    /* Under these, the reference's prefilter works far beyond a volume. */
    for (int a = 0; job.input.grid.ndim == 3 && a < 3; a++)
        if (job.options.boundary[a] == VW_CLAMP || job.options.boundary[a] == VW_CONSTANT)
            return -1;
    const vw_box input = vw_box_of_image(&job.input);
    const vw_box output = vw_box_of_image(&(vw_image_info){job.grid, .frames = job.input.frames});
    return vw_box_count(&input) + vw_box_count(&output) <= FEW_VOXELS ? (int)job.operation : -1;
}
