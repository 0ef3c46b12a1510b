#include "ants/tensors.h"

#include <math.h>
#include <stdbool.h>

const int tensor_component[9] = {0, 1, 3, 1, 2, 4, 3, 4, 5};

typedef struct eigensystem {
    double value[3];
    double vector[3][3]; /* each row is one */
} eigensystem;

static void rotate_pair(double *a, double *b, double cosine, double sine)
{
    const double first = cosine * *a - sine * *b;
    *b = sine * *a + cosine * *b;
    *a = first;
}

/* One step of Jacobi's method, which zeroes the entry in row p and column q. */
static void annihilate(double matrix[3][3], int p, int q, eigensystem *found)
{
    const double cotangent = (matrix[q][q] - matrix[p][p]) / (2 * matrix[p][q]);
    const double tangent =
        copysign(1, cotangent) / (fabs(cotangent) + sqrt(1 + cotangent * cotangent));
    const double cosine = 1 / sqrt(1 + tangent * tangent), sine = tangent * cosine;
    for (int i = 0; i < 3; i++)
        rotate_pair(&matrix[i][p], &matrix[i][q], cosine, sine);
    for (int i = 0; i < 3; i++) {
        rotate_pair(&matrix[p][i], &matrix[q][i], cosine, sine);
        rotate_pair(&found->vector[p][i], &found->vector[q][i], cosine, sine);
    }
    matrix[p][q] = matrix[q][p] = 0;
}

static eigensystem decompose(const double tensor[TENSOR_COMPONENTS])
{
    enum { SWEEPS = 8 }; /* each squares the error, and doubles seldom need more than five */
    eigensystem found = {.vector = {{1}, {0, 1}, {0, 0, 1}}};
    double matrix[3][3];
    for (int i = 0; i < 9; i++)
        matrix[i / 3][i % 3] = tensor[tensor_component[i]];
    for (int step = 0; step < 3 * SWEEPS; step++) {
        const int p = step % 3, q = (step + 1) % 3;
        if (fabs(matrix[p][q]) > 0x1p-60 * (fabs(matrix[p][p]) + fabs(matrix[q][q])))
            annihilate(matrix, p, q, &found);
    }
    for (int i = 0; i < 3; i++)
        found.value[i] = matrix[i][i];
    return found;
}

static void compose(const eigensystem *system, double tensor[TENSOR_COMPONENTS])
{
    for (int i = 0; i < 9; i++) {
        double sum = 0;
        for (int k = 0; k < 3; k++)
            sum += system->value[k] * system->vector[k][i / 3] * system->vector[k][i % 3];
        tensor[tensor_component[i]] = sum;
    }
}

static void make_isotropic(double tensor[TENSOR_COMPONENTS], double eigenvalue)
{
    for (int i = 0; i < 9; i++)
        tensor[tensor_component[i]] = i / 3 == i % 3 ? eigenvalue : 0;
}

static double norm_of(const double tensor[TENSOR_COMPONENTS])
{
    double sum = 0;
    for (int c = 0; c < TENSOR_COMPONENTS; c++)
        sum += tensor[c] * tensor[c];
    return sqrt(sum);
}

/* Noise gives fitted tensors negative eigenvalues, for which ANTs takes the middle one's size. */
static bool take_logarithm(double tensor[TENSOR_COMPONENTS])
{
    if (!isfinite(norm_of(tensor)))
        return false;
    eigensystem system = decompose(tensor);
    double *value = system.value;
    const double middle = fmax(fmin(value[0], value[1]), fmin(fmax(value[0], value[1]), value[2]));
    for (int i = 0; i < 3; i++)
        value[i] = log(value[i] < 0 ? fabs(middle) : value[i]);
    compose(&system, tensor);
    return isfinite(value[0] + value[1] + value[2]);
}

void tensor_logarithm(double tensor[TENSOR_COMPONENTS], double diffusivity)
{
    if (!take_logarithm(tensor))
        make_isotropic(tensor, diffusivity > 0 ? log(diffusivity) : 0);
}

void tensor_exponential(double tensor[TENSOR_COMPONENTS], double diffusivity)
{
    const double ants_zero = 1e-12, norm = norm_of(tensor);
    if (!isfinite(norm) || norm < ants_zero) {
        make_isotropic(tensor, isfinite(norm) ? 0 : fmax(diffusivity, 0));
        return;
    }
    eigensystem system = decompose(tensor);
    for (int i = 0; i < 3; i++)
        system.value[i] = exp(system.value[i]);
    compose(&system, tensor);
}
