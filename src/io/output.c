#include "io/output.h"

#include "core/system.h"
#include "core/view.h"

#include <stdlib.h>

static vw_status check_room(const vw_staged_file *file, int64_t bytes, bool compressed,
                            vw_error *err)
{
    enum { HOPED_FOR_RATIO = 20 }; /* beyond scans, though labels do better still */
    const int64_t room = vw_staged_room(file);
    if (bytes / (compressed ? HOPED_FOR_RATIO : 1) <= room)
        return VW_OK;
    return vw_fail(err, VW_ENOMEM,
                   "an image of %s is too large for the disk, which has %s free; make it smaller "
                   "or write to another disk",
                   vw_bytes_text((double)bytes).text, vw_bytes_text((double)room).text);
}

vw_status vw_output_open(vw_output *output, const vw_output_plan *plan, vw_error *err)
{
    const bool compressed = plan->compression != VW_UNCOMPRESSED;
    const char *header = plan->header ? plan->header->bytes : NULL;
    const int64_t header_bytes = plan->header ? (int64_t)plan->header->length : 0;
    output->body_bytes = plan->body_bytes;
    output->body_start = compressed && plan->compress_header ? 0 : header_bytes;

    VW_TRY(vw_staged_open(plan->path, &output->file, err));
    VW_TRY(check_room(output->file, plan->body_bytes, compressed, err));
    if (plan->scattered && (compressed || !vw_staged_can_seek(output->file))) {
        VW_TRY(vw_staged_open_scratch(output->file, &output->spool, err));
        VW_TRY(check_room(output->spool, plan->body_bytes, false, err));
    }
    VW_TRY(vw_staged_write(output->file, 0, header, output->body_start, err));
    if (!compressed)
        return VW_OK;
    VW_TRY(vw_deflater_start(output->file, output->body_start, plan->compression, plan->body_bytes,
                             plan->threads, &output->deflater, err));
    return vw_deflater_write(output->deflater, header, header_bytes - output->body_start, err);
}

bool vw_output_can_seek(const vw_output *output)
{
    return output->spool || (!output->deflater && vw_staged_can_seek(output->file));
}

static vw_status write_body(vw_output *output, int64_t offset, const char *bytes, int64_t count,
                            vw_error *err)
{
    if (output->deflater)
        return vw_deflater_write(output->deflater, bytes, count, err);
    return vw_staged_write(output->file, output->body_start + offset, bytes, count, err);
}

vw_status vw_output_write(vw_output *output, int64_t offset, const char *bytes, int64_t count,
                          vw_error *err)
{
    if (output->spool)
        return vw_staged_write(output->spool, offset, bytes, count, err);
    return write_body(output, offset, bytes, count, err);
}

static vw_status empty_spool(vw_output *output, vw_error *err)
{
    enum { STEP_BYTES = 1 << 20 };
    char *bytes = vw_alloc(STEP_BYTES);
    vw_status status = bytes ? VW_OK : vw_fail_memory(err);
    for (int64_t at = 0; status == VW_OK && at < output->body_bytes; at += STEP_BYTES) {
        const int64_t count = vw_min(STEP_BYTES, output->body_bytes - at);
        status = vw_staged_read(output->spool, at, bytes, count, err);
        if (status == VW_OK)
            status = write_body(output, at, bytes, count, err);
    }
    free(bytes);
    return status;
}

vw_status vw_output_finish(vw_output *output, vw_error *err)
{
    int64_t end = output->body_start + output->body_bytes;
    if (output->spool)
        VW_TRY(empty_spool(output, err));
    if (output->deflater)
        VW_TRY(vw_deflater_finish(output->deflater, &end, err));
    output->stored_bytes = end - output->body_start;
    return VW_OK;
}

void vw_output_close(vw_output *output)
{
    vw_deflater_free(output->deflater);
    vw_staged_close(output->spool);
    vw_staged_close(output->file);
}
