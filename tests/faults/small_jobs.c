#include "check/job.h"
#include "shortage.h"

int operation_of_small_job(uint64_t seed)
{
    enum { FEW_VOXELS = 1500 };
    const vw_check_job job = vw_check_job_make(seed, 0);
    /* Under these, the reference's prefilter works far beyond a volume. */
    for (int a = 0; job.input.grid.ndim == 3 && a < 3; a++)
        if (job.options.boundary[a] == VW_CLAMP || job.options.boundary[a] == VW_CONSTANT)
            return -1;
    const vw_box input = vw_box_of_image(&job.input);
    const vw_box output = vw_box_of_image(&(vw_image_info){job.grid, .frames = job.input.frames});
    return vw_box_count(&input) + vw_box_count(&output) <= FEW_VOXELS ? (int)job.operation : -1;
}
