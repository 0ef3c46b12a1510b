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
    VW_PROGRAM_FILTER,
    VW_PROGRAM_UNMASK,
    VW_PROGRAM_LARGEST
} vw_program;

/* A kernel sees each field as a macro: `taps[0]` is VW_TAPS_X, `wide` is VW_WIDE, and so on. */
typedef struct vw_variant {
    int program;
    int source_type, target_type;
    int real_is_double;
    int rounding;
    int taps[3];
    int threads[3];           /* in a group */
    int run, run_axis;        /* the voxels that a thread makes */
    int row_order, run_order; /* of the prefilter along x and along the run */
    int points_type, point_axes;
    int wide;         /* indices and offsets need 64 bits */
    int usual_bits;   /* positions have VW_SINGLE_BITS fraction bits */
    int components;   /* there are several */
    int unit_stride;  /* the source's rows have no gaps */
    int aligned_rows; /* and are reals that can be loaded four at a time */
    int has_border;   /* an axis has VW_CONSTANT */
    int repeats;      /* an axis has VW_DOMAIN_REPEATED */
    int finite;       /* so is every value of the source */
} vw_variant;

/* Writes the macros that go before the kernel. */
void vw_variant_define(const vw_variant *v, FILE *text);

/* The variant's whole text, valid as CUDA and as OpenCL C, to release with free. NULL without
 * memory. */
char *vw_variant_source(const vw_variant *variant);

#endif
