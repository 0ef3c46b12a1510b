/* The steps that several formats share. */
#include "io/format.h"

#include "io/fs/path.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void vw_warn(const vw_listener *listener, const char *format, ...)
{
    if (!listener->warn)
        return;
    vw_error line;
    va_list args;
    va_start(args, format);
    vsnprintf(line.message, sizeof line.message, format, args);
    va_end(args);
    vw_error_set(&line, VW_OK, "%s: %s", listener->path, line.message);
    listener->warn(listener->context, line.message);
}

void vw_prefix_error(const char *role, const char *path, vw_status status, vw_error *err)
{
    enum { LONGEST_PATH = 300 }; /* leaves room for the cause */
    if (status == VW_OK || !err || !path)
        return;
    char url[LONGEST_PATH + 1];
    if (vw_url_without_secrets(path, url, sizeof url))
        path = url;
    const size_t excess = strlen(path) > LONGEST_PATH ? strlen(path) - LONGEST_PATH : 0;
    vw_error_set(err, status, "%s%s%s: %s", role, excess ? "..." : "", path + excess, err->message);
}

vw_status vw_reading_bytes(vw_reading *reading, int64_t *bytes, vw_error *err)
{
    vw_grid *grid = &reading->info.grid;
    for (int a = 0; a < grid->ndim; a++) {
        if (grid->spacing[a] < 0) {
            grid->spacing[a] = -grid->spacing[a];
            for (int row = 0; row < grid->ndim; row++)
                grid->direction[row][a] = -grid->direction[row][a];
        }
    }
    vw_error cause;
    if (vw_image_bytes(&reading->info, bytes, &cause) != VW_OK)
        return vw_fail(err, VW_EFORMAT, "the header is damaged: %s", cause.message);
    *bytes = vw_storage_bytes(&reading->storage, &reading->info);
    return VW_OK;
}

vw_status vw_writing_check_range(const vw_writing *writing, vw_error *err)
{
    const double least = 1e-30, most = 1e30;
    const vw_image_info *info = &writing->info;
    const vw_grid *grid = &info->grid;
    const double unit_mm = grid->unit_mm == 0 ? 1 : grid->unit_mm;
    const double larger = fmax(unit_mm, 1), smaller = fmin(unit_mm, 1);
    bool fits = info->time_step <= most && fabs(info->time_origin) <= most;
    for (int a = 0; a < grid->ndim; a++) {
        double squares = 0;
        for (int row = 0; row < grid->ndim; row++)
            squares += grid->direction[row][a] * grid->direction[row][a];
        const double step = sqrt(squares) * grid->spacing[a];
        fits &= step * smaller >= least && fmax(step, fabs(grid->origin[a])) * larger <= most;
    }
    if (fits)
        return VW_OK;
    return vw_fail(err, VW_EFORMAT,
                   "a spacing below 1e-30, or a spacing, origin or time beyond 1e30, cannot be "
                   "written; check the image's geometry");
}

void vw_writing_ungroup_frames(vw_writing *writing)
{
    writing->components_as_frames = true;
    writing->info.frames *= writing->info.components;
    writing->info.components = 1;
}

void vw_writing_widen_halves(vw_writing *writing, const char *format_name)
{
    if (writing->storage.type != VW_FLOAT16)
        return;
    writing->storage.type = VW_FLOAT32;
    vw_warn(&writing->listener, "%s has no float16, so the same values are written as float32",
            format_name);
}

void vw_writing_drop_geometry(const vw_writing *writing, const char *format_name)
{
    const vw_image_info *info = &writing->info;
    bool has_geometry = info->frames > 1 && (info->time_step != 0 || info->time_origin != 0);
    for (int a = 0; a < 3; a++) {
        has_geometry |= info->grid.spacing[a] != 1 || info->grid.origin[a] != 0;
        for (int c = 0; c < 3; c++)
            has_geometry |= info->grid.direction[a][c] != (a == c);
    }
    if (has_geometry)
        vw_warn(&writing->listener,
                "%s cannot hold the spacing, origin, direction or time step; write .nrrd to keep "
                "them",
                format_name);
}

vw_status vw_ask_for_package(const char *what, const char *verb, const char *extra, vw_error *err)
{
    return vw_fail(err, VW_EFORMAT,
                   "this is %s, which only voxwarp's Python package %s; run pip install "
                   "'voxwarp[%s]', and use the voxwarp command that it installs",
                   what, verb, extra);
}

const char *vw_format_suffix(const vw_format *format, const char *path)
{
    const char *longest = NULL;
    for (int i = 0; i < 2 * VW_MOST_SUFFIXES; i++) {
        const char *suffix = (i % 2 ? format->other_suffixes : format->suffixes)[i / 2];
        if (suffix && vw_path_ends_with(path, suffix) &&
            (!longest || strlen(suffix) > strlen(longest)))
            longest = suffix;
    }
    return longest;
}
