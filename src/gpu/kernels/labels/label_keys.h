/* Loads labels as keys, votes among the corners of a cell, and converts the winner. */
#ifndef VW_GPU_KERNELS_LABELS_LABEL_KEYS_H
#define VW_GPU_KERNELS_LABELS_LABEL_KEYS_H

#include "gpu/kernels/common/valid.h"
#include "gpu/kernels/sample/sample.h"
#include "math/vote.h"

VW_FN vw_key vw_load_key(const vw_arguments *job, vw_source_pointer label, bool is_border)
{
    return vw_key_of(is_border ? (vw_key)job->sampling.border_label : (vw_key)*label,
                     VW_SOURCE_TYPE);
}

VW_FN vw_real vw_min_weight(const vw_arguments *job)
{
    return vw_decode(job->sampling.min_weight, VW_REAL_TYPE);
}

VW_FN vw_target_bits vw_winner(const vw_arguments *job, vw_key key)
{
    return vw_convert(job, vw_bits_of_key(key, VW_SOURCE_TYPE));
}

#define VW_CORNERS (VW_TAPS_X * VW_TAPS_Y)

/* The VW_CORNERS keys of one plane. */
VW_FN void vw_load_corners(const vw_arguments *job, vw_source_pointer plane, bool is_border,
                           const vw_stencil *x, const vw_stencil *y, vw_key *keys)
{
    VW_UNROLL
    for (int k = 0; k < VW_CORNERS; k++) {
        const int i = k % VW_TAPS_X, j = k / VW_TAPS_X;
        keys[k] = vw_load_key(job, plane + (x->offset[i] + y->offset[j]),
                              is_border || x->is_border[i] || y->is_border[j]);
    }
}

/* The vote with linear weights. `keys` has the corners of VW_TAPS_Z planes. */
VW_FN vw_target_bits vw_vote_of_corners(const vw_arguments *job, const vw_key *keys,
                                        const vw_stencil *x, const vw_stencil *y,
                                        const vw_real *along_z)
{
    vw_key differences = 0;
    vw_real weight[VW_CORNERS * VW_TAPS_Z];
    VW_UNROLL
    for (int k = 0; k < VW_CORNERS * VW_TAPS_Z; k++) {
        differences |= keys[k] ^ keys[0];
        weight[k] = x->weight[k % VW_TAPS_X] * y->weight[k / VW_TAPS_X % VW_TAPS_Y] *
                    along_z[k / VW_CORNERS];
    }
    return vw_winner(job,
                     !differences ? keys[0]
                     : VW_HAS_MISSING
                         ? vw_vote_of_valid(keys, weight, VW_CORNERS * VW_TAPS_Z, VW_LABEL_RULE,
                                            (vw_key)job->sampling.nodata, vw_min_weight(job))
                         : vw_vote_of_few(keys, weight, VW_CORNERS * VW_TAPS_Z, VW_LABEL_RULE,
                                          vw_key_of(0, VW_SOURCE_TYPE)));
}

VW_FN vw_target_bits vw_vote_of_stencils(const vw_arguments *job, vw_source_pointer source,
                                         const vw_stencil along[3])
{
    vw_key keys[VW_CORNERS * VW_TAPS_Z];
    VW_UNROLL
    for (int k = 0; k < VW_TAPS_Z; k++)
        vw_load_corners(job, source + along[VW_Z].offset[k], along[VW_Z].is_border[k], &along[VW_X],
                        &along[VW_Y], keys + k * VW_CORNERS);
    return vw_vote_of_corners(job, keys, &along[VW_X], &along[VW_Y], along[VW_Z].weight);
}

/* For a position that has been snapped, and whose taps need no boundary. */
VW_FN vw_target_bits vw_vote_held(const vw_arguments *job, vw_source_pointer first_tap,
                                  const vw_i64 position[3])
{
    vw_stencil along[3];
    VW_UNROLL
    for (int a = 0; a < 3; a++) {
        vw_weigh_position(job, a, position[a], along[a].weight);
        VW_UNROLL
        for (int k = 0; k < vw_taps(a); k++) {
            along[a].offset[k] = k * vw_source_stride(job, a);
            along[a].is_border[k] = false;
        }
    }
    return vw_vote_of_stencils(job, first_tap, along);
}

VW_FN vw_target_bits vw_vote_anywhere(const vw_arguments *job, vw_source_pointer source,
                                      const vw_i64 position[3])
{
    if (vw_any_outside(job, position))
        return (vw_target_bits)job->outside;
    vw_stencil along[3];
    VW_UNROLL
    for (int a = 0; a < 3; a++)
        vw_place_stencil(job, a, vw_snapped(position[a], vw_bits(job)), &along[a]);
    return vw_vote_of_stencils(job, source, along);
}

#endif
