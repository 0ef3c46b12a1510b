#include "ops/batch/checks.h"

#include "core/error.h"
#include "core/view.h"

#include <inttypes.h>

vw_status vw_check_tensor(const vw_tensor *tensor, const char *name, int ndim, vw_error *err)
{
    if (!tensor || !vw_type_size(tensor->type))
        return vw_fail(err, VW_EINVAL, "the tensor of the %s is NULL, or has no type", name);
    double count = 1, reach = fabs((double)tensor->offset);
    int64_t low_bits = tensor->offset;
    for (int a = 0; a < 5; a++) {
        const int64_t size = tensor->size[a];
        const int64_t most = a < ndim ? VW_MAX_TENSOR_LENGTH : a < 3 ? 1 : INT32_MAX;
        if (size < (most == 1) || size > most)
            return vw_fail(err, VW_EINVAL,
                           "an axis of the %s has the length %" PRId64
                           ", and the limit is %" PRId64,
                           name, size, most);
        count *= (double)size;
        reach += size > 1 ? fabs((double)tensor->stride[a]) * (double)size : 0;
        low_bits |= size > 1 ? tensor->stride[a] : 0;
    }
    if (count > 0x1p48 || reach > 0x1p60)
        return vw_fail(err, VW_EINVAL, "the tensor of the %s reaches beyond any memory", name);
    if (count > 0 && !tensor->data)
        return vw_fail(err, VW_EINVAL, "the data of the %s are NULL", name);
    if ((low_bits | (intptr_t)tensor->data) & (vw_size_of(tensor->type) - 1))
        return vw_fail(err, VW_EINVAL,
                       "the address and strides of the %s must be multiples of %d bytes", name,
                       vw_size_of(tensor->type));
    return VW_OK;
}

vw_status vw_check_float_tensor(const vw_tensor *tensor, const char *name, int ndim, vw_error *err)
{
    VW_TRY(vw_check_tensor(tensor, name, ndim, err));
    if (vw_is_integer(tensor->type))
        return vw_fail(err, VW_EINVAL, "the %s must have a float type, not %s", name,
                       vw_type_name(tensor->type));
    return VW_OK;
}

vw_status vw_check_pair(const vw_tensor *image, const vw_tensor *values, int ndim, vw_error *err)
{
    if (ndim < 1 || ndim > 3)
        return vw_fail(err, VW_EINVAL, "a batch has 1 to 3 spatial axes, not %d", ndim);
    VW_TRY(vw_check_tensor(image, "image", ndim, err));
    VW_TRY(vw_check_tensor(values, "values", ndim, err));
    if (image->size[VW_FRAME] != values->size[VW_FRAME] ||
        image->size[VW_COMPONENT] != values->size[VW_COMPONENT])
        return vw_fail(err, VW_EINVAL,
                       "the image has %" PRId64 " items of %" PRId64
                       " channels, but the values have %" PRId64 " of %" PRId64,
                       image->size[VW_FRAME], image->size[VW_COMPONENT], values->size[VW_FRAME],
                       values->size[VW_COMPONENT]);
    if (vw_tensor_count(values) && !vw_tensor_count(image))
        return vw_fail(err, VW_EINVAL, "the image has an empty spatial axis, so nothing to sample");
    return VW_OK;
}

vw_status vw_read_batch_options(vw_resample_options *options, const vw_resample_options *given,
                                vw_error *err)
{
    VW_TRY(vw_options_read(options, sizeof *options, given, "vw_resample_options", err));
    options->struct_size = sizeof *options;
    const struct {
        bool is_set;
        const char *name;
    } lacking[] = {
        {options->transform, "`transform`"},
        {options->frame_matrices, "`frame_matrices`"},
        {options->domain[0] || options->domain[1] || options->domain[2], "`domain`"},
        {options->has_constant, "`constant`"},
        {options->extrapolate, "`extrapolate`"},
        {options->clip, "`clip`"},
        {options->has_nodata, "`nodata`"},
        {options->mask, "`mask`"},
        {options->world, "`world`"},
        {options->axes[0] || options->axes[1] || options->axes[2], "`axes`"},
        {options->gradient, "`gradient`"},
        {options->argmax, "`argmax`"},
        {options->has_alpha, "`alpha`"},
        {options->is_color, "`is_color`"},
        {options->precision == VW_TEXTURE, "texture `precision`"},
        {options->rounding == VW_ROUND_TRUNCATE, "truncating `rounding`"},
    };
    for (int i = 0; i < VW_COUNT(lacking); i++)
        if (lacking[i].is_set)
            return vw_fail(err, VW_EINVAL, "batches and gradients take no %s", lacking[i].name);
    return VW_OK;
}

vw_image_info vw_info_of_channel(const vw_tensor *tensor, int ndim)
{
    const int64_t size[3] = {vw_max(tensor->size[VW_X], 1), vw_max(tensor->size[VW_Y], 1),
                             vw_max(tensor->size[VW_Z], 1)};
    return (vw_image_info){.grid = vw_grid_of_size(ndim, size), .type = tensor->type};
}
