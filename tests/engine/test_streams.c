/* Runs in tiles: from a source to a sink, under caps, cancelled, and on a device that fails. */
#include "core/error.h"
#include "run/tiles.h"
#include "support.h"

#include <stdlib.h>
#include <string.h>

/* An image in memory as either end of a stream. */
typedef struct end {
    vw_image image;
    int64_t voxels, largest_box;
    bool in_order;
    int64_t chunk, cut_chunks; /* the side of a chunk, or 0, and the boxes that ended inside one */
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
    for (int a = 0; self->chunk && a < 3; a++) {
        const int64_t stop = part->box.start[a] + part->box.size[a];
        self->cut_chunks +=
            part->box.start[a] % self->chunk || (stop % self->chunk && stop < all.box.size[a]);
    }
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
               .sink = {sizeof j->sink, write_box, &j->to, .sequential = false},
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

    j.source.sequential = true;
    for (int rewinds = 0; rewinds <= 1; rewinds++) {
        j.source.rewinds = rewinds;
        j.from.voxels = 0;
        assert_ok(stream(&j));
        assert_int_equal(j.from.voxels, (1 + rewinds) * X * Y * Z * FRAMES);
        assert_int_equal(j.report.scratch_bytes, rewinds ? 0 : FRAMES * FRAME_BYTES);
        assert_true(largest_difference(&j.to.image, &j.expected) < 1e-5);
    }
    options.input_range = (double[]){0, 1.05};
    replan(&j, &options);
    j.from.voxels = 0;
    assert_ok(stream(&j));
    assert_int_equal(j.from.voxels, X * Y * Z * FRAMES);
    assert_true(largest_difference(&j.to.image, &j.expected) < 1e-5);
    finish(&j);
}

static void stream_in_order(job *j)
{
    j->source.sequential = j->sink.sequential = true;
    j->from.voxels = j->to.voxels = 0;
    memset(j->to.image.buffer.data, 0xff, FRAMES * FRAME_BYTES);
    assert_ok(stream(j));
    assert_true(j->from.in_order && j->to.in_order);
    assert_int_equal(j->to.voxels, X * Y * Z * FRAMES);
    assert_true(largest_difference(&j->to.image, &j->expected) < 1e-5);
}

static void a_turn_between_ends_that_cannot_seek_goes_through_scratch_files(void **state)
{
    (void)state;
    job j;
    begin(&j, VW_LINEAR, VW_FILL);
    j.run.max_memory = 3 * FRAME_BYTES;
    stream_in_order(&j);
    assert_int_equal(j.report.scratch_bytes, 0);
    j.run.max_memory = FRAME_BYTES / 4;
    stream_in_order(&j);
    assert_true(j.report.scratch_bytes >= FRAMES * FRAME_BYTES);

    setenv("TMPDIR", "/no/such/folder", 1);
    j.from.voxels = 0;
    assert_refused(stream(&j), VW_EIO, "scratch file in /no/such/folder");
    assert_int_equal(j.from.voxels, 0);
    unsetenv("TMPDIR");
    finish(&j);
}

static void a_job_along_the_axes_slides_through_such_a_source(void **state)
{
    (void)state;
    job j;
    begin(&j, VW_LINEAR, VW_FILL);
    const double scales[] = {0.4, 1, 7}; /* the last one skips planes */
    for (int i = 0; i < VW_COUNT(scales); i++) {
        const double rows[] = {1, 0, 0, 0.5, 0, 0.9, 0, 0.3, 0, 0, scales[i], -3.2};
        j.run.max_memory = 0;
        replan(&j, &(vw_resample_options){sizeof(vw_resample_options), .index_matrix = rows});
        j.run.max_memory = FRAME_BYTES / 2;
        stream_in_order(&j);
        assert_int_equal(j.report.scratch_bytes, 0);
        assert_true(j.from.largest_box < FRAME_BYTES / 2);
    }
    finish(&j);
}

static void a_scratch_file_must_fit_the_disk(void **state)
{
    (void)state;
    job j;
    begin(&j, VW_LINEAR, VW_FILL);
    vw_plan_free(j.plan);
    const vw_image_info vast = {vw_grid_of_size(3, (int64_t[]){100000, 100000, 100000}),
                                .type = VW_UINT8};
    const double flip[] = {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, -1, 99999};
    const vw_resample_options options = {sizeof options, .index_matrix = flip};
    assert_ok(vw_plan_resample(&vast, &vast.grid, 0, &options, &j.plan, &error));
    j.source.sequential = j.sink.sequential = true;
    j.run.max_memory = (int64_t)1 << 40;
    assert_refused(stream(&j), VW_EIO, "needs a scratch file of 909.5 TiB");
    finish(&j);
}

static void a_turn_reads_each_voxel_a_few_times(void **state)
{
    (void)state;
    job j;
    begin(&j, VW_LINEAR, VW_FILL);
    j.run.max_memory = FRAME_BYTES / 3;
    assert_ok(stream(&j));
    assert_true(j.report.tiles >= 16);
    assert_true(j.from.voxels < 4 * X * Y * Z * FRAMES);
    finish(&j);
}

static void a_sink_gets_whole_chunks_of_its_own_box(void **state)
{
    (void)state;
    job j;
    begin(&j, VW_LINEAR, VW_MIRROR);
    j.to.chunk = j.sink.chunk[VW_X] = j.sink.chunk[VW_Y] = j.sink.chunk[VW_Z] = 14;
    j.run.max_memory = FRAME_BYTES / 2;
    memset(j.to.image.buffer.data, 0xff, FRAMES * FRAME_BYTES);
    const vw_box halves[] = {{{0}, {X, 42, Z, FRAMES}}, {{0, 42}, {X, Y - 42, Z, FRAMES}}};
    for (int i = 0; i < 2; i++) {
        j.sink.box = &halves[i];
        assert_ok(stream(&j));
        assert_true(j.report.tiles >= 4);
    }
    assert_int_equal(j.to.cut_chunks, 0);
    assert_int_equal(j.to.voxels, X * Y * Z * FRAMES);
    assert_true(largest_difference(&j.to.image, &j.expected) == 0);
    j.sink.box = &(vw_box){{1}, {X, 1, 1, 1}};
    assert_refused(stream(&j), VW_EINVAL, "outside the output");
    finish(&j);
}

/* As a stack of compressed pictures is. */
static void a_source_of_whole_planes_is_decoded_once(void **state)
{
    (void)state;
    job j;
    begin(&j, VW_LINEAR, VW_FILL);
    j.source.chunk[VW_X] = X;
    j.source.chunk[VW_Y] = Y;
    j.sink.chunk[VW_X] = j.sink.chunk[VW_Y] = j.sink.chunk[VW_Z] = 8;
    j.run.max_memory = FRAME_BYTES / 8;
    assert_ok(stream(&j));
    assert_int_equal(j.from.voxels, X * Y * Z * FRAMES);
    assert_true(largest_difference(&j.to.image, &j.expected) == 0);
    finish(&j);
}

static void the_cap_that_a_refusal_names_will_do(void **state)
{
    (void)state;
    for (vw_boundary boundary = VW_FILL; boundary <= VW_CONSTANT; boundary++) {
        job j;
        begin(&j, VW_CUBIC, boundary);
        j.sink.box = &(vw_box){{X - 6, 30, 30, 1}, {6, 3, 2, 1}};
        j.run.max_memory = 4096;
        assert_refused(stream(&j), VW_ENOMEM, "needs a cap of at least ");
        char *unit;
        const int64_t least =
            strtoll(strstr(error.message, "least ") + strlen("least "), &unit, 10);
        assert_int_equal(*unit, 'K');
        j.run.max_memory = (least - 1) << 10;
        assert_refused(stream(&j), VW_ENOMEM, "the smallest tile");
        for (j.run.max_memory = least << 10; j.run.max_memory < least << 12;
             j.run.max_memory += least << 8)
            assert_ok(stream(&j));
        finish(&j);
    }
}

static void failures_reach_the_caller(void **state)
{
    (void)state;
    job j;
    begin(&j, VW_CUBIC, VW_MIRROR);
    j.sink.write = refuse_box;
    assert_refused(stream(&j), VW_EIO, "the disk is full");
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
    seen = (watcher){.stop_at = 2};
    j.source.sequential = j.sink.sequential = true;
    j.run.max_memory = FRAME_BYTES;
    assert_ok(stream(&j));
    assert_true(seen.done == 1 && j.report.scratch_bytes > 0);
    seen = (watcher){.stop_at = 0.3};
    assert_refused(stream(&j), VW_ECANCELLED, "cancelled");
    assert_true(seen.done < 0.5);
    finish(&j);
}

static vw_status fail_tile(vw_backend *backend, const vw_tile *tile, const vw_footprint *needed,
                           vw_outcome *outcome, vw_error *err)
{
    (void)backend;
    (void)tile;
    (void)needed;
    (void)outcome;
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
        cmocka_unit_test(a_turn_between_ends_that_cannot_seek_goes_through_scratch_files),
        cmocka_unit_test(a_job_along_the_axes_slides_through_such_a_source),
        cmocka_unit_test(a_scratch_file_must_fit_the_disk),
        cmocka_unit_test(a_turn_reads_each_voxel_a_few_times),
        cmocka_unit_test(a_sink_gets_whole_chunks_of_its_own_box),
        cmocka_unit_test(a_source_of_whole_planes_is_decoded_once),
        cmocka_unit_test(the_cap_that_a_refusal_names_will_do),
        cmocka_unit_test(failures_reach_the_caller),
        cmocka_unit_test(progress_rises_to_one_and_can_cancel),
        cmocka_unit_test(only_auto_falls_back_and_it_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
