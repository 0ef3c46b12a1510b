/* Files that are written out of sight and take their name in one step, once they are whole. */
#ifndef VW_IO_STAGED_FILE_H
#define VW_IO_STAGED_FILE_H

#include "io/outlet.h"
#include "io/text.h"

/* Close one even if opening it failed. */
typedef struct vw_staged_file vw_staged_file;

/* Starts what will replace the file that `path` names or links to, with the same permissions.
 * An outlet cannot be replaced, so it is written to directly. */
vw_status vw_staged_open(const char *path, vw_staged_file **file, vw_error *err);

/* The same, but `watch`, which must outlive the file, can end a wait for an outlet. */
vw_status vw_staged_open_watched(const char *path, const vw_watch *watch, vw_staged_file **file,
                                 vw_error *err);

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

/* Puts a file and its detached header (or NULL) in place: both or neither. */
vw_status vw_staged_publish(vw_staged_file *data, vw_staged_file *header, vw_error *err);

#endif
