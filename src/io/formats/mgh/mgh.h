/* What the files of the MGH format share. */
#ifndef VW_IO_FORMATS_MGH_H
#define VW_IO_FORMATS_MGH_H

#include "io/format.h"
#include "io/metadata/freesurfer.h"

/* FreeSurfer's intent, if the bytes start an MGH file, and else -1. */
int vw_mgh_intent(const char *head, int64_t count);

/* The trailer follows the voxels. It has the scan's parameters, and then tags. */

/* Reads it from the stream's position, into the metadata and the time step. */
vw_status vw_mgh_read_trailer(vw_reading *reading, int intent, vw_error *err);

/* Makes it of the header fields and of FreeSurfer's tags among the extensions. */
void vw_mgh_make_trailer(vw_writing *writing, double field_of_view);

#endif
