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

#endif
