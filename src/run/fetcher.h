/* Reading what a tile needs from the sources of a run: its input, and any of its auxiliary inputs.
 */
#ifndef VW_RUN_FETCHER_H
#define VW_RUN_FETCHER_H

#include "core/system.h"
#include "run/endpoints.h"
#include "run/run.h"

/* What is to be in memory at once. */
typedef struct vw_working_set {
    vw_box input; /* it may wrap, or be empty */
    vw_box aux_inputs[VW_AUX_COUNT];
    int64_t bytes; /* of what has to be read */
} vw_working_set;

typedef struct vw_fetcher {
    vw_run *run;
    vw_endpoint source; /* without a `pass`, `blocks` has all the input from the start */
    vw_block blocks[VW_MAX_BOXES];
    vw_input input; /* those that hold the last order's */
    /* The input is at its start, and the auxiliary inputs are at its end. Release `data` with free.
     */
    vw_reusable memory;
    int64_t first_held, first_unread; /* voxels of a sequential source */
} vw_fetcher;

/* What a box of the plan's output takes. A sequential source gives a stretch around its need. */
vw_working_set vw_working_set_of(const vw_plan *plan, const vw_endpoint *source,
                                 const vw_box *output);

/* Fills `input`, and the run's auxiliary inputs. `memory` must have room for the order. A
 * sequential source starts again if the order begins before the last one did. */
vw_status vw_fetcher_read(vw_fetcher *fetcher, const vw_working_set *working_set, vw_error *err);

/* The memory in which a sweep can go a voxel at a time. */
static inline int64_t vw_least_for_sweep(const vw_plan *plan)
{
    return 2 * vw_round_up(plan->input.components * (int64_t)sizeof(double), VW_CACHE_LINE);
}

/* Takes each of the slices of a sweep. */
typedef vw_status (*vw_slice_fn)(void *context, vw_input slice, vw_error *err);

/* Reads a box of the input a slice at a time, as one phase of the run. */
vw_status vw_fetcher_sweep(vw_fetcher *fetcher, const vw_box *box, bool with_mask, vw_slice_fn take,
                           void *context, vw_error *err);

/* Sweeps all the input for the range that clipping needs before it can make any output. */
vw_status vw_fetcher_find_range(vw_fetcher *fetcher, vw_error *err);

#endif
