/* Samples a volume along a spiral in an OpenCL kernel, from a buffer and from an image, and checks
 * both against the library:
 *
 *     cc spiral.c $(pkg-config --cflags --libs voxwarp) -lOpenCL -lm -o spiral && ./spiral */
#include <voxwarp/sample_text.h>

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdlib.h>

#include "spiral.h"

static const char kernel_text[] =
    "__kernel void follow(__global const float *coefficients, __read_only image3d_t image,\n"
    "                     __global const float *points, __global float *from_buffer,\n"
    "                     __global float *from_texture)\n"
    "{\n"
    "    const int4 n = get_image_dim(image);\n"
    "    vw_voxels volume = vw_voxels_packed(coefficients, sizeof(float), n.x, n.y, n.z, "
    "VW_WRAP);\n"
    "    volume.boundary[2] = VW_CLAMP;\n"
    "    const size_t i = get_global_id(0);\n"
    "    const float3 p = vload3(i, points);\n"
    "    from_buffer[i] = vw_sample_3d(&volume, VW_CUBIC, p.x, p.y, p.z);\n"
    "    from_texture[i] = vw_sample_texture_3d(&volume, image, VW_CUBIC, p.x, p.y, p.z);\n"
    "}\n";

static void check(cl_int status)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "spiral: OpenCL error %d\n", status);
        exit(1);
    }
}

static cl_kernel compile(cl_context context, cl_device_id device)
{
    const char *texts[] = {vw_sample_text, kernel_text};
    cl_program program = clCreateProgramWithSource(context, 2, texts, NULL, NULL);
    const cl_int status = clBuildProgram(program, 1, &device, "", NULL, NULL);
    static char log[1 << 16];
    clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
    fputs(log, stderr);
    check(status);
    return clCreateKernel(program, "follow", NULL);
}

int main(void)
{
    static spiral job;
    if (!spiral_prepare(&job))
        return 1;

    cl_platform_id platforms[8];
    cl_uint count;
    cl_device_id device;
    char name[256];
    check(clGetPlatformIDs(8, platforms, &count));
    check(clGetDeviceIDs(platforms[0], CL_DEVICE_TYPE_DEFAULT, 1, &device, NULL));
    for (cl_uint i = 0; i < count && i < 8; i++) /* but a GPU, if there is one */
        if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_GPU, 1, &device, NULL) == CL_SUCCESS)
            break;
    check(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL));
    puts(name);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_kernel kernel = compile(context, device);

    const cl_mem_flags in = CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR;
    const cl_image_format format = {CL_R, CL_FLOAT};
    const cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE3D,
                                 .image_width = NX,
                                 .image_height = NY,
                                 .image_depth = NZ};
    const size_t points = POINTS, bytes = sizeof job.expected;
    const cl_mem arguments[] = {
        clCreateBuffer(context, in, sizeof job.coefficients, job.coefficients, NULL),
        clCreateImage(context, in, &format, &shape, job.coefficients, NULL),
        clCreateBuffer(context, in, sizeof job.points, job.points, NULL),
        clCreateBuffer(context, CL_MEM_WRITE_ONLY, bytes, NULL, NULL),
        clCreateBuffer(context, CL_MEM_WRITE_ONLY, bytes, NULL, NULL)};
    for (cl_uint i = 0; i < 5; i++)
        check(arguments[i] ? clSetKernelArg(kernel, i, sizeof(cl_mem), &arguments[i])
                           : CL_INVALID_MEM_OBJECT);
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &points, NULL, 0, NULL, NULL));
    check(clEnqueueReadBuffer(queue, arguments[3], CL_TRUE, 0, bytes, job.from_buffer, 0, NULL,
                              NULL));
    check(clEnqueueReadBuffer(queue, arguments[4], CL_TRUE, 0, bytes, job.from_texture, 0, NULL,
                              NULL));
    return !spiral_matches(&job);
}
