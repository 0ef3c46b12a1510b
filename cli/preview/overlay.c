#include "preview/overlay.h"

#include "geometry.h"
#include "messages.h"
#include "preview/label_colours.h"
#include "preview/thumbnail.h"

#include <math.h>

/* What the drawing owns. It starts zeroed. */
typedef struct overlay {
    vw_reader *reader;
    vw_transform *transform;
    vw_image thumbnail;
    vw_value_kind kind;
    shading shades; /* of an image that is not labels */
    label_colours colours;
    bool shows; /* some pixel has been drawn */
} overlay;

/* ---- Reading --------------------------------------------------------------------------------- */

static vw_status open_and_classify(const arguments *args, overlay *image, vw_error *err)
{
    input_values values;
    TRY(open_overlay(args, false, &image->reader, err));
    TRY(find_kind(args, image->reader, true, &values, err));
    image->kind = values.kind;
    if (values.kind == VW_VALUES_LABELS ||
        !vw_metadata_palette(vw_reader_metadata(image->reader), NULL))
        return VW_OK;
    vw_reader_close(image->reader);
    return open_overlay(args, true, &image->reader, err);
}

static vw_status read_overlay(job *work, const vw_reader *subject, overlay *image, vw_error *err)
{
    const arguments *args = work->args;
    TRY(open_and_classify(args, image, err));
    const vw_grid *grid = &vw_reader_info(image->reader)->grid;
    const vw_grid *reference = &vw_reader_info(subject)->grid;
    if (grid->ndim != reference->ndim || grid->ndim == 1)
        return fail(err, VW_EFORMAT, "%s: this is %dD, and %s is %dD; both must be 2D, or both 3D",
                    arg_text(args, OPT_OVERLAY), grid->ndim, input_path(args), reference->ndim);
    TRY(vw_transform_create(grid->ndim, &image->transform, err));
    const chain_ends ends = {header_of(image->reader), .like = header_of(subject)};
    TRY(append_transform_flags(args, grid, &ends, image->transform, err));
    TRY(read_thumbnail(work, image->reader, &image->thumbnail, err));
    if (image->kind == VW_VALUES_LABELS)
        return read_label_colours(vw_reader_metadata(image->reader), &image->colours, err);
    /* The strides step over the components that are not shown. */
    image->thumbnail.info.components = shown_components(image->thumbnail.info.components);
    vw_image volume = image->thumbnail;
    volume.info.grid = grid_as_volume(&volume.info.grid);
    const vw_run_options run = run_options_from_flags(args);
    return choose_shading(&volume, image->kind, is_negative(image->reader), &run, &image->shades,
                          err);
}

/* ---- Drawing --------------------------------------------------------------------------------- */

static uint8_t grey_of(colour shown)
{
    return (uint8_t)((shown.red + shown.green + shown.blue) / 3);
}

/* Magenta and green add up to grey, so colour is left only where the two images differ. */
static void draw_in_magenta(overlay *image, const vw_image *slice, picture *sheet, int panel)
{
    const int64_t *size = slice->info.grid.size;
    const double *voxel = slice->buffer.data;
    for (int y = 0; y < size[VW_Y]; y++) {
        colour *pixel = panel_row(sheet, panel, y);
        for (int x = 0; x < size[VW_X]; x++, pixel++, voxel += slice->info.components) {
            const uint8_t under = grey_of(*pixel), dark = under < BACKDROP ? under : BACKDROP;
            const uint8_t over = isnan(*voxel) ? dark : grey_of(shade(&image->shades, voxel));
            *pixel = (colour){over, under, over};
            image->shows |= !isnan(*voxel);
        }
    }
}

static uint8_t tinted(uint8_t level, uint8_t tint)
{
    return (uint8_t)((4 * level + tint) / 5);
}

/* A label that the panel's edge cuts off has no outline there. */
static bool is_on_outline(const vw_image *slice, const double *label, int x, int y)
{
    const int64_t *size = slice->info.grid.size;
    const int64_t right = slice->info.components, down = right * size[VW_X];
    return (x > 0 && label[-right] != *label) || (x + 1 < size[VW_X] && label[right] != *label) ||
           (y > 0 && label[-down] != *label) || (y + 1 < size[VW_Y] && label[down] != *label);
}

/* Each component is a layer, as in 3D Slicer's segmentations whose segments overlap. */
static void draw_labels(overlay *image, const vw_image *slice, picture *sheet, int panel)
{
    const int64_t *size = slice->info.grid.size;
    const double *label = slice->buffer.data;
    for (int y = 0; y < size[VW_Y]; y++) {
        colour *pixel = panel_row(sheet, panel, y);
        for (int x = 0; x < size[VW_X]; x++, pixel++)
            for (int64_t layer = 0; layer < slice->info.components; layer++, label++) {
                if (*label == 0 || !isfinite(*label))
                    continue;
                const colour own = colour_in_file(&image->colours, layer, *label);
                *pixel =
                    is_on_outline(slice, label, x, y)
                        ? own
                        : (colour){tinted(pixel->red, own.red), tinted(pixel->green, own.green),
                                   tinted(pixel->blue, own.blue)};
                image->shows = true;
            }
    }
}

static vw_status draw_panel(job *work, overlay *image, const vw_grid *grid, picture *sheet,
                            int panel, vw_error *err)
{
    const bool is_labels = image->kind == VW_VALUES_LABELS;
    const vw_resample_options options = {.struct_size = sizeof options,
                                         .transform = image->transform,
                                         .interp = {is_labels ? VW_LABEL : 0},
                                         .fill = NAN,
                                         .values = VW_VALUES_PLAIN};
    vw_image slice = {0};
    const vw_status status =
        resample_thumbnail(work, &image->thumbnail, grid, &options, &slice, err);
    if (status == VW_OK)
        (is_labels ? draw_labels : draw_in_magenta)(image, &slice, sheet, panel);
    vw_image_free(&slice);
    return status;
}

vw_status draw_overlay(job *work, const vw_reader *subject, picture *sheet, vw_error *err)
{
    const vw_grid *reference = &vw_reader_info(subject)->grid;
    overlay image = {0};
    vw_status status = read_overlay(work, subject, &image, err);
    for (int i = 0; i < sheet->panel_count && status == VW_OK; i++) {
        vw_grid grid = sheet->panels[i];
        grid.ndim = reference->ndim;
        grid.unit_mm = reference->unit_mm;
        if (is_map(subject))
            turn_north_up(&grid);
        status = draw_panel(work, &image, &grid, sheet, i, err);
    }
    if (status == VW_OK && !image.shows)
        print_warning(
            "nothing of %s lies in the slices through the centre of %s; check the origin, "
            "the units and the transforms",
            arg_text(work->args, OPT_OVERLAY), input_path(work->args));
    label_colours_free(&image.colours);
    vw_image_free(&image.thumbnail);
    vw_transform_free(image.transform);
    vw_reader_close(image.reader);
    return status;
}
