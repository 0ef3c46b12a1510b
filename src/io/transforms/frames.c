/* One linear transform for each frame of a series: an ITK list, or an array of matrices. */
#include "io/format.h"
#include "io/storage.h"
#include "io/transforms/itk/itk.h"
#include "io/transforms/read.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct frame_matrices {
    int ndim;
    int64_t count;
    double *rows;
} frame_matrices;

static vw_status make_room(frame_matrices *frames, int ndim, int64_t count, vw_error *err)
{
    *frames =
        (frame_matrices){ndim, count, calloc((size_t)count, sizeof(double) * ndim * (ndim + 1))};
    return frames->rows ? VW_OK : vw_fail_memory(err);
}

static double *rows_of(const frame_matrices *frames, int64_t frame)
{
    return frames->rows + frame * frames->ndim * (frames->ndim + 1);
}

static vw_status take_entries(const vw_entries *entries, frame_matrices *frames, vw_error *err)
{
    if (vw_entry_is(&entries->items[0], "CompositeTransform"))
        return vw_fail(err, VW_EFORMAT,
                       "this is one composite transform, not a list with one for each frame; give "
                       "it with -t (transform= in Python)");
    VW_TRY(make_room(frames, entries->items[0].ndim, entries->count, err));
    for (int64_t i = 0; i < entries->count; i++) {
        const vw_entry *entry = &entries->items[i];
        if (!vw_entry_is_linear(entry))
            return vw_fail(err, VW_EFORMAT,
                           "%s: a frame's transform must be of one of ITK's linear classes, not a "
                           "%dD %s",
                           entry->place, entry->ndim, entry->class_name);
        VW_TRY(vw_entry_blame(entry, vw_entry_rows(entry, rows_of(frames, i), err), err));
    }
    return VW_OK;
}

static vw_status take_matrix(const vw_image *array, int64_t frame, frame_matrices *frames,
                             vw_error *err)
{
    const int ndim = frames->ndim, side = ndim + 1;
    const vw_storage as_stored = {.type = array->info.type, .slope = 1};
    const char *stored = (const char *)array->buffer.data + frame * array->buffer.stride[VW_Z];
    double matrix[4 * 4];
    vw_values_scale((char *)matrix, VW_FLOAT64, stored, &as_stored, side * side);
    for (int c = 0; c < side; c++) /* inverting in float32 leaves some noise there */
        if (!(fabs(matrix[ndim * side + c] - (c == ndim)) <= 1e-5))
            return vw_fail(err, VW_EFORMAT, "the last row must be 0 0 %s1; is it transposed?",
                           ndim == 3 ? "0 " : "");
    memcpy(rows_of(frames, frame), matrix, sizeof(double) * ndim * side);
    return vw_check_rows(ndim, matrix, err);
}

static vw_status take_array(const vw_image *array, frame_matrices *frames, vw_error *err)
{
    const int64_t *size = array->info.grid.size;
    VW_TRY(make_room(frames, (int)size[VW_X] - 1, size[VW_Z], err));
    for (int64_t i = 0; i < frames->count; i++)
        if (take_matrix(array, i, frames, err) != VW_OK)
            return vw_fail(err, VW_EFORMAT, "matrix %" PRId64 ": %s", i, err ? err->message : "");
    return VW_OK;
}

static bool holds_matrices(const vw_reader *reader)
{
    const vw_image_info *info = vw_reader_info(reader);
    const int64_t side = info->grid.size[VW_X];
    return strcmp(vw_reader_format(reader), "npy") == 0 && info->type != VW_FLOAT16 &&
           info->grid.ndim == 3 && (side == 3 || side == 4) && info->grid.size[VW_Y] == side;
}

static vw_status read_array(const char *path, frame_matrices *frames, vw_error *err)
{
    vw_reader *reader;
    vw_status status = vw_reader_open(path, NULL, &reader, err);
    /* VW_EINVAL is how an array of more than three axes is refused. */
    const bool misfits = status == VW_OK ? !holds_matrices(reader) : status == VW_EINVAL;
    vw_reader_close(reader);
    if (misfits)
        return vw_blame("", path,
                        vw_fail(err, VW_EFORMAT,
                                "the frames' transforms must be an ITK list, or an npy array of "
                                "n x 4 x 4 (in 2D, n x 3 x 3) in float32 or float64"),
                        err);
    VW_TRY(status);
    vw_image array;
    VW_TRY(vw_read(path, NULL, &array, err));
    status = vw_blame("", path, take_array(&array, frames, err), err);
    vw_image_free(&array);
    return status;
}

vw_status vw_frame_matrices_read(const char *path, int *ndim, int64_t *count, double **rows,
                                 vw_error *err)
{
    if (!path || !ndim || !count || !rows)
        return vw_fail(err, VW_EINVAL, "vw_frame_matrices_read was given NULL");
    vw_entries entries = {0};
    frame_matrices frames = {0};
    vw_status status = vw_entries_read(path, &entries, err);
    if (status == VW_OK && entries.count == 0)
        status = read_array(path, &frames, err);
    else if (status == VW_OK)
        status = vw_blame("", path, take_entries(&entries, &frames, err), err);
    vw_entries_free(&entries);
    if (status != VW_OK) {
        free(frames.rows);
        frames = (frame_matrices){0};
    }
    *ndim = frames.ndim;
    *count = frames.count;
    *rows = frames.rows;
    return status;
}

void vw_frame_matrices_free(double *rows)
{
    free(rows);
}
