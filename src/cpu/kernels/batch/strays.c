/* The voxels of a chunk that have no quick way. Their code is long, so it is compiled only here. */
#include "cpu/kernels/batch/chunk.h"

#define VOXEL_OF(chunk, i)                                                        \
    (vw_index[])                                                                  \
    {                                                                             \
        (chunk)->index[VW_X][i], (chunk)->index[VW_Y][i], (chunk)->index[VW_Z][i] \
    }

void vw_warp_stray(const vw_chunk *chunk, int i, int first_channel, int end_channel)
{
    vw_warp_voxel(chunk->batch, chunk->item, VOXEL_OF(chunk, i), first_channel, end_channel);
}

void vw_splat_stray(const vw_chunk *chunk, int i, int channel, int64_t low, int64_t high)
{
    vw_splat_voxel(chunk->batch, chunk->item, VOXEL_OF(chunk, i), channel, low, high);
}

void vw_differentiate_stray(const vw_chunk *chunk, int i, vw_matrix_sums *sums)
{
    vw_differentiate_voxel(chunk->batch, chunk->item, VOXEL_OF(chunk, i), sums);
}
