/* voxwarp's failures, as ITK's exceptions. */
#ifndef VOXWARP_ITK_ERRORS_H
#define VOXWARP_ITK_ERRORS_H

#include <voxwarp/voxwarp.h>

#include <itkMacro.h>

#include <string>

namespace voxwarp
{
namespace detail
{

[[noreturn]] inline void fail(const std::string &message)
{
    throw itk::ExceptionObject(__FILE__, __LINE__, "voxwarp: " + message,
                               "voxwarp::ResampleImageFilter");
}

/* Calls a function of the C API, whose last argument is the error. */
template <typename Function, typename... Arguments>
void call(Function function, const Arguments &...arguments)
{
    vw_error error;
    if (function(arguments..., &error) != VW_OK)
        fail(error.message);
}

} // namespace detail
} // namespace voxwarp

#endif
