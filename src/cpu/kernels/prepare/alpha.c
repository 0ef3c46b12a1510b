/* From colours with a straight alpha to premultiplied reals, and back. */
#include "math/alpha.h"
#include "cpu/kernels/common/load.h"
#include "cpu/kernels/common/store.h"

typedef vw_real channel_rows[VW_MAX_CHANNELS][VW_CHUNK];

VW_FN void deinterleave(channel_rows to, const vw_real *restrict from, int64_t count, int channels)
{
    for (int64_t i = 0; i < count; i++) {
        VW_UNROLL
        for (int c = 0; c < channels; c++)
            to[c][i] = from[i * channels + c];
    }
}

/* RGBA is converted as one row, since a single channel of it would not load in vectors. */
static void load_channels(channel_rows to, const vw_view *source, const char *from, int64_t count)
{
    if (vw_has_colours(source) && source->size[VW_COMPONENT] == 4) {
        vw_real all[4 * VW_CHUNK];
        vw_load_row(all, from, source->stride[VW_COMPONENT], source->type, 4 * count);
        deinterleave(to, all, count, 4);
        return;
    }
    for (int64_t c = 0; c < source->size[VW_COMPONENT]; c++)
        vw_load_row(to[c], from + c * source->stride[VW_COMPONENT], source->stride[VW_X],
                    source->type, count);
}

static bool premultiply(const vw_stage *piece, const int64_t voxel[3], int64_t count)
{
    const vw_view *target = &piece->target.view;
    const vw_real per_scale = 1 / vw_alpha_scale((vw_real)piece->source.border);
    channel_rows values = {0};
    load_channels(values, &piece->source.view, vw_source_at(piece, voxel), count);
    vw_real *alpha = values[piece->encode.channels - 1];
    if (piece->missing->applies) {
        vw_real gaps[VW_CHUNK];
        vw_find_gaps(gaps, piece, voxel, 0, count);
        for (int64_t i = 0; i < count; i++)
            alpha[i] += gaps[i];
    }
    for (int c = 0; c < piece->encode.channels; c++) {
        vw_real *to = (vw_real *)(vw_value_at(target, voxel) + c * target->stride[VW_COMPONENT]);
        const bool is_alpha = c == piece->encode.channels - 1;
        for (int64_t i = 0; i < count; i++)
            to[i] = is_alpha ? alpha[i] : values[c][i] * (alpha[i] * per_scale);
    }
    return true;
}

VW_FN void interleave(vw_real *restrict to, channel_rows from, int64_t count, int channels)
{
    for (int64_t i = 0; i < count; i++) {
        VW_UNROLL
        for (int c = 0; c < channels; c++)
            to[i * channels + c] = from[c][i];
    }
}

/* A colour is no-data only if all its channels are, so one channel may take that value. */
static void store_channels(const vw_stage *piece, char *row, channel_rows values, int64_t count)
{
    const vw_view *target = &piece->target.view;
    vw_missing missing = *piece->missing;
    missing.has_nodata = false;
    vw_stage stored = *piece;
    stored.missing = &missing;
    if (vw_has_colours(target) && piece->encode.channels == 4) {
        vw_real all[4 * VW_CHUNK];
        interleave(all, values, count, 4);
        stored.target = vw_flattened(&piece->target);
        vw_store_valid(&stored, row, all, 4 * count);
        return;
    }
    for (int c = 0; c < piece->encode.channels; c++)
        vw_store_valid(&stored, row + c * target->stride[VW_COMPONENT], values[c], count);
}

static bool unpremultiply(const vw_stage *piece, const int64_t voxel[3], int64_t count)
{
    const vw_view *target = &piece->target.view;
    const int64_t across = piece->source.view.stride[VW_COMPONENT] / (int64_t)sizeof(vw_real);
    const vw_real *from = (const vw_real *)vw_source_at(piece, voxel);
    const vw_real *alpha = from + (piece->encode.channels - 1) * across;
    const vw_real scale = vw_alpha_scale((vw_real)piece->source.border);
    const vw_real least = (vw_real)piece->encode.least_alpha;
    channel_rows values;
    for (int c = 0; c < piece->encode.channels - 1; c++)
        for (int64_t i = 0; i < count; i++)
            values[c][i] = vw_straight_colour(from[c * across + i], alpha[i], scale, least);
    __builtin_memcpy(values[piece->encode.channels - 1], alpha, (size_t)count * sizeof *alpha);
    char *row = vw_value_at(target, voxel);
    store_channels(piece, row, values, count);
    if (vw_all_finite(alpha, count))
        return true;
    for (int64_t from_x = 0, to_x; from_x < count; from_x = to_x + 1) {
        for (to_x = from_x; to_x < count && vw_is_marked_outside(alpha[to_x]);)
            to_x++;
        for (int c = 0; to_x > from_x && c < piece->encode.channels; c++)
            vw_fill_row(piece, row + c * target->stride[VW_COMPONENT], (vw_span){from_x, to_x});
    }
    return true;
}

bool vw_run_alpha(const vw_stage *piece, void *scratch)
{
    (void)scratch;
    return vw_visit_chunks(piece,
                           piece->kind == VW_STAGE_PREMULTIPLY ? premultiply : unpremultiply);
}
