/* Stands in for ITK's remote module GenericLabelInterpolator, which Debian lacks: a class of the
 * same name that interpolates each label's mask and takes the greatest. */
#ifndef TESTS_ITK_GENERIC_LABEL_H
#define TESTS_ITK_GENERIC_LABEL_H

#include <itkInterpolateImageFunction.h>

#include <algorithm>
#include <map>

namespace itk
{

template <typename Image, template <typename, typename> class Kernel, typename Real = double>
class LabelImageGenericInterpolateImageFunction : public InterpolateImageFunction<Image, Real>
{
  public:
    using Self = LabelImageGenericInterpolateImageFunction;
    using Pointer = SmartPointer<Self>;
    itkFactorylessNewMacro(Self);

    void SetInputImage(const Image *image) override
    {
        InterpolateImageFunction<Image, Real>::SetInputImage(image);
        masks_.clear();
        if (!image)
            return;
        const auto *labels = image->GetBufferPointer();
        const auto *end = labels + image->GetBufferedRegion().GetNumberOfPixels();
        for (const auto *label = labels; label < end; label++) {
            if (masks_.count(*label))
                continue;
            const auto mask = Image::New();
            mask->SetRegions(image->GetBufferedRegion());
            mask->Allocate();
            std::transform(labels, end, mask->GetBufferPointer(),
                           [&](double other) { return other == *label; });
            masks_[*label] = Kernel<Image, Real>::New();
            masks_[*label]->SetInputImage(mask);
        }
    }

    double
    EvaluateAtContinuousIndex(const ContinuousIndex<Real, Image::ImageDimension> &at) const override
    {
        const auto has_less = [&](const auto &a, const auto &b) {
            return a.second->EvaluateAtContinuousIndex(at) <
                   b.second->EvaluateAtContinuousIndex(at);
        };
        return std::max_element(masks_.begin(), masks_.end(), has_less)->first;
    }

    typename Image::SizeType GetRadius() const override
    {
        return Image::SizeType::Filled(1);
    }

  private:
    std::map<double, typename Kernel<Image, Real>::Pointer> masks_;
};

} // namespace itk

#endif
