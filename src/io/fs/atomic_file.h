/* Files that are written without a name, and take their name in one step once they are complete. */
#ifndef VW_IO_FS_ATOMIC_FILE_H
#define VW_IO_FS_ATOMIC_FILE_H

#include "io/fs/direct_output.h"
#include "io/text/text.h"

/* Close a file even if opening it failed. */
typedef struct vw_atomic_file vw_atomic_file;

/* Starts a file that will replace the one that `path` names or links to, with the same access
 * rights. A direct output, such as a pipe, is written in place instead. */
vw_status vw_atomic_open(const char *path, vw_atomic_file **file, vw_error *err);

/* Like vw_atomic_open, but `monitor`, which must outlive the file, can cancel. If `path` is new, it
 * gets the access rights of the file `access_of`, which may be absent or NULL. */
vw_status vw_atomic_open_cancellable(const char *path, const char *access_of,
                                     const vw_progress_monitor *monitor, vw_atomic_file **file,
                                     vw_error *err);

/* Standard output, as a file that is written to directly. */
vw_status vw_atomic_open_stdout(vw_atomic_file **file, vw_error *err);

/* Starts a file for scratch data, on the disk of `neighbour` if that has one. */
vw_status vw_atomic_open_scratch(const vw_atomic_file *neighbour, vw_atomic_file **file,
                                 vw_error *err);

/* Frees the file, and removes it unless it was committed. Accepts NULL. */
void vw_atomic_close(vw_atomic_file *file);

/* A file that cannot seek ignores the offsets of writes. */
bool vw_atomic_can_seek(const vw_atomic_file *file);

/* The bytes in a file that can seek. */
int64_t vw_atomic_length(const vw_atomic_file *file);

/* The free bytes on the file's disk, or INT64_MAX if there is no telling. */
int64_t vw_atomic_free_space(const vw_atomic_file *file);

vw_status vw_atomic_write(vw_atomic_file *file, int64_t offset, const void *bytes, int64_t count,
                          vw_error *err);
vw_status vw_atomic_read(vw_atomic_file *file, int64_t offset, void *bytes, int64_t count,
                         vw_error *err);

/* Does all of a commit but the renaming, for a file that should not fail once another is in place.
 */
vw_status vw_atomic_prepare(vw_atomic_file *file, vw_error *err);

/* Puts a file in place. If it replaces another, it is flushed to the disk first. */
vw_status vw_atomic_commit(vw_atomic_file *file, vw_error *err);

/* Opens, writes and commits a whole file, unless memory ran out while its text was made. */
vw_status vw_atomic_write_text(const char *path, const vw_text *text, vw_error *err);

/* A check that runs just before a pair is committed, when no other run can be changing the pair. */
typedef struct vw_pair_check {
    vw_status (*passes)(const void *context, vw_error *err);
    const void *context;
} vw_pair_check;

/* Commits a data file and its detached header: both or neither. */
vw_status vw_atomic_commit_pair(vw_atomic_file *data, vw_atomic_file *header,
                                const vw_pair_check *check, vw_error *err);

/* Fails as errno says, with advice for an output. `action` follows "cannot". */
vw_status vw_fail_output(const char *action, vw_error *err);

#endif
