/* The taps of one place, each visited in turn. */
#include "math/slope.h"
#include "math/vote.h"
#include "plan/kernels.h"
#include "reference/layer.h"

/* The taps along one axis. Those of a very wide kernel are weighed anew each time. */
typedef struct stencil {
    const vw_kernel *kernel;
    vw_support support;
    double sum;
    double weight[VW_MAX_WIDE_TAPS];
} stencil;

static double weight_of(const stencil *taps, int k)
{
    return (k < VW_MAX_WIDE_TAPS
                ? taps->weight[k]
                : vw_tap_weight(taps->kernel, taps->kernel->shape, &taps->support, k)) /
           taps->sum;
}

/* Whether the plan takes a position for a whole index. */
static bool is_whole(const vw_position_map *map, int64_t position)
{
    return (position & (((int64_t)1 << map->bits) - 1)) >> map->spare_bits == 0;
}

static void place_spline(stencil *taps, const vw_plan *plan, int count, int64_t position, double x)
{
    const vw_position_map *map = &plan->map;
    taps->support = (vw_support){.first = vw_first_tap(position, map->bits, count), .count = count};
    taps->sum = 1;
    const double t = x - (double)taps->support.first - 0.5 * (count - 2);
    vw_weights(is_whole(map, vw_centred(position, map->bits, count)) ? 0 : t, count, taps->weight);
}

static void place_kernel(stencil *taps, const vw_plan *plan, const vw_axis *axis, int64_t position,
                         double x)
{
    const vw_position_map *map = &plan->map;
    const int64_t used = plan->votes ? vw_snapped(position, map->bits) : position;
    vw_support *support = &taps->support;
    taps->kernel = &axis->kernel;
    *support = vw_support_at(taps->kernel, taps->kernel->shape, map, axis->whole.length, used);
    if (used == position && !is_whole(map, position))
        support->fraction = x - (double)support->first - support->whole;
    double sum = 0;
    for (int k = 0; k < support->count; k++) {
        const double weight = vw_tap_weight(taps->kernel, taps->kernel->shape, support, k);
        if (k < VW_MAX_WIDE_TAPS)
            taps->weight[k] = weight;
        sum += weight;
    }
    taps->sum = taps->kernel->normalizes ? sum : 1;
}

static void differentiate(stencil *taps)
{
    const vw_kernel *kernel = taps->kernel;
    double slopes = 0;
    for (int k = 0; kernel->normalizes && k < taps->support.count; k++)
        slopes += vw_tap_slope(kernel, kernel->shape, &taps->support, k);
    for (int k = 0; k < taps->support.count; k++)
        taps->weight[k] =
            vw_normalized_slope(vw_tap_slope(kernel, kernel->shape, &taps->support, k),
                                taps->weight[k] / taps->sum, taps->sum, slopes);
    taps->sum = 1;
}

enum { NO_SLOPE = -1 };

typedef void (*tap_fn)(void *context, const vw_layer *image, const int64_t index[3], double weight);

static inline void visit_taps(const vw_layer *image, const vw_plan *plan, const vw_place *at,
                              int slope_axis, tap_fn visit, void *context)
{
    stencil taps[3];
    for (int a = 0; a < 3; a++) {
        if (plan->wide)
            place_kernel(&taps[a], plan, &plan->axis[a], at->position[a], at->exact[a]);
        else
            place_spline(&taps[a], plan, plan->axis[a].taps, at->position[a], at->exact[a]);
        if (plan->wide && a == slope_axis)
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
    visit_taps(image, plan, at, NO_SLOPE, add_tap, &sum);
    return sum;
}

double vw_layer_slope(const vw_layer *image, const vw_plan *plan, const vw_place *at, int axis)
{
    double sum = 0;
    visit_taps(image, plan, at, axis, add_tap, &sum);
    return sum;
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
    int64_t held[3];
    const uint64_t bits = vw_layer_locate(image, index, held)
                              ? vw_layer_bits(image, held)
                              : vw_label_bits(image->border, image->type);
    const vw_key key = vw_key_of(bits, image->type);
    if (key < votes->from)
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

/* These rules have at most VW_MAX_BALLOTS taps, whose labels all find room in one tally. */
static vw_key winner_by_rule(const vw_layer *image, const vw_plan *plan, const vw_place *at,
                             const tally *votes, vw_key smallest, double most)
{
    int64_t index[3];
    for (int a = 0; a < 3; a++)
        index[a] = vw_nearest(at->position[a], plan->map.bits);
    tally nearest = {0};
    count_tap(&nearest, image, index, 1);
    const bool by_half = plan->label_rule == VW_HALF_OR_ZERO;
    vw_key winner = by_half ? vw_key_of(0, image->type) : smallest;
    for (int i = 0; i < votes->count; i++)
        if (votes->label[i].weight >= (by_half ? 0.5 : most) - plan->tie_margin &&
            (by_half || votes->label[i].key == nearest.label[0].key))
            winner = votes->label[i].key;
    return winner;
}

uint64_t vw_layer_vote(const vw_layer *image, const vw_plan *plan, const vw_place *at)
{
    vw_key winner = 0;
    double most = -1;
    for (tally votes = {.more = true}; votes.more; votes.from = votes.label[ROOM - 1].key + 1) {
        votes.count = 0;
        votes.more = false;
        visit_taps(image, plan, at, NO_SLOPE, count_tap, &votes);
        for (int i = 0; i < votes.count; i++) {
            winner = votes.label[i].weight > most + plan->tie_margin ? votes.label[i].key : winner;
            most = fmax(most, votes.label[i].weight);
        }
        if (plan->label_rule)
            winner = winner_by_rule(image, plan, at, &votes, winner, most);
    }
    return vw_bits_of_key(winner, image->type);
}

void vw_nearest_inside(const vw_plan *plan, const vw_place *at, int64_t index[3])
{
    for (int a = 0; a < 3; a++) {
        const vw_window *window = &plan->axis[a].whole;
        index[a] =
            vw_nearest(vw_clamp(at->position[a], window->lowest, window->highest), plan->map.bits);
    }
}

uint64_t vw_layer_pick(const vw_layer *image, const vw_plan *plan, const vw_place *at)
{
    int64_t index[3], held[3];
    vw_nearest_inside(plan, at, index);
    vw_layer_locate(image, index, held);
    return vw_layer_bits(image, held);
}
