/* The filter as a member of a pipeline: regions, events and settings. */
#include "support.h"

#include <itkNearestNeighborExtrapolateImageFunction.h>
#include <itkStreamingImageFilter.h>

#include <mutex>
#include <set>

namespace
{

using Resampler = Pair<Volume>::Ours;

/* Makes exactly the region that it is asked for. */
struct Upstream : itk::ImageToImageFilter<Volume, Volume> {
    using Pointer = itk::SmartPointer<Upstream>;
    itkFactorylessNewMacro(Upstream);

    void GenerateData() override
    {
        AllocateOutputs();
        const auto region = GetOutput()->GetRequestedRegion();
        itk::ImageAlgorithm::Copy(GetInput(), GetOutput(), region, region);
        most_pixels = std::max<size_t>(most_pixels, region.GetNumberOfPixels());
    }

    size_t most_pixels = 0;
};

/* Unknown to voxwarp. It notes the threads that call it. */
struct Wave : itk::IdentityTransform<double, 3> {
    using Pointer = itk::SmartPointer<Wave>;
    itkFactorylessNewMacro(Wave);

    TransformCategoryEnum GetTransformCategory() const override
    {
        return TransformCategoryEnum::UnknownTransformCategory;
    }

    OutputPointType TransformPoint(const InputPointType &point) const override
    {
        const std::lock_guard<std::mutex> lock(mutex);
        threads.insert(std::this_thread::get_id());
        calls++;
        return point + OutputVectorType(std::sin(point[0]));
    }

    mutable std::mutex mutex;
    mutable std::set<std::thread::id> threads;
    mutable size_t calls = 0;
};

/* Returns the largest share of the input that one piece asked for. */
double compare_streamed(const std::string &what, Pair<Volume> &pair)
{
    const Volume *input = pair.theirs->GetInput();
    const auto upstream = Upstream::New();
    upstream->SetInput(input);
    pair.ours->SetInput(upstream->GetOutput());
    const auto pieces = itk::StreamingImageFilter<Volume, Volume>::New();
    pieces->SetInput(pair.ours->GetOutput());
    pieces->SetNumberOfStreamDivisions(8);
    pieces->Update();
    pair.theirs->Update();
    check_within(largest_difference(*pieces->GetOutput(), *pair.theirs->GetOutput()), in_double,
                 what);
    return static_cast<double>(upstream->most_pixels) / count_values(*input);
}

void test_streaming()
{
    Pair<Volume> pair(noise<Volume>(24, 5));
    check(compare_streamed("streamed linear", pair) < 0.7, "a piece asks for part of the input");

    const auto far_away = itk::AffineTransform<double, 3>::New();
    far_away->Translate(itk::Vector<double, 3>(1000));
    pair.set(&Resampler::SetTransform, far_away);
    pair.set(&Resampler::SetDefaultPixelValue, 3);
    check(compare_streamed("streamed fill", pair) < 0.01, "fill asks for next to nothing");
    pair.set(&Resampler::SetExtrapolator,
             itk::NearestNeighborExtrapolateImageFunction<Volume, double>::New());
    compare_streamed("streamed extrapolation", pair);

    pair.set(&Resampler::SetTransform, Wave::New());
    compare_streamed("a streamed unknown transform", pair);
}

/* The prefilter needs voxels far beyond the taps, though not all of this long image. */
void test_streamed_spline()
{
    const auto rod = noise<Volume>(4, 0);
    rod->SetRegions(Volume::SizeType{{4, 4, 240}});
    rod->Allocate();
    randomise(values_of(*rod), count_values(*rod), -largest_value, largest_value);
    const auto shift = itk::AffineTransform<double, 3>::New();
    shift->Translate(itk::Vector<double, 3>(0.3));
    Pair<Volume> pair(rod);
    /* On a long axis, ITK cuts its prefilter off at 1e-10. voxwarp in one piece is the measure. */
    pair.theirs = Pair<Volume>(rod).ours;
    pair.set(&Resampler::SetOutputParametersFromImage, rod);
    pair.set(&Resampler::SetTransform, shift);
    pair.set(&Resampler::SetInterpolator, itk::BSplineInterpolateImageFunction<Volume>::New());
    check(compare_streamed("streamed cubic", pair) < 0.7, "a cubic asks for part of the input");
}

void test_output_grids()
{
    Pair<Volume> pair(noise<Volume>(9, 5));
    pair.set(&Resampler::SetReferenceImage, noise<Volume>(6, 2));
    pair.set(&Resampler::SetUseReferenceImage, true);
    pair.compare("a reference image", in_double);

    const auto empty = Resampler::New();
    empty->SetInput(noise<Volume>(9, 5));
    empty->Update();
    check(count_values(*empty->GetOutput()) == 0, "the default size makes an empty image");
}

void test_progress(const Resampler::TransformType *transform)
{
    const auto filter = Pair<Volume>(noise<Volume>(24, 0)).ours;
    filter->SetTransform(transform);
    std::vector<float> heard;
    filter->AddObserver(itk::ProgressEvent(),
                        [&](const itk::EventObject &) { heard.push_back(filter->GetProgress()); });
    filter->Update();
    check(heard.size() > 1 && std::is_sorted(heard.begin(), heard.end()) && heard.back() == 1,
          "progress rises to 1");

    bool told = false, thrown = false;
    filter->AddObserver(itk::AbortEvent(), [&](const itk::EventObject &) { told = true; });
    const auto stopper = filter->AddObserver(
        itk::ProgressEvent(), [&](const itk::EventObject &) { filter->AbortGenerateDataOn(); });
    filter->Modified();
    try {
        filter->Update();
    } catch (const itk::ProcessAborted &) {
        thrown = true;
    }
    check(told && thrown, "an abort is announced and thrown");

    filter->RemoveObserver(stopper);
    filter->Update();
    check(heard.back() == 1, "the filter runs again after an abort");
    filter->AddObserver(itk::ProgressEvent(), [](const itk::EventObject &) {
        throw itk::ExceptionObject(__FILE__, __LINE__, "an observer's own");
    });
    filter->Modified();
    check_refused(*filter, "an observer's own");
}

void test_settings()
{
    const auto filter = Pair<Volume>(noise<Volume>(24, 0)).ours;
    const auto wave = Wave::New();
    filter->SetTransform(wave);
    filter->SetDevice("cpu");
    filter->SetNumberOfWorkUnits(1);
    filter->Update();
    const vw_report &report = filter->GetReport();
    check(report.device == std::string("cpu"), "the report names the device");
    check(std::string(report.device_name).find("1 thread") != std::string::npos &&
              wave->threads.size() == 1,
          "one work unit is one thread");
    check(wave->calls == count_values(*filter->GetOutput()), "each point is mapped once");

    filter->SetDevice("reference");
    filter->Update();
    check(report.device == std::string("reference"), "another device runs the filter again");
    filter->SetDevice("abacus");
    check_refused(*filter, "abacus");
}

} // namespace

void test_pipeline()
{
    test_streaming();
    test_streamed_spline();
    test_output_grids();
    test_progress(oblique<double, 3>());
    test_progress(Wave::New());
    test_settings();
}
