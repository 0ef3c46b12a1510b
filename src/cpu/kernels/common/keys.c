#include "cpu/kernels/common/keys.h"

#include "cpu/kernels/common/store.h"

VW_FN vw_key load_one(const char *from, vw_type type, bool as_rank, bool least)
{
    const vw_key bits = (vw_key)vw_get_bits(from, vw_size_of(type));
    return as_rank ? vw_rank_of(bits, type, least) : vw_key_of(bits, type);
}

VW_FN void load_of(vw_key *restrict to, const char *restrict from, int64_t stride, int64_t count,
                   vw_type type, bool as_rank, bool least)
{
    const int size = vw_size_of(type);
    for (int64_t i = 0; stride == size && i < count; i++)
        to[i] = load_one(from + i * size, type, as_rank, least);
    for (int64_t i = 0; stride != size && i < count; i++)
        to[i] = load_one(from + i * stride, type, as_rank, least);
}

VW_FN void load(vw_key *to, const char *from, int64_t stride, vw_type type, int64_t count,
                bool as_rank, bool least)
{
#define LOAD(type)                                                  \
    case type:                                                      \
        if (vw_size_of(type) <= (int)sizeof *to)                    \
            load_of(to, from, stride, count, type, as_rank, least); \
        break;
    switch (type) {
        VW_EACH_TYPE(LOAD)
    }
}

void vw_load_keys(vw_key *to, const char *from, int64_t stride, vw_type type, int64_t count)
{
    load(to, from, stride, type, count, false, false);
}

void vw_load_ranks(vw_key *to, const char *from, int64_t stride, vw_type type, int64_t count,
                   bool least)
{
    load(to, from, stride, type, count, true, least);
}

VW_FN void widen_by(vw_key *least, vw_key *greatest, const char *from, int64_t stride, vw_type type,
                    int64_t count)
{
    vw_key low = *least, high = *greatest;
    for (int64_t i = 0; i < count; i++) {
        const vw_key key = load_one(from + i * stride, type, false, false);
        low = key < low ? key : low;
        high = key > high ? key : high;
    }
    *least = low;
    *greatest = high;
}

void vw_widen_key_range(vw_key *least, vw_key *greatest, const char *from, int64_t stride,
                        vw_type type, int64_t count)
{
    if (type == VW_FLOAT32 && stride == 4)
        widen_by(least, greatest, from, 4, VW_FLOAT32, count);
    else if ((type == VW_FLOAT16 || type == VW_BFLOAT16) && stride == 2) /* same key order */
        widen_by(least, greatest, from, 2, VW_FLOAT16, count);
    else
        widen_by(least, greatest, from, stride, type, count);
}

VW_FN void copy_of(char *restrict row, int64_t stride, const vw_key *restrict bits, int64_t count,
                   int size)
{
    for (int64_t i = 0; stride == size && i < count; i++)
        vw_put_bits(row + i * size, bits[i], size);
    for (int64_t i = 0; stride != size && i < count; i++)
        vw_put_bits(row + i * stride, bits[i], size);
}

void vw_store_bits(char *row, const vw_view *target, const vw_key *bits, int64_t count)
{
    const int64_t stride = target->stride[VW_X];
    VW_WITH_SIZE(target->type, copy_of, row, stride, bits, count)
}

void vw_store_selected(const vw_stage *layer, char *row, const vw_key *bits,
                       const vw_real *valid_fractions, int64_t count)
{
    const vw_view *target = &layer->target.view;
    const int64_t stride = target->stride[VW_X];
    const int size = vw_size_of(target->type);
    if (target->type != layer->source.view.type)
        for (int64_t i = 0; i < count; i++)
            vw_put_bits(row + i * stride, vw_recoded_bits(layer, bits[i], false), size);
    else
        vw_store_bits(row, target, bits, count);
    const vw_missing *missing = layer->missing;
    for (int64_t i = 0; missing->applies && i < count; i++)
        if (vw_is_missing(valid_fractions[i], (vw_real)missing->min_weight, VW_TIE_MARGIN))
            vw_put_bits(row + i * stride, missing->result, size);
}
