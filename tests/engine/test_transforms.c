/* Chains with fields: who owns what, the input that they need, and what is refused. */
#include "support.h"

#include <math.h>

enum { EDGE = 40 };

/* The same vector at every voxel, through strides of 0. */
static vw_image uniform_field(double vector[3])
{
    return (vw_image){
        {vw_grid_of_size(3, (int64_t[]){EDGE, EDGE, EDGE}), VW_FLOAT64, 3, .frames = 1},
        {.data = vector, .stride = {[VW_COMPONENT] = sizeof *vector}}};
}

static vw_transform *chain_of(const vw_image *field, const vw_field_options *options)
{
    vw_transform *chain;
    assert_ok(vw_transform_create(3, &chain, &error));
    assert_ok(vw_transform_append_field(chain, field, options, &error));
    return chain;
}

static vw_status plan_with(vw_resample_options options, vw_plan **plan)
{
    const vw_image_info info = {vw_grid_of_size(3, (int64_t[]){EDGE, EDGE, EDGE}),
                                .type = VW_FLOAT32};
    options.struct_size = sizeof options;
    return vw_plan_resample(&info, &info.grid, 0, &options, plan, &error);
}

static void count_call(void *calls)
{
    ++*(int *)calls;
}

static void a_field_is_released_after_its_last_user(void **state)
{
    (void)state;
    int releases = 0;
    const vw_image field = uniform_field((double[]){1, 2, 3});
    const vw_field_options options = {sizeof options, .release = count_call,
                                      .release_context = &releases};
    vw_transform *chain = chain_of(&field, &options);
    assert_ok(vw_transform_append(chain, chain, &error));
    double point[3] = {5, 5, 5};
    assert_ok(vw_transform_points(chain, point, point, 1, NULL, &error));
    assert_true(point[0] == 7 && point[1] == 9 && point[2] == 11);

    vw_plan *plan, *refused;
    assert_ok(plan_with((vw_resample_options){.transform = chain}, &plan));
    assert_refused(plan_with((vw_resample_options){.transform = chain, .argmax = true}, &refused),
                   VW_EINVAL, "argmax");
    vw_transform_free(chain);
    assert_int_equal(releases, 0);
    vw_plan_free(plan);
    assert_int_equal(releases, 1);
}

static void a_box_needs_what_its_shifts_can_reach(void **state)
{
    (void)state;
    const vw_image field = uniform_field((double[]){4.5, -2.5, 0});
    vw_transform *chain = chain_of(&field, NULL);
    vw_plan *plan;
    assert_ok(plan_with((vw_resample_options){.transform = chain}, &plan));
    vw_box boxes[VW_MAX_BOXES];
    int count;
    assert_ok(
        vw_plan_input_boxes(plan, &(vw_box){{10, 10, 10}, {5, 5, 5, 1}}, boxes, &count, &error));
    assert_int_equal(count, 1);
    assert_in_range(boxes[0].start[VW_X], 9, 14);
    assert_int_equal(boxes[0].start[VW_X] + boxes[0].size[VW_X], 20);
    assert_int_equal(boxes[0].start[VW_Y], 7);
    assert_in_range(boxes[0].size[VW_Z], 5, 7);
    vw_plan_free(plan);

    assert_ok(vw_transform_append_translation(chain, (double[]){-100, 0, 0}, &error));
    assert_ok(plan_with((vw_resample_options){.transform = chain}, &plan));
    assert_true(vw_plan_misses_input(plan));
    vw_plan_free(plan);
    vw_transform_free(chain);
}

static void a_spline_holds_where_all_its_taps_exist(void **state)
{
    (void)state;
    const vw_image field = uniform_field((double[]){0, 6, 0});
    const double bulk[] = {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 100};
    vw_transform *chain =
        chain_of(&field, &(vw_field_options){sizeof(vw_field_options), VW_CUBIC, .bulk = bulk});
    double points[4][3] = {{0.99, 5, 5}, {1, 5, 5}, {EDGE - 2, 5, 5}, {EDGE - 1.99, 5, 5}};
    assert_ok(vw_transform_points(chain, *points, *points, 4, NULL, &error));
    for (int i = 0; i < 4; i++) {
        assert_true(fabs(points[i][1] - (i == 1 || i == 2 ? 11 : 5)) < 1e-12);
        assert_true(points[i][2] == 105);
    }
    vw_transform_free(chain);
}

static void what_a_warp_cannot_do_is_refused(void **state)
{
    (void)state;
    vw_image field = uniform_field((double[]){1, 2, 3});
    vw_transform *chain = chain_of(&field, NULL);
    assert_false(vw_transform_matrix(chain, NULL));
    vw_grid grid;
    const vw_grid_options fit = {sizeof fit, .fit = true, .transform = chain};
    assert_refused(vw_grid_derive(&field.info.grid, &fit, &grid, &error), VW_EINVAL, "linear");
    for (int i = 1; i < VW_MAX_FIELDS; i++)
        assert_ok(vw_transform_append_field(chain, &field, NULL, &error));
    assert_refused(vw_transform_append_field(chain, &field, NULL, &error), VW_EINVAL, "at most 32");
    field.info.components = 2;
    assert_refused(vw_transform_append_field(chain, &field, NULL, &error), VW_EINVAL,
                   "3 components");
    vw_transform_free(chain);
}

static void wrong_kernels_and_frame_matrices_are_refused(void **state)
{
    (void)state;
    const double singular[24] = {0};
    const struct {
        vw_resample_options options;
        const char *words;
    } cases[] = {
        {{.interp = {VW_LINEAR, VW_LABEL}}, "only interpolator"},
        {{.interp = {VW_LABEL, VW_LINEAR}}, "only interpolator"},
        {{.interp = {VW_GAUSSIAN}, .kernel_sigma = {NAN}}, "sigma"},
        {{.interp = {VW_GAUSSIAN}, .kernel_alpha = -1}, "alpha"},
        {{.interp = {VW_LABEL_GAUSSIAN}, .kernel_sigma = {1e300}, .boundary = {VW_WRAP}},
         "at most 256"},
        {{.interp = {VW_GAUSSIAN}, .kernel_sigma = {1e6}, .boundary = {VW_WRAP}}, "at most 1280"},
        {{.interp = {VW_WELCH}, .kernel_radius = -1}, "radius"},
        {{.interp = {VW_WELCH, VW_CUBIC}, .unnormalized = true}, "unnormalized"},
        {{.boundary = {VW_CONSTANT}, .extrapolate = true}, "nothing is outside"},
        {{.clip = true, .input_range = (double[]){2, 1}}, "is empty"},
        {{.frame_matrices = singular, .frame_matrix_count = 2}, "one for each"},
        {{.frame_matrices = singular, .frame_matrix_count = 1}, "frame 0: its matrix is singular"},
    };
    vw_plan *plan;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_refused(plan_with(cases[i].options, &plan), VW_EINVAL, cases[i].words);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_field_is_released_after_its_last_user),
        cmocka_unit_test(a_box_needs_what_its_shifts_can_reach),
        cmocka_unit_test(a_spline_holds_where_all_its_taps_exist),
        cmocka_unit_test(what_a_warp_cannot_do_is_refused),
        cmocka_unit_test(wrong_kernels_and_frame_matrices_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
