/* Loads the terms of a mean's sums, and stores the means. A *line* has a row of sums for each part:
 * values, valid counts and high halves. The includer sets VW_SUMS_ARE_WHOLE. */
#ifndef VW_CPU_KERNELS_FILTERS_TERMS_H
#define VW_CPU_KERNELS_FILTERS_TERMS_H

#define VW_SUM_SIZE (VW_REAL_IS_DOUBLE ? 8 : 4)

#include "cpu/kernels/common/load.h"
#include "cpu/kernels/common/store.h"
#include "math/sum.h"

enum { TERM_CHUNK = 256 };

VW_FN void load_part_of(vw_sum *restrict to, const char *restrict from, int64_t stride,
                        int64_t count, vw_type type, int part, vw_real scale)
{
    const int size = vw_size_of(type);
    for (int64_t i = 0; stride == size && i < count; i++)
        to[i] = vw_term(vw_get_bits(from + i * size, size), type, part, scale);
    for (int64_t i = 0; stride != size && i < count; i++)
        to[i] = vw_term(vw_get_bits(from + i * stride, size), type, part, scale);
}

static void load_values(vw_sum *to, int64_t pitch, const vw_stage *layer, const char *from,
                        int64_t count)
{
    const vw_view *source = &layer->source.view;
    const vw_real scale = (vw_real)layer->window.reduction->term_scale;
#define LOAD_TERMS(type)                                                                        \
    case type:                                                                                  \
        if (!VW_SUMS_ARE_WHOLE || (vw_is_integer(type) && vw_size_of(type) <= VW_SUM_SIZE))     \
            load_part_of(to, from, source->stride[VW_X], count, type, VW_SUM_OF_VALUES, scale); \
        if (vw_is_summed_in_halves(type) && vw_is_integer(type) && VW_SUM_SIZE == 8)            \
            load_part_of(to + VW_SUM_OF_HIGH_HALVES * pitch, from, source->stride[VW_X], count, \
                         type, VW_SUM_OF_HIGH_HALVES, scale);                                   \
        break;
    switch (source->type) {
        VW_EACH_TYPE(LOAD_TERMS)
    }
}

/* Fills `count` places of a line, whose parts are `pitch` apart, from a place that memory holds. */
static void load_terms(vw_sum *to, int64_t pitch, const vw_stage *layer, const int64_t held[3],
                       int64_t count)
{
    const int parts = layer->window.reduction->parts;
    load_values(to, pitch, layer, vw_value_at(&layer->source.view, held), count);
    const bool all_valid = parts == VW_MAX_SUM_PARTS && !layer->missing->applies;
    for (int64_t x = 0; all_valid && x < count; x++)
        to[VW_SUM_OF_VALID * pitch + x] = 1;
    for (int64_t x = 0; parts > 1 && !all_valid && x < count; x += TERM_CHUNK) {
        const int64_t length = vw_min(TERM_CHUNK, count - x);
        vw_real values[TERM_CHUNK];
        vw_load_valid(values, layer, (int64_t[]){held[VW_X] + x, held[VW_Y], held[VW_Z]}, 1,
                      length);
        for (int part = 0; part < parts; part++) {
            vw_sum *terms = to + part * pitch + x;
            for (int64_t i = 0; i < length; i++)
                terms[i] = !vw_is_finite(values[i]) ? 0 : part == VW_SUM_OF_VALID ? 1 : terms[i];
        }
    }
}

static void add_line(vw_sum *restrict to, const vw_sum *restrict from, int64_t length)
{
    for (int64_t i = 0; i < vw_known_padded(length); i++)
        to[i] += from[i];
}

static void store_long_means(const vw_stage *layer, char *row, const vw_sum *line, int64_t pitch,
                             const vw_real *values, int64_t count)
{
    const vw_view *target = &layer->target.view;
    const vw_type type = layer->source.view.type;
    for (int64_t i = 0; i < count; i++) {
        uint64_t bits = layer->missing->result;
        if (!isnan(values[i])) {
            const vw_long_mean mean = vw_mean_of_halves(
                (uint64_t)line[VW_SUM_OF_HIGH_HALVES * pitch + i], (uint64_t)line[i],
                (uint64_t)line[VW_SUM_OF_VALID * pitch + i], type, layer->rounding);
            bits = vw_is_integer(target->type)
                       ? vw_recoded_bits(layer, mean.rounded, mean.went_up)
                       : vw_encode(mean.value, target->type, VW_ROUND_NEAREST, 0);
        }
        vw_put_bits(row + i * target->stride[VW_X], bits, vw_size_of(target->type));
    }
}

VW_FN void store_nearest_means(char *restrict row, const vw_sum *line, const vw_sum *taps,
                               int64_t count, int size)
{
    for (int64_t x = 0; x < count; x++)
        vw_put_bits(row + x * size, (uint64_t)vw_nearest_mean(line[x], taps[x]), size);
}

/* Returns false unless the means keep the source's integer type, and so need no saturating. */
static bool store_plain_means(const vw_stage *layer, char *row, const vw_sum *line,
                              const vw_sum *taps, int64_t count)
{
    if (!VW_SUMS_ARE_WHOLE)
        return false;
    const vw_view *target = &layer->target.view;
    const int size = vw_size_of(target->type);
    if (layer->window.reduction->parts > 1 || layer->window.constant_counts ||
        2 * size > VW_SUM_SIZE || layer->rounding != VW_ROUND_NEAREST ||
        target->type != layer->source.view.type || target->stride[VW_X] != size)
        return false;
    if (size == 1)
        store_nearest_means(row, line, taps, count, 1);
    else if (size == 2)
        store_nearest_means(row, line, taps, count, 2);
    else
        store_nearest_means(row, line, taps, count, 4);
    return true;
}

/* Most images of 64 bits hold small numbers, whose sums a double takes exactly. Returns false for
 * any other, and if a voxel is missing. */
static bool store_small_means(const vw_stage *layer, char *restrict row, const vw_sum *line,
                              int64_t pitch, const vw_sum *taps, int64_t count)
{
    const int size = sizeof(uint64_t);
    if (!VW_SUMS_ARE_WHOLE || VW_SUM_SIZE != size)
        return false;
    const vw_view *target = &layer->target.view;
    if (layer->missing->applies || layer->rounding != VW_ROUND_NEAREST ||
        target->type != layer->source.view.type || target->stride[VW_X] != size)
        return false;
    const uint64_t high_of_zero = (uint64_t)vw_integer_min(target->type) >> 32; /* as a key */
    uint64_t large = 0;
    for (int64_t x = 0; x < count; x++) {
        const uint64_t high =
            (uint64_t)line[VW_SUM_OF_HIGH_HALVES * pitch + x] - (uint64_t)taps[x] * high_of_zero;
        const uint64_t low = (uint64_t)line[x];
        large |= (high + (1 << 16)) >> 17 | low >> 48;
        const vw_sum sum =
            (vw_sum)((int64_t)(((high << 32) + low) << 14) >> 14); /* bounded, even if large */
        vw_put_bits(row + x * size, (uint64_t)vw_nearest_mean(sum, taps[x]), size);
    }
    return !large;
}

/* Stores the means of a line. `taps` counts each window's taps that are not cropped. */
static void store_means(const vw_stage *layer, char *row, const vw_sum *line, int64_t pitch,
                        const vw_sum *taps, int64_t count)
{
    if (store_plain_means(layer, row, line, taps, count))
        return;
    const int parts = layer->window.reduction->parts;
    if (parts == VW_MAX_SUM_PARTS && store_small_means(layer, row, line, pitch, taps, count))
        return;
    const vw_real scale = (vw_real)layer->window.reduction->term_scale;
    const vw_real min_weight = (vw_real)layer->missing->min_weight;
    const bool rounded = vw_is_integer(layer->target.view.type);
    for (int64_t x = 0; x < count; x += TERM_CHUNK) {
        const int64_t length = vw_min(TERM_CHUNK, count - x);
        const vw_sum *terms = (parts > 1 ? line + VW_SUM_OF_VALID * pitch : taps) + x;
        char *to = row + x * layer->target.view.stride[VW_X];
        vw_real values[TERM_CHUNK];
        if (parts == VW_MAX_SUM_PARTS)
            __builtin_memset(values, 0, sizeof values);
        else
            for (int64_t i = 0; i < length; i++)
                values[i] = vw_mean(line[x + i], terms[i] ? terms[i] : 1, scale, rounded);
        for (int64_t i = 0; parts > 1 && i < length; i++)
            values[i] =
                vw_is_missing((vw_real)terms[i] / (vw_real)taps[x + i], min_weight, VW_TIE_MARGIN)
                    ? NAN
                    : values[i];
        if (parts == VW_MAX_SUM_PARTS)
            store_long_means(layer, to, line + x, pitch, values, length);
        else
            vw_store_valid(layer, to, values, length);
    }
}

#endif
