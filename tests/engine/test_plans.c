/* What a plan refuses, and what it says that it needs. */
#include "plan/need.h"
#include "support.h"

#include <math.h>

static const vw_run_options on_cpu = {.struct_size = sizeof on_cpu, .device = "cpu"};

static vw_image_info line_of(vw_type type, int64_t length)
{
    return (vw_image_info){.grid = vw_grid_of_size(1, &length), .type = type};
}

static vw_status try_plan(vw_image_info input, vw_grid grid, vw_resample_options options)
{
    options.struct_size = options.struct_size ? options.struct_size : sizeof options;
    vw_plan *plan;
    const vw_status status = vw_plan_resample(&input, &grid, 0, &options, &plan, &error);
    vw_plan_free(plan);
    return status;
}

static void wrong_jobs_are_refused(void **state)
{
    (void)state;
    typedef vw_resample_options with;
    const vw_image_info bytes = line_of(VW_UINT8, 8), halves = line_of(VW_FLOAT16, 8);
    vw_grid grid = bytes.grid;
    assert_refused(try_plan(bytes, grid, (with){.fill = 256}), VW_EINVAL, "uint8 cannot hold");
    assert_refused(try_plan(bytes, grid, (with){.fill = -1}), VW_EINVAL, "cannot hold");
    assert_refused(try_plan(bytes, grid, (with){.fill = 0.5}), VW_EINVAL, "cannot hold");
    assert_refused(try_plan(bytes, grid, (with){.fill = NAN}), VW_EINVAL, "cannot hold");
    assert_refused(try_plan(halves, grid, (with){.fill = 1e5}), VW_EINVAL, "float16 cannot hold");
    assert_ok(try_plan(halves, grid, (with){.fill = -INFINITY}));
    assert_refused(try_plan(bytes, grid, (with){.interp = {99}}), VW_EINVAL, "vw_interp");
    assert_refused(try_plan(bytes, grid, (with){.boundary = {-1}}), VW_EINVAL, "vw_boundary");
    assert_refused(try_plan(bytes, grid, (with){.struct_size = 1}), VW_EINVAL, "struct_size");
    assert_refused(try_plan(bytes, vw_grid_of_size(2, (int64_t[]){2, 2}), (with){0}), VW_EINVAL,
                   "axes");
    grid.origin[0] = 1e15;
    assert_ok(try_plan(bytes, grid, (with){0}));
    assert_refused(try_plan(bytes, grid, (with){.boundary = {VW_WRAP}}), VW_EINVAL, "reaches");
    grid.spacing[0] = 0;
    assert_refused(try_plan(bytes, grid, (with){0}), VW_EINVAL, "spacing");
}

static void an_older_callers_shorter_options_get_defaults(void **state)
{
    (void)state;
    const vw_image_info bytes = line_of(VW_UINT8, 8);
    const vw_resample_options older = {.struct_size = offsetof(vw_resample_options, fill),
                                       .fill = 256};
    assert_ok(try_plan(bytes, bytes.grid, older));
}

static void wrong_buffers_are_refused(void **state)
{
    (void)state;
    float values[16] = {0};
    const vw_image_info info = line_of(VW_FLOAT32, 8);
    const vw_image input = {info, vw_buffer_packed(values, &info)};
    vw_image output = {info, vw_buffer_packed(values + 7, &info)};
    assert_refused(vw_resample(&input, &output, NULL, &on_cpu, &error), VW_EINVAL, "overlap");
    output.buffer.data = values + 8;
    assert_ok(vw_resample(&input, &output, NULL, &on_cpu, &error));
    output.buffer.stride[VW_X] = 0;
    assert_refused(vw_resample(&input, &output, NULL, &on_cpu, &error), VW_EINVAL, "stride[0]");
    output.buffer.data = NULL;
    assert_refused(vw_resample(&input, &output, NULL, &on_cpu, &error), VW_EINVAL, "NULL");
    output.info.frames = 2;
    assert_refused(vw_resample(&input, &output, NULL, &on_cpu, &error), VW_EINVAL, "frames");
}

/* The input that outputs 0 to 9 need of a line of 100, when output 0 lies at `origin`. */
static int boxes_needed(double origin, vw_interp interp, vw_boundary boundary, vw_box *boxes)
{
    const vw_image_info info = line_of(VW_FLOAT32, 100);
    vw_grid grid = info.grid;
    grid.origin[0] = origin;
    const vw_resample_options options = {
        .struct_size = sizeof options, .interp = {interp}, .boundary = {boundary}};
    vw_plan *plan;
    int count;
    assert_ok(vw_plan_resample(&info, &grid, 0, &options, &plan, &error));
    assert_ok(vw_plan_input_boxes(plan, &(vw_box){.size = {10, 1, 1, 1}}, boxes, &count, &error));
    vw_plan_free(plan);
    return count;
}

static void assert_covers(const vw_box *box, int64_t first, int64_t last)
{
    assert_int_equal(box->start[VW_X], first);
    assert_int_equal(box->start[VW_X] + box->size[VW_X] - 1, last);
}

static void a_plan_names_no_more_input_than_it_needs(void **state)
{
    (void)state;
    vw_box boxes[VW_MAX_BOXES];
    assert_int_equal(boxes_needed(40.5, VW_LINEAR, VW_FILL, boxes), 1);
    assert_covers(boxes, 40, 50);
    assert_int_equal(boxes_needed(40.5, VW_CUBIC, VW_FILL, boxes), 1);
    assert_covers(boxes, 39 - 12, 51 + 12);
    assert_int_equal(boxes_needed(40, VW_CUBIC, VW_FILL, boxes), 1);
    assert_covers(boxes, 40, 49);
    assert_int_equal(boxes_needed(-20.5, VW_LINEAR, VW_FILL, boxes), 0);
    assert_int_equal(boxes_needed(-20.5, VW_LINEAR, VW_MIRROR, boxes), 1);
    assert_covers(boxes, 11, 21);
    assert_int_equal(boxes_needed(-4.5, VW_LINEAR, VW_WRAP, boxes), 2);
    assert_covers(&boxes[0], 95, 99);
    assert_covers(&boxes[1], 0, 5);
}

static void a_slice_wholly_past_the_end_unwraps_to_one_piece(void **state)
{
    (void)state;
    const vw_image_info info = line_of(VW_FLOAT32, 100);
    vw_plan *plan;
    assert_ok(vw_plan_resample(&info, &info.grid, 0, NULL, &plan, &error));
    vw_unwrapped pieces[VW_MAX_BOXES];
    assert_int_equal(vw_plan_unwrap(plan, &(vw_box){{103}, {4, 1, 1, 1}}, pieces), 1);
    assert_covers(&pieces[0].in_image, 3, 6);
    assert_covers(&pieces[0].in_box, 103, 106);
    vw_plan_free(plan);
}

static void a_part_is_not_made_from_too_little(void **state)
{
    (void)state;
    vw_image input = noise_volume(8, 8, 8, 1), output = noise_volume(8, 8, 8, 1);
    vw_plan *plan = plan_turn(&input, VW_LINEAR, VW_FILL);
    vw_part from[2] = {{vw_box_of_image(&input.info), input.buffer}};
    vw_part to = {from[0].box, output.buffer};
    from[0].box.size[VW_Z] = 4;
    assert_refused(vw_plan_run_part(plan, from, 1, &to, &on_cpu, &error), VW_EINVAL, "lack");
    from[1] = from[0];
    assert_refused(vw_plan_run_part(plan, from, 2, &to, &on_cpu, &error), VW_EINVAL, "overlap");
    to.box.start[VW_X] = 1;
    assert_refused(vw_plan_run_part(plan, from, 1, &to, &on_cpu, &error), VW_EINVAL, "outside");
    vw_plan_free(plan);
    vw_image_free(&input);
    vw_image_free(&output);
}

static void a_grid_that_passes_a_corner_misses_the_input(void **state)
{
    (void)state;
    const vw_image_info square = {.grid = vw_grid_of_size(2, (int64_t[]){10, 10}),
                                  .type = VW_UINT8};
    vw_grid diagonal = {
        .ndim = 2, .size = {30, 2}, .spacing = {1, 1}, .direction = {{1, -1}, {-1, -1}}};
    for (int beside = 0; beside < 2; beside++) {
        diagonal.origin[0] = -15;
        diagonal.origin[1] = beside ? 12 : 16;
        vw_plan *plan;
        assert_ok(vw_plan_resample(&square, &diagonal, 0, NULL, &plan, &error));
        assert_int_equal(vw_plan_misses_input(plan), beside);
        vw_plan_free(plan);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wrong_jobs_are_refused),
        cmocka_unit_test(an_older_callers_shorter_options_get_defaults),
        cmocka_unit_test(wrong_buffers_are_refused),
        cmocka_unit_test(a_plan_names_no_more_input_than_it_needs),
        cmocka_unit_test(a_slice_wholly_past_the_end_unwraps_to_one_piece),
        cmocka_unit_test(a_part_is_not_made_from_too_little),
        cmocka_unit_test(a_grid_that_passes_a_corner_misses_the_input),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
