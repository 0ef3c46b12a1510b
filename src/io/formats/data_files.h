/* Going on from a header to its values, once the reading's `info` and `storage` are set. */
#ifndef VW_IO_FORMATS_DATA_FILES_H
#define VW_IO_FORMATS_DATA_FILES_H

#include "io/format.h"
#include "io/stream/encoding.h"

enum { VW_LINE_END_BYTES = 2 }; /* which an editor may have added after the values */

/* The values follow a text header. */
vw_status vw_data_attached(vw_reading *reading, const vw_data_form *form, vw_error *err);

/* They are in another file. Takes over its path, which is NULL if memory ran out. */
vw_status vw_data_detached(vw_reading *reading, char *path, const vw_data_form *form,
                           vw_error *err);

/* They are where a header's field says: in one file, in a pattern of files, or in a "LIST" of those
 * that the header's remaining lines name. `sizes` are those of the header's `axes`. */
vw_status vw_data_named(vw_reading *reading, const char *value, const int64_t *sizes, int axes,
                        const vw_data_form *form, vw_error *err);

/* Is such a field's value "LIST", perhaps with the axes in each file: "LIST 2" or "LIST 2D"? */
bool vw_names_a_list(const char *value);

#endif
