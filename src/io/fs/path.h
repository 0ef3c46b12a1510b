/* File names. Those that are returned are released with free, and are NULL without memory. */
#ifndef VW_IO_FS_PATH_H
#define VW_IO_FS_PATH_H

#include "core/error.h"

/* ---- Paths ----------------------------------------------------------------------------------- */

/* The start of the names of drafts, locks and work folders. */
#define VW_HIDDEN_PREFIX ".voxwarp-"

/* What follows the last slash. */
const char *vw_path_name(const char *path);

/* Does the path end in `ending`, which is in lower case, in any case? */
bool vw_path_ends_with(const char *path, const char *ending);

/* The path with its `ending` replaced, in capitals if that was. */
char *vw_path_with_ending(const char *path, const char *ending, const char *replacement);

/* `name` as seen from the folder that `path` is in. */
char *vw_path_beside(const char *path, const char *name);

/* Takes over a path, or NULL. If that is missing, gives the one that Windows would open for it:
 * with backslashes as slashes, and the file's name in any letter case. */
char *vw_path_as_found(char *path);

/* Is a file, with links followed, in the folder of `header` or below? If `header` is a link, the
 * folder that it leads to counts too. */
vw_status vw_path_is_in_tree(const char *path, const char *header, bool *is_inside, vw_error *err);

/* ---- URLs ------------------------------------------------------------------------------------ */

/* Paths that are URLs. The library opens none, but names those of Zarr stores as external. */

/* Fails if the path is any URL. */
vw_status vw_refuse_url(const char *path, vw_error *err);

#endif
