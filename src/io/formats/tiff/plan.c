#include "io/formats/tiff/plan.h"

#include "io/codec.h"
#include "io/formats/tiff/stack.h"
#include "io/metadata/value_fields.h"

#include <math.h>
#include <stdlib.h>

/* ---- Pages ----------------------------------------------------------------------------------- */

/* Three bytes are taken for a colour, unless they are a map's bands or named channels. */
static bool is_rgb(const vw_tiff_plan *plan, const vw_writing *writing)
{
    const vw_image_info *info = &writing->info;
    const bool are_channels = plan->is_map ||
                              vw_find_channel_field(&writing->header_fields, 0, "name") ||
                              vw_find_channel_field(&writing->header_fields, 0, "color");
    if (info->components == 3)
        return !vw_writing_has_alpha(writing) &&
               (writing->like.is_color || (info->type == VW_UINT8 && !are_channels));
    return info->components == 4 && writing->like.is_color;
}

/* Each component gets a page of its own, unless the components are a colour, end in an alpha or are
 * a map's bands. Those must be the samples of one page. */
static vw_status choose_samples(vw_tiff_plan *plan, const vw_writing *writing, vw_error *err)
{
    enum { MOST_WITH_ALPHA = 4 };
    const int64_t components = writing->info.components;
    plan->is_rgb = is_rgb(plan, writing);
    plan->alpha = writing->like.alpha;
    const bool is_pixel = plan->is_map || plan->is_rgb ||
                          (vw_writing_has_alpha(writing) && components <= MOST_WITH_ALPHA);
    plan->samples = is_pixel ? components : 1;
    if (!is_pixel)
        vw_writing_drop_alpha(writing, "a TIFF of channels");
    if (plan->samples > UINT16_MAX)
        return vw_fail(err, VW_EINVAL, "a GeoTIFF has at most %d bands; write .nrrd", UINT16_MAX);
    return VW_OK;
}

/* A map is written in the unit of its CRS, and anything else in a unit that has a name. */
static void choose_unit(vw_tiff_plan *plan, const vw_writing *writing)
{
    vw_grid *grid = &plan->stored.grid;
    const double unit_mm = plan->is_map ? vw_geo_unit_mm(&writing->header_fields.pairs)
                           : vw_unit_name(grid->unit_mm, VW_UNIT_ASCII) ? grid->unit_mm
                                                                        : 1;
    for (int a = 0; a < grid->ndim && unit_mm != 0 && grid->unit_mm != 0; a++) {
        grid->spacing[a] *= grid->unit_mm / unit_mm;
        grid->origin[a] *= grid->unit_mm / unit_mm;
    }
    grid->unit_mm = plan->is_map || grid->unit_mm == 0 ? 0 : unit_mm;
}

static vw_status plan_stack(vw_tiff_plan *plan, vw_error *err)
{
    enum { STRIP_BYTES = 256 << 10 };
    const vw_image_info *info = &plan->stored;
    const vw_grid *grid = &info->grid;
    vw_stack *stack = &plan->stack;
    *stack = (vw_stack){.is_volume = grid->ndim == 3,
                        .has_palette = plan->palette.count > 0,
                        .size = {info->components / plan->samples, grid->size[VW_Z], info->frames},
                        .unit_mm = grid->unit_mm,
                        .time_step = info->frames > 1 ? info->time_step : 0};
    for (int a = 0; a < 3; a++) {
        stack->spacing[a] = grid->spacing[a];
        stack->origin[a] = grid->origin[a];
    }
    if (vw_stack_planes(stack->size) > VW_MOST_PAGES)
        return vw_fail(err, VW_EINVAL, "a TIFF of more than %d pages cannot be read; write .nrrd",
                       VW_MOST_PAGES);
    const int64_t row_bytes = grid->size[VW_X] * plan->samples * (int64_t)vw_type_size(info->type);
    plan->strip_rows = vw_min(vw_ceil_div(STRIP_BYTES, row_bytes), grid->size[VW_Y]);
    return VW_OK;
}

int64_t vw_tiff_plan_pixel_bytes(const vw_tiff_plan *plan)
{
    const vw_box whole = vw_box_of_image(&plan->stored);
    return vw_box_bytes(&whole, &plan->stored);
}

/* Whether offsets may pass 32 bits. Noise grows a little when it is compressed. */
static bool needs_bigtiff(const vw_tiff_plan *plan, bool compresses)
{
    enum { FIRST_PAGE = 1024, PAGE_OVERHEAD = 400, STRIP_OVERHEAD = 32, SAMPLE_OVERHEAD = 6 };
    enum { PALETTE_BYTES = 3 * VW_PALETTE_ENTRIES * 2 };
    const int64_t strips = vw_ceil_div(plan->stored.grid.size[VW_Y], plan->strip_rows);
    int64_t page = PAGE_OVERHEAD + strips * STRIP_OVERHEAD + plan->samples * SAMPLE_OVERHEAD +
                   (plan->palette.count ? PALETTE_BYTES : 0);
    for (int i = 0; i < VW_GEO_TAG_COUNT; i++)
        page += (int64_t)plan->geo.of[i].length;
    const int64_t pixels = vw_tiff_plan_pixel_bytes(plan), growth = compresses ? pixels / 100 : 0;
    return pixels > UINT32_MAX - FIRST_PAGE - (int64_t)plan->description.length - growth -
                        vw_stack_planes(plan->stack.size) * page;
}

/* ---- The dialect ----------------------------------------------------------------------------- */

static bool is_integer_of(vw_type type, size_t size)
{
    return vw_type_size(type) == size && vw_tiff_sample_format(type) != SAMPLEFORMAT_IEEEFP;
}

/* Neither ImageJ nor OME has 64-bit integers, so they are stored as a type that holds them all. */
static vw_type type_that_holds(vw_type type, const double range[2])
{
    if (type == VW_INT64 && range[0] >= INT32_MIN && range[1] <= INT32_MAX)
        return VW_INT32;
    if (range[0] >= 0 && range[1] <= UINT32_MAX)
        return VW_UINT32;
    return fmax(-range[0], range[1]) < 0x1p53 ? VW_FLOAT64 : type;
}

/* What ImageJ 1.53 would fail on or show wrongly, or NULL. It reads 32-bit integers as floats, and
 * drops the fourth sample of a colour. */
static const char *beyond_imagej(const vw_tiff_plan *plan, const double range[2], bool compresses)
{
    const vw_type type = plan->stored.type;
    if (type == VW_INT8 || vw_type_size(type) == 8)
        return vw_type_name(type);
    if (plan->samples > 1 && !(plan->is_rgb && plan->samples == 3))
        return "an alpha or a fourth sample";
    if (plan->is_rgb && type == VW_UINT16 && vw_stack_planes(plan->stack.size) > 1)
        return "a stack of 16-bit RGB";
    if (plan->is_rgb && type != VW_UINT8 && type != VW_UINT16)
        return "RGB of this type";
    if (fmax(-range[0], range[1]) > 0x1p24)
        return "integers beyond 2^24";
    return needs_bigtiff(plan, compresses) ? "a BigTIFF" : NULL;
}

/* A resolution is a ratio of two 32-bit numbers. Returns false if those cannot hold it. */
static bool set_resolution(vw_tiff_plan *plan, bool in_centimetres)
{
    const double length = in_centimetres ? 10 / plan->stack.unit_mm : 1;
    const double x = length / plan->stack.spacing[VW_X], y = length / plan->stack.spacing[VW_Y];
    if (!(fmin(x, y) > 1e-8 && fmax(x, y) < 1e9))
        return false;
    plan->resolution[VW_X] = x;
    plan->resolution[VW_Y] = y;
    plan->resolution_unit = in_centimetres ? RESUNIT_CENTIMETER : RESUNIT_NONE;
    return true;
}

static bool is_one_picture(const vw_stack *stack)
{
    return !stack->is_volume && vw_stack_planes(stack->size) == 1;
}

static void drop_time_origin(const vw_writing *writing)
{
    if (writing->info.frames > 1 && writing->info.time_origin != 0)
        vw_warn(&writing->listener,
                "this TIFF cannot hold the first frame's time; write .ome.tif or .nrrd to keep it");
}

static vw_status describe_for_imagej(vw_tiff_plan *plan, const vw_writing *writing, vw_error *err)
{
    const vw_stack *stack = &plan->stack;
    const double *spacing = stack->spacing;
    const bool has_spacing = spacing[VW_X] != 1 || spacing[VW_Y] != 1;
    /* A picture that the standard tags describe fully gets no description. */
    const bool is_plain = is_one_picture(stack) && stack->origin[VW_X] == 0 &&
                          stack->origin[VW_Y] == 0 &&
                          (stack->unit_mm == 0 ? !has_spacing : stack->unit_mm == 1);
    if (!set_resolution(plan, is_plain && stack->unit_mm != 0))
        return vw_fail(err, VW_EINVAL,
                       "TIFF cannot hold a spacing of %g x %g; use another unit, or write .ome.tif",
                       spacing[VW_X], spacing[VW_Y]);
    if (!is_plain)
        vw_imagej_describe(stack, &plan->description);
    drop_time_origin(writing);
    return VW_OK;
}

static void describe_as_ome(vw_tiff_plan *plan, vw_writing *writing)
{
    if (!plan->ome_channels.length)
        vw_ome_describe_channels(writing, plan->samples, &plan->ome_channels);
    vw_ome_describe(&plan->stored, &plan->stack, &plan->ome_channels, &plan->description);
    set_resolution(plan, plan->stack.unit_mm != 0); /* for programs that do not read OME */
}

static vw_status describe_image(vw_tiff_plan *plan, const double range[2], vw_writing *writing,
                                vw_error *err)
{
    const vw_type given = plan->stored.type;
    if (is_integer_of(given, 8))
        plan->stored.type = type_that_holds(given, range);
    if (!vw_ome_type_name(plan->stored.type)) {
        static const char cause[] = "has no type that holds integers from 2^53 on";
        if (plan->is_ome)
            return vw_fail(err, VW_EFORMAT, "OME-TIFF %s; write .nrrd or .zarr", cause);
        vw_warn(&writing->listener, "ImageJ, like OME-TIFF, %s, so it will not open this", cause);
        return describe_for_imagej(plan, writing, err);
    }
    if (plan->stored.type != given)
        vw_warn(&writing->listener,
                "ImageJ and OME-TIFF have no %s, so the same values are stored as %s",
                vw_type_name(given), vw_type_name(plan->stored.type));
    const char *obstacle = beyond_imagej(plan, range, writing->encoder->compresses);
    if (!plan->is_ome && !obstacle)
        return describe_for_imagej(plan, writing, err);
    if (!plan->is_ome)
        vw_warn(&writing->listener,
                "ImageJ cannot open %s rightly, so this is written as OME-TIFF, for Bio-Formats; "
                "name it .ome.tif to say so",
                obstacle);
    describe_as_ome(plan, writing);
    return VW_OK;
}

/* GDAL takes each further page for another map, so ImageJ's description states the stack's axes. */
static vw_status describe_map(vw_tiff_plan *plan, vw_writing *writing, vw_error *err)
{
    if (!is_one_picture(&plan->stack))
        vw_imagej_describe(&plan->stack, &plan->description);
    drop_time_origin(writing);
    return vw_geotiff_describe(writing, &plan->stored.grid, &plan->geo, err);
}

vw_status vw_tiff_plan_finish(vw_tiff_plan *plan, const double range[2], vw_writing *writing,
                              vw_error *err)
{
    plan->awaits_range = false;
    VW_TRY(plan->is_map ? describe_map(plan, writing, err)
                        : describe_image(plan, range, writing, err));
    plan->is_big = needs_bigtiff(plan, writing->encoder->compresses);
    if (plan->description.out_of_memory || plan->ome_channels.out_of_memory ||
        !vw_geo_tags_are_whole(&plan->geo))
        return vw_fail_memory(err);
    if (plan->description.length > VW_LONGEST_HEADER)
        return vw_fail(err, VW_EINVAL, "a description of over %d MiB cannot be read; write .zarr",
                       VW_LONGEST_HEADER >> 20);
    return VW_OK;
}

vw_status vw_tiff_plan_make(vw_tiff_plan *plan, vw_writing *writing, vw_error *err)
{
    VW_TRY(vw_writing_check_range(writing, err));
    plan->stored = writing->encoder->info;
    plan->is_ome = vw_starts_with(writing->suffix, ".ome");
    plan->is_map = !plan->is_ome && vw_find_field(&writing->header_fields, VW_RASTER_TYPE_KEY);
    VW_TRY(vw_gdal_check_sidecars(writing, plan->is_map, err));
    if (!plan->is_map)
        vw_writing_drop_placement(writing, "TIFF", true);
    vw_writing_take_palette(writing, "TIFF", &plan->palette);
    if (!vw_palette_is_opaque(&plan->palette))
        vw_warn(&writing->listener,
                "TIFF cannot hold the palette's transparency; write .png or .nrrd to keep it");
    vw_geotiff_take_nodata(writing, &plan->geo);
    choose_unit(plan, writing);
    VW_TRY(choose_samples(plan, writing, err));
    VW_TRY(plan_stack(plan, err));
    if (plan->is_ome) /* this must precede the warning about lost header fields */
        vw_ome_describe_channels(writing, plan->samples, &plan->ome_channels);

    const vw_type type = plan->stored.type;
    plan->awaits_range =
        !plan->is_map && (is_integer_of(type, 8) || (is_integer_of(type, 4) && !plan->is_ome));
    return plan->awaits_range ? VW_OK : vw_tiff_plan_finish(plan, (double[2]){0}, writing, err);
}

void vw_tiff_plan_release(vw_tiff_plan *plan)
{
    free(plan->description.bytes);
    free(plan->ome_channels.bytes);
    vw_geo_tags_release(&plan->geo);
}
