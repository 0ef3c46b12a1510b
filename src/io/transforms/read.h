/* Finding out what a transform file is. */
#ifndef VW_IO_TRANSFORMS_READ_H
#define VW_IO_TRANSFORMS_READ_H

#include "io/transforms/itk/itk.h"

/* Reads the entries of an ITK file: one or more. An image is left unread, and gives none. Anything
 * else is refused. Errors name the file. Free the entries even after a failure. */
vw_status vw_entries_read(const char *path, vw_entries *entries, vw_error *err);

#endif
