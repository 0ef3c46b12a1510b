/* ANTs interpolates the matrix logarithms of tensors. These are 3 x 3, and six doubles in NIfTI's
 * order: xx xy yy xz yz zz. */
#ifndef CLI_ANTS_TENSORS_H
#define CLI_ANTS_TENSORS_H

enum { TENSOR_COMPONENTS = 6 };

/* The component that holds each entry, row by row. */
extern const int tensor_component[9];

/* A tensor that is zero, singular or not finite is background. If `diffusivity` is positive, that
 * is the isotropic tensor with those eigenvalues. Otherwise it is zero, also as a logarithm. */
void tensor_logarithm(double tensor[TENSOR_COMPONENTS], double diffusivity);
void tensor_exponential(double tensor[TENSOR_COMPONENTS], double diffusivity);

#endif
