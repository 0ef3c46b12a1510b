/* One run of a plan: its options, its device, its progress and its report. */
#ifndef VW_RUN_RUN_H
#define VW_RUN_RUN_H

#include "plan/operations.h"
#include "run/choose.h"

/* A run must stay at one address from vw_run_begin to vw_run_end. */
typedef struct vw_run {
    const vw_plan *plan;
    vw_run_options options; /* with `threads` and `max_memory` filled in */
    vw_choice choice;
    bool input_on_gpu, output_on_gpu;
    int64_t held_bytes; /* the part of `max_memory` that is taken before any tile's own */
    bool is_admitted;   /* the cap has been found to hold the smallest tile */
    bool is_remaking;   /* tiles are being made again, which is no progress */
    /* Progress is counted in shares, of which each phase of the run has some. */
    int shares, shares_done, shares_in_phase;
    int64_t voxels, voxels_done, in_hand; /* of the phase: all, finished, and in this tile */
    vw_block aux_inputs[VW_AUX_COUNT];
    vw_limits range; /* of the whole input, if `has_range`; else empty */
    bool has_range;
    vw_report report;
} vw_run;

/* Chooses and opens the device. It fills in the request's options and auxiliary inputs itself. */
vw_status vw_run_begin(vw_run *run, vw_request request, const vw_run_options *options,
                       vw_error *err);

/* Closes the device and fills in the caller's report. */
void vw_run_end(vw_run *run);

/* Replaces a GPU that "auto" chose, and that has failed, with the CPU. */
vw_status vw_run_fall_back(vw_run *run, const vw_error *cause, vw_error *err);

/* Announces phases, in place of the single one that a run starts with. */
void vw_run_expect_phases(vw_run *run, int shares);
void vw_run_begin_phase(vw_run *run, int shares, int64_t voxels);

/* Tells the caller that so many more of the phase's voxels are done. It may cancel. */
vw_status vw_run_advance(vw_run *run, int64_t voxels, vw_error *err);

/* Validates a part of an image, and gives it as a block. `role` names it in a message. */
vw_status vw_check_part(const vw_part *part, const vw_image_info *info, const char *role,
                        vw_block *block, vw_error *err);

/* If a buffer is on a GPU, records that GPU in the request and the buffer in `resident`. */
vw_status vw_find_holder(vw_request *request, const vw_buffer *buffer, const vw_block *block,
                         const vw_buffer **resident, vw_error *err);

/* Whether the run must clip to a range that it has yet to find. */
bool vw_run_lacks_range(const vw_run *run);

/* Widens `range` to hold the valid values of some input. */
vw_status vw_run_find_range(vw_run *run, vw_input input, vw_limits *range, vw_error *err);

#endif
