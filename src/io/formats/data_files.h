/* Moving a reading's stream from the header to the voxels, once its `info` and `storage` are set.
 */
#ifndef VW_IO_FORMATS_DATA_FILES_H
#define VW_IO_FORMATS_DATA_FILES_H

#include "io/format.h"
#include "io/stream/encoding.h"

enum { VW_LINE_END_BYTES = 2 }; /* an editor may add a line end after the voxels */

/* Opens voxels that follow a text header in the same file. */
vw_status vw_data_attached(vw_reading *reading, const vw_data_layout *form, vw_error *err);

/* Opens voxels in another file. Takes over `path`, which is NULL if memory ran out. */
vw_status vw_data_detached(vw_reading *reading, char *path, const vw_data_layout *form,
                           vw_error *err);

/* Opens the voxels that a header field names: one file, a pattern of files, or a "LIST" of the
 * files on the header's remaining lines. `sizes` has one entry for each of the header's `axes`. */
vw_status vw_data_named(vw_reading *reading, const char *value, const int64_t *sizes, int axes,
                        const vw_data_layout *form, vw_error *err);

/* Whether that field is "LIST", perhaps with the axes in each file: "LIST 2" or "LIST 2D". */
bool vw_names_a_list(const char *value);

#endif
