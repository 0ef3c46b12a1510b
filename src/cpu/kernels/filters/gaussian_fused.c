/* A short Gaussian. Each source plane is summed along y and then x, and waits in a ring for the sum
 * along z. Taps beyond the image are summed as 0, and correct_edges accounts for them. */
#include "cpu/kernels/common/load.h"
#include "cpu/kernels/common/simd.h"
#include "cpu/kernels/common/store.h"
#include "math/blur.h"

enum { VECTOR = sizeof(vw_vector) / sizeof(vw_real), SUMS_IN_FLIGHT = 8 };
enum { MAX_WIDTH = 512, MAX_HEIGHT = 64, MAX_DEPTH = 256 };
enum { ROW = MAX_WIDTH + (VW_MAX_FUSED_TAPS * VW_MOST_CHANNELS / VW_PAD + 3) * VW_PAD };
enum { RING_BYTES = 384 << 10 };

typedef struct engine {
    _Alignas(64) vw_real sums[MAX_WIDTH];
    _Alignas(64) vw_real rows[2 * ROW]; /* two that are summed along y */
    vw_real on_voxels[3][MAX_WIDTH];    /* per axis, the weight of taps inside the image */
    vw_real weight[3][VW_MAX_FUSED_TAPS], total[3];
    vw_span uncut[3]; /* the voxels whose taps are all inside the image, or beyond no end of it */
    const vw_stage *piece;
    vw_stage flat; /* the piece, with its target's channels as one row */
    int64_t channels;
    int64_t width, pitch; /* of the target and of the loaded plane, in values, padded */
    vw_real *loaded, *ring;
} engine;

static int64_t pitch_of(const vw_stage *stage, int64_t width)
{
    /* An odd multiple of VW_PAD keeps the rows from sharing a few sets of the cache. */
    return vw_round_up(width + (stage->taps[VW_X] - 1) *
                                   vw_interleaved_channels(stage, VW_MOST_CHANNELS),
                       VW_PAD) |
           VW_PAD;
}

static int64_t plane_of(int64_t width, int64_t height)
{
    return width * height + VW_PAD;
}

/* Adds a row's vectors to the sums from `first` to `last`, each of which takes an earlier tap. */
VW_FN void add_row(vw_vector (*sum)[SUMS_IN_FLIGHT], int first, int last, const vw_real *row,
                   const vw_real *weight, int tap, int count)
{
#pragma GCC unroll 8
    for (int i = 0; i < count; i++) {
        vw_vector values;
        memcpy(&values, row + i * (int64_t)VECTOR, sizeof values);
#if defined(__AVX2__)
        if (last > first) /* GCC would load them for each sum */
            __asm__("" : "+v"(values));
#endif
        VW_UNROLL
        for (int j = first; j <= last; j++)
            vw_vector_add(&sum[j][i], weight[tap - j], (const vw_real *)&values);
    }
}

VW_FN void sum_vectors(vw_real *restrict to, const vw_real *const *rows, int64_t offset,
                       const vw_real *weight, int taps, int count, bool twice)
{
    vw_vector sum[2][SUMS_IN_FLIGHT] = {0};
    add_row(sum, 0, 0, rows[0] + offset, weight, 0, count);
    for (int k = 1; k < taps; k++)
        add_row(sum, 0, twice, rows[k] + offset, weight, k, count);
    if (twice)
        add_row(sum, 1, 1, rows[taps] + offset, weight, taps, count);
#pragma GCC unroll 8
    for (int64_t i = 0; i < count; i++) {
        memcpy(to + i * VECTOR, &sum[0][i], sizeof(vw_vector));
        if (twice)
            memcpy(to + ROW + i * VECTOR, &sum[1][i], sizeof(vw_vector));
    }
}

VW_FN void sum_along(vw_real *restrict to, const vw_real *const *rows, int64_t offset,
                     const vw_real *weight, int taps, int64_t width, bool twice)
{
    enum { STEP = SUMS_IN_FLIGHT * VECTOR, HAS_32_REGISTERS = VECTOR == 16 };
    int64_t x = 0;
    for (; (!twice || HAS_32_REGISTERS) && x + STEP <= width; x += STEP)
        sum_vectors(to + x, rows, offset + x, weight, taps, SUMS_IN_FLIGHT, twice);
    for (; x + STEP / 2 <= width; x += STEP / 2)
        sum_vectors(to + x, rows, offset + x, weight, taps, SUMS_IN_FLIGHT / 2, twice);
    for (; x < width; x += VW_PAD)
        sum_vectors(to + x, rows, offset + x, weight, taps, VW_PAD / VECTOR, twice);
}

/* Writes `width` values, rounded up to a multiple of VW_PAD. */
static void sum_rows(vw_real *restrict to, const vw_real *const *rows, int64_t offset,
                     const vw_real *weight, int taps, int64_t width)
{
    sum_along(to, rows, offset, weight, taps, width, false);
}

/* Also writes the sums of the rows from the second on, at `to + ROW`. The two share their loads. */
static void sum_rows_twice(vw_real *restrict to, const vw_real *const *rows, int64_t offset,
                           const vw_real *weight, int taps, int64_t width)
{
    sum_along(to, rows, offset, weight, taps, width, true);
}

static void weigh(engine *e, int axis)
{
    const vw_stage *piece = e->piece;
    const vw_window *target = &piece->target.window[axis];
    const int taps = piece->taps[axis];
    vw_real *weight = e->weight[axis], sum = 0;
    for (int k = 0; k < taps; k++)
        sum += weight[k] = vw_blur_weight(&piece->kernel[axis], taps, k);
    e->total[axis] = 0;
    for (int k = 0; k < taps; k++)
        e->total[axis] += weight[k] /= sum;
    vw_span *uncut = &e->uncut[axis];
    *uncut = (vw_span){target->size, target->size};
    for (int64_t i = 0; i < target->size; i++) {
        const int64_t first = vw_window_start(target->start + i, taps);
        const bool is_cut = vw_taps_on_voxels(&piece->source.window[axis], first, taps) < taps;
        e->on_voxels[axis][i] = is_cut ? 0 : e->total[axis];
        if (!is_cut)
            *uncut = (vw_span){vw_min(uncut->from, i), i + 1};
        for (int k = 0; is_cut && k < taps; k++)
            e->on_voxels[axis][i] +=
                vw_tap_is_on_voxel(&piece->source.window[axis], target->start + i, taps, k)
                    ? weight[k]
                    : 0;
    }
}

VW_FN void correct_channels(engine *e, vw_span span, int64_t y, int64_t z, int64_t channels)
{
    const vw_stage *piece = e->piece;
    const vw_kernel *kernel = piece->kernel;
    const vw_real of_y = e->on_voxels[VW_Y][y], of_z = e->on_voxels[VW_Z][z];
    const vw_real across =
        (kernel[VW_Y].crops ? of_y : e->total[VW_Y]) * (kernel[VW_Z].crops ? of_z : e->total[VW_Z]);
    const vw_real border = (vw_real)piece->source.border, total = e->total[VW_X];
    const bool crops = kernel[VW_X].crops;
    for (int64_t c = 0; c < channels; c++) {
        for (int64_t x = span.from; x < span.to; x++) {
            const vw_real of_x = e->on_voxels[VW_X][x], counted = (crops ? of_x : total) * across;
            vw_real *sum = &e->sums[x * channels + c];
            *sum = vw_with_constant(*sum, border, counted - of_x * (of_y * of_z)) / counted;
        }
    }
}

static void correct_edges(engine *e, vw_span span, int64_t y, int64_t z)
{
    if (e->channels == 1)
        correct_channels(e, span, y, z, 1);
    else
        correct_channels(e, span, y, z, e->channels);
}

static void store_sums(engine *e, int64_t y, int64_t z)
{
    const vw_stage *piece = e->piece;
    const int64_t width = piece->target.view.size[VW_X];
    const bool is_cut = !vw_span_has(e->uncut[VW_Y], y) || !vw_span_has(e->uncut[VW_Z], z);
    const vw_span uncut = is_cut ? (vw_span){0, 0} : e->uncut[VW_X];
    if (uncut.from > 0)
        correct_edges(e, (vw_span){0, uncut.from}, y, z);
    if (uncut.to < width)
        correct_edges(e, (vw_span){uncut.to, width}, y, z);
    vw_store_row(&e->flat, vw_row_of(&piece->target.view, y, z), (vw_span){0, width * e->channels},
                 e->sums);
}

/* Without a `plane` to wait in, the sums are complete, and go to the target. */
static void make_plane(engine *e, vw_real *plane, int64_t z)
{
    const vw_stage *piece = e->piece;
    const vw_window *target = piece->target.window;
    const int *taps = piece->taps;
    vw_volume source = piece->source;
    source.border = 0;
    const int64_t first[3] = {vw_window_start(target[VW_X].start, taps[VW_X]),
                              vw_window_start(target[VW_Y].start, taps[VW_Y]), z};
    const int64_t size[3] = {target[VW_X].size + taps[VW_X] - 1, target[VW_Y].size + taps[VW_Y] - 1,
                             1};
    vw_load_interleaved(e->loaded, e->pitch, &source, first, size, e->channels);
    const bool is_last = source.view.size[VW_Z] == 1; /* the next piece along x then follows */
    const vw_real *rows[VW_MAX_FUSED_TAPS + 1] = {e->loaded},
                                            *shifted[VW_MAX_FUSED_TAPS] = {e->rows};
    for (int k = 1; k <= taps[VW_Y]; k++)
        rows[k] = e->loaded + k * e->pitch;
    for (int k = 1; k < taps[VW_X]; k++)
        shifted[k] = e->rows + k * e->channels;
    for (int64_t y = 0; y < target[VW_Y].size; y++) {
        for (int64_t row = y; row < size[VW_Y]; row += target[VW_Y].size)
            vw_prefetch_row(&source, first[VW_X] + (is_last ? target[VW_X].size : 0),
                            first[VW_Y] + row, z + !is_last, size[VW_X]);
        const int64_t width = e->width + (taps[VW_X] - 1) * e->channels;
        if (y % 2 == 0 && y + 1 < target[VW_Y].size)
            sum_rows_twice(e->rows, rows, y * e->pitch, e->weight[VW_Y], taps[VW_Y], width);
        else if (y % 2 == 0)
            sum_rows(e->rows, rows, y * e->pitch, e->weight[VW_Y], taps[VW_Y], width);
        sum_rows(plane ? plane + y * e->width : e->sums, shifted, y % 2 * ROW, e->weight[VW_X],
                 taps[VW_X], e->width);
        if (!plane)
            store_sums(e, y, z - target[VW_Z].start);
    }
}

static bool run(const vw_stage *piece, void *scratch)
{
    const int64_t *size = piece->target.view.size;
    const int depth = piece->taps[VW_Z];
    engine *e = scratch;
    e->piece = piece;
    e->channels = vw_interleaved_channels(piece, VW_MOST_CHANNELS);
    e->flat = vw_with_flat_target(piece, e->channels);
    e->width = vw_round_up(size[VW_X] * e->channels, VW_PAD);
    e->pitch = pitch_of(piece, e->width);
    const int64_t plane = plane_of(e->width, size[VW_Y]);
    e->ring = (vw_real *)(e + 1);
    e->loaded = e->ring + depth * plane;
    /* Stale padding could hold denormals, which are slow to compute with. */
    const int64_t loaded = (size[VW_X] + piece->taps[VW_X] - 1) * e->channels;
    for (int64_t y = 0; y < size[VW_Y] + piece->taps[VW_Y] - 1; y++)
        memset(e->loaded + y * e->pitch + loaded, 0, (size_t)(e->pitch - loaded) * sizeof(vw_real));
    for (int a = 0; a < 3; a++)
        weigh(e, a);

    const int64_t first = vw_window_start(piece->target.window[VW_Z].start, depth);
    for (int64_t made = 0; made < size[VW_Z] + depth - 1; made++) {
        make_plane(e, depth > 1 ? e->ring + made % depth * plane : NULL, first + made);
        const int64_t z = made - (depth - 1);
        if (depth == 1 || z < 0)
            continue;
        const vw_real *planes[VW_MAX_FUSED_TAPS] = {e->ring};
        for (int k = 0; k < depth; k++)
            planes[k] = e->ring + (z + k) % depth * plane;
        for (int64_t y = 0; y < size[VW_Y]; y++) {
            sum_rows(e->sums, planes, y * e->width, e->weight[VW_Z], depth, e->width);
            store_sums(e, y, z);
        }
    }
    return true;
}

vw_cpu_kernel vw_gaussian_fused_kernel(const vw_stage *stage)
{
    const int64_t *size = stage->target.view.size, real = sizeof(vw_real);
    const int *taps = stage->taps;
    const int64_t channels = vw_interleaved_channels(stage, VW_MOST_CHANNELS),
                  most = taps[VW_Z] > 9 ? MAX_WIDTH / 2 : MAX_WIDTH;
    const int64_t voxels = vw_even_piece(size[VW_X], most / channels / VW_PAD * VW_PAD, VW_PAD),
                  width = voxels * channels;
    const int64_t height = vw_even_piece(
        size[VW_Y], vw_clamp(RING_BYTES / (taps[VW_Z] * width * real), 8, MAX_HEIGHT), 1);
    const int64_t values =
        taps[VW_Z] * plane_of(width, height) + pitch_of(stage, width) * (height + taps[VW_Y] - 1);
    return (vw_cpu_kernel){run,
                           {voxels, height, vw_even_piece(size[VW_Z], MAX_DEPTH, 1)},
                           .scratch_bytes = (int64_t)sizeof(engine) + values * real,
                           .all_components = channels > 1,
                           .grain = {0, 4, taps[VW_Z]}};
}
