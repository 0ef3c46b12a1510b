/* The gather engine. Each piece first copies the box of the source that it reaches, as reals and
 * with the boundary applied, so that its loops know of no type, stride or edge. */
#include "cpu/kernels/direct.h"
#include "cpu/kernels/load.h"
#include "cpu/kernels/simd.h"
#include "math/weights.h"

enum { BOX_BYTES = 384 << 10 }; /* fits the second-level cache */
enum { PIECE_OVERHEAD = 1000 }; /* starting a piece costs as much as copying this many values */

typedef struct box {
    const vw_real *values;
    int64_t first[3];
    int last_cell[3]; /* the last first tap, counted from `first` */
    int pitch, plane;
} box;

/* The voxels of a row: where their first taps lie in the box, and their weights. */
typedef struct stencils {
    _Alignas(64) int cell[VW_RUN];
    vw_real weight[3][VW_MAX_TAPS][VW_RUN];
} stencils;

VW_FN int fraction_bits(const vw_walk *walk)
{
    return VW_REAL_IS_DOUBLE ? walk->piece->map.bits : VW_SINGLE_BITS;
}

VW_FN void place_along(stencils *restrict at, const vw_walk *walk, int axis, int taps,
                       int64_t row_position, const box *from)
{
    const int bits = fraction_bits(walk);
    const int step = axis == VW_X ? 1 : axis == VW_Y ? from->pitch : from->plane;
    const int first = (int)from->first[axis], last = from->last_cell[axis];
    for (int i = 0; i < VW_RUN; i++) {
        const int64_t position = row_position + walk->advance[axis][i];
        /* A voxel that is outside may lie beyond the box too. Its value goes unused. */
        const vw_u32 tap = (vw_u32)vw_first_tap(position, bits, taps) - first;
        const int cell = (int)(tap < (vw_u32)last ? tap : (vw_u32)last) * step;
        at->cell[i] = axis == VW_X ? cell : at->cell[i] + cell;
        vw_real weight[VW_MAX_TAPS];
        vw_weights(vw_fraction(position, bits), taps, weight);
        VW_UNROLL
        for (int k = 0; k < taps; k++)
            at->weight[axis][k][i] = weight[k];
    }
}

VW_FN vw_real blend_along(const stencils *at, int axis, int i, const vw_real *values, int taps,
                          bool careful)
{
    vw_real weight[VW_MAX_TAPS];
    VW_UNROLL
    for (int k = 0; k < taps; k++)
        weight[k] = at->weight[axis][k][i];
    return careful ? vw_blend_carefully(values, weight, taps) : vw_blend(values, weight, taps);
}

VW_FN bool all_finite(const vw_real values[VW_RUN])
{
    int spoilt = 0;
    for (int i = 0; i < VW_RUN; i++)
        spoilt |= !vw_is_finite(values[i]);
    return !spoilt;
}

/* [z][y][voxel][x] */
typedef vw_real corners[2][2][VW_RUN][2];

VW_FN void blend_corners(vw_real *restrict to, corners from, const stencils *at, int depth,
                         bool careful)
{
    for (int i = 0; i < VW_RUN; i++) {
        vw_real planes[2];
        VW_UNROLL
        for (int z = 0; z < depth; z++) {
            const vw_real rows[2] = {blend_along(at, VW_X, i, from[z][0][i], 2, careful),
                                     blend_along(at, VW_X, i, from[z][1][i], 2, careful)};
            planes[z] = blend_along(at, VW_Y, i, rows, 2, careful);
        }
        to[i] = blend_along(at, VW_Z, i, planes, depth, careful);
    }
}

/* Plain loads of neighbouring pairs are as fast as gather instructions, on every processor. */
VW_FN void sample_linear(vw_real *to, const vw_walk *walk, const int64_t position[3],
                         const box *from, int depth)
{
    stencils at;
    place_along(&at, walk, VW_X, 2, position[VW_X], from);
    place_along(&at, walk, VW_Y, 2, position[VW_Y], from);
    place_along(&at, walk, VW_Z, depth, position[VW_Z], from);
    _Alignas(64) corners loaded;
    const vw_real *values = from->values;
    const int64_t pitch = from->pitch, plane = from->plane;
    VW_UNROLL
    for (int i = 0; i < VW_RUN; i++) {
        const vw_real *cell = values + vw_scalar_index(at.cell[i]);
        VW_UNROLL
        for (int z = 0; z < depth; z++) {
            memcpy(loaded[z][0][i], cell + z * plane, 2 * sizeof *cell);
            memcpy(loaded[z][1][i], cell + z * plane + pitch, 2 * sizeof *cell);
        }
    }
    blend_corners(to, loaded, &at, depth, false);
    if (!walk->piece->finite && !all_finite(to))
        blend_corners(to, loaded, &at, depth, true);
}

/* Sums each voxel's rows along y and z with the four taps along x as one vector. */
VW_FN void sum_quads(vw_quad *restrict sums, const stencils *at, const box *from, int height,
                     int depth)
{
    const int64_t pitch = from->pitch, plane = from->plane;
    for (int i = 0; i < VW_RUN; i++) {
        const vw_real *cell = from->values + at->cell[i];
        vw_quad sum = {0};
        VW_UNROLL
        for (int z = 0; z < depth; z++) {
            vw_quad in_plane = {0};
            VW_UNROLL
            for (int y = 0; y < height; y++)
                vw_quad_add(&in_plane, at->weight[VW_Y][y][i], cell + z * plane + y * pitch);
            vw_quad_add(&sum, at->weight[VW_Z][z][i], (const vw_real *)&in_plane);
        }
        sums[i] = sum;
    }
}

static void place_any(stencils *at, const vw_walk *walk, const int64_t position[3], const box *from)
{
    VW_UNROLL
    for (int a = 0; a < 3; a++) {
        switch (walk->piece->taps[a]) {
        case 1: place_along(at, walk, a, 1, position[a], from); break;
        case 2: place_along(at, walk, a, 2, position[a], from); break;
        default: place_along(at, walk, a, 4, position[a], from); break;
        }
    }
}

VW_FN void blend_quads(vw_real *restrict to, const vw_real *sums, const stencils *at, int width)
{
    for (int i = 0; i < VW_RUN; i++)
        to[i] = blend_along(at, VW_X, i, sums + 4 * i, width, false);
}

/* Whether the quick sums can be wrong about a voxel that they make NaN or infinite. */
static bool needs_care(const stencils *at, const int *taps, int64_t i)
{
    return taps[VW_X] == 2 || at->weight[VW_X][taps[VW_X] - 1][i] == 0 ||
           at->weight[VW_Y][taps[VW_Y] - 1][i] == 0 || at->weight[VW_Z][taps[VW_Z] - 1][i] == 0;
}

static void sample_any(vw_real *to, const vw_walk *walk, const int64_t position[3], const box *from)
{
    const int *taps = walk->piece->taps;
    stencils at;
    place_any(&at, walk, position, from);
    _Alignas(64) vw_quad sums[VW_RUN];
    if (taps[VW_Y] == 4 && taps[VW_Z] == 4)
        sum_quads(sums, &at, from, 4, 4);
    else if (taps[VW_Y] == 4 && taps[VW_Z] == 1)
        sum_quads(sums, &at, from, 4, 1);
    else
        sum_quads(sums, &at, from, taps[VW_Y], taps[VW_Z]);
    switch (taps[VW_X]) {
    case 1: blend_quads(to, (const vw_real *)sums, &at, 1); break;
    case 2: blend_quads(to, (const vw_real *)sums, &at, 2); break;
    default: blend_quads(to, (const vw_real *)sums, &at, 4); break;
    }
    if (walk->piece->finite || all_finite(to))
        return;
    for (int64_t i = 0; i < VW_RUN; i++)
        if (!vw_is_finite(to[i]) && needs_care(&at, taps, i))
            vw_sample_directly(to, walk, position, (vw_span){i, i + 1});
}

static void sample_row(vw_real *to, const vw_walk *walk, const int64_t position[3], const box *from)
{
    const int *taps = walk->piece->taps;
    if (taps[VW_X] != 2 || taps[VW_Y] != 2 || taps[VW_Z] > 2)
        sample_any(to, walk, position, from);
    else if (taps[VW_Z] == 2)
        sample_linear(to, walk, position, from, 2);
    else
        sample_linear(to, walk, position, from, 1);
}

/* Rows have room for a whole vector of taps at their last voxel. */
static int64_t row_length(const vw_stage *stage, int64_t reach)
{
    return reach + VW_MAX_TAPS - stage->taps[VW_X];
}

static box load_box(const vw_walk *walk, vw_real *values)
{
    const vw_stage *piece = walk->piece;
    box made = {.values = values};
    int64_t size[3];
    for (int a = 0; a < 3; a++) {
        const vw_range taps = vw_taps_used(&piece->source.window[a], walk->least[a],
                                           walk->greatest[a], piece->map.bits, piece->taps[a]);
        made.first[a] = taps.first;
        size[a] = taps.last - taps.first + 1;
        made.last_cell[a] = (int)size[a] - piece->taps[a];
    }
    size[VW_X] = row_length(piece, size[VW_X]);
    made.pitch = (int)size[VW_X];
    made.plane = made.pitch * (int)size[VW_Y];
    vw_load_box(values, made.pitch, &piece->source, made.first, size);
    return made;
}

VW_FN bool run(const vw_stage *piece, void *scratch, bool boxed)
{
    const vw_view *target = &piece->target.view;
    vw_walk walk;
    vw_walk_begin(&walk, piece);
    const box from = boxed && !walk.all_outside ? load_box(&walk, scratch) : (box){0};
    for (int64_t z = 0; z < target->size[VW_Z]; z++) {
        for (int64_t y = 0; y < target->size[VW_Y]; y++) {
            char *row = vw_row_of(target, y, z);
            int64_t position[3];
            const vw_span inside = vw_walk_row(&walk, y, z, position);
            vw_fill_around(piece, row, inside);
            if (inside.from == inside.to)
                continue;
            _Alignas(64) vw_real values[VW_RUN];
            if (from.values)
                sample_row(values, &walk, position, &from);
            else
                vw_sample_directly(values, &walk, position, inside);
            vw_store_row(piece, row, inside, values + inside.from);
        }
    }
    return true;
}

static bool run_boxed(const vw_stage *piece, void *scratch)
{
    return run(piece, scratch, true);
}

static bool run_direct(const vw_stage *piece, void *scratch)
{
    return run(piece, scratch, false);
}

static double box_values(const vw_stage *stage, const int64_t size[3])
{
    return (double)row_length(stage, (int64_t)vw_stage_reach(stage, VW_X, size)) *
           vw_stage_reach(stage, VW_Y, size) * vw_stage_reach(stage, VW_Z, size);
}

/* Takes the shape of piece that copies least for each voxel. When the job shrinks the image a lot,
 * most of any box goes unused, and sampling directly is quicker. */
vw_cpu_kernel vw_gather_kernel(const vw_stage *stage)
{
    const int64_t *target = stage->target.view.size;
    vw_cpu_kernel best = {run_direct, {VW_RUN, 16, 8}, 0};
    double least_copied = 32 + 4 * stage->taps[VW_X] * stage->taps[VW_Y] * stage->taps[VW_Z];
    const bool indices_fit = stage->map.bits >= VW_SINGLE_BITS;
    for (int64_t height = 1; indices_fit && height <= 64; height *= 2) {
        for (int64_t depth = 1; depth <= 32; depth *= 2) {
            const int64_t size[3] = {vw_min(VW_RUN, target[VW_X]), vw_min(height, target[VW_Y]),
                                     vw_min(depth, target[VW_Z])};
            const double values = box_values(stage, size), bytes = values * sizeof(vw_real);
            const double copied = (values + PIECE_OVERHEAD) / (double)(size[0] * size[1] * size[2]);
            if (bytes <= BOX_BYTES && copied < least_copied) {
                best = (vw_cpu_kernel){run_boxed, {size[0], size[1], size[2]}, (int64_t)bytes};
                least_copied = copied;
            }
        }
    }
    return best;
}
