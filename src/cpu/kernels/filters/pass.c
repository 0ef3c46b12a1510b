/* One pass of a long Gaussian. Lines lie side by side in the lanes of vectors, and several results
 * along them are summed at once, so that each value is loaded once for all of those. */
#include "cpu/kernels/common/load.h"
#include "cpu/kernels/common/simd.h"
#include "cpu/kernels/common/store.h"
#include "cpu/passes.h"

enum { STRIP = 16, MOST_STRIPS = 4 }; /* a strip is the lines that are summed together */
enum { VECTOR = sizeof(vw_vector) / sizeof(vw_real), VECTORS = STRIP / VECTOR };
enum { RESULTS = 12 / VECTORS }; /* whose sums fill the registers */

typedef vw_real strip_row[STRIP];

/* How a piece is cut into lines. Those of one long row follow each other, `apart` voxels apart. */
typedef struct lines {
    int along, across;
    int64_t count, length, apart;
    int64_t rows; /* of a strip: all its taps, and some zeros */
} lines;

/* Where the parts of the scratch memory start, in bytes. */
typedef struct layout {
    int64_t nodes, weights, shares, signs, end;
} layout;

typedef struct engine {
    const vw_stage *piece;
    const vw_line_filter *filter;
    lines lines;
    strip_row *values; /* [strip][row]; the results replace the first rows */
    strip_row *nodes;  /* [block][node] */
    vw_real *weight;   /* with RESULTS zeros on each side */
    vw_real *share;
    unsigned char (*signs)[STRIP]; /* of the values that are not finite; NaN has both */
} engine;

/* The axis that is neither along the lines nor across them. */
static int third_axis(const vw_stage *stage)
{
    return stage->pass_axis == VW_Z ? VW_Y : VW_Z;
}

static lines lines_of(const vw_stage *stage, const int64_t size[3])
{
    const int along = stage->pass_axis;
    lines made = {along, along == VW_X ? VW_Y : VW_X, .length = size[along]};
    made.count = size[made.across];
    if (along == VW_X && made.count == 1) {
        made.across = VW_X;
        made.apart = made.length = vw_ceil_div(size[VW_X], STRIP);
        made.count = vw_ceil_div(size[VW_X], made.apart);
    }
    made.rows = made.length + stage->sample.line_filter->taps - 1 + RESULTS;
    return made;
}

static layout lay_out(const lines *of, const vw_line_filter *filter)
{
    const int64_t row = sizeof(strip_row), real = sizeof(vw_real);
    layout at = {.nodes = vw_ceil_div(of->count, STRIP) * of->rows * row};
    at.weights = at.nodes + (filter->block ? of->rows / filter->block * filter->nodes * row : 0);
    at.shares = at.weights + (filter->taps + 2 * RESULTS) * real;
    at.signs = at.shares + real * filter->block * filter->nodes;
    at.end = at.signs + of->rows * STRIP;
    return at;
}

/* The lines that have an `i`th of so many values. */
static int64_t lines_with(const engine *e, int64_t i, int64_t values_beyond_target)
{
    const int64_t total = e->piece->target.view.size[e->lines.along] + values_beyond_target;
    return e->lines.apart ? vw_min(vw_ceil_div(total - i, e->lines.apart), e->lines.count)
                          : e->lines.count;
}

/* Loads `count` lines' values at one index of the extended source. `at` is the piece's place in the
 * source's memory along the other axes. */
static void load_across(vw_real *to, const engine *e, const char *at, int64_t index, int64_t count)
{
    const vw_volume *source = &e->piece->source;
    const vw_window *window = &source->window[e->lines.along];
    const int64_t *stride = source->view.stride, apart = e->lines.apart;
    const bool in_one_go = !apart || vw_window_holds(window, index, (count - 1) * apart + 1);
    const int64_t each = in_one_go ? count : 1;
    for (int64_t line = 0; line < count; line += each) {
        const int64_t held = vw_locate(window, index + line * apart);
        for (int64_t i = 0; held < 0 && i < each; i++)
            to[line + i] = (vw_real)source->border;
        if (held >= 0)
            vw_load_row(to + line, at + held * stride[e->lines.along],
                        stride[e->lines.across] * vw_max(apart, 1), source->view.type, each);
    }
}

static void load_strips(const engine *e, int64_t z)
{
    enum { ROWS_AHEAD = 8 };
    const vw_stage *piece = e->piece;
    const lines *of = &e->lines;
    const int taps = e->filter->taps;
    const vw_window *window = &piece->source.window[of->along];
    const int64_t *stride = piece->source.view.stride;
    int64_t held[3] = {0};
    for (int a = 0; a < 3; a++)
        if (a != of->along)
            held[a] = vw_locate(&piece->source.window[a],
                                piece->target.window[a].start + (a == third_axis(piece) ? z : 0));
    const char *at = vw_value_at(&piece->source.view, held);
    const int64_t first = vw_window_start(piece->target.window[of->along].start, taps);
    _Alignas(64) strip_row loaded[MOST_STRIPS] = {0};
    for (int64_t i = 0; i < of->rows; i++) {
        const int64_t index = first + i, ahead = index + ROWS_AHEAD - window->start;
        const bool repeats_edge = i && !of->apart && window->boundary == VW_CLAMP &&
                                  (index <= 0 || index >= window->length);
        if (of->along != VW_X && ahead >= 0 && ahead < window->size && stride[VW_X] > 0 &&
            stride[VW_X] <= VW_CACHE_LINE)
            vw_prefetch_bytes(at + ahead * stride[of->along], of->count * stride[VW_X]);
        if (i >= of->rows - RESULTS)
            memset(loaded, 0, sizeof loaded);
        else if (!repeats_edge)
            load_across(loaded[0], e, at, index, lines_with(e, i, taps - 1));
        for (int64_t s = 0; s * STRIP < of->count; s++)
            memcpy(e->values[s * of->rows + i], loaded[s], sizeof *loaded);
    }
}

/* ---- Values that are not finite -------------------------------------------------------------- */

/* A weight of 0 or below would spread them too far, so they are summed as 0 and put back later. */
static void take_out_non_finite(const engine *e, strip_row *values)
{
    for (int64_t i = 0; i < e->lines.rows; i++)
        for (int lane = 0; lane < STRIP; lane++) {
            const vw_real value = values[i][lane];
            e->signs[i][lane] = (value <= VW_REAL_MAX ? 0 : 1) + (value >= -VW_REAL_MAX ? 0 : 2);
            values[i][lane] = vw_is_finite(value) ? value : 0;
        }
}

static void put_back_non_finite(const engine *e, strip_row *results)
{
    const int taps = e->filter->taps;
    int rows_left[2][STRIP] = {0}; /* until the last of each sign leaves the window */
    for (int64_t i = 0; i < e->lines.length + taps - 1; i++) {
        for (int sign = 0; sign < 2; sign++)
            for (int lane = 0; lane < STRIP; lane++)
                rows_left[sign][lane] =
                    e->signs[i][lane] >> sign & 1 ? taps : rows_left[sign][lane] - 1;
        for (int lane = 0; i >= taps - 1 && lane < STRIP; lane++)
            results[i - (taps - 1)][lane] += (rows_left[0][lane] > 0 ? (vw_real)INFINITY : 0) -
                                             (rows_left[1][lane] > 0 ? (vw_real)INFINITY : 0);
    }
}

/* ---- Sums ------------------------------------------------------------------------------------ */

/* A node's sum is scaled down by this, so that it cannot overflow. */
#define NODE_SCALE VW_REAL(0x1p14)

static void share_among_nodes(const engine *e, strip_row *values)
{
    const int block = e->filter->block, count = e->filter->nodes;
    for (int64_t b = 0; b < e->lines.rows / block; b++)
        for (int n = 0; n < count; n += 2) {
            vw_vector sum[2][VECTORS] = {0};
            for (int i = 0; i < block; i++) {
                VW_UNROLL
                for (int k = 0; k < 2 * VECTORS; k++)
                    vw_vector_add(&sum[k / VECTORS][k % VECTORS],
                                  e->share[i * count + n + k / VECTORS],
                                  &values[b * block + i][k % VECTORS * (int64_t)VECTOR]);
            }
            memcpy(e->nodes + b * count + n, sum, sizeof sum);
        }
}

typedef vw_vector sums[RESULTS][VECTORS];

/* `weight` is the first result's for that row. */
VW_FN void add_row(sums to, const vw_real *row, const vw_real *weight)
{
    weight = vw_own_register(weight); /* GCC would keep the last row's weights, and spill sums */
    vw_vector values[VECTORS];
    VW_UNROLL
    for (int64_t v = 0; v < VECTORS; v++)
        memcpy(&values[v], row + v * VECTOR, sizeof *values);
    VW_UNROLL
    for (int k = 0; k < RESULTS * VECTORS; k++)
        vw_vector_add(&to[k / VECTORS][k % VECTORS], weight[-(k / VECTORS)],
                      (const vw_real *)&values[k % VECTORS]);
}

static void sum_strip(const engine *e, strip_row *values)
{
    const vw_line_filter *filter = e->filter;
    const int64_t block = filter->block;
    for (int64_t first = 0; first < e->lines.length; first += RESULTS) {
        const int64_t end = first + filter->taps + RESULTS - 1;
        /* The blocks that all these results' windows cover. */
        const int64_t from = block ? vw_ceil_div(first + RESULTS - 1, block) : 0,
                      to = block ? vw_max((first + filter->taps) / block, from) : 0;
        sums sum = {0};
        for (int64_t b = from; b < to; b++)
            for (int n = 0; n < filter->nodes; n++)
                add_row(sum, e->nodes[b * filter->nodes + n],
                        e->weight + (b * block + filter->node[n] - first));
        VW_UNROLL
        for (int k = 0; k < RESULTS * VECTORS; k++)
            sum[k / VECTORS][k % VECTORS] *= NODE_SCALE;
        const int64_t gap = from < to ? from * block : end;
        for (int64_t i = first; i < gap; i++)
            add_row(sum, values[i], e->weight + (i - first));
        for (int64_t i = gap + (to - from) * block; i < end; i++)
            add_row(sum, values[i], e->weight + (i - first));
        VW_UNROLL
        for (int k = 0; k < RESULTS * VECTORS; k++)
            memcpy(&values[first + k / VECTORS][k % VECTORS * (int64_t)VECTOR],
                   &sum[k / VECTORS][k % VECTORS], sizeof(vw_vector));
    }
}

/* The weight of the taps around a voxel that lie on the image. */
static vw_real weight_on_voxels(const engine *e, int64_t voxel)
{
    const int taps = e->filter->taps;
    const int64_t first = vw_window_start(voxel, taps),
                  length = e->piece->source.window[e->lines.along].length;
    return (vw_real)(e->filter->before[vw_min(length - first, taps)] -
                     e->filter->before[vw_max(-first, 0)]);
}

static void store_strips(const engine *e, int64_t z)
{
    const vw_stage *piece = e->piece;
    const lines *of = &e->lines;
    const vw_view *target = &piece->target.view;
    char *to = of->along == VW_Z ? vw_row_of(target, z, 0) : vw_row_of(target, 0, z);
    for (int64_t i = 0; i < of->length; i++, to += target->stride[of->along]) {
        _Alignas(64) vw_real results[MOST_STRIPS * STRIP];
        const int64_t count = lines_with(e, i, 0),
                      voxel = piece->target.window[of->along].start + i;
        for (int64_t s = 0; s * STRIP < count; s++)
            memcpy(results + s * STRIP, e->values[s * of->rows + i], sizeof(strip_row));
        const int64_t each = of->apart ? 1 : count;
        for (int64_t line = 0; piece->kernel[of->along].crops && line < count; line += each) {
            const vw_real weight = weight_on_voxels(e, voxel + line * of->apart);
            for (int64_t k = line; k < line + each; k++)
                results[k] /= weight;
        }
        vw_store_reals(to, target->stride[of->across] * vw_max(of->apart, 1), target->type,
                       piece->rounding, (vw_real)piece->tolerance, results, count);
    }
}

static bool run(const vw_stage *piece, void *scratch)
{
    const vw_line_filter *filter = piece->sample.line_filter;
    const int64_t *size = piece->target.view.size;
    engine e = {piece, filter, lines_of(piece, size), .values = scratch};
    const layout at = lay_out(&e.lines, filter);
    e.nodes = (strip_row *)((char *)scratch + at.nodes);
    e.weight = (vw_real *)((char *)scratch + at.weights) + RESULTS;
    e.share = (vw_real *)((char *)scratch + at.shares);
    e.signs = (void *)((char *)scratch + at.signs);
    for (int k = -RESULTS; k < filter->taps + RESULTS; k++)
        e.weight[k] = k >= 0 && k < filter->taps ? (vw_real)filter->weight[k] : 0;
    for (int k = 0; k < filter->block * filter->nodes; k++)
        e.share[k] = (vw_real)filter->share[k] / NODE_SCALE;

    for (int64_t z = 0; z < size[third_axis(piece)]; z++) {
        load_strips(&e, z);
        for (int64_t s = 0; s * STRIP < e.lines.count; s++) {
            strip_row *values = e.values + s * e.lines.rows;
            bool is_finite = true;
            for (int64_t i = 0; i < e.lines.rows; i += 1024)
                is_finite &=
                    vw_vectors_are_finite(values[i], (int)vw_min(e.lines.rows - i, 1024) * STRIP);
            if (!is_finite)
                take_out_non_finite(&e, values);
            if (filter->block)
                share_among_nodes(&e, values);
            sum_strip(&e, values);
            if (!is_finite)
                put_back_non_finite(&e, values);
        }
        store_strips(&e, z);
    }
    return true;
}

vw_cpu_kernel vw_pass_kernel(const vw_stage *stage)
{
    enum { LINE = 1024, ROWS_IN_CACHE = 2048, VOXELS = 1 << 16 };
    const vw_line_filter *filter = stage->sample.line_filter;
    const int64_t *size = stage->target.view.size, taps = filter->taps;
    const int along = stage->pass_axis, third = third_axis(stage);
    const int64_t length =
        filter->is_in_place ? size[along] : vw_even_piece(size[along], vw_max(LINE, 4 * taps), 1);
    vw_cpu_kernel kernel = {run, .size = {1, 1, 1}};
    kernel.size[along] = length;
    if (along != VW_X)
        kernel.size[VW_X] = length + taps > ROWS_IN_CACHE ? STRIP : MOST_STRIPS * STRIP;
    else if (size[VW_Y] >= STRIP / 2 || (size[VW_Y] > 1 && size[VW_X] < taps))
        kernel.size[VW_Y] = STRIP;
    else /* an odd distance spreads the lines over the cache */
        kernel.size[VW_X] = vw_min(size[VW_X], STRIP * (length | 1));
    kernel.size[third] =
        vw_ceil_div(VOXELS, kernel.size[VW_X] * kernel.size[VW_Y] * kernel.size[VW_Z]);
    kernel.grain[third] = 1;
    const lines cut = lines_of(stage, kernel.size);
    kernel.scratch_bytes = lay_out(&cut, filter).end;
    return kernel;
}
