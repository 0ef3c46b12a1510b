#include "support.h"

#include "check/random.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

vw_error error;

void stop_test(const char *file, int line)
{
    print_error("%s\n", error.message);
    _fail(file, line);
    abort();
}

void check_refusal(vw_status found, vw_status expected, const char *words, const char *file,
                   int line)
{
    _assert_int_equal(found, expected, file, line);
    if (!strstr(error.message, words))
        stop_test(file, line);
}

static int64_t value_count(const vw_image *image)
{
    int64_t bytes;
    assert_ok(vw_image_bytes(&image->info, &bytes, &error));
    return bytes / (int64_t)sizeof(float);
}

vw_image noise_volume(int64_t x, int64_t y, int64_t z, int64_t frames)
{
    const vw_image_info info = {
        .grid = vw_grid_of_size(3, (int64_t[]){x, y, z}), .type = VW_FLOAT32, .frames = frames};
    vw_image image;
    assert_ok(vw_image_alloc(&info, &image, &error));
    vw_random random = vw_random_start(1, 0);
    for (int64_t i = value_count(&image) - 1; i >= 0; i--)
        ((float *)image.buffer.data)[i] = (float)vw_random_real(&random, 0, 1);
    return image;
}

vw_plan *plan_turn(const vw_image *input, vw_interp interp, vw_boundary boundary)
{
    double centre[3];
    vw_grid_center(&input->info.grid, centre);
    vw_transform *turn;
    assert_ok(vw_transform_create(3, &turn, &error));
    assert_ok(vw_transform_append_rotation(turn, (double[]){10, -20, 30}, centre, &error));
    const vw_resample_options options = {.struct_size = sizeof options,
                                         .transform = turn,
                                         .interp = {interp},
                                         .boundary = {boundary}};
    vw_plan *plan;
    assert_ok(vw_plan_resample(&input->info, &input->info.grid, 0, &options, &plan, &error));
    vw_transform_free(turn);
    return plan;
}

double largest_difference(const vw_image *a, const vw_image *b)
{
    const float *first = a->buffer.data, *second = b->buffer.data;
    double largest = 0;
    for (int64_t i = value_count(a) - 1; i >= 0; i--)
        largest =
            isnan(first[i] - second[i]) ? INFINITY : fmax(largest, fabsf(first[i] - second[i]));
    return largest;
}
