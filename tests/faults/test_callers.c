/* Many callers at once, all starting cold. ThreadSanitizer runs this too. */
#include "../io/support.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CALLERS = 4, ROUNDS = 2 };

/* Returns false, with a message, if something went wrong. */
typedef bool (*task)(int caller, vw_error *error);

typedef struct caller {
    task run;
    int index;
    bool succeeded;
    vw_error error;
} caller;

static pthread_barrier_t start;

static void *call(void *context)
{
    caller *self = context;
    pthread_barrier_wait(&start);
    for (int round = 0; round < ROUNDS && self->succeeded; round++)
        self->succeeded = self->run(self->index + round * CALLERS, &self->error);
    return NULL;
}

static void run_together(task run)
{
    caller callers[CALLERS];
    pthread_t threads[CALLERS];
    pthread_barrier_init(&start, NULL, CALLERS);
    for (int i = 0; i < CALLERS; i++) {
        callers[i] = (caller){run, i, true, {.message = "the result is wrong"}};
        assert_int_equal(pthread_create(&threads[i], NULL, call, &callers[i]), 0);
    }
    for (int i = 0; i < CALLERS; i++)
        pthread_join(threads[i], NULL);
    pthread_barrier_destroy(&start);
    for (int i = 0; i < CALLERS; i++)
        if (!callers[i].succeeded)
            fail_msg("%s", callers[i].error.message);
}

/* What the callers share. The field displaces nothing and the points are the voxels' indices, so
 * every result is the input again. */
static vw_image input, field, points;
static vw_transform *warp;
static vw_plan *plan;
static vw_sampler *sampler;
static vw_run_options run = {sizeof run, .threads = 3};

static int make_images(void **state)
{
    (void)state;
    vw_image_info info = oblique_info(VW_UINT8, 48, 40, 36);
    input = noise_image(&info);
    info.type = VW_FLOAT32;
    info.components = 3;
    field = noise_image(&info);
    memset(field.buffer.data, 0, (size_t)field.buffer.stride[VW_FRAME]);
    points = noise_image(&info);
    float *next = points.buffer.data;
    for (int64_t i = 0; i < input.buffer.stride[VW_FRAME]; i++)
        for (int64_t a = 0, rest = i; a < 3; rest /= info.grid.size[a++])
            *next++ = (float)(rest % info.grid.size[a]);
    return 0;
}

static int free_images(void **state)
{
    (void)state;
    vw_image_free(&input);
    vw_image_free(&field);
    vw_image_free(&points);
    return 0;
}

/* Frees `found`. */
static bool is_same(vw_status status, vw_image *found, const vw_image *expected)
{
    const bool same = status == VW_OK && memcmp(found->buffer.data, expected->buffer.data,
                                                (size_t)expected->buffer.stride[VW_FRAME]) == 0;
    vw_image_free(found);
    return same;
}

static bool use_plan(int index, vw_error *error)
{
    vw_image found = {0};
    vw_status status = vw_image_alloc(&input.info, &found, error);
    if (status == VW_OK)
        status = vw_plan_run(plan, &input.buffer, &found.buffer, &run, error);
    if (index % 2)
        vw_device_release_memory();
    return is_same(status, &found, &input);
}

static bool use_transform(int index, vw_error *error)
{
    const vw_resample_options options = {sizeof options, warp,
                                         .interp = {index % 2 ? VW_LINEAR : VW_NEAREST}};
    vw_image found = {0};
    vw_status status = vw_image_alloc(&input.info, &found, error);
    if (status == VW_OK)
        status = vw_resample(&input, &found, &options, &run, error);
    return is_same(status, &found, &input);
}

static bool use_sampler(int index, vw_error *error)
{
    (void)index;
    vw_image found = {0};
    vw_status status = vw_image_alloc(&input.info, &found, error);
    if (status == VW_OK)
        status = vw_sampler_sample(sampler, &points, &found, false, &run, error);
    return is_same(status, &found, &input);
}

static void share_objects_on(const char *device)
{
    run.device = device;
    assert_ok(vw_transform_create(3, &warp, &err));
    assert_ok(vw_transform_append_field(warp, &field, NULL, &err));
    vw_resample_options options = {sizeof options, warp, .interp = {VW_LINEAR}};
    assert_ok(vw_plan_resample(&input.info, &input.info.grid, 0, &options, &plan, &err));
    run_together(use_plan);
    run_together(use_transform);
    options.transform = NULL;
    assert_ok(vw_sampler_create(&input, &options, &run, &sampler, &err));
    run_together(use_sampler);
    vw_sampler_free(sampler);
    vw_plan_free(plan);
    vw_transform_free(warp);
}

static void plans_transforms_and_samplers_on_the_cpu(void **state)
{
    (void)state;
    share_objects_on("cpu");
}

static atomic_bool has_opencl;

static bool find_opencl(int index, vw_error *error)
{
    (void)index, (void)error;
    vw_device_info device = {.struct_size = sizeof device};
    for (int i = 0; vw_device_describe(i, &device); i++)
        if (strcmp(device.id, "opencl:0") == 0 && device.has_double)
            has_opencl = true;
    return true;
}

static void the_same_on_a_gpu_with_an_empty_kernel_cache(void **state)
{
    assert_int_equal(setenv("VOXWARP_CACHE", *state, 1), 0);
    run_together(find_opencl);
    if (!has_opencl && !getenv("VOXWARP_TEST_ALL"))
        skip();
    share_objects_on("opencl");
    assert_true(count_files() > 0);
}

/* The points are large enough for several threads to compress. */
static bool write_and_read(int index, vw_error *error)
{
    static const char *const endings[] = {"nii.gz", "nhdr", "mha", "npy"};
    char path[32];
    snprintf(path, sizeof path, "%d.%s", index, endings[index % COUNT(endings)]);
    const vw_write_options writing = {sizeof writing, .compress = true, .threads = 3};
    const vw_read_options reading = {sizeof reading, .layout = "zyxc"};
    vw_image found = {0};
    vw_status status = vw_write(path, &points, &writing, error);
    if (status == VW_OK)
        status = vw_read(path, &reading, &found, error);
    return is_same(status, &found, &points);
}

static void readers_and_writers(void **state)
{
    (void)state;
    run_together(write_and_read);
}

static bool check_jobs(int index, vw_error *error)
{
    enum { FAMILIES_EACH = 3, FIRST_BATCH_SEED = 1000000 };
    int mismatches = 0;
    for (int i = 0; i < 2 * FAMILIES_EACH && !mismatches; i++) {
        const int seed = i % 2 * FIRST_BATCH_SEED + index * FAMILIES_EACH + i / 2;
        const vw_check_options options = {sizeof options, "cpu", .threads = 3, .seed = seed,
                                          .jobs = 1};
        if (vw_check(&options, &mismatches, error) != VW_OK)
            return false;
    }
    return !mismatches;
}

static void every_operation_on_one_pool(void **state)
{
    (void)state;
    run_together(check_jobs);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plans_transforms_and_samplers_on_the_cpu),
        TEST_IN_FOLDER(readers_and_writers),
        cmocka_unit_test(every_operation_on_one_pool),
        TEST_IN_FOLDER(the_same_on_a_gpu_with_an_empty_kernel_cache),
    };
    return cmocka_run_group_tests(tests, make_images, free_images);
}
