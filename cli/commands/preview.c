/* voxwarp preview: slices through an image's centre, side by side in a PNG. */
#include "commands/command.h"
#include "defaults.h"
#include "destination.h"
#include "interrupt.h"
#include "messages.h"
#include "preview/panels.h"
#include "preview/shading.h"
#include "preview/thumbnail.h"
#include "standard_streams.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { PANEL_GAP = 8 };

/* The backdrop is not quite black, so that an image's edge shows. */
static const colour BACKDROP = {16, 16, 16};

typedef struct picture {
    int width, height;
    colour *pixels; /* row by row, from the top */
} picture;

static vw_status picture_create(int width, int height, colour backdrop, picture *sheet,
                                vw_error *err)
{
    const size_t count = (size_t)width * (size_t)height;
    *sheet = (picture){width, height, malloc(count * sizeof(colour))};
    if (!sheet->pixels)
        return fail(err, VW_ENOMEM, "out of memory for a picture of %d x %d", width, height);
    for (size_t i = 0; i < count; i++)
        sheet->pixels[i] = backdrop;
    return VW_OK;
}

static vw_image picture_as_image(const picture *sheet)
{
    const int64_t size[] = {sheet->width, sheet->height};
    const vw_image_info info = {
        .grid = vw_grid_of_size(2, size), .type = VW_UINT8, .components = 3};
    return (vw_image){.info = info, .buffer = vw_buffer_packed(sheet->pixels, &info)};
}

/* A map's y runs north, which belongs at the top. That of any other picture runs down. */
static void turn_north_up(vw_grid *grid)
{
    grid->origin[VW_Y] = -grid->origin[VW_Y];
    for (int a = 0; a < grid->ndim; a++)
        grid->direction[VW_Y][a] = -grid->direction[VW_Y][a];
}

/* An image of fewer axes is read as a volume of one slice. */
static vw_status read_volume(job *work, vw_image *volume, input_values *values, bool *is_negative,
                             vw_error *err)
{
    vw_reader *input;
    TRY(open_input(work->args, &input, err));
    vw_status status = find_kind(work->args, input, true, values, err);
    if (status == VW_OK)
        status = read_thumbnail(work, input, volume, err);
    if (status == VW_OK && vw_metadata_key(vw_reader_metadata(input), "GTRasterTypeGeoKey"))
        turn_north_up(&volume->info.grid);
    const char *model = vw_metadata_key(vw_reader_metadata(input), "photometric_interpretation");
    *is_negative = model && strcmp(model, "MONOCHROME1") == 0;
    vw_reader_close(input);
    TRY(status);
    volume->info.grid = grid_as_volume(&volume->info.grid);
    /* The strides step over the components that are not shown. */
    volume->info.components = shown_components(volume->info.components);
    return VW_OK;
}

static vw_status draw_panel(picture *sheet, int left, const vw_image *volume, const vw_grid *panel,
                            const shading *shades, const vw_run_options *run, vw_error *err)
{
    const int width = (int)panel->size[VW_X], height = (int)panel->size[VW_Y];
    const int top = (sheet->height - height) / 2;
    vw_image slice;
    TRY(sample_on_grid(volume, panel, shades->kind == VW_VALUES_LABELS ? VW_NEAREST : 0, run,
                       &slice, err));
    const double *voxel = slice.buffer.data;
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++, voxel += slice.info.components)
            if (!isnan(*voxel))
                sheet->pixels[(top + y) * sheet->width + left + x] = shade(shades, voxel);
    vw_image_free(&slice);
    return VW_OK;
}

static vw_status draw(picture *sheet, const vw_image *volume, vw_value_kind kind, bool is_negative,
                      const vw_run_options *run, vw_error *err)
{
    shading shades;
    TRY(choose_shading(volume, kind, run, &shades, err));
    if (is_negative) {
        const double least = shades.black;
        shades.black = shades.white;
        shades.white = least;
    }
    if (shades.colours_labels)
        print_detail("shading a colour for each label");
    else
        print_detail("shading %g is black, %g is white", shades.black, shades.white);

    vw_grid panels[MAX_PANELS];
    const int count = plan_panels(&volume->info.grid, panels);
    int lefts[MAX_PANELS], width = 1, height = 1;
    for (int i = 0; i < count; i++) {
        lefts[i] = i ? width + PANEL_GAP : 0;
        width = lefts[i] + (int)panels[i].size[VW_X];
        if (height < panels[i].size[VW_Y])
            height = (int)panels[i].size[VW_Y];
    }
    TRY(picture_create(width, height, BACKDROP, sheet, err));
    for (int i = 0; i < count; i++)
        TRY(draw_panel(sheet, lefts[i], volume, &panels[i], &shades, run, err));
    return VW_OK;
}

static vw_status write_png(const char *path, const picture *sheet, vw_error *err)
{
    const vw_image image = picture_as_image(sheet);
    const vw_write_options options = {
        .struct_size = sizeof options, .format = "png", .progress = is_uninterrupted};
    return vw_write(path, &image, &options, err);
}

static vw_status check_name(const char *path, vw_error *err)
{
    const char *extension = strrchr(path, '.');
    if ((extension && strcasecmp(extension, ".png") == 0) || is_nameless_stream(path))
        return VW_OK;
    return fail(err, VW_EINVAL, "%s: a preview is a PNG; give a name that ends in .png", path);
}

static vw_status preview(job *work, vw_image *volume, picture *sheet, vw_error *err)
{
    const vw_run_options run = run_options_from_flags(work->args);
    input_values values;
    bool is_negative;
    TRY(read_volume(work, volume, &values, &is_negative, err));
    TRY(draw(sheet, volume, values.kind, is_negative, &run, err));
    work->report.work_seconds += job_lap(work);
    TRY(write_png(output_path(work->args), sheet, err));
    work->report.write_seconds += job_lap(work);
    job_report(work);
    return VW_OK;
}

static vw_status run(const arguments *args, vw_error *err)
{
    TRY(check_name(output_path(args), err));
    TRY(check_is_spared(args, input_path(args), "a picture is", err));
    TRY(check_output_is_writable(args, err));
    job work = job_start(args);
    vw_image volume = {0};
    picture sheet = {0};
    const vw_status status = preview(&work, &volume, &sheet, err);
    free(sheet.pixels);
    vw_image_free(&volume);
    return status;
}

static const example examples[] = {
    {"Look at a scan", "preview ct.nii.gz ct.png"},
    {"Look at several", "preview ct.nii.gz labels.nrrd --out-dir pictures"},
    {0},
};

const command preview_command = {
    .name = "preview",
    .operands = {"IN", "OUT.png"},
    .groups = GROUP_VALUES | GROUP_FILES | GROUP_COHORT,
    .leaves_out = {[OPT_TIES] = true, [OPT_ALPHA] = true, [OPT_NO_ALPHA] = true},
    .summary = "Draw three slices through an image as a PNG",
    .description = "Draws the axial, coronal and sagittal slices through the centre of IN's first "
                   "frame, upright and at one scale. The patient's left is on the right, as in "
                   "radiology. A 2D image or a single slice gives one panel.",
    .examples = examples,
    .format = "png",
    .takes_uneven = true,
    .run = run,
};
