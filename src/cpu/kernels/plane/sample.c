/* Each tap is loaded with all its channels at once. Linear sampling takes voxels that fit a word.
 */
#include "cpu/kernels/common/load.h"
#include "cpu/kernels/plane/strip.h"
#include "cpu/kernels/plane/words.h"
#include "cpu/kernels/positions/placed.h"
#include "math/basis.h"

#include <stdlib.h>

enum { LARGEST_VOXEL = 16, PIECE_VOXELS = 8192 };

typedef struct engine {
    vw_strip_column column;
    vw_strip strip;
    _Alignas(64) vw_real values[VW_STRIP];
    char voxels[(VW_STRIP + 1) * LARGEST_VOXEL];
    vw_stage flat; /* the piece, with its target's channels as one row */
    int64_t ahead; /* bytes from a tap to that of the voxel a strip further on */
    int channels;  /* that lie together; others are taken one by one, as frames are */
} engine;

VW_FN int64_t locate_tap(const engine *e, int axis, int i, int tap)
{
    return vw_locate(&e->flat.source.window[axis], (int64_t)(int)e->strip.at.whole[axis][i] + tap);
}

/* Three channels are moved as four, which takes one load and one store. */
VW_FN void pick_voxels(engine *restrict e, const char *plane, int64_t bytes)
{
#pragma GCC unroll 4
    for (int64_t i = 0, count = vw_in_whole_runs(e->strip.count); i < count; i++)
        memcpy(e->voxels + i * bytes, plane + vw_scalar_index(e->strip.first[i]),
               (size_t)(bytes % 3 ? bytes : bytes / 3 * 4));
}

static void pick(engine *e, const char *plane, char *row)
{
    const vw_volume *source = &e->flat.source;
    const int64_t bytes = source->view.stride[VW_X];
    VW_WITH_VOXEL_BYTES(bytes, pick_voxels, e, plane)
    for (int k = 0; k < e->strip.stray_count; k++) {
        const int i = e->strip.strays[k];
        memcpy(e->voxels + i * bytes,
               plane + locate_tap(e, VW_X, i, 0) * bytes +
                   locate_tap(e, VW_Y, i, 0) * source->view.stride[VW_Y],
               (size_t)bytes);
    }
    memcpy(row, e->voxels, (size_t)(e->strip.count * bytes));
}

/* Each channel of the voxels from `i` on. */
VW_FN void blend_vector(vw_floats *to, const vw_strip *strip, int i, const char *const rows[2],
                        vw_type type, int channels)
{
    const int bytes = vw_size_of(type) * channels;
    vw_floats weight[2], along_x[2][VW_MOST_CHANNELS];
    VW_UNROLL
    for (int a = 0; a < 2; a++) {
        vw_words fraction;
        memcpy(&fraction, &strip->at.fraction[a][i], sizeof fraction);
        weight[a] = (vw_floats)(fraction >> (32 - VW_SINGLE_KEPT_BITS) | vw_float_bits(1)) - 1;
    }
    VW_UNROLL
    for (int y = 0; y < 2; y++) {
        vw_words tap[2];
        if (bytes > 2)
            vw_gather_pairs(tap, rows[y], strip->first + i);
        else
            tap[0] = tap[1] = vw_gather_words(rows[y], strip->first + i);
        VW_UNROLL
        for (int c = 0; c < channels; c++) {
            const int next = channels + c, in_word = (int)vw_max(4 / vw_size_of(type), 1);
            along_x[y][c] =
                vw_lerp(vw_unpack(tap[0], c, type),
                        vw_unpack(tap[next / in_word], next % in_word, type), weight[VW_X]);
        }
    }
    VW_UNROLL
    for (int c = 0; c < channels; c++)
        to[c] = vw_lerp(along_x[0][c], along_x[1][c], weight[VW_Y]);
}

/* A blend of bytes needs no saturating, and the float just below a half rounds it. */
VW_FN void blend_to_bytes(engine *restrict e, const char *plane, int channels)
{
    const char *const rows[2] = {plane, plane + e->flat.source.view.stride[VW_Y]};
    for (int i = 0; i < e->strip.count; i += VW_WORDS) {
        vw_floats value[VW_MOST_CHANNELS];
        blend_vector(value, &e->strip, i, rows, VW_UINT8, channels);
        vw_words words = {0};
        VW_UNROLL
        for (int c = 0; c < channels; c++)
            words |= (vw_words) __builtin_convertvector(value[c] + (0.5f - 0x1p-25f), vw_ints)
                     << 8 * c;
        vw_store_low_bytes(e->voxels + i * channels, words, channels);
    }
}

static bool keeps_bytes(const vw_stage *stage)
{
    return stage->source.view.type == VW_UINT8 && stage->target.view.type == VW_UINT8 &&
           stage->rounding != VW_ROUND_TRUNCATE && !stage->clips;
}

/* Blends one channel of a voxel that needs the boundary, or whose taps are not all finite. */
VW_FN vw_real blend_carefully(const engine *e, const char *plane, int i, vw_type type)
{
    const vw_volume *source = &e->flat.source;
    vw_real corner[4], weight[2][2];
    for (int a = 0; a < 2; a++)
        vw_spline_weights(vw_fraction(e->strip.at.fraction[a][i], VW_SINGLE_BITS, 2), 2, weight[a]);
    VW_UNROLL
    for (int k = 0; k < 4; k++) {
        const int64_t x = locate_tap(e, VW_X, i, k % 2), y = locate_tap(e, VW_Y, i, k / 2);
        const char *tap = plane + x * source->view.stride[VW_X] + y * source->view.stride[VW_Y];
        corner[k] = x < 0 || y < 0 ? (vw_real)source->border
                                   : vw_decode(vw_get_bits(tap, vw_size_of(type)), type);
    }
    const vw_real rows[2] = {vw_blend_carefully(corner, weight[VW_X], 2),
                             vw_blend_carefully(corner + 2, weight[VW_X], 2)};
    return vw_blend_carefully(rows, weight[VW_Y], 2);
}

static void blend_bytes(engine *e, const char *plane, char *row)
{
    switch (e->channels) {
    case 1: blend_to_bytes(e, plane, 1); break;
    case 3: blend_to_bytes(e, plane, 3); break;
    default: blend_to_bytes(e, plane, 4);
    }
    for (int k = 0; k < e->strip.stray_count; k++)
        for (int c = 0, i = e->strip.strays[k]; c < e->channels; c++)
            e->voxels[i * e->channels + c] = (char)vw_encode(
                blend_carefully(e, plane + c, i, VW_UINT8), VW_UINT8, VW_ROUND_NEAREST, 0);
    memcpy(row, e->voxels, (size_t)e->strip.count * e->channels);
}

VW_FN void blend_to_reals(engine *restrict e, const char *plane, vw_type type)
{
    const vw_strip *strip = &e->strip;
    const char *const rows[2] = {plane, plane + e->flat.source.view.stride[VW_Y]};
    const int count = (int)vw_round_up(strip->count, VW_PAD);
    for (int i = 0; i < count; i += VW_WORDS) {
        vw_floats value;
        blend_vector(&value, strip, i, rows, type, 1);
        memcpy(e->values + i, &value, sizeof value);
    }
    for (int k = 0; k < strip->stray_count; k++)
        e->values[strip->strays[k]] = blend_carefully(e, plane, strip->strays[k], type);
    if (type != VW_FLOAT32 || e->flat.source.is_finite || vw_vectors_are_finite(e->values, count))
        return;
    for (int i = 0; i < strip->count; i++)
        if (!vw_is_finite(e->values[i]))
            e->values[i] = blend_carefully(e, plane, i, type);
}

static void blend_reals(engine *e, const char *plane, char *row)
{
    switch (e->flat.source.view.type) {
    case VW_UINT8: blend_to_reals(e, plane, VW_UINT8); break;
    case VW_UINT16: blend_to_reals(e, plane, VW_UINT16); break;
    case VW_INT16: blend_to_reals(e, plane, VW_INT16); break;
    default: blend_to_reals(e, plane, VW_FLOAT32);
    }
    vw_store_row(&e->flat, row, (vw_span){0, e->strip.count}, e->values);
}

static void sample_layer(engine *e, const char *plane, char *row)
{
    const vw_strip *strip = &e->strip;
    for (int i = 0; e->ahead && i < strip->count; i += 8)
        __builtin_prefetch(plane + strip->first[i] + e->ahead, 0, 2);
    const int64_t bytes = e->flat.target.view.stride[VW_X] * e->channels * strip->count;
    for (int64_t i = 0; i < bytes; i += VW_CACHE_LINE)
        __builtin_prefetch(row + bytes + i, 1, 2);
    if (e->flat.taps[VW_X] == 1)
        pick(e, plane, row);
    else if (keeps_bytes(&e->flat))
        blend_bytes(e, plane, row);
    else
        blend_reals(e, plane, row);
    for (int first = 0; strip->outside_count && first < strip->count; first += VW_RUN) {
        for (uint64_t left = strip->outside[first / VW_RUN]; left;) {
            const vw_span span = vw_take_span(&left);
            vw_fill_row(
                &e->flat, row,
                (vw_span){(first + span.from) * e->channels, (first + span.to) * e->channels});
        }
    }
}

static void sample_strip(engine *e, const vw_stage *piece, int64_t y, int64_t z)
{
    const vw_view *source = &piece->source.view, *target = &piece->target.view;
    const vw_window *depth = &piece->source.window[VW_Z], *window = piece->target.window;
    const int64_t position =
        vw_position(&piece->map, VW_Z, 0, window[VW_Y].start + y, window[VW_Z].start + z);
    vw_place_strip(&e->strip, &e->column, y, z);
    const bool is_outside =
        vw_is_outside(depth, position, position) || e->strip.outside_count == e->strip.count;
    const char *plane = vw_row_of(
        source, 0, is_outside ? 0 : vw_locate(depth, vw_nearest(position, VW_SINGLE_BITS)));
    char *first = vw_value_at(target, (int64_t[]){e->column.x, y, z});
    for (int64_t frame = 0; frame < target->size[VW_FRAME]; frame++) {
        for (int64_t c = 0; c < target->size[VW_COMPONENT]; c += e->channels) {
            char *row = first + frame * target->stride[VW_FRAME] + c * target->stride[VW_COMPONENT];
            if (is_outside)
                vw_fill_row(&e->flat, row, (vw_span){0, (int64_t)e->strip.count * e->channels});
            else
                sample_layer(
                    e, plane + frame * source->stride[VW_FRAME] + c * source->stride[VW_COMPONENT],
                    row);
        }
    }
}

static bool run(const vw_stage *piece, void *scratch)
{
    const int64_t *size = piece->target.view.size;
    engine *e = scratch;
    e->channels = (int)vw_interleaved_channels(piece, VW_MOST_CHANNELS);
    e->ahead = 0;
    for (int a = 0; a < 2; a++)
        e->ahead += vw_nearest(vw_advance(piece->map.step[a][VW_X], vw_min(size[VW_X], VW_STRIP)),
                               VW_SINGLE_BITS) *
                    piece->source.view.stride[a];
    e->flat = vw_with_flat_target(piece, e->channels);
    for (int64_t x = 0; x < size[VW_X]; x += VW_STRIP) {
        vw_begin_strips(&e->column, piece, x);
        for (int64_t z = 0; z < size[VW_Z]; z++)
            for (int64_t y = 0; y < size[VW_Y]; y++)
                sample_strip(e, piece, y, z);
    }
    return true;
}

/* Whether each row of the target stays in one plane of the source, which is never the constant. */
static bool keeps_to_planes(const vw_stage *stage)
{
    const vw_step along_z = stage->map.step[VW_Z][VW_X];
    const double *displaced_along_z = stage->linear.matrix[VW_Z];
    const vw_window *depth = &stage->source.window[VW_Z];
    if (stage->points.type &&
        (stage->points.size[VW_COMPONENT] != 2 ||
         (stage->displacements && (displaced_along_z[0] != 0 || displaced_along_z[1] != 0))))
        return false;
    return stage->taps[VW_Z] == 1 && !along_z.head && !along_z.tail &&
           depth->boundary != VW_CONSTANT && !depth->period;
}

/* Whether a voxel whose taps all find the constant gets what one outside does. */
static bool has_plain_constant(const vw_stage *stage)
{
    return stage->taps[VW_X] == 2 && !stage->clips &&
           vw_encode((vw_real)stage->source.border, stage->target.view.type, stage->rounding,
                     (vw_real)stage->tolerance) == stage->outside;
}

static bool suits_voxels(const vw_stage *stage)
{
    const vw_view *source = &stage->source.view;
    const vw_type type = source->type;
    const vw_view *target = &stage->target.view;
    const int64_t channels = vw_interleaved_channels(stage, VW_MOST_CHANNELS);
    if (source->stride[VW_X] != channels * vw_size_of(type) ||
        target->stride[VW_X] != channels * vw_size_of(target->type))
        return false;
    if (stage->taps[VW_X] == 1)
        return type == target->type && source->stride[VW_X] <= LARGEST_VOXEL;
    if (channels != 1)
        return channels > 2 && keeps_bytes(stage);
    return type == VW_UINT8 || type == VW_UINT16 || type == VW_INT16 || type == VW_FLOAT32;
}

/* Strays are slow, so the boundary must leave few, unless the other kernels have them too. */
static bool suits_axis(const vw_stage *stage, int axis)
{
    const vw_window *window = &stage->source.window[axis];
    const bool has_few_strays =
        window->boundary == VW_CONSTANT
            ? has_plain_constant(stage)
            : window->lowest > -VW_ENDLESS || stage->kind != VW_STAGE_GATHER;
    return has_few_strays && !window->period && window->size >= VW_LOADED_VOXELS &&
           window->size * llabs(stage->source.view.stride[axis]) < 1 << 30;
}

/* A steep strip crosses a row of the source every voxel or two, and those must stay in the cache.
 */
static bool is_steep(const vw_stage *stage)
{
    return llabs(stage->map.step[VW_Y][VW_X].head) > INT64_C(1) << (VW_SINGLE_BITS - 1);
}

/* Rows that lie a large power of two apart share a few sets of the cache, which a box avoids. */
static bool needs_box(const vw_stage *stage)
{
    enum { SHARED_SETS = 2048 };
    return stage->kind == VW_STAGE_GATHER && is_steep(stage) &&
           stage->source.view.stride[VW_Y] % SHARED_SETS == 0;
}

static bool serves(const vw_stage *stage)
{
    enum { SHORTEST_ROW = 16 };
    return !VW_REAL_IS_DOUBLE && stage->map.bits == VW_SINGLE_BITS && stage->taps[VW_X] <= 2 &&
           stage->taps[VW_Y] == stage->taps[VW_X] &&
           stage->target.view.size[VW_X] >= SHORTEST_ROW && keeps_to_planes(stage) &&
           !needs_box(stage) && suits_voxels(stage) && suits_axis(stage, VW_X) &&
           suits_axis(stage, VW_Y);
}

vw_cpu_kernel vw_plane_kernel(const vw_stage *stage)
{
    const bool is_oblique = stage->kind == VW_STAGE_GATHER || stage->kind == VW_STAGE_POINTS ||
                            (stage->kind == VW_STAGE_NEAREST && !stage->sample.axis_aligned);
    if (!is_oblique || !serves(stage))
        return (vw_cpu_kernel){0};
    const int64_t *size = stage->target.view.size;
    const int64_t width = is_steep(stage) ? VW_STRIP / 4 : VW_STRIP, rows = PIECE_VOXELS / width;
    const int64_t height = vw_min(size[VW_Y], rows), depth = vw_min(size[VW_Z], rows / height);
    return (vw_cpu_kernel){run,
                           {width * (rows / (height * depth)), height, depth},
                           .scratch_bytes = sizeof(engine),
                           .all_layers = stage->points.type != 0,
                           .all_components = true};
}
