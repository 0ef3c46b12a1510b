/* Making a transform, or a matrix for each frame, of the entries of an ITK file. */
#include "io/transforms/itk/itk.h"

#include "core/view.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char splines[] = "BSplineTransform|BSplineDeformableTransform";

/* The two subclasses differ only in how a registration updates them. */
static const char fields[] = "DisplacementFieldTransform|"
                             "GaussianSmoothingOnUpdateDisplacementFieldTransform|"
                             "BSplineSmoothingOnUpdateDisplacementFieldTransform";

/* The fixed parameters are the size, origin, spacing and direction. */
static vw_status read_grid(const vw_entry *entry, vw_grid *grid, vw_error *err)
{
    const vw_numbers *fixed = &entry->fixed;
    const int ndim = entry->ndim;
    const bool predates_direction =
        fixed->count == 3 * ndim && vw_entry_is(entry, "BSplineDeformableTransform");
    if (fixed->count != (3 + ndim) * ndim && !predates_direction)
        return vw_entry_fail_count(entry, fixed, (3 + ndim) * ndim, err);
    *grid = vw_grid_of_size(ndim, (int64_t[]){1, 1, 1});
    for (int a = 0; a < ndim; a++) {
        const double size = vw_number(fixed, a);
        if (size < 1 || size > INT32_MAX || size != floor(size))
            return vw_fail(err, VW_EFORMAT, "the %s is damaged: its grid's size along %c is %g",
                           entry->class_name, 'x' + a, size);
        grid->size[a] = (int64_t)size;
        grid->origin[a] = vw_number(fixed, ndim + a);
        grid->spacing[a] = vw_number(fixed, 2 * ndim + a);
        for (int c = 0; c < ndim && !predates_direction; c++)
            grid->direction[a][c] = vw_number(fixed, (3 + a) * ndim + c);
    }
    return VW_OK;
}

/* Views the parameters as an image, without copying them. */
static vw_status view_field(const vw_entry *entry, vw_image *field, vw_error *err)
{
    const vw_numbers *numbers = &entry->parameters;
    const vw_type type = numbers->type ? numbers->type : VW_FLOAT64;
    const int64_t size = (int64_t)vw_type_size(type);
    vw_image_info *info = &field->info;
    *info = (vw_image_info){.type = type, .components = entry->ndim};
    VW_TRY(read_grid(entry, &info->grid, err));
    int64_t bytes;
    vw_error cause;
    if (vw_image_bytes(info, &bytes, &cause) != VW_OK)
        return vw_fail(err, VW_EFORMAT, "the %s's grid is damaged: %s", entry->class_name,
                       cause.message);
    if (numbers->count != bytes / size)
        return vw_entry_fail_count(entry, numbers, bytes / size, err);
    field->buffer = vw_buffer_packed(numbers->values, info);
    if (vw_entry_is(entry, splines)) { /* all the x coefficients come first, then all y */
        for (int axis = VW_X; axis <= VW_Z; axis++)
            field->buffer.stride[axis] /= entry->ndim;
        field->buffer.stride[VW_COMPONENT] = bytes / entry->ndim;
    }
    return VW_OK;
}

/* In Slicer a B-spline fades beyond its control points, where ITK's ends in a step that has no
 * inverse. A margin of zeros does the same. */
static vw_status add_margin(vw_entry *entry, vw_image *field, vw_error *err)
{
    enum { MARGIN = 3 };
    vw_image padded = {.info = field->info};
    vw_grid *grid = &padded.info.grid;
    vw_box inner = vw_box_of_image(&field->info);
    vw_grid_point(&field->info.grid, (double[]){-MARGIN, -MARGIN, -MARGIN}, grid->origin);
    for (int a = 0; a < grid->ndim; a++) {
        grid->size[a] += 2 * (int64_t)MARGIN;
        inner.start[a] = MARGIN;
    }
    int64_t bytes;
    VW_TRY(vw_image_bytes(&padded.info, &bytes, err));
    void *values = calloc((size_t)bytes, 1);
    if (!values)
        return vw_fail_memory(err);
    padded.buffer = vw_buffer_packed(values, &padded.info);
    const vw_box outer = vw_box_of_image(&padded.info);
    const vw_view from = vw_view_of_part(&(vw_part){inner, field->buffer}, &field->info),
                  whole = vw_view_of_part(&(vw_part){outer, padded.buffer}, &padded.info),
                  to = vw_view_crop(&whole, &outer, &inner);
    vw_view_copy(&to, &from, 1);
    free(entry->parameters.values);
    entry->parameters.values = values;
    *field = padded;
    return VW_OK;
}

static vw_status append_field(vw_transform *transform, vw_entry *entry, const double *bulk,
                              vw_error *err)
{
    vw_field_options options = {.struct_size = sizeof options,
                                .bulk = bulk,
                                .half_open = vw_entry_is(entry, "BSplineDeformableTransform"),
                                .release = free};
    if (vw_entry_is(entry, splines)) {
        if (entry->spline_order < 1 || entry->spline_order > 3)
            return vw_fail(err, VW_EFORMAT,
                           "the B-spline's order is %d; voxwarp applies orders 1 to 3",
                           entry->spline_order);
        options.interp = (vw_interp)(VW_BSPLINE0 + entry->spline_order);
    } else if (entry->is_inverse) {
        options.outside = VW_FIELD_NEAREST; /* as in Slicer */
    }
    vw_image field;
    VW_TRY(vw_entry_check_finite(entry, err));
    VW_TRY(view_field(entry, &field, err));
    if (entry->is_inverse && vw_entry_is(entry, splines))
        VW_TRY(add_margin(entry, &field, err));
    options.release_context = entry->parameters.values;
    VW_TRY(vw_transform_append_field(transform, &field, &options, err));
    entry->parameters = (vw_numbers){0};
    return VW_OK;
}

/* Fails for a class that is neither linear, a spline nor a displacement field. */
static vw_status refuse_class(const vw_entry *entry, vw_error *err)
{
    const char *name = entry->class_name;
    if (vw_entry_is(entry, "CompositeTransform"))
        return vw_fail(err, VW_EFORMAT, "a CompositeTransform must be the file's first entry");
    const char *what = "a class";
    const char *advice = "make a displacement field of it with the program that wrote it";
    if (strstr(name, "Velocity") || strstr(name, "Exponential")) {
        what = "a velocity field";
        advice = "use the displacement field that the registration wrote, or integrate it with "
                 "ANTSIntegrateVelocityField";
    }
    return vw_fail(err, VW_EFORMAT, "the %dD %s is %s, which voxwarp does not apply; %s",
                   entry->ndim, name, what, advice);
}

static vw_status append_forward(vw_transform *transform, vw_entry *entry, const double *bulk,
                                vw_error *err)
{
    if (vw_entry_is(entry, splines) || vw_entry_is(entry, fields))
        return append_field(transform, entry, bulk, err);
    if (vw_entry_has_landmarks(entry))
        return vw_entry_append_landmarks(entry, transform, err);
    if (!vw_entry_is_linear(entry))
        return refuse_class(entry, err);
    double rows[VW_MOST_ROW_VALUES];
    VW_TRY(vw_entry_rows(entry, rows, err));
    return vw_transform_append_matrix(transform, rows, err);
}

static vw_status append_entry(vw_transform *transform, vw_entry *entry, const double *bulk,
                              vw_error *err)
{
    if (!entry->is_inverse)
        return vw_name_entry(entry, append_forward(transform, entry, bulk, err), err);
    vw_transform *forward;
    VW_TRY(vw_transform_create(entry->ndim, &forward, err));
    vw_status status = append_forward(forward, entry, bulk, err);
    if (status == VW_OK)
        status = vw_transform_append_inverse(transform, forward, err);
    vw_transform_free(forward);
    return vw_name_entry(entry, status, err);
}

/* Before ITK had composites, a B-spline was followed by a linear transform to add it to. */
static bool is_spline_with_bulk(const vw_entries *entries)
{
    return entries->count == 2 && vw_entry_is(&entries->items[0], "BSplineDeformableTransform") &&
           vw_entry_is_linear(&entries->items[1]);
}

static vw_status append_with_bulk(vw_transform *transform, vw_entry *spline, const vw_entry *bulk,
                                  vw_error *err)
{
    double rows[VW_MOST_ROW_VALUES];
    VW_TRY(vw_name_entry(bulk, vw_entry_rows(bulk, rows, err), err));
    return append_entry(transform, spline, rows, err);
}

static vw_status check_empty_composite(const vw_entry *composite, const vw_listener *listener,
                                       vw_error *err)
{
    if (composite->parameters.count > 0)
        return vw_fail(err, VW_EFORMAT,
                       "the CompositeTransform has parameters but no members, which ITK leaves out "
                       "of a .mat file; save the transform again as .h5 or .tfm");
    vw_warn(listener, "the CompositeTransform has no members, so it moves nothing");
    return VW_OK;
}

static vw_status make_transform(vw_entries *entries, const vw_listener *listener,
                                vw_transform **transform, vw_error *err)
{
    vw_entry *items = entries->items;
    VW_TRY(vw_transform_create(items[0].ndim, transform, err));
    if (is_spline_with_bulk(entries))
        return append_with_bulk(*transform, &items[0], &items[1], err);
    const bool is_composite = vw_entry_is(&items[0], "CompositeTransform");
    if (!is_composite && entries->count > 1)
        return vw_fail(err, VW_EFORMAT,
                       "this is a list of %" PRId64 " transforms, not one; to give each frame its "
                       "own, use `frame_transforms`; to apply them "
                       "in turn, save them as a CompositeTransform or as a file each",
                       entries->count);
    if (is_composite && entries->count == 1)
        return check_empty_composite(&items[0], listener, err);
    /* A composite's last member acts first. */
    for (int64_t i = entries->count - 1; i >= (is_composite ? 1 : 0); i--)
        VW_TRY(append_entry(*transform, &items[i], NULL, err));
    return VW_OK;
}

static vw_status make_frames(const vw_entries *entries, vw_transform_reading *reading,
                             vw_error *err)
{
    if (vw_entry_is(&entries->items[0], "CompositeTransform"))
        return vw_fail(err, VW_EFORMAT,
                       "this is one composite transform, not a list with one for each frame; give "
                       "it with `transform`");
    VW_TRY(vw_frames_alloc(reading, entries->items[0].ndim, entries->count, err));
    for (int64_t i = 0; i < entries->count; i++) {
        const vw_entry *entry = &entries->items[i];
        if (!vw_entry_is_linear(entry))
            return vw_fail(err, VW_EFORMAT,
                           "%s: a frame's transform must be of one of ITK's linear classes, not a "
                           "%dD %s",
                           entry->place, entry->ndim, entry->class_name);
        VW_TRY(vw_name_entry(entry, vw_entry_rows(entry, vw_frame_rows(reading, i), err), err));
    }
    return VW_OK;
}

static vw_status check_entries(const vw_entries *entries, vw_error *err)
{
    if (entries->count == 0)
        return vw_fail(err, VW_EFORMAT, "the file holds no transform; it may be truncated");
    for (int64_t i = 1; i < entries->count; i++) {
        const vw_entry *entry = &entries->items[i];
        if (entry->ndim != entries->items[0].ndim)
            return vw_fail(err, VW_EFORMAT, "%s: the %s is %dD, but the first transform is %dD",
                           entry->place, entry->class_name, entry->ndim, entries->items[0].ndim);
    }
    return VW_OK;
}

vw_status vw_itk_read(vw_transform_reading *reading, vw_entries_fn parse, vw_error *err)
{
    vw_entries entries = {0};
    vw_status status = parse(reading, &entries, err);
    if (status == VW_OK)
        status = check_entries(&entries, err);
    if (status == VW_OK)
        status = reading->per_frame
                     ? make_frames(&entries, reading, err)
                     : make_transform(&entries, &reading->listener, &reading->transform, err);
    vw_entries_free(&entries);
    return status;
}
