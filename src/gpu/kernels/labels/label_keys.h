/* Reading labels as keys, and writing the one that wins. */
#ifndef VW_GPU_KERNELS_LABELS_LABEL_KEYS_H
#define VW_GPU_KERNELS_LABELS_LABEL_KEYS_H

#include "gpu/kernels/common/valid.h"
#include "gpu/kernels/positions/place.h"
#include "math/vote.h"

VW_FN vw_key vw_load_key(const vw_arguments *job, vw_source_pointer label, bool is_border)
{
    return vw_key_of(is_border ? (vw_key)job->border_label : (vw_key)*label, VW_SOURCE_TYPE);
}

VW_FN vw_real vw_min_weight(const vw_arguments *job)
{
    return vw_decode(job->min_weight, VW_REAL_TYPE);
}

VW_FN vw_target_bits vw_winner(const vw_arguments *job, vw_key key)
{
    return vw_convert(job, vw_bits_of_key(key, VW_SOURCE_TYPE));
}

#endif
