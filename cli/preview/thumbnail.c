#include "preview/thumbnail.h"

#include "geometry.h"
#include "memory_budget.h"
#include "messages.h"

/* Room for a 512 x 512 x 512 scan, which has a voxel for every pixel of a panel. */
enum { MOST_BYTES = 256 << 20 };

/* Halves the longest axis until the image fits. */
static vw_status thinned_grid(const vw_image_info *info, int64_t most_bytes, vw_grid *grid,
                              vw_error *err)
{
    vw_grid_options thinner = {.struct_size = sizeof thinner};
    for (vw_image_info thinned = *info;;) {
        int64_t bytes;
        TRY(vw_grid_derive(&info->grid, &thinner, &thinned.grid, err));
        TRY(vw_image_bytes(&thinned, &bytes, err));
        *grid = thinned.grid;
        int longest = VW_X;
        for (int a = 0; a < grid->ndim; a++)
            if (grid->size[a] > grid->size[longest])
                longest = a;
        if (bytes <= most_bytes || grid->size[longest] <= 2)
            return VW_OK;
        thinner.size[longest] = (grid->size[longest] + 1) / 2;
    }
}

/* An image in memory, as one end of a stream. */
typedef struct stream_end {
    const vw_image *image;
    vw_plan *copy;
} stream_end;

static vw_status stream_end_open(const vw_image *image, stream_end *end, vw_error *err)
{
    const vw_resample_options copy = {.struct_size = sizeof copy, .interp = {VW_NEAREST}};
    end->image = image;
    return vw_plan_resample(&image->info, &image->info.grid, 0, &copy, &end->copy, err);
}

static vw_part part_of(const vw_image *image, vw_box box)
{
    vw_part place = {box, image->buffer};
    for (int a = VW_X; a <= VW_Z; a++)
        place.buffer.offset += box.start[a] * place.buffer.stride[a];
    return place;
}

static const vw_run_options copying = {
    .struct_size = sizeof copying, .device = "cpu", .threads = 1};

static vw_status copy_in(void *context, const vw_part *part, vw_error *err)
{
    const stream_end *end = context;
    const vw_part place = part_of(end->image, part->box);
    return vw_plan_run_part(end->copy, part, 1, &place, &copying, err);
}

static vw_status copy_out(void *context, const vw_part *part, vw_error *err)
{
    const stream_end *end = context;
    const vw_part place = part_of(end->image, part->box);
    return vw_plan_run_part(end->copy, &place, 1, part, &copying, err);
}

/* Allocates the plan's output, and streams the source into it. */
static vw_status stream_to_memory(job *work, const vw_plan *plan, const vw_source *source,
                                  vw_image *output, vw_error *err)
{
    stream_end into;
    TRY(vw_image_alloc(vw_plan_output(plan), output, err));
    count_against_cap(work->args, output);
    TRY(stream_end_open(output, &into, err));
    const vw_sink sink = {.struct_size = sizeof sink, .write = copy_in, .context = &into};
    const vw_status status = job_stream(work, plan, source, &sink, err);
    vw_plan_free(into.copy);
    return status;
}

vw_status read_thumbnail(job *work, vw_reader *input, vw_image *thumbnail, vw_error *err)
{
    vw_image_info frame = *vw_reader_info(input);
    frame.frames = 1;
    vw_image_info thinned = frame;
    vw_resample_options pick = {.struct_size = sizeof pick, .interp = {VW_NEAREST}};
    const vw_metadata *header = vw_reader_metadata(input);
    pick.has_nodata = !vw_metadata_is_color(header) && vw_metadata_nodata(header, &pick.nodata);
    if (pick.has_nodata) /* missing data become NaN, which shading leaves out */
        thinned.type = vw_type_size(frame.type) > 4 ? VW_FLOAT64 : VW_FLOAT32;
    const int64_t cap = arg_whole(work->args, OPT_MAX_MEMORY);
    vw_grid grid;
    TRY(thinned_grid(&thinned, cap ? cap / 2 : MOST_BYTES, &grid, err));

    vw_source source = {.struct_size = sizeof source};
    vw_reader_source(input, &source);
    vw_plan *thinning = NULL;
    vw_transform *to_even;
    TRY(vw_transform_create(grid.ndim, &to_even, err));
    pick.transform = to_even;
    vw_status status = append_unevenness(work->args, input, to_even, err);
    if (status == VW_OK)
        status = vw_plan_resample(&frame, &grid, thinned.type, &pick, &thinning, err);
    vw_transform_free(to_even);
    if (status == VW_OK)
        status = stream_to_memory(work, thinning, &source, thumbnail, err);
    vw_plan_free(thinning);
    return status == VW_OK ? vw_reader_verify(input, err) : status;
}

vw_status resample_thumbnail(job *work, const vw_image *thumbnail, const vw_grid *grid,
                             const vw_resample_options *options, vw_image *samples, vw_error *err)
{
    stream_end from;
    TRY(stream_end_open(thumbnail, &from, err));
    const vw_source source = {.struct_size = sizeof source, .read = copy_out, .context = &from};
    vw_plan *plan = NULL;
    vw_status status = vw_plan_resample(&thumbnail->info, grid, VW_FLOAT64, options, &plan, err);
    if (status == VW_OK)
        status = stream_to_memory(work, plan, &source, samples, err);
    vw_plan_free(plan);
    vw_plan_free(from.copy);
    return status;
}
