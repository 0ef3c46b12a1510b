/* What the names of a folder's pictures say: which slice, channel and frame each is. */
#ifndef VW_IO_FORMATS_SLICE_NAMES_H
#define VW_IO_FORMATS_SLICE_NAMES_H

#include "io/format.h"
#include "io/fs/files.h"

typedef struct vw_slice_counts {
    int64_t channels, slices, frames;
} vw_slice_counts;

/* Sorts the files so that channels change fastest, and frames slowest. Fails unless their numbers
 * give each a place of its own, and leave no place empty. Uneven depths only draw a warning. */
vw_status vw_arrange_slices(vw_listing *files, const vw_listener *listener, vw_slice_counts *counts,
                            vw_error *err);

#endif
