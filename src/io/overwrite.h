/* Which existing files an output may replace. It may replace an image that the user has named, but
 * no other file, and no content that voxwarp could not have read. */
#ifndef VW_IO_OVERWRITE_H
#define VW_IO_OVERWRITE_H

#include "io/format.h"

/* Fails if the file that the user named holds more than an image, or holds an input's voxels. */
vw_status vw_check_named_file(const vw_writing *writing, vw_error *err);

/* Names the header and the data file of an output that its format splits. The partner is the one
 * that the user did not name. If an unrelated file has that name, the data get another, provided
 * that the header can state it. */
vw_status vw_name_pair(vw_writing *writing, vw_error *err);
/* Fails if another file has taken the partner's name since vw_name_pair. Call it under the lock. */
vw_status vw_check_partner(const vw_writing *writing, vw_error *err);

#endif
