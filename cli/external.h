/* The formats that the library only recognises: DICOM, Zarr and the dialects of TIFF. The command
 * reads and writes them through callbacks, which the Python package gives it (extension.c). */
#ifndef CLI_EXTERNAL_H
#define CLI_EXTERNAL_H

#include "arguments.h"

#include <voxwarp/io.h>

typedef enum file_role { ROLE_INPUT, ROLE_MASK, ROLE_OTHER } file_role;

typedef struct read_request {
    const char *path; /* it must outlive the reader */
    file_role role;
    const char *format; /* as vw_external_format names it, or NULL if the library reads it */
    const char *labels; /* the name of the image's labels to read in its place, or NULL */
    vw_read_options options;
} read_request;

/* The job that fills a store, as far as the store's writer must know it. */
typedef struct store_job {
    vw_value_kind input_kind; /* which a cluster's workers then need not look for */
    /* Does to the input's labels of this name what was done to their image. */
    vw_status (*write_labels)(const struct store_job *self, const char *name, void *store,
                              vw_error *err);
} store_job;

typedef struct write_request {
    const char *path;     /* it must outlive the writer */
    const store_job *job; /* so must this. NULL if the command does not take labels along */
    void *store;          /* as write_labels was given it, if these are labels; else NULL */
    vw_write_options options;
} write_request;

typedef struct external_formats {
    /* As vw_reader_open. Under --scheduler it opens every image, so that workers can do the same.
     */
    vw_status (*open)(const arguments *args, const read_request *request, vw_reader **reader,
                      vw_error *err);
    /* As vw_writer_open. Under --scheduler the writer takes no voxels, and its commit has the
     * cluster make them. */
    vw_status (*create)(const arguments *args, const write_request *request,
                        const vw_image_info *info, vw_writer **writer, vw_error *err);
    /* The memory that the open readers and writers will need for their chunks. */
    int64_t (*reserved_bytes)(void);
} external_formats;

#endif
