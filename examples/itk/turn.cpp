/* Turns a bar by 30 degrees in an ITK pipeline. Usage: turn [DEVICE] */
#include <voxwarp/ResampleImageFilter.h>

#include <itkEuler2DTransform.h>

#include <iostream>

using Image = itk::Image<float, 2>;
using Resampler = voxwarp::ResampleImageFilter<Image, Image>; /* was itk::ResampleImageFilter */

static Image::Pointer make_bar()
{
    const double spacing[] = {1, 2}, origin[] = {-23.5, -15};
    auto image = Image::New();
    image->SetRegions(Image::SizeType{{48, 16}});
    image->SetSpacing(spacing);
    image->SetOrigin(origin);
    image->Allocate(true);
    const Image::RegionType bar({{6, 6}}, {{36, 4}});
    for (const auto &index : itk::ImageRegionIndexRange<2>(bar))
        image->SetPixel(index, 1);
    return image;
}

static void print(const Image &image)
{
    const Image::RegionType &region = image.GetBufferedRegion();
    for (const auto &index : itk::ImageRegionIndexRange<2>(region)) {
        std::cout << (image.GetPixel(index) > 0.5 ? '#' : '.');
        if (index[0] == region.GetUpperIndex()[0])
            std::cout << '\n';
    }
}

int main(int argc, char **argv)
{
    try {
        const auto bar = make_bar();
        const auto turn = itk::Euler2DTransform<double>::New();
        turn->SetAngleInDegrees(30);

        const auto resampler = Resampler::New();
        resampler->SetInput(bar);
        resampler->SetTransform(turn);
        resampler->SetOutputParametersFromImage(bar);
        if (argc > 1)
            resampler->SetDevice(argv[1]);
        resampler->Update();

        print(*resampler->GetOutput());
        std::cout << resampler->GetReport().device << ": " << resampler->GetReport().path << '\n';
    } catch (const std::exception &error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
