/* Reading an external format, such as DICOM, box by box from the assistant. */
#ifndef CLI_PYTHON_READER_H
#define CLI_PYTHON_READER_H

#include <voxwarp/io.h>

/* As vw_reader_open, which it is for any other format or without Python. `part` picks one of
 * several images, such as a DICOM series, and may be NULL. The path must outlive the reader. */
vw_status open_any_format(const char *path, const char *part, const vw_read_options *options,
                          vw_reader **reader, vw_error *err);

#endif
