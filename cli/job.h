/* Running a plan on a file, as the common flags ask. */
#ifndef CLI_JOB_H
#define CLI_JOB_H

#include "files.h"
#include "memory_budget.h"
#include "progress.h"

/* Plans the resampling of the first operand into the last, and warns if they do not meet. */
vw_status plan_job(const arguments *args, const vw_image_info *input, const vw_grid *grid,
                   vw_type type, const vw_resample_options *options, vw_plan **plan, vw_error *err);

typedef struct job {
    const arguments *args;
    progress_bar bar;
    vw_report report;
    double lap_start_seconds;
} job;

/* Starts the clock. From now on an interrupt cancels the job instead of killing the process. */
job job_start(const arguments *args);

/* The options for a run that draws the job's progress bar and fills its report. */
vw_run_options job_run_options(job *work);

/* Erases the bar, ends a lap, and passes the run's status on, or fails after an interrupt. */
vw_status job_end_run(job *work, vw_status status, vw_error *err);

/* Streams the source through the plan, with a progress bar. */
vw_status job_stream(job *work, const vw_plan *plan, const vw_source *source, const vw_sink *sink,
                     vw_error *err);

/* The seconds since the stream or the last lap ended, to add to a stage of the report. */
double job_lap(job *work);

/* Says what ran under -v, and warns if a GPU failed on the way. */
void print_device(const vw_report *report);

/* The number of values in all of an image's components and frames. */
double count_values(const vw_image_info *info);

/* Warns that --type could not hold `count` of the `total` results, unless that is none. */
void warn_of_saturated(const arguments *args, int64_t count, double total);

/* Calls print_device, and adds the time of each stage. */
void job_report(const job *work);

/* Says what a file holds, under -v. */
void print_image(const char *role, const char *path, const vw_image_info *info);

/* Hands all the voxels of an image to the sink. */
typedef vw_status (*image_maker)(job *work, const vw_sink *sink, void *context, vw_error *err);

/* Runs a whole job into the command's last operand. A file appears only if all goes well, and "-"
 * gets raw frames as they are made. */
vw_status write_image(const arguments *args, const vw_image_info *info, provenance from,
                      image_maker make, void *context, vw_error *err);

/* Fills and commits a writer that is open already. */
vw_status fill_file(job *work, vw_writer *output, image_maker make, void *context, vw_error *err);

#endif
