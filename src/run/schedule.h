/* The schedule of a streamed job under a cap on memory: its tiles and any scratch files. */
#ifndef VW_RUN_SCHEDULE_H
#define VW_RUN_SCHEDULE_H

#include "run/fetcher.h"

typedef struct vw_schedule {
    const vw_plan *plan;
    vw_box box; /* of the output */

    bool spools_input, spools_output;
    vw_endpoint source, sink; /* what the tiles see: the caller's, or the spools' */
    vw_box spooled_input;
    bool sweeps_for_range;
    int64_t sliding_planes; /* in a batch, if the tiles slide through the input, and else 0 */

    int64_t tile_limit;                /* a larger working set, in bytes, is halved */
    int64_t cell[3];                   /* the cheapest size of tile within that limit */
    int64_t fetch_bytes, output_bytes; /* the largest working set, and the largest slab */
} vw_schedule;

/* The caller's endpoints, and those of the spools that could replace them. */
typedef struct vw_endpoints {
    vw_endpoint source, sink, spooled_source, spooled_sink;
} vw_endpoints;

/* Makes a dry run with each choice of spools, and takes the cheapest. */
vw_status vw_schedule_choose(vw_run *run, const vw_endpoints *endpoints, const vw_box *box,
                             vw_schedule *schedule, vw_error *err);

typedef vw_status (*vw_tile_fn)(void *context, const vw_box *output,
                                const vw_working_set *working_set, vw_error *err);

/* Calls `visit` for each of the schedule's tiles, in order. */
vw_status vw_schedule_walk(const vw_schedule *schedule, vw_tile_fn visit, void *context,
                           vw_error *err);

#endif
