/* Files for what does not fit in memory. They have no name, so even a kill leaves none behind. */
#ifndef VW_CORE_SCRATCH_FILE_H
#define VW_CORE_SCRATCH_FILE_H

#include <voxwarp/voxwarp.h>

/* $TMPDIR, or else /var/tmp, since /tmp is often held in memory. */
const char *vw_scratch_folder(void);

/* Makes a file in that folder, for close(2). Fails unless the disk has room for `bytes`. */
vw_status vw_scratch_file_open(int64_t bytes, int *descriptor, vw_error *err);

/* Both are a vw_bytes_fn, given the address of the descriptor. Many threads may call them. */
vw_status vw_scratch_file_write(void *descriptor, int64_t offset, char *bytes, int64_t count,
                                vw_error *err);
vw_status vw_scratch_file_read(void *descriptor, int64_t offset, char *bytes, int64_t count,
                               vw_error *err);

/* The free bytes on a file's disk, or INT64_MAX if there is no telling. */
int64_t vw_disk_room(int descriptor);

#endif
