/* voxwarp preview: slices through an image's centre, side by side in a PNG. */
#include "commands/command.h"
#include "defaults.h"
#include "destination.h"
#include "messages.h"
#include "preview/overlay.h"
#include "preview/thumbnail.h"
#include "standard_streams.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* IN. It starts zeroed. */
typedef struct subject {
    vw_reader *reader;
    vw_image volume; /* an image of fewer axes is one slice of it */
    vw_value_kind kind;
} subject;

static vw_status read_subject(job *work, subject *image, vw_error *err)
{
    /* With an overlay, the flags on values describe that. */
    arguments flags = *work->args;
    if (arg_find(&flags, OPT_OVERLAY))
        flags.setting_count = 0;
    input_values values;
    TRY(open_input(work->args, &image->reader, err));
    TRY(find_kind(&flags, image->reader, true, &values, err));
    TRY(read_thumbnail(work, image->reader, &image->volume, err));
    image->kind = values.kind;
    vw_image_info *info = &image->volume.info;
    if (is_map(image->reader))
        turn_north_up(&info->grid);
    info->grid = grid_as_volume(&info->grid);
    /* The strides step over the components that are not shown. */
    info->components = shown_components(info->components);
    return VW_OK;
}

static vw_status draw_panel(picture *sheet, int panel, const vw_image *volume,
                            const shading *shades, const vw_run_options *run, vw_error *err)
{
    const vw_grid *grid = &sheet->panels[panel];
    vw_image slice;
    TRY(sample_on_grid(volume, grid, shades->kind == VW_VALUES_LABELS ? VW_NEAREST : 0, run, &slice,
                       err));
    const double *voxel = slice.buffer.data;
    for (int y = 0; y < grid->size[VW_Y]; y++) {
        colour *row = panel_row(sheet, panel, y);
        for (int x = 0; x < grid->size[VW_X]; x++, voxel += slice.info.components)
            if (!isnan(*voxel))
                row[x] = shade(shades, voxel);
    }
    vw_image_free(&slice);
    return VW_OK;
}

static vw_status draw(picture *sheet, const subject *image, const vw_run_options *run,
                      vw_error *err)
{
    shading shades;
    TRY(choose_shading(&image->volume, image->kind, is_negative(image->reader), run, &shades, err));
    if (shades.colours_labels)
        print_detail("shading a colour for each label");
    else
        print_detail("shading %g is black, %g is white", shades.black, shades.white);
    TRY(picture_create(&image->volume.info.grid, sheet, err));
    for (int i = 0; i < sheet->panel_count; i++)
        TRY(draw_panel(sheet, i, &image->volume, &shades, run, err));
    return VW_OK;
}

static vw_status check_name(const char *path, vw_error *err)
{
    const char *extension = strrchr(path, '.');
    if ((extension && strcasecmp(extension, ".png") == 0) || is_nameless_stream(path))
        return VW_OK;
    return fail(err, VW_EINVAL, "%s: a preview is a PNG; give a name that ends in .png", path);
}

static vw_status preview(job *work, subject *image, picture *sheet, vw_error *err)
{
    const vw_run_options run = run_options_from_flags(work->args);
    TRY(read_subject(work, image, err));
    TRY(draw(sheet, image, &run, err));
    vw_image_free(&image->volume); /* the overlay needs its share of a cap */
    if (arg_find(work->args, OPT_OVERLAY))
        TRY(draw_overlay(work, image->reader, sheet, err));
    work->report.work_seconds += job_lap(work);
    TRY(picture_write(sheet, output_path(work->args), err));
    work->report.write_seconds += job_lap(work);
    job_report(work);
    return VW_OK;
}

static vw_status run(const arguments *args, vw_error *err)
{
    const setting *transform = arg_of_group(args, GROUP_TRANSFORM);
    if (transform && !arg_find(args, OPT_OVERLAY))
        return fail(err, VW_EINVAL, "%s moves the image of --overlay; name one",
                    setting_name(transform));
    TRY(check_name(output_path(args), err));
    TRY(check_is_spared(args, input_path(args), "a picture is", err));
    TRY(check_is_spared(args, arg_text(args, OPT_OVERLAY), "a picture is", err));
    TRY(check_output_is_writable(args, err));
    job work = job_start(args);
    subject image = {0};
    picture sheet = {0};
    const vw_status status = preview(&work, &image, &sheet, err);
    free(sheet.pixels);
    vw_image_free(&image.volume);
    vw_reader_close(image.reader);
    return status;
}

static const example examples[] = {
    {"Look at a scan", "preview ct.nii.gz ct.png"},
    {"Look at several", "preview ct.nii.gz labels.nrrd --out-dir pictures"},
    {"Judge a registration",
     "preview mni.nii out.png --overlay t1.nii \\\n    -t 1Warp.nii.gz -t 0Affine.mat"},
    {"Outline labels on their scan", "preview ct.nii.gz organs.png --overlay labels.nrrd"},
    {0},
};

const command preview_command = {
    .name = "preview",
    .operands = {"IN", "OUT.png"},
    .groups = GROUP_OVERLAY | GROUP_TRANSFORM | GROUP_VALUES | GROUP_FILES | GROUP_COHORT,
    .leaves_out = {[OPT_FRAME_TRANSFORMS] = true,
                   [OPT_TIES] = true,
                   [OPT_ALPHA] = true,
                   [OPT_NO_ALPHA] = true},
    .summary = "Draw three slices through an image as a PNG",
    .description = "Draws the axial, coronal and sagittal slices through the centre of IN's first "
                   "frame, upright and at one scale. The patient's left is on the right, as in "
                   "radiology. A 2D image or a single slice gives one panel. The transforms move "
                   "the overlay, as 'voxwarp resample' would with --like IN.",
    .examples = examples,
    .format = "png",
    .takes_uneven = true,
    .run = run,
};
