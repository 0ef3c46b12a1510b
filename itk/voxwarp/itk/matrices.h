/* The matrices of ITK's linear transforms. */
#ifndef VOXWARP_ITK_MATRICES_H
#define VOXWARP_ITK_MATRICES_H

#include <voxwarp/voxwarp.h>

#include <itkTransform.h>

#include <cmath>
#include <limits>

namespace voxwarp
{
namespace detail
{

/* p -> M p + t, as the rows of [M | t] that the C API takes. */
template <unsigned N> struct Affine {
    double rows[N][N + 1];
};

/* The right one acts first. */
template <unsigned N> Affine<N> operator*(const Affine<N> &left, const Affine<N> &right)
{
    Affine<N> both{};
    for (unsigned row = 0; row < N; row++) {
        for (unsigned column = 0; column <= N; column++)
            for (unsigned k = 0; k < N; k++)
                both.rows[row][column] += left.rows[row][k] * right.rows[k][column];
        both.rows[row][N] += left.rows[row][N];
    }
    return both;
}

template <unsigned N> Affine<N> world_from_index(const vw_grid &grid)
{
    Affine<N> affine;
    for (unsigned row = 0; row < N; row++) {
        for (unsigned column = 0; column < N; column++)
            affine.rows[row][column] = grid.direction[row][column] * grid.spacing[column];
        affine.rows[row][N] = grid.origin[row];
    }
    return affine;
}

/* To indices that count from the first voxel of the largest possible region. */
template <unsigned N> Affine<N> index_from_world(const itk::ImageBase<N> &image)
{
    Affine<N> affine;
    for (unsigned row = 0; row < N; row++) {
        affine.rows[row][N] = -static_cast<double>(image.GetLargestPossibleRegion().GetIndex(row));
        for (unsigned column = 0; column < N; column++) {
            affine.rows[row][column] =
                image.GetInverseDirection()[row][column] / image.GetSpacing()[row];
            affine.rows[row][N] -= affine.rows[row][column] * image.GetOrigin()[column];
        }
    }
    return affine;
}

/* Whether the two map some scattered points alike, as far as `Real` can tell. */
template <typename Real, unsigned N>
bool agree(const itk::Transform<Real, N, N> &transform, const Affine<N> &affine)
{
    const Real points[][3] = {
        {0.375, -1.25, 2.125}, {-13, 29, 7}, {83, 47, -61}, {-419, -307, 571}};
    for (const Real *point : points) {
        const auto mapped = transform.TransformPoint(itk::Point<Real, N>(point));
        for (unsigned row = 0; row < N; row++) {
            double sum = affine.rows[row][N], magnitude = 1 + std::abs(sum);
            for (unsigned column = 0; column < N; column++) {
                sum += affine.rows[row][column] * point[column];
                magnitude += std::abs(affine.rows[row][column] * point[column]);
            }
            const double slack = 1024 * std::numeric_limits<Real>::epsilon() * magnitude;
            if (!(std::abs(mapped[row] - sum) <= slack))
                return false;
        }
    }
    return true;
}

/* Gives the matrix of a transform of any class, or returns false if it is not linear. A subclass
 * inherits the claim to be linear even if it bends TransformPoint, so the claim is checked. */
template <typename Real, unsigned N>
bool read_matrix(const itk::Transform<Real, N, N> &transform, Affine<N> &affine)
{
    if (transform.GetTransformCategory() !=
        itk::Transform<Real, N, N>::TransformCategoryEnum::Linear)
        return false;
    /* This far out the translation is lost in rounding, which leaves M's columns to the last bit.
     */
    const Real far_out = std::ldexp(Real(1), 80);
    itk::Point<Real, N> point;
    point.Fill(0);
    const auto shift = transform.TransformPoint(point);
    for (unsigned column = 0; column < N; column++) {
        point[column] = far_out;
        const auto mapped = transform.TransformPoint(point);
        point[column] = 0;
        for (unsigned row = 0; row < N; row++)
            affine.rows[row][column] = (mapped[row] - shift[row]) / far_out;
        affine.rows[column][N] = shift[column];
    }
    return agree(transform, affine);
}

} // namespace detail
} // namespace voxwarp

#endif
