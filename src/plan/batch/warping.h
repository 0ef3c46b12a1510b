/* The stages of a warp on batches, of its transpose, and of its gradients by the mapping. */
#ifndef VW_PLAN_BATCH_WARPING_H
#define VW_PLAN_BATCH_WARPING_H

#include "plan/batch/resizing.h"

typedef struct vw_warping {
    vw_batch_stage stage;  /* with the caller's own tensors */
    vw_resizing prefilter; /* from the image to the coefficients that are sampled */
    vw_resizing enlarging; /* from the field to one of the values' size */
    vw_tensor by_matrix, by_field;
    double fill;
    bool z_first; /* the caller's fields list their components so */
} vw_warping;

/* Gives a warp the kernels, boundaries and prefilter of a plan, once its form has its mapping. */
void vw_describe_warp_axes(vw_warping *warping, const vw_plan *plan, vw_type real);

/* Each of these is a vw_list_stages_fn for a vw_warping. */
void vw_list_warp(vw_batch_builder *b, const void *plan);
void vw_list_splat(vw_batch_builder *b, const void *plan);
void vw_list_mapping_gradient(vw_batch_builder *b, const void *plan);

#endif
