/* Opening images as the file flags ask. */
#ifndef CLI_FILES_H
#define CLI_FILES_H

#include "external.h"

#include <voxwarp/elastix.h>

/* One frame, as --raw-size, --raw-type and --raw-components describe it. */
vw_status raw_frame_from_flags(const arguments *args, vw_image_info *frame, vw_error *err);

/* Opens the command's first operand. Raw data on standard input may hold any number of frames. */
vw_status open_input(const arguments *args, vw_reader **reader, vw_error *err);

/* Opens the file that a flag names. `*reader` is NULL if the flag was not given. */
vw_status open_flag_file(const arguments *args, option_id id, vw_reader **reader, vw_error *err);

/* The same for --overlay, whose palette may be applied. */
vw_status open_overlay(const arguments *args, bool applies_palette, vw_reader **reader,
                       vw_error *err);

/* The same for --mask or --crop-to. */
vw_status open_mask(const arguments *args, option_id id, vw_reader **reader, vw_error *err);

/* As vw_points_read, but "-" is standard input. */
vw_status read_points(const char *path, int ndim, vw_points **points, vw_error *err);

/* As vw_points_write_moved, to the last operand. */
vw_status write_moved_points(const arguments *args, const vw_points *points, const double *places,
                             vw_error *err);

/* Reads a transform file or a displacement field. */
vw_status read_transform(const arguments *args, const vw_transform_file *file,
                         vw_transform **transform, vw_grid *output_grid, vw_error *err);

vw_status read_frame_matrices(const arguments *args, const vw_transform_file *file, int *ndim,
                              int64_t *count, double **rows, vw_error *err);

/* The unit of the grid of a displacement field's file. 0 for any other transform, or if unknown. */
vw_status read_field_unit(const arguments *args, const char *path, double *unit_mm, vw_error *err);

/* Reads a parameter file of elastix, with its settings. */
vw_status read_elastix(const arguments *args, const char *path, vw_elastix **elastix,
                       vw_error *err);

/* The files that an output comes from. It takes the space codes of the one whose grid it has, and
 * what still holds of the other's header. Either may be NULL. */
typedef struct provenance {
    const vw_reader *values, *grid;
    vw_value_kind kind;   /* of the output's values, where more is known than the header says */
    const store_job *job; /* NULL if a store's labels cannot follow their image */
    const vw_metadata *header; /* if set, it replaces that of `values` */
    bool components_as_frames;
} provenance;

vw_status open_output(const arguments *args, const char *path, const vw_image_info *info,
                      provenance from, vw_writer **writer, vw_error *err);

/* Writes a whole file, which is not empty. After a failure an existing one is as it was. */
vw_status write_text(const char *path, const char *text, size_t length, vw_error *err);

#endif
