/* A variant: one kernel with the settings that it is compiled for. Sizes and matrices are never
 * settings, so a handful of variants serves all the jobs of a kind. */
#ifndef VW_GPU_VARIANT_H
#define VW_GPU_VARIANT_H

#include <stdio.h>

typedef enum vw_program {
    VW_PROGRAM_GATHER,
    VW_PROGRAM_BRICKS,
    VW_PROGRAM_SEPARABLE,
    VW_PROGRAM_POINTS,
    VW_PROGRAM_PASS,
    VW_PROGRAM_WIDE,
    VW_PROGRAM_VOTE,
    VW_PROGRAM_ELECTION,
    VW_PROGRAM_EXTRAPOLATE,
    VW_PROGRAM_CARRY,
    VW_PROGRAM_RECTILINEAR,
    VW_PROGRAM_PREFILTER,
    VW_PROGRAM_MASK,
    VW_PROGRAM_LOCATE,
    VW_PROGRAM_SLOPES,
    VW_PROGRAM_TEXTURE,
    VW_PROGRAM_FINISH,
    VW_PROGRAM_PACK,
    VW_PROGRAM_UNPACK,
    VW_PROGRAM_PREMULTIPLY,
    VW_PROGRAM_UNPREMULTIPLY,
    VW_PROGRAM_RANGE,
    VW_PROGRAM_ARGMAX,
    VW_PROGRAM_GRADIENT,
    VW_PROGRAM_BLUR,
    VW_PROGRAM_BELL,
    VW_PROGRAM_SLIDE,
    VW_PROGRAM_MEAN,
    VW_PROGRAM_SHRINK,
    VW_PROGRAM_MODE,
    VW_PROGRAM_COUNT
} vw_program;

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
    int sweeps;                    /* the points are done in several */
    int way, slope_axes, in_world; /* of finishing */
    int texture_axes;
    int stencil, reduce, voxel_type, sum_type, parts; /* of a filter */
    int reads_sums, constant_counts;
    int sums_are_small; /* a real can tell their mean from the nearest half */
    int means_bytes;    /* they are of a few bytes, whose type the nearest mean has too */
    int channels;       /* the components that a thread makes at once, or 0 */
    int source_quads, target_quads; /* four of those are one aligned vector */
    int threads[3];                 /* in a group */
    int registers;                  /* the most that a thread should take, so that more fit; or 0 */
    int run, run_axis, run_rows;    /* the voxels that a thread makes */
    int row_order, run_order;       /* of the prefilter along x and along the run */
    int points_type, point_axes, shifts;
    int locates;      /* the vw_coordinates of points that are not indices yet */
    int long_indices; /* indices and offsets need 64 bits */
    int usual_bits;   /* positions have VW_SINGLE_BITS fraction bits */
    int components;   /* a thread makes several, or several frames */
    int unit_stride;  /* the source's rows have no gaps */
    int aligned_rows; /* and are reals that can be loaded four at a time */
    int has_border;   /* an axis has VW_CONSTANT */
    int repeats;      /* an axis has VW_DOMAIN_REPEATED */
    int finite;       /* so is every value of the source */

    int first_plane_only; /* every voxel is made from the source's plane 0 alone */
} vw_variant;

/* Writes the macros that go before the kernel. */
void vw_variant_define(const vw_variant *v, FILE *text);

/* The variant's whole text, valid as CUDA and as OpenCL C, to release with free. NULL without
 * memory. */
char *vw_variant_source(const vw_variant *variant);

#endif
