/* Telling from its first page whether a TIFF is of a dialect that only the Python package reads. */
#ifndef VW_IO_FORMATS_TIFF_DIALECT_H
#define VW_IO_FORMATS_TIFF_DIALECT_H

#include "io/formats/tiff/handle.h"
#include "io/formats/tiff/stack.h"

/* The size and resolution of the page that libtiff is at. The count is 0. */
vw_pages vw_tiff_describe_page(TIFF *handle);

/* Fails, naming the dialect and what to install, and then also sets `unread`. */
vw_status vw_tiff_refuse_dialect(vw_reading *reading, vw_error *err);

#endif
