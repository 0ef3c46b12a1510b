/* The last stage of a tile that has several parts. */
#include "cpu/kernels/store.h"

/* A chunk of one component's parts. The slopes of each follow it, `step` values apart. */
typedef struct parts {
    const vw_real *part[VW_PART_COUNT];
    int64_t step[VW_PART_COUNT];
    int64_t count;
} parts;

static parts find_parts(const vw_stage *piece, const int64_t voxel[3], int64_t c, int64_t count)
{
    const int64_t across = piece->source.view.stride[VW_COMPONENT] / (int64_t)sizeof(vw_real);
    parts found = {.count = count};
    for (int p = 0; p < VW_PART_COUNT; p++) {
        const int64_t components =
            p % 2 == VW_PART_MASK ? piece->finish.masks : piece->target.view.size[VW_COMPONENT];
        found.part[p] = (const vw_real *)vw_source_at(piece, voxel) +
                        (piece->finish.first[p] + (components > 1 ? c : 0)) * across;
        found.step[p] = components * across;
    }
    return found;
}

VW_FN void finish_values_as(vw_real *restrict to, parts from, const vw_stage *piece, int way)
{
    const vw_real min_weight = (vw_real)piece->missing->min_weight;
    const bool lone = piece->finish.lone;
    for (int64_t i = 0; i < from.count; i++) {
        const vw_real part[] = {from.part[0][i], from.part[1][i], from.part[2][i], from.part[3][i]};
        to[i] = vw_finished_value(part, way, lone, min_weight, VW_TIE_MARGIN);
    }
}

static void store_slopes(const vw_stage *unclipped, const parts *from, const vw_real *values,
                         char *row, const int64_t voxel[3])
{
    const int axes = unclipped->finish.slope_axes;
    const vw_view *scales = &unclipped->finish.scales;
    vw_real by_index[3][VW_CHUNK], turned[VW_CHUNK];
    for (int a = 0; a < axes; a++) {
        for (int64_t i = 0; i < from->count; i++) {
            vw_real part[VW_PART_COUNT], slope[VW_PART_COUNT];
            for (int p = 0; p < VW_PART_COUNT; p++) {
                part[p] = from->part[p][i];
                slope[p] = from->part[p][(a + 1) * from->step[p] + i];
            }
            const vw_real finished =
                vw_finished_slope(part, slope, values[i], unclipped->finish.way, VW_TIE_MARGIN);
            by_index[a][i] = vw_is_marked_outside(part[VW_PART_VALUES]) ? 0 : finished;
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
static void store_values(const vw_stage *piece, const vw_stage *plain, const parts *from,
                         vw_real *values, char *row)
{
    const vw_real least = (vw_real)piece->range.least, greatest = (vw_real)piece->range.greatest;
    for (int64_t i = 0; piece->clips && i < from->count; i++)
        values[i] = vw_clip(values[i], least, greatest);
    vw_store_valid(plain, row, values, from->count);
    if (vw_all_finite(from->part[VW_PART_VALUES], from->count))
        return;
    for (int64_t i = 0; i < from->count; i++)
        if (vw_is_marked_outside(from->part[VW_PART_VALUES][i]))
            vw_fill_row(plain, row, (vw_span){i, i + 1});
}

static void finish_chunk(const vw_stage *piece, const vw_stage *plain, const int64_t voxel[3],
                         int64_t c)
{
    const vw_view *target = &piece->target.view;
    const parts from =
        find_parts(piece, voxel, c, vw_min(VW_CHUNK, target->size[VW_X] - voxel[VW_X]));
    vw_real values[VW_CHUNK];
    if (piece->finish.way == VW_FINISH_MISSING)
        finish_values_as(values, from, piece, VW_FINISH_MISSING);
    else
        finish_values_as(values, from, piece, piece->finish.way);
    char *row = vw_row_of(target, voxel[VW_Y], voxel[VW_Z]) + voxel[VW_X] * target->stride[VW_X];
    const int64_t first_slope = target->size[VW_COMPONENT] + c * piece->finish.slope_axes;
    if (piece->finish.slope_axes)
        store_slopes(plain, &from, values, row + first_slope * target->stride[VW_COMPONENT], voxel);
    store_values(piece, plain, &from, values, row + c * target->stride[VW_COMPONENT]);
}

static bool run(const vw_stage *piece, void *scratch)
{
    (void)scratch;
    const int64_t *size = piece->target.view.size;
    vw_stage plain = *piece;
    plain.clips = false;
    for (int64_t row = 0; row < size[VW_Y] * size[VW_Z]; row++)
        for (int64_t x = 0; x < size[VW_X]; x += VW_CHUNK)
            for (int64_t c = 0; c < size[VW_COMPONENT]; c++)
                finish_chunk(piece, &plain, (int64_t[]){x, row % size[VW_Y], row / size[VW_Y]}, c);
    return true;
}

vw_cpu_kernel vw_finish_kernel(const vw_stage *stage)
{
    (void)stage;
    return vw_elementwise_kernel(run);
}

static bool row_needs_fallback(const vw_stage *piece, const char *row)
{
    const int64_t across = piece->target.view.stride[VW_COMPONENT];
    const vw_real *mask = (const vw_real *)(row + piece->sample.fallback.to_mask * across);
    const vw_real *share = (const vw_real *)(row + piece->sample.fallback.to_plain_mask * across);
    const vw_real min_weight = (vw_real)piece->sample.fallback.min_weight;
    int needed = 0;
    for (int64_t x = 0; x < piece->target.view.size[VW_X]; x++) {
        const bool linear = vw_needs_linear(mask[x], VW_TIE_MARGIN);
        const bool missing = vw_is_missing(share[x], min_weight, VW_TIE_MARGIN);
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
