/* The operations on arrays. */
#include "native.h"

typedef enum operation { RESAMPLE, SAMPLE, COEFFICIENTS } operation;

typedef struct job {
    int operation;
    vw_image source, target, points;
    vw_resample_options options;
    vw_transform *transform;
    double index_matrix[12];
    vw_run_options run;
    vw_report report;
} job;

static bool read_kernel(PyObject *tuple, vw_resample_options *options)
{
    double *sigma = options->kernel_sigma;
    int unnormalized, antialias, clip, extrapolate;
    if (tuple == Py_None)
        return true;
    if (!PyArg_ParseTuple(tuple, "i(ddd)dpppp", &options->kernel_radius, &sigma[0], &sigma[1],
                          &sigma[2], &options->kernel_alpha, &unnormalized, &antialias, &clip,
                          &extrapolate))
        return false;
    options->unnormalized = unnormalized;
    options->antialias = antialias;
    options->clip = clip;
    options->extrapolate = extrapolate;
    return true;
}

static bool read_settings(PyObject *tuple, job *work)
{
    int interp[3], boundary[3], domain[3], precision, rounding, no_prefilter;
    long long max_memory, max_device_memory;
    PyObject *kernel;
    if (!PyArg_ParseTuple(tuple, "(iii)(iii)(iii)diipziLLO", &interp[0], &interp[1], &interp[2],
                          &boundary[0], &boundary[1], &boundary[2], &domain[0], &domain[1],
                          &domain[2], &work->options.fill, &precision, &rounding, &no_prefilter,
                          &work->run.device, &work->run.threads, &max_memory, &max_device_memory,
                          &kernel))
        return false;
    for (int a = 0; a < 3; a++) {
        work->options.interp[a] = (vw_interp)interp[a];
        work->options.boundary[a] = (vw_boundary)boundary[a];
        work->options.domain[a] = (vw_domain)domain[a];
    }
    work->options.precision = (vw_precision)precision;
    work->options.rounding = (vw_rounding)rounding;
    work->options.no_prefilter = no_prefilter;
    work->run.max_memory = max_memory;
    work->run.max_device_memory = max_device_memory;
    return read_kernel(kernel, &work->options);
}

static bool read_job(PyObject *arguments, job *work)
{
    PyObject *source, *target, *points, *settings, *index_matrix, *steps;
    const char *frame_matrices;
    Py_ssize_t frame_bytes;
    int wait;
    if (!PyArg_ParseTuple(arguments, "iOOOOOOz#p", &work->operation, &source, &target, &points,
                          &settings, &index_matrix, &steps, &frame_matrices, &frame_bytes, &wait) ||
        !read_operand(source, &work->source) || !read_operand(target, &work->target) ||
        (points != Py_None && !read_operand(points, &work->points)) ||
        !read_settings(settings, work) || !read_doubles(index_matrix, work->index_matrix, 12) ||
        !read_transform(steps, work->source.info.grid.ndim, &work->transform))
        return false;
    work->options.transform = work->transform;
    work->options.index_matrix = index_matrix == Py_None ? NULL : work->index_matrix;
    const int ndim = work->source.info.grid.ndim;
    /* The content of a bytes object is aligned for doubles. */
    work->options.frame_matrices = (const void *)frame_matrices;
    work->options.frame_matrix_count = frame_bytes / (Py_ssize_t)sizeof(double) / ndim / (ndim + 1);
    /* A field may be freed as soon as the call returns, so no queued work may still need it. */
    work->run.wait = wait || (work->transform && !vw_transform_matrix(work->transform, NULL));
    return true;
}

static bool run_job(job *work)
{
    const vw_image *source = &work->source, *target = &work->target;
    vw_error err;
    unlocked stretch = unlock();
    work->run.progress = watch_for_signals;
    work->run.progress_context = &stretch;
    const vw_status status =
        work->operation == RESAMPLE ? vw_resample(source, target, &work->options, &work->run, &err)
        : work->operation == SAMPLE
            ? vw_sample(source, &work->points, target, &work->options, &work->run, &err)
            : vw_spline_coefficients(source, target, &work->options, &work->run, &err);
    relock(&stretch);
    work->run.progress_context = NULL;
    return succeeded(status, &err);
}

PyObject *native_run(PyObject *module, PyObject *arguments)
{
    (void)module;
    job work = {.options = {.struct_size = sizeof work.options},
                .run = {.struct_size = sizeof work.run, .report = &work.report},
                .report = {.struct_size = sizeof work.report}};
    const bool done = read_job(arguments, &work) && run_job(&work);
    vw_transform_free(work.transform);
    if (!done)
        return NULL;
    return Py_BuildValue("Nz", PyBool_FromLong(work.report.misses_input),
                         work.report.fell_back ? work.report.note : NULL);
}

PyObject *native_derive_grid(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *input_tuple, *like_tuple, *direction_tuple, *spacing, *size, *scale, *steps,
        *origin_tuple;
    vw_grid_options options = {.struct_size = sizeof options};
    vw_grid input, like, output;
    vw_transform *transform = NULL;
    double direction[9], origin[3];
    int align, fit;
    vw_error err;
    bool done =
        PyArg_ParseTuple(arguments, "OOzOOOOipOO", &input_tuple, &like_tuple, &options.orient,
                         &direction_tuple, &spacing, &size, &scale, &align, &fit, &steps,
                         &origin_tuple) &&
        read_grid(input_tuple, &input) && (like_tuple == Py_None || read_grid(like_tuple, &like)) &&
        read_doubles(direction_tuple, direction, 9) && read_doubles(spacing, options.spacing, 3) &&
        read_integers(size, options.size, 3) && read_doubles(scale, options.scale, 3) &&
        read_doubles(origin_tuple, origin, 3) && read_transform(steps, input.ndim, &transform);
    if (done) {
        options.like = like_tuple == Py_None ? NULL : &like;
        options.direction = direction_tuple == Py_None ? NULL : direction;
        options.origin = origin_tuple == Py_None ? NULL : origin;
        options.align = (vw_align)align;
        options.fit = fit;
        options.transform = transform;
        done = succeeded(vw_grid_derive(&input, &options, &output, &err), &err);
    }
    vw_transform_free(transform);
    return done ? grid_to_tuple(&output) : NULL;
}
