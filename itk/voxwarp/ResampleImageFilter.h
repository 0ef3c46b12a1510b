/* voxwarp::ResampleImageFilter: itk::ResampleImageFilter, computed by voxwarp on ITK's own buffers.
 *
 * A transform of a class that voxwarp does not know is evaluated by ITK into a field. Anything else
 * that it cannot reproduce is named in an itk::ExceptionObject. Needs C++14, and ITK from 5.2. */
#ifndef VOXWARP_RESAMPLE_IMAGE_FILTER_H
#define VOXWARP_RESAMPLE_IMAGE_FILTER_H

#include "itk/chain.h"
#include "itk/errors.h"
#include "itk/images.h"
#include "itk/interpolators.h"
#include "itk/matrices.h"
#include "itk/progress.h"

#include <itkResampleImageFilter.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <string>
#include <thread>
#include <vector>

namespace voxwarp
{

template <typename TInputImage, typename TOutputImage, typename TInterpolatorPrecisionType = double,
          typename TTransformPrecisionType = TInterpolatorPrecisionType>
class ResampleImageFilter
    : public itk::ResampleImageFilter<TInputImage, TOutputImage, TInterpolatorPrecisionType,
                                      TTransformPrecisionType>
{
    static constexpr unsigned N = TInputImage::ImageDimension;
    static_assert(N >= 1 && N <= 3, "voxwarp: an image must have 1 to 3 dimensions");
    static_assert(N == TOutputImage::ImageDimension,
                  "voxwarp: the input and the output must have the same dimension");
    static_assert(detail::is_packed<TInputImage>() && detail::is_packed<TOutputImage>(),
                  "voxwarp: an image must be an itk::VectorImage, or an itk::Image of pixels that "
                  "have a fixed length");
    static_assert(!detail::IsComplex<typename TOutputImage::PixelType>::value,
                  "voxwarp: ITK's filter, which this one extends, takes no complex pixels; use "
                  "itk::Vector<T, 2>");

  public:
    using Self = ResampleImageFilter;
    using Superclass =
        itk::ResampleImageFilter<TInputImage, TOutputImage, TInterpolatorPrecisionType,
                                 TTransformPrecisionType>;
    using Pointer = itk::SmartPointer<Self>;
    using ConstPointer = itk::SmartPointer<const Self>;

    itkNewMacro(Self);

    const char *GetNameOfClass() const override
    {
        return "voxwarp::ResampleImageFilter";
    }

    /* "auto", "cpu", "cuda[:N]" or "opencl[:N]". Default: $VOXWARP_DEVICE, else "auto". */
    itkSetStringMacro(Device);
    itkGetStringMacro(Device);

    /* VW_SINGLE or VW_DOUBLE. By default the pixel types decide. */
    itkSetMacro(Precision, vw_precision);
    itkGetConstMacro(Precision, vw_precision);

    /* The device, path and times of the last run. */
    itkGetConstReferenceMacro(Report, vw_report);

    /* Whether, in the last update, ITK had to evaluate the transform at every output pixel. */
    itkGetConstMacro(TransformWasEvaluated, bool);

  protected:
    ResampleImageFilter() = default;
    ~ResampleImageFilter() override = default;

    void PrintSelf(std::ostream &os, itk::Indent indent) const override
    {
        Superclass::PrintSelf(os, indent);
        os << indent << "Device: " << m_Device << '\n'
           << indent << "Precision: " << m_Precision << '\n'
           << indent << "Last run: " << m_Report.device << ' ' << m_Report.path << '\n'
           << indent << "TransformWasEvaluated: " << m_TransformWasEvaluated << '\n';
    }

    void GenerateInputRequestedRegion() override
    {
        auto &input = const_cast<TInputImage &>(*this->GetInput());
        const auto whole = input.GetLargestPossibleRegion();
        vw_resample_options options = MakeOptions();
        detail::Affine<N> matrix;
        /* A transform that a filter has yet to make, such as a registration's, may be anything. */
        if (this->GetTransformInput()->GetSource() || IsOutputEmpty() || !ReadIndexMatrix(matrix)) {
            input.SetRequestedRegion(whole);
            return;
        }
        options.index_matrix = matrix.rows[0];
        const Plan plan = MakePlan(detail::info_of(input, whole), options);
        const vw_box wanted = vw_box_of_image(vw_plan_output(plan.get()));
        vw_box boxes[VW_MAX_BOXES];
        int count = 0;
        detail::call(vw_plan_input_boxes, plan.get(), &wanted, &boxes[0], &count);
        if (count == 0) /* not every source can make an empty region */
            boxes[count++] = {{0, 0, 0, 0}, {1, 1, 1, 1}};
        input.SetRequestedRegion(detail::region_around(boxes, count, whole));
    }

    void GenerateData() override
    {
        m_Report = {};
        m_TransformWasEvaluated = false;
        this->UpdateProgress(0);
        this->AllocateOutputs();
        if (IsOutputEmpty())
            return;
        detail::ask_for_huge_pages(detail::view_of(*this->GetOutput()));
        vw_resample_options options = MakeOptions();
        const std::vector<double> fills = ReadDefaultPixelValue();

        detail::Affine<N> matrix;
        detail::Chain<TTransformPrecisionType, N> chain;
        if (ReadIndexMatrix(matrix)) {
            options.index_matrix = matrix.rows[0];
        } else {
            m_TransformWasEvaluated = !chain.append(CheckedTransform());
            if (m_TransformWasEvaluated) {
                chain = {};
                chain.append_evaluated(CheckedTransform(), *this->GetOutput(), *this, 0.9F);
            }
            options.transform = chain.get();
        }

        /* A run has one fill value, so it takes the neighbouring components that share theirs. */
        const double start = this->GetProgress();
        for (size_t first = 0, end = 0; first < fills.size(); first = end) {
            options.fill = fills[first];
            while (end < fills.size() && IsSame(fills[end], options.fill))
                end++;
            Run(options, first, end - first, {*this, start + (1 - start) * end / fills.size()});
        }
    }

  private:
    using Plan = std::unique_ptr<vw_plan, void (*)(vw_plan *)>;

    static bool IsSame(double a, double b)
    {
        return a == b || (std::isnan(a) && std::isnan(b));
    }

    bool IsOutputEmpty() const
    {
        return this->GetOutput()->GetRequestedRegion().GetNumberOfPixels() == 0;
    }

    vw_grid RequestedGrid() const
    {
        return detail::grid_of(*this->GetOutput(), this->GetOutput()->GetRequestedRegion());
    }

    const typename Superclass::TransformType &CheckedTransform() const
    {
        if (!this->GetTransform())
            detail::fail("the transform is not set");
        return *this->GetTransform();
    }

    /* From the requested region to the whole input. False if the transform is not linear. */
    bool ReadIndexMatrix(detail::Affine<N> &matrix) const
    {
        if (!detail::read_matrix(CheckedTransform(), matrix))
            return false;
        matrix = detail::index_from_world(*this->GetInput()) * matrix *
                 detail::world_from_index<N>(RequestedGrid());
        return true;
    }

    /* A value for each component. */
    std::vector<double> ReadDefaultPixelValue() const
    {
        using Traits = typename Superclass::PixelConvertType;
        const auto &pixel = this->GetDefaultPixelValue();
        const unsigned given = Traits::GetNumberOfComponents(pixel);
        const unsigned needed = this->GetInput()->GetNumberOfComponentsPerPixel();
        const unsigned in_output = this->GetOutput()->GetNumberOfComponentsPerPixel();
        if (in_output != needed || (given != 0 && given != needed))
            detail::fail("the input has " + std::to_string(needed) +
                         " components, but the output has " + std::to_string(in_output) +
                         " and the default pixel value " + std::to_string(given));
        std::vector<double> fills(needed);
        for (unsigned c = 0; c < given && !this->GetExtrapolator(); c++) {
            const auto value = Traits::GetNthComponent(c, pixel);
            fills[c] = static_cast<double>(value);
            if (!std::isnan(fills[c]) && fills[c] != static_cast<long double>(value))
                detail::fail("the default pixel value " + std::to_string(value) +
                             " has more digits than a double holds");
        }
        return fills;
    }

    /* All but the mapping and the fill value. */
    vw_resample_options MakeOptions() const
    {
        vw_resample_options options{};
        options.struct_size = sizeof options;
        options.precision = m_Precision;
        options.rounding = VW_ROUND_TRUNCATE;
        if (!this->GetInterpolator())
            detail::fail("the interpolator is not set");
        detail::read_interpolator(*this->GetInterpolator(), *this->GetInput(), options);
        if (this->GetExtrapolator())
            detail::read_extrapolator(*this->GetExtrapolator(), options);
        return options;
    }

    vw_run_options MakeRunOptions()
    {
        vw_run_options run{};
        run.struct_size = sizeof run;
        run.device = m_Device.empty() ? nullptr : m_Device.c_str();
        /* Unless ITK was held back, voxwarp's own count is better: it minds a container's quota. */
        const unsigned threads = std::min(this->GetNumberOfWorkUnits(),
                                          this->GetMultiThreader()->GetMaximumNumberOfThreads());
        run.threads = threads < std::thread::hardware_concurrency() ? threads : 0;
        m_Report.struct_size = sizeof m_Report;
        run.report = &m_Report;
        return run;
    }

    Plan MakePlan(const vw_image_info &input, const vw_resample_options &options) const
    {
        const vw_grid grid = RequestedGrid();
        const vw_type type = detail::type_of<detail::ComponentOf<TOutputImage>>();
        vw_plan *plan = nullptr;
        detail::call(vw_plan_resample, &input, &grid, type, &options, &plan);
        return {plan, vw_plan_free};
    }

    /* Resamples `count` of the components. */
    void Run(const vw_resample_options &options, size_t first, size_t count,
             detail::Progress progress)
    {
        const TInputImage &input = *this->GetInput();
        const auto whole = input.GetLargestPossibleRegion();
        vw_image from = detail::some_components(detail::view_of(input), first, count);
        const vw_image to =
            detail::some_components(detail::view_of(*this->GetOutput()), first, count);
        if (input.GetBufferedRegion() == whole) {
            progress.follow(MakeRunOptions(), vw_resample, &from, &to, &options);
        } else {
            const vw_part given = {detail::box_of(input.GetBufferedRegion(), whole), from.buffer};
            const vw_part wanted = {vw_box_of_image(&to.info), to.buffer};
            from.info.grid = detail::grid_of(input, whole);
            const Plan plan = MakePlan(from.info, options);
            progress.follow(MakeRunOptions(), vw_plan_run_part, plan.get(), &given, 1, &wanted);
        }
        if (m_Report.fell_back) {
            itkWarningMacro(<< "the CPU finished the job: " << m_Report.note);
        }
    }

    std::string m_Device;
    vw_precision m_Precision{};
    vw_report m_Report{};
    bool m_TransformWasEvaluated = false;
};

} // namespace voxwarp

#endif
