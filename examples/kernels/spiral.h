/* What the CUDA and OpenCL examples share: a volume of noise that wraps in x and y, a spiral that
 * winds in and out of it, and the library's own values along that. */
#ifndef SPIRAL_H
#define SPIRAL_H

#include <voxwarp/voxwarp.h>

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { NX = 40, NY = 30, NZ = 20, POINTS = 4096 };

typedef struct spiral {
    float voxels[NZ * NY * NX], coefficients[NZ * NY * NX];
    float points[POINTS][3];
    float expected[POINTS], from_buffer[POINTS], from_texture[POINTS];
} spiral;

static inline vw_image float_image(void *data, int nx, int ny, int nz, int components)
{
    const int64_t size[3] = {nx, ny, nz};
    vw_image image;
    memset(&image, 0, sizeof image);
    image.info.grid = vw_grid_of_size(3, size);
    image.info.type = VW_FLOAT32;
    image.info.components = components;
    image.buffer = vw_buffer_packed(data, &image.info);
    return image;
}

static inline bool spiral_prepare(spiral *job)
{
    for (unsigned i = 0; i < NZ * NY * NX; i++)
        job->voxels[i] = (float)(i * i * 2654435761u >> 16) / 65536;
    for (int i = 0; i < POINTS; i++) {
        const float along = (float)i / POINTS;
        job->points[i][0] = NX * (0.5f + along * cosf(60 * along));
        job->points[i][1] = NY * (0.5f + along * sinf(60 * along));
        job->points[i][2] = (NZ + 6) * along - 3;
    }

    vw_resample_options options;
    memset(&options, 0, sizeof options);
    options.struct_size = sizeof options;
    options.interp[VW_X] = VW_CUBIC;
    options.boundary[VW_X] = options.boundary[VW_Y] = VW_WRAP;
    options.boundary[VW_Z] = VW_CLAMP;
    const vw_image voxels = float_image(job->voxels, NX, NY, NZ, 1);
    const vw_image coefficients = float_image(job->coefficients, NX, NY, NZ, 1);
    const vw_image points = float_image(job->points, POINTS, 1, 1, 3);
    const vw_image expected = float_image(job->expected, POINTS, 1, 1, 1);
    vw_error err;
    if (vw_spline_coefficients(&voxels, &coefficients, &options, NULL, &err) == VW_OK &&
        vw_sample(&voxels, &points, &expected, &options, NULL, &err) == VW_OK)
        return true;
    fprintf(stderr, "spiral: %s\n", err.message);
    return false;
}

static inline bool is_within(const char *form, const float *found, const float *expected,
                             float bound)
{
    float largest = 0;
    for (int i = 0; i < POINTS; i++)
        largest = isnan(found[i]) ? INFINITY : fmaxf(largest, fabsf(found[i] - expected[i]));
    printf("%s: largest error %.1e, %s\n", form, largest, largest <= bound ? "ok" : "MISMATCH");
    return largest <= bound;
}

/* The bounds are those of VW_SINGLE and VW_TEXTURE. */
static inline bool spiral_matches(const spiral *job)
{
    const bool buffer = is_within("buffer", job->from_buffer, job->expected, 1e-5f);
    return is_within("texture", job->from_texture, job->expected, 5e-2f) && buffer;
}

#endif
