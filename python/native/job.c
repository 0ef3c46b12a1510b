/* An input and what to do with it, as the library's options. */
#include "native.h"

static bool read_optional(PyObject *number, bool *given, double *value)
{
    *given = number != Py_None;
    *value = *given ? PyFloat_AsDouble(number) : 0;
    return !PyErr_Occurred();
}

static bool read_kernel(PyObject *tuple, vw_resample_options *options)
{
    double *sigma = options->kernel_sigma;
    int unnormalized, antialias, clip, extrapolate, argmax, score_type, label_rule;
    if (tuple == Py_None)
        return true;
    if (!PyArg_ParseTuple(tuple, "i(ddd)dpppppiid", &options->kernel_radius, &sigma[0], &sigma[1],
                          &sigma[2], &options->kernel_alpha, &unnormalized, &antialias, &clip,
                          &extrapolate, &argmax, &score_type, &label_rule, &options->kernel_a))
        return false;
    options->unnormalized = unnormalized;
    options->antialias = antialias;
    options->clip = clip;
    options->extrapolate = extrapolate;
    options->argmax = argmax;
    options->score_type = (vw_type)score_type;
    options->label_rule = (vw_label_rule)label_rule;
    return true;
}

static bool read_settings(PyObject *tuple, job *work)
{
    int interp[3], boundary[3], domain[3], precision, rounding, no_prefilter, values, is_color,
        has_alpha, antialiases_unasked, nodata_is_stated;
    long long max_memory, max_device_memory;
    PyObject *fill, *kernel, *nodata, *min_weight;
    if (!PyArg_ParseTuple(tuple, "(iii)(iii)(iii)OiipziLLOOOipppp", &interp[0], &interp[1],
                          &interp[2], &boundary[0], &boundary[1], &boundary[2], &domain[0],
                          &domain[1], &domain[2], &fill, &precision, &rounding, &no_prefilter,
                          &work->run.device, &work->run.threads, &max_memory, &max_device_memory,
                          &kernel, &nodata, &min_weight, &values, &is_color, &has_alpha,
                          &antialiases_unasked, &nodata_is_stated))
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
    if (!interp[0] && !antialiases_unasked && values != VW_VALUES_LABELS)
        work->options.interp[0] = VW_LINEAR;
    work->options.values = (vw_value_kind)values;
    work->options.is_color = is_color;
    work->options.has_alpha = has_alpha;
    work->options.nodata_is_stated = nodata_is_stated;
    return read_kernel(kernel, &work->options) &&
           read_optional(fill, &work->options.has_fill, &work->options.fill) &&
           read_optional(nodata, &work->options.has_nodata, &work->options.nodata) &&
           read_optional(min_weight, &work->options.has_min_weight, &work->options.min_weight);
}

bool read_job(PyObject *tuple, job *work)
{
    *work = (job){.options = {.struct_size = sizeof work->options},
                  .run = {.struct_size = sizeof work->run, .report = &work->report},
                  .report = {.struct_size = sizeof work->report}};
    PyObject *source, *mask, *settings, *steps;
    if (!PyArg_ParseTuple(tuple, "OOOO", &source, &mask, &settings, &steps) ||
        !read_operand(source, &work->source) ||
        (mask != Py_None && !read_operand(mask, &work->mask)) || !read_settings(settings, work) ||
        !read_transform(steps, work->source.info.grid.ndim, &work->transform))
        return false;
    work->options.mask = mask == Py_None ? NULL : &work->mask;
    work->options.transform = work->transform;
    return true;
}

bool read_matrices(PyObject *index_tuple, const char *frame_matrices, Py_ssize_t frame_bytes,
                   job *work)
{
    const int ndim = work->source.info.grid.ndim;
    work->options.index_matrix = index_tuple == Py_None ? NULL : work->index_matrix;
    /* The content of a bytes object is aligned for doubles. */
    work->options.frame_matrices = (const void *)frame_matrices;
    work->options.frame_matrix_count = frame_bytes / (Py_ssize_t)sizeof(double) / ndim / (ndim + 1);
    return read_doubles(index_tuple, work->index_matrix, 12);
}

const char *fallback_note(const vw_report *report)
{
    return report->fell_back ? report->note : NULL;
}
