/* Reading an external format, DICOM or Zarr, from the assistant. It sends the image's description,
 * and then the pieces of each box that it is sent. */
#ifndef CLI_PYTHON_READER_H
#define CLI_PYTHON_READER_H

#include "arguments.h"

#include <voxwarp/io.h>

/* As vw_reader_open, which it is for any other format or without Python. --dicom-series and
 * --level count only for the input. The path must outlive the reader. */
vw_status open_any_format(const arguments *args, const char *path, bool is_input,
                          const vw_read_options *options, vw_reader **reader, vw_error *err);

/* The labels of this name that the input, an OME-Zarr image, has. */
vw_status open_input_labels(const arguments *args, const char *name, vw_reader **reader,
                            vw_error *err);

#endif
