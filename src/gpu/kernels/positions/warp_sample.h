/* A warp's vector and its derivative, at the thread's voxel. */
#ifndef VW_GPU_KERNELS_POSITIONS_WARP_SAMPLE_H
#define VW_GPU_KERNELS_POSITIONS_WARP_SAMPLE_H

#include "gpu/kernels/positions/chain.h"
#include "gpu/kernels/positions/place.h"

#define VW_FIELD_VALUE(field, offset) \
    vw_decode_any(((vw_source_pointer)(field)->data)[offset], VW_SOURCE_TYPE)
#include "math/inverse.h"

VW_FN vw_field_sample vw_sample_at_voxel(const vw_arguments *job, vw_source_pointer source,
                                         vw_points_pointer points, const vw_index voxel[3],
                                         bool differentiates)
{
    const vw_field_form form = VW_FIELD_FORM;
    const vw_field field = {
        form,
        (VW_GLOBAL const char *)vw_source_layer(job, source, 0, 0),
        {vw_source_stride(job, VW_X), vw_source_stride(job, VW_Y), vw_source_stride(job, VW_Z)},
        job->source.stride[VW_COMPONENT],
        job->window,
        VW_SOURCE_TYPE,
        (vw_index)job->source_components,
        vw_border(job)};
    vw_i64 position[3];
    if (!vw_place_inside(job, points, voxel, position))
        return vw_sample_outside(form);
    return vw_sample_warp(&field, &job->field, position, vw_bits(job), differentiates);
}

#endif
