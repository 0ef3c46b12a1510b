/* vw_check is only worth something if it can fail. */
#include "check/compare.h"
#include "math/convert.h"
#include "support.h"

#include <stdlib.h>

/* Whether vw_compare takes `found` for `exact`, when the input reaches 1000. */
static bool accepts(vw_type type, vw_interp interp, double found, double exact)
{
    const vw_image_info info = {.grid = vw_grid_of_size(1, (int64_t[]){2}), .type = type};
    vw_image_info one = {.grid = vw_grid_of_size(1, (int64_t[]){1}), .type = type};
    one.grid.origin[0] = 0.3;
    const vw_resample_options options = {.struct_size = sizeof options, .interp = {interp}};
    vw_plan *plan;
    assert_ok(vw_plan_resample(&info, &one.grid, 0, &options, &plan, &error));
    vw_guarded ours, theirs;
    assert_ok(vw_guarded_alloc(&one, false, NULL, &ours, &error));
    one.type = interp == VW_NEAREST ? type : VW_FLOAT64;
    assert_ok(vw_guarded_alloc(&one, false, NULL, &theirs, &error));
    vw_guarded_set(&ours, 0, vw_encode(found, type, 0, 0));
    vw_guarded_set(&theirs, 0, vw_encode(exact, one.type, 0, 0));
    const vw_verdict verdict = vw_compare(plan, &ours, &theirs, NULL, 1000, 1);
    free(ours.view.base);
    free(theirs.view.base);
    vw_plan_free(plan);
    return !*verdict.mismatch;
}

static void errors_beyond_the_precision_are_mismatches(void **state)
{
    (void)state;
    assert_true(accepts(VW_FLOAT32, VW_LINEAR, 5.009, 5));
    assert_false(accepts(VW_FLOAT32, VW_LINEAR, 5.011, 5));
    assert_true(accepts(VW_FLOAT64, VW_CUBIC, 5 - 0.9e-8, 5));
    assert_false(accepts(VW_FLOAT64, VW_CUBIC, 5 - 1.1e-8, 5));
    assert_false(accepts(VW_FLOAT32, VW_NEAREST, 5.000001, 5));
}

static void an_integer_may_differ_only_near_a_tie(void **state)
{
    (void)state;
    assert_true(accepts(VW_INT16, VW_LINEAR, 6, 5.495));
    assert_false(accepts(VW_INT16, VW_LINEAR, 6, 5.48));
}

static void nan_matches_only_nan(void **state)
{
    (void)state;
    assert_true(accepts(VW_FLOAT32, VW_LINEAR, NAN, NAN));
    assert_false(accepts(VW_FLOAT32, VW_LINEAR, NAN, 5));
    assert_false(accepts(VW_FLOAT32, VW_LINEAR, 5, NAN));
    assert_false(accepts(VW_FLOAT32, VW_LINEAR, NAN, INFINITY));
}

/* Whether the second of two classes may win the first of two voxels, where the first class does. */
static bool accepts_second(const double scores[4])
{
    vw_image_info info = {vw_grid_of_size(1, (int64_t[]){2}), VW_FLOAT32, .components = 2};
    const vw_resample_options options = {.struct_size = sizeof options, .argmax = true};
    vw_plan *plan;
    assert_ok(vw_plan_resample(&info, &info.grid, 0, &options, &plan, &error));
    vw_guarded ours, theirs, exact;
    info.type = VW_FLOAT64;
    assert_ok(vw_guarded_alloc(vw_plan_output(plan), false, NULL, &ours, &error));
    assert_ok(vw_guarded_alloc(vw_plan_output(plan), false, NULL, &theirs, &error));
    assert_ok(vw_guarded_alloc(&info, false, NULL, &exact, &error));
    for (int i = 0; i < 4; i++) {
        vw_guarded_set(&exact, i, vw_encode(scores[i], VW_FLOAT64, 0, 0));
        vw_guarded_set(i < 2 ? &ours : &theirs, i % 2, i == 0);
    }
    const vw_verdict verdict = vw_compare_classes(plan, &ours, &theirs, &exact, 1000);
    free(ours.view.base);
    free(theirs.view.base);
    free(exact.view.base);
    vw_plan_free(plan);
    return !*verdict.mismatch;
}

static void another_class_may_win_only_near_a_tie(void **state)
{
    (void)state;
    assert_true(accepts_second((double[]){5.019, 9, 5, 0}));
    assert_false(accepts_second((double[]){5.021, 9, 5, 0}));
    assert_false(accepts_second((double[]){5, 9, 5, 9}));
}

static void a_stray_write_is_seen(void **state)
{
    (void)state;
    const vw_image_info info = {.grid = vw_grid_of_size(2, (int64_t[]){3, 2}), .type = VW_INT16};
    vw_random random = vw_random_start(0, 0);
    vw_guarded image;
    assert_ok(vw_guarded_alloc(&info, true, &random, &image, &error));
    vw_guarded_set(&image, 5, 7);
    assert_true(vw_guarded_is_intact(&image));
    ((char *)image.view.base)[image.bytes - 1] = 0;
    assert_false(vw_guarded_is_intact(&image));
    free(image.view.base);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(errors_beyond_the_precision_are_mismatches),
        cmocka_unit_test(an_integer_may_differ_only_near_a_tie),
        cmocka_unit_test(nan_matches_only_nan),
        cmocka_unit_test(another_class_may_win_only_near_a_tie),
        cmocka_unit_test(a_stray_write_is_seen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
