/* ITK's non-linear transforms as a vw_transform. */
#ifndef VOXWARP_ITK_CHAIN_H
#define VOXWARP_ITK_CHAIN_H

#include "class_name.h"
#include "errors.h"
#include "images.h"
#include "matrices.h"

#include <itkBSplineDeformableTransform.h>
#include <itkCompositeTransform.h>
#include <itkDisplacementFieldTransform.h>
#include <itkIndexRange.h>
#include <itkProcessObject.h>
#include <itkTotalProgressReporter.h>

#include <memory>

namespace voxwarp
{
namespace detail
{

/* ITK's subclasses differ in how they make their field, not in how they apply it. */
inline bool is_displacement_field(const ClassName &name)
{
    for (const std::string kind :
         {"DisplacementField", "GaussianSmoothingOnUpdateDisplacementField",
          "BSplineSmoothingOnUpdateDisplacementField", "ConstantVelocityField",
          "GaussianExponentialDiffeomorphic", "BSplineExponentialDiffeomorphic", "VelocityField",
          "TimeVaryingVelocityField", "TimeVaryingBSplineVelocityField",
          "GaussianSmoothingOnUpdateTimeVaryingVelocityField"})
        if (name.is("itk::" + kind + "Transform"))
            return true;
    return false;
}

/* It refers to the buffers of the transforms that it was given, which must outlive it. */
template <typename Real, unsigned N> class Chain
{
  public:
    using Transform = itk::Transform<Real, N, N>;

    Chain()
    {
        vw_transform *identity = nullptr;
        call(vw_transform_create, static_cast<int>(N), &identity);
        chain_.reset(identity);
    }

    const vw_transform *get() const
    {
        return chain_.get();
    }

    /* False if voxwarp cannot apply the transform itself. The chain is then of no use. */
    bool append(const Transform &transform)
    {
        Affine<N> matrix;
        if (read_matrix(transform, matrix))
            return vw_transform_append_matrix(chain_.get(), matrix.rows[0], nullptr) == VW_OK;
        const ClassName name = ClassName::of(transform);
        if (name.is("itk::CompositeTransform"))
            return append_members(static_cast<const Composite &>(transform));
        if (is_displacement_field(name))
            return append_displacements(static_cast<const Displacements &>(transform));
        const bool has_bulk = name.is("itk::BSplineDeformableTransform");
        if (!has_bulk && !name.is("itk::BSplineTransform"))
            return false;
        switch (name.argument(2).number()) {
        case 1: return append_spline<1>(transform, has_bulk);
        case 2: return append_spline<2>(transform, has_bulk);
        case 3: return append_spline<3>(transform, has_bulk);
        default: return false;
        }
    }

    /* Has ITK map each voxel of the buffered region of `output`, on the filter's threads, and
     * appends the displacements. That advances the filter's progress by `progress_share`. */
    void append_evaluated(const Transform &transform, const itk::ImageBase<N> &output,
                          itk::ProcessObject &filter, float progress_share)
    {
        const itk::ImageRegion<N> region = output.GetBufferedRegion();
        vw_image_info info{};
        info.grid = grid_of(output, region);
        info.type = VW_FLOAT64;
        info.components = N;
        evaluated_.reset(new vw_image{});
        call(vw_image_alloc, &info, evaluated_.get());
        auto *const field = static_cast<double *>(evaluated_->buffer.data);

        const auto evaluate = [&](const itk::ImageRegion<N> &piece) {
            itk::TotalProgressReporter progress(&filter, region.GetNumberOfPixels(), 100,
                                                progress_share);
            for (const itk::Index<N> &index : itk::ImageRegionIndexRange<N>(piece)) {
                itk::Point<double, N> point;
                output.TransformIndexToPhysicalPoint(index, point);
                const auto mapped = transform.TransformPoint(point);
                double *const displacement = field + N * output.ComputeOffset(index);
                for (unsigned axis = 0; axis < N; axis++)
                    displacement[axis] = mapped[axis] - point[axis];
                progress.CompletedPixel();
            }
        };
        itk::MultiThreaderBase &threads = *filter.GetMultiThreader();
        threads.SetNumberOfWorkUnits(filter.GetNumberOfWorkUnits());
        threads.ParallelizeImageRegion<N>(region, evaluate, nullptr);

        const vw_field_options options = field_options(VW_NEAREST);
        call(vw_transform_append_field, chain_.get(), evaluated_.get(), &options);
    }

  private:
    using Composite = itk::CompositeTransform<Real, N>;
    using Displacements = itk::DisplacementFieldTransform<Real, N>;

    struct Free {
        void operator()(vw_transform *transform) const
        {
            vw_transform_free(transform);
        }

        void operator()(vw_image *image) const
        {
            vw_image_free(image);
            delete image;
        }
    };

    static vw_field_options field_options(vw_interp interp)
    {
        vw_field_options options{};
        options.struct_size = sizeof options;
        options.interp = interp;
        return options;
    }

    bool append_field(const vw_image &field, const vw_field_options &options)
    {
        return vw_transform_append_field(chain_.get(), &field, &options, nullptr) == VW_OK;
    }

    /* The member that was added last acts first. */
    bool append_members(const Composite &composite)
    {
        for (auto member = composite.GetNumberOfTransforms(); member-- > 0;)
            if (!append(*composite.GetNthTransformConstPointer(member)))
                return false;
        return true;
    }

    bool append_displacements(const Displacements &transform)
    {
        const auto *field = transform.GetDisplacementField();
        const auto *interpolator = transform.GetInterpolator();
        if (!field || !interpolator || interpolator->GetInputImage() != field)
            return false;
        const ClassName name = ClassName::of(*interpolator);
        if (name.is("itk::VectorLinearInterpolateImageFunction"))
            return append_field(view_of(*field), field_options(VW_LINEAR));
        if (name.is("itk::VectorNearestNeighborInterpolateImageFunction"))
            return append_field(view_of(*field), field_options(VW_NEAREST));
        return false;
    }

    template <unsigned Order> bool append_spline(const Transform &transform, bool has_bulk)
    {
        using Spline = itk::BSplineBaseTransform<Real, N, Order>;
        using SplineWithBulk = itk::BSplineDeformableTransform<Real, N, Order>;

        /* There is an image for each axis. They lie end to end, in the transform's parameters. */
        const auto planes = static_cast<const Spline &>(transform).GetCoefficientImages();
        const Real *const first = planes[0]->GetBufferPointer();
        const size_t count = planes[0]->GetBufferedRegion().GetNumberOfPixels();
        for (unsigned axis = 0; axis < N; axis++)
            if (!first || planes[axis]->GetBufferPointer() != first + axis * count)
                return false;
        vw_image points = view_of(*planes[0]);
        points.info.components = N;
        points.buffer.stride[VW_COMPONENT] = count * sizeof(Real);

        vw_field_options options = field_options(static_cast<vw_interp>(VW_BSPLINE0 + Order));
        const Transform *const bulk =
            has_bulk ? static_cast<const SplineWithBulk &>(transform).GetBulkTransform() : nullptr;
        Affine<N> matrix;
        if (bulk && !read_matrix(*bulk, matrix))
            return false;
        options.bulk = bulk ? matrix.rows[0] : nullptr;
        options.half_open = has_bulk;
        return append_field(points, options);
    }

    std::unique_ptr<vw_image, Free> evaluated_;
    std::unique_ptr<vw_transform, Free> chain_;
};

} // namespace detail
} // namespace voxwarp

#endif
