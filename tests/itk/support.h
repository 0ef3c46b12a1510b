/* Random images, and the two filters side by side. */
#ifndef TESTS_ITK_SUPPORT_H
#define TESTS_ITK_SUPPORT_H

#include "checks.h"

#include <voxwarp/ResampleImageFilter.h>

#include <itkAffineTransform.h>

#include <random>

using Volume = itk::Image<double, 3>;

constexpr double largest_value = 100;

template <typename Value> void randomise(Value *values, size_t count, double low, double high)
{
    std::mt19937 generator(count + high); /* so that no test changes the data of the next */
    for (size_t i = 0; i < count; i++)
        values[i] = static_cast<Value>(std::uniform_real_distribution<>(low, high)(generator));
}

template <typename Image> size_t count_values(const Image &image)
{
    return image.GetBufferedRegion().GetNumberOfPixels() * image.GetNumberOfComponentsPerPixel();
}

template <typename Image> auto *values_of(Image &image)
{
    return reinterpret_cast<voxwarp::detail::ComponentOf<Image> *>(image.GetBufferPointer());
}

/* Noise up to `high`, on an oblique grid about the origin that need not start at index 0. */
template <typename Image>
typename Image::Pointer noise(int edge, int start, double high = largest_value, int components = 1)
{
    constexpr unsigned N = Image::ImageDimension;
    auto image = Image::New();
    typename Image::RegionType region;
    typename Image::SpacingType spacing;
    typename Image::DirectionType direction;
    itk::ContinuousIndex<double, N> centre;
    for (unsigned axis = 0; axis < N; axis++) {
        region.SetIndex(axis, axis == 1 ? -start : start);
        region.SetSize(axis, edge + axis);
        spacing[axis] = 0.83 + 0.29 * axis;
        centre[axis] = region.GetIndex(axis) + 0.487 * edge;
        for (unsigned column = 0; column < N; column++)
            direction[axis][column] = axis == column ? 0.98 : 0.11 * axis - 0.13 * column;
    }
    image->SetRegions(region);
    image->SetSpacing(spacing);
    image->SetDirection(direction);
    typename Image::PointType point;
    image->TransformContinuousIndexToPhysicalPoint(centre, point);
    image->SetOrigin(image->GetOrigin() - point.GetVectorFromOrigin());
    image->SetNumberOfComponentsPerPixel(components);
    image->Allocate();
    const bool is_signed = std::is_signed<voxwarp::detail::ComponentOf<Image>>::value;
    randomise(values_of(*image), count_values(*image), is_signed ? -high : 0, high);
    return image;
}

template <typename Real, unsigned N> typename itk::AffineTransform<Real, N>::Pointer oblique()
{
    auto transform = itk::AffineTransform<Real, N>::New();
    auto parameters = transform->GetParameters();
    for (unsigned i = 0; i < parameters.size(); i++)
        parameters[i] += 0.2 * std::sin(1 + 2.3 * i);
    transform->SetParameters(parameters);
    return transform;
}

/* Infinite if they differ in their grids or in where they are NaN. */
template <typename Image> double largest_difference(Image &a, Image &b)
{
    if (a.GetBufferedRegion() != b.GetBufferedRegion() || a.GetOrigin() != b.GetOrigin() ||
        a.GetSpacing() != b.GetSpacing() || a.GetDirection() != b.GetDirection() ||
        count_values(a) != count_values(b) || count_values(a) == 0)
        return INFINITY;
    double largest = 0;
    for (size_t i = 0; i < count_values(a); i++) {
        const double x = values_of(a)[i], y = values_of(b)[i];
        largest = std::isnan(x) != std::isnan(y) ? INFINITY : std::fmax(largest, std::abs(x - y));
    }
    return largest;
}

constexpr double in_single = 1e-5 * largest_value, in_double = 1e-11 * largest_value;

inline void check_within(double difference, double allowed, const std::string &what)
{
    std::ostringstream message;
    message << what << " differs by " << difference << ", more than " << allowed;
    check(difference <= allowed, message.str());
}

/* Both filters, set to resample one image obliquely onto a grid that reaches beyond it. */
template <typename Input, typename Output = Input, typename Real = double> struct Pair {
    using Ours = voxwarp::ResampleImageFilter<Input, Output, double, Real>;
    using Theirs = itk::ResampleImageFilter<Input, Output, double, Real>;
    static constexpr unsigned N = Input::ImageDimension;

    typename Ours::Pointer ours = Ours::New();
    typename Theirs::Pointer theirs = Theirs::New();

    explicit Pair(const typename Input::Pointer &input)
    {
        const auto grid = noise<Input>(input->GetBufferedRegion().GetSize(0) + 3, -4);
        set(&Theirs::SetOutputParametersFromImage, grid);
        set(&Theirs::SetTransform, oblique<Real, N>());
        ours->SetInput(input);
        theirs->SetInput(input);
    }

    template <typename Setter, typename Value> void set(Setter setter, const Value &value)
    {
        (*ours.*setter)(value);
        (*theirs.*setter)(value);
    }

    void compare(const std::string &what, double allowed)
    {
        ours->UpdateLargestPossibleRegion();
        theirs->UpdateLargestPossibleRegion();
        check_within(largest_difference(*ours->GetOutput(), *theirs->GetOutput()), allowed, what);
    }
};

inline void check_refused(itk::ProcessObject &filter, const std::string &words)
{
    std::string message = "nothing";
    try {
        filter.UpdateLargestPossibleRegion();
    } catch (const itk::ExceptionObject &error) {
        message = error.GetDescription();
    }
    check(message.find(words) != std::string::npos, "expected \"" + words + "\", got " + message);
}

#endif
