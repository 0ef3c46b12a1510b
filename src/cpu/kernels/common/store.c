#include "cpu/kernels/common/store.h"

#include "cpu/kernels/common/simd.h"
#include "math/rank.h"

enum { BLOCK = 32 };

VW_FN void store_values(char *restrict to, int64_t stride, const vw_real *restrict from,
                        int64_t count, vw_type type, int rounding, vw_real tolerance)
{
    for (int64_t i = 0; i < count; i++)
        vw_put_bits(to + i * stride, vw_encode(from[i], type, rounding, tolerance),
                    vw_size_of(type));
}

VW_FN void store_block(char *restrict to, const vw_real *restrict from, vw_type type, int rounding,
                       vw_real tolerance)
{
    if (!vw_is_integer(type) || vw_size_of(type) > 2) {
        store_values(to, vw_size_of(type), from, BLOCK, type, rounding, tolerance);
        return;
    }
    /* For values from 0 up, adding the real just below a half and truncating rounds to nearest. */
    const bool dropping_rounds = !vw_is_signed_integer(type) && rounding != VW_ROUND_TRUNCATE;
    const vw_real below_half = VW_REAL_IS_DOUBLE ? 0.5 - 0x1p-54 : 0.5 - 0x1p-25;
    vw_real rounded[BLOCK];
    for (int i = 0; i < BLOCK; i++)
        rounded[i] =
            dropping_rounds ? from[i] + below_half : vw_round(from[i], rounding, tolerance);
    vw_saturate_32(to, rounded, type);
}

/* Converts a block at a time in vectors, even where the target's values lie apart. */
VW_FN void store_row_of(char *to, int64_t stride, const vw_real *from, int64_t count, vw_type type,
                        int rounding, vw_real tolerance)
{
    const int size = vw_size_of(type);
    if (count < BLOCK) {
        store_values(to, stride, from, count, type, rounding, tolerance);
        return;
    }
    for (int64_t i = 0; i < count; i += BLOCK) {
        const int64_t at = vw_min(i, count - BLOCK);
        char packed[BLOCK * sizeof(uint64_t)];
        store_block(stride == size ? to + at * size : packed, from + at, type, rounding, tolerance);
        for (int j = 0; stride != size && j < BLOCK; j++)
            memcpy(to + (at + j) * stride, packed + j * size, size);
    }
}

#define DEFINE_STORER(type)                                                                 \
    static void store_row_##type(char *to, int64_t stride, int rounding, vw_real tolerance, \
                                 const vw_real *from, int64_t count)                        \
    {                                                                                       \
        if (vw_is_integer(type) && rounding == VW_ROUND_TRUNCATE)                           \
            store_row_of(to, stride, from, count, type, VW_ROUND_TRUNCATE, tolerance);      \
        else if (vw_is_integer(type) && rounding == VW_ROUND_HALF_AWAY)                     \
            store_row_of(to, stride, from, count, type, VW_ROUND_HALF_AWAY, 0);             \
        else                                                                                \
            store_row_of(to, stride, from, count, type, VW_ROUND_NEAREST, 0);               \
    }
VW_EACH_TYPE(DEFINE_STORER)

void vw_store_reals(char *to, int64_t stride, vw_type type, int rounding, vw_real tolerance,
                    const vw_real *from, int64_t count)
{
#define LIST_STORER(type) [type] = store_row_##type,
    static __typeof__(store_row_VW_UINT8) *const storers[] = {VW_EACH_TYPE(LIST_STORER)};
    storers[type](to, stride, rounding, tolerance, from, count);
}

static void store_from(const vw_stage *stage, char *row, int64_t x, const vw_real *values,
                       int64_t count)
{
    const int64_t stride = stage->target.view.stride[VW_X];
    vw_store_reals(row + x * stride, stride, stage->target.view.type, stage->rounding,
                   (vw_real)stage->tolerance, values, count);
}

void vw_store_row(const vw_stage *stage, char *row, vw_span span, const vw_real *values)
{
    enum { CHUNK = 256 };
    if (!stage->clips) {
        store_from(stage, row, span.from, values, span.to - span.from);
        return;
    }
    const vw_real least = (vw_real)stage->range.least, greatest = (vw_real)stage->range.greatest;
    for (int64_t x = span.from; x < span.to; x += CHUNK, values += CHUNK) {
        const int64_t count = vw_min(CHUNK, span.to - x);
        vw_real clipped[CHUNK];
        for (int64_t i = 0; i < count; i++)
            clipped[i] = vw_clip(values[i], least, greatest);
        store_from(stage, row, x, clipped, count);
    }
}

void vw_store_valid(const vw_stage *stage, char *row, vw_real *values, int64_t count)
{
    const vw_missing *missing = stage->missing;
    const vw_view *target = &stage->target.view;
    const vw_type type = target->type;
    const bool has_no_nan = missing->applies && (vw_is_integer(type) || missing->keeps_nodata);
    const bool steps_aside = missing->has_nodata && vw_is_integer(type);
    for (int64_t i = 0; steps_aside && i < count; i++)
        values[i] = vw_avoid_nodata(values[i], (vw_real)missing->nodata, type, stage->rounding,
                                    (vw_real)stage->tolerance);
    vw_store_row(stage, row, (vw_span){0, count}, values);
    if (!has_no_nan || vw_all_finite(values, count))
        return;
    for (int64_t i = 0; i < count; i++)
        if (isnan(values[i]))
            vw_put_bits(row + i * target->stride[VW_X], missing->result, vw_size_of(type));
}

VW_FN void store_vectors(char *restrict to, const vw_real *const *values, int64_t count, int length)
{
    const vw_real *restrict rows[4];
    for (int c = 0; c < length; c++)
        rows[c] = values[c];
    for (int64_t x = 0; x < count; x++) {
        VW_UNROLL
        for (int c = 0; c < length; c++)
            vw_put_bits(to + (x * length + c) * 4, vw_float_bits((float)rows[c][x]), 4);
    }
}

bool vw_store_vectors(char *to, const int64_t stride[2], vw_type type, const vw_real *const *values,
                      int components, int64_t count)
{
    const bool is_packed = type == VW_FLOAT32 && stride[1] == 4 && stride[0] == 4 * components;
    switch (is_packed ? components : 1) {
    case 2: store_vectors(to, values, count, 2); return true;
    case 3: store_vectors(to, values, count, 3); return true;
    case 4: store_vectors(to, values, count, 4); return true;
    default: return false;
    }
}

void vw_store_components(const vw_stage *stage, char *row, const vw_real *const *values,
                         int components)
{
    const vw_view *target = &stage->target.view;
    const int64_t stride[2] = {target->stride[VW_X], target->stride[VW_COMPONENT]};
    if (vw_store_vectors(row, stride, target->type, values, components, target->size[VW_X]))
        return;
    for (int c = 0; c < components; c++)
        vw_store_row(stage, row + c * stride[1], (vw_span){0, target->size[VW_X]}, values[c]);
}

uint64_t vw_recoded_bits(const vw_stage *stage, uint64_t bits, bool is_below)
{
    return vw_recode_valid(bits, stage->source.view.type, stage->target.view.type, stage->rounding,
                           (vw_real)stage->tolerance, stage->missing->has_nodata,
                           stage->missing->result, is_below);
}

VW_FN void fill_values(char *row, int64_t stride, vw_span span, uint64_t bits, int size)
{
    if (stride == size)
        for (int64_t i = span.from; i < span.to; i++)
            vw_put_bits(row + i * size, bits, size);
    else
        for (int64_t i = span.from; i < span.to; i++)
            vw_put_bits(row + i * stride, bits, size);
}

void vw_fill_row(const vw_stage *stage, char *row, vw_span span)
{
    const int64_t stride = stage->target.view.stride[VW_X];
    VW_WITH_SIZE(stage->target.view.type, fill_values, row, stride, span, stage->outside)
}

VW_FN void interleave_row(char *restrict to, const char *restrict from, int64_t across,
                          int64_t count, int channels, int size)
{
    for (int64_t x = 0; x < count; x++) {
        VW_UNROLL
        for (int c = 0; c < channels; c++)
            vw_put_bits(to + (x * channels + c) * size,
                        vw_get_bits(from + c * across + x * size, size), size);
    }
}

VW_FN void interleave_values(const vw_view *colours, const vw_view *planes, int size)
{
    const int64_t across = planes->stride[VW_COMPONENT], count = colours->size[VW_X];
    for (int64_t z = 0; z < colours->size[VW_Z]; z++) {
        for (int64_t y = 0; y < colours->size[VW_Y]; y++) {
            char *to = vw_row_of(colours, y, z), *from = vw_row_of(planes, y, z);
            if (colours->size[VW_COMPONENT] == 3)
                interleave_row(to, from, across, count, 3, size);
            else
                interleave_row(to, from, across, count, 4, size);
        }
    }
}

void vw_interleave(const vw_view *colours, const vw_view *planes)
{
    VW_WITH_SIZE(colours->type, interleave_values, colours, planes)
}
