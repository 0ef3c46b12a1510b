/* A variant: one kernel with the settings that it is compiled for. Sizes and matrices are never
 * settings, so a handful of variants serves all the jobs of a kind. */
#ifndef VW_GPU_COMPILE_VARIANT_H
#define VW_GPU_COMPILE_VARIANT_H

#include "math/batch/job.h"
#include "math/field_matrices.h"

#include <stdio.h>

/* Each program is the .cl file of its name in a folder of gpu/kernels. */
/* clang-format off */
#define VW_EACH_PROGRAM(apply)                                                                    \
    apply(GAUSSIAN_FUSED, gaussian_fused) apply(GAUSSIAN_PASS, gaussian_pass)                     \
    apply(GRADIENT, gradient) apply(MEAN, mean) apply(MODE, mode) apply(RUNNING_SUM, running_sum) \
    apply(SHRINK, shrink) apply(ARGMAX, argmax) apply(LABEL_GENERAL, label_general)               \
    apply(LABEL_LINEAR, label_linear) apply(PACK, pack) apply(UNPACK, unpack)                     \
    apply(COMPOSE, compose) apply(LOCATE, locate) apply(RECTILINEAR, rectilinear)                 \
    apply(MASK, mask) apply(PREFILTER, prefilter) apply(PREMULTIPLY, premultiply)                 \
    apply(SCAN, scan) apply(UNPREMULTIPLY, unpremultiply) apply(CONVOLVE, convolve)               \
    apply(CONVOLVE_PLANES, convolve_planes) apply(GATHER_SHARED, gather_shared)                   \
    apply(DERIVATIVES, derivatives)                                                               \
    apply(EXTRAPOLATE, extrapolate) apply(GATHER, gather) apply(GENERAL, general)                 \
    apply(NORMALIZE, normalize) apply(POINTS, points) apply(SEPARABLE, separable)                 \
    apply(TEXTURE, texture) \
    apply(CLEAR, clear) apply(CONVERT_SUMS, convert_sums) apply(EXPONENTS, exponents)             \
    apply(MAPPING_GRADIENT, mapping_gradient) apply(RESIZE, resize) apply(SPLAT, splat)           \
    apply(RESIZE_PASS, resize_pass) apply(SUM_PARTIALS, sum_partials) apply(TABULATE, tabulate)   \
    apply(WARP, warp) apply(FIELD, field) apply(FIELD_PASS, field_pass) \
    apply(EVALUATE, evaluate) apply(JACOBIAN, jacobian) apply(QUANTITY, quantity)                 \
    apply(REORIENT, reorient)
/* clang-format on */

#define VW_NUMBER_PROGRAM(PROGRAM, file) VW_PROGRAM_##PROGRAM,
typedef enum vw_program { VW_EACH_PROGRAM(VW_NUMBER_PROGRAM) VW_PROGRAM_COUNT } vw_program;

/* A kernel sees each field as a macro: `taps[0]` is VW_TAPS_X, `clips` is VW_CLIPS, and so on. */
typedef struct vw_variant {
    int program;
    int source_type, target_type;
    int real_is_double;
    int rounding;
    int taps[3];
    int shape[3]; /* of the kernels, where the taps do not tell */
    int pass_axis;
    int votes, label_rule, score_type, clips;
    int sweeps;                          /* points are sampled in several sweeps */
    int mode, derivative_axes, in_world; /* of normalize.cl */
    int texture_axes;
    int stencil, reduce, voxel_type, sum_type, parts; /* of a filter */
    int reads_sums, constant_counts;
    int sums_are_small; /* a real is precise enough to round the mean correctly */
    int means_bytes;    /* the mean is of a few bytes, and is rounded to the same type */
    int channels;       /* the components that a thread makes at once, or 0 */
    int source_quads, target_quads; /* a voxel's four channels are one aligned vector */
    int threads[3];                 /* in a group */
    int layer_threads;              /* how many of them share each voxel's layers, or 0 */
    int registers;                  /* the most that a thread should take, so that more fit; or 0 */
    int run, run_axis, run_rows;    /* the voxels that a thread makes */
    int row_order, run_order;       /* of the prefilter along x and along the run */
    int points_type, point_axes, displacements;
    int locates;      /* the vw_coordinates of points that are not indices yet */
    int in_pairs;     /* pairs of floats stand in for the doubles that positions would need */
    int diagonal;     /* the matrix that those go through only scales each axis */
    int long_indices; /* indices and offsets need 64 bits */
    int usual_bits;   /* positions have VW_SINGLE_BITS fraction bits */
    int components;   /* a thread makes several components or frames */
    int unit_stride;  /* the source's rows have no gaps */
    int aligned_rows; /* the source's rows are reals that can be loaded four at a time */
    int has_border;   /* an axis has VW_CONSTANT */
    int repeats;      /* an axis has VW_DOMAIN_REPEATED */
    int finite;       /* the source has no NaN or infinity */

    int holds_only_inside; /* a position whose taps memory holds needs no test for being inside */
    int mostly_outside;    /* a group first looks whether its whole piece is */
    int first_plane_only;  /* every voxel is made from the source's plane 0 alone */

    /* For inverses, spline kernels and the ends of chains. */
    vw_field_form field_form;
    vw_reorient_form reorient_form;
    int quantity;

    /* For batches. */
    vw_batch_form form;
    int cells;       /* of a splat's box in shared memory, or 0 if it has none */
    int sums_matrix; /* the gradient by the matrix is wanted */
    int paired;      /* two threads share each voxel's taps */
    int transposes;  /* the tables to fill are the transposes */
} vw_variant;

bool vw_variant_has_double(const vw_variant *v);

/* Writes the macros that go before the kernel. */
void vw_variant_define(const vw_variant *v, FILE *text);

/* The variant's whole text, valid as CUDA and as OpenCL C, to release with free. NULL without
 * memory. */
char *vw_variant_source(const vw_variant *variant);

#endif
