/* Samples a volume along a spiral in a CUDA kernel, from a buffer and from a texture, and checks
 * both against the library:
 *
 *     nvcc spiral.cu $(pkg-config --cflags --libs voxwarp) -o spiral && ./spiral */
#include <voxwarp/sample.h>

#include <stdio.h>
#include <stdlib.h>

#include "spiral.h"

__global__ void follow(vw_voxels volume, cudaTextureObject_t texture, const float3 *points,
                       float *from_buffer, float *from_texture)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    const float3 p = points[i];
    from_buffer[i] = vw_sample_3d(&volume, VW_CUBIC, p.x, p.y, p.z);
    from_texture[i] = vw_sample_texture_3d(&volume, texture, VW_CUBIC, p.x, p.y, p.z);
}

static void check(cudaError_t status)
{
    if (status != cudaSuccess) {
        fprintf(stderr, "spiral: CUDA: %s\n", cudaGetErrorString(status));
        exit(1);
    }
}

static cudaTextureObject_t texture_of(float *voxels)
{
    cudaResourceDesc resource = {};
    resource.resType = cudaResourceTypeArray;
    const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    cudaMemcpy3DParms copy = {};
    copy.extent = make_cudaExtent(NX, NY, NZ);
    check(cudaMalloc3DArray(&resource.res.array.array, &format, copy.extent));
    copy.srcPtr = make_cudaPitchedPtr(voxels, NX * sizeof(float), NX, NY);
    copy.dstArray = resource.res.array.array;
    copy.kind = cudaMemcpyDefault;
    check(cudaMemcpy3D(&copy));

    cudaTextureDesc reading = {};
    reading.filterMode = cudaFilterModeLinear;
    for (int a = 0; a < 3; a++)
        reading.addressMode[a] = cudaAddressModeClamp;
    cudaTextureObject_t texture;
    check(cudaCreateTextureObject(&texture, &resource, &reading, NULL));
    return texture;
}

int main(void)
{
    spiral *job;
    check(cudaMallocManaged(&job, sizeof *job));
    if (!spiral_prepare(job))
        return 1;

    vw_voxels volume = vw_voxels_packed(job->coefficients, sizeof(float), NX, NY, NZ, VW_WRAP);
    volume.boundary[VW_Z] = VW_CLAMP;
    const cudaTextureObject_t texture = texture_of(job->coefficients);
    follow<<<POINTS / 128, 128>>>(volume, texture, (const float3 *)job->points, job->from_buffer,
                                  job->from_texture);
    check(cudaGetLastError());
    check(cudaDeviceSynchronize());
    return !spiral_matches(job);
}
