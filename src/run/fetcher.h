/* Reading what a tile needs from a run's sources: the input and the auxiliary inputs. */
#ifndef VW_RUN_FETCHER_H
#define VW_RUN_FETCHER_H

#include "core/system.h"
#include "run/endpoints.h"
#include "run/run.h"

/* The boxes that a tile needs in memory at once. */
typedef struct vw_working_set {
    vw_box input; /* it may wrap, or be empty */
    vw_box aux_inputs[VW_AUX_COUNT];
    int64_t bytes; /* of what has to be read */
} vw_working_set;

typedef struct vw_fetcher {
    vw_run *run;
    vw_endpoint source; /* without a `pass`, `blocks` has all the input from the start */
    vw_block blocks[VW_MAX_BOXES];
    vw_input input; /* the blocks that hold the last working set */
    /* The input lies at the start, and the auxiliary inputs at the end. Free `data`. */
    vw_reusable memory;
    int64_t first_held, first_unread; /* voxels of a sequential source */
} vw_fetcher;

/* For a sequential source, the working set is the whole stretch around the box's need. */
vw_working_set vw_working_set_of(const vw_plan *plan, const vw_endpoint *source,
                                 const vw_box *output);

/* Fills `input` and the run's auxiliary inputs. `memory` must have room for the working set. A
 * sequential source starts again if that begins before the last one did. */
vw_status vw_fetcher_read(vw_fetcher *fetcher, const vw_working_set *working_set, vw_error *err);

/* The least memory for a sweep, which then reads one voxel at a time. */
static inline int64_t vw_least_for_sweep(const vw_plan *plan)
{
    return 2 * vw_round_up(plan->input.components * (int64_t)sizeof(double), VW_CACHE_LINE);
}

typedef vw_status (*vw_slice_fn)(void *context, vw_input slice, vw_error *err);

/* Reads a box of the input a slice at a time, as one phase of the run. */
vw_status vw_fetcher_sweep(vw_fetcher *fetcher, const vw_box *box, bool with_mask, vw_slice_fn take,
                           void *context, vw_error *err);

/* Sweeps all the input for the range that clipping needs before it can make any output. */
vw_status vw_fetcher_find_range(vw_fetcher *fetcher, vw_error *err);

#endif
