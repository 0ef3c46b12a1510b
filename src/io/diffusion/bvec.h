/* FSL's .bvec and .bval files, which lie beside a diffusion series and have its name. */
#ifndef VW_IO_DIFFUSION_BVEC_H
#define VW_IO_DIFFUSION_BVEC_H

#include "io/format.h"
#include "io/fs/atomic_file.h"

/* Adds those beside the file that has been read to its metadata. A damaged one only sets `fault`
 * there, since most jobs need no gradients. */
vw_status vw_bvec_read(vw_reading *reading, vw_error *err);

/* Whether the output is a named file of a format that states its axes. */
bool vw_can_have_bvec(const vw_writing *writing);

/* An output's .bvec and .bval, each NULL unless it is to be written. Starts zeroed. */
typedef struct vw_bvec_twin {
    vw_atomic_file *files[2];
} vw_bvec_twin;

/* Writes the source's beside an output, but leaves them without a name, or warns of why not. Close
 * the twin after a failure too. */
vw_status vw_bvec_twin_open(vw_bvec_twin *twin, const vw_writing *writing, vw_error *err);

/* Prepare it just before the image is committed, and commit it just after. */
vw_status vw_bvec_twin_prepare(vw_bvec_twin *twin, vw_error *err);
vw_status vw_bvec_twin_commit(vw_bvec_twin *twin, vw_error *err);
void vw_bvec_twin_close(vw_bvec_twin *twin);

#endif
