/* Files that are written out of sight and take their name in one step, once they are whole. */
#ifndef VW_IO_FS_ATOMIC_FILE_H
#define VW_IO_FS_ATOMIC_FILE_H

#include "io/fs/direct_output.h"
#include "io/text/text.h"

/* Close one even if opening it failed. */
typedef struct vw_staged_file vw_staged_file;

/* Starts what will replace the file that `path` names or links to, with the same access.
 * An outlet cannot be replaced, so it is written to directly. */
vw_status vw_staged_open(const char *path, vw_staged_file **file, vw_error *err);

/* The same, but `watch`, which must outlive the file, can end a wait or stop the replacement. If
 * `path` is new, it gets the access of the file `access_of`, which may be absent or NULL. */
vw_status vw_staged_open_watched(const char *path, const char *access_of, const vw_watch *watch,
                                 vw_staged_file **file, vw_error *err);

/* Standard output, as a file that is written to directly. */
vw_status vw_staged_open_stdout(vw_staged_file **file, vw_error *err);

/* Starts a file for scratch data, on the disk of `neighbour` if that has one. */
vw_status vw_staged_open_scratch(const vw_staged_file *neighbour, vw_staged_file **file,
                                 vw_error *err);

/* Frees the file, and removes it unless it was published. Accepts NULL. */
void vw_staged_close(vw_staged_file *file);

/* A file that cannot seek ignores the offsets of writes. */
bool vw_staged_can_seek(const vw_staged_file *file);

/* The bytes in a file that can seek. */
int64_t vw_staged_length(const vw_staged_file *file);

/* The free bytes on the file's disk, or INT64_MAX if there is no telling. */
int64_t vw_staged_room(const vw_staged_file *file);

vw_status vw_staged_write(vw_staged_file *file, int64_t offset, const void *bytes, int64_t count,
                          vw_error *err);
vw_status vw_staged_read(vw_staged_file *file, int64_t offset, void *bytes, int64_t count,
                         vw_error *err);

/* Puts a file in place. If it replaces another, it is flushed to the disk first. */
vw_status vw_staged_publish(vw_staged_file *file, vw_error *err);

/* Is asked last, when no other run can be changing the pair. */
typedef struct vw_pair_check {
    vw_status (*passes)(const void *context, vw_error *err);
    const void *context;
} vw_pair_check;

/* The same for a file and its detached header: both or neither. */
vw_status vw_staged_publish_pair(vw_staged_file *data, vw_staged_file *header,
                                 const vw_pair_check *check, vw_error *err);

/* Fails as errno says, with advice for an output. `action` follows "cannot". */
vw_status vw_fail_output(const char *action, vw_error *err);

#endif
