/* Running a plan from a source to a sink. The output is halved until the input of a part fits in
 * memory. That is read once, and the part is then made and written in slabs. */
#include "core/error.h"
#include "core/slices.h"
#include "core/system.h"
#include "run/survey.h"
#include "run/tiles.h"

#include <stdlib.h>
#include <string.h>

/* Thicker slabs repeat less of the prefilter, whose halo an oblique job widens. */
enum { ALIGNED_SLAB_BYTES = 128 << 20, OBLIQUE_SLAB_BYTES = 512 << 20 };

/* Small frames go through together, up to this much of the input and of the output. */
enum { FRAME_BATCH_BYTES = 16 << 20 };

typedef struct stream {
    vw_run run;
    vw_source source;
    vw_sink sink;
    vw_reusable input, output;
} stream;

static int64_t bytes_of(const vw_box *box, const vw_image_info *info)
{
    return vw_box_count(box) * info->components * (int64_t)vw_type_size(info->type);
}

static vw_status hand_over(vw_box_fn callback, void *context, const vw_block *block,
                           double *seconds, vw_error *err)
{
    vw_part part = {block->box, {.data = block->view.base, .offset = block->view.offset}};
    memcpy(part.buffer.stride, block->view.stride, sizeof part.buffer.stride);
    vw_error cause = {.message = "the source or the sink failed"};
    const double start = vw_seconds();
    const vw_status status = callback(context, &part, &cause);
    *seconds += vw_seconds() - start;
    return status == VW_OK ? VW_OK : vw_fail(err, status, "%s", cause.message);
}

/* A source that cannot seek gives whole frames, whatever is needed of them. */
static vw_box box_to_read(const stream *self, const vw_box *output)
{
    if (!self->source.sequential)
        return vw_plan_need(self->run.plan, output).voxels;
    vw_box frames = vw_box_of_image(&self->run.plan->input);
    frames.start[VW_FRAME] = output->start[VW_FRAME];
    frames.size[VW_FRAME] = output->size[VW_FRAME];
    return frames;
}

static vw_status read_input(stream *self, const vw_box *voxels, vw_block blocks[VW_MAX_BOXES],
                            vw_input *input, vw_error *err)
{
    const vw_image_info *info = &self->run.plan->input;
    VW_TRY(vw_reserve(&self->input, bytes_of(voxels, info), err));
    vw_unwrapped pieces[VW_MAX_BOXES];
    *input = (vw_input){blocks, vw_plan_unwrap(self->run.plan, voxels, pieces)};
    char *next = self->input.data;
    for (int i = 0; i < input->count; i++) {
        blocks[i] = vw_block_packed(next, &pieces[i].in_image, info);
        next += vw_view_bytes(&blocks[i].view);
        VW_TRY(hand_over(self->source.read, self->source.context, &blocks[i],
                         &self->run.report.read_seconds, err));
    }
    return VW_OK;
}

static vw_status write_slabs(stream *self, const vw_tile *surveyed, const vw_box *box,
                             vw_error *err)
{
    vw_run *run = &self->run;
    const vw_image_info *info = &run->plan->output;
    const int64_t limit = vw_min(run->plan->aligned ? ALIGNED_SLAB_BYTES : OBLIQUE_SLAB_BYTES,
                                 run->options.max_memory / 8);
    const int64_t voxel_bytes = bytes_of(&(vw_box){.size = {1, 1, 1, 1}}, info);
    const int64_t frame_bytes = bytes_of(box, info) / box->size[VW_FRAME];
    const int64_t slab_bytes = vw_min(limit, vw_max(frame_bytes, FRAME_BATCH_BYTES));
    const vw_slices slabs = vw_slices_of(box, vw_max(slab_bytes / voxel_bytes, 1));
    for (int64_t i = 0; i < slabs.count; i++) {
        const vw_box slab = vw_slice(&slabs, i);
        VW_TRY(vw_reserve(&self->output, bytes_of(&slab, info), err));
        run->held_bytes = self->input.bytes + self->output.bytes;
        const vw_block block = vw_block_packed(self->output.data, &slab, info);
        VW_TRY(vw_run_tiles(run, surveyed, &block, err));
        VW_TRY(hand_over(self->sink.write, self->sink.context, &block, &run->report.write_seconds,
                         err));
    }
    return VW_OK;
}

static vw_status fail_for_memory(const stream *self, int64_t bytes, vw_error *err)
{
    return vw_fail(err, VW_ENOMEM, "the cap on memory is %s, but %s needs %s",
                   vw_bytes_text((double)self->run.options.max_memory).text,
                   self->source.sequential
                       ? "input that can only be read in order, such as a compressed file,"
                       : "the smallest tile",
                   vw_bytes_text(2 * (double)bytes).text);
}

/* Clipping needs the range of all the input before it can make any output. */
static vw_status read_for_range(stream *self, vw_error *err)
{
    vw_run *run = &self->run;
    if (self->source.sequential && !self->source.rewinds)
        return vw_fail(err, VW_EINVAL,
                       "to clip a series that can be read only once, give the input's range");
    const vw_box whole = vw_box_of_image(&run->plan->input);
    const int64_t voxel_bytes = bytes_of(&(vw_box){.size = {1, 1, 1, 1}}, &run->plan->input);
    const int64_t frame_bytes = bytes_of(&whole, &run->plan->input) / whole.size[VW_FRAME];
    const int64_t room = run->options.max_memory / 2;
    if (self->source.sequential && frame_bytes > room)
        return fail_for_memory(self, frame_bytes, err);
    const int64_t bytes = self->source.sequential ? frame_bytes : vw_min(room, FRAME_BATCH_BYTES);
    const vw_slices slices = vw_slices_of(&whole, vw_max(bytes / voxel_bytes, 1));
    for (int64_t i = 0; i < slices.count; i++) {
        const vw_box slice = vw_slice(&slices, i);
        vw_block blocks[VW_MAX_BOXES];
        vw_input input;
        VW_TRY(read_input(self, &slice, blocks, &input, err));
        VW_TRY(vw_run_find_range(run, input, &run->range, err));
        if (!vw_run_report_progress(run, 0))
            return vw_fail(err, VW_ECANCELLED, "cancelled");
    }
    run->has_range = true;
    return VW_OK;
}

/* Blocks share no voxels, so shrinking gains nothing from holding more than a batch of rows. */
static bool goes_in_batches(const stream *self, const vw_box *box)
{
    return self->run.plan->filter.kind == VW_FILTER_SHRINK && !self->source.sequential &&
           box->size[VW_Y] * box->size[VW_Z] > 1;
}

static vw_status stream_box(stream *self, const vw_box *box, vw_error *err)
{
    const vw_plan *plan = self->run.plan;
    const int64_t cap = self->run.options.max_memory;
    const vw_box voxels = box_to_read(self, box);
    const int64_t bytes = bytes_of(&voxels, &plan->input);
    const bool several_frames = box->size[VW_FRAME] > 1;
    const bool batched = goes_in_batches(self, box);
    if (bytes > vw_min(cap / 2, several_frames || batched ? FRAME_BATCH_BYTES : INT64_MAX)) {
        if (!several_frames && (self->source.sequential || vw_box_count(box) == 1))
            return fail_for_memory(self, bytes, err);
        vw_box halves[2];
        vw_halve(plan, box, self->sink.sequential || batched, halves);
        VW_TRY(stream_box(self, &halves[0], err));
        return stream_box(self, &halves[1], err);
    }
    const vw_box whole = vw_box_of_image(&plan->input);
    if (vw_run_lacks_range(&self->run) && vw_box_count(&voxels) < vw_box_count(&whole))
        VW_TRY(read_for_range(self, err));
    vw_block blocks[VW_MAX_BOXES];
    vw_input input;
    vw_tile surveyed;
    VW_TRY(read_input(self, &voxels, blocks, &input, err));
    VW_TRY(vw_run_survey(&self->run, input, &surveyed, err));
    return write_slabs(self, &surveyed, box, err);
}

vw_status vw_plan_stream(const vw_plan *plan, const vw_source *source, const vw_sink *sink,
                         const vw_run_options *run, vw_error *err)
{
    stream self = {0};
    VW_TRY(vw_options_read(&self.source, sizeof self.source, source, "vw_source", err));
    VW_TRY(vw_options_read(&self.sink, sizeof self.sink, sink, "vw_sink", err));
    if (!plan || !self.source.read || !self.sink.write)
        return vw_fail(err, VW_EINVAL, "vw_plan_stream needs a plan, a source and a sink");
    const vw_request request = {
        .plan = plan, .box = self.sink.box ? *self.sink.box : vw_box_of_image(&plan->output)};
    VW_TRY(vw_run_begin(&self.run, request, run, err));
    const vw_status status = stream_box(&self, &request.box, err);
    vw_run_end(&self.run);
    free(self.input.data);
    free(self.output.data);
    return status;
}
