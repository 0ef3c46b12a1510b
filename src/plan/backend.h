/* The interface of a device that runs tiles. A back end serves one run, on one thread. */
#ifndef VW_PLAN_BACKEND_H
#define VW_PLAN_BACKEND_H

#include "plan/stages.h"

typedef struct vw_footprint {
    int64_t host_bytes, device_bytes;
    int64_t stage_bytes;   /* the part of those bytes that passes between stages */
    int64_t sampler_bytes; /* the part that a sampler keeps */
    int64_t device_room;   /* the device's free memory, or 0 if that does not matter */
    bool too_large;        /* for one launch, whatever memory there is */
    bool too_long;         /* a launch would hold the device for long, so halves are better */
} vw_footprint;

/* Unless it is complete, a tile must be run again as `masked`. */
typedef enum vw_outcome {
    VW_COMPLETE,
    VW_NEEDS_MASK,
    VW_WRONG_AT_GAPS /* it was made as if it ignored its gaps, so patches may do */
} vw_outcome;

enum { VW_MOST_GAPS = 1024 };

/* Boxes that hold, in all frames, every value that is missing or not finite. */
typedef struct vw_gaps {
    bool are_few; /* or else they need not be listed */
    int count;
    vw_box box[VW_MOST_GAPS];
} vw_gaps;

/* A scan goes through cells. If more of them have a gap, most of the output reads one. */
static inline int vw_few_gaps(int64_t cells)
{
    return (int)vw_min(cells / 8, VW_MOST_GAPS);
}

typedef struct vw_backend vw_backend;

typedef struct vw_backend_methods {
    /* The memory that `run` would take for itself. */
    vw_footprint (*footprint)(vw_backend *backend, const vw_tile *tile);

    /* Fills the tile's output, or else changes `outcome`. The tile must not have changed since
     * `footprint` gave `needed` for it. */
    vw_status (*run)(vw_backend *backend, const vw_tile *tile, const vw_footprint *needed,
                     vw_outcome *outcome, vw_error *err);

    /* Scans device memory for the range of its valid values and, unless `gaps` is NULL, for the
     * others. NULL on the host. */
    vw_status (*scan)(vw_backend *backend, const vw_stage *scan, vw_limits *range, vw_gaps *gaps,
                      vw_error *err);

    /* Allocates a sampler's memory on the device. NULL if the back end has no samplers. */
    vw_status (*keep)(vw_backend *backend, int64_t bytes, vw_sampler_state *sampler_state,
                      vw_error *err);

    void (*close)(vw_backend *backend);
} vw_backend_methods;

/* The first member of each back end's own struct. */
struct vw_backend {
    const vw_backend_methods *methods;
    vw_team team;         /* its progress is the share of the tile that is done */
    int64_t device_limit; /* the most bytes that a tile may take on the device */
    double launch_voxels; /* how many voxels a GPU could make while a tile starts; else 0 */
    bool has_driver;      /* a GPU's driver and compiler take host memory too */
    bool is_reference; /* it gets each job as planned, so that it checks the run's shortcuts too */
    double start_seconds; /* spent starting the device and getting its kernels */
    char id[32], name[128];
};

#endif
