/* <voxwarp/sample.h> as plain C, against the library. */
#include "trial.h"

enum { SEEDS = 18 };

static void check_on_host(const trial *t, const vw_voxels *voxels)
{
    vw_rgba found[POINTS];
    for (int p = 0; p < POINTS; p++)
        found[p] = sample_buffer(t->form, t->ndim, t->interp, voxels, &t->mask, t->points[p]);
    trial_check(t, found);
}

static void every_buffer_form_matches_the_library(void **state)
{
    (void)state;
    for (int form = FLOATS; form <= MASKED; form++)
        for (int ndim = 1; ndim <= 3; ndim++)
            for (int interp = VW_NEAREST; interp <= VW_CUBIC; interp++)
                for (int seed = 0; seed < SEEDS; seed++) {
                    trial *t = trial_make(form, ndim, interp, seed);
                    check_on_host(t, &t->voxels);
                    trial_free(t);
                }
}

/* The masked form, since its other arrays must not follow the image's strides. */
static void strides_may_have_gaps_any_order_and_either_sign(void **state)
{
    (void)state;
    trial *t = trial_make(MASKED, 3, VW_CUBIC, 0);
    float scattered[8][8][8][2];
    const float *packed = t->voxels.data;
    for (int z = 0; z < t->voxels.size[2]; z++)
        for (int y = 0; y < t->voxels.size[1]; y++)
            for (int x = 0; x < t->voxels.size[0]; x++)
                scattered[x][7 - y][z][1] = *packed++;
    vw_voxels view = t->voxels;
    view.data = &scattered[0][7][0][1];
    view.stride[0] = sizeof scattered[0];
    view.stride[1] = -(int)sizeof scattered[0][0];
    view.stride[2] = sizeof scattered[0][0][0];
    check_on_host(t, &view);
    trial_free(t);
}

static void a_min_weight_of_zero_takes_any_valid_share(void **state)
{
    (void)state;
    const float values[] = {5, NAN, NAN};
    const vw_voxels voxels = vw_voxels_packed(values, sizeof *values, 3, 1, 1, VW_CLAMP);
    const vw_mask any = {.has_min_weight = true};
    assert_true(vw_sample_masked_1d(&voxels, &any, VW_LINEAR, 0.9375f) == 5);
    assert_true(isnan(vw_sample_masked_1d(&voxels, &any, VW_LINEAR, 1)));
}

static void a_fill_of_nan_spoils_only_what_it_touches(void **state)
{
    (void)state;
    const float values[] = {1, 2};
    vw_voxels voxels = vw_voxels_packed(values, sizeof *values, 2, 1, 1, VW_CONSTANT);
    voxels.fill = NAN;
    assert_true(vw_sample_1d(&voxels, VW_LINEAR, 1) == 2);
    assert_true(isnan(vw_sample_1d(&voxels, VW_LINEAR, 1.25f)));
    assert_true(vw_sample_masked_1d(&voxels, &(vw_mask){0}, VW_LINEAR, 1.25f) == 2);
}

static void an_empty_image_is_all_fill(void **state)
{
    (void)state;
    const vw_voxels empty = {.boundary = {VW_WRAP}, .fill = 3};
    assert_true(vw_sample_3d(&empty, VW_CUBIC, 1, 2, 3) == 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_buffer_form_matches_the_library),
        cmocka_unit_test(strides_may_have_gaps_any_order_and_either_sign),
        cmocka_unit_test(a_min_weight_of_zero_takes_any_valid_share),
        cmocka_unit_test(a_fill_of_nan_spoils_only_what_it_touches),
        cmocka_unit_test(an_empty_image_is_all_fill)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
