/* A lack of memory, on the host or on a GPU, is an error after which libvoxwarp still works. */
#include "../engine/support.h"
#include "check/batch/job.h"
#include "sweep.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TRY(call)                       \
    do {                                \
        const vw_status tried = (call); \
        if (tried != VW_OK)             \
            return tried;               \
    } while (0)

/* A job from `input` to `found`, whose result in plenty on the CPU is `expected`. */
typedef struct job {
    vw_run_options run;
    vw_resample_options options;
    vw_image input, side, found, expected; /* `side` is a field, and points too */
    double tolerance;
} job;

static const double tilt[] = {1, 0.1, 0, 0.3, -0.1, 1, 0.1, 0.4, 0, -0.1, 1, 0.2};

static vw_status resample(void *context, vw_error *err)
{
    job *self = context;
    vw_resample_options options = self->options;
    options.index_matrix = tilt;
    return vw_resample(&self->input, &self->found, &options, &self->run, err);
}

static vw_status sample_with_sampler(void *context, vw_error *err)
{
    job *self = context;
    vw_sampler *sampler;
    TRY(vw_sampler_create(&self->input, &self->options, &self->run, &sampler, err));
    const vw_status status =
        vw_sampler_sample(sampler, &self->side, &self->found, false, &self->run, err);
    vw_sampler_free(sampler);
    return status;
}

static vw_status copy_box(const vw_image *image, const vw_part *part, bool to_image)
{
    const int64_t *start = part->box.start, *size = part->box.size;
    for (int64_t i = 0; i < size[VW_X] * size[VW_Y] * size[VW_Z]; i++) {
        char *in_image = image->buffer.data,
             *in_part = (char *)part->buffer.data + part->buffer.offset;
        for (int64_t a = 0, rest = i; a < 3; rest /= size[a++]) {
            in_image += (start[a] + rest % size[a]) * image->buffer.stride[a];
            in_part += rest % size[a] * part->buffer.stride[a];
        }
        memcpy(to_image ? in_image : in_part, to_image ? in_part : in_image, sizeof(float));
    }
    return VW_OK;
}

static vw_status read_box(void *image, const vw_part *part, vw_error *err)
{
    (void)err;
    return copy_box(image, part, false);
}

static vw_status write_box(void *image, const vw_part *part, vw_error *err)
{
    (void)err;
    return copy_box(image, part, true);
}

static vw_status stream_through(job *self, vw_transform *warp, vw_transform *chain, vw_plan **plan,
                                vw_error *err)
{
    TRY(vw_transform_append_field(warp, &self->side, NULL, err));
    TRY(vw_transform_append(chain, warp, err));
    TRY(vw_transform_append_matrix(chain, tilt, err));
    TRY(vw_transform_append(chain, warp, err));
    double point[] = {1, 2, 3};
    TRY(vw_transform_points(chain, point, point, 1,
                            &(vw_run_options){sizeof self->run, .device = "cpu"}, err));
    vw_resample_options options = self->options;
    options.transform = chain;
    options.frame_matrices = tilt;
    options.frame_matrix_count = 1;
    TRY(vw_plan_resample(&self->input.info, &self->input.info.grid, 0, &options, plan, err));
    const vw_source source = {sizeof source, read_box, .context = &self->input};
    const vw_sink sink = {sizeof sink, write_box, .context = &self->found};
    return vw_plan_stream(*plan, &source, &sink, &self->run, err);
}

static vw_status stream_through_warps(void *context, vw_error *err)
{
    vw_transform *warp = NULL, *chain = NULL;
    vw_plan *plan = NULL;
    vw_status status = vw_transform_create(3, &warp, err);
    if (status == VW_OK)
        status = vw_transform_create(3, &chain, err);
    if (status == VW_OK)
        status = stream_through(context, warp, chain, &plan, err);
    vw_plan_free(plan);
    vw_transform_free(chain);
    vw_transform_free(warp);
    return status;
}

static void compare_and_wipe(void *context, vw_status status)
{
    job *self = context;
    assert_true(status != VW_OK ||
                largest_difference(&self->found, &self->expected) <= self->tolerance);
    memset(self->found.buffer.data, 0xff, (size_t)self->found.buffer.stride[VW_FRAME]);
}

/* Completes a job from its options, and a sweep from its `attempt`. Returns as run_sweep does. */
static int sweep_job(job self, sweep trials, int64_t side)
{
    vw_image vectors = noise_volume(side, side, side, 3);
    self.input = noise_volume(side, side, side, 1);
    self.side = (vw_image){self.input.info, vectors.buffer};
    self.side.info.components = 3;
    self.side.buffer.stride[VW_COMPONENT] = vectors.buffer.stride[VW_FRAME];
    self.run.struct_size = sizeof self.run;
    self.options.struct_size = sizeof self.options;

    job plain = self;
    plain.run = (vw_run_options){sizeof plain.run, "cpu", .threads = 1};
    plain.options.precision = 0;
    self.expected = plain.found = noise_volume(side, side, side, 1);
    assert_ok(trials.attempt(&plain, &error));

    self.found = noise_volume(side, side, side, 1);
    self.tolerance = self.options.precision == VW_TEXTURE ? 5e-2 : 2e-5;
    trials.of = trials.of ? trials.of : MEMORY | DEVICE;
    trials.inspect = compare_and_wipe;
    trials.context = &self;
    const int failures = run_sweep(&trials);
    vw_image *const images[] = {&vectors, &self.input, &self.found, &self.expected};
    for (size_t i = 0; i < sizeof images / sizeof(vw_image *); i++)
        vw_image_free(images[i]);
    return failures;
}

/* The device that a test's state names. */
static const char *device_of(void **state)
{
    const char *name = *state;
    vw_device_info device = {.struct_size = sizeof device};
    for (int i = 0; strncmp(device.id, name, strlen(name)) != 0; i++)
        assert_true(vw_device_describe(i, &device));
    if (*device.absent && getenv("VOXWARP_TEST_ALL") && strcmp(name, "opencl") == 0)
        fail_msg("%s", device.absent);
    if (*device.absent)
        skip();
    return name;
}

/* It must be the first test, or the pool has its threads already. */
static void the_caller_works_alone_until_threads_can_be_had(void **state)
{
    (void)state;
    job self = {.run = {sizeof self.run, "cpu", .threads = 1},
                .options = {.struct_size = sizeof self.options},
                .input = noise_volume(64, 64, 64, 1),
                .found = noise_volume(64, 64, 64, 1)};
    assert_ok(resample(&self, &error));
    self.expected = self.found;
    self.found = noise_volume(64, 64, 64, 1);
    self.run.threads = 4;
    for (int request = 1; request <= 2; request++) {
        shortage_begin(&(shortage){THREADS, request, .lasts = true});
        assert_ok(resample(&self, &error));
        assert_true(shortage_end());
        compare_and_wipe(&self, VW_OK);
    }
    vw_image_free(&self.input);
    vw_image_free(&self.found);
    vw_image_free(&self.expected);
}

/* It must be the first test of its device. */
static void the_first_job(void **state)
{
    const sweep trials = {"the first job", .attempt = resample, .new_places_only = true,
                          .stays_cold = true};
    assert_true(sweep_job((job){.run = {.device = device_of(state)}}, trials, 8) > 0);
}

static void every_request_in_turn(void **state)
{
    const job cubic = {.run = {.device = device_of(state)}, .options = {.interp = {VW_CUBIC}}};
    const job linear = {.run = cubic.run};
    assert_true(sweep_job(cubic, (sweep){"a cubic", .attempt = resample}, 20) > 0);
    assert_true(sweep_job(cubic, (sweep){"a sampler", .attempt = sample_with_sampler}, 8) > 0);
    assert_true(sweep_job(linear, (sweep){"a stream", .attempt = stream_through_warps}, 8) > 0);
}

static void textures(void **state)
{
    const job textured = {.run = {.device = device_of(state)},
                          .options = {.precision = VW_TEXTURE}};
    assert_true(sweep_job(textured, (sweep){"textures", .attempt = resample}, 8) > 0);
    assert_true(sweep_job(textured, (sweep){"kept textures", .attempt = sample_with_sampler}, 8) >
                0);
}

static vw_status check_one_job(void *options, vw_error *err)
{
    int mismatches;
    TRY(vw_check(options, &mismatches, err));
    assert_int_equal(mismatches, 0);
    return VW_OK;
}

/* Some small jobs of each operation, from that seed on. */
static void sweep_jobs_of_the_check(const char *device, int first_seed, int jobs_of_each)
{
    enum { SEEDS = 3000, MOST_OPERATIONS = 64 };
    int failures = 0, jobs[MOST_OPERATIONS] = {0};
    for (int seed = first_seed; seed < first_seed + SEEDS; seed++) {
        const int operation = operation_of_small_job(seed);
        if (operation < 0 || ++jobs[operation] > jobs_of_each)
            continue;
        char name[64];
        snprintf(name, sizeof name, "check --device %s --seed %d --jobs 1", device, seed);
        vw_check_options options = {sizeof options, device, .threads = 1, .seed = seed, .jobs = 1};
        failures += run_sweep(&(sweep){name, MEMORY | DEVICE, check_one_job, .context = &options,
                                       .new_places_only = true});
    }
    assert_true(failures > 0);
}

/* A GPU gets fewer, since it must compile their kernels. */
static void the_jobs_of_the_check(void **state)
{
    const char *device = device_of(state);
    const bool on_cpu = strcmp(device, "cpu") == 0;
    sweep_jobs_of_the_check(device, 0, on_cpu ? 40 : 2);
    sweep_jobs_of_the_check(device, VW_FIRST_BATCH_SEED, on_cpu ? 20 : 1);
}

static void a_crowded_gpu_gets_smaller_tiles(void **state)
{
    vw_report report = {.struct_size = sizeof report};
    const vw_run_options run = {sizeof run, device_of(state), .report = &report};
    vw_image input = noise_volume(256, 256, 48, 1), found = noise_volume(256, 256, 48, 1);
    memset(found.buffer.data, 0xff, (size_t)found.buffer.stride[VW_FRAME]);
    vw_status status = VW_ENOMEM;
    for (int request = 1; status == VW_ENOMEM; request++) {
        vw_device_release_memory();
        shortage_begin(&(shortage){DEVICE, .request = request});
        status = vw_resample(&input, &found, NULL, &run, &error);
        assert_true(shortage_end());
    }
    assert_ok(status);
    assert_true(report.tiles > 1);
    assert_true(largest_difference(&found, &input) == 0);
    vw_image_free(&input);
    vw_image_free(&found);
}

static int fallbacks;

static vw_status resample_and_count_fallbacks(void *context, vw_error *err)
{
    job self = *(job *)context;
    vw_report report = {.struct_size = sizeof report};
    self.run.report = &report;
    TRY(resample(&self, err));
    fallbacks += report.fell_back && strstr(report.note, "out of memory");
    return VW_OK;
}

static void auto_finishes_on_the_cpu(void **state)
{
    device_of(state);
    const job heavy = {.run = {.device = "auto", .threads = 1, .repeats = 1000000},
                       .options = {.interp = {VW_CUBIC}}};
    const sweep trials = {"auto", DEVICE, .attempt = resample_and_count_fallbacks};
    assert_int_equal(sweep_job(heavy, trials, 32), 0);
    assert_true(fallbacks > 0);
}

#define ON(device, test)                                             \
    {                                                                \
        .name = #test " on " device, test, .initial_state = (device) \
    }
#define ON_GPU(device)                                                                  \
    ON(device, the_first_job), ON(device, every_request_in_turn), ON(device, textures), \
        ON(device, the_jobs_of_the_check), ON(device, a_crowded_gpu_gets_smaller_tiles)

int main(void)
{
    pass_cpus_off_as_gpus();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_caller_works_alone_until_threads_can_be_had),
        ON("cpu", every_request_in_turn),
        ON("cpu", the_jobs_of_the_check),
        ON_GPU("cuda"),
        ON_GPU("opencl"),
        ON("opencl", auto_finishes_on_the_cpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
