/* Both ends of --scheduler. The assistant has each worker run the same command line for boxes of
 * the output: python/voxwarp/_io/zarr/writing/_cluster.py and _zarr_tasks.py. */
#ifndef CLI_PYTHON_CLUSTER_H
#define CLI_PYTHON_CLUSTER_H

#include "python/assistant.h"

/* Sets the scheduler, and the command line for the workers. */
vw_status send_cluster_job(const arguments *args, assistant *other, vw_error *err);

/* Spares each of them a look at the input of its own. */
void share_kind_with_workers(vw_value_kind kind);

typedef struct share {
    vw_box box;         /* of the output */
    const char *draft;  /* the unfinished store that it goes into */
    const char *labels; /* the name of those that the box is of; or NULL for the image */
    vw_value_kind kind; /* of the input's values */
} share;

/* Takes up the share that a worker has named in VOXWARP_SHARE and VOXWARP_SHARE_LABELS, if any. */
vw_status accept_worker_share(vw_error *err);

/* NULL unless a worker has started this process. */
const share *worker_share(void);

#endif
