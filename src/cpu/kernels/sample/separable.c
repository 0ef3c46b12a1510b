/* The separable engine: interpolates source rows along x, those along y into planes, and the planes
 * along z. The last few rows and planes wait in two rings, so each is made once for a piece.
 * Interleaved channels stay so, and widths then count values and not voxels. */
#include "cpu/kernels/common/load.h"
#include "cpu/kernels/common/simd.h"
#include "cpu/kernels/positions/walk.h"
#include "math/basis.h"

#include <stdlib.h>

enum { MAX_WIDTH = 512, MAX_HEIGHT = 64, MAX_DEPTH = 128 };

/* Dense rows, whose step is at most 2, are loaded whole, and their taps picked by shuffles. */
enum { MAX_DENSE_ROW = 2 * MAX_WIDTH + 2 * VW_LANES + 2 * VW_MAX_TAPS * VW_MOST_CHANNELS };

enum { MAX_SLOTS = 8, MOST_CHANNELS = MAX_WIDTH / 4 };

/* Slot `index mod slot_count` holds source row or plane `index`. */
typedef struct ring {
    vw_real *slots;
    int64_t slot_size;
    int slot_count;
    int64_t index[MAX_SLOTS];
} ring;

/* The taps of one row or plane that have a weight. */
typedef struct stencil {
    int64_t first;
    int taps;
    vw_real weight[VW_MAX_TAPS];
} stencil;

typedef struct engine {
    _Alignas(64) vw_real weight[VW_MAX_TAPS][MAX_WIDTH];
    vw_real picked[VW_MAX_TAPS][MAX_WIDTH];
    union {
        struct {
            vw_real row[MAX_DENSE_ROW];
            int lane[MAX_WIDTH];             /* a voxel's first tap, from its vector's start */
            int start[MAX_WIDTH / VW_LANES]; /* in `row` */
            int64_t first, count;            /* of the source's voxels that `row` holds */
            bool near;                       /* no lane reaches VW_LANES */
        } dense;
        struct {
            int64_t offset[VW_MAX_TAPS][MAX_WIDTH];
            bool is_border[VW_MAX_TAPS][MAX_WIDTH], any_border;
        } sparse;
    };
    bool is_dense;
    stencil along_y[MAX_HEIGHT];

    const vw_stage *piece;
    const vw_stage *flat; /* the piece, with its target's channels as one row */
    vw_span inside[3];
    int64_t channels, count; /* the values of a voxel, and of a row's inside */
    int64_t width;           /* of the inside, padded */
    ring rows, planes;
} engine;

static int64_t channels_of(const vw_stage *stage)
{
    return vw_interleaved_channels(stage, MOST_CHANNELS);
}

static int slots_for(int taps)
{
    return taps <= 2 ? taps : taps <= 4 ? 4 : MAX_SLOTS;
}

static void clear_ring(ring *cleared)
{
    for (int k = 0; k < MAX_SLOTS; k++)
        cleared->index[k] = INT64_MIN;
}

/* Returns whether the slot must be filled. */
static bool claim_slot(ring *from, int64_t index, vw_real **slot)
{
    const int64_t k = index & (from->slot_count - 1);
    const bool stale = from->index[k] != index;
    from->index[k] = index;
    *slot = from->slots + k * from->slot_size;
    return stale;
}

static stencil stencil_at(const vw_stage *piece, int axis, int64_t i)
{
    const int64_t position = vw_aligned_position(piece, axis, i);
    stencil made = {.first = vw_first_tap(position, piece->map.bits, piece->taps[axis]),
                    .taps = piece->taps[axis]};
    vw_basis_weights(vw_stage_basis(piece, axis), vw_fraction(position, piece->map.bits, made.taps),
                     made.taps, made.weight);
    while (made.weight[made.taps - 1] == 0)
        made.taps--;
    if (made.weight[0] == 0) /* an interpolating kernel, at a whole index */
        made = (stencil){made.first + 1, 1, {made.weight[1]}};
    return made;
}

/* Places count values along the source's row. Returns false if a vector's are too far apart. */
static bool index_dense(engine *e, const int64_t *place)
{
    const int64_t channels = e->channels;
    const int64_t first = vw_min(place[0], place[e->count - channels]);
    const int64_t last = vw_max(place[0], place[e->count - channels]);
    e->dense.first = first / channels;
    e->dense.count = (last - first) / channels + e->piece->taps[VW_X];
    int spread = 0;
    for (int64_t x = 0; x < e->width; x += VW_LANES) {
        int64_t start = place[x];
        for (int i = 0; i < VW_LANES; i++)
            start = vw_min(start, place[x + i]);
        e->dense.start[x / VW_LANES] = (int)(start - first);
        for (int i = 0; i < VW_LANES; i++)
            spread |= e->dense.lane[x + i] = (int)(place[x + i] - start);
    }
    e->dense.near = spread < VW_LANES;
    return spread < 2 * VW_LANES;
}

static void index_sparse(engine *e, const int64_t *first_tap)
{
    const vw_volume *source = &e->piece->source;
    e->sparse.any_border = false;
    for (int k = 0; k < e->piece->taps[VW_X]; k++) {
        for (int64_t x = 0, i = 0; i < e->width; x++) {
            const int64_t held = vw_locate(&source->window[VW_X], first_tap[x] + k);
            e->sparse.any_border |= held < 0;
            for (int64_t c = 0; c < e->channels && i < e->width; c++, i++) {
                e->sparse.offset[k][i] = vw_max(held, 0) * source->view.stride[VW_X] +
                                         c * source->view.stride[VW_COMPONENT];
                e->sparse.is_border[k][i] = held < 0;
            }
        }
    }
}

/* Those that the padded width covers. */
static int64_t voxels_of(const engine *e)
{
    return vw_ceil_div(e->width, e->channels);
}

/* Gives each channel its voxel's weights, and its own place. The padding repeats the last voxel. */
static void spread_to_channels(engine *e, int64_t *place, const int64_t *first_tap)
{
    for (int64_t x = voxels_of(e) - 1; x >= 0; x--) {
        for (int64_t c = vw_min(e->channels, e->width - x * e->channels) - 1; c >= 0; c--) {
            place[x * e->channels + c] = first_tap[x] * e->channels + c;
            for (int k = 0; k < e->piece->taps[VW_X]; k++)
                e->weight[k][x * e->channels + c] = e->weight[k][x];
        }
    }
}

/* As stencil_at for all of a row, in vectors. */
VW_FN void weigh_along_x(engine *e, int64_t *restrict first_tap, int taps)
{
    const vw_span inside = e->inside[VW_X];
    const int64_t width = vw_known_padded(voxels_of(e) + VW_PAD - 1);
    const int bits = e->piece->map.bits;
    const vw_basis basis = vw_stage_basis(e->piece, VW_X);
    int64_t position[MAX_WIDTH];
    for (int64_t x = 0; x < width; x++)
        position[x] = vw_aligned_position(e->piece, VW_X, vw_min(inside.from + x, inside.to - 1));
    for (int64_t x = 0; x < width; x++) {
        vw_real weight[VW_MAX_TAPS];
        vw_basis_weights(basis, vw_fraction(position[x], bits, taps), taps, weight);
        first_tap[x] = vw_first_tap(position[x], bits, taps);
        VW_UNROLL
        for (int k = 0; k < taps; k++)
            e->weight[k][x] = weight[k];
    }
}

static void make_tables(engine *e)
{
    const vw_stage *piece = e->piece;
    int64_t first_tap[MAX_WIDTH] = {0};
    VW_WITH_TAPS(piece->taps[VW_X], weigh_along_x, e, first_tap)
    const int64_t step = piece->map.step[VW_X][VW_X].head, two = (int64_t)2 << piece->map.bits;
    int64_t place[MAX_WIDTH];
    if (e->channels > 1)
        spread_to_channels(e, place, first_tap);
    e->is_dense = step >= -two && step <= two && e->channels <= VW_MOST_CHANNELS;
    for (int64_t x = 1; piece->source.window[VW_X].period && x < voxels_of(e); x++)
        e->is_dense &= (uint64_t)((first_tap[x] - first_tap[x - 1]) * (step < 0 ? -1 : 1)) <= 2;
    e->is_dense = e->is_dense && index_dense(e, e->channels > 1 ? place : first_tap);
    if (!e->is_dense)
        index_sparse(e, first_tap);
    for (int64_t y = e->inside[VW_Y].from; y < e->inside[VW_Y].to; y++)
        e->along_y[y] = stencil_at(piece, VW_Y, y);
}

/* `weight` has a row for each tap if `weights_vary`, and else one value for each. */
VW_FN void blend_of(vw_real *restrict to, const vw_real *const *rows, const vw_real *weight,
                    int64_t width, bool weights_vary, bool finite, int taps)
{
    for (int64_t x = 0; x < vw_known_padded(width); x++) {
        vw_real values[VW_MAX_TAPS], weights[VW_MAX_TAPS];
        VW_UNROLL
        for (int k = 0; k < taps; k++) {
            values[k] = rows[k][x]; /* NOLINT(clang-analyzer-core.NullDereference) */
            weights[k] = weights_vary ? weight[k * MAX_WIDTH + x] : weight[k];
        }
        to[x] =
            finite ? vw_blend(values, weights, taps) : vw_blend_carefully(values, weights, taps);
    }
}

/* No weight of a stencil is 0, so only a linear blend of infinities needs the careful form. */
static void blend_rows(const engine *e, vw_real *to, const vw_real *const *rows, const stencil *by)
{
    if (by->taps == 2 && !e->piece->source.is_finite)
        blend_of(to, rows, by->weight, e->width, false, false, 2);
    else
        VW_WITH_TAPS(by->taps, blend_of, to, rows, by->weight, e->width, false, true)
}

VW_FN void blend_picked(engine *e, vw_real *to, int taps)
{
    const vw_real *rows[VW_MAX_TAPS];
    for (int k = 0; k < taps; k++)
        rows[k] = e->picked[k];
    if (e->piece->source.is_finite)
        blend_of(to, rows, (const vw_real *)e->weight, e->width, true, true, taps);
    else
        blend_of(to, rows, (const vw_real *)e->weight, e->width, true, false, taps);
}

/* The taps of a vector of voxels never leave the registers. */
VW_FN void pick_and_blend(const engine *e, vw_real *restrict to, bool near, bool finite, int taps)
{
    for (int64_t x = 0, width = e->width, channels = e->channels; x < width; x += VW_LANES) {
        const vw_real *start = e->dense.row + e->dense.start[(uint64_t)x / VW_LANES];
        _Alignas(64) vw_real picked[VW_MAX_TAPS][VW_LANES];
        VW_UNROLL
        for (int k = 0; k < taps; k++)
            vw_pick(picked[k], start + k * channels, &e->dense.lane[x], near);
        VW_KEEP_LOOP
        for (int i = 0; i < VW_LANES; i++) {
            vw_real values[VW_MAX_TAPS] = {0}, weights[VW_MAX_TAPS] = {0};
            VW_UNROLL
            for (int k = 0; k < taps; k++) {
                values[k] = picked[k][i];
                weights[k] = e->weight[k][x + i];
            }
            to[x + i] = finite ? vw_blend(values, weights, taps)
                               : vw_blend_carefully(values, weights, taps);
        }
    }
}

VW_FN void blend_dense(const engine *e, vw_real *to, int taps)
{
    if (VW_SHUFFLES_BY_HAND && e->dense.near)
        pick_and_blend(e, to, true, true, taps);
    else
        pick_and_blend(e, to, false, true, taps);
    if (!e->piece->source.is_finite && !vw_vectors_are_finite(to, (int)e->width))
        pick_and_blend(e, to, false, false, taps);
}

static void load_tap(engine *e, int tap, const char *row)
{
    enum { WORTH_A_CALL = 8 };
    const vw_type type = e->piece->source.view.type;
    if (e->channels < WORTH_A_CALL) {
        vw_load_scattered(e->picked[tap], row, e->sparse.offset[tap], type, e->width);
        return;
    }
    for (int64_t i = 0; i < e->width; i += e->channels)
        vw_load_row(e->picked[tap] + i, row + e->sparse.offset[tap][i], vw_size_of(type), type,
                    vw_min(e->channels, e->width - i));
}

static void load_sparse(engine *e, int64_t y, int64_t z)
{
    const vw_volume *source = &e->piece->source;
    y = vw_locate(&source->window[VW_Y], y);
    z = vw_locate(&source->window[VW_Z], z);
    const bool all_border = y < 0 || z < 0;
    for (int k = 0; k < e->piece->taps[VW_X]; k++) {
        if (!all_border)
            load_tap(e, k, vw_row_of(&source->view, y, z));
        for (int64_t x = 0; (all_border || e->sparse.any_border) && x < e->width; x++)
            if (all_border || e->sparse.is_border[k][x])
                e->picked[k][x] = (vw_real)source->border;
    }
}

static void load_dense(engine *e, int64_t y, int64_t z)
{
    const vw_volume *source = &e->piece->source;
    if (e->piece->target.view.size[VW_Z] > 1)
        vw_prefetch_row(source, e->dense.first, y, z + 1, e->dense.count);
    else
        vw_prefetch_row(source, e->dense.first, y + VW_ROWS_AHEAD, z, e->dense.count);
    vw_load_interleaved(e->dense.row, 0, source, (int64_t[]){e->dense.first, y, z},
                        (int64_t[]){e->dense.count, 1, 1}, e->channels);
}

static void interpolate_row(engine *e, vw_real *to, int64_t y, int64_t z)
{
    if (e->is_dense) {
        load_dense(e, y, z);
        VW_WITH_TAPS(e->piece->taps[VW_X], blend_dense, e, to)
    } else {
        load_sparse(e, y, z);
        VW_WITH_TAPS(e->piece->taps[VW_X], blend_picked, e, to)
    }
}

static void interpolate_plane(engine *e, vw_real *to, int64_t z)
{
    clear_ring(&e->rows);
    for (int64_t y = e->inside[VW_Y].from; y < e->inside[VW_Y].to; y++) {
        const stencil *by = &e->along_y[y];
        vw_real *rows[VW_MAX_TAPS] = {0};
        for (int k = 0; k < by->taps; k++)
            if (claim_slot(&e->rows, by->first + k, &rows[k]))
                interpolate_row(e, rows[k], by->first + k, z);
        blend_rows(e, to + y * e->width, (const vw_real *const *)rows, by);
    }
}

VW_FN void prefetch_target(const vw_view *target, int64_t y, int64_t z)
{
    const int64_t stride = target->stride[VW_X];
    if (y < target->size[VW_Y] && stride > 0 && stride <= VW_CACHE_LINE / 4)
        vw_prefetch_bytes(vw_row_of(target, y, z), target->size[VW_X] * stride);
}

static void make_target_plane(engine *e, int64_t z)
{
    const stencil by = stencil_at(e->piece, VW_Z, z);
    vw_real *planes[VW_MAX_TAPS] = {0};
    for (int k = 0; k < by.taps; k++)
        if (claim_slot(&e->planes, by.first + k, &planes[k]))
            interpolate_plane(e, planes[k], by.first + k);
    for (int64_t y = e->inside[VW_Y].from; y < e->inside[VW_Y].to; y++) {
        const vw_real *rows[VW_MAX_TAPS] = {0};
        for (int k = 0; k < by.taps; k++)
            rows[k] = planes[k] + y * e->width;
        prefetch_target(&e->flat->target.view, y + 2, z);
        if (by.taps > 1)
            blend_rows(e, e->picked[0], rows, &by);
        vw_store_row(e->flat, vw_row_of(&e->piece->target.view, y, z), e->inside[VW_X],
                     by.taps > 1 ? e->picked[0] : rows[0]);
    }
}

static bool run(const vw_stage *piece, void *scratch)
{
    engine *e = scratch;
    const vw_view *target = &piece->target.view;
    e->piece = piece;
    for (int a = 0; a < 3; a++)
        e->inside[a] = vw_aligned_inside(piece, a);
    e->channels = channels_of(piece);
    const vw_stage flat = vw_with_flat_target(piece, e->channels);
    e->flat = &flat;
    e->count = (e->inside[VW_X].to - e->inside[VW_X].from) * e->channels;
    e->width = vw_round_up(e->count, VW_PAD);
    e->rows = (ring){.slots = (vw_real *)(e + 1),
                     .slot_size = e->width,
                     .slot_count = slots_for(piece->taps[VW_Y])};
    e->planes = (ring){.slots = e->rows.slots + MAX_SLOTS * e->width,
                       .slot_size = e->width * target->size[VW_Y],
                       .slot_count = slots_for(piece->taps[VW_Z])};
    clear_ring(&e->planes);
    if (e->width > 0)
        make_tables(e);
    e->inside[VW_X] =
        (vw_span){e->inside[VW_X].from * e->channels, e->inside[VW_X].to * e->channels};

    for (int64_t z = 0; z < target->size[VW_Z]; z++) {
        const bool crosses = e->width > 0 && vw_span_has(e->inside[VW_Z], z);
        if (crosses)
            make_target_plane(e, z);
        vw_aligned_fill_around(e->flat, z, e->inside, crosses);
    }
    return true;
}

vw_cpu_kernel vw_separable_kernel(const vw_stage *stage)
{
    const int64_t *size = stage->target.view.size;
    const int64_t channels = channels_of(stage), multiple = channels > 1 ? 1 : 2 * VW_PAD;
    const int64_t voxels = vw_even_piece(size[VW_X], MAX_WIDTH / channels, multiple);
    const int64_t width = vw_round_up(voxels * channels, VW_PAD);
    const int64_t height = vw_even_piece(size[VW_Y], MAX_HEIGHT / (size[VW_Z] > 1 ? 2 : 1), 1);
    const int64_t ring_values = width * (MAX_SLOTS + slots_for(stage->taps[VW_Z]) * height);
    return (vw_cpu_kernel){run,
                           {voxels, height, vw_even_piece(size[VW_Z], MAX_DEPTH, 1)},
                           .scratch_bytes =
                               (int64_t)(sizeof(engine) + ring_values * sizeof(vw_real)),
                           .all_components = channels > 1,
                           .grain = {0, 4, 4}};
}
