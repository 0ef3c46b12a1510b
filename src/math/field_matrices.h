/* What a plan tells the kernels of math/field.h and math/reorient.h. The layout is the same in C,
 * CUDA and OpenCL C. */
#ifndef VW_MATH_FIELD_MATRICES_H
#define VW_MATH_FIELD_MATRICES_H

#define VW_MAX_FIELD_TAPS 4

/* What kind of field it is. A GPU's kernel is compiled for one form. */
typedef struct vw_field_form {
    int axes;
    int spline_order; /* 0 for a displacement field, which is linear here even if it is nearest */
    int stacked, outside; /* as in vw_field_options */
    int has_landmarks,
        spline_kernel; /* the voxels are landmarks: each has its index and its weight */
    int inverted;
    int on_nodes;    /* each voxel of the output lies on a node of a linear field */
    int has_earlier; /* there is a warp before it in the chain */
} vw_field_form;

/* The matrices of one warp's derivative and inverse. A derivative is by the output's world point.
 */
typedef struct vw_field_matrices {
    float index_from_world[3][3]; /* the position's derivative, but for earlier displacements */
    float from_previous[3][3];    /* see vw_warp */
    /* At the position y, an inverted field takes its vector f(u) from u = y + index_from_vector
     * f(u), which is within `reach` voxels of y. */
    float index_from_vector[3][3];
    float reach[3];
    float guess[3][3], guess_offset[3]; /* u - y is about guess y + guess_offset */
} vw_field_matrices;

/* How a reorientation works. A GPU's kernel is compiled for one form. */
typedef struct vw_reorient_form {
    int rank; /* 0 if nothing turns */
    int rule;
    int is_uniform;   /* `output_from_world` alone turns each voxel */
    int component[9]; /* row by row, in three dimensions; -1 where there is none */
} vw_reorient_form;

typedef struct vw_reorient_matrices {
    float jacobian[3][3]; /* the chain's, but for its displacements */
    float world_from_input[3][3], output_from_world[3][3];
} vw_reorient_matrices;

#endif
