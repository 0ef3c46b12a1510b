/* What differs between the operations, so that a run needs to know none of them. */
#ifndef VW_PLAN_OPERATIONS_H
#define VW_PLAN_OPERATIONS_H

#include "plan/need.h"
#include "plan/tile.h"

struct vw_builder;

typedef enum vw_results {
    VW_RESULTS_LIKE_INPUT, /* weighted means of the input's values, or some of those */
    VW_RESULTS_OF_ANY_SIZE,
    VW_RESULTS_ARE_CLASSES
} vw_results;

typedef struct vw_operation {
    const char *name; /* for a report; NULL to name the engine instead */

    /* The input indices along an axis that a box of the output reads. */
    vw_range (*taps)(const vw_plan *plan, int axis, const vw_box *output);
    void (*add_stages)(struct vw_builder *b, const vw_block *input);

    double (*nanoseconds)(const vw_plan *plan); /* of one core for each value, from the benchmark */
    double values_per_task;                     /* fewer than this keep no further thread busy */

    vw_results results;
    bool is_filter;      /* it has no positions of its own, and no limits on its taps */
    bool reads_disjoint; /* no two output voxels read the same input voxel */
} vw_operation;

const vw_operation *vw_operation_of(const vw_plan *plan);

/* Writes the text of vw_report.path. */
void vw_plan_describe(const vw_plan *plan, char *text, size_t room);

#endif
