/* The separable engine for general kernels. A piece is a band of BAND rows. Each source plane is
 * summed along y, and then turned so that the band's rows are the lanes of a vector: the sums along
 * x and z then need no gathering, whatever the step and however many the taps. */
#include "cpu/kernels/common/load.h"
#include "cpu/kernels/positions/walk.h"
#include "cpu/kernels/sample/weigh.h"

#include <string.h>

enum { BAND = 16, CHUNK = 256, MAX_WIDTH = 256, MAX_DEPTH = 128, RING_BYTES = 512 << 10 };

/* Where the parts of the scratch memory start, in bytes. */
typedef struct layout {
    int64_t stencils[3], loaded, columns, planes, end;
    int64_t slots; /* of the ring of planes: a power of two */
} layout;

typedef struct engine {
    const vw_stage *piece;
    vw_span inside[3];
    vw_range taps[2];  /* along x and y */
    int64_t width;     /* of the inside, padded */
    char *stencils[3]; /* of the inside, a run after another */
    vw_real *loaded;   /* [source row][CHUNK] */
    vw_real *columns;  /* [source column][BAND] */
    vw_real *planes;   /* [slot][column][BAND]; plane z is in slot z mod `slots` */
    int64_t slots;
    vw_range planes_held;
} engine;

/* The taps of one row, column or plane. Its weights lie VW_RUN apart. */
typedef struct stencil {
    int64_t first;
    int count;
    const vw_real *weight;
} stencil;

static layout lay_out(const vw_stage *stage, const int64_t size[3])
{
    layout at = {.slots = 1};
    for (int a = 0; a < 3; a++) {
        at.stencils[a] = at.end;
        at.end += vw_ceil_div(size[a], VW_RUN) * vw_stencils_bytes(stage->taps[a]);
    }
    while (at.slots < stage->taps[VW_Z])
        at.slots *= 2;
    const int64_t real = sizeof(vw_real);
    at.loaded = at.end;
    at.columns = at.loaded + (int64_t)vw_stage_reach(stage, VW_Y, size) * CHUNK * real;
    at.planes =
        at.columns + vw_round_up((int64_t)vw_stage_reach(stage, VW_X, size), BAND) * BAND * real;
    at.end = at.planes + at.slots * vw_round_up(size[VW_X], BAND) * BAND * real;
    return at;
}

/* `i` counts from the first voxel that is inside. */
static stencil stencil_of(const engine *e, int axis, int64_t i)
{
    const vw_axis_stencils *run =
        (const vw_axis_stencils *)(e->stencils[axis] +
                                   i / VW_RUN * vw_stencils_bytes(e->piece->taps[axis]));
    return (stencil){run->first[i % VW_RUN], run->count[i % VW_RUN], &run->weight[0][i % VW_RUN]};
}

static int64_t length_of(vw_span span)
{
    return span.to - span.from;
}

/* Computes the weights of the inside voxels along one axis, and returns the taps they reach. */
static vw_range weigh_axis(const engine *e, int axis)
{
    const vw_span inside = e->inside[axis];
    char *stencils = e->stencils[axis];
    for (int64_t first = inside.from; first < inside.to; first += VW_RUN) {
        int64_t position[VW_RUN];
        for (int i = 0; i < VW_RUN; i++)
            position[i] = vw_aligned_position(e->piece, axis, vw_min(first + i, inside.to - 1));
        vw_weigh((vw_axis_stencils *)stencils, e->piece, axis, position);
        stencils += vw_stencils_bytes(e->piece->taps[axis]);
    }
    const stencil a = stencil_of(e, axis, 0), b = stencil_of(e, axis, length_of(inside) - 1);
    return (vw_range){vw_min(a.first, b.first), vw_max(a.first + a.count, b.first + b.count) - 1};
}

/* Sums `length` values of each of a stencil's rows. Row `k` starts at (k & mask) * pitch. */
VW_FN void blend(vw_real *restrict to, const vw_real *rows, int64_t pitch, int64_t mask, stencil by,
                 int length)
{
    vw_real sum[4 * BAND];
    for (int i = 0; i < length; i++)
        sum[i] = 0;
    for (int k = 0; k < by.count; k++) {
        const vw_real weight = by.weight[k * VW_RUN], *row = rows + ((by.first + k) & mask) * pitch;
        if (weight == 0)
            continue;
        VW_KEEP_LOOP
        for (int i = 0; i < length; i++)
            sum[i] = vw_fma(weight, row[i], sum[i]);
    }
    memcpy(to, sum, length * sizeof *sum);
}

/* Four perfect shuffles transpose a square, and compilers know how to do those. */
VW_FN void transpose(vw_real *restrict to, vw_real *restrict square)
{
    enum { HALF = BAND * BAND / 2 };
    _Alignas(64) vw_real other[BAND * BAND];
    vw_real *const steps[] = {square, other, square, other, to};
    VW_UNROLL
    for (int step = 0; step < 4; step++) {
        for (int64_t i = 0; i < HALF; i++) {
            steps[step + 1][2 * i] = steps[step][i];
            steps[step + 1][2 * i + 1] = steps[step][HALF + i];
        }
    }
}

/* Makes the columns from `first` on, for one chunk of a source plane. */
static void sum_along_y(const engine *e, int64_t first, int64_t count, int64_t z)
{
    const int64_t rows = e->taps[VW_Y].last - e->taps[VW_Y].first + 1;
    vw_load_box(e->loaded, CHUNK, &e->piece->source,
                (int64_t[]){e->taps[VW_X].first + first, e->taps[VW_Y].first, z},
                (int64_t[]){count, rows, 1});
    for (int64_t y = 0; y < rows; y++) /* stale values could be denormals, which are slow */
        memset(e->loaded + y * CHUNK + count, 0,
               (size_t)(-count & (4 * BAND - 1)) * sizeof(vw_real));
    for (int64_t x = 0; x < count; x += 4 * BAND) {
        _Alignas(64) vw_real sums[4 * BAND], squares[4][BAND * BAND];
        for (int64_t y = 0; y < BAND; y++) {
            if (y == 0 || y < length_of(e->inside[VW_Y])) { /* a short band repeats its last row */
                stencil by = stencil_of(e, VW_Y, y);
                by.first -= e->taps[VW_Y].first;
                blend(sums, e->loaded + x, CHUNK, -1, by, 4 * BAND);
            }
            for (int64_t s = 0; s < 4; s++)
                memcpy(squares[s] + y * BAND, sums + s * BAND, BAND * sizeof *sums);
        }
        for (int64_t s = 0; s < 4 && x + s * BAND < count; s++)
            transpose(e->columns + (first + x + s * BAND) * BAND, squares[s]);
    }
}

static void make_plane(const engine *e, int64_t z)
{
    const int64_t columns = e->taps[VW_X].last - e->taps[VW_X].first + 1;
    for (int64_t first = 0; first < columns; first += CHUNK)
        sum_along_y(e, first, vw_min(CHUNK, columns - first), z);
    vw_real *plane = e->planes + (z & (e->slots - 1)) * e->width * BAND;
    for (int64_t x = 0; x < e->width; x++) {
        stencil by = stencil_of(e, VW_X, x);
        by.first -= e->taps[VW_X].first;
        blend(plane + x * BAND, e->columns, BAND, -1, by, BAND);
    }
}

static void make_target_plane(engine *e, int64_t z)
{
    const stencil by = stencil_of(e, VW_Z, z - e->inside[VW_Z].from);
    for (int64_t k = by.first; k < by.first + by.count; k++)
        if (k < e->planes_held.first || k > e->planes_held.last)
            make_plane(e, k);
    e->planes_held = (vw_range){by.first, by.first + by.count - 1};

    _Alignas(64) vw_real rows[BAND][MAX_WIDTH], square[BAND * BAND], turned[BAND * BAND];
    for (int64_t x = 0; x < e->width; x += BAND) {
        for (int64_t i = 0; i < BAND * BAND; i += 4 * BAND)
            blend(square + i, e->planes + x * BAND + i, e->width * BAND, e->slots - 1, by,
                  4 * BAND);
        transpose(turned, square);
        for (int64_t y = 0; y < BAND; y++)
            memcpy(&rows[y][x], turned + y * BAND, BAND * sizeof *turned);
    }
    for (int64_t y = e->inside[VW_Y].from; y < e->inside[VW_Y].to; y++)
        vw_store_row(e->piece, vw_row_of(&e->piece->target.view, y, z), e->inside[VW_X],
                     rows[y - e->inside[VW_Y].from]);
}

static bool run(const vw_stage *piece, void *scratch)
{
    const vw_view *target = &piece->target.view;
    const layout at = lay_out(piece, target->size);
    char *memory = scratch;
    engine e = {.piece = piece,
                .loaded = (vw_real *)(memory + at.loaded),
                .columns = (vw_real *)(memory + at.columns),
                .planes = (vw_real *)(memory + at.planes),
                .slots = at.slots,
                .planes_held = {0, -1}};
    bool any_inside = true;
    for (int a = 0; a < 3; a++) {
        e.stencils[a] = memory + at.stencils[a];
        e.inside[a] = vw_aligned_inside(piece, a);
        any_inside &= length_of(e.inside[a]) > 0;
    }
    if (any_inside) {
        e.width = vw_round_up(length_of(e.inside[VW_X]), BAND);
        e.taps[VW_X] = weigh_axis(&e, VW_X);
        e.taps[VW_Y] = weigh_axis(&e, VW_Y);
        weigh_axis(&e, VW_Z);
    }
    for (int64_t z = 0; z < target->size[VW_Z]; z++) {
        const bool crosses = any_inside && vw_span_has(e.inside[VW_Z], z);
        if (crosses)
            make_target_plane(&e, z);
        vw_aligned_fill_around(piece, z, e.inside, crosses);
    }
    return true;
}

vw_cpu_kernel vw_convolve_kernel(const vw_stage *stage)
{
    const int64_t *size = stage->target.view.size;
    const int64_t in_ring = RING_BYTES / (2 * BAND * (int64_t)sizeof(vw_real) * stage->taps[VW_Z]);
    const int64_t widest = vw_clamp(in_ring / BAND * BAND, BAND, MAX_WIDTH);
    vw_cpu_kernel kernel = {run,
                            {vw_min(vw_even_piece(size[VW_X], widest, BAND), size[VW_X]),
                             vw_min(size[VW_Y], BAND), vw_even_piece(size[VW_Z], MAX_DEPTH, 1)},
                            .all_layers = false};
    kernel.scratch_bytes = lay_out(stage, kernel.size).end;
    return kernel;
}
