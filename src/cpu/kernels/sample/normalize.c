/* Normalised convolution: combines a tile's sampled terms into its values and derivatives. */
#include "cpu/kernels/common/store.h"

/* A chunk of one component's terms. The derivatives of each follow it, `step` values apart. */
typedef struct terms {
    const vw_real *term[VW_TERM_COUNT];
    int64_t step[VW_TERM_COUNT];
    int64_t count;
} terms;

static terms find_terms(const vw_stage *piece, const int64_t voxel[3], int64_t c, int64_t count)
{
    const int64_t across = piece->source.view.stride[VW_COMPONENT] / (int64_t)sizeof(vw_real);
    terms found = {.count = count};
    for (int p = 0; p < VW_TERM_COUNT; p++) {
        const int64_t components =
            p % 2 == VW_TERM_MASK ? piece->normalize.masks : piece->target.view.size[VW_COMPONENT];
        found.term[p] = (const vw_real *)vw_source_at(piece, voxel) +
                        (piece->normalize.first[p] + (components > 1 ? c : 0)) * across;
        found.step[p] = components * across;
    }
    return found;
}

VW_FN void normalize_values_as(vw_real *restrict to, terms from, const vw_stage *piece, int mode)
{
    const vw_real min_weight = (vw_real)piece->missing->min_weight;
    const bool one_tap = piece->normalize.one_tap;
    for (int64_t i = 0; i < from.count; i++) {
        const vw_real term[] = {from.term[0][i], from.term[1][i], from.term[2][i], from.term[3][i]};
        to[i] = vw_normalized_result(term, mode, one_tap, min_weight, VW_TIE_MARGIN);
    }
}

static void store_derivatives(const vw_stage *unclipped, const terms *from, const vw_real *values,
                              char *row, const int64_t voxel[3])
{
    const int axes = unclipped->normalize.derivative_axes;
    const vw_view *scales = &unclipped->normalize.scales;
    vw_real by_index[3][VW_CHUNK], turned[VW_CHUNK];
    for (int a = 0; a < axes; a++) {
        for (int64_t i = 0; i < from->count; i++) {
            vw_real term[VW_TERM_COUNT], derivative[VW_TERM_COUNT];
            for (int p = 0; p < VW_TERM_COUNT; p++) {
                term[p] = from->term[p][i];
                derivative[p] = from->term[p][(a + 1) * from->step[p] + i];
            }
            const vw_real of_quotient = vw_quotient_derivative(
                term, derivative, values[i], unclipped->normalize.mode, VW_TIE_MARGIN);
            by_index[a][i] = vw_is_marked_outside(term[VW_TERM_VALUES]) ? 0 : of_quotient;
        }
    }
    for (int a = 0; a < axes; a++, row += unclipped->target.view.stride[VW_COMPONENT]) {
        const double *scale = scales->type
                                  ? (const double *)(vw_row_of(scales, voxel[VW_Y], voxel[VW_Z]) +
                                                     a * scales->stride[VW_COMPONENT]) +
                                        voxel[VW_X]
                                  : NULL;
        for (int64_t i = 0; i < from->count; i++)
            turned[i] = unclipped->coordinates == VW_IN_WORLD ? 0
                        : scale                               ? by_index[a][i] * (vw_real)scale[i]
                                                              : by_index[a][i];
        for (int r = 0; unclipped->coordinates == VW_IN_WORLD && r < axes; r++)
            for (int64_t i = 0; i < from->count; i++)
                turned[i] += by_index[r][i] * (vw_real)unclipped->linear.matrix[r][a];
        vw_store_row(unclipped, row, (vw_span){0, from->count}, turned);
    }
}

/* `plain` is a copy of the piece that does not clip. */
static void store_values(const vw_stage *piece, const vw_stage *plain, const terms *from,
                         vw_real *values, char *row)
{
    const vw_real least = (vw_real)piece->range.least, greatest = (vw_real)piece->range.greatest;
    for (int64_t i = 0; piece->clips && i < from->count; i++)
        values[i] = vw_clip(values[i], least, greatest);
    vw_store_valid(plain, row, values, from->count);
    if (vw_all_finite(from->term[VW_TERM_VALUES], from->count))
        return;
    for (int64_t i = 0; i < from->count; i++)
        if (vw_is_marked_outside(from->term[VW_TERM_VALUES][i]))
            vw_fill_row(plain, row, (vw_span){i, i + 1});
}

static void normalize_chunk(const vw_stage *piece, const vw_stage *plain, const int64_t voxel[3],
                            int64_t c)
{
    const vw_view *target = &piece->target.view;
    const terms from =
        find_terms(piece, voxel, c, vw_min(VW_CHUNK, target->size[VW_X] - voxel[VW_X]));
    vw_real values[VW_CHUNK];
    if (piece->normalize.mode == VW_NORMALIZE_MISSING)
        normalize_values_as(values, from, piece, VW_NORMALIZE_MISSING);
    else
        normalize_values_as(values, from, piece, piece->normalize.mode);
    char *row = vw_row_of(target, voxel[VW_Y], voxel[VW_Z]) + voxel[VW_X] * target->stride[VW_X];
    const int64_t first_derivative =
        target->size[VW_COMPONENT] + c * piece->normalize.derivative_axes;
    if (piece->normalize.derivative_axes)
        store_derivatives(plain, &from, values,
                          row + first_derivative * target->stride[VW_COMPONENT], voxel);
    store_values(piece, plain, &from, values, row + c * target->stride[VW_COMPONENT]);
}

bool vw_run_normalize(const vw_stage *piece, void *scratch)
{
    (void)scratch;
    const int64_t *size = piece->target.view.size;
    vw_stage plain = *piece;
    plain.clips = false;
    for (int64_t row = 0; row < size[VW_Y] * size[VW_Z]; row++)
        for (int64_t x = 0; x < size[VW_X]; x += VW_CHUNK)
            for (int64_t c = 0; c < size[VW_COMPONENT]; c++)
                normalize_chunk(piece, &plain, (int64_t[]){x, row % size[VW_Y], row / size[VW_Y]},
                                c);
    return true;
}

static bool row_needs_fallback(const vw_stage *piece, const char *row)
{
    const int64_t across = piece->target.view.stride[VW_COMPONENT];
    const vw_real *mask = (const vw_real *)(row + piece->sample.fallback.to_mask * across);
    const vw_real *valid_fraction =
        (const vw_real *)(row + piece->sample.fallback.to_plain_mask * across);
    const vw_real min_weight = (vw_real)piece->sample.fallback.min_weight;
    int needed = 0;
    for (int64_t x = 0; x < piece->target.view.size[VW_X]; x++) {
        const bool linear = vw_needs_linear(mask[x], VW_TIE_MARGIN);
        const bool missing = vw_is_missing(valid_fraction[x], min_weight, VW_TIE_MARGIN);
        needed |= linear & !missing;
    }
    return needed;
}

bool vw_needs_fallback(const vw_stage *piece)
{
    const vw_view *target = &piece->target.view;
    const int64_t *size = target->size, masks = piece->sample.fallback.masks;
    for (int64_t layer = 0; layer < masks * size[VW_FRAME]; layer++) {
        const int64_t offset =
            layer % masks * target->stride[VW_COMPONENT] + layer / masks * target->stride[VW_FRAME];
        for (int64_t z = 0; z < size[VW_Z]; z++)
            for (int64_t y = 0; y < size[VW_Y]; y++)
                if (row_needs_fallback(piece, vw_row_of(target, y, z) + offset))
                    return true;
    }
    return false;
}
