/* The gather engine. Each piece first copies the box of the source that it reaches, as reals and
 * with the boundary applied, and then samples that. */
#include "cpu/kernels/common/load.h"
#include "cpu/kernels/sample/rows.h"

enum { BOX_BYTES = 384 << 10 }; /* fits the second-level cache */
enum { PIECE_OVERHEAD = 1000 }; /* starting a piece costs as much as copying this many values */

VW_FN bool run(const vw_stage *piece, void *scratch, bool boxed)
{
    const vw_view *target = &piece->target.view;
    vw_walk walk;
    vw_walk_begin(&walk, piece);
    const vw_real_box from = boxed && !walk.all_outside && !walk.repeats
                                 ? vw_load_taps(piece, walk.least, walk.greatest, scratch)
                                 : (vw_real_box){0};
    vw_lookahead ahead = vw_lookahead_begin(piece, &from, target->size[VW_Y] * target->size[VW_Z]);
    for (int64_t z = 0; z < target->size[VW_Z]; z++) {
        for (int64_t y = 0; y < target->size[VW_Y]; y++) {
            vw_prefetch_step(&ahead);
            vw_row row;
            const vw_span inside = vw_walk_row(&walk, y, z, &row);
            if (inside.from == inside.to)
                continue;
            _Alignas(64) vw_real values[VW_RUN];
            if (from.values)
                vw_sample_box(values, &row, &from);
            else
                vw_sample_directly(values, &row, inside);
            vw_store_row(piece, vw_row_of(target, y, z), inside, values + inside.from);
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

enum { QUAD = 4, CUBIC = 4 };

/* The three planes of a B-spline transform's displacements, or of any image, share their weights.
 */
static bool gathers_three_planes(const vw_stage *stage)
{
    const int *taps = stage->taps;
    const vw_window *window = stage->source.window;
    return stage->target.view.size[VW_COMPONENT] == 3 &&
           stage->source.view.size[VW_COMPONENT] == 3 && taps[VW_X] == CUBIC &&
           taps[VW_Y] == CUBIC && taps[VW_Z] == CUBIC &&
           !(window[VW_X].period | window[VW_Y].period | window[VW_Z].period);
}

static bool run_three_planes(const vw_stage *piece, void *scratch)
{
    vw_walk walk;
    vw_walk_begin(&walk, piece);
    vw_stage plane[3];
    vw_real_box from[3] = {0};
    vw_lookahead ahead[3];
    const int64_t *size = piece->target.view.size;
    vw_real *room = scratch;
    for (int c = 0; c < 3; c++) {
        plane[c] = *piece;
        plane[c].source.view.offset += c * piece->source.view.stride[VW_COMPONENT];
        plane[c].target.view.offset += c * piece->target.view.stride[VW_COMPONENT];
        if (!walk.all_outside)
            from[c] = vw_load_taps(&plane[c], walk.least, walk.greatest, room);
        room += (int64_t)from[c].plane * (from[c].last_cell[VW_Z] + CUBIC);
        ahead[c] = vw_lookahead_begin(&plane[c], &from[c], size[VW_Y] * size[VW_Z]);
    }
    for (int64_t z = 0; z < size[VW_Z]; z++) {
        for (int64_t y = 0; y < size[VW_Y]; y++) {
            vw_row row;
            const vw_span inside = vw_walk_to(&walk, y, z, &row);
            _Alignas(64) vw_real values[3][VW_RUN];
            const bool is_done =
                inside.from == inside.to || vw_sample_three_boxes(values, &row, from);
            for (int c = 0; c < 3; c++) {
                char *to = vw_row_of(&plane[c].target.view, y, z);
                vw_prefetch_step(&ahead[c]);
                row.piece = &plane[c];
                if (!is_done)
                    vw_sample_box(values[c], &row, &from[c]);
                vw_fill_around(&plane[c], to, inside);
                vw_store_row(&plane[c], to, inside, values[c] + inside.from);
            }
        }
    }
    return true;
}

/* For three or four interleaved channels, the box keeps a voxel's channels together, so they share
 * their weights and are summed as one vector of four. With three, the last lane goes unused. The
 * sums are in the order of boxed.c, and so give its results to the bit. */
static bool gathers_colours(const vw_stage *stage)
{
    const int *taps = stage->taps;
    const vw_window *window = stage->source.window;
    return vw_has_colours(&stage->target.view) &&
           stage->source.view.size[VW_COMPONENT] == stage->target.view.size[VW_COMPONENT] &&
           (taps[VW_X] == 2 || (taps[VW_X] == CUBIC && stage->source.is_finite)) &&
           taps[VW_Y] == taps[VW_X] && (taps[VW_Z] == taps[VW_X] || taps[VW_Z] == 1) &&
           !(window[VW_X].period | window[VW_Y].period | window[VW_Z].period);
}

/* Each plane's channels are loaded apart, after the box, and then interleaved into it. */
static void load_apart(vw_real *to, const vw_volume *from, const vw_real_box *box,
                       const int64_t size[3])
{
    const int64_t channels = from->view.size[VW_COMPONENT];
    const vw_box plane = {.size = {size[VW_X], size[VW_Y], 1, 1}};
    const vw_image_info info = {.type = VW_REAL_TYPE, .components = channels};
    vw_real *apart = to + size[VW_Z] * box->plane * channels;
    vw_view planes = vw_view_packed(apart, &plane, &info);
    planes.stride[VW_COMPONENT] = box->plane * (int64_t)sizeof *to;
    planes.stride[VW_Y] = box->pitch * (int64_t)sizeof *to;
    for (int64_t z = 0; z < size[VW_Z]; z++) {
        const int64_t first[3] = {box->first[VW_X], box->first[VW_Y], box->first[VW_Z] + z};
        vw_volume channel = *from;
        for (int64_t c = 0; c < channels; c++) {
            vw_load_box(apart + c * box->plane, box->pitch, &channel, first, plane.size);
            channel.view.offset += channel.view.stride[VW_COMPONENT];
        }
        const vw_view together = vw_view_packed(to + z * box->plane * channels, &plane, &info);
        vw_interleave(&together, &planes);
    }
}

/* The pitches of a box of colours count voxels, not values. */
static vw_real_box load_colours(const vw_walk *walk, vw_real *values)
{
    const vw_volume *source = &walk->piece->source;
    const int64_t channels = source->view.size[VW_COMPONENT];
    int64_t size[3];
    vw_real_box box = vw_box_around(walk->piece, walk->least, walk->greatest, size);
    box.values = values;
    if (vw_has_colours(&source->view))
        vw_load_interleaved(values, box.pitch * channels, source, box.first, size, channels);
    else
        load_apart(values, source, &box, size);
    return box;
}

VW_FN void blend_linear(vw_real *restrict to, const vw_stencils *at, const vw_real_box *from,
                        int64_t channels, int depth, bool careful)
{
    const int64_t pitch = from->pitch * channels, plane = from->plane * channels;
    for (int i = 0; i < VW_RUN; i++) {
        const vw_real *cell = from->values + at->cell[i] * channels;
        VW_KEEP_LOOP
        for (int c = 0; c < QUAD; c++) {
            vw_real corner[2][2][2];
            VW_UNROLL
            for (int k = 0; k < 4 * depth; k++)
                corner[k / 4][k / 2 % 2][k % 2] =
                    cell[k / 4 * plane + k / 2 % 2 * pitch + k % 2 * channels + c];
            to[i * channels + c] = vw_blend_corners(at, i, corner, depth, careful);
        }
    }
}

VW_FN void sample_linear_colors(vw_real *to, const vw_row *row, const vw_real_box *from,
                                int64_t channels, int depth)
{
    vw_stencils at;
    vw_place_square(&at, row, from, 2, depth);
    blend_linear(to, &at, from, channels, depth, false);
    if (!row->piece->source.is_finite && !vw_vectors_are_finite(to, VW_RUN * (int)channels))
        blend_linear(to, &at, from, channels, depth, true);
}

/* All the channels of the four taps along x are summed along y and z together. */
VW_FN void sample_cubic(vw_real *restrict to, const vw_row *row, const vw_real_box *from,
                        int64_t channels, int depth)
{
    enum { LANES = sizeof(vw_vector) / sizeof(vw_real), VECTORS = CUBIC * QUAD / LANES };
    const int64_t pitch = from->pitch * channels, plane = from->plane * channels;
    vw_stencils at;
    vw_place_square(&at, row, from, CUBIC, depth);
    vw_vector sums[VW_RUN][VECTORS];
    for (int i = 0; i < VW_RUN; i++) {
        VW_UNROLL
        for (int64_t v = 0; v < VECTORS; v++) {
            const vw_real *cell = from->values + at.cell[i] * channels + v * LANES;
            vw_vector sum = {0};
            VW_UNROLL
            for (int z = 0; z < depth; z++) {
                vw_vector in_plane = {0};
                VW_UNROLL
                for (int y = 0; y < CUBIC; y++)
                    vw_vector_add(&in_plane, at.weight[VW_Y][y][i], cell + z * plane + y * pitch);
                if (depth > 1)
                    vw_vector_add(&sum, at.weight[VW_Z][z][i], (const vw_real *)&in_plane);
                else
                    sum = in_plane;
            }
            sums[i][v] = sum;
        }
    }
    for (int i = 0; i < VW_RUN; i++) {
        VW_KEEP_LOOP
        for (int c = 0; c < QUAD; c++) {
            vw_real taps[CUBIC];
            VW_UNROLL
            for (int k = 0; k < CUBIC; k++)
                taps[k] = ((const vw_real *)sums[i])[k * channels + c];
            to[i * channels + c] = vw_blend_along(&at, VW_X, i, taps, CUBIC, false);
        }
    }
}

static void sample_colours(vw_real *to, const vw_row *row, const vw_real_box *from,
                           int64_t channels)
{
    const int *taps = row->piece->taps;
    if (taps[VW_Z] == CUBIC)
        sample_cubic(to, row, from, channels, CUBIC);
    else if (taps[VW_X] == CUBIC)
        sample_cubic(to, row, from, channels, 1);
    else if (taps[VW_Z] == 2)
        sample_linear_colors(to, row, from, channels, 2);
    else
        sample_linear_colors(to, row, from, channels, 1);
}

static bool run_colours(const vw_stage *piece, void *scratch)
{
    const vw_view *target = &piece->target.view;
    const int64_t channels = target->size[VW_COMPONENT];
    vw_walk walk;
    vw_walk_begin(&walk, piece);
    const vw_real_box from = walk.all_outside ? (vw_real_box){0} : load_colours(&walk, scratch);
    const int64_t planes = vw_has_colours(&piece->source.view) ? 1 : channels;
    vw_lookahead ahead[QUAD];
    ahead[0] = vw_lookahead_begin(piece, &from, target->size[VW_Y] * target->size[VW_Z]);
    for (int64_t c = 1; c < planes; c++) {
        ahead[c] = ahead[0];
        if (ahead[c].plane)
            ahead[c].plane += c * piece->source.view.stride[VW_COMPONENT];
    }
    const vw_stage flat = vw_with_flat_target(piece, channels);
    for (int64_t z = 0; z < target->size[VW_Z]; z++) {
        for (int64_t y = 0; y < target->size[VW_Y]; y++) {
            for (int64_t c = 0; c < planes; c++)
                vw_prefetch_step(&ahead[c]);
            vw_row row;
            const vw_span inside = vw_walk_to(&walk, y, z, &row);
            const vw_span span = {inside.from * channels, inside.to * channels};
            vw_fill_around(&flat, vw_row_of(target, y, z), span);
            if (span.from == span.to)
                continue;
            _Alignas(64) vw_real values[VW_RUN * QUAD];
            sample_colours(values, &row, &from, channels);
            vw_store_row(&flat, vw_row_of(target, y, z), span, values + span.from);
        }
    }
    return true;
}

static double box_values(const vw_stage *stage, const int64_t size[3])
{
    return (double)vw_box_row(stage, (int64_t)vw_stage_reach(stage, VW_X, size)) *
           vw_stage_reach(stage, VW_Y, size) * vw_stage_reach(stage, VW_Z, size);
}

/* Colours need room for their box, for one more plane of it, and for VW_PAD values. */
static double colour_values(const vw_stage *stage, const int64_t size[3])
{
    const double box = box_values(stage, size), plane = box / vw_stage_reach(stage, VW_Z, size);
    return (box + plane) * (double)stage->target.view.size[VW_COMPONENT] + VW_PAD;
}

typedef struct choice {
    vw_cpu_kernel kernel;
    double copied; /* for each value of the target */
} choice;

/* Chooses the shape of piece that copies least, or `best` if none copies less. */
static choice copying_least(const vw_stage *stage, vw_piece_fn *way, choice best)
{
    const int64_t *target = stage->target.view.size;
    for (int64_t height = 1; height <= VW_MAX_ROWS && height / 2 < target[VW_Y]; height *= 2) {
        for (int64_t depth = 1; depth <= 32 && depth / 2 < target[VW_Z]; depth *= 2) {
            const int64_t size[3] = {vw_min(VW_RUN, target[VW_X]), vw_min(height, target[VW_Y]),
                                     vw_min(depth, target[VW_Z])};
            const double values = box_values(stage, size);
            const double bytes = (way == run_colours        ? colour_values(stage, size)
                                  : way == run_three_planes ? 3 * values
                                                            : values) *
                                 sizeof(vw_real);
            const double copied = (values + PIECE_OVERHEAD) / (double)(size[0] * size[1] * size[2]);
            if (bytes <= BOX_BYTES && copied < best.copied)
                best = (choice){{way,
                                 {size[0], size[1], size[2]},
                                 .scratch_bytes = (int64_t)bytes,
                                 .all_components = way != run_boxed},
                                copied};
        }
    }
    return best;
}

/* When the job shrinks the image a lot, most of any box goes unused, and sampling directly is
 * quicker. Colours are quicker to sample together, but then only smaller boxes fit. */
vw_cpu_kernel vw_gather_kernel(const vw_stage *stage)
{
    const choice direct = {{run_direct, {VW_RUN, 16, 8}, .scratch_bytes = 0},
                           32 + 4 * stage->taps[VW_X] * stage->taps[VW_Y] * stage->taps[VW_Z]};
    if (stage->map.bits < VW_SINGLE_BITS)
        return direct.kernel;
    choice best = copying_least(stage, run_boxed, direct);
    best.copied += stage->taps[VW_X] == 2 ? 10 : 2; /* the gain of sharing, in values copied */
    if (gathers_colours(stage))
        return copying_least(stage, run_colours, best).kernel;
    return gathers_three_planes(stage) ? copying_least(stage, run_three_planes, best).kernel
                                       : best.kernel;
}
