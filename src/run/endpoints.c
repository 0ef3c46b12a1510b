#include "run/endpoints.h"

#include "core/error.h"
#include "core/runs.h"
#include "core/scratch_file.h"
#include "core/system.h"

#include <string.h>
#include <unistd.h>

static vw_endpoint endpoint_of(const vw_image_info *info, vw_box_fn pass, void *context,
                               const int64_t chunk[3])
{
    vw_endpoint endpoint = {.info = info, .pass = pass, .context = context};
    for (int a = 0; a < 3; a++)
        endpoint.chunk[a] = chunk ? vw_clamp(chunk[a], 1, info->grid.size[a]) : 1;
    return endpoint;
}

vw_status vw_endpoint_of_source(const vw_source *source, const vw_image_info *info,
                                vw_endpoint *endpoint, vw_error *err)
{
    vw_source ours;
    VW_TRY(vw_options_read(&ours, sizeof ours, source, "vw_source", err));
    if (!ours.read)
        return vw_fail(err, VW_EINVAL, "the source, or its `read`, is NULL");
    *endpoint = endpoint_of(info, ours.read, ours.context, ours.sequential ? NULL : ours.chunk);
    endpoint->sequential = ours.sequential;
    endpoint->rewinds = ours.rewinds;
    return VW_OK;
}

vw_status vw_endpoint_of_sink(const vw_sink *sink, const vw_image_info *info, vw_endpoint *endpoint,
                              vw_box *box, vw_error *err)
{
    vw_sink ours;
    VW_TRY(vw_options_read(&ours, sizeof ours, sink, "vw_sink", err));
    if (!ours.write)
        return vw_fail(err, VW_EINVAL, "the sink, or its `write`, is NULL");
    *endpoint = endpoint_of(info, ours.write, ours.context, ours.sequential ? NULL : ours.chunk);
    endpoint->sequential = ours.sequential;
    const vw_box whole = vw_box_of_image(info);
    *box = ours.box ? *ours.box : whole;
    if (!vw_box_contains(&whole, box))
        return vw_fail(err, VW_EINVAL, "the sink's box is empty or reaches outside the output");
    return VW_OK;
}

vw_status vw_endpoint_of_image(const vw_image *image, vw_endpoint *endpoint, vw_error *err)
{
    *endpoint = endpoint_of(&image->info, NULL, NULL, NULL);
    if (image->buffer.memory != VW_MEMORY_SOURCE)
        return VW_OK;
    VW_TRY(vw_endpoint_of_source(image->buffer.data, &image->info, endpoint, err));
    endpoint->sequential = false;
    return VW_OK;
}

vw_status vw_endpoint_transfer(const vw_endpoint *endpoint, const vw_block *block, double *seconds,
                               vw_error *err)
{
    vw_part part = {block->box, {.data = vw_view_data(&block->view)}};
    memcpy(part.buffer.stride, block->view.stride, sizeof part.buffer.stride);
    vw_error cause = {.message = "the source or the sink failed"};
    const double start = vw_seconds();
    const vw_status status = endpoint->pass(endpoint->context, &part, &cause);
    *seconds += vw_seconds() - start;
    return status == VW_OK ? VW_OK : vw_fail(err, status, "%s", cause.message);
}

vw_status vw_spool_open(vw_spool *spool, const vw_image_info *info, const vw_box *box, int threads,
                        vw_error *err)
{
    int descriptor;
    VW_TRY(vw_scratch_file_open(vw_box_bytes(box, info), &descriptor, err));
    *spool = (vw_spool){info, *box, descriptor, threads};
    return VW_OK;
}

void vw_spool_close(vw_spool *spool)
{
    if (spool->info)
        close(spool->descriptor);
    spool->info = NULL;
}

static vw_status move_part(vw_spool *spool, vw_bytes_fn move, int threads, const vw_part *part,
                           vw_error *err)
{
    static const int packed[] = {VW_COMPONENT, VW_X, VW_Y, VW_Z, VW_FRAME};
    const vw_block file = vw_block_packed(NULL, &spool->box, spool->info);
    const vw_block piece = vw_block_crop(&file, &part->box);
    return vw_move_runs(&(vw_mover){move, &spool->descriptor, threads}, &piece.view, packed,
                        part->buffer.data, err);
}

static vw_status read_part(void *spool, const vw_part *part, vw_error *err)
{
    return move_part(spool, vw_scratch_file_read, ((vw_spool *)spool)->threads, part, err);
}

/* The system lets one thread at a time write to a file. */
static vw_status write_part(void *spool, const vw_part *part, vw_error *err)
{
    return move_part(spool, vw_scratch_file_write, 1, part, err);
}

vw_endpoint vw_spool_source(vw_spool *spool, const vw_image_info *info)
{
    return endpoint_of(info, read_part, spool, NULL);
}

vw_endpoint vw_spool_sink(vw_spool *spool, const vw_image_info *info)
{
    return endpoint_of(info, write_part, spool, NULL);
}
