/* ITK's images and regions as voxwarp's. No voxel is copied. */
#ifndef VOXWARP_ITK_IMAGES_H
#define VOXWARP_ITK_IMAGES_H

#include <voxwarp/voxwarp.h>

#include <itkDefaultConvertPixelTraits.h>
#include <itkImage.h>
#include <itkVectorImage.h>

#include <sys/mman.h>

#include <algorithm>
#include <complex>
#include <cstdint>
#include <type_traits>

namespace voxwarp
{
namespace detail
{

template <typename Image>
using ComponentOf =
    typename itk::DefaultConvertPixelTraits<typename Image::PixelType>::ComponentType;

template <typename Value> constexpr vw_type type_of()
{
    static_assert(std::is_arithmetic<Value>::value && !std::is_same<Value, bool>::value &&
                      sizeof(Value) <= sizeof(double),
                  "voxwarp: a pixel's components must be integers, float or double");
    const bool is_signed = std::is_signed<Value>::value;
    if (std::is_floating_point<Value>::value)
        return sizeof(Value) == 4 ? VW_FLOAT32 : VW_FLOAT64;
    switch (sizeof(Value)) {
    case 1: return is_signed ? VW_INT8 : VW_UINT8;
    case 2: return is_signed ? VW_INT16 : VW_UINT16;
    case 4: return is_signed ? VW_INT32 : VW_UINT32;
    default: return is_signed ? VW_INT64 : VW_UINT64;
    }
}

template <typename Pixel> struct IsComplex : std::false_type {
};
template <typename Part> struct IsComplex<std::complex<Part>> : std::true_type {
};

/* Whether the image's buffer holds its pixels' components, one after another. */
template <typename Image> constexpr bool is_packed()
{
    using Pixel = typename Image::PixelType;
    using Component = ComponentOf<Image>;
    return std::is_base_of<itk::VectorImage<Component, Image::ImageDimension>, Image>::value ||
           (std::is_base_of<itk::Image<Pixel, Image::ImageDimension>, Image>::value &&
            !std::is_same<Pixel, itk::VariableLengthVector<Component>>::value);
}

/* The region as a grid of its own, whose index 0 is the region's first voxel. */
template <unsigned N>
vw_grid grid_of(const itk::ImageBase<N> &image, const itk::ImageRegion<N> &region)
{
    itk::Point<double, N> origin;
    image.TransformIndexToPhysicalPoint(region.GetIndex(), origin);
    vw_grid grid{};
    grid.ndim = N;
    for (unsigned row = 0; row < N; row++) {
        grid.size[row] = region.GetSize(row);
        grid.spacing[row] = image.GetSpacing()[row];
        grid.origin[row] = origin[row];
        std::copy_n(image.GetDirection()[row], N, grid.direction[row]);
    }
    return grid;
}

template <typename Image>
vw_image_info info_of(const Image &image, const typename Image::RegionType &region)
{
    vw_image_info info{};
    info.grid = grid_of(image, region);
    info.type = type_of<ComponentOf<Image>>();
    info.components = image.GetNumberOfComponentsPerPixel();
    return info;
}

/* The buffered region. */
template <typename Image> vw_image view_of(const Image &image)
{
    const vw_image_info info = info_of(image, image.GetBufferedRegion());
    const void *voxels = image.GetBufferPointer();
    return {info, vw_buffer_packed(const_cast<void *>(voxels), &info)};
}

inline vw_image some_components(vw_image image, int64_t first, int64_t count)
{
    image.info.components = count;
    image.buffer.offset += first * image.buffer.stride[VW_COMPONENT];
    return image;
}

/* Touching a new buffer for the first time, in small pages, can take as long as resampling. */
inline void ask_for_huge_pages(const vw_image &image)
{
#ifdef MADV_HUGEPAGE
    const uintptr_t page = 2 << 20, address = reinterpret_cast<uintptr_t>(image.buffer.data);
    int64_t bytes = 0;
    vw_image_bytes(&image.info, &bytes, nullptr);
    const uintptr_t start = (address + page - 1) / page * page,
                    end = (address + bytes) / page * page;
    if (start < end)
        madvise(reinterpret_cast<void *>(start), end - start, MADV_HUGEPAGE);
#endif
}

/* Where `part` lies in `whole`. */
template <unsigned N>
vw_box box_of(const itk::ImageRegion<N> &part, const itk::ImageRegion<N> &whole)
{
    vw_box box = {{0, 0, 0, 0}, {1, 1, 1, 1}};
    for (unsigned axis = 0; axis < N; axis++) {
        box.start[axis] = part.GetIndex(axis) - whole.GetIndex(axis);
        box.size[axis] = part.GetSize(axis);
    }
    return box;
}

/* The smallest region that holds one or more boxes of `whole`. */
template <unsigned N>
itk::ImageRegion<N> region_around(const vw_box *boxes, int count, const itk::ImageRegion<N> &whole)
{
    itk::ImageRegion<N> region;
    for (unsigned axis = 0; axis < N; axis++) {
        int64_t start = INT64_MAX, end = 0;
        for (const vw_box *box = boxes; box < boxes + count; box++) {
            start = std::min(start, box->start[axis]);
            end = std::max(end, box->start[axis] + box->size[axis]);
        }
        region.SetIndex(axis, whole.GetIndex(axis) + start);
        region.SetSize(axis, end - start);
    }
    return region;
}

} // namespace detail
} // namespace voxwarp

#endif
