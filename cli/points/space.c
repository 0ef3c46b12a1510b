#include "points/space.h"

#include "geometry.h"
#include "job.h"
#include "messages.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

vw_status check_space_flags(const arguments *args, vw_error *err)
{
    const setting *index = arg_find(args, OPT_INDEX), *axes = arg_find(args, OPT_AXES);
    const setting *transform = arg_of_group(args, GROUP_TRANSFORM);
    if (index && axes)
        return fail(err, VW_EINVAL, "give only one of --index and --axes");
    if (transform && (index || axes))
        return fail(err, VW_EINVAL, "%s moves world points, so it does not go with %s",
                    setting_name(transform), setting_name(index ? index : axes));
    return VW_OK;
}

/* Refuses flags that take the points for something else than their file says. */
static vw_status check_stated_space(const arguments *args, const vw_points *points, vw_error *err)
{
    const vw_point_space stated = vw_points_space(points);
    const setting *index = arg_find(args, OPT_INDEX), *axes = arg_find(args, OPT_AXES);
    const setting *not_for_indices = axes ? axes : arg_of_group(args, GROUP_TRANSFORM);
    if (stated == VW_SPACE_INDEX && not_for_indices)
        return fail(err, VW_EINVAL, "the points' file holds indices, which do not go with %s",
                    setting_name(not_for_indices));
    if ((stated == VW_SPACE_LPS && index) || (stated == VW_SPACE_RAS && (index || axes)))
        return fail(err, VW_EINVAL,
                    "the points' file holds world points in %s, which do not go with %s",
                    stated == VW_SPACE_LPS ? "LPS" : "RAS", setting_name(index ? index : axes));
    if ((index || stated == VW_SPACE_INDEX) &&
        vw_points_coordinates(points)->info.grid.unit_mm != 0)
        return fail(err, VW_EINVAL,
                    "the points are to be indices, but their header names the unit '%s'; remove "
                    "that unit, or take them as world points",
                    vw_points_unit(points, VW_X));
    return VW_OK;
}

/* ---- Rectilinear grids ----------------------------------------------------------------------- */

/* The library checks this too, but cannot name the file. */
static vw_status check_nodes(const vw_image *axis, char letter, int64_t voxels, vw_error *err)
{
    const int64_t count = axis->info.grid.size[VW_X];
    const double *nodes = axis->buffer.data;
    if (count != voxels)
        return fail(err, VW_EFORMAT,
                    "there are %" PRId64 " nodes, but the image has %" PRId64
                    " voxels along %c; give one for each, and the files in the order x, y, z",
                    count, voxels, letter);
    for (int64_t i = 0; i < count; i++) {
        const bool in_order =
            i == 0 || (nodes[1] > nodes[0] ? nodes[i] > nodes[i - 1] : nodes[i] < nodes[i - 1]);
        if (!in_order || !isfinite(nodes[i]))
            return fail(err, VW_EFORMAT,
                        "node %" PRId64 " is %.15g; an axis must be finite, and strictly rising or "
                        "falling",
                        i + 1, nodes[i]);
    }
    return VW_OK;
}

static vw_status read_axes(const char *list, const vw_grid *input, const vw_points *points,
                           point_space *space, vw_resample_options *options, vw_error *err)
{
    int count = 1;
    for (const char *c = list; *c; c++)
        count += *c == ',';
    if (count != input->ndim)
        return fail(err, VW_EINVAL, "--axes: a %dD image needs a file for each axis, not %d",
                    input->ndim, count);
    for (int a = 0; a < count; a++) {
        char path[PATH_MAX];
        const int length = (int)strcspn(list, ",");
        if (length == 0)
            return fail(err, VW_EINVAL, "--axes: an entry is empty; write x.txt,y.txt");
        snprintf(path, sizeof path, "%.*s", length, list);
        list += length + 1;
        TRY(vw_axis_read_for(points, path, a, &space->axes[a], err));
        TRY(blame(path, check_nodes(&space->axes[a], "xyz"[a], input -> size[a], err), err));
        options->axes[a] = space->axes[a].buffer.data;
    }
    return VW_OK;
}

/* ---- World points ---------------------------------------------------------------------------- */

static bool counts_voxels(const char *unit)
{
    static const char *const starts[] = {"px", "pix", "vox", "ind"};
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
        if (strncasecmp(unit, starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}

/* The factor from the points' unit, which a header such as "x (um)" names, to the input's. An input
 * without a unit may be in millimetres, or its axes may not be lengths. */
static vw_status find_unit_factor(const arguments *args, const vw_points *points,
                                  const vw_grid *input, double *factor, vw_error *err)
{
    const double unit_mm = vw_points_coordinates(points)->info.grid.unit_mm;
    *factor = unit_mm != 0 && input->unit_mm != 0 ? unit_mm / input->unit_mm : 1;
    for (int a = 0; a < input->ndim && unit_mm == 0; a++) {
        const char *unit = vw_points_unit(points, a);
        if (*unit && (input->unit_mm != 0 || counts_voxels(unit)))
            return fail(err, VW_EINVAL,
                        "the points' unit '%s' is no known length; give --index if they are "
                        "indices, and else convert them to a unit such as mm",
                        unit);
    }
    if (input->unit_mm == 0 && unit_mm != 0 && unit_mm != 1)
        return fail(err, VW_EINVAL,
                    "%s states no unit to convert the points' '%s' to; if its spacing is in that "
                    "unit too, remove the unit from their header",
                    input_path(args), vw_points_unit(points, VW_X));
    return VW_OK;
}

/* Turns the points, which the library has read as LPS, back into RAS. */
static vw_status restore_ras(point_space *space, vw_error *err)
{
    const vw_image lps = space->points;
    TRY(vw_image_alloc(&lps.info, &space->in_ras, err));
    space->points = space->in_ras;
    const double *from = lps.buffer.data;
    double *to = space->in_ras.buffer.data;
    for (int64_t i = 0; i < lps.info.grid.size[VW_X]; i++)
        for (int a = 0; a < lps.info.components; a++)
            *to++ = *from++ * (a == VW_Z ? 1 : -1);
    return VW_OK;
}

/* The change of coordinates goes into the chain, so that derivatives are in the file's own. */
static vw_status append_change_to_input(const arguments *args, const vw_points *points,
                                        const vw_grid *input, point_space *space, vw_error *err)
{
    double factor, rows[3 * 4] = {0};
    TRY(find_unit_factor(args, points, input, &factor, err));
    const bool flips = vw_points_space(points) == VW_SPACE_RAS && arg_find(args, OPT_GRADIENT);
    if (flips)
        TRY(restore_ras(space, err));
    for (int a = 0; a < input->ndim; a++)
        rows[a * (input->ndim + 1) + a] = flips && a != VW_Z ? -factor : factor;
    return vw_transform_append_matrix(space->transform, rows, err);
}

static vw_status warp_points(const arguments *args, point_space *space, vw_error *err)
{
    if (arg_find(args, OPT_GRADIENT))
        return fail(err, VW_EINVAL,
                    "--gradient takes only linear transforms; apply the warp with 'voxwarp "
                    "resample' first, and sample its result");
    const vw_run_options run = run_options_from_flags(args);
    const vw_image given = space->points;
    TRY(vw_image_alloc(&given.info, &space->warped, err));
    space->points = space->warped;
    return vw_transform_points(space->transform, given.buffer.data, space->warped.buffer.data,
                               given.info.grid.size[VW_X], &run, err);
}

static vw_status enter_world(const arguments *args, const vw_reader *reader,
                             const vw_points *points, point_space *space,
                             vw_resample_options *options, vw_error *err)
{
    const vw_grid *input = &vw_reader_info(reader)->grid;
    options->world = true;
    TRY(vw_transform_create(input->ndim, &space->transform, err));
    TRY(append_change_to_input(args, points, input, space, err));
    const chain_ends ends = {.input = header_of(reader)};
    TRY(append_transform_flags(args, input, &ends, space->transform, err));
    TRY(append_unevenness(args, reader, space->transform, err));
    if (!vw_transform_matrix(space->transform, NULL))
        return warp_points(args, space, err);
    options->transform = space->transform;
    return VW_OK;
}

vw_status space_from_flags(const arguments *args, const vw_reader *input, const vw_points *points,
                           point_space *space, vw_resample_options *options, vw_error *err)
{
    space->points = *vw_points_coordinates(points);
    TRY(check_stated_space(args, points, err));
    if (arg_find(args, OPT_AXES))
        return read_axes(arg_text(args, OPT_AXES), &vw_reader_info(input)->grid, points, space,
                         options, err);
    if (arg_find(args, OPT_INDEX) || vw_points_space(points) == VW_SPACE_INDEX)
        return VW_OK;
    return enter_world(args, input, points, space, options, err);
}

void space_free(point_space *space)
{
    vw_image_free(&space->in_ras);
    vw_image_free(&space->warped);
    vw_transform_free(space->transform);
    for (int a = 0; a < 3; a++)
        vw_image_free(&space->axes[a]);
}
