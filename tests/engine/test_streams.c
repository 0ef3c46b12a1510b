/* Runs in tiles: from a source to a sink, under caps, cancelled, and on a device that fails. */
#include "core/error.h"
#include "run/tiles.h"
#include "support.h"

#include <stdlib.h>

/* An image in memory as either end of a stream. */
typedef struct end {
    vw_image image;
    int64_t voxels, largest_box;
    bool in_order;
} end;

static void pass_box(end *self, const vw_part *part, bool reads)
{
    const vw_part all = {vw_box_of_image(&self->image.info), self->image.buffer};
    const vw_view whole = vw_view_of_part(&all, &self->image.info);
    const vw_view ours = vw_view_crop(&whole, &all.box, &part->box);
    const vw_view theirs = vw_view_of_part(part, &self->image.info);
    vw_view_copy(reads ? &theirs : &ours, reads ? &ours : &theirs, 1);
    int64_t low, high;
    vw_view_span(&ours, &low, &high);
    self->in_order &= low == self->voxels * 4 && high - low == vw_view_bytes(&ours);
    self->voxels += vw_box_count(&part->box);
    self->largest_box = vw_max(self->largest_box, vw_view_bytes(&ours));
}

static vw_status read_box(void *context, const vw_part *part, vw_error *err)
{
    (void)err;
    pass_box(context, part, true);
    return VW_OK;
}

static vw_status write_box(void *context, const vw_part *part, vw_error *err)
{
    (void)err;
    pass_box(context, part, false);
    return VW_OK;
}

static vw_status refuse_box(void *context, const vw_part *part, vw_error *err)
{
    (void)context;
    (void)part;
    return vw_fail(err, VW_EIO, "the disk is full");
}

typedef struct job {
    end from, to;
    vw_image expected;
    vw_plan *plan;
    vw_source source;
    vw_sink sink;
    vw_run_options run;
    vw_report report;
} job;

enum { X = 96, Y = 80, Z = 72, FRAMES = 2, FRAME_BYTES = X * Y * Z * 4 };

static void begin(job *j, vw_interp interp, vw_boundary boundary)
{
    *j = (job){.from = {noise_volume(X, Y, Z, FRAMES), .in_order = true},
               .to = {noise_volume(X, Y, Z, FRAMES), .in_order = true},
               .expected = noise_volume(X, Y, Z, FRAMES),
               .source = {sizeof j->source, read_box, &j->from, .sequential = false},
               .sink = {sizeof j->sink, write_box, &j->to, false},
               .run = {sizeof j->run, "cpu", .threads = 2, .report = &j->report},
               .report = {.struct_size = sizeof j->report}};
    j->plan = plan_turn(&j->from.image, interp, boundary);
    assert_ok(vw_plan_run(j->plan, &j->from.image.buffer, &j->expected.buffer, &j->run, &error));
}

static vw_status stream(job *j)
{
    return vw_plan_stream(j->plan, &j->source, &j->sink, &j->run, &error);
}

static void finish(job *j)
{
    vw_plan_free(j->plan);
    vw_image_free(&j->from.image);
    vw_image_free(&j->to.image);
    vw_image_free(&j->expected);
}

static void tiles_under_a_cap_leave_no_seams(void **state)
{
    (void)state;
    for (vw_boundary boundary = VW_FILL; boundary <= VW_CONSTANT; boundary++) {
        job j;
        begin(&j, VW_CUBIC, boundary);
        j.run.max_memory = FRAME_BYTES;
        assert_ok(stream(&j));
        assert_true(j.report.tiles >= 16);
        assert_true(j.from.largest_box + j.to.largest_box < j.run.max_memory);
        assert_int_equal(j.to.voxels, X * Y * Z * FRAMES);
        assert_true(largest_difference(&j.to.image, &j.expected) < 1e-5);
        finish(&j);
    }
}

static void replan(job *j, const vw_resample_options *options)
{
    const vw_image_info *info = &j->from.image.info;
    vw_plan_free(j->plan);
    assert_ok(vw_plan_resample(info, &info->grid, 0, options, &j->plan, &error));
    assert_ok(vw_plan_run(j->plan, &j->from.image.buffer, &j->expected.buffer, &j->run, &error));
}

static void clipping_takes_the_range_of_all_the_input(void **state)
{
    (void)state;
    job j;
    begin(&j, VW_LINEAR, VW_FILL);
    ((float *)j.from.image.buffer.data)[X * Y * Z * FRAMES - 1] = 1.05F;
    const double rows[] = {1, 0, 0, 0.5, 0, 1, 0, 0.3, 0, 0, 1, 0.2};
    vw_resample_options options = {sizeof options, .interp = {VW_LANCZOS}, .index_matrix = rows,
                                   .clip = true};
    replan(&j, &options);
    j.run.max_memory = FRAME_BYTES;
    assert_ok(stream(&j));
    assert_true(j.report.tiles >= 4);
    assert_true(largest_difference(&j.to.image, &j.expected) < 1e-5);

    j.run.max_memory = 3 * FRAME_BYTES;
    j.source.sequential = true;
    assert_refused(stream(&j), VW_EINVAL, "read only once");
    options.input_range = (double[]){0, 1.05};
    replan(&j, &options);
    j.from.voxels = 0;
    assert_ok(stream(&j));
    assert_int_equal(j.from.voxels, X * Y * Z * FRAMES);
    assert_true(largest_difference(&j.to.image, &j.expected) < 1e-5);
    finish(&j);
}

static void ends_that_cannot_seek_are_served_in_order(void **state)
{
    (void)state;
    job j;
    begin(&j, VW_LINEAR, VW_FILL);
    j.source.sequential = j.sink.sequential = true;
    j.run.max_memory = FRAME_BYTES;
    assert_refused(stream(&j), VW_ENOMEM, "in order");
    j.run.max_memory = 3 * FRAME_BYTES;
    assert_ok(stream(&j));
    assert_true(j.from.in_order && j.to.in_order);
    assert_int_equal(j.from.voxels, X * Y * Z * FRAMES);

    j.source.sequential = false;
    j.to.voxels = 0;
    j.run.max_memory = FRAME_BYTES / 2;
    assert_ok(stream(&j));
    assert_true(j.to.in_order);
    assert_true(largest_difference(&j.to.image, &j.expected) == 0);
    finish(&j);
}

static void failures_reach_the_caller(void **state)
{
    (void)state;
    job j;
    begin(&j, VW_CUBIC, VW_MIRROR);
    j.sink.write = refuse_box;
    assert_refused(stream(&j), VW_EIO, "the disk is full");
    j.run.max_memory = 4096;
    assert_refused(stream(&j), VW_ENOMEM, "the smallest tile needs");
    finish(&j);
}

typedef struct watcher {
    double done, stop_at;
    int calls;
} watcher;

static bool watch(void *context, double done)
{
    watcher *self = context;
    assert_true(done >= self->done && done <= 1);
    self->done = done;
    self->calls++;
    return done < self->stop_at;
}

static void progress_rises_to_one_and_can_cancel(void **state)
{
    (void)state;
    job j;
    begin(&j, VW_CUBIC, VW_FILL);
    watcher seen = {.stop_at = 2};
    j.run.threads = 1;
    j.run.progress = watch;
    j.run.progress_context = &seen;
    assert_ok(stream(&j));
    assert_true(seen.done == 1 && seen.calls > 10);
    seen = (watcher){.stop_at = 0.3};
    assert_refused(stream(&j), VW_ECANCELLED, "cancelled");
    assert_true(seen.done < 0.5);
    finish(&j);
}

static vw_status fail_tile(vw_backend *backend, const vw_tile *tile, const vw_footprint *needed,
                           bool *needs_mask, vw_error *err)
{
    (void)backend;
    (void)tile;
    (void)needed;
    (void)needs_mask;
    return vw_fail(err, VW_EDEVICE, "the card fell off the bus");
}

static vw_status run_on_failing_device(job *j, bool chosen_by_auto)
{
    const vw_part from = {vw_box_of_image(&j->from.image.info), j->from.image.buffer};
    const vw_part to = {from.box, j->to.image.buffer};
    const vw_block input = {from.box, vw_view_of_part(&from, &j->from.image.info)};
    const vw_block output = {to.box, vw_view_of_part(&to, &j->to.image.info)};
    vw_run run;
    assert_ok(vw_run_begin(&run, (vw_request){.plan = j->plan, .box = to.box}, &j->run, &error));
    vw_backend_methods failing = *run.choice.backend->methods;
    failing.run = fail_tile;
    run.choice.backend->methods = &failing;
    run.choice.may_fall_back = chosen_by_auto;
    const vw_tile surveyed = {.plan = j->plan, .input = {&input, 1}};
    const vw_status status = vw_run_tiles(&run, &surveyed, &output, &error);
    vw_run_end(&run);
    return status;
}

static void only_auto_falls_back_and_it_says_so(void **state)
{
    (void)state;
    job j;
    begin(&j, VW_LINEAR, VW_FILL);
    assert_refused(run_on_failing_device(&j, false), VW_EDEVICE, "fell off the bus");
    assert_false(j.report.fell_back);
    assert_ok(run_on_failing_device(&j, true));
    assert_true(j.report.fell_back);
    assert_true(largest_difference(&j.to.image, &j.expected) == 0);
    finish(&j);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tiles_under_a_cap_leave_no_seams),
        cmocka_unit_test(clipping_takes_the_range_of_all_the_input),
        cmocka_unit_test(ends_that_cannot_seek_are_served_in_order),
        cmocka_unit_test(failures_reach_the_caller),
        cmocka_unit_test(progress_rises_to_one_and_can_cancel),
        cmocka_unit_test(only_auto_falls_back_and_it_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
