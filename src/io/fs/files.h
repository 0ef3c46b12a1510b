/* What the file system tells of files: whether one has changed, and which lie in a folder. */
#ifndef VW_IO_FS_FILES_H
#define VW_IO_FS_FILES_H

#include "core/error.h"
#include "io/text/text.h"

#include <sys/stat.h>

/* A hash of a file's inode, length and time of modification. It changes when the file is written
 * to or replaced, but not when it is renamed or linked. 0 stands for no regular file. */
typedef uint64_t vw_file_stamp;

vw_file_stamp vw_stamp_of_status(const struct stat *status);
vw_file_stamp vw_stamp_of_path(const char *path);

#define vw_fail_changed(err)                                                                    \
    vw_fail(err, VW_EIO,                                                                        \
            "the file was changed or replaced while it was being read; run the job again when " \
            "nothing writes to it")

typedef struct vw_listing {
    char **paths;
    int64_t count;
} vw_listing;

bool vw_is_folder(const char *path);

/* Lists a folder's files, sorted by strcmp, without subfolders, hidden files, pipes or devices.
 * Release the listing after a failure too. */
vw_status vw_list_folder(const char *folder, vw_listing *listing, vw_error *err);
void vw_listing_release(vw_listing *listing);

#endif
