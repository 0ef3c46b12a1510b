/* NiftyReg's fields, spline grids and velocities. They are NIfTI images in RAS, whose intent_p1
 * gives their kind. Its matrices are bare, and take the prefix ras:. */
#include "core/grid.h"
#include "io/reader.h"
#include "io/transforms/ras.h"
#include "io/transforms/text_matrix.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <voxwarp/fields.h>

typedef struct kind {
    vw_interp interp;
    bool holds_displacements; /* and not positions */
    bool is_velocity;
} kind;

/* By intent_p1. */
static const kind kinds[] = {
    {.interp = VW_LINEAR},
    {.interp = VW_LINEAR, .holds_displacements = true},
    {.interp = VW_BSPLINE3},
    {.interp = VW_LINEAR, .is_velocity = true},
    {.interp = VW_LINEAR, .holds_displacements = true, .is_velocity = true},
    {.interp = VW_BSPLINE3, .is_velocity = true},
};

static const kind *kind_of(const vw_transform_reading *reading)
{
    return &kinds[(int)reading->nifti->intent_p[0]];
}

static bool is_spline(const kind *of)
{
    return of->interp == VW_BSPLINE3;
}

/* ---- The matrices in the header's extensions ------------------------------------------------- */

/* A symmetric registration keeps its initial matrix in two halves. */
typedef struct halves {
    vw_affine first, second;
} halves;

static vw_status read_half(const char *bytes, bool swapped, vw_affine *half, vw_error *err)
{
    float stored[4 * 4];
    double values[4 * 4];
    memcpy(stored, bytes, sizeof stored);
    if (swapped)
        vw_values_swap((char *)stored, sizeof *stored, VW_COUNT(stored));
    for (int i = 0; i < VW_COUNT(stored); i++)
        values[i] = stored[i];
    VW_TRY(vw_affine_of_homogeneous(3, values, half, err));
    *half = vw_affine_of_ras(half);
    return vw_check_rows(3, values, err);
}

/* NiftyReg takes the first two extensions for matrices, whatever they are, except in a plain field.
 * That may have those of the reference image. */
static vw_status read_halves(const vw_transform_reading *reading, const vw_field_file *field,
                             halves *both, vw_error *err)
{
    *both = (halves){vw_affine_identity(), vw_affine_identity()};
    if (!is_spline(kind_of(reading)) && !kind_of(reading)->is_velocity)
        return VW_OK;
    const vw_text *extensions = &vw_reader_metadata(vw_field_file_reader(field))->extensions;
    vw_extension next;
    size_t at = 0;
    for (int i = 0; i < 2 && vw_extension_at(extensions, at, &next); i++) {
        if (next.code != 0 || (size_t)next.bytes < sizeof next + sizeof(float[4 * 4]))
            return vw_fail(err, VW_EFORMAT, "the header's extension %d is no matrix of NiftyReg",
                           i + 1);
        if (read_half(extensions->bytes + at + sizeof next, reading->nifti->swapped,
                      i == 0 ? &both->first : &both->second, err) != VW_OK)
            return vw_fail(err, VW_EFORMAT, "the header's extension %d: %s", i + 1,
                           err ? err->message : "");
        at += (size_t)next.bytes;
    }
    return VW_OK;
}

/* ---- Fields and splines ---------------------------------------------------------------------- */

/* Appends the map that the voxels hold. A spline's grid lies where the first half leads. This takes
 * over `field`. */
static vw_status append_stored(const vw_transform_reading *reading, vw_field_file *field,
                               const vw_affine *first_half, vw_transform *transform, vw_error *err)
{
    const kind *of = kind_of(reading);
    const vw_status status =
        is_spline(of) ? vw_append_stated(reading, first_half, transform, err) : VW_OK;
    if (status != VW_OK) {
        vw_field_file_close(field);
        return status;
    }
    const vw_affine identity = vw_affine_identity();
    const vw_field_options options = {.interp = of->interp, .outside = VW_FIELD_NEAREST};
    return vw_field_file_append_positions(field, &vw_lps_from_ras,
                                          of->holds_displacements ? &identity : NULL, options,
                                          transform, err);
}

/* ---- Velocities ------------------------------------------------------------------------------ */

/* NiftyReg exponentiates a spline on the reference's grid. */
static vw_grid grid_of_sform(const vw_registered_image *image)
{
    vw_grid grid = image->grid;
    for (int r = 0; r < grid.ndim; r++) {
        grid.origin[r] = image->sform_from_index.offset[r];
        for (int a = 0; a < grid.ndim; a++)
            grid.direction[r][a] = image->sform_from_index.matrix[r][a] / grid.spacing[a];
    }
    return grid;
}

static vw_status find_displacements(const vw_transform_reading *reading, const vw_transform *map,
                                    const vw_image *field, vw_error *err)
{
    const vw_run_options run = {sizeof run, .device = "cpu", .threads = reading->options->threads};
    return vw_transform_field(map, VW_DISPLACEMENT, field, &run, err);
}

/* The velocity is what the flow adds to the first half. This gives a 2^|intent_p2|-th of it, which
 * runs backwards if intent_p2 is negative. */
static vw_status scale(const vw_transform_reading *reading, const vw_transform *flow,
                       const vw_affine *first_half, const vw_image *step, vw_error *err)
{
    const int ndim = step->info.grid.ndim;
    const double squarings = reading->nifti->intent_p[1];
    const double weight = copysign(exp2(-fabs(squarings)), squarings);
    vw_transform *half = NULL, *scaled = NULL;
    vw_status status = vw_transform_create(ndim, &half, err);
    if (status == VW_OK)
        status = vw_append_affine(half, first_half, err);
    if (status == VW_OK)
        status = vw_transform_create(ndim, &scaled, err);
    if (status == VW_OK)
        status = vw_transform_add(scaled, half, -weight, err);
    if (status == VW_OK)
        status = vw_transform_add(scaled, flow, weight, err);
    if (status == VW_OK)
        status = find_displacements(reading, scaled, step, err);
    vw_transform_free(half);
    vw_transform_free(scaled);
    return status;
}

/* Replaces `step` with itself applied twice. `spare` is an image like it, and they change places.
 */
static vw_status square(const vw_transform_reading *reading, vw_image *step, vw_image *spare,
                        vw_error *err)
{
    const vw_field_options options = {sizeof options, .outside = VW_FIELD_NEAREST};
    vw_transform *twice;
    vw_status status = vw_transform_create(step->info.grid.ndim, &twice, err);
    for (int i = 0; i < 2 && status == VW_OK; i++)
        status = vw_transform_append_field(twice, step, &options, err);
    if (status == VW_OK)
        status = find_displacements(reading, twice, spare, err);
    vw_transform_free(twice);
    const vw_image squared = *spare;
    *spare = *step;
    *step = squared;
    return status;
}

static void release_image(void *image)
{
    vw_image_free(image);
    free(image);
}

static vw_status check_room(const vw_transform_reading *reading, const vw_image_info *info,
                            vw_error *err)
{
    const int64_t most_bytes = reading->options->max_field_bytes;
    int64_t bytes;
    VW_TRY(vw_image_bytes(info, &bytes, err));
    if (most_bytes <= 0 || bytes <= most_bytes)
        return VW_OK;
    return vw_fail(err, VW_ENOMEM,
                   "a velocity is exponentiated in memory, where its field of %" PRId64
                   " bytes does not fit the cap; raise that, or make the field with "
                   "reg_transform -def",
                   bytes);
}

/* Scaling and squaring. The first half is added to the result, and not composed with it. */
static vw_status append_exponential(const vw_transform_reading *reading, const vw_transform *flow,
                                    const vw_affine *first_half, const vw_grid *grid,
                                    vw_transform *transform, vw_error *err)
{
    const vw_image_info info = {*grid, VW_FLOAT32, .components = grid->ndim};
    VW_TRY(check_room(reading, &info, err));
    vw_image *step = calloc(1, sizeof *step), spare = {0};
    if (!step)
        return vw_fail_memory(err);
    vw_status status = vw_image_alloc(&info, step, err);
    if (status == VW_OK)
        status = vw_image_alloc(&info, &spare, err);
    if (status == VW_OK)
        status = scale(reading, flow, first_half, step, err);
    for (int i = 0; i < abs((int)reading->nifti->intent_p[1]) && status == VW_OK; i++)
        status = square(reading, step, &spare, err);
    vw_image_free(&spare);

    double rows[VW_MOST_ROW_VALUES];
    vw_rows_of_affine(grid->ndim, first_half, rows);
    const vw_field_options options = {sizeof options, .bulk = rows, .release = release_image,
                                      .release_context = step, .outside = VW_FIELD_NEAREST};
    if (status == VW_OK)
        status = vw_transform_append_field(transform, step, &options, err);
    if (status != VW_OK)
        release_image(step);
    return status;
}

/* This takes over `field`. */
static vw_status append_velocity(const vw_transform_reading *reading, vw_field_file *field,
                                 const vw_affine *first_half, vw_transform *transform,
                                 vw_error *err)
{
    const int ndim = vw_transform_ndim(transform);
    const vw_grid grid = is_spline(kind_of(reading)) ? grid_of_sform(&reading->reference)
                                                     : *vw_field_file_grid(field);
    vw_transform *flow = NULL;
    vw_status status = grid.ndim == ndim
                           ? vw_transform_create(ndim, &flow, err)
                           : vw_fail(err, VW_EFORMAT, "the velocity is %dD, but its reference %dD",
                                     ndim, grid.ndim);
    if (status != VW_OK) {
        vw_field_file_close(field);
        return vw_name_file("", reading->path, status, err);
    }
    status = append_stored(reading, field, first_half, flow, err);
    if (status == VW_OK)
        status =
            vw_name_file("", reading->path,
                         append_exponential(reading, flow, first_half, &grid, transform, err), err);
    vw_transform_free(flow);
    return status;
}

/* ---- The format ------------------------------------------------------------------------------ */

static bool recognises(const vw_nifti_header *header)
{
    return vw_starts_with(header->intent_name, "nreg_");
}

static bool is_whole(double number, double least, double most)
{
    return number >= least && number <= most && number == floor(number);
}

static vw_status check_header(const vw_transform_reading *reading, vw_error *err)
{
    enum { MOST_SQUARINGS = 30 };
    const vw_nifti_header *header = reading->nifti;
    const double *parameters = header->intent_p;
    if (strcmp(header->intent_name, "NREG_TRANS") != 0)
        return vw_refuse_transform("a transform of an early NiftyReg",
                                   "make a field of it with that version's reg_transform", err);
    if (!is_whole(parameters[0], 0, VW_COUNT(kinds) - 1))
        return vw_fail(
            err, VW_EFORMAT,
            "voxwarp applies NiftyReg's kinds 0 to %d, but intent_p1 is %g; make a field "
            "of it with reg_transform -def",
            VW_COUNT(kinds) - 1, parameters[0]);
    const kind *of = kind_of(reading);
    if (of->is_velocity && !is_whole(fabs(parameters[1]), 1, MOST_SQUARINGS))
        return vw_fail(err, VW_EFORMAT,
                       "a velocity's intent_p2 must count 1 to %d squarings, but is %g",
                       MOST_SQUARINGS, parameters[1]);
    return of->is_velocity && is_spline(of) ? vw_need_reference(reading, err) : VW_OK;
}

static vw_status append_any(const vw_transform_reading *reading, vw_field_file *field,
                            vw_transform *transform, vw_error *err)
{
    halves both;
    const vw_status status = read_halves(reading, field, &both, err);
    if (status != VW_OK) {
        vw_field_file_close(field);
        return vw_name_file("", reading->path, status, err);
    }
    VW_TRY((kind_of(reading)->is_velocity ? append_velocity : append_stored)(
        reading, field, &both.first, transform, err));
    return vw_append_stated(reading, &both.second, transform, err);
}

static vw_status read_any(vw_transform_reading *reading, vw_error *err)
{
    VW_TRY(vw_name_file("", reading->path, check_header(reading, err), err));
    return vw_read_in_program_space(reading, NULL, append_any, err);
}

const vw_transform_format vw_transform_format_niftyreg = {.name = "a transform of NiftyReg",
                                                          .is_image = true,
                                                          .takes_images = true,
                                                          .names_path = true,
                                                          .recognises_nifti = recognises,
                                                          .read = read_any};
