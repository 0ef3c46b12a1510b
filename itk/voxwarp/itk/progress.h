/* A run's progress as a filter's, and the filter's wish to abort as the run's. */
#ifndef VOXWARP_ITK_PROGRESS_H
#define VOXWARP_ITK_PROGRESS_H

#include "errors.h"

#include <itkProcessObject.h>

#include <exception>

namespace voxwarp
{
namespace detail
{

class Progress
{
  public:
    /* The run takes the filter from where it stands to `end`. */
    Progress(itk::ProcessObject &filter, double end)
        : filter_(filter), start_(filter.GetProgress()), end_(end)
    {
    }

    /* Calls a function of the C API whose last arguments are the run's options and the error. */
    template <typename Function, typename... Arguments>
    void follow(vw_run_options run, Function function, const Arguments &...arguments)
    {
        run.progress = hear;
        run.progress_context = this;
        vw_error error;
        const vw_status status = function(arguments..., &run, &error);
        if (interruption_)
            std::rethrow_exception(interruption_);
        if (status != VW_OK)
            fail(error.message);
    }

  private:
    /* An exception, which an observer may also throw, must not unwind through C. */
    static bool hear(void *context, double done) noexcept
    {
        Progress &self = *static_cast<Progress *>(context);
        try {
            self.filter_.UpdateProgress(self.start_ + done * (self.end_ - self.start_));
            if (self.filter_.GetAbortGenerateData())
                throw itk::ProcessAborted(__FILE__, __LINE__);
        } catch (...) {
            self.interruption_ = std::current_exception();
        }
        return !self.interruption_;
    }

    itk::ProcessObject &filter_;
    double start_, end_;
    std::exception_ptr interruption_;
};

} // namespace detail
} // namespace voxwarp

#endif
