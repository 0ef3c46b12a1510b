/* The random jobs of vw_check, diverted through sources and sinks of every kind, under low caps. */
#include "check/random.h"
#include "core/slices.h"
#include "plan/aux_inputs.h"
#include "run/buffers.h"
#include "run/displacement_bounds.h"
#include "support.h"

#include <stdlib.h>
#include <string.h>

static vw_random dice = {1};
static int diverted, tiled, spooled, binned;

/* An image, or a box of one, in memory. It holds a caller to what it has said of itself. */
typedef struct end {
    vw_block block;
    const vw_image_info *info;
    bool is_sink, sequential, rewinds;
    int64_t voxels;
} end;

static vw_status pass(void *context, const vw_part *part, vw_error *err)
{
    (void)err;
    end *self = context;
    assert_true(vw_box_contains(&self->block.box, &part->box));
    if (self->sequential) {
        vw_box within = part->box;
        for (int a = 0; a < VW_BOX_AXES; a++)
            within.start[a] -= self->block.box.start[a];
        const int64_t first = vw_voxels_before(&within, &self->block.box);
        const vw_box stretch = vw_stretch_around(&within, &self->block.box);
        assert_int_equal(vw_box_count(&stretch), vw_box_count(&within));
        assert_true(first == self->voxels || (first == 0 && self->rewinds));
        self->voxels = first;
    }
    self->voxels += vw_box_count(&part->box);
    const vw_view ours = vw_block_crop(&self->block, &part->box).view;
    const vw_view theirs = vw_view_of_part(part, self->info);
    vw_view_copy(self->is_sink ? &ours : &theirs, self->is_sink ? &theirs : &ours, 1);
    return VW_OK;
}

static end end_of(const vw_part *part, const vw_image_info *info, int64_t chunk[3])
{
    for (int a = 0, has_chunks = vw_random_one_in(&dice, 3); has_chunks && a < 3; a++)
        chunk[a] = vw_random_int(&dice, 1, 12);
    return (end){{part->box, vw_view_of_part(part, info)}, .info = info};
}

typedef struct streamed_image {
    vw_buffer *buffer, own;
    vw_source source;
    end voxels;
} streamed_image;

static void stream_image(streamed_image *self, vw_image *image)
{
    const vw_part whole = vw_whole_part(image);
    *self = (streamed_image){&image->buffer, image->buffer,
                             .source = {sizeof self->source, pass, .context = &self->voxels}};
    self->voxels = end_of(&whole, &image->info, self->source.chunk);
    image->buffer = (vw_buffer){.memory = VW_MEMORY_SOURCE, .data = &self->source};
}

static void stream_some_sides(const vw_plan *plan, streamed_image aux_inputs[VW_AUX_COUNT])
{
    for (int i = 0; i < VW_AUX_AXES; i++)
        if (vw_plan_aux(plan, i) && vw_random_one_in(&dice, 2))
            stream_image(&aux_inputs[i], (vw_image *)vw_plan_aux(plan, i));
}

static void restore_sides(const streamed_image aux_inputs[VW_AUX_COUNT])
{
    for (int i = 0; i < VW_AUX_COUNT; i++)
        if (aux_inputs[i].buffer)
            *aux_inputs[i].buffer = aux_inputs[i].own;
}

/* Truncation's tolerance goes by the input at hand, so vw_check would not know it. */
static bool stays_whole(const vw_plan *plan, const vw_run_options *run)
{
    return plan->rounding == VW_ROUND_TRUNCATE || strcmp(run->device, "reference") == 0;
}

/* A little more than the cap that the last refusal named. */
static int64_t cap_after_refusal(const vw_plan *plan, const vw_error *refusal)
{
    const vw_box whole = vw_box_of_image(&plan->input);
    char *unit;
    const int64_t least = strtoll(strstr(refusal->message, "least ") + strlen("least "), &unit, 10);
    const int64_t bytes = least << (*unit == 'M' ? 20 : 10);
    /* Near the least, each voxel would prefilter its own halo. */
    return bytes + (vw_plan_prefilters(plan) ? bytes / 2 : 0) +
           vw_box_bytes(&whole, &plan->input) / vw_random_int(&dice, 1, 4);
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
__typeof__(vw_plan_run_part) __real_vw_plan_run_part, __wrap_vw_plan_run_part;
__typeof__(vw_run_whole) __real_vw_run_whole, __wrap_vw_run_whole;

vw_status __wrap_vw_plan_run_part(const vw_plan *plan, const vw_part *inputs, int input_count,
                                  const vw_part *output, const vw_run_options *run, vw_error *err)
{
    const vw_box whole = vw_box_of_image(&plan->input);
    if (stays_whole(plan, run) || input_count != 1 || !vw_box_contains(&inputs->box, &whole))
        return __real_vw_plan_run_part(plan, inputs, input_count, output, run, err);
    end from, to;
    vw_source source = {sizeof source, pass, &from, .sequential = vw_random_one_in(&dice, 2),
                        .rewinds = vw_random_one_in(&dice, 2)};
    vw_sink sink = {sizeof sink, pass, &to, .sequential = vw_random_one_in(&dice, 2),
                    .box = &output->box};
    from = end_of(inputs, &plan->input, source.chunk);
    from.sequential = source.sequential;
    from.rewinds = source.rewinds;
    to = end_of(output, &plan->output, sink.chunk);
    to.sequential = sink.sequential;
    to.is_sink = true;

    streamed_image aux_inputs[VW_AUX_COUNT] = {0};
    stream_some_sides(plan, aux_inputs);
    assert_ok(vw_bound_warps(plan, 1, &error));
    vw_report report = {.struct_size = sizeof report};
    vw_run_options capped = *run;
    capped.report = &report;
    capped.max_memory = 1;
    assert_refused(vw_plan_stream(plan, &source, &sink, &capped, &error), VW_ENOMEM, "at least");
    capped.max_memory = cap_after_refusal(plan, &error);
    const vw_status status = vw_plan_stream(plan, &source, &sink, &capped, err);
    restore_sides(aux_inputs);
    assert_true(status != VW_OK || to.voxels == vw_box_count(&output->box));
    diverted++;
    tiled += report.tiles > 2;
    spooled += report.scratch_bytes > 0;
    return status;
}

vw_status __wrap_vw_run_whole(const vw_plan *plan, const vw_buffer *input, const vw_buffer *points,
                              const vw_buffer *output, const vw_run_options *options, vw_error *err)
{
    /* Planning looks at a field with a run of its own, which has a cap. */
    if (options->max_memory || stays_whole(plan, options))
        return __real_vw_run_whole(plan, input, points, output, options, err);
    streamed_image aux_inputs[VW_AUX_COUNT] = {0}, voxels;
    vw_image image = {plan->input, *input};
    stream_image(&voxels, &image);
    stream_some_sides(plan, aux_inputs);
    vw_report report = {.struct_size = sizeof report};
    vw_run_options capped = *options;
    capped.report = &report;
    capped.max_memory = 1;
    assert_refused(__real_vw_run_whole(plan, &image.buffer, points, output, &capped, &error),
                   VW_ENOMEM, "at least");
    capped.max_memory = cap_after_refusal(plan, &error);
    const vw_status status = __real_vw_run_whole(plan, &image.buffer, points, output, &capped, err);
    restore_sides(aux_inputs);
    binned += report.tiles > 2;
    return status;
}
/* NOLINTEND(bugprone-reserved-identifier) */

static bool print_mismatch(void *context, const vw_check_result *result)
{
    *(int *)context = result->index + 1;
    if (result->mismatch)
        print_error("job %d: %s: %s\n", result->index, result->job, result->mismatch);
    return true;
}

static void they_still_match_the_reference(void **state)
{
    (void)state;
    const char *seed = getenv("VOXWARP_TEST_SEED");
    int mismatches, next_job = 0;
    const vw_check_options options = {sizeof options,
                                      "cpu",
                                      .threads = 1,
                                      .seed = seed ? strtoull(seed, NULL, 10) : 2,
                                      .jobs = 296,
                                      .report = print_mismatch,
                                      .report_context = &next_job};
    if (vw_check(&options, &mismatches, &error) != VW_OK)
        fail_msg("job %d: %s", next_job, error.message);
    assert_int_equal(mismatches, 0);
    print_message("%d streamed: %d in tiles, %d through scratch; %d in bins\n", diverted, tiled,
                  spooled, binned);
    assert_true(tiled > 50 && spooled > 10 && binned > 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(they_still_match_the_reference)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
