/* FLIRT's matrices, from the moving image's scaled voxels to the reference's: one, several below
 * each other, or a folder of them as mcflirt writes it. */
#include "io/fs/path.h"
#include "io/transforms/fsl/fsl.h"
#include "io/transforms/text_matrix.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { SIDE = 4 };

typedef struct spaces {
    vw_fsl_space moving, reference;
} spaces;

static vw_status read_text(vw_stream *stream, vw_text_matrix *text, vw_error *err)
{
    VW_TRY(vw_text_matrix_read(stream, text, err));
    if (text->columns == SIDE && text->rows % SIDE == 0)
        return VW_OK;
    return vw_fail(err, VW_EFORMAT,
                   "a matrix of FLIRT has 4 rows of 4 numbers (here: rows %" PRId64 ", columns %d)",
                   text->rows, text->columns);
}

static vw_status take_matrix(const double *values, const spaces *of, int64_t frame,
                             vw_transform_reading *reading, vw_error *err)
{
    vw_affine stated, moving_from_reference;
    VW_TRY(vw_affine_of_homogeneous(3, values, &stated, err));
    VW_TRY(vw_invert_stated(&stated, &moving_from_reference, err));
    const vw_affine map = vw_affine_product(&of->moving.world_from_scaled, &moving_from_reference,
                                            &of->reference.scaled_from_world);
    return vw_frame_set(reading, frame, &map, err);
}

static vw_status take_stack(const vw_text_matrix *text, const spaces *of,
                            vw_transform_reading *reading, vw_error *err)
{
    VW_TRY(vw_frames_alloc(reading, 3, text->rows / SIDE, err));
    if (reading->frames == 1)
        return take_matrix(text->values, of, 0, reading, err);
    for (int64_t i = 0; i < reading->frames; i++)
        if (take_matrix(text->values + i * SIDE * SIDE, of, i, reading, err) != VW_OK)
            return vw_fail(err, VW_EFORMAT, "matrix %" PRId64 ": %s", i, err ? err->message : "");
    return VW_OK;
}

/* ---- mcflirt's folder ------------------------------------------------------------------------ */

/* The number in a name such as MAT_0012, or -1 for any other file. */
static int64_t frame_of_file(const char *path)
{
    const char *name = vw_path_name(path);
    if (strncmp(name, "MAT_", strlen("MAT_")) != 0)
        return -1;
    const char *digits = name + strlen("MAT_");
    int64_t frame;
    const bool is_number = strspn(digits, "0123456789") == strlen(digits);
    return is_number && vw_scan_integer(&digits, &frame) ? frame : -1;
}

static vw_status take_file(const char *path, const spaces *of, int64_t frame,
                           vw_transform_reading *reading, vw_error *err)
{
    vw_stream *stream = NULL;
    vw_text_matrix text = {0};
    const char *head;
    int64_t count;
    vw_status status = vw_stream_open(path, &stream, err);
    if (status == VW_OK)
        status = vw_stream_to_text(&stream, &head, &count, err);
    if (status == VW_OK)
        status = read_text(stream, &text, err);
    if (status == VW_OK)
        status = text.rows == SIDE
                     ? take_matrix(text.values, of, frame, reading, err)
                     : vw_fail(err, VW_EFORMAT, "this holds more than one frame's matrix");
    free(text.values);
    vw_stream_close(stream);
    return vw_name_file("", vw_path_name(path), status, err);
}

/* A matrix that has been set is never 0 throughout its first row. */
static bool is_set(const vw_transform_reading *reading, int64_t frame)
{
    const double *row = vw_frame_rows(reading, frame);
    return row[0] != 0 || row[1] != 0 || row[2] != 0;
}

static vw_status take_files(const vw_listing *files, const spaces *of,
                            vw_transform_reading *reading, vw_error *err)
{
    int64_t count = 0;
    for (int64_t i = 0; i < files->count; i++)
        count += frame_of_file(files->paths[i]) >= 0;
    if (count == 0)
        return vw_fail(err, VW_EFORMAT, "the folder holds no MAT_0000, as one of mcflirt's does");
    VW_TRY(vw_frames_alloc(reading, 3, count, err));
    for (int64_t i = 0; i < files->count; i++) {
        const int64_t frame = frame_of_file(files->paths[i]);
        if (frame >= 0 && frame < count)
            VW_TRY(take_file(files->paths[i], of, frame, reading, err));
    }
    for (int64_t frame = 0; frame < count; frame++)
        if (!is_set(reading, frame))
            return vw_fail(err, VW_EFORMAT, "MAT_%04" PRId64 " is missing", frame);
    return VW_OK;
}

/* ---- The format ------------------------------------------------------------------------------ */

static vw_status read_matrices(vw_transform_reading *reading, vw_error *err)
{
    spaces of;
    VW_TRY(vw_need_moving(reading, err));
    VW_TRY(vw_need_reference(reading, err));
    VW_TRY(vw_fsl_space_of(&reading->moving, "the moving image", &of.moving, err));
    VW_TRY(vw_fsl_space_of(&reading->reference, "the reference image", &of.reference, err));
    vw_text_matrix text = {0};
    vw_listing files = {0};
    vw_status status = reading->stream ? read_text(reading->stream, &text, err)
                                       : vw_list_folder(reading->path, &files, err);
    if (status == VW_OK)
        status = reading->stream ? take_stack(&text, &of, reading, err)
                                 : take_files(&files, &of, reading, err);
    vw_listing_release(&files);
    free(text.values);
    return status;
}

const vw_transform_format vw_transform_format_flirt = {.name = "a matrix of FSL's FLIRT",
                                                       .prefixes = {{"fsl", "FLIRT"}},
                                                       .is_text = true,
                                                       .reads_folders = true,
                                                       .takes_images = true,
                                                       .holds_frames = true,
                                                       .read = read_matrices};
