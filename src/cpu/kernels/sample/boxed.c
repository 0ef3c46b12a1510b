/* Samples a box of reals, so that the loops need not know of types, strides or boundaries. */
#include "cpu/kernels/common/load.h"
#include "cpu/kernels/sample/rows.h"

/* The voxels whose corners are loaded together. With few registers, fewer are quicker. */
enum { GROUP = VW_SHUFFLES_BY_HAND ? VW_PAIRS : VW_RUN };

/* Indexed by z, y, and then vw_place_of_pair. */
typedef vw_real corners[2][2][2 * GROUP];

VW_FN void blend_corners(vw_real *restrict to, corners from, const vw_stencils *at, int first,
                         int depth, bool careful)
{
    VW_KEEP_LOOP
    for (int i = 0; i < GROUP; i++) {
        vw_real corner[2][2][2];
        VW_UNROLL
        for (int k = 0; k < 4 * depth; k++)
            corner[k / 4][k / 2 % 2][k % 2] = from[k / 4][k / 2 % 2][vw_place_of_pair(i, k % 2)];
        to[i] = vw_blend_corners(at, first + i, corner, depth, careful);
    }
}

/* Plain loads of neighbouring pairs are as fast as gather instructions, on every processor. */
VW_FN void load_corners(corners to, const vw_real *rows[2][2], const int *cell, int depth)
{
    VW_UNROLL
    for (int i = 0; i < GROUP; i += VW_PAIRS) {
        int64_t cells[VW_PAIRS];
        VW_UNROLL
        for (int k = 0; k < VW_PAIRS; k++)
            cells[k] = vw_scalar_index(cell[i + k]);
        VW_UNROLL
        for (int r = 0; r < 2 * depth; r++)
            vw_load_pairs(&to[r / 2][r % 2][2 * i], rows[r / 2][r % 2], cells);
    }
}

VW_FN void sample_linear(vw_real *to, const vw_row *row, const vw_real_box *from, int depth)
{
    vw_stencils at;
    vw_place_square(&at, row, from, 2, depth);
    const vw_real *rows[2][2];
    for (int r = 0; r < 2 * depth; r++)
        rows[r / 2][r % 2] = vw_own_register(from->values + r / 2 * (int64_t)from->plane +
                                             r % 2 * (int64_t)from->pitch);
    VW_KEEP_LOOP
    for (int first = 0; first < VW_RUN; first += GROUP) {
        _Alignas(64) corners loaded;
        load_corners(loaded, rows, at.cell + first, depth);
        blend_corners(to + first, loaded, &at, first, depth, false);
        if (!row->piece->source.is_finite && !vw_vectors_are_finite(to + first, GROUP))
            blend_corners(to + first, loaded, &at, first, depth, true);
    }
}

/* Sums each voxel's rows along y and z with four taps along x, from `tap` on, as one vector. */
VW_FN void sum_quads(vw_quad *restrict sums, const vw_stencils *at, const vw_real_box *from,
                     int tap, int height, int depth)
{
    const int64_t pitch = from->pitch, plane = from->plane;
    for (int i = 0; i < VW_RUN; i++) {
        const vw_real *cell = from->values + tap + at->cell[i];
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

static void place_any(vw_stencils *at, const vw_row *row, const vw_real_box *from)
{
    VW_UNROLL
    for (int a = 0; a < 3; a++)
        VW_WITH_TAPS(row->piece->taps[a], vw_place_along, at, row, a, from)
}

VW_FN void sum_quads_of_square(vw_quad *sums, const vw_stencils *at, const vw_real_box *from,
                               int tap, bool flat, int taps)
{
    if (flat)
        sum_quads(sums, at, from, tap, taps, 1);
    else
        sum_quads(sums, at, from, tap, taps, taps);
}

static void sum_any_quads(vw_quad *sums, const vw_stencils *at, const vw_real_box *from, int tap,
                          const int *taps)
{
    if (taps[VW_Z] == taps[VW_Y] || taps[VW_Z] == 1)
        VW_WITH_TAPS(taps[VW_Y], sum_quads_of_square, sums, at, from, tap, taps[VW_Z] == 1)
    else
        sum_quads(sums, at, from, tap, taps[VW_Y], taps[VW_Z]);
}

/* `sums` is [quad][voxel][tap]. */
VW_FN void blend_quads(vw_real *restrict to, const vw_real *sums, const vw_stencils *at, int taps)
{
    for (int i = 0; i < VW_RUN; i++) {
        vw_real values[VW_MAX_TAPS];
        VW_UNROLL
        for (int k = 0; k < taps; k++)
            /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): each quad was summed */
            values[k] = sums[(k / 4 * VW_RUN + i) * 4 + k % 4];
        to[i] = vw_blend_along(at, VW_X, i, values, taps, false);
    }
}

/* Whether the quick sums can be wrong about a voxel that they make NaN or infinite. */
static bool needs_care(const vw_stencils *at, const int *taps, int64_t i)
{
    return taps[VW_X] == 2 || at->weight[VW_X][taps[VW_X] - 1][i] == 0 ||
           at->weight[VW_Y][taps[VW_Y] - 1][i] == 0 || at->weight[VW_Z][taps[VW_Z] - 1][i] == 0;
}

static void sample_any(vw_real *to, const vw_row *row, const vw_real_box *from)
{
    const int *taps = row->piece->taps;
    vw_stencils at;
    place_any(&at, row, from);
    _Alignas(64) vw_quad sums[2][VW_RUN];
    for (int tap = 0; tap < taps[VW_X]; tap += 4)
        sum_any_quads(sums[tap / 4], &at, from, tap, taps);
    VW_WITH_TAPS(taps[VW_X], blend_quads, to, (const vw_real *)sums, &at)
    if (row->piece->source.is_finite || vw_vectors_are_finite(to, VW_RUN))
        return;
    for (int64_t i = 0; i < VW_RUN; i++)
        if (!vw_is_finite(to[i]) && needs_care(&at, taps, i))
            vw_sample_directly(to, row, (vw_span){i, i + 1});
}

/* Whether a row of the target runs along one of the source, voxel for voxel. */
static bool follows_a_row(const vw_stage *piece)
{
    const vw_position_map *map = &piece->map;
    bool follows = piece->taps[VW_X] == 1 && !piece->points.type;
    for (int a = 0; a < 3; a++)
        follows &= !map->step[a][VW_X].tail &&
                   map->step[a][VW_X].head == (a == VW_X ? (int64_t)1 << map->bits : 0);
    return follows;
}

VW_FN void weigh_position(vw_real *weight, const vw_row *row, int axis, int taps)
{
    const int bits = VW_REAL_IS_DOUBLE ? row->piece->map.bits : VW_SINGLE_BITS;
    vw_basis_weights(vw_stage_basis(row->piece, axis), vw_fraction(row->position[axis], bits, taps),
                     taps, weight);
}

/* All the row's voxels share their weights, so it is a sum of rows. Returns false if the row starts
 * or ends outside the box. */
static bool sum_rows(vw_real *restrict to, const vw_row *row, const vw_real_box *from)
{
    const int *taps = row->piece->taps, bits = row->piece->map.bits;
    const int64_t first = vw_first_tap(row->position[VW_X] + row->advance[VW_X][0], bits, 1);
    if (first < from->first[VW_X] || first - from->first[VW_X] + VW_RUN > from->pitch)
        return false;
    const vw_real *cell = from->values + (first - from->first[VW_X]);
    vw_real weight[3][VW_MAX_TAPS], sum[VW_RUN] = {0};
    for (int a = VW_Y; a <= VW_Z; a++) {
        cell += vw_cell_along(from, a, vw_first_tap(row->position[a], bits, taps[a]));
        VW_WITH_TAPS(taps[a], weigh_position, weight[a], row, a)
    }
    for (int z = 0; z < taps[VW_Z]; z++)
        for (int y = 0; y < taps[VW_Y]; y++) {
            const vw_real both = weight[VW_Y][y] * weight[VW_Z][z];
            const vw_real *values = cell + z * (int64_t)from->plane + y * (int64_t)from->pitch;
            for (int i = 0; both != 0 && i < VW_RUN; i++)
                sum[i] = vw_fma(both, values[i], sum[i]);
        }
    memcpy(to, sum, sizeof sum);
    return true;
}

vw_real_box vw_box_around(const vw_stage *piece, const int64_t least[3], const int64_t greatest[3],
                          int64_t size[3])
{
    vw_real_box made = {0};
    for (int a = 0; a < 3; a++) {
        const vw_range taps = vw_taps_used(&piece->source.window[a], least[a], greatest[a],
                                           piece->map.bits, piece->taps[a]);
        made.first[a] = taps.first;
        size[a] = taps.last - taps.first + 1;
        made.last_cell[a] = (int)size[a] - piece->taps[a];
    }
    size[VW_X] = vw_box_row(piece, size[VW_X]);
    made.pitch = (int)size[VW_X];
    made.plane = made.pitch * (int)size[VW_Y];
    return made;
}

vw_real_box vw_load_taps(const vw_stage *piece, const int64_t least[3], const int64_t greatest[3],
                         vw_real *values)
{
    int64_t size[3];
    vw_real_box made = vw_box_around(piece, least, greatest, size);
    made.values = values;
    vw_load_box(values, made.pitch, &piece->source, made.first, size);
    return made;
}

void vw_sample_box(vw_real values[VW_RUN], const vw_row *row, const vw_real_box *from)
{
    if (follows_a_row(row->piece) && sum_rows(values, row, from))
        return;
    if (vw_box_taps(row->piece, VW_X) != 2)
        sample_any(values, row, from);
    else if (row->piece->taps[VW_Z] == 2)
        sample_linear(values, row, from, 2);
    else
        sample_linear(values, row, from, 1);
}

bool vw_sample_three_boxes(vw_real values[3][VW_RUN], const vw_row *row, const vw_real_box from[3])
{
    enum { CUBIC = 4 };
    const int64_t pitch = from->pitch, plane = from->plane;
    vw_stencils at;
    vw_place_square(&at, row, from, CUBIC, CUBIC);
    _Alignas(64) vw_quad sums[3][VW_RUN];
    for (int i = 0; i < VW_RUN; i++) {
        vw_quad sum[3] = {0};
        int64_t cell = at.cell[i];
        VW_UNROLL
        for (int z = 0; z < CUBIC; z++, cell += plane) {
            VW_EACH_AXIS(c) {
                const vw_real *taps = vw_own_register(from[c].values + cell);
                vw_quad in_plane = {0};
                VW_UNROLL
                for (int y = 0; y < CUBIC; y++)
                    vw_quad_add(&in_plane, at.weight[VW_Y][y][i], taps + y * pitch);
                vw_quad_add(&sum[c], at.weight[VW_Z][z][i], (const vw_real *)&in_plane);
            }
        }
        VW_EACH_AXIS(c)
            sums[c][i] = sum[c];
    }
    for (int c = 0; c < 3; c++)
        blend_quads(values[c], (const vw_real *)sums[c], &at, CUBIC);
    return row->piece->source.is_finite || vw_vectors_are_finite(values[0], 3 * VW_RUN);
}
