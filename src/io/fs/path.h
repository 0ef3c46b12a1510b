/* File names. Those that are returned are released with free, and are NULL without memory. */
#ifndef VW_IO_FS_PATH_H
#define VW_IO_FS_PATH_H

#include "core/error.h"

/* The start of the names of temporary files, locks and work folders. */
#define VW_HIDDEN_PREFIX ".voxwarp-"

/* What follows the last slash. */
const char *vw_path_name(const char *path);

/* Whether the path ends in `suffix`, in any letter case. `suffix` is in lower case. */
bool vw_path_ends_with(const char *path, const char *suffix);

/* The path with its `suffix` replaced. The replacement is in capitals if the suffix was. */
char *vw_path_with_suffix(const char *path, const char *suffix, const char *replacement);

/* `name` as seen from the folder that `path` is in. */
char *vw_path_beside(const char *path, const char *name);

/* Takes over a path, or NULL. If no file has that path, gives the one that Windows would open: with
 * backslashes as slashes, and the file's name in any letter case. */
char *vw_path_as_found(char *path);

/* Tells whether a file, with links followed, is in the folder of `header` or below. If `header` is
 * a link, the folder that it leads to counts too. */
vw_status vw_path_is_in_tree(const char *path, const char *header, bool *is_inside, vw_error *err);

/* Fails if the path is a URL, since the library opens none. */
vw_status vw_refuse_url(const char *path, vw_error *err);

#endif
