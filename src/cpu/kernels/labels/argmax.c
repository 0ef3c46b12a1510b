/* The class with the highest score. A piece has the separable engine make one class at a time, the
 * most promising first, and stops when none of the rest can reach any voxel's best score. */
#include "cpu/kernels/common/keys.h"
#include "cpu/kernels/positions/walk.h"
#include "math/score.h"
#include "plan/need.h"

#include <stdlib.h>

enum { MAX_WIDTH = 128, PIECE_VOXELS = 1 << 15 };

typedef struct engine {
    _Alignas(64) vw_real scores[PIECE_VOXELS];
    vw_real best[PIECE_VOXELS], winners[PIECE_VOXELS];
} engine;

typedef struct candidate {
    double ceiling;
    int64_t label;
} candidate;

static int by_falling_ceiling(const void *one, const void *other)
{
    const candidate *a = one, *b = other;
    return a->ceiling != b->ceiling ? (a->ceiling < b->ceiling ? 1 : -1)
                                    : (int)(a->label - b->label);
}

/* The stage that puts one class's scores into rows of reals. */
static vw_stage scoring(const vw_stage *piece, vw_real *scores)
{
    vw_stage made = *piece;
    vw_view *view = &made.target.view;
    made.kind = VW_STAGE_SEPARABLE;
    made.outside = 0;
    made.clips = false;
    *view = (vw_view){scores, .type = VW_REAL_TYPE, .stride = {sizeof *scores}};
    for (int a = 0; a < 3; a++) {
        view->size[a] = piece->target.view.size[a];
        view->stride[a + 1] = view->stride[a] * view->size[a];
    }
    return made;
}

/* Narrows the source to the piece's taps. Returns false if they are not one box in memory. */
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

/* An upper bound on the rounded scores that can be interpolated from one class's taps. */
static double ceiling_of(const vw_view *taps, vw_type score_type)
{
    vw_key least = ~(vw_key)0, greatest = 0;
    for (int64_t z = 0; z < taps->size[VW_Z]; z++)
        for (int64_t y = 0; y < taps->size[VW_Y]; y++)
            vw_widen_key_range(&least, &greatest, vw_row_of(taps, y, z), taps->stride[VW_X],
                               taps->type, taps->size[VW_X]);
    const vw_real low = vw_decode(vw_bits_of_key(least, taps->type), taps->type);
    const vw_real high = vw_decode(vw_bits_of_key(greatest, taps->type), taps->type);
    const vw_real error = VW_REAL(1e-5) * (VW_MATH(fabs)(low) + VW_MATH(fabs)(high));
    return vw_is_finite(error) ? vw_rounded_score(high + error, score_type) : INFINITY;
}

VW_FN bool compete_as(engine *e, int64_t count, vw_real label, vw_real next_ceiling,
                      vw_type score_type)
{
    int in_reach = 0;
    for (int64_t i = 0; i < count; i++) {
        const vw_real score = vw_rounded_score(e->scores[i], score_type);
        const bool beats =
            vw_score_beats(score, e->best[i]) | ((score == e->best[i]) & (label < e->winners[i]));
        e->winners[i] = beats ? label : e->winners[i];
        e->best[i] = beats ? score : e->best[i];
        in_reach |= e->best[i] <= next_ceiling;
    }
    return in_reach;
}

/* Returns whether the next candidate could still win somewhere. */
static bool compete(engine *e, int64_t count, const candidate *own, vw_type score_type)
{
    const vw_real label = (vw_real)own->label, next = (vw_real)own[1].ceiling;
    switch (score_type) {
    case VW_FLOAT16: return compete_as(e, count, label, next, VW_FLOAT16);
    case VW_BFLOAT16: return compete_as(e, count, label, next, VW_BFLOAT16);
    default: return compete_as(e, count, label, next, 0);
    }
}

/* Lists the classes by falling ceiling, and then a sentinel. Any that may be NaN come first. */
static void list_candidates(const vw_stage *piece, candidate *list)
{
    const vw_view *source = &piece->source.view;
    const int64_t classes = source->size[VW_COMPONENT];
    vw_view taps = *source;
    /* The keys of wider scores would not fit. */
    const bool bounded = vw_size_of(source->type) <= (int)sizeof(vw_key) && find_taps(piece, &taps);
    for (int64_t c = 0; c < classes; c++, taps.offset += taps.stride[VW_COMPONENT])
        list[c] = (candidate){bounded ? ceiling_of(&taps, piece->sample.score_type) : INFINITY, c};
    qsort(list, (size_t)classes, sizeof *list, by_falling_ceiling);
    list[classes] = (candidate){NAN, 0};
}

static int64_t list_bytes(const vw_stage *stage)
{
    return vw_round_up(stage->source.view.size[VW_COMPONENT] + 1, VW_PAD) *
           (int64_t)sizeof(candidate);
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
    const int64_t *size = piece->target.view.size, count = size[VW_X] * size[VW_Y] * size[VW_Z];
    candidate *list = (candidate *)(e + 1);
    list_candidates(piece, list);
    for (int64_t i = 0; i < count; i++) {
        e->best[i] = -INFINITY;
        e->winners[i] = 0;
    }
    vw_stage one = scoring(piece, e->scores);
    const vw_cpu_kernel separable = vw_separable_kernel(&one);
    const candidate *next = list;
    do {
        one.source.view.offset = source->offset + next->label * source->stride[VW_COMPONENT];
        separable.run(&one, (char *)list + list_bytes(piece));
    } while (compete(e, count, next++, piece->sample.score_type));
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
        (int64_t)sizeof(engine) + vw_separable_kernel(&largest).scratch_bytes + list_bytes(stage);
    return kernel;
}
