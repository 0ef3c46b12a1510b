/* Outputs that cannot be replaced, and so are written to directly: pipes, devices, and the
 * descriptors that names such as /dev/stdout stand for. */
#ifndef VW_IO_FS_DIRECT_OUTPUT_H
#define VW_IO_FS_DIRECT_OUTPUT_H

#include <voxwarp/voxwarp.h>

/* The caller's progress callback, through which it can cancel a write. */
typedef struct vw_progress_monitor {
    vw_progress_fn progress; /* or NULL */
    void *context;
    double done;
} vw_progress_monitor;

/* Reports the progress, and returns false if the caller cancels. Accepts NULL. */
bool vw_should_continue(const vw_progress_monitor *monitor);

bool vw_is_direct_output(const char *path);

/* Where a chain of symbolic links ends, whether or not a file is there. Release it with free. NULL
 * if memory ran out. */
char *vw_follow_links(const char *path);

/* These two wait for a reader. They fail as open and write do, or with ECANCELED. */
int vw_direct_output_open(const char *path, const vw_progress_monitor *monitor);
bool vw_direct_output_write(int descriptor, const char *bytes, int64_t count,
                            const vw_progress_monitor *monitor);

#endif
