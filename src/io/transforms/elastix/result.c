/* The keys that say which image transformix is to make. */
#include "io/transforms/elastix/elastix.h"

#include <inttypes.h>
#include <string.h>

static vw_status read_type(const vw_keys *keys, const char *key, const char *name, vw_type *type,
                           vw_error *err)
{
    static const char *const names[] = {
        [VW_UINT8] = "unsigned char",  [VW_INT8] = "char",           [VW_UINT16] = "unsigned short",
        [VW_INT16] = "short",          [VW_UINT32] = "unsigned int", [VW_INT32] = "int",
        [VW_UINT64] = "unsigned long", [VW_INT64] = "long",          [VW_FLOAT32] = "float",
        [VW_FLOAT64] = "double"};
    VW_TRY(vw_keys_word(keys, key, &name, err));
    for (int i = 0; i < VW_COUNT(names); i++) {
        *type = (vw_type)i;
        if (names[i] && vw_name_is(name, names[i]))
            return VW_OK;
    }
    return vw_fail(err, VW_EFORMAT,
                   "%s is \"%.40s\"; make it float, double, or char, short, int or long, perhaps "
                   "unsigned",
                   key, name);
}

static vw_status read_interp(const vw_keys *keys, vw_elastix_result *result, vw_error *err)
{
    const char *name = "FinalBSplineInterpolator", *resampler = "DefaultResampler";
    VW_TRY(vw_keys_word(keys, "Resampler", &resampler, err));
    if (!vw_name_is(resampler, "DefaultResampler|OpenCLResampler|CUDAResampler"))
        return vw_fail(err, VW_EFORMAT, "voxwarp does not know the Resampler \"%.60s\"", resampler);
    VW_TRY(vw_keys_word(keys, "ResampleInterpolator", &name, err));
    const bool is_reduced = vw_name_is(name, "FinalReducedDimensionBSplineInterpolator");
    int order = 3;
    if (is_reduced)
        VW_TRY(vw_keys_integers(keys, "FinalReducedDimensionBSplineInterpolationOrder", 1, 0, 5,
                                &order, err));
    vw_interp interp;
    if (is_reduced || vw_name_is(name, "FinalBSplineInterpolator|FinalBSplineInterpolatorFloat")) {
        VW_TRY(vw_keys_integers(keys, "FinalBSplineInterpolationOrder", 1, 0, 5, &order, err));
        interp = order == 0 ? VW_NEAREST : (vw_interp)(VW_BSPLINE0 + order);
    } else if (vw_name_is(name, "FinalLinearInterpolator")) {
        interp = VW_LINEAR;
    } else if (vw_name_is(name, "FinalNearestNeighborInterpolator")) {
        interp = VW_NEAREST;
    } else {
        return vw_fail(err, VW_EFORMAT, "voxwarp does not have the ResampleInterpolator \"%.60s\"",
                       name);
    }
    for (int a = 0; a < result->grid.ndim; a++)
        result->interp[a] = is_reduced && a == result->ndim - 1 ? VW_NEAREST : interp;
    return VW_OK;
}

/* A stranger's file must not be able to place an output outside the caller's folder. */
static vw_status read_name(const vw_keys *keys, const char *key, const char **name, vw_error *err)
{
    VW_TRY(vw_keys_word(keys, key, name, err));
    if (**name && !strchr(*name, '/'))
        return VW_OK;
    return vw_fail(err, VW_EFORMAT, "%s is \"%.60s\", which cannot be a part of a file's name", key,
                   *name);
}

static int axes_of_space(const vw_elastix *elastix)
{
    return elastix->ndim == 4 ? 3 : elastix->ndim;
}

vw_status vw_elastix_result_grids(const vw_elastix *elastix, int ndim, vw_grid *stated,
                                  vw_grid *used, vw_error *err)
{
    vw_elastix_grid grid = elastix->grid;
    VW_TRY(vw_keys_require(&elastix->last->keys, "Size", err));
    VW_TRY(vw_elastix_grid_space(&grid, ndim, stated, err));
    for (int r = 0; r < grid.ndim && !elastix->uses_directions; r++)
        for (int c = 0; c < grid.ndim; c++)
            grid.direction[r][c] = r == c;
    return vw_elastix_grid_space(&grid, ndim, used, err);
}

static vw_status describe(const vw_elastix *elastix, vw_elastix_result *result, vw_error *err)
{
    const vw_keys *keys = &elastix->last->keys;
    const vw_elastix_grid *grid = &elastix->grid;
    vw_image_info *info = &result->info;
    VW_TRY(
        vw_elastix_result_grids(elastix, axes_of_space(elastix), &info->grid, &result->grid, err));
    for (int a = 0; a < info->grid.ndim; a++)
        result->first_index[a] = grid->index[a];
    if (elastix->ndim == 4) {
        info->frames = grid->size[VW_FRAME];
        info->time_step = grid->spacing[VW_FRAME];
        info->time_origin = vw_elastix_grid_time(grid, 0);
    }
    VW_TRY(read_type(keys, "ResultImagePixelType", "short", &info->type, err));
    VW_TRY(read_type(keys, "MovingInternalImagePixelType", "float", &result->internal_type, err));
    VW_TRY(read_interp(keys, result, err));
    VW_TRY(vw_keys_numbers(keys, "DefaultPixelValue", 1, &result->fill, err));
    VW_TRY(vw_keys_flag(keys, "CompressResultImage", &result->compress, err));
    VW_TRY(read_name(keys, "ResultImageName", &result->name, err));
    return read_name(keys, "ResultImageFormat", &result->format, err);
}

vw_status vw_elastix_describe(const vw_elastix *elastix, vw_elastix_result *result, vw_error *err)
{
    if (!elastix || !result)
        return vw_fail(err, VW_EINVAL, "the parameter file or the place for its result is NULL");
    vw_elastix_result ours = {sizeof ours,
                              elastix->ndim,
                              .info = {.components = 1, .frames = 1},
                              .uses_directions = elastix->uses_directions,
                              .name = "result",
                              .format = "mhd"};
    VW_TRY(vw_name_file("", elastix->last->path, describe(elastix, &ours, err), err));
    vw_options_write(result, &ours, sizeof ours);
    return VW_OK;
}

vw_status vw_elastix_transform(const vw_elastix *elastix, int64_t frame, vw_transform **transform,
                               vw_error *err)
{
    if (!elastix || !transform)
        return vw_fail(err, VW_EINVAL, "the parameter file or the place for the transform is NULL");
    *transform = NULL;
    const bool is_series = elastix->ndim == 4;
    if (frame < 0 || frame >= (is_series ? elastix->grid.size[VW_FRAME] : 1))
        return vw_fail(err, VW_EINVAL, "%s: there is no frame %" PRId64, elastix->last->path,
                       frame);
    const double time = is_series ? vw_elastix_grid_time(&elastix->grid, frame) : 0;
    return vw_elastix_chain(elastix, axes_of_space(elastix), time, transform, err);
}
