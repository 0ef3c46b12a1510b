/* <voxwarp/sample.h> as OpenCL C 1.2, on buffers and images, against the library. It runs on a CPU
 * device, whose images interpolate in full precision and so are held to the same bound. */
#include "trial.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdlib.h>

enum { SEEDS = 10 };

static cl_context context;
static cl_command_queue queue;
static cl_kernel kernel;

static cl_device_id find_cpu_device(void)
{
    cl_platform_id platforms[16];
    cl_uint count = 0;
    cl_device_id device;
    clGetPlatformIDs(16, platforms, &count);
    for (cl_uint i = 0; i < count && i < 16; i++)
        if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_CPU, 1, &device, NULL) == CL_SUCCESS)
            return device;
    return NULL;
}

/* Optimising every form at once would take far longer than running them. */
static void build_probe(cl_device_id device)
{
    const char *source = "#include \"probe.cl\"\n";
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    if (clBuildProgram(program, 1, &device, "-cl-std=CL1.2 -cl-opt-disable " INCLUDE_OPTIONS, NULL,
                       NULL)) {
        static char log[1 << 16];
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
        fail_msg("%s", log);
    }
    kernel = clCreateKernel(program, "probe", NULL);
    assert_non_null(kernel);
    clReleaseProgram(program);
}

static cl_mem buffer_of(const void *data, size_t bytes)
{
    return data ? clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, (void *)data, NULL) : NULL;
}

/* The trial's voxels if it samples an image with `ndim` axes, and else a placeholder. */
static cl_mem image_of(const trial *t, int ndim)
{
    static const cl_mem_object_type types[] = {CL_MEM_OBJECT_IMAGE1D, CL_MEM_OBJECT_IMAGE2D,
                                               CL_MEM_OBJECT_IMAGE3D};
    static const float placeholder[4];
    const bool is_used = t->form >= TEXTURE && t->ndim == ndim;
    const int *size = is_used ? t->voxels.size : (const int[]){1, 1, 1};
    const cl_image_format format = {t->channels == 4 ? CL_RGBA : CL_R, CL_FLOAT};
    const cl_image_desc shape = {.image_type = types[ndim - 1],
                                 .image_width = size[0],
                                 .image_height = size[1],
                                 .image_depth = size[2]};
    cl_mem image = clCreateImage(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, &format, &shape,
                                 (void *)(is_used ? t->voxels.data : placeholder), NULL);
    assert_non_null(image);
    return image;
}

static void set_argument(cl_uint *index, size_t bytes, const void *value)
{
    assert_int_equal(clSetKernelArg(kernel, (*index)++, bytes, value), CL_SUCCESS);
}

static void check_on_device(const trial *t)
{
    vw_rgba found[POINTS] = {0};
    const vw_voxels *v = &t->voxels;
    const cl_mem memory[] = {buffer_of(v->data, t->bytes),
                             buffer_of(t->mask.valid, t->count),
                             buffer_of(t->mask.coefficients, 2 * t->count * sizeof(float)),
                             image_of(t, 1),
                             image_of(t, 2),
                             image_of(t, 3),
                             buffer_of(t->points, sizeof t->points),
                             buffer_of(found, sizeof found)};
    const int count = sizeof memory / sizeof(cl_mem);
    cl_uint index = 0;
    set_argument(&index, sizeof(int), &t->form);
    set_argument(&index, sizeof(int), &t->ndim);
    set_argument(&index, sizeof(int), &t->interp);
    set_argument(&index, sizeof(cl_int4), (int[4]){v->size[0], v->size[1], v->size[2]});
    set_argument(&index, sizeof(cl_int4), (int[4]){v->boundary[0], v->boundary[1], v->boundary[2]});
    set_argument(&index, sizeof(float), &v->fill);
    set_argument(&index, sizeof(int), &(int){v->no_prefilter});
    set_argument(&index, sizeof(float),
                 &(float){t->mask.has_min_weight ? t->mask.min_weight : 0.5f});
    for (int i = 0; i < count; i++)
        set_argument(&index, sizeof(cl_mem), &memory[i]);
    assert_int_equal(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){POINTS}, &(size_t){1},
                                            0, NULL, NULL),
                     CL_SUCCESS);
    assert_int_equal(clEnqueueReadBuffer(queue, memory[count - 1], CL_TRUE, 0, sizeof found, found,
                                         0, NULL, NULL),
                     CL_SUCCESS);
    for (int i = 0; i < count; i++)
        if (memory[i])
            clReleaseMemObject(memory[i]);
    trial_check(t, found);
}

static void every_form_matches_the_library(void **state)
{
    (void)state;
    cl_device_id device = find_cpu_device();
    if (!device && getenv("VOXWARP_TEST_ALL"))
        fail_msg("there is no OpenCL device for the CPU");
    if (!device)
        skip();
    build_probe(device);
    for (int form = 0; form < FORMS; form++)
        for (int ndim = 1; ndim <= 3; ndim++)
            for (int interp = VW_NEAREST; interp <= VW_CUBIC; interp++)
                for (int seed = 0; seed < SEEDS; seed++) {
                    trial *t = trial_make(form, ndim, interp, seed);
                    check_on_device(t);
                    trial_free(t);
                }
    clReleaseKernel(kernel);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_form_matches_the_library)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
