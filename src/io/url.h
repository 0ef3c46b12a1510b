/* Paths that are URLs. The library opens none, but names those of Zarr stores as external. */
#ifndef VW_IO_URL_H
#define VW_IO_URL_H

#include "core/error.h"

/* Is it an http, https or s3 URL whose name is not that of another format's file? */
bool vw_is_zarr_url(const char *path);

/* Fails if the path is any URL. */
vw_status vw_refuse_url(const char *path, vw_error *err);

#endif
