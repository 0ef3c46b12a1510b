/* Kinds of pixel, dimensions and precisions. */
#include "support.h"

#include <itkNearestNeighborInterpolateImageFunction.h>
#include <itkRGBAPixel.h>

namespace
{

using voxwarp::detail::is_packed;
using voxwarp::detail::type_of;

static_assert(type_of<signed char>() == VW_INT8 && type_of<unsigned short>() == VW_UINT16 &&
                  type_of<int>() == VW_INT32 && type_of<unsigned long long>() == VW_UINT64,
              "types go by size and sign");
static_assert(is_packed<itk::Image<itk::CovariantVector<float, 3>, 3>>() &&
                  !is_packed<itk::Image<itk::VariableLengthVector<float>, 2>>(),
              "pixels that hold a pointer are refused");

/* ITK saturates and then truncates. A value close to a whole number may go either way. */
void test_cast()
{
    using Input = itk::Image<float, 2>;
    using Output = itk::Image<unsigned char, 2>;
    Pair<Input, Output, float> pair(noise<Input>(20, 3, 400));
    pair.ours->SetPrecision(VW_DOUBLE);
    pair.set(&decltype(pair)::Theirs::SetTransform, itk::IdentityTransform<float, 2>::New());
    pair.set(&decltype(pair)::Theirs::SetDefaultPixelValue, 255);
    pair.compare("float to uint8", 0);
    check(std::string(pair.ours->GetReport().path).find("double") != std::string::npos,
          "SetPrecision is obeyed");
}

/* ITK rounds each point to float, so the pixels are few and the coordinates small. */
void test_float_transforms()
{
    using Image = itk::Image<float, 2>;
    using Field = itk::DisplacementFieldTransform<float, 2>;
    Pair<Image, Image, float> pair(noise<Image>(8, 3));
    pair.set(&decltype(pair)::Theirs::SetDefaultPixelValue, NAN);
    pair.compare("a float matrix", in_single);
    const auto field = Field::New();
    field->SetDisplacementField(noise<Field::DisplacementFieldType>(7, 0, 1));
    pair.set(&decltype(pair)::Theirs::SetTransform, field);
    pair.compare("a float field", in_single);
    check(!pair.ours->GetTransformWasEvaluated(), "voxwarp applies a float field");
}

void test_colours()
{
    using Image = itk::Image<itk::RGBAPixel<unsigned char>, 2>;
    Pair<Image> pair(noise<Image>(20, 3, 255));
    const unsigned char opaque_grey[] = {9, 9, 9, 255};
    pair.set(&Pair<Image>::Theirs::SetDefaultPixelValue, Image::PixelType(opaque_grey));
    pair.compare("RGBA", 1);
}

void test_vector_images()
{
    using Input = itk::Image<itk::Vector<short, 3>, 2>;
    using Output = itk::VectorImage<float, 2>;
    Pair<Input, Output> pair(noise<Input>(20, 3));
    pair.compare("vectors to a vector image", in_single);

    Pair<Output> five(noise<Output>(20, 3, largest_value, 5));
    five.compare("a vector image", in_single);
    float fills[] = {1, 2, 2, NAN, NAN};
    five.set(&Pair<Output>::Theirs::SetDefaultPixelValue, Output::PixelType(fills, 5));
    five.compare("a default value for each component", in_single);
    five.ours->SetDefaultPixelValue(Output::PixelType(fills, 2));
    check_refused(*five.ours, "5 components");
}

void test_one_dimension()
{
    using Signal = itk::Image<double, 1>;
    Pair<Signal> pair(noise<Signal>(13, 3));
    pair.set(&Pair<Signal>::Theirs::SetInterpolator,
             itk::BSplineInterpolateImageFunction<Signal>::New());
    pair.compare("a signal", in_double);
}

/* ITK would pass these through a double. */
void test_wide_labels()
{
    using Labels = itk::Image<uint64_t, 1>;
    const auto labels = noise<Labels>(5, 0);
    labels->FillBuffer(UINT64_MAX - 2);
    const auto filter = Pair<Labels>::Ours::New();
    filter->SetInput(labels);
    filter->SetOutputParametersFromImage(labels);
    filter->SetInterpolator(itk::NearestNeighborInterpolateImageFunction<Labels>::New());
    filter->Update();
    check(values_of(*filter->GetOutput())[2] == UINT64_MAX - 2, "64-bit labels survive");
    filter->SetDefaultPixelValue(UINT64_MAX);
    check_refused(*filter, "18446744073709551615");
}

} // namespace

void test_pixels()
{
    test_cast();
    test_float_transforms();
    test_colours();
    test_vector_images();
    test_one_dimension();
    test_wide_labels();
}
