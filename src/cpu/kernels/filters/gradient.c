/* The gradient, from a ring of three planes. */
#include "math/gradient.h"
#include "cpu/kernels/common/load.h"
#include "cpu/kernels/common/store.h"

enum { MAX_WIDTH = 512, MAX_HEIGHT = 32, MAX_DEPTH = 64, PITCH = MAX_WIDTH + 2 * VW_PAD };

typedef struct engine {
    _Alignas(64) vw_real planes[3][MAX_HEIGHT + 2][PITCH];
    vw_real results[4][MAX_WIDTH];
} engine;

/* Each of `planes` starts a row and a column before the first voxel. */
VW_FN void derive_row(vw_real (*restrict results)[MAX_WIDTH], const vw_real *const planes[3],
                      int64_t width, const vw_real given_turn[9], int stencil)
{
    const vw_real *restrict before = planes[0], *restrict own = planes[1],
                            *restrict after = planes[2];
    vw_real turn[9];
    __builtin_memcpy(turn, given_turn, sizeof turn);
    for (int64_t x = 0; x < vw_known_padded(width); x++) {
        vw_real around[VW_NEIGHBOURS], result[4];
        VW_UNROLL
        for (int k = 0; k < 9; k++) {
            around[k] = before[k / 3 * PITCH + k % 3 + x];
            around[9 + k] = own[k / 3 * PITCH + k % 3 + x];
            around[18 + k] = after[k / 3 * PITCH + k % 3 + x];
        }
        vw_gradient(around, stencil, turn, result);
        VW_UNROLL
        for (int i = 0; i < 4; i++)
            results[i][x] = result[i];
    }
}

static void store_results(const vw_stage *piece, const engine *e, char *row)
{
    const vw_gradient_plan *filter = piece->gradient;
    const vw_real *results[4] = {e->results[0], e->results[1], e->results[2]};
    results[filter->vector_length] = e->results[3];
    vw_store_components(piece, row, results, vw_gradient_length(filter));
}

static void derive_layer(const vw_stage *piece, engine *e)
{
    const vw_window *target = piece->target.window;
    const int64_t width = vw_round_up(target[VW_X].size, VW_PAD);
    const int reach = piece->taps[VW_Z] / 2; /* a flat image is its own neighbour */
    vw_real turn[9];
    for (int k = 0; k < 9; k++)
        turn[k] = (vw_real)piece->gradient->turn[k / 3][k % 3];
    for (int64_t z = -2 * reach; z < target[VW_Z].size; z++) {
        vw_load_box(&e->planes[(z + 2 * reach) % 3][0][0], PITCH, &piece->source,
                    (int64_t[]){target[VW_X].start - 1, target[VW_Y].start - 1,
                                target[VW_Z].start + z + reach},
                    (int64_t[]){width + 2, target[VW_Y].size + 2, 1});
        for (int64_t y = 0; z >= 0 && y < target[VW_Y].size; y++) {
            const vw_real *const planes[3] = {e->planes[z % 3][y], e->planes[(z + reach) % 3][y],
                                              e->planes[(z + 2 * reach) % 3][y]};
            vw_prefetch_row(&piece->source, target[VW_X].start, target[VW_Y].start + y,
                            target[VW_Z].start + z + reach + 1, width);
            switch (piece->gradient->stencil) {
            case VW_SOBEL: derive_row(e->results, planes, width, turn, VW_SOBEL); break;
            case VW_SOBEL121: derive_row(e->results, planes, width, turn, VW_SOBEL121); break;
            default: derive_row(e->results, planes, width, turn, VW_CENTRAL); break;
            }
            store_results(piece, e, vw_row_of(&piece->target.view, y, z));
        }
    }
}

static bool run(const vw_stage *piece, void *scratch)
{
    for (int64_t c = 0; c < piece->source.view.size[VW_COMPONENT]; c++) {
        const vw_stage layer = vw_stage_component(piece, c);
        derive_layer(&layer, scratch);
    }
    return true;
}

vw_cpu_kernel vw_gradient_kernel(const vw_stage *stage)
{
    const int64_t *size = stage->target.view.size;
    return (vw_cpu_kernel){run,
                           {vw_even_piece(size[VW_X], MAX_WIDTH, VW_PAD),
                            vw_even_piece(size[VW_Y], MAX_HEIGHT, 1),
                            vw_even_piece(size[VW_Z], MAX_DEPTH, 1)},
                           sizeof(engine),
                           .all_components = true,
                           .grain = {0, 4, 4}};
}
