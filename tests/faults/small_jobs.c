#include "check/job.h"
#include "shortage.h"

int operation_of_small_job(uint64_t seed)
{
    enum { FEW_VOXELS = 1500 };
    const vw_check_job job = vw_check_job_make(seed, 0);
    const vw_box input = vw_box_of_image(&job.input);
    const vw_box output = vw_box_of_image(&(vw_image_info){job.grid, .frames = job.input.frames});
    return vw_box_count(&input) + vw_box_count(&output) <= FEW_VOXELS ? (int)job.operation : -1;
}
