/* The range scan. Each group takes rows of the source in turn, and leaves the least and the
 * greatest valid value in them for the host to read back. */
#include "gpu/kernels/common/valid.h"

VW_KERNEL
{
    VW_SHARED vw_real found[2][VW_THREADS];
    const vw_arguments *job = &arguments;
    const vw_i64 rows = job->size[VW_Y] * job->size[VW_Z];
    vw_real least = VW_REAL_MAX, greatest = -VW_REAL_MAX;
    for (vw_i64 row = VW_GROUP_X; row < rows * job->frames; row += VW_GROUPS_X) {
        vw_index voxel[3] = {0, (vw_index)(row % job->size[VW_Y]),
                             (vw_index)(row % rows / job->size[VW_Y])};
        for (vw_index c = 0; c < (vw_index)job->components; c++) {
            for (voxel[VW_X] = VW_THREAD; voxel[VW_X] < job->size[VW_X];
                 voxel[VW_X] += VW_THREADS) {
                vw_real value;
                const bool valid =
                    vw_load_valid(job, source, points, voxel, (vw_index)(row / rows), c, &value);
                least = valid ? fmin(least, value) : least;
                greatest = valid ? fmax(greatest, value) : greatest;
            }
        }
    }
    found[0][VW_THREAD] = least;
    found[1][VW_THREAD] = greatest;
    VW_BARRIER();
    if (VW_THREAD > 0)
        return;
    for (int i = 1; i < VW_THREADS; i++) {
        least = fmin(least, found[0][i]);
        greatest = fmax(greatest, found[1][i]);
    }
    readback[2 * VW_GROUP_X] = vw_encode(least, VW_REAL_TYPE, VW_ROUND_NEAREST, 0);
    readback[2 * VW_GROUP_X + 1] = vw_encode(greatest, VW_REAL_TYPE, VW_ROUND_NEAREST, 0);
}
