/* Every interpolator gives ITK's result, or is refused by name. */
#include "support.h"

#include <itkBSplineResampleImageFunction.h>
#include <itkConstantBoundaryCondition.h>
#include <itkLabelImageGaussianInterpolateImageFunction.h>
#include <itkNearestNeighborExtrapolateImageFunction.h>
#include <itkNearestNeighborInterpolateImageFunction.h>
#include <itkPeriodicBoundaryCondition.h>
#include <itkWindowedSincInterpolateImageFunction.h>

#if __has_include(<itkLabelImageGenericInterpolateImageFunction.h>)
#include <itkLabelImageGenericInterpolateImageFunction.h>
#else
#include "generic_label.h"
#endif

namespace
{

using Filter = Pair<Volume>::Theirs;

template <unsigned Radius, typename Window,
          typename Boundary = itk::ZeroFluxNeumannBoundaryCondition<Volume>>
using Sinc = itk::WindowedSincInterpolateImageFunction<Volume, Radius, Window, Boundary>;

void compare_interpolator(const Volume::Pointer &input, Filter::InterpolatorType *interpolator,
                          double allowed)
{
    const std::string name = voxwarp::detail::ClassName::of(*interpolator).text();
    Pair<Volume> pair(input);
    pair.set(&Filter::SetInterpolator, interpolator);
    pair.set(&Filter::SetDefaultPixelValue, 7.5);
    pair.compare(name, allowed);
    pair.set(&Filter::SetExtrapolator,
             itk::NearestNeighborExtrapolateImageFunction<Volume, double>::New());
    pair.compare(name + " with the extrapolator", allowed);
}

void test_splines(const Volume::Pointer &input)
{
    for (unsigned order = 0; order <= 5; order++) {
        /* On axes this short, ITK does not cut its prefilter's first sum off at 1e-10. */
        const auto spline = itk::BSplineInterpolateImageFunction<Volume>::New();
        spline->SetSplineOrder(order);
        compare_interpolator(order < 4 ? input : noise<Volume>(4, 5), spline, in_double);
        const auto unfiltered = itk::BSplineResampleImageFunction<Volume, double>::New();
        unfiltered->SetSplineOrder(order);
        compare_interpolator(input, unfiltered, in_double);
    }
    const auto in_floats = itk::BSplineInterpolateImageFunction<Volume, double, float>::New();
    in_floats->SetSplineOrder(2);
    compare_interpolator(input, in_floats, in_single);

    Pair<Volume> pair(input);
    const auto untouched = itk::BSplineInterpolateImageFunction<Volume>::New();
    pair.ours->SetInterpolator(untouched);
    pair.ours->Update();
    check(!untouched->GetInputImage(), "ITK computes no coefficients");
}

void test_sincs(const Volume::Pointer &input)
{
    using namespace itk::Function;
    using Zero = itk::ConstantBoundaryCondition<Volume>;
    compare_interpolator(input, Sinc<3, LanczosWindowFunction<3>, Zero>::New(), in_double);
    compare_interpolator(input, Sinc<2, HammingWindowFunction<2>>::New(), in_double);
    compare_interpolator(input, Sinc<1, CosineWindowFunction<1>>::New(), in_double);
    compare_interpolator(input, Sinc<2, WelchWindowFunction<2>>::New(), in_double);
    compare_interpolator(input, Sinc<4, BlackmanWindowFunction<4>>::New(), in_double);
}

/* In the half voxel before the first centre ITK reads beyond its buffer, so the grid avoids that.
 */
void test_periodic_sinc(const Volume::Pointer &input)
{
    using Periodic =
        Sinc<3, itk::Function::HammingWindowFunction<3>, itk::PeriodicBoundaryCondition<Volume>>;
    Volume::PointType origin;
    itk::ContinuousIndex<double, 3> shift;
    shift.Fill(0.3);
    input->TransformContinuousIndexToPhysicalPoint(shift, origin);
    Pair<Volume> pair(input);
    pair.set(&Filter::SetTransform, itk::IdentityTransform<double, 3>::New());
    pair.set(&Filter::SetInterpolator, Periodic::New());
    pair.set(&Filter::SetOutputParametersFromImage, input);
    pair.ours->SetOutputOrigin(origin);
    pair.theirs->SetOutputOrigin(origin);
    pair.compare("a periodic sinc", in_double);
}

/* ITK's Gaussians are right only on an image that starts at index 0, and its erf to about 1e-8. */
void test_gaussians_and_labels()
{
    double sigma[] = {0.9, 1.4, 0.7};
    const auto gaussian = itk::GaussianInterpolateImageFunction<Volume>::New();
    gaussian->SetParameters(sigma, 2.5);
    compare_interpolator(noise<Volume>(9, 0), gaussian, in_single);

    /* Weights within 2^-17 are a tie to voxwarp alone. These labels come to none. */
    const auto labels = noise<Volume>(9, 0, 3);
    for (size_t i = 0; i < count_values(*labels); i++)
        values_of(*labels)[i] = 10 * std::floor(values_of(*labels)[i]);
    const auto vote = itk::LabelImageGaussianInterpolateImageFunction<Volume>::New();
    vote->SetParameters(sigma, 1.5);
    compare_interpolator(labels, vote, 0);
    using Generic =
        itk::LabelImageGenericInterpolateImageFunction<Volume, itk::LinearInterpolateImageFunction>;
    compare_interpolator(labels, Generic::New(), 0);
}

struct OwnLinear : itk::LinearInterpolateImageFunction<Volume> {
    using Pointer = itk::SmartPointer<OwnLinear>;
    itkFactorylessNewMacro(OwnLinear);
};

struct OwnExtrapolator : itk::NearestNeighborExtrapolateImageFunction<Volume, double> {
    using Pointer = itk::SmartPointer<OwnExtrapolator>;
    itkFactorylessNewMacro(OwnExtrapolator);
};

void test_refusals(const Volume::Pointer &input)
{
    const auto filter = Pair<Volume>(input).ours;
    filter->SetExtrapolator(OwnExtrapolator::New());
    check_refused(*filter, "OwnExtrapolator");
    filter->SetExtrapolator(nullptr);
    filter->SetInterpolator(OwnLinear::New());
    check_refused(*filter, "OwnLinear");
    filter->SetInterpolator(Sinc<2, itk::Function::WelchWindowFunction<3>>::New());
    check_refused(*filter, "another radius");
    filter->SetInterpolator(Sinc<2, std::negate<double>>::New());
    check_refused(*filter, "not one of ITK's five");
    filter->SetInterpolator(
        itk::BSplineInterpolateImageFunction<Volume, double, long double>::New());
    check_refused(*filter, "neither float nor double");
    const auto flat = itk::GaussianInterpolateImageFunction<Volume>::New();
    flat->SetAlpha(0);
    filter->SetInterpolator(flat);
    check_refused(*filter, "must be positive");
    filter->SetInterpolator(nullptr);
    check_refused(*filter, "not set");
}

} // namespace

void test_interpolators()
{
    const auto input = noise<Volume>(9, 5);
    compare_interpolator(input, itk::NearestNeighborInterpolateImageFunction<Volume>::New(), 0);
    compare_interpolator(input, itk::LinearInterpolateImageFunction<Volume>::New(), in_double);
    test_splines(input);
    test_sincs(input);
    test_periodic_sinc(input);
    test_gaussians_and_labels();
    test_refusals(input);
}
