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

/* Keeps to the needier half, and of two equals to the one that `tie` names. */
static vw_box descend(const vw_plan *plan, vw_box box, int tie)
{
    while (vw_box_count(&box) > 1) {
        int longest = VW_FRAME;
        for (int a = VW_X; a <= VW_Z && box.size[VW_FRAME] == 1; a++)
            longest = box.size[a] > box.size[longest] ? a : longest;
        vw_box halves[2];
        halve_along(&box, longest, 1, halves);
        box = halves[voxels_needed(plan, &halves[!tie]) > voxels_needed(plan, &halves[tie]) ? !tie
                                                                                            : tie];
    }
    return box;
}

vw_box vw_neediest_voxel(const vw_plan *plan, const vw_box *box)
{
    const vw_box first = descend(plan, *box, 0), last = descend(plan, *box, 1);
    return voxels_needed(plan, &last) > voxels_needed(plan, &first) ? last : first;
}
