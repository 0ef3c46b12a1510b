#include "io/stream/output.h"

#include "core/system.h"
#include "core/view.h"

#include <math.h>
#include <stdlib.h>

static vw_status check_room(const vw_atomic_file *file, int64_t bytes, bool compressed,
                            vw_error *err)
{
    enum { HOPED_FOR_RATIO = 20 }; /* more than scans compress by, though labels do better */
    const int64_t room = vw_atomic_free_space(file);
    if (bytes / (compressed ? HOPED_FOR_RATIO : 1) <= room)
        return VW_OK;
    return vw_fail(err, VW_EIO,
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
    output->monitor = plan->monitor;

    VW_TRY(vw_atomic_open_cancellable(plan->path, plan->access_of, &output->monitor, &output->file,
                                      err));
    if (plan->revised && !vw_atomic_can_seek(output->file)) {
        output->direct_output = output->file;
        VW_TRY(vw_atomic_open_scratch(output->direct_output, &output->file, err));
    }
    VW_TRY(check_room(output->file, plan->body_bytes, compressed || plan->precompressed, err));
    if (plan->scattered && (compressed || !vw_atomic_can_seek(output->file))) {
        VW_TRY(vw_atomic_open_scratch(output->file, &output->spool, err));
        VW_TRY(check_room(output->spool, plan->body_bytes, false, err));
    }
    output->share_per_byte = (output->spool ? 0.5 : 1) / (double)vw_max(plan->body_bytes, 1);
    VW_TRY(vw_atomic_write(output->file, 0, header, output->body_start, err));
    if (!compressed)
        return VW_OK;
    VW_TRY(vw_deflater_start(output->file, output->body_start, plan->compression, plan->body_bytes,
                             plan->threads, &output->deflater, err));
    return vw_deflater_write(output->deflater, header, header_bytes - output->body_start, err);
}

bool vw_output_can_seek(const vw_output *output)
{
    return output->spool || (!output->deflater && vw_atomic_can_seek(output->file));
}

static vw_status write_body(vw_output *output, int64_t offset, const char *bytes, int64_t count,
                            vw_error *err)
{
    if (output->deflater)
        return vw_deflater_write(output->deflater, bytes, count, err);
    return vw_atomic_write(output->file, output->body_start + offset, bytes, count, err);
}

static vw_status report_progress(vw_output *output, int64_t bytes_moved, vw_error *err)
{
    output->monitor.done =
        fmin(output->monitor.done + (double)bytes_moved * output->share_per_byte, 1);
    return vw_should_continue(&output->monitor) ? VW_OK : vw_fail(err, VW_ECANCELLED, "cancelled");
}

vw_status vw_output_write(vw_output *output, int64_t offset, const char *bytes, int64_t count,
                          vw_error *err)
{
    enum { STEP_BYTES = 64 << 20 }; /* keeps all the deflater's threads busy */
    for (int64_t at = 0; at < count; at += STEP_BYTES) {
        const int64_t step = vw_min(STEP_BYTES, count - at);
        VW_TRY(output->spool ? vw_atomic_write(output->spool, offset + at, bytes + at, step, err)
                             : write_body(output, offset + at, bytes + at, step, err));
        VW_TRY(report_progress(output, step, err));
    }
    return VW_OK;
}

static vw_status write_direct_output(vw_output *output, int64_t offset, const char *bytes,
                                     int64_t count, vw_error *err)
{
    return vw_atomic_write(output->direct_output, offset, bytes, count, err);
}

typedef vw_status (*write_fn)(vw_output *output, int64_t offset, const char *bytes, int64_t count,
                              vw_error *err);

static vw_status pass_on(vw_output *output, vw_atomic_file *scratch, int64_t length, write_fn write,
                         vw_error *err)
{
    enum { STEP_BYTES = 1 << 20 };
    char *bytes = vw_alloc(STEP_BYTES);
    vw_status status = bytes ? VW_OK : vw_fail_memory(err);
    for (int64_t at = 0; status == VW_OK && at < length; at += STEP_BYTES) {
        const int64_t count = vw_min(STEP_BYTES, length - at);
        status = vw_atomic_read(scratch, at, bytes, count, err);
        if (status == VW_OK)
            status = write(output, at, bytes, count, err);
        if (status == VW_OK)
            status = report_progress(output, count, err);
    }
    free(bytes);
    return status;
}

vw_status vw_output_finish(vw_output *output, vw_error *err)
{
    int64_t end = output->body_start + output->body_bytes;
    if (output->spool)
        VW_TRY(pass_on(output, output->spool, output->body_bytes, write_body, err));
    if (output->deflater)
        VW_TRY(vw_deflater_finish(output->deflater, &end, err));
    output->stored_bytes = end - output->body_start;
    return VW_OK;
}

/* Copies a stand-in file to its direct output, if there is one, and gives the file to commit. */
static vw_status deliver(vw_output *output, vw_atomic_file **file, vw_error *err)
{
    *file = output->direct_output ? output->direct_output : output->file;
    if (!output->direct_output)
        return VW_OK;
    return pass_on(output, output->file, vw_atomic_length(output->file), write_direct_output, err);
}

vw_status vw_output_commit(vw_output *data, vw_output *header, const vw_pair_check *check,
                           vw_error *err)
{
    vw_atomic_file *data_file, *header_file;
    VW_TRY(report_progress(data, 0, err));
    VW_TRY(deliver(data, &data_file, err));
    VW_TRY(deliver(header, &header_file, err));
    return header_file ? vw_atomic_commit_pair(data_file, header_file, check, err)
                       : vw_atomic_commit(data_file, err);
}

void vw_output_close(vw_output *output)
{
    vw_deflater_free(output->deflater);
    vw_atomic_close(output->spool);
    vw_atomic_close(output->file);
    vw_atomic_close(output->direct_output);
}
