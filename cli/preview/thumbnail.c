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

/* A sink that copies each part to its place in an image. */
typedef struct collector {
    const vw_image *image;
    vw_plan *copy;
} collector;

static vw_status collect(void *context, const vw_part *part, vw_error *err)
{
    const collector *into = context;
    vw_part place = {part->box, into->image->buffer};
    for (int a = VW_X; a <= VW_Z; a++)
        place.buffer.offset += part->box.start[a] * place.buffer.stride[a];
    const vw_run_options run = {.struct_size = sizeof run, .device = "cpu", .threads = 1};
    return vw_plan_run_part(into->copy, part, 1, &place, &run, err);
}

vw_status read_thumbnail(job *work, vw_reader *input, vw_image *thumbnail, vw_error *err)
{
    vw_image_info frame = *vw_reader_info(input);
    frame.frames = 1;
    vw_image_info thinned = frame;
    const vw_resample_options copy = {.struct_size = sizeof copy, .interp = {VW_NEAREST}};
    vw_resample_options pick = copy;
    const vw_metadata *header = vw_reader_metadata(input);
    pick.has_nodata = !vw_metadata_is_color(header) && vw_metadata_nodata(header, &pick.nodata);
    if (pick.has_nodata) /* missing data become NaN, which shading leaves out */
        thinned.type = vw_type_size(frame.type) > 4 ? VW_FLOAT64 : VW_FLOAT32;
    const int64_t cap = arg_whole(work->args, OPT_MAX_MEMORY);
    vw_grid grid;
    TRY(thinned_grid(&thinned, cap ? cap / 2 : MOST_BYTES, &grid, err));
    thinned.grid = grid;
    TRY(vw_image_alloc(&thinned, thumbnail, err));
    count_against_cap(work->args, thumbnail);

    collector into = {.image = thumbnail};
    vw_source source = {.struct_size = sizeof source};
    vw_reader_source(input, &source);
    const vw_sink sink = {.struct_size = sizeof sink, .write = collect, .context = &into};
    vw_plan *thinning = NULL;
    vw_transform *to_even;
    TRY(vw_transform_create(grid.ndim, &to_even, err));
    pick.transform = to_even;
    vw_status status = append_unevenness(work->args, input, to_even, err);
    if (status == VW_OK)
        status = vw_plan_resample(&frame, &grid, thinned.type, &pick, &thinning, err);
    vw_transform_free(to_even);
    if (status == VW_OK)
        status = vw_plan_resample(&thinned, &grid, 0, &copy, &into.copy, err);
    if (status == VW_OK)
        status = job_stream(work, thinning, &source, &sink, err);
    vw_plan_free(into.copy);
    vw_plan_free(thinning);
    return status == VW_OK ? vw_reader_verify(input, err) : status;
}
