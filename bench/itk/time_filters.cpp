/* Times ITK's filter, voxwarp's filter and vw_resample, from host image to new host image.
 *
 * Usage: time_filters EDGE SECONDS DEVICE
 * Prints a line of JSON for each workload, with the median seconds of each. */
#include <voxwarp/ResampleImageFilter.h>

#include <itkVersorTransform.h>

#include <chrono>
#include <iostream>
#include <numeric>
#include <random>

namespace
{

using voxwarp::detail::call;
using voxwarp::detail::view_of;
using Volume = itk::Image<float, 3>;

constexpr float largest_value = 1000;

struct Settings {
    unsigned edge;
    double seconds; /* to spend on each figure */
    std::string device;
};

Volume::Pointer noise(unsigned edge)
{
    static std::mt19937 generator;
    std::uniform_real_distribution<float> uniform(-largest_value, largest_value);
    auto image = Volume::New();
    image->SetRegions(Volume::SizeType::Filled(edge));
    image->Allocate();
    std::generate_n(image->GetBufferPointer(), image->GetPixelContainer()->Size(),
                    [&] { return uniform(generator); });
    return image;
}

/* Of at least three runs. */
template <typename Run> double median_seconds(Run run, double budget)
{
    using Clock = std::chrono::steady_clock;
    std::vector<double> times;
    while (times.size() < 3 || std::accumulate(times.begin(), times.end(), 0.0) < budget) {
        const auto start = Clock::now();
        const auto result = run();
        times.push_back(std::chrono::duration<double>(Clock::now() - start).count());
    }
    std::sort(times.begin(), times.end());
    return times[times.size() / 2];
}

/* The share of the voxels that differ by more than `allowed`. */
double share_differing(const Volume &a, const float *b, double allowed)
{
    const size_t count = a.GetPixelContainer()->Size();
    size_t differing = 0;
    for (size_t i = 0; i < count; i++)
        differing += !(std::abs(a.GetBufferPointer()[i] - b[i]) <= allowed);
    return static_cast<double>(differing) / count;
}

template <typename Real>
void race(const std::string &title, const itk::Transform<Real, 3, 3> &transform, vw_interp interp,
          const Settings &settings)
{
    const auto input = noise(settings.edge);
    const auto update = [&](const auto &filter) {
        filter->SetInput(input);
        filter->SetOutputParametersFromImage(input);
        filter->SetTransform(&transform);
        if (interp == VW_CUBIC)
            filter->SetInterpolator(itk::BSplineInterpolateImageFunction<Volume>::New());
        filter->Update();
        return Volume::Pointer(filter->GetOutput());
    };
    const auto theirs = [&] {
        return update(itk::ResampleImageFilter<Volume, Volume, double, Real>::New());
    };
    const auto ours = [&] {
        const auto filter = voxwarp::ResampleImageFilter<Volume, Volume, double, Real>::New();
        filter->SetDevice(settings.device);
        return update(filter);
    };

    voxwarp::detail::Chain<Real, 3> chain;
    if (!chain.append(transform))
        throw std::runtime_error(title + ": voxwarp does not know the transform");
    const auto native = [&] {
        const vw_image from = view_of(*input);
        vw_resample_options options{};
        options.struct_size = sizeof options;
        options.transform = chain.get();
        options.interp[0] = interp;
        vw_run_options run{};
        run.struct_size = sizeof run;
        run.device = settings.device.c_str();
        vw_image to;
        call(vw_image_alloc, &from.info, &to);
        std::shared_ptr<float> voxels(static_cast<float *>(to.buffer.data),
                                      [to](float * /*data*/) mutable { vw_image_free(&to); });
        call(vw_resample, &from, &to, &options, &run);
        return voxels;
    };

    /* With a float transform, ITK rounds each point to float: that moves it by up to edge * 2^-24
     * on each axis. And a few points are so close to the edge that they may count as outside. */
    const double allowed = 1e-5 * largest_value;
    const double rounding =
        3 * settings.edge * std::numeric_limits<Real>::epsilon() * largest_value;
    const auto result = ours();
    if (share_differing(*result, native().get(), allowed) > 0 ||
        share_differing(*result, theirs()->GetBufferPointer(), allowed + rounding) > 1e-5)
        throw std::runtime_error(title + ": the outputs disagree");

    std::cout << R"({"title": ")" << title << R"(", "native": )"
              << median_seconds(native, settings.seconds) << R"(, "filter": )"
              << median_seconds(ours, settings.seconds) << R"(, "itk": )"
              << median_seconds(theirs, settings.seconds) << '}' << std::endl;
}

/* 20 degrees about the axis (1, 2, 3), through the centre. */
auto rotation(unsigned edge)
{
    const double axis[] = {1, 2, 3};
    itk::Point<double, 3> centre;
    centre.Fill((edge - 1) / 2.0);
    auto transform = itk::VersorTransform<double>::New();
    transform->SetCenter(centre);
    transform->SetRotation(itk::Vector<double, 3>(axis), 20 * itk::Math::pi / 180);
    return transform;
}

/* Waves some 60 voxels long, whose displacements have a standard deviation of 3 voxels. */
auto warp(unsigned edge)
{
    using Transform = itk::DisplacementFieldTransform<float, 3>;
    const auto field = Transform::DisplacementFieldType::New();
    field->SetRegions(Volume::SizeType::Filled(edge));
    field->Allocate();
    for (const auto &index : itk::ImageRegionIndexRange<3>(field->GetBufferedRegion()))
        for (unsigned axis = 0; axis < 3; axis++) {
            const double phase =
                0.031 * index[axis] + 0.083 * index[(axis + 1) % 3] + 0.057 * index[(axis + 2) % 3];
            field->GetPixel(index)[axis] = 3 * itk::Math::sqrt2 * std::sin(phase + axis);
        }
    auto transform = Transform::New();
    transform->SetDisplacementField(field);
    return transform;
}

} // namespace

int main(int argc, char **argv)
{
    try {
        if (argc != 4)
            throw std::runtime_error("usage: time_filters EDGE SECONDS DEVICE");
        const Settings settings = {static_cast<unsigned>(std::stoul(argv[1])), std::stod(argv[2]),
                                   argv[3]};
        race("rotate linear", *rotation(settings.edge), VW_LINEAR, settings);
        race("rotate cubic", *rotation(settings.edge), VW_CUBIC, settings);
        race("warp linear", *warp(settings.edge), VW_LINEAR, settings);
    } catch (const std::exception &error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
