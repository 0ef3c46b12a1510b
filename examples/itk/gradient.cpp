/* Has the C library write a gradient straight into an itk::VectorImage, and compares its magnitude
 * with ITK's. Usage: gradient [DEVICE] */
#include <voxwarp/voxwarp.h>

#include <itkIndexRange.h>
#include <itkSobelEdgeDetectionImageFilter.h>
#include <itkVectorImage.h>

#include <iostream>

using Image = itk::Image<float, 3>;
using Vectors = itk::VectorImage<float, 3>;

/* ITK keeps a voxel's components together, and then goes along x, y and z. */
static vw_image view_of(const itk::ImageBase<3> &image, float *values)
{
    vw_image view{};
    view.info.type = VW_FLOAT32;
    view.info.components = image.GetNumberOfComponentsPerPixel();
    view.info.grid.ndim = 3;
    view.buffer.data = values;
    view.buffer.stride[VW_COMPONENT] = sizeof *values;
    int64_t stride = view.info.components * view.buffer.stride[VW_COMPONENT];
    for (unsigned a = 0; a < 3; a++) {
        view.info.grid.size[a] = static_cast<int64_t>(image.GetBufferedRegion().GetSize(a));
        view.info.grid.spacing[a] = image.GetSpacing()[a];
        view.info.grid.origin[a] = image.GetOrigin()[a];
        for (unsigned row = 0; row < 3; row++)
            view.info.grid.direction[row][a] = image.GetDirection()(row, a);
        view.buffer.stride[a] = stride;
        stride *= view.info.grid.size[a];
    }
    return view;
}

static Vectors::Pointer sobel(Image &image, const char *device)
{
    auto vectors = Vectors::New();
    vectors->CopyInformation(&image);
    vectors->SetRegions(image.GetBufferedRegion());
    vectors->SetVectorLength(3);
    vectors->Allocate();

    const vw_image input = view_of(image, image.GetBufferPointer());
    const vw_image output = view_of(*vectors, vectors->GetBufferPointer());
    vw_filter_options options{};
    options.struct_size = sizeof options;
    options.kind = VW_FILTER_GRADIENT;
    vw_run_options run{};
    run.struct_size = sizeof run;
    run.device = device;
    vw_error err;
    if (vw_filter(&input, &output, &options, &run, &err) != VW_OK)
        throw std::runtime_error(err.message);
    return vectors;
}

/* It rises by 1, 2 and 3 along x, y and z, and has a ripple. */
static Image::Pointer make_slope()
{
    auto image = Image::New();
    image->SetRegions(Image::SizeType{{40, 30, 20}});
    image->Allocate();
    for (const auto &at : itk::ImageRegionIndexRange<3>(image->GetBufferedRegion()))
        image->SetPixel(at, static_cast<float>(at[0] + 2 * at[1] + 3 * at[2] + at[0] * at[1] % 2));
    return image;
}

int main(int argc, char **argv)
{
    try {
        const auto image = make_slope();
        const auto vectors = sobel(*image, argc > 1 ? argv[1] : nullptr);

        const auto edges = itk::SobelEdgeDetectionImageFilter<Image, Image>::New();
        edges->SetInput(image);
        edges->Update();
        double worst = 0;
        for (const auto &at : itk::ImageRegionIndexRange<3>(image->GetBufferedRegion())) {
            const double magnitude = vectors->GetPixel(at).GetNorm();
            worst = std::max(std::abs(magnitude - edges->GetOutput()->GetPixel(at)), worst);
        }
        std::cout << "in the middle: " << vectors->GetPixel({{20, 15, 10}}) << '\n'
                  << "magnitudes differ from ITK's by at most " << worst << '\n';
        return worst < 1e-3 ? 0 : 1;
    } catch (const std::exception &error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
