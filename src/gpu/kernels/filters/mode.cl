/* Shrinking to the commonest value. Each pass over a block counts the next of its keys in rising
 * order, until the rest cannot win. A thread takes a small block, and a whole group a large one. */
#include "gpu/kernels/filters/terms.h"

#define IN_GROUPS (VW_RUN == 0)
#define TIES_TO_FIRST (VW_LABEL_RULE != VW_TIES_TO_SMALLEST)

typedef struct tally {
    vw_key key;
    vw_index votes, voters; /* voters have this key or a higher one */
    vw_index steps;         /* from the middle to the key's first voxel */
} tally;

VW_FN tally merged(tally a, tally b)
{
    const tally both = {a.key < b.key ? a.key : b.key,
                        (a.key <= b.key ? a.votes : 0) + (b.key <= a.key ? b.votes : 0),
                        a.voters + b.voters,
                        a.key < b.key || !b.votes   ? a.steps
                        : b.key < a.key || !a.votes ? b.steps
                                                    : vw_lesser(a.steps, b.steps)};
    return both;
}

VW_FN tally merged_in_group(tally own, VW_LOCAL tally *all)
{
    VW_BARRIER();
    all[VW_THREAD] = own;
    VW_BARRIER();
    VW_UNROLL
    for (int apart = VW_THREADS / 2; apart > 0; apart /= 2) {
        if (VW_THREAD < apart)
            all[VW_THREAD] = merged(all[VW_THREAD], all[VW_THREAD + apart]);
        VW_BARRIER();
    }
    return all[0];
}

/* Counts the least key that is at least `from`. */
VW_FN tally count_next(const vw_arguments *job, const vw_blocks *block, vw_key from)
{
    const int taps[3] = {job->taps[VW_X], job->taps[VW_Y], job->taps[VW_Z]};
    tally found = {~(vw_key)0, 0, 0, 0};
    for (vw_index z = 0; z < block->size[VW_Z]; z++) {
        for (vw_index y = IN_GROUPS ? vw_thread_along(VW_Y) : 0; y < block->size[VW_Y];
             y += IN_GROUPS ? VW_THREADS_Y : 1) {
            const vw_cursor row = vw_moved(job, vw_moved(job, block->first, VW_Z, z), VW_Y, y);
            for (vw_index x = IN_GROUPS ? vw_thread_along(VW_X) : 0; x < block->size[VW_X];
                 x += IN_GROUPS ? VW_THREADS_X : 1) {
                const vw_cursor at = vw_moved(job, row, VW_X, x);
                const tally one = {vw_key_of(*at.value, VW_SOURCE_TYPE), 1, 1,
                                   vw_steps_from_middle(taps, x, y, z)};
                if (one.key >= from && (!VW_HAS_MISSING || vw_is_valid(job, *at.value, at.of_mask)))
                    found = merged(found, one);
            }
        }
    }
    return found;
}

VW_KERNEL
{
    VW_SHARED tally all[IN_GROUPS ? VW_THREADS : 1];
    const vw_arguments *job = &arguments;
    vw_index voxel[3], component;
    const vw_index frame = vw_find_piece_in_row(job, VW_Y, voxel, &component);
    if (!IN_GROUPS && !vw_enter_piece(job, voxel))
        return;
    const vw_blocks block =
        vw_blocks_at(job, vw_cursor_of(job, source, points, frame, component), voxel, 1);
    tally winner = {0, 0, 0, 0}, next;
    vw_index valid = 0;
    vw_key from = 0;
    do {
        next = count_next(job, &block, from);
        if (IN_GROUPS)
            next = merged_in_group(next, all);
        valid = from ? valid : next.voters;
        if (next.votes > winner.votes ||
            (TIES_TO_FIRST && next.votes == winner.votes && next.steps < winner.steps))
            winner = next;
        from = next.key + 1;
    } while (next.voters > next.votes && next.voters - next.votes + TIES_TO_FIRST > winner.votes);
    if (IN_GROUPS && VW_THREAD > 0)
        return;
    const vw_index taps = block.size[VW_X] * block.size[VW_Y] * block.size[VW_Z];
    target[vw_layer_offset(&job->target, frame, component) + vw_voxel_offset(&job->target, voxel)] =
        vw_has_too_few(job, (vw_real)valid, (vw_real)taps)
            ? (vw_target_bits)job->sampling.missing
            : vw_recoded_result(job, vw_bits_of_key(winner.key, VW_SOURCE_TYPE), false);
}
