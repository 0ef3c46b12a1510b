/* All that a parameter file of elastix says, for a program that does the job of transformix. For
 * the transform alone, vw_transform_read is enough. This is a part of libvoxwarp-io. */
#ifndef VOXWARP_ELASTIX_H
#define VOXWARP_ELASTIX_H

#include <voxwarp/io.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A parameter file, in text or TOML, with the parameter files that it names. */
typedef struct vw_elastix vw_elastix;

/* The options count for the fields that the files name. What they point to must stay as long as
 * the result does. */
VW_API vw_status vw_elastix_read(const char *path, const vw_read_options *options,
                                 vw_elastix **elastix, vw_error *err);
VW_API void vw_elastix_free(vw_elastix *elastix);

/* The image that the file asks for, and how it is to be made. */
typedef struct vw_elastix_result {
    size_t struct_size;
    int ndim;               /* 2, 3, or 4 for a series */
    vw_image_info info;     /* a fourth axis is its frames */
    int64_t first_index[3]; /* the index that elastix gives to the grid's first voxel */
    /* Where the transform has the grid. That differs from `info.grid` unless `uses_directions`: the
     * direction is then the identity, as the input's must be made. */
    vw_grid grid;
    bool uses_directions, compress;
    vw_type internal_type; /* the input's values and the results pass through this type */
    vw_interp interp[3];
    double fill;
    const char *name, *format; /* such as "result" and "nii.gz"; valid as long as the file is */
} vw_elastix_result;

/* Set `struct_size` first. */
VW_API vw_status vw_elastix_describe(const vw_elastix *elastix, vw_elastix_result *result,
                                     vw_error *err);

/* Makes the transform of one frame of the result, which is 0 unless that is a series. It does not
 * depend on `elastix`. Release it with vw_transform_free. */
VW_API vw_status vw_elastix_transform(const vw_elastix *elastix, int64_t frame,
                                      vw_transform **transform, vw_error *err);

/* Copies POLYDATA in VTK's legacy format, of up to 1 GiB, with its points taken through a 3D
 * transform. Normals and all other data stay as they are. After a failure an existing output is as
 * it was. */
VW_API vw_status vw_mesh_transform(const char *input, const char *output,
                                   const vw_transform *transform, const vw_run_options *run,
                                   vw_error *err);

#ifdef __cplusplus
}
#endif

#endif
