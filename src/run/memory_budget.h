/* What the caps on memory leave room for. */
#ifndef VW_RUN_MEMORY_BUDGET_H
#define VW_RUN_MEMORY_BUDGET_H

#include "run/run.h"

/* Output voxels differ a little in the memory that they need. Once a demanding one is known to fit,
 * another may exceed the cap by this much without ending the job. */
enum { VW_GRACE_BYTES = 2 << 20 };

/* What counts against the cap before the run has taken anything. */
int64_t vw_bytes_beside_run(const vw_run_options *options, const vw_backend *backend);

bool vw_has_room_for_gpu(const vw_run_options *options);

/* The bytes of host memory that the run may still take. */
int64_t vw_memory_budget(const vw_run *run);

/* The footprint of a box of the output, at its worst, before any of its input is at hand. */
vw_footprint vw_worst_footprint(const vw_run *run, const vw_plan *plan, const vw_box *box);

/* Fails if a footprint is over a cap. The message calls its owner `name`. */
vw_status vw_check_fit(const vw_run *run, const vw_footprint *needed, const char *name,
                       vw_error *err);

/* Describes a lack of room for `bytes`, with the least cap that would do, and with that for
 * `ample_bytes` if it is much more. */
void vw_describe_low_cap(const vw_run *run, const char *name, int64_t bytes, int64_t ample_bytes,
                         vw_error *err);

#define vw_fail_for_cap(run, name, bytes, err) \
    (vw_describe_low_cap(run, name, bytes, 0, err), VW_ENOMEM)

#endif
