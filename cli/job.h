/* Running a plan on a file, as the common flags ask. */
#ifndef CLI_JOB_H
#define CLI_JOB_H

#include "arguments.h"
#include "defaults.h"
#include "files.h"
#include "memory_budget.h"
#include "progress.h"
#include "turning.h"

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

typedef struct file_job {
    const vw_plan *plan;
    /* To make room for a store's labels, the job may close this reader and set it to NULL. */
    vw_reader **input;
    input_values values;
    const vw_reader *like; /* the file whose grid the output has, if that is not the input */
    /* What moves the voxels, and so the labels. With neither, labels are copied. */
    const vw_resample_options *resampling;
    const vw_filter_options *shrinking;
    input_turning turning;
} file_job;

/* Writes the command's last operand, as write_image does. */
vw_status run_file_job(const arguments *args, const file_job *file, vw_error *err);

/* One frame, as the raw flags describe it. */
vw_status video_frame_from_flags(const arguments *args, vw_image_info *frame, vw_error *err);

/* Runs until the input ends. An interrupt kills the process at once: there is nothing to tidy. */
vw_status run_video_job(const arguments *args, const vw_plan *plan, const vw_image_info *frame,
                        vw_error *err);

#endif
