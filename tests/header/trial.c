#include "trial.h"

#include "check/random.h"

#include <stdlib.h>

static const vw_run_options on_cpu = {.struct_size = sizeof on_cpu, .device = "cpu", .threads = 1};

static vw_image image_of(void *data, int ndim, const int *size, int components, vw_type type)
{
    const vw_image_info info = {.grid =
                                    vw_grid_of_size(ndim, (int64_t[]){size[0], size[1], size[2]}),
                                .type = type,
                                .components = components};
    return (vw_image){info, vw_buffer_packed(data, &info)};
}

static vw_resample_options options_of(const trial *t, int interp, double fill)
{
    const int *boundary = t->voxels.boundary;
    return (vw_resample_options){.struct_size = sizeof(vw_resample_options),
                                 .interp = {interp},
                                 .boundary = {boundary[0], boundary[1], boundary[2]},
                                 .fill = fill,
                                 .no_prefilter = t->voxels.no_prefilter || t->form == RGBA8};
}

static void sample(trial *t, float *values, int interp, double fill, double found[POINTS])
{
    const int count[3] = {POINTS, 1, 1};
    const vw_image input = image_of(values, t->ndim, t->voxels.size, 1, VW_FLOAT32);
    const vw_image output = image_of(found, t->ndim, count, 1, VW_FLOAT64);
    vw_image points = image_of(t->points, t->ndim, count, t->ndim, VW_FLOAT32);
    points.buffer.stride[VW_X] = sizeof t->points[0];
    const vw_resample_options options = options_of(t, interp, fill);
    assert_ok(vw_sample(&input, &points, &output, &options, &on_cpu, &error));
}

/* Stores `values`, prefiltered if the trial wants that, as one channel of `voxels`. */
static void store(const trial *t, float *values, double fill, float *voxels, int channel,
                  int channels)
{
    const vw_image input = image_of(values, t->ndim, t->voxels.size, 1, VW_FLOAT32);
    vw_image output = image_of(voxels + channel, t->ndim, t->voxels.size, channels, VW_FLOAT32);
    output.info.components = 1;
    vw_resample_options options = options_of(t, t->interp, fill);
    if (options.no_prefilter) /* a copy */
        options = (vw_resample_options){.struct_size = sizeof options};
    assert_ok(vw_spline_coefficients(&input, &output, &options, &on_cpu, &error));
}

static float random_coordinate(vw_random *random, int size)
{
    static const float wild[] = {NAN,  INFINITY, -INFINITY, 3e38f,  -3e38f,
                                 3e9f, -7e8f,    1e5f,      -1e-20f};
    switch (vw_random_int(random, 0, 11)) {
    case 0: return wild[vw_random_int(random, 0, sizeof wild / sizeof *wild - 1)];
    case 1: return (float)vw_random_real(random, -3 * size - 4, 4 * size + 4);
    case 2: return (float)vw_random_int(random, -3, 2 * size + 1) / 2;
    case 3: return (float)vw_random_int(random, -1, size) + 0.5f - 0x1p-18f; /* snaps to a tie */
    default: return (float)vw_random_real(random, -0.8, size - 0.2);
    }
}

static void make_plain(trial *t, vw_random *random, void *data)
{
    float *values = malloc(t->count * sizeof *values);
    const bool has_holes = t->form <= RGBA && t->interp != VW_CUBIC && t->seed % 2;
    for (int c = 0; c < t->channels; c++) {
        for (int64_t i = 0; i < t->count; i++) {
            values[i] = (float)vw_random_real(random, -1, 1);
            if (has_holes && vw_random_one_in(random, 10))
                values[i] = vw_random_one_in(random, 2) ? NAN : INFINITY;
            if (t->form == RGBA8)
                values[i] = ((uint8_t *)data)[4 * i + c] = vw_random_int(random, 0, 255);
        }
        if (t->form != RGBA8)
            store(t, values, t->voxels.fill, data, c, t->channels);
        double found[POINTS];
        sample(t, values, t->interp, t->voxels.fill, found);
        for (int p = 0; p < POINTS; p++)
            t->expected[p][c] = found[p];
    }
    t->tolerance = t->interp == VW_NEAREST ? 0 : t->form == RGBA8 ? 255e-5 : 1e-5;
    free(values);
}

/* The library samples the masked values and the mask as two plain images, and the rule is applied
 * here. Outside, those take the fill value and 1, whose ratio is right too. */
static void expect_masked(trial *t, float *masked, float *mask)
{
    double own[POINTS], own_share[POINTS], linear[POINTS], share[POINTS];
    sample(t, masked, t->interp, t->voxels.fill, own);
    sample(t, mask, t->interp, 1, own_share);
    sample(t, masked, VW_LINEAR, t->voxels.fill, linear);
    sample(t, mask, VW_LINEAR, 1, share);
    const double least = t->mask.has_min_weight ? t->mask.min_weight : 0.5, tie = 0x1p-17;
    for (int p = 0; p < POINTS; p++) {
        const bool is_linear = own_share[p] < 0.25 - tie;
        const double divisor = is_linear ? share[p] : own_share[p];
        t->expected[p][0] = share[p] < least - tie ? NAN : (is_linear ? linear : own)[p] / divisor;
    }
    t->tolerance = 1e-5;
}

static void make_masked(trial *t, vw_random *random, float *data)
{
    float *masked = malloc(t->count * sizeof *masked), *mask = malloc(t->count * sizeof *mask);
    float *coefficients = malloc(2 * t->count * sizeof *coefficients);
    uint8_t *valid = t->seed % 4 == 3 ? NULL : malloc(t->count);
    for (int64_t i = 0; i < t->count; i++) {
        const bool is_land = vw_random_one_in(random, 3);
        const bool is_nan = is_land && (!valid || vw_random_one_in(random, 3));
        mask[i] = !is_land;
        masked[i] = is_land ? 0 : (float)vw_random_real(random, -1, 1);
        data[i] = is_nan ? NAN : is_land ? 1e30f : masked[i];
        if (valid)
            valid[i] = is_land && !is_nan ? 0 : vw_random_int(random, 1, 255);
    }
    store(t, masked, t->voxels.fill, coefficients, 0, 2);
    store(t, mask, 1, coefficients, 1, 2);
    t->mask = (vw_mask){valid, coefficients, .has_min_weight = t->seed % 2, .min_weight = 0.125f};
    expect_masked(t, masked, mask);
    free(masked);
    free(mask);
}

trial *trial_make(int form, int ndim, int interp, int seed)
{
    vw_random random = vw_random_start(seed, (form * 4 + ndim) * 4 + interp);
    trial *t = calloc(1, sizeof *t);
    *t = (trial){.form = form, .ndim = ndim, .interp = interp, .seed = seed};
    t->channels = form == RGBA || form == RGBA8 || form == TEXTURE_RGBA ? 4 : 1;
    int size[3] = {1, 1, 1};
    for (int a = 0; a < ndim; a++)
        size[a] = vw_random_int(&random, seed < 6 ? 4 : 1, 7);
    const int voxel_bytes = form == RGBA8 ? 4 : 4 * t->channels;
    t->count = size[0] * size[1] * size[2];
    t->bytes = t->count * voxel_bytes;
    void *data = malloc(t->bytes);
    t->voxels = vw_voxels_packed(data, voxel_bytes, size[0], size[1], size[2], VW_FILL + seed % 6);
    t->voxels.fill = 0.75f;
    t->voxels.no_prefilter = seed >= 6 && vw_random_one_in(&random, 3);
    for (int a = 0; a < ndim; a++) {
        if (seed >= 6)
            t->voxels.boundary[a] = vw_random_int(&random, 0, VW_CONSTANT);
        for (int p = 0; p < POINTS; p++)
            t->points[p][a] = random_coordinate(&random, size[a]);
    }
    if (form == MASKED)
        make_masked(t, &random, data);
    else
        make_plain(t, &random, data);
    return t;
}

void trial_free(trial *t)
{
    free((void *)t->voxels.data);
    free((void *)t->mask.valid);
    free((void *)t->mask.coefficients);
    free(t);
}

void trial_check(const trial *t, const vw_rgba *found)
{
    for (int p = 0; p < POINTS; p++) {
        const float channel[4] = {found[p].x, found[p].y, found[p].z, found[p].w};
        for (int c = 0; c < t->channels; c++) {
            const double expected = t->expected[p][c];
            if (channel[c] == expected || (isnan(channel[c]) && isnan(expected)) ||
                fabs(channel[c] - expected) <= t->tolerance)
                continue;
            fail_msg(
                "form %d, %dD, interpolator %d, seed %d: %.9g, not %.9g, at (%.9g, %.9g, %.9g)",
                t->form, t->ndim, t->interp, t->seed, channel[c], expected, t->points[p][0],
                t->points[p][1], t->points[p][2]);
        }
    }
}
