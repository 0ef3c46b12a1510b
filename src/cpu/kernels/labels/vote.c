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

/* Under an oblique map a box is mostly unused, and most voxels lie within one region. So these
 * functions compare each voxel's corners in the source, and collect the few that need a vote. */

typedef struct disputed_voxels {
    vw_placed_run run; /* only its positions and its count */
    char *target[VW_RUN];
} disputed_voxels;

/* Loads a voxel's taps as a box of two along each axis. */
VW_FN void load_corners(vw_key *to, const engine *e, int i, int size)
{
    const vw_volume *from = &e->stencils.piece->source;
    int64_t held[3][2];
    for (int a = 0; a < 3; a++) {
        const vw_axis_stencils *along = e->stencils.along[a];
        held[a][0] = vw_locate(&from->window[a], along->first[i]);
        held[a][1] = vw_locate(&from->window[a], along->first[i] + (along->count[i] > 1));
    }
    const int64_t *stride = from->view.stride;
    VW_UNROLL
    for (int k = 0; k < VW_MAX_BALLOTS; k++) {
        const int64_t x = held[VW_X][k & 1], y = held[VW_Y][k >> 1 & 1], z = held[VW_Z][k >> 2];
        const int64_t offset = x * size + y * stride[VW_Y] + z * stride[VW_Z];
        to[k] = (vw_key)((x | y | z) < 0 ? from->border_label
                                         : vw_get_bits(vw_view_data(&from->view) + offset, size));
    }
}

VW_FN void settle_of(engine *e, disputed_voxels *disputed, int size)
{
    vw_placed_run *run = &disputed->run;
    const vw_stage *piece = e->stencils.piece;
    const vw_type type = piece->source.view.type;
    for (int a = 0; a < 3; a++) {
        for (int i = 0; i < VW_RUN; i++)
            run->position[a][i] = vw_snapped(run->position[a][i], piece->map.bits);
        vw_weigh(e->stencils.along[a], piece, a, run->position[a]);
    }
    _Alignas(64) int cell[VW_RUN];
    for (int i = 0; i < VW_RUN; i++)
        cell[i] = i < run->count ? i * VW_MAX_BALLOTS : 0;
    _Alignas(64) vw_key bits[VW_RUN * VW_MAX_BALLOTS];
    for (int i = 0; i < run->count; i++)
        load_corners(bits + cell[i], e, i, size);
    vw_load_keys(e->keys, (const char *)bits, sizeof *bits, type,
                 (int64_t)run->count * VW_MAX_BALLOTS);
    vote_by_rule(e->winners, e, &(vw_tap_box){.size = {2, 2, 2}}, (vw_span){0, run->count}, cell);
    for (int i = 0; i < run->count; i++)
        vw_put_bits(disputed->target[i], vw_bits_of_key(e->winners[i], type), size);
    run->count = 0;
}

static void settle(engine *e, disputed_voxels *disputed)
{
    if (vw_size_of(e->stencils.piece->source.view.type) == 1)
        settle_of(e, disputed, 1);
    else
        settle_of(e, disputed, 2);
}

/* Writes each voxel's first corner, and returns a bit for each voxel whose corners differ or need
 * the boundary. */
VW_FN uint32_t copy_corners(char *target, const vw_row *row, vw_span span, int64_t ahead, int size)
{
    const vw_volume *from = &row->piece->source;
    vw_u32 start[3], cells[3], stride[3];
    int64_t step[3];
    for (int a = 0; a < 3; a++) {
        const vw_window *window = &from->window[a];
        const bool is_flat = window->length == 1 && row->piece->taps[a] == 1;
        start[a] = (vw_u32)window->start;
        cells[a] = (vw_u32)window->size - !is_flat;
        stride[a] = (vw_u32)from->view.stride[a];
        step[a] = is_flat ? 0 : from->view.stride[a];
    }
    _Alignas(64) vw_u32 offset[VW_RUN], strays[VW_RUN];
    for (int i = 0; i < VW_RUN; i++) {
        vw_u32 sum = 0, is_stray = 0;
        VW_UNROLL
        for (int a = 0; a < 3; a++) {
            const uint64_t position = (uint64_t)(row->position[a] + row->advance[a][i]);
            const vw_u32 held = (vw_u32)(position >> VW_SINGLE_BITS) - start[a];
            is_stray |= held >= cells[a];
            sum += held * stride[a];
        }
        strays[i] = is_stray;
        offset[i] = sum & (is_stray - 1);
    }
    const char *data = vw_view_data(&from->view);
    for (int i = 0; i < VW_RUN; i += 2)
        __builtin_prefetch(data + offset[i] + ahead);
    _Alignas(64) vw_u32 pair[VW_RUN], differences[VW_RUN];
    for (int i = 0; i < VW_RUN; i++) {
        const char *corner = data + vw_scalar_index((int)offset[i]);
        const vw_u32 first = (vw_u32)vw_get_bits(corner, 2 * size);
        pair[i] = first;
        differences[i] = (first ^ (vw_u32)vw_get_bits(corner + step[VW_Y], 2 * size)) |
                         (first ^ (vw_u32)vw_get_bits(corner + step[VW_Z], 2 * size)) |
                         (first ^ (vw_u32)vw_get_bits(corner + step[VW_Y] + step[VW_Z], 2 * size));
    }
    uint32_t disputed = 0;
    for (vw_u32 i = 0; i < VW_RUN; i++) {
        const vw_u32 along_x = (pair[i] ^ pair[i] >> 8 * size) & ((1U << 8 * size) - 1);
        disputed |= (vw_u32)((differences[i] | along_x | strays[i]) != 0) << i;
    }
    for (int64_t i = span.from; i < span.to; i++)
        vw_put_bits(target + i * size, pair[i], size);
    return disputed & (uint32_t)((UINT64_C(1) << span.to) - (UINT64_C(1) << span.from));
}

static bool run_oblique(const vw_stage *piece, void *scratch)
{
    _Alignas(64) vw_key keys[VW_RUN * VW_MAX_BALLOTS + VW_PAD];
    engine e = {.stencils = vw_run_stencils_in(scratch, piece), .keys = keys};
    disputed_voxels disputed = {0};
    const vw_view *target = &piece->target.view;
    const int size = vw_size_of(target->type);
    int64_t ahead = 0; /* bytes to what the same row of a later plane will read */
    for (int a = 0; a < 3; a++)
        ahead += vw_nearest(vw_advance(piece->map.step[a][VW_Z], 3), VW_SINGLE_BITS) *
                 piece->source.view.stride[a];
    vw_walk walk;
    vw_walk_begin(&walk, piece);
    for (int64_t z = 0; z < target->size[VW_Z]; z++) {
        for (int64_t y = 0; y < target->size[VW_Y]; y++) {
            vw_row row;
            const vw_span inside = vw_walk_row(&walk, y, z, &row);
            if (inside.from == inside.to)
                continue;
            char *to = vw_row_of(target, y, z);
            uint32_t left = size == 1 ? copy_corners(to, &row, inside, ahead, 1)
                                      : copy_corners(to, &row, inside, ahead, 2);
            for (; left; left &= left - 1) {
                const int i = __builtin_ctz(left), slot = disputed.run.count++;
                for (int a = 0; a < 3; a++)
                    disputed.run.position[a][slot] =
                        vw_repeat(&piece->source.window[a], row.position[a] + row.advance[a][i]);
                disputed.target[slot] = to + (int64_t)i * size;
                if (disputed.run.count == VW_RUN)
                    settle(&e, &disputed);
            }
        }
    }
    if (disputed.run.count)
        settle(&e, &disputed);
    return true;
}

/* Whether the labels are small and packed along x, and 32 bits hold their indices and offsets. */
static bool can_compare_corners(const vw_stage *stage)
{
    const vw_view *source = &stage->source.view, *target = &stage->target.view;
    const int size = vw_size_of(source->type);
    bool can = !stage->points.type && !stage->sample.axis_aligned && !stage->missing->applies &&
               stage->map.bits == VW_SINGLE_BITS && size <= 2 && target->type == source->type &&
               source->stride[VW_X] == size && target->stride[VW_X] == size;
    int64_t reach = 0;
    for (int a = 0; a < 3; a++) {
        const vw_window *window = &stage->source.window[a];
        const bool is_flat = a != VW_X && window->length == 1 && stage->taps[a] == 1;
        can &= stage->taps[a] <= 2 && source->stride[a] >= 0 && (window->size > 1 || is_flat);
        reach += window->size * source->stride[a];
    }
    return can && reach <= INT32_MAX;
}

vw_cpu_kernel vw_vote_kernel(const vw_stage *stage)
{
    if (can_compare_corners(stage))
        return (vw_cpu_kernel){run_oblique,
                               {VW_RUN, VW_MAX_ROWS, VW_MAX_ROWS / 2},
                               .scratch_bytes = vw_run_stencils_bytes(stage)};
    return vw_placed_kernel(stage, run_piece, vw_run_stencils_bytes(stage));
}
