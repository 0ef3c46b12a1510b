#include "run/halve.h"

#include "core/slices.h"

static void halve_along(const vw_box *box, int axis, int64_t grain, vw_box halves[2])
{
    const int64_t start = box->start[axis], end = start + box->size[axis];
    const int64_t middle = (start / grain + vw_ceil_div(end, grain)) / 2 * grain;
    halves[0] = halves[1] = *box;
    halves[0].size[axis] = middle - start;
    halves[1].start[axis] = middle;
    halves[1].size[axis] = end - middle;
}

void vw_halve(const vw_halving *how, const vw_box *box, vw_box halves[2])
{
    static const int64_t voxel[3] = {1, 1, 1};
    if (box->size[VW_FRAME] > 1) {
        halve_along(box, VW_FRAME, 1, halves);
        return;
    }
    const int64_t *grain = how->chunk && !how->in_order ? how->chunk : voxel;
    vw_box grains = vw_chunks_of(box, grain);
    if (vw_box_count(&grains) == 1) {
        grain = voxel;
        grains = *box;
    }
    int best = -1;
    double least = INFINITY;
    for (int a = VW_Z; a >= VW_X && !(how->in_order && best >= 0); a--) {
        if (grains.size[a] == 1)
            continue;
        halve_along(box, a, grain[a], halves);
        const double cost =
            how->cost(how->context, &halves[0]) + how->cost(how->context, &halves[1]);
        /* Long rows are faster, so a later axis must do clearly better. */
        if (cost < least * 15 / 16) {
            least = cost;
            best = a;
        }
    }
    best = best < 0 ? VW_X : best;
    halve_along(box, best, grain[best], halves);
}

static double voxels_needed(const void *plan, const vw_box *box)
{
    const vw_need need = vw_plan_need(plan, box);
    return (double)vw_box_count(&need.voxels);
}

vw_halving vw_halving_by_need(const vw_plan *plan)
{
    return (vw_halving){.cost = voxels_needed, .context = plan};
}

/* Recurses into the half that needs more input, or on a tie into half `tie`. A box can need input
 * though none of its voxels does, so the search backtracks while it has steps left. */
static vw_box descend(const vw_plan *plan, const vw_box *box, int tie, int *steps)
{
    if (vw_box_count(box) == 1)
        return *box;
    int longest = box->size[VW_FRAME] > 1 ? VW_FRAME : VW_X;
    for (int a = VW_Y; a <= VW_Z && longest != VW_FRAME; a++)
        longest = box->size[a] > box->size[longest] ? a : longest;
    vw_box halves[2];
    halve_along(box, longest, 1, halves);
    const double needs[2] = {voxels_needed(plan, &halves[0]), voxels_needed(plan, &halves[1])};
    const int needier = needs[!tie] > needs[tie] ? !tie : tie;
    --*steps;
    const vw_box found = descend(plan, &halves[needier], tie, steps);
    const bool turns_back = *steps > 0 && needs[!needier] > 0 && voxels_needed(plan, &found) == 0;
    return turns_back ? descend(plan, &halves[!needier], tie, steps) : found;
}

vw_box vw_neediest_voxel(const vw_plan *plan, const vw_box *box)
{
    enum { STEPS = 500 };
    const vw_box first = descend(plan, box, 0, &(int){STEPS});
    const vw_box last = descend(plan, box, 1, &(int){STEPS});
    return voxels_needed(plan, &last) > voxels_needed(plan, &first) ? last : first;
}
