/* Running a plan from a file to a file. The labels of an OME-Zarr input follow it into a store. */
#ifndef CLI_FILE_JOB_H
#define CLI_FILE_JOB_H

#include "defaults.h"

typedef struct file_job {
    const vw_plan *plan;
    /* To make room for a store's labels, the job may close this reader and set it to NULL. */
    vw_reader **input;
    input_values values;
    const vw_reader *like; /* the file whose grid the output has, if that is not the input */
    /* What moves the voxels, and so the labels. With neither, labels are copied. */
    const vw_resample_options *resampling;
    const vw_filter_options *shrinking;
} file_job;

/* Writes the command's last operand, as write_image does. */
vw_status run_file_job(const arguments *args, const file_job *file, vw_error *err);

#endif
