/* Aligned maps in the plane, with any kernel. Each source row is summed along x straight from its
 * bytes, for all channels at once, and waits in a ring for the sums along y. */
#include "cpu/kernels/bytes/picks.h"
#include "cpu/kernels/bytes/rows.h"
#include "cpu/kernels/sample/weigh.h"

#include "cpu/kernels/common/load.h"

#include <stdlib.h>

enum { MAX_WIDTH = 512, MAX_HEIGHT = 256, MOST_TAPS = 32, BLOCK = 32 };

/* A vector of groups, each of up to four neighbouring values, or one wide group that fills it. A
 * group's first taps lie within VW_BYTES_IN_REACH of its `from`, and each later tap lies one voxel
 * on. */
typedef struct groups {
    vw_places place; /* of each first tap, after `from` */
    int from[VW_QUADS], to;
    unsigned filled; /* a bit for each lane that has a value */
} groups;

/* Where the parts of the scratch memory start, in bytes. */
typedef struct layout {
    int64_t groups, weights, ring, bytes, end;
    int64_t pitch, slots; /* of the ring; row y is in slot y mod `slots`, a power of two */
} layout;

typedef struct engine {
    const vw_stage *piece;
    layout at;
    vw_span inside[3];
    vw_axis_stencils *stencils;
    groups *groups;
    vw_picks *weight; /* [vector of groups][tap] */
    int64_t vector_count;
    bool has_wide_groups;
    vw_range columns; /* that `bytes` holds */
    uint8_t *bytes;
    vw_real *ring;
    int64_t row_in_slot[2 * MOST_TAPS];
} engine;

static layout lay_out(const vw_stage *stage, const int64_t size[3])
{
    const int *taps = stage->taps;
    const int64_t channels = stage->target.view.size[VW_COMPONENT],
                  vectors = size[VW_X] / VW_QUADS + 2;
    layout at = {.groups = vw_stencils_bytes((int)vw_max(taps[VW_X], taps[VW_Y])),
                 .pitch = vw_round_up(size[VW_X] * channels + VW_PICKS, BLOCK),
                 .slots = 1};
    while (at.slots < taps[VW_Y])
        at.slots *= 2;
    at.weights = vw_round_up(at.groups + vectors * (int64_t)sizeof(groups), VW_CACHE_LINE);
    at.ring =
        vw_round_up(at.weights + vectors * taps[VW_X] * (int64_t)sizeof(vw_picks), VW_CACHE_LINE);
    at.bytes = at.ring + (at.slots + 1) * at.pitch * (int64_t)sizeof(vw_real);
    at.end = at.bytes + ((int64_t)vw_stage_reach(stage, VW_X, size) + taps[VW_X]) * channels +
             VW_BYTES_IN_REACH;
    return at;
}

/* Weighs the inside voxels along an axis from `first` on. */
static void weigh_run(const engine *e, int axis, int64_t first)
{
    int64_t position[VW_RUN];
    for (int i = 0; i < VW_RUN; i++)
        position[i] =
            vw_aligned_position(e->piece, axis, vw_min(first + i, e->inside[axis].to - 1));
    vw_weigh(e->stencils, e->piece, axis, position);
}

/* A group ends when it is full, or before a voxel whose taps are out of its reach. */
static void make_groups(engine *e)
{
    const vw_span inside = e->inside[VW_X];
    const int channels = (int)e->piece->target.view.size[VW_COMPONENT], taps = e->piece->taps[VW_X];
    /* Up to this step, a wide group's reach holds as many voxels as a vector of narrow ones. */
    e->has_wide_groups = e->piece->map.step[VW_X][VW_X].head <=
                         (int64_t)(VW_BYTES_IN_REACH / VW_PICKS) << e->piece->map.bits;
    const int lanes = e->has_wide_groups ? VW_PICKS : 4, in_vector = VW_PICKS / lanes;
    int lane = lanes, from = 0, group = in_vector - 1;
    groups *vector = e->groups;
    vw_picks *weight = e->weight;
    for (int x = 0; x < inside.to - inside.from; x++) {
        if (x % VW_RUN == 0)
            weigh_run(e, VW_X, inside.from + x);
        const int64_t first = e->stencils->first[x % VW_RUN];
        e->columns = (vw_range){x ? e->columns.first : first, first + taps - 1};
        const int start = (int)(first - e->columns.first) * channels;
        for (int c = 0; c < channels; c++, lane++) {
            const bool is_new =
                lane == lanes || start + (c ? c : channels - 1) - from >= VW_BYTES_IN_REACH;
            if (is_new && ++group == in_vector) {
                group = 0;
                vector = &e->groups[e->vector_count];
                weight = e->weight + e->vector_count++ * taps;
                *vector = (groups){.to = x * channels + c};
                memset(weight, 0, (size_t)taps * sizeof *weight);
            }
            if (is_new) {
                lane = 0;
                vector->from[group] = from = start;
            }
            vector->filled |= 1u << (group * 4 + lane);
            vector->place[group * 4 + lane] = vw_place_of_byte(start + c - from);
            for (int k = 0; k < taps; k++)
                weight[k][group * 4 + lane] = e->stencils->weight[k][x % VW_RUN];
        }
    }
}

/* A vector stores all its lanes, of which the next overwrites those that it did not have. */
VW_FN void sum_groups(vw_real *restrict to, const engine *e, const uint8_t *bytes, int taps,
                      bool are_wide)
{
    const int64_t channels = e->piece->target.view.size[VW_COMPONENT];
    const vw_picks *weight = e->weight;
    for (const groups *vector = e->groups, *end = vector + e->vector_count; vector < end;
         vector++, weight += taps) {
        const uint8_t *from[VW_QUADS];
        VW_UNROLL
        for (int q = 0; q < VW_QUADS; q++)
            from[q] = bytes + vector->from[q];
        vw_picks sum = {0};
        for (int k = 0; k < taps; k++) {
            vw_add_picks(&sum, &weight[k], from, &vector->place, are_wide);
            VW_UNROLL
            for (int q = 0; q < VW_QUADS; q++)
                from[q] += channels;
        }
        if (are_wide)
            *(vw_picks *)(to + vector->to) = sum;
        else
            vw_store_picks(to + vector->to, &sum, vector->filled);
    }
}

VW_FN void sum_along_x(vw_real *restrict to, const engine *e, const uint8_t *bytes, int taps)
{
    if (e->has_wide_groups)
        sum_groups(to, e, bytes, taps, true);
    else
        sum_groups(to, e, bytes, taps, false);
}

/* `next` is the row that will be summed after this one. */
static const vw_real *summed_row(engine *e, int64_t y, int64_t next, int64_t z)
{
    const int64_t slot = y & (e->at.slots - 1);
    vw_real *row = e->ring + slot * e->at.pitch;
    if (e->row_in_slot[slot] == y)
        return row;
    e->row_in_slot[slot] = y;
    const int64_t count = e->columns.last - e->columns.first + 1;
    const uint8_t *bytes = vw_byte_row(
        e->bytes, &e->piece->source, (int64_t[]){e->columns.first, y, z}, count, VW_BYTES_IN_REACH);
    vw_prefetch_row(&e->piece->source, e->columns.first, next, z, count);
    switch (e->piece->taps[VW_X]) {
    case 1: sum_along_x(row, e, bytes, 1); break;
    case 2: sum_along_x(row, e, bytes, 2); break;
    case 4: sum_along_x(row, e, bytes, 4); break;
    default: sum_along_x(row, e, bytes, e->piece->taps[VW_X]);
    }
    return row;
}

VW_FN void sum_block(vw_real to[BLOCK], const vw_real *const *rows, const vw_real *weight,
                     int64_t x, vw_real start, int taps)
{
    enum { VECTOR = sizeof(vw_vector) / sizeof(vw_real), VECTORS = BLOCK / VECTOR };
    vw_vector sum[VECTORS];
    VW_UNROLL
    for (int v = 0; v < VECTORS; v++)
        sum[v] = (vw_vector){0} + start;
    for (int k = 0; k < taps; k++) {
        VW_UNROLL
        for (int64_t v = 0; v < VECTORS; v++)
            vw_vector_add(&sum[v], weight[k], rows[k] + x + v * VECTOR);
    }
    VW_UNROLL
    for (int64_t v = 0; v < VECTORS; v++)
        memcpy(to + v * VECTOR, &sum[v], sizeof *sum);
}

/* Bytes that are rounded to the nearest go straight from the registers to the target. */
VW_FN void sum_along_y(const engine *e, const vw_stage *flat, char *row, vw_span span,
                       const vw_real *const *rows, const vw_real *weight, int taps)
{
    const int64_t count = span.to - span.from;
    const bool packs = flat->target.view.type == VW_UINT8 && flat->rounding != VW_ROUND_TRUNCATE &&
                       !flat->clips && count >= BLOCK;
    vw_real *sums = e->ring + e->at.slots * e->at.pitch;
    if (!packs) {
        for (int64_t x = 0; x < count; x += BLOCK)
            sum_block(sums + x, rows, weight, x, 0, taps);
        vw_store_row(flat, row, span, sums);
        return;
    }
    for (int64_t x = 0; x < count; x += BLOCK) {
        const int64_t at = vw_min(x, count - BLOCK);
        _Alignas(64) vw_real raised[BLOCK];
        sum_block(raised, rows, weight, at, VW_REAL(0.5), taps);
        __builtin_prefetch(row + span.from + at + flat->target.view.stride[VW_Y], 1);
        vw_saturate_32(row + span.from + at, raised, VW_UINT8);
    }
}

/* `flat` is the piece with its target's channels as one row, of which `span` is inside. */
static void make_plane(engine *e, const vw_stage *flat, vw_span span, int64_t z)
{
    const int64_t plane = vw_nearest(vw_aligned_position(e->piece, VW_Z, z), e->piece->map.bits);
    const vw_span inside = e->inside[VW_Y];
    for (int64_t slot = 0; slot < e->at.slots; slot++)
        e->row_in_slot[slot] = INT64_MIN;
    const vw_real *rows[MOST_TAPS] = {0};
    vw_real weight[MOST_TAPS] = {0};
    for (int64_t y = inside.from; y < inside.to; y++) {
        const int64_t i = (y - inside.from) % VW_RUN;
        if (i == 0)
            weigh_run(e, VW_Y, y);
        const int taps = e->stencils->count[i];
        const int64_t first = e->stencils->first[i];
        const int64_t after = vw_max(first + taps, e->stencils->first[vw_min(i + 1, VW_RUN - 1)]);
        for (int k = 0; k < taps; k++) {
            rows[k] = summed_row(e, first + k, k + 1 < taps ? first + k + 1 : after, plane);
            weight[k] = e->stencils->weight[k][i];
        }
        char *row = vw_row_of(&flat->target.view, y, z);
        switch (taps) {
        case 1: sum_along_y(e, flat, row, span, rows, weight, 1); break;
        case 2: sum_along_y(e, flat, row, span, rows, weight, 2); break;
        case 4: sum_along_y(e, flat, row, span, rows, weight, 4); break;
        default: sum_along_y(e, flat, row, span, rows, weight, taps);
        }
    }
}

static bool run(const vw_stage *piece, void *scratch)
{
    const int64_t *size = piece->target.view.size;
    const layout at = lay_out(piece, size);
    char *memory = scratch;
    engine e = {piece,
                at,
                .stencils = scratch,
                .groups = (groups *)(memory + at.groups),
                .weight = (void *)(memory + at.weights),
                .bytes = (uint8_t *)(memory + at.bytes),
                .ring = (vw_real *)(memory + at.ring)};
    for (int a = 0; a < 3; a++)
        e.inside[a] = vw_aligned_inside(piece, a);
    memset(e.ring, 0, (size_t)(at.end - at.ring)); /* stale padding could hold slow denormals */
    make_groups(&e);
    const vw_stage flat = vw_with_flat_target(piece, size[VW_COMPONENT]);
    const vw_span inside[3] = {
        {e.inside[VW_X].from * size[VW_COMPONENT], e.inside[VW_X].to * size[VW_COMPONENT]},
        e.inside[VW_Y]};
    for (int64_t z = 0; z < size[VW_Z]; z++) {
        const bool crosses = e.vector_count && vw_span_has(e.inside[VW_Z], z);
        if (crosses)
            make_plane(&e, &flat, inside[VW_X], z);
        vw_aligned_fill_around(&flat, z, inside, crosses);
    }
    return true;
}

/* Rows must run forwards, and not skip so much that copying them is wasted. The kernels for reals
 * are quicker at one dense channel, and that for nearest where it can repeat rows. */
static bool serves(const vw_stage *stage)
{
    enum { LONGEST_STEP = 32 };
    const int64_t step = stage->map.step[VW_X][VW_X].head, one = (int64_t)1 << stage->map.bits;
    const bool gains = stage->kind == VW_STAGE_CONVOLVE || step / 2 > one ||
                       stage->target.view.size[VW_COMPONENT] > 1;
    const bool repeats_rows =
        stage->kind == VW_STAGE_NEAREST && llabs(stage->map.step[VW_Y][VW_Y].head) < one / 4 * 3;
    bool does = gains && !repeats_rows && VW_PICKS_BYTES && vw_reads_byte_rows(stage) &&
                stage->sample.axis_aligned && stage->taps[VW_Z] == 1 && step > 0 &&
                step / LONGEST_STEP <= one;
    for (int a = 0; a < 3; a++) {
        const vw_window *window = &stage->source.window[a];
        does &= stage->taps[a] <= MOST_TAPS && window->boundary != VW_CONSTANT && !window->period;
    }
    return does;
}

vw_cpu_kernel vw_byte_resizing_kernel(const vw_stage *stage)
{
    if (!serves(stage))
        return (vw_cpu_kernel){0};
    const int64_t *size = stage->target.view.size;
    const int64_t width =
        vw_even_piece(size[VW_X], stage->taps[VW_X] > 4 ? MAX_WIDTH / 4 : MAX_WIDTH, 1);
    vw_cpu_kernel kernel = {run,
                            {width, vw_even_piece(size[VW_Y], MAX_HEIGHT, 1), 4},
                            .all_components = true,
                            .grain = {0, 1, 1}};
    kernel.scratch_bytes = lay_out(stage, kernel.size).end;
    return kernel;
}
