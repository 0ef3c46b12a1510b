/* elastix's parameter files among the formats of transforms. */
#include "core/grid.h"
#include "io/transforms/elastix/elastix.h"

#include <string.h>

enum { MOST_FRAMES = 10000 };

static vw_status append_affine(vw_transform *transform, const vw_affine *map, vw_error *err)
{
    double rows[VW_MOST_ROW_VALUES];
    vw_rows_of_affine(vw_transform_ndim(transform), map, rows);
    return vw_transform_append_matrix(transform, rows, err);
}

/* Takes each point of one grid to the point of the same index in the other. */
static vw_status append_regridding(vw_transform *transform, const vw_grid *from, const vw_grid *to,
                                   vw_error *err)
{
    const vw_affine world_from_index = vw_grid_world_from_index(to);
    vw_affine map = vw_grid_world_from_index(from);
    VW_TRY(vw_invert_stated(&map, &map, err));
    map = vw_affine_compose(&world_from_index, &map);
    return append_affine(transform, &map, err);
}

/* Without UseDirectionCosines, elastix has worked as if both images lay along the world's axes. */
static vw_status restore_directions(const vw_elastix *elastix, vw_transform_reading *reading,
                                    const vw_transform *chain, vw_error *err)
{
    const int ndim = vw_transform_ndim(chain);
    vw_grid stated, used, moving = reading->moving.grid;
    VW_TRY(vw_need_moving(reading, err));
    VW_TRY(vw_elastix_result_grids(elastix, ndim, &stated, &used, err));
    memcpy(moving.direction, vw_affine_identity().matrix, sizeof moving.direction);
    VW_TRY(vw_transform_create(ndim, &reading->transform, err));
    VW_TRY(append_regridding(reading->transform, &stated, &used, err));
    VW_TRY(vw_transform_append(reading->transform, chain, err));
    return append_regridding(reading->transform, &moving, &reading->moving.grid, err);
}

/* Replaces the reading's transform. */
static vw_status make_transform(const vw_elastix *elastix, int ndim, double time,
                                vw_transform_reading *reading, vw_error *err)
{
    vw_transform_free(reading->transform);
    VW_TRY(vw_elastix_chain(elastix, ndim, time, &reading->transform, err));
    if (elastix->uses_directions)
        return VW_OK;
    vw_transform *chain = reading->transform;
    reading->transform = NULL;
    const vw_status status = restore_directions(elastix, reading, chain, err);
    vw_transform_free(chain);
    return vw_name_file("", reading->path, status, err);
}

static vw_status start_frames(const vw_elastix *elastix, vw_transform_reading *reading,
                              vw_error *err)
{
    const int ndim = elastix->ndim - 1, frames = elastix->grid.size[ndim];
    if (ndim == 1)
        return vw_fail(err, VW_EFORMAT, "this is one 2D transform, and no stack of them");
    VW_TRY(vw_keys_require(&elastix->last->keys, "Size", err));
    if (frames > MOST_FRAMES)
        return vw_fail(err, VW_EFORMAT, "this has %d frames, and voxwarp takes up to %d of elastix",
                       frames, MOST_FRAMES);
    return vw_frames_alloc(reading, ndim, frames, err);
}

static vw_status make_frames(const vw_elastix *elastix, vw_transform_reading *reading,
                             vw_error *err)
{
    VW_TRY(vw_name_file("", reading->path, start_frames(elastix, reading, err), err));
    for (int64_t i = 0; i < reading->frames; i++) {
        VW_TRY(make_transform(elastix, reading->ndim, vw_elastix_grid_time(&elastix->grid, i),
                              reading, err));
        if (!vw_transform_matrix(reading->transform, vw_frame_rows(reading, i)))
            return vw_fail(err, VW_EFORMAT,
                           "%s: this holds warps, and not a matrix for each frame; apply it with "
                           "voxwarp transformix",
                           reading->path);
    }
    vw_transform_free(reading->transform);
    reading->transform = NULL;
    return VW_OK;
}

/* ITK does not read the calibration of ImageJ or OME, and gives such a TIFF a spacing of 1. */
static void warn_if_in_pixels(const vw_transform_reading *reading)
{
    const vw_grid *fixed = &reading->reference_grid;
    bool is_in_pixels = true, is_calibrated = false;
    for (int a = 0; a < fixed->ndim; a++) {
        is_in_pixels &= fixed->spacing[a] == 1 && fixed->origin[a] == 0;
        is_calibrated |= reading->moving.grid.spacing[a] != 1;
    }
    if (is_in_pixels && is_calibrated && reading->moving.has_other_unit)
        vw_warn(&reading->listener,
                "its grid has a spacing of 1, as if elastix had not read the images' calibration, "
                "which voxwarp has; if so, apply it with voxwarp transformix");
}

static vw_status apply(const vw_elastix *elastix, vw_transform_reading *reading, vw_error *err)
{
    const bool has_frames = reading->per_frame || elastix->ndim == 4;
    const int ndim = elastix->ndim - has_frames;
    VW_TRY(has_frames ? make_frames(elastix, reading, err)
                      : make_transform(elastix, ndim, 0, reading, err));
    if (!elastix->grid.ndim)
        return VW_OK;
    VW_TRY(vw_name_file("", reading->path,
                        vw_elastix_grid_space(&elastix->grid, ndim, &reading->reference_grid, err),
                        err));
    warn_if_in_pixels(reading);
    return VW_OK;
}

static vw_status read_elastix(vw_transform_reading *reading, vw_error *err)
{
    vw_elastix *elastix;
    vw_status status =
        vw_elastix_read_stream(reading->path, reading->stream, reading->options, &elastix, err);
    if (status == VW_OK)
        status = apply(elastix, reading, err);
    vw_elastix_free(elastix);
    return status;
}

const vw_transform_format vw_transform_format_elastix = {.name = "a parameter file of elastix",
                                                         .is_text = true,
                                                         .takes_images = true,
                                                         .takes_any_unit = true,
                                                         .holds_frames = true,
                                                         .names_path = true,
                                                         .recognises = vw_keys_recognise,
                                                         .read = read_elastix};
