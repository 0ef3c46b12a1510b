/* The class with the highest score. A piece has the separable engine make one class at a time, and
 * leaves out those whose voxels there are all below those of another. */
#include "cpu/kernels/keys.h"
#include "cpu/kernels/walk.h"
#include "math/score.h"
#include "plan/need.h"

enum { MAX_WIDTH = 256, PIECE_VOXELS = 1 << 15 };

typedef struct engine {
    _Alignas(64) vw_real scores[PIECE_VOXELS];
    vw_real best[PIECE_VOXELS], winners[PIECE_VOXELS];
} engine;

/* The stage that puts one class's scores into rows of reals. */
static vw_stage scoring(const vw_stage *piece, vw_real *scores)
{
    vw_stage made = *piece;
    vw_view *view = &made.target.view;
    made.kind = VW_STAGE_SAMPLE;
    made.outside = 0;
    made.clips = false;
    *view = (vw_view){scores, .type = VW_REAL_TYPE, .stride = {sizeof *scores}};
    for (int a = 0; a < 3; a++) {
        view->size[a] = piece->target.view.size[a];
        view->stride[a + 1] = view->stride[a] * view->size[a];
    }
    return made;
}

/* What memory holds of the piece's taps. Returns false if they are not one box there. */
static bool find_taps(const vw_stage *piece, vw_view *taps)
{
    *taps = piece->source.view;
    for (int a = 0; a < 3; a++) {
        const vw_window *window = &piece->source.window[a];
        const int64_t one = vw_aligned_position(piece, a, 0);
        const int64_t other = vw_aligned_position(piece, a, piece->target.view.size[a] - 1);
        const vw_range held =
            vw_range_to_hold(vw_taps_used(window, vw_min(one, other), vw_max(one, other),
                                          piece->map.bits, piece->taps[a]),
                             window, 0);
        const int64_t count = held.last - held.first + 1;
        if (count < 1 || !vw_window_holds(window, held.first, count))
            return false;
        vw_view_narrow(taps, a, held.first - window->start, count);
    }
    return true;
}

/* Bounds on what can be interpolated from one class's taps, after rounding. */
static vw_limits bounds_of(const vw_view *taps, vw_type score_type)
{
    vw_key least = ~(vw_key)0, greatest = 0;
    for (int64_t z = 0; z < taps->size[VW_Z]; z++)
        for (int64_t y = 0; y < taps->size[VW_Y]; y++)
            vw_widen_key_range(&least, &greatest, vw_row_of(taps, y, z), taps->stride[VW_X],
                               taps->type, taps->size[VW_X]);
    const vw_real low = vw_decode(vw_bits_of_key(least, taps->type), taps->type);
    const vw_real high = vw_decode(vw_bits_of_key(greatest, taps->type), taps->type);
    const vw_real error = VW_REAL(1e-5) * (VW_MATH(fabs)(low) + VW_MATH(fabs)(high));
    if (!vw_is_finite(error))
        return (vw_limits){-INFINITY, INFINITY};
    return (vw_limits){vw_rounded_score(low - error, score_type),
                       vw_rounded_score(high + error, score_type)};
}

VW_FN void compete_as(engine *e, int64_t count, vw_real label, vw_type score_type)
{
    for (int64_t i = 0; i < count; i++) {
        const vw_real score = vw_rounded_score(e->scores[i], score_type);
        const bool beats = vw_score_beats(score, e->best[i]);
        e->winners[i] = beats ? label : e->winners[i];
        e->best[i] = beats ? score : e->best[i];
    }
}

static void compete(engine *e, int64_t count, int64_t label, vw_type score_type)
{
    switch (score_type) {
    case VW_FLOAT16: compete_as(e, count, (vw_real)label, VW_FLOAT16); break;
    case VW_BFLOAT16: compete_as(e, count, (vw_real)label, VW_BFLOAT16); break;
    default: compete_as(e, count, (vw_real)label, 0); break;
    }
}

static void store_winners(const vw_stage *piece, const vw_real *winners)
{
    const int64_t *size = piece->target.view.size;
    const vw_span inside[3] = {vw_aligned_inside(piece, VW_X), vw_aligned_inside(piece, VW_Y),
                               vw_aligned_inside(piece, VW_Z)};
    for (int64_t z = 0; z < size[VW_Z]; z++) {
        for (int64_t y = 0; y < size[VW_Y]; y++, winners += size[VW_X])
            vw_store_row(piece, vw_row_of(&piece->target.view, y, z), (vw_span){0, size[VW_X]},
                         winners);
        vw_aligned_fill_around(piece, z, inside, vw_span_has(inside[VW_Z], z));
    }
}

static bool run(const vw_stage *piece, void *scratch)
{
    engine *e = scratch;
    const vw_view *source = &piece->source.view;
    const int64_t classes = source->size[VW_COMPONENT], *size = piece->target.view.size;
    const int64_t count = size[VW_X] * size[VW_Y] * size[VW_Z];
    double *ceilings = (double *)(e + 1), floor_of_winner = -INFINITY;
    vw_view taps;
    /* The keys of wider scores would not fit. */
    const bool bounded = vw_size_of(source->type) <= (int)sizeof(vw_key) && find_taps(piece, &taps);
    for (int64_t c = 0; bounded && c < classes; c++, taps.offset += taps.stride[VW_COMPONENT]) {
        const vw_limits bounds = bounds_of(&taps, piece->score_type);
        floor_of_winner = fmax(floor_of_winner, bounds.least);
        ceilings[c] = bounds.greatest;
    }

    for (int64_t i = 0; i < count; i++) {
        e->best[i] = -INFINITY;
        e->winners[i] = 0;
    }
    vw_stage one = scoring(piece, e->scores);
    const vw_cpu_kernel separable = vw_separable_kernel(&one);
    for (int64_t c = 0; c < classes; c++) {
        if (bounded && ceilings[c] < floor_of_winner)
            continue;
        one.source.view.offset = source->offset + c * source->stride[VW_COMPONENT];
        separable.run(&one, ceilings + vw_round_up(classes, VW_PAD));
        compete(e, count, c, piece->score_type);
    }
    store_winners(piece, e->winners);
    return true;
}

vw_cpu_kernel vw_argmax_kernel(const vw_stage *stage)
{
    const int64_t *size = stage->target.view.size;
    vw_cpu_kernel kernel = {run, .all_components = true};
    kernel.size[VW_X] = vw_even_piece(size[VW_X], MAX_WIDTH, 2 * VW_PAD);
    kernel.size[VW_Y] = vw_even_piece(size[VW_Y], 16, 1);
    kernel.size[VW_Z] = vw_even_piece(
        size[VW_Z], vw_min(PIECE_VOXELS / (kernel.size[VW_X] * kernel.size[VW_Y]), 16), 1);
    vw_stage largest = *stage;
    for (int a = 0; a < 3; a++)
        largest.target.view.size[a] = kernel.size[a];
    kernel.scratch_bytes =
        (int64_t)sizeof(engine) + vw_separable_kernel(&largest).scratch_bytes +
        vw_round_up(stage->source.view.size[VW_COMPONENT], VW_PAD) * (int64_t)sizeof(double);
    return kernel;
}
