/* AFNI's matrices (.aff12.1D) and warps. Both lead from the base to the source in LPS, which AFNI
 * calls DICOM order, as if each image lay on its cardinal grid. */
#include "core/grid.h"
#include "io/transforms/spaces.h"
#include "io/transforms/text_matrix.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* ---- Cardinal grids -------------------------------------------------------------------------- */

static double dot(const double a[3], const double b[3])
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

/* The directions of the index's axes, each made perpendicular to those before it. */
static void orthonormal_axes(const vw_affine *world_from_index, double axes[3][3])
{
    for (int a = 0; a < 3; a++) {
        for (int r = 0; r < 3; r++)
            axes[a][r] = world_from_index->matrix[r][a];
        for (int before = 0; before < a; before++) {
            const double along = dot(axes[a], axes[before]);
            for (int r = 0; r < 3; r++)
                axes[a][r] -= along * axes[before][r];
        }
        const double length = sqrt(dot(axes[a], axes[a]));
        for (int r = 0; r < 3; r++)
            axes[a][r] /= length;
    }
}

/* The grid with the same first voxel and spacing, whose axes are the nearest of the world's. */
static vw_affine cardinal(const vw_affine *world_from_index)
{
    static const int orders[][3] = {{0, 1, 2}, {0, 2, 1}, {1, 0, 2},
                                    {1, 2, 0}, {2, 0, 1}, {2, 1, 0}};
    double axes[3][3], best = 0;
    orthonormal_axes(world_from_index, axes);
    const int *nearest = orders[0];
    for (int i = 0; i < VW_COUNT(orders); i++) {
        const int *order = orders[i];
        const double fit =
            fabs(axes[0][order[0]]) + fabs(axes[1][order[1]]) + fabs(axes[2][order[2]]);
        if (fit > best) {
            best = fit;
            nearest = order;
        }
    }
    const double(*stated)[3] = world_from_index->matrix;
    vw_affine placed = {0};
    for (int a = 0; a < 3; a++) {
        const double spacing = hypot(hypot(stated[0][a], stated[1][a]), stated[2][a]);
        placed.matrix[nearest[a]][a] = copysign(spacing, axes[a][nearest[a]]);
        placed.offset[a] = world_from_index->offset[a];
    }
    return placed;
}

/* The files do not say whether the images were oblique. */
static vw_status need_images(const vw_transform_reading *reading, vw_error *err)
{
    VW_TRY(vw_need_moving(reading, err));
    return vw_need_reference(reading, err);
}

/* ---- Matrices -------------------------------------------------------------------------------- */

enum { NUMBERS = 3 * 4 };

static bool states_matrices(const char *head, int64_t count)
{
    return vw_has_comment(head, count, "3dallineate matrices") ||
           vw_has_comment(head, count, "3dvolreg matrices");
}

static bool states_parameters(const char *head, int64_t count)
{
    return vw_has_comment(head, count, "3dallineate parameters");
}

static bool recognises_text(const char *head, int64_t count)
{
    return states_matrices(head, count) || states_parameters(head, count);
}

/* 3dAllineate's parameters are three shifts, angles, scales and shears. As a matrix, scales near 1
 * and shears near 0 would put the head's x axis along z. */
static bool looks_like_parameters(const vw_text_matrix *text)
{
    enum { SCALES = 6, SHEARS = 9 };
    bool looks = text->columns == NUMBERS;
    for (int a = 0; looks && a < 3; a++)
        looks =
            fabs(log(text->values[SCALES + a])) < log(2) && fabs(text->values[SHEARS + a]) < 0.4;
    return looks;
}

static vw_status refuse_parameters(vw_error *err)
{
    return vw_fail(err, VW_EFORMAT,
                   "these are AFNI's shifts and angles, and no matrix; use the .aff12.1D that "
                   "-1Dmatrix_save writes");
}

/* A matrix is one line or, alone in its file, three or four. */
static vw_status count_matrices(const vw_text_matrix *text, int64_t *count, vw_error *err)
{
    enum { RIGID_PARAMETERS = 6 };
    *count = text->columns == NUMBERS ? text->rows : 1;
    if (text->columns == NUMBERS || (text->columns == 4 && text->rows == 3))
        return VW_OK;
    if (text->columns == 4 && text->rows == 4)
        return vw_affine_of_homogeneous(3, text->values, &(vw_affine){0}, err);
    if (text->columns == RIGID_PARAMETERS)
        return refuse_parameters(err);
    return vw_fail(err, VW_EFORMAT,
                   "a matrix of AFNI is a line of 12 numbers, or 3 lines of 4 (here: rows %" PRId64
                   ", columns %d)",
                   text->rows, text->columns);
}

static vw_status take_matrices(const vw_text_matrix *text, vw_transform_reading *reading,
                               vw_error *err)
{
    int64_t count;
    vw_program_spaces spaces;
    VW_TRY(count_matrices(text, &count, err));
    VW_TRY(need_images(reading, err));
    VW_TRY(vw_program_spaces_of(reading, cardinal, &spaces, err));
    VW_TRY(vw_frames_alloc(reading, 3, count, err));
    for (int64_t i = 0; i < count; i++) {
        const vw_affine stated = vw_affine_of_rows(3, text->values + i * NUMBERS);
        const vw_affine map =
            vw_affine_product(&spaces.input_from_program, &stated, &spaces.program_from_output);
        if (vw_frame_set(reading, i, &map, err) != VW_OK)
            return vw_fail(err, VW_EFORMAT, "matrix %" PRId64 ": %s", i, err ? err->message : "");
    }
    return VW_OK;
}

static vw_status read_matrices(vw_transform_reading *reading, vw_error *err)
{
    const char *head;
    int64_t count;
    VW_TRY(vw_stream_peek(reading->stream, VW_HEAD_BYTES, &head, &count, err));
    if (states_parameters(head, count))
        return refuse_parameters(err);
    const bool is_stated = states_matrices(head, count);
    vw_text_matrix text;
    vw_status status = vw_text_matrix_read(reading->stream, &text, err);
    if (status == VW_OK)
        status = !is_stated && looks_like_parameters(&text) ? refuse_parameters(err)
                                                            : take_matrices(&text, reading, err);
    free(text.values);
    return status;
}

const vw_transform_format vw_transform_format_afni_matrices = {.name = "a matrix of AFNI",
                                                               .prefixes = {{"afni", "AFNI"}},
                                                               .is_text = true,
                                                               .takes_images = true,
                                                               .holds_frames = true,
                                                               .recognises = recognises_text,
                                                               .read = read_matrices};

/* ---- Warps ----------------------------------------------------------------------------------- */

/* A warp has no intent. One that has been given an intent is meant for other programs. */
static bool lacks_intent(const vw_nifti_header *header)
{
    return header->intent_code == 0;
}

/* AFNI's extension of the header labels the volumes. */
static bool has_labels_of_warp(const char *head, int64_t count)
{
    return vw_nifti_version(head, count) && vw_has_afni_warp_labels(head, (size_t)count);
}

static vw_status append_warp(const vw_transform_reading *reading, vw_field_file *field,
                             vw_transform *transform, vw_error *err)
{
    (void)reading;
    vw_grid *grid = vw_field_file_grid(field);
    const vw_affine stated = vw_grid_world_from_index(grid), placed = cardinal(&stated);
    for (int r = 0; r < grid->ndim; r++)
        for (int a = 0; a < grid->ndim; a++)
            grid->direction[r][a] = placed.matrix[r][a] / grid->spacing[a];
    /* Under 3dQwarp -allineate the displacements include a matrix, which is best taken out. */
    const vw_affine identity = vw_affine_identity();
    const vw_field_options options = {.outside = VW_FIELD_NEAREST};
    return vw_field_file_append_positions(field, &identity, &identity, options, transform, err);
}

static vw_status read_warp(vw_transform_reading *reading, vw_error *err)
{
    VW_TRY(vw_name_file("", reading->path, need_images(reading, err), err));
    return vw_read_in_program_space(reading, cardinal, append_warp, err);
}

const vw_transform_format vw_transform_format_afni_warp = {.name = "a warp of AFNI",
                                                           .prefixes = {{"afni", "AFNI"}},
                                                           .is_image = true,
                                                           .takes_images = true,
                                                           .names_path = true,
                                                           .recognises = has_labels_of_warp,
                                                           .recognises_nifti = lacks_intent,
                                                           .read = read_warp};
