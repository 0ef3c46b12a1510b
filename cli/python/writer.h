/* Writing an external format, Zarr, through the assistant. It is sent the image's description, and
 * answers with one that has its chunks. Then it takes pieces that each lie in one chunk, up to an
 * empty box. It names each of the input's labels in turn, which are sent in the same way, and then
 * gives an empty name. It puts the store in place when it is sent one more byte. */
#ifndef CLI_PYTHON_WRITER_H
#define CLI_PYTHON_WRITER_H

#include "python/labels.h"

#include <voxwarp/io.h>

/* As vw_writer_open, which it is for any other format or without Python. Under --scheduler the
 * writer takes no voxels, and its commit has the cluster make them. `args` and the path must
 * outlive it, as must `labels`, which may be NULL. */
vw_status create_any_format(const arguments *args, const char *path, const vw_image_info *info,
                            const vw_write_options *options, labels_job *labels, vw_writer **writer,
                            vw_error *err);

/* For labels that the assistant `store` has asked for, or with NULL for a worker's share of them.
 */
vw_status create_labels(const arguments *args, assistant *store, const vw_image_info *info,
                        const vw_write_options *options, vw_writer **writer, vw_error *err);

#endif
