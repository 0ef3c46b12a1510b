/* File names. Those that are returned are released with free, and are NULL without memory. */
#ifndef VW_IO_PATH_H
#define VW_IO_PATH_H

#include <stdbool.h>

/* What follows the last slash. */
const char *vw_path_name(const char *path);

/* Does the path end in `ending`, which is in lower case, in any case? */
bool vw_path_ends_with(const char *path, const char *ending);

/* The path with its `ending` replaced, in capitals if that was. */
char *vw_path_with_ending(const char *path, const char *ending, const char *replacement);

/* `name` as seen from the folder that `path` is in. */
char *vw_path_beside(const char *path, const char *name);

#endif
