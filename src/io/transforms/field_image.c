#include "io/transforms/field_image.h"

#include "io/transforms/foreign.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Unless a layout is given, an array's last axis holds the vectors. */
static vw_status open_field(const char *path, vw_read_options options, vw_reader **reader,
                            vw_error *err)
{
    if (options.layout)
        return vw_reader_open(path, &options, reader, err);
    static const char *const layouts[] = {"zyxc", "yxc", NULL};
    vw_status status = VW_EINVAL; /* which is how the wrong number of axes is refused */
    for (int i = 0; i < VW_COUNT(layouts) && status == VW_EINVAL; i++) {
        options.layout = layouts[i];
        status = vw_reader_open(path, &options, reader, err);
    }
    return status;
}

/* The same grid without its third axis, or with one that says nothing. */
static vw_grid one_slice(const vw_grid *grid, int ndim)
{
    vw_grid slice = vw_grid_of_size(ndim, (int64_t[]){grid->size[0], grid->size[1], 1});
    slice.unit_mm = grid->unit_mm;
    for (int r = 0; r < 2; r++) {
        slice.spacing[r] = grid->spacing[r];
        slice.origin[r] = grid->origin[r];
        for (int c = 0; c < 2; c++)
            slice.direction[r][c] = grid->direction[r][c];
    }
    return slice;
}

static vw_status describe_field(const vw_reader *reader, vw_image_info *info, vw_error *err)
{
    *info = *vw_reader_info(reader);
    const char *format = vw_reader_format(reader);
    if (strstr(format, "NIfTI")) {
        const int intent_code = vw_metadata_code(vw_reader_metadata(reader), "intent_code");
        VW_TRY(vw_check_field_intent(info, intent_code, err));
        /* NIfTI stores a 2D field as it does one slice of a 3D one. Only the vectors tell. */
        const int ndim = info->grid.ndim;
        if ((ndim == 2 && info->components == 3) ||
            (ndim == 3 && info->components == 2 && info->grid.size[VW_Z] == 1))
            info->grid = one_slice(&info->grid, (int)info->components);
    }
    const int ndim = info->grid.ndim;
    if (strcmp(format, "npy") == 0 && ndim == 2 && info->components > 2 &&
        info->components == info->grid.size[VW_X])
        return vw_fail(err, VW_EFORMAT,
                       "this seems to be a list of matrices; to give each frame its own, use "
                       "--frame-transforms (frame_transforms= in Python)");
    if (info->components != ndim || info->frames != 1 || ndim == 1)
        return vw_fail(err, VW_EFORMAT,
                       "this is an image, but no displacement field: that has a component for each "
                       "of its 2 or 3 axes, and one frame (here: axes %d, components %" PRId64
                       ", frames %" PRId64 ")",
                       ndim, info->components, info->frames);
    if (info->type == VW_UINT8 || info->type == VW_UINT16)
        return vw_fail(err, VW_EFORMAT,
                       "this is an image of %s, such as colours, and no displacement field",
                       vw_type_name(info->type));
    return VW_OK;
}

/* In memory, or else in its open file. */
typedef struct held_field {
    vw_image image;
    vw_reader *reader;
    vw_source source;
} held_field;

static void release_field(void *context)
{
    held_field *field = context;
    if (field->image.buffer.memory == VW_MEMORY_HOST)
        vw_image_free(&field->image);
    vw_reader_close(field->reader);
    free(field);
}

static vw_status hold_field(const char *path, int64_t most_bytes, held_field *field, vw_error *err)
{
    vw_image_info info;
    int64_t bytes;
    VW_TRY(vw_blame("", path, describe_field(field->reader, &info, err), err));
    VW_TRY(vw_blame("", path, vw_image_bytes(&info, &bytes, err), err));
    if (most_bytes > 0 && bytes > most_bytes) {
        VW_TRY(vw_reader_spool(field->reader, err));
        field->source.struct_size = sizeof field->source;
        vw_reader_source(field->reader, &field->source);
        field->image = (vw_image){info, {.memory = VW_MEMORY_SOURCE, .data = &field->source}};
        return VW_OK;
    }
    VW_TRY(vw_blame("", path, vw_image_alloc(&info, &field->image, err), err));
    const vw_part all = {vw_box_of_image(&info), field->image.buffer};
    VW_TRY(vw_reader_read(field->reader, &all, err));
    vw_reader_close(field->reader);
    field->reader = NULL;
    return VW_OK;
}

/* The transform takes over `field`, unless this fails. */
static vw_status read_field(const char *path, const vw_read_options *given, held_field *field,
                            vw_transform **transform, vw_error *err)
{
    VW_TRY(open_field(path, *given, &field->reader, err));
    VW_TRY(hold_field(path, given->max_field_bytes, field, err));
    VW_TRY(
        vw_blame("", path, vw_transform_create(field->image.info.grid.ndim, transform, err), err));
    const vw_field_options options = {
        .struct_size = sizeof options, .release = release_field, .release_context = field};
    return vw_blame("", path, vw_transform_append_field(*transform, &field->image, &options, err),
                    err);
}

vw_status vw_transform_of_image(const char *path, const vw_read_options *options,
                                vw_transform **transform, vw_error *err)
{
    held_field *field = calloc(1, sizeof *field);
    if (!field)
        return vw_blame("", path, vw_fail_memory(err), err);
    const vw_status status = read_field(path, options, field, transform, err);
    if (status != VW_OK)
        release_field(field);
    return status;
}
