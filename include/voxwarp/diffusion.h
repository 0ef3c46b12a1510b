/* What turns with an image that comes from a file: its tensors, its vectors and its diffusion
 * gradients. This is a part of libvoxwarp-io, and docs/diffusion.md gives the conventions. */
#ifndef VOXWARP_DIFFUSION_H
#define VOXWARP_DIFFUSION_H

#include <voxwarp/fields.h>
#include <voxwarp/io.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Whether the header says that the values are tensors. If so, it fills `component` as in
 * vw_reorientation, unless that is NULL. Both of these take NULL for a header. */
VW_API bool vw_metadata_tensors(const vw_metadata *header, int component[9]);

/* Whether the header has diffusion gradients, or a .bvec lay beside its file. */
VW_API bool vw_metadata_has_gradients(const vw_metadata *header);

/* What a user says of values whose header does not. */
typedef struct vw_turning_options {
    size_t struct_size;
    /* They are tensors as "fsl", "mrtrix", "itk" or "nifti" stores them. With "none", even those
     * that the header marks are plain components. */
    const char *tensors;
    /* They are vectors along the axes "lps", "ras", "image" or "fsl". This implies `vectors`. */
    const char *vector_axes;
    bool vectors; /* they are vectors, along the axes that the header states or else LPS */
    char reserved_bytes[7]; /* 0. A later member must not lie in what was padding */
} vw_turning_options;

/* How many frames make one tensor or vector, where the options name those and the image has only
 * one component, as FSL's and MRtrix's have. Else 1. The engine turns components, so such an image
 * must be regrouped, as by vw_reader_group_frames. */
VW_API vw_status vw_frames_per_value(const vw_image_info *input, const vw_turning_options *options,
                                     int *count, vw_error *err);

/* Makes each `count` frames of an image of one component into the components of one frame. Call it
 * before any voxel is read. vw_write_options.components_as_frames does the reverse. */
VW_API vw_status vw_reader_group_frames(vw_reader *reader, int count, vw_error *err);

typedef struct vw_turning vw_turning;

/* Chooses what turns when `input`, whose header this is, goes onto the grid `output` under the
 * transform and the frame matrices of `resampling`. Release the result with vw_turning_free. */
VW_API vw_status vw_turning_choose(const vw_metadata *header, const vw_image_info *input,
                                   const vw_grid *output, const vw_resample_options *resampling,
                                   const vw_turning_options *options, vw_turning **turning,
                                   vw_error *err);
VW_API void vw_turning_free(vw_turning *turning);

/* For vw_resample_options.reorientation, or NULL if the job leaves every value's entries as they
 * are. This and the next are valid until the turning is freed. */
VW_API const vw_reorientation *vw_turning_reorientation(const vw_turning *turning);

/* The header with its gradients turned, for vw_write_options.source. */
VW_API const vw_metadata *vw_turning_header(const vw_turning *turning);

/* The output's type by default: the input's, or float32 if values turn that are not float64. */
VW_API vw_type vw_turning_type(const vw_turning *turning);

#ifdef __cplusplus
}
#endif

#endif
