/* Interpolates labels by a weighted vote among the taps, which are loaded as a box of keys. */
#include "math/vote.h"
#include "cpu/kernels/common/keys.h"
#include "cpu/kernels/common/simd.h"
#include "cpu/kernels/positions/placed.h"
#include "cpu/kernels/positions/walk.h"
#include "cpu/kernels/sample/rows.h"
#include "cpu/kernels/sample/weigh.h"

typedef struct engine {
    _Alignas(64) vw_key winners[VW_RUN];
    vw_run_stencils stencils;
    const vw_placed_run *run;
    vw_key *keys;
    bool unanimous; /* the box holds one label */
} engine;

/* `row` is NULL for a row beyond a constant boundary. */
static void load_row(vw_key *to, const char *row, const vw_volume *from, int64_t first,
                     int64_t count, vw_key border)
{
    const vw_window *window = &from->window[VW_X];
    for (int64_t x = 0, taken; x < count; x += taken) {
        const int64_t held = row ? vw_locate(window, first + x) : -1;
        const bool as_it_stands = held >= 0 && held == first + x - window->start;
        taken = as_it_stands ? vw_min(count - x, window->size - held) : 1;
        if (held < 0)
            to[x] = border;
        else
            vw_load_keys(to + x, row + held * from->view.stride[VW_X], from->view.stride[VW_X],
                         from->view.type, taken);
    }
}

static void load(void *self, const vw_stage *layer, const vw_tap_box *box)
{
    engine *e = self;
    const vw_volume *from = &layer->source;
    const vw_key border = vw_key_of((vw_key)layer->source.border_label, from->view.type);
    vw_key *to = e->keys;
    for (int64_t k = 0; k < box->size[VW_Z]; k++) {
        const int64_t z = vw_locate(&from->window[VW_Z], box->first[VW_Z] + k);
        for (int64_t j = 0; j < box->size[VW_Y]; j++, to += box->size[VW_X]) {
            const int64_t y = vw_locate(&from->window[VW_Y], box->first[VW_Y] + j);
            load_row(to, y < 0 || z < 0 ? NULL : vw_row_of(&from->view, y, z), from,
                     box->first[VW_X], box->size[VW_X], border);
        }
    }
    for (int i = 0; i < VW_PAD; i++)
        to[i] = to[-1];
    vw_key differences = 0;
    for (const vw_key *key = e->keys; key < to; key++)
        differences |= *key ^ e->keys[0];
    e->unanimous = !differences;
}

static void begin_run(void *self, const vw_placed_run *run)
{
    ((engine *)self)->run = run;
}

/* Finds each voxel's first tap in the box. Voxels outside the span get cell 0. */
static void find_cells(int *restrict cell, const engine *e, const vw_tap_box *box, vw_span span)
{
    vw_axis_stencils *const *along = e->stencils.along;
    const int64_t pitch = box->size[VW_X], plane = pitch * box->size[VW_Y];
    for (int i = 0; i < VW_RUN; i++) {
        const vw_u32 offset = (vw_u32)(along[VW_X]->first[i] - box->first[VW_X]) +
                              (vw_u32)(along[VW_Y]->first[i] - box->first[VW_Y]) * (vw_u32)pitch +
                              (vw_u32)(along[VW_Z]->first[i] - box->first[VW_Z]) * (vw_u32)plane;
        cell[i] = vw_span_has(span, i) ? (int)offset : 0;
    }
}

/* Votes among up to two taps an axis. Along y and z, an absent second tap rereads the first. */
VW_FN void vote_of_corners(vw_key *restrict to, const engine *e, const vw_tap_box *box,
                           vw_span span, const int *cell, int rule, bool has_missing)
{
    const vw_stage *piece = e->stencils.piece;
    const vw_key zero = vw_key_of(0, piece->source.view.type);
    const vw_key missing = (vw_key)piece->missing->nodata_bits;
    const vw_real min_weight = (vw_real)piece->missing->min_weight;
    const vw_axis_stencils *x = e->stencils.along[VW_X], *y = e->stencils.along[VW_Y],
                           *z = e->stencils.along[VW_Z];
    const int pitch = (int)box->size[VW_X], plane = pitch * (int)box->size[VW_Y];
    _Alignas(64) int down[VW_RUN], back[VW_RUN];
    for (int i = 0; i < VW_RUN; i++) {
        down[i] = (vw_span_has(span, i) & (y->count[i] > 1)) ? pitch : 0;
        back[i] = (vw_span_has(span, i) & (z->count[i] > 1)) ? plane : 0;
    }
    _Alignas(64) vw_key pairs[4][VW_RUN][2];
    for (int i = 0; i < VW_RUN; i++) {
        const vw_key *first = e->keys + vw_scalar_index(cell[i]);
        VW_UNROLL
        for (int k = 0; k < 4; k++)
            memcpy(pairs[k][i], first + (k & 1 ? down[i] : 0) + (k & 2 ? back[i] : 0),
                   sizeof **pairs);
    }
    for (int i = 0; i < VW_RUN; i++) {
        vw_key key[VW_MAX_BALLOTS];
        vw_real weight[VW_MAX_BALLOTS];
        VW_UNROLL
        for (int k = 0; k < VW_MAX_BALLOTS; k++) {
            key[k] = pairs[k >> 1][i][k & 1];
            weight[k] = x->weight[k & 1][i] * (y->weight[k >> 1 & 1][i] * z->weight[k >> 2][i]);
        }
        to[i] = has_missing
                    ? vw_vote_of_valid(key, weight, VW_MAX_BALLOTS, rule, missing, min_weight)
                    : vw_vote_of_few(key, weight, VW_MAX_BALLOTS, rule, zero);
    }
}

static void vote_by_rule(vw_key *restrict to, const engine *e, const vw_tap_box *box, vw_span span,
                         const int *cell)
{
    const int rule = e->stencils.piece->sample.label_rule;
    if (rule == VW_NEAREST_VALID)
        vote_of_corners(to, e, box, span, cell, VW_NEAREST_VALID, true);
    else if (e->stencils.piece->missing->applies)
        vote_of_corners(to, e, box, span, cell,
                        rule == VW_TIES_TO_NEAREST ? VW_TIES_TO_NEAREST : VW_TIES_TO_SMALLEST,
                        true);
    else if (rule == VW_TIES_TO_NEAREST)
        vote_of_corners(to, e, box, span, cell, VW_TIES_TO_NEAREST, false);
    else if (rule == VW_TIES_TO_SMALLEST)
        vote_of_corners(to, e, box, span, cell, VW_TIES_TO_SMALLEST, false);
    else
        vote_of_corners(to, e, box, span, cell, VW_HALF_OR_ZERO, false);
}

/* Sums the weight of one candidate. Keys beside the taps may become candidates, with weight 0. */
static bool count_candidate(vw_tally *tally, const engine *e, const vw_tap_box *box,
                            const vw_key *first, int64_t i)
{
    typedef vw_key keys __attribute__((vector_size(VW_TAP_GROUP * sizeof(vw_key))));
    const vw_axis_stencils *x = e->stencils.along[VW_X], *y = e->stencils.along[VW_Y],
                           *z = e->stencils.along[VW_Z];
    const int64_t pitch = box->size[VW_X], plane = pitch * box->size[VW_Y];
    const vw_key candidate = tally->candidate;
    keys to_next = ~(keys){0};
    vw_real total = 0;
    for (int tap = 0; tap < x->count[i]; tap += VW_TAP_GROUP) {
        vw_octet sum = {0};
        for (int k = 0; k < z->count[i]; k++) {
            const vw_key *row = first + tap + k * plane;
            vw_octet in_plane = {0};
            for (int j = 0; j < y->count[i]; j++, row += pitch) {
                keys found;
                memcpy(&found, row, sizeof found);
                const vw_octet weight = y->weight[j][i] - (vw_octet){0};
                in_plane += (vw_octet)((keys)weight & (keys)(found == candidate));
                const keys between = VW_KEYS_BETWEEN(candidate, found);
                for (int lane = 0; lane < VW_TAP_GROUP; lane++)
                    to_next[lane] = between[lane] < to_next[lane] ? between[lane] : to_next[lane];
            }
            sum += z->weight[k][i] * in_plane;
        }
        for (int lane = 0; lane < VW_TAP_GROUP; lane++)
            total += x->weight[tap + lane][i] * sum[lane];
    }
    vw_key least = to_next[0];
    for (int lane = 1; lane < VW_TAP_GROUP; lane++)
        least = to_next[lane] < least ? to_next[lane] : least;
    return vw_tally_count(tally, total, least);
}

static vw_key find_winner(const engine *e, const vw_tap_box *box, const vw_key *first, int64_t i)
{
    const vw_stage *piece = e->stencils.piece;
    int64_t nearest = 0;
    for (int a = VW_Z; a >= VW_X; a--)
        nearest = nearest * box->size[a] + vw_nearest(e->run->position[a][i], piece->map.bits) -
                  e->stencils.along[a]->first[i];
    vw_tally tally = vw_tally_open(first[nearest]);
    if (piece->missing->applies) {
        vw_tally of_missing = vw_tally_open((vw_key)piece->missing->nodata_bits);
        count_candidate(&of_missing, e, box, first, i);
        if (!vw_tally_leave_out(&tally, &of_missing, (vw_real)piece->missing->min_weight))
            return of_missing.first;
    }
    while (count_candidate(&tally, e, box, first, i))
        ;
    return vw_tally_winner(&tally, piece->sample.label_rule);
}

static void sample(void *self, const vw_tap_box *box, vw_span span)
{
    engine *e = self;
    const int *taps = e->stencils.piece->taps;
    if (e->unanimous) {
        for (int64_t i = span.from; i < span.to; i++)
            e->winners[i] = e->keys[0];
        return;
    }
    _Alignas(64) int cell[VW_RUN];
    vw_weigh_run(&e->stencils, e->run->position);
    find_cells(cell, e, box, span);
    if (taps[VW_X] > 2 || taps[VW_Y] > 2 || taps[VW_Z] > 2) {
        for (int64_t i = span.from; i < span.to; i++)
            e->winners[i] =
                e->run->outside >> i & 1 ? 0 : find_winner(e, box, e->keys + cell[i], i);
        return;
    }
    _Alignas(64) vw_key winners[VW_RUN];
    vote_by_rule(winners, e, box, span, cell);
    for (int i = 0; i < VW_RUN; i++)
        e->winners[i] = vw_span_has(span, i) ? winners[i] : e->winners[i];
}

static void end_run(void *self, const vw_stage *layer, char *row, int count)
{
    const engine *e = self;
    const vw_type type = layer->source.view.type;
    _Alignas(64) vw_key labels[VW_RUN];
    int64_t offsets[VW_RUN];
    for (int i = 0; i < VW_RUN; i++) {
        labels[i] = vw_bits_of_key(e->winners[i], type);
        offsets[i] = i * (int64_t)sizeof *labels; /* of its low bytes, which come first */
    }
    vw_pick_row(layer, row, (const char *)labels, offsets, (vw_span){0, count});
}

static bool run_piece(const vw_stage *piece, void *scratch)
{
    static const vw_box_reader reader = {load, begin_run, sample, end_run};
    const vw_placed placed = vw_place_piece(piece, scratch);
    engine e = {.stencils = vw_run_stencils_in(placed.spare, piece),
                .keys = (vw_key *)((char *)placed.spare + vw_run_stencils_bytes(piece))};
    vw_visit_boxes(&placed, &reader, &e);
    return true;
}

vw_cpu_kernel vw_vote_kernel(const vw_stage *stage)
{
    return vw_placed_kernel(stage, run_piece, vw_run_stencils_bytes(stage));
}
