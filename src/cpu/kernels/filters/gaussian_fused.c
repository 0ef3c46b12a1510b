/* A short Gaussian. Each source plane is summed along y and then x, and waits in a ring for the sum
 * along z. Taps beyond the image are summed as 0, and correct_edges accounts for them. */
#include "cpu/kernels/common/load.h"
#include "cpu/kernels/common/simd.h"
#include "cpu/kernels/common/store.h"
#include "math/blur.h"

enum { VECTOR = sizeof(vw_vector) / sizeof(vw_real), SUMS_IN_FLIGHT = 8 };
enum { MAX_WIDTH = 512, MAX_HEIGHT = 64, MAX_DEPTH = 256 };
enum { RING_BYTES = 384 << 10 };

typedef struct engine {
    _Alignas(64) vw_real row[MAX_WIDTH + VW_MAX_FUSED_TAPS + VW_PAD];
    vw_real on_voxels[3][MAX_WIDTH]; /* per axis, the weight of taps inside the image */
    vw_real weight[3][VW_MAX_FUSED_TAPS], total[3];
    const vw_stage *piece;
    int64_t width, pitch; /* of the target and of the loaded plane, padded */
    vw_real *loaded, *ring;
} engine;

static int64_t pitch_of(const vw_stage *stage, int64_t width)
{
    /* An odd multiple of VW_PAD keeps the rows from sharing a few sets of the cache. */
    return vw_round_up(width + stage->taps[VW_X] - 1, VW_PAD) | VW_PAD;
}

static int64_t plane_of(int64_t width, int64_t height)
{
    return width * height + VW_PAD;
}

VW_FN void sum_vectors(vw_real *restrict to, const vw_real *const *rows, int64_t offset,
                       const vw_real *weight, int taps, int count)
{
    vw_vector sum[SUMS_IN_FLIGHT] = {0};
    for (int k = 0; k < taps; k++) {
#pragma GCC unroll 8
        for (int i = 0; i < count; i++)
            vw_vector_add(&sum[i], weight[k], rows[k] + offset + i * (int64_t)VECTOR);
    }
#pragma GCC unroll 8
    for (int i = 0; i < count; i++)
        memcpy(to + i * (int64_t)VECTOR, &sum[i], sizeof *sum);
}

/* Writes `width` values, rounded up to a multiple of VW_PAD. */
static void sum_rows(vw_real *restrict to, const vw_real *const *rows, int64_t offset,
                     const vw_real *weight, int taps, int64_t width)
{
    enum { STEP = SUMS_IN_FLIGHT * VECTOR };
    int64_t x = 0;
    for (; x + STEP <= width; x += STEP)
        sum_vectors(to + x, rows, offset + x, weight, taps, SUMS_IN_FLIGHT);
    for (; x + STEP / 2 <= width; x += STEP / 2)
        sum_vectors(to + x, rows, offset + x, weight, taps, SUMS_IN_FLIGHT / 2);
    for (; x < width; x += VW_PAD)
        sum_vectors(to + x, rows, offset + x, weight, taps, VW_PAD / VECTOR);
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
    for (int64_t i = 0; i < target->size; i++) {
        const int64_t first = vw_window_start(target->start + i, taps);
        const bool is_cut = vw_taps_on_voxels(&piece->source.window[axis], first, taps) < taps;
        e->on_voxels[axis][i] = is_cut ? 0 : e->total[axis];
        for (int k = 0; is_cut && k < taps; k++)
            e->on_voxels[axis][i] +=
                vw_tap_is_on_voxel(&piece->source.window[axis], target->start + i, taps, k)
                    ? weight[k]
                    : 0;
    }
}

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
    vw_load_box(e->loaded, e->pitch, &source, first, size);
    const vw_real *rows[VW_MAX_FUSED_TAPS], *shifted[VW_MAX_FUSED_TAPS];
    for (int k = 0; k < taps[VW_Y]; k++)
        rows[k] = e->loaded + k * e->pitch;
    for (int k = 0; k < taps[VW_X]; k++)
        shifted[k] = e->row + k;
    for (int64_t y = 0; y < target[VW_Y].size; y++) {
        for (int64_t row = y; row < size[VW_Y]; row += target[VW_Y].size)
            vw_prefetch_row(&source, first[VW_X], first[VW_Y] + row, z + 1, size[VW_X]);
        sum_rows(e->row, rows, y * e->pitch, e->weight[VW_Y], taps[VW_Y],
                 e->width + taps[VW_X] - 1);
        sum_rows(plane + y * e->width, shifted, 0, e->weight[VW_X], taps[VW_X], e->width);
    }
}

static void correct_edges(engine *e, int64_t y, int64_t z)
{
    const vw_stage *piece = e->piece;
    const vw_kernel *kernel = piece->kernel;
    const vw_real of_y = e->on_voxels[VW_Y][y], of_z = e->on_voxels[VW_Z][z];
    const vw_real across =
        (kernel[VW_Y].crops ? of_y : e->total[VW_Y]) * (kernel[VW_Z].crops ? of_z : e->total[VW_Z]);
    const vw_real border = (vw_real)piece->source.border, total = e->total[VW_X];
    const bool crops = kernel[VW_X].crops;
    for (int64_t x = 0; x < piece->target.view.size[VW_X]; x++) {
        const vw_real of_x = e->on_voxels[VW_X][x], counted = (crops ? of_x : total) * across;
        e->row[x] = vw_with_constant(e->row[x], border, counted - of_x * (of_y * of_z)) / counted;
    }
}

static bool run(const vw_stage *piece, void *scratch)
{
    const int64_t *size = piece->target.view.size;
    const int depth = piece->taps[VW_Z];
    engine *e = scratch;
    e->piece = piece;
    e->width = vw_round_up(size[VW_X], VW_PAD);
    e->pitch = pitch_of(piece, e->width);
    const int64_t plane = plane_of(e->width, size[VW_Y]);
    e->ring = (vw_real *)(e + 1);
    e->loaded = e->ring + depth * plane;
    /* Stale padding could hold denormals, which are slow to compute with. */
    __builtin_memset(e->loaded, 0,
                     (size_t)(e->pitch * (size[VW_Y] + piece->taps[VW_Y] - 1)) * sizeof(vw_real));
    bool ends = false;
    for (int a = 0; a < 3; a++) {
        weigh(e, a);
        ends |= piece->source.window[a].boundary == VW_CONSTANT;
    }

    const int64_t first = vw_window_start(piece->target.window[VW_Z].start, depth);
    for (int64_t made = 0; made < size[VW_Z] + depth - 1; made++) {
        make_plane(e, e->ring + made % depth * plane, first + made);
        const int64_t z = made - (depth - 1);
        const vw_real *planes[VW_MAX_FUSED_TAPS];
        for (int k = 0; z >= 0 && k < depth; k++)
            planes[k] = e->ring + (z + k) % depth * plane;
        for (int64_t y = 0; z >= 0 && y < size[VW_Y]; y++) {
            sum_rows(e->row, planes, y * e->width, e->weight[VW_Z], depth, e->width);
            if (ends)
                correct_edges(e, y, z);
            vw_store_row(piece, vw_row_of(&piece->target.view, y, z), (vw_span){0, size[VW_X]},
                         e->row);
        }
    }
    return true;
}

vw_cpu_kernel vw_gaussian_fused_kernel(const vw_stage *stage)
{
    const int64_t *size = stage->target.view.size, real = sizeof(vw_real);
    const int *taps = stage->taps;
    const int64_t width = vw_even_piece(size[VW_X], taps[VW_Z] > 9 ? 256 : MAX_WIDTH, VW_PAD);
    const int64_t height = vw_even_piece(
        size[VW_Y], vw_clamp(RING_BYTES / (taps[VW_Z] * width * real), 8, MAX_HEIGHT), 1);
    const int64_t values =
        taps[VW_Z] * plane_of(width, height) + pitch_of(stage, width) * (height + taps[VW_Y] - 1);
    return (vw_cpu_kernel){run,
                           {width, height, vw_even_piece(size[VW_Z], MAX_DEPTH, 1)},
                           .scratch_bytes = (int64_t)sizeof(engine) + values * real,
                           .grain = {0, 4, taps[VW_Z]}};
}
