/* The taps of one place, each visited in turn. */
#include "math/kernel.h"
#include "math/vote.h"
#include "plan/kernels.h"
#include "reference/layer.h"

vw_layer vw_layer_of(const vw_plan *plan, const vw_block *input, int64_t frame, int64_t component)
{
    vw_layer layer = {.data = vw_layer_data(input, frame, component),
                      .type = input->view.type,
                      .border = plan->constant,
                      .border_label = plan->constant_label};
    for (int a = 0; a < 3; a++) {
        layer.stride[a] = input->view.stride[a];
        layer.window[a] = plan->axis[a].whole;
        layer.window[a].start = input->box.start[a];
        layer.window[a].size = input->box.size[a];
    }
    return layer;
}

/* The taps along one axis. Weights beyond VW_MAX_GENERAL_TAPS are computed anew each time. */
typedef struct stencil {
    const vw_kernel *kernel;
    vw_support support;
    double sum;
    double weight[VW_MAX_GENERAL_TAPS];
} stencil;

static double weight_of(const stencil *taps, int k)
{
    return (k < VW_MAX_GENERAL_TAPS
                ? taps->weight[k]
                : vw_tap_weight(taps->kernel, taps->kernel->shape, &taps->support, k)) /
           taps->sum;
}

/* Whether the plan takes a position for a whole index. */
static bool is_whole(const vw_position_map *map, int64_t position)
{
    return (position & (((int64_t)1 << map->bits) - 1)) >> map->spare_bits == 0;
}

static void place_basis(stencil *taps, const vw_plan *plan, const vw_axis *axis, int64_t position,
                        double x)
{
    const int count = axis->taps;
    const vw_position_map *map = &plan->positions.map;
    taps->support = (vw_support){.first = vw_first_tap(position, map->bits, count), .count = count};
    taps->sum = 1;
    const double t = x - (double)taps->support.first - 0.5 * (count - 2);
    vw_basis_weights(vw_basis_of(&axis->kernel, axis->kernel.shape),
                     is_whole(map, vw_centred(position, map->bits, count)) ? 0 : t, count,
                     taps->weight);
}

static void place_kernel(stencil *taps, const vw_plan *plan, const vw_axis *axis, int64_t position,
                         double x)
{
    const vw_position_map *map = &plan->positions.map;
    const int64_t used = plan->kind == VW_OP_VOTE ? vw_snapped(position, map->bits) : position;
    vw_support *support = &taps->support;
    taps->kernel = &axis->kernel;
    *support = vw_support_at(taps->kernel, taps->kernel->shape, map, axis->whole.length, used);
    if (used == position && !is_whole(map, position))
        support->fraction = x - (double)support->first - support->whole;
    double sum = 0;
    for (int k = 0; k < support->count; k++) {
        const double weight = vw_tap_weight(taps->kernel, taps->kernel->shape, support, k);
        if (k < VW_MAX_GENERAL_TAPS)
            taps->weight[k] = weight;
        sum += weight;
    }
    taps->sum = taps->kernel->normalizes ? sum : 1;
}

static void differentiate(stencil *taps)
{
    const vw_kernel *kernel = taps->kernel;
    double derivatives = 0;
    for (int k = 0; kernel->normalizes && k < taps->support.count; k++)
        derivatives += vw_tap_derivative(kernel, kernel->shape, &taps->support, k);
    for (int k = 0; k < taps->support.count; k++)
        taps->weight[k] =
            vw_normalized_derivative(vw_tap_derivative(kernel, kernel->shape, &taps->support, k),
                                     taps->weight[k] / taps->sum, taps->sum, derivatives);
    taps->sum = 1;
}

enum { NO_DERIVATIVE = -1 };

typedef void (*tap_fn)(void *context, const vw_layer *image, const int64_t index[3], double weight);

static inline void visit_taps(const vw_layer *image, const vw_plan *plan, const vw_place *at,
                              int derivative_axis, tap_fn visit, void *context)
{
    stencil taps[3];
    for (int a = 0; a < 3; a++) {
        if (plan->general_kernel)
            place_kernel(&taps[a], plan, &plan->axis[a], at->position[a], at->exact[a]);
        else
            place_basis(&taps[a], plan, &plan->axis[a], at->position[a], at->exact[a]);
        if (plan->general_kernel && a == derivative_axis)
            differentiate(&taps[a]);
    }
    for (int k = 0; k < taps[2].support.count; k++)
        for (int j = 0; j < taps[1].support.count; j++) {
            const double of_row = weight_of(&taps[1], j) * weight_of(&taps[2], k);
            for (int i = 0; i < taps[0].support.count; i++) {
                const int64_t index[3] = {taps[0].support.first + i, taps[1].support.first + j,
                                          taps[2].support.first + k};
                const double weight = weight_of(&taps[0], i) * of_row;
                if (weight != 0)
                    visit(context, image, index, weight);
            }
        }
}

static void add_tap(void *sum, const vw_layer *image, const int64_t index[3], double weight)
{
    *(double *)sum += weight * vw_layer_value(image, index);
}

double vw_layer_interpolate(const vw_layer *image, const vw_plan *plan, const vw_place *at)
{
    double sum = 0;
    visit_taps(image, plan, at, NO_DERIVATIVE, add_tap, &sum);
    return sum;
}

double vw_layer_derivative(const vw_layer *image, const vw_plan *plan, const vw_place *at, int axis)
{
    double sum = 0;
    visit_taps(image, plan, at, axis, add_tap, &sum);
    return sum;
}

static vw_key key_at(const vw_layer *image, const int64_t index[3])
{
    return vw_key_of(vw_layer_label(image, index), image->type);
}

static bool has_vote(const vw_layer *image, vw_key key)
{
    return !image->missing || key != image->missing->nodata_bits;
}

enum { ROOM = 32 };

/* The smallest labels from `from` up, in order, with their weights. */
typedef struct tally {
    vw_key from;
    int count;
    bool more; /* larger labels found no room */
    struct {
        vw_key key;
        double weight;
    } label[ROOM + 1];
} tally;

static void count_tap(void *context, const vw_layer *image, const int64_t index[3], double weight)
{
    tally *votes = context;
    const vw_key key = key_at(image, index);
    if (key < votes->from || !has_vote(image, key))
        return;
    int i = 0;
    while (i < votes->count && votes->label[i].key < key)
        i++;
    if (i == votes->count || votes->label[i].key != key) {
        memmove(&votes->label[i + 1], &votes->label[i],
                (size_t)(votes->count - i) * sizeof *votes->label);
        votes->label[i].key = key;
        votes->label[i].weight = 0;
        votes->more |= votes->count == ROOM;
        votes->count += votes->count < ROOM;
    }
    votes->label[i].weight += weight;
}

/* Gives a label the weight of its heaviest tap, and not that of them all. */
static void weigh_tap(void *context, const vw_layer *image, const int64_t index[3], double weight)
{
    tally *votes = context;
    count_tap(votes, image, index, 0);
    for (int i = 0; i < votes->count; i++)
        if (votes->label[i].key == key_at(image, index))
            votes->label[i].weight = fmax(votes->label[i].weight, weight);
}

static void add_valid(void *sum, const vw_layer *image, const int64_t index[3], double weight)
{
    *(double *)sum += has_vote(image, key_at(image, index)) ? weight : 0;
}

uint64_t vw_layer_vote(const vw_layer *image, const vw_plan *plan, const vw_place *at)
{
    double valid = 0;
    if (image->missing)
        visit_taps(image, plan, at, NO_DERIVATIVE, add_valid, &valid);
    if (image->missing && vw_is_missing(valid, plan->missing.min_weight, plan->tie_margin))
        return plan->missing.result;
    const bool picks = plan->label_rule == VW_NEAREST_VALID;
    int64_t index[3];
    vw_nearest_inside(plan, at, index);
    const vw_key nearest = key_at(image, index);
    vw_key smallest = 0, of_half = vw_key_of(0, image->type);
    double most = -1, of_nearest = 0;
    for (tally votes = {.more = true}; votes.more; votes.from = votes.label[ROOM - 1].key + 1) {
        votes.count = 0;
        votes.more = false;
        visit_taps(image, plan, at, NO_DERIVATIVE, picks ? weigh_tap : count_tap, &votes);
        for (int i = 0; i < votes.count; i++) {
            const vw_key key = votes.label[i].key;
            const double weight = votes.label[i].weight;
            smallest = weight > most + plan->tie_margin ? key : smallest;
            of_half = weight >= 0.5 - plan->tie_margin ? key : of_half;
            of_nearest = key == nearest ? weight : of_nearest;
            most = fmax(most, weight);
        }
    }
    const bool nearest_wins =
        picks ? has_vote(image, nearest)
              : plan->label_rule == VW_TIES_TO_NEAREST && of_nearest >= most - plan->tie_margin;
    return vw_bits_of_key(plan->label_rule == VW_HALF_OR_ZERO ? of_half
                          : nearest_wins                      ? nearest
                                                              : smallest,
                          image->type);
}

void vw_nearest_inside(const vw_plan *plan, const vw_place *at, int64_t index[3])
{
    for (int a = 0; a < 3; a++) {
        const vw_window *window = &plan->axis[a].whole;
        index[a] = vw_nearest(vw_clamp(at->position[a], window->lowest, window->highest),
                              plan->positions.map.bits);
    }
}

uint64_t vw_layer_pick(const vw_layer *image, const vw_plan *plan, const vw_place *at)
{
    int64_t index[3], held[3];
    vw_nearest_inside(plan, at, index);
    vw_layer_locate(image, index, held);
    return vw_layer_bits(image, held);
}
