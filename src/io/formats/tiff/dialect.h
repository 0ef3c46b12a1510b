/* Telling from its first page whether a TIFF is of a dialect that only the Python package reads. */
#ifndef VW_IO_FORMATS_TIFF_DIALECT_H
#define VW_IO_FORMATS_TIFF_DIALECT_H

#include "io/formats/tiff/handle.h"
#include "io/formats/tiff/stack.h"

/* The size and resolution of libtiff's current page. The count of pages is left at 0. */
vw_pages vw_tiff_describe_page(TIFF *handle);

/* If the file is of such a dialect, sets `unread` and fails, saying what to install. */
vw_status vw_tiff_refuse_dialect(vw_reading *reading, vw_error *err);

#endif
