/* Outputs that cannot be replaced, and so are written to directly: pipes, devices, and the
 * descriptors that names such as /dev/stdout stand for. */
#ifndef VW_IO_FS_DIRECT_OUTPUT_H
#define VW_IO_FS_DIRECT_OUTPUT_H

#include <voxwarp/voxwarp.h>

/* Whom to ask whether a write is still wanted. */
typedef struct vw_watch {
    vw_progress_fn progress; /* or NULL */
    void *context;
    double done;
} vw_watch;

/* Accepts NULL. */
bool vw_still_wanted(const vw_watch *watch);

bool vw_is_outlet(const char *path);

/* Where a chain of symbolic links ends, whether or not a file is there. Release it with free. NULL
 * if memory ran out. */
char *vw_follow_links(const char *path);

/* These two wait for a reader. They fail as open and write do, and with ECANCELED once the watch
 * says so. */
int vw_outlet_open(const char *path, const vw_watch *watch);
bool vw_outlet_write(int descriptor, const char *bytes, int64_t count, const vw_watch *watch);

#endif
