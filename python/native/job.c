/* An input and what to do with it, and the operations from one grid to another. */
#include "native.h"

#include <string.h>

/* clang-format off */
#define AT(member) offsetof(job, member)
/* These make the row of an option that is named as its member is. BOTH makes two, for a member
 * that resampling and the filters each have. */
#define RESAMPLE(member, ...) {#member, AT(options.member), .kind = __VA_ARGS__}
#define FILTER(member, ...) {#member, AT(filter.member), .kind = __VA_ARGS__}
#define RUN(member, ...) {#member, AT(run.member), .kind = __VA_ARGS__}
#define BOTH(member, ...) RESAMPLE(member, __VA_ARGS__), FILTER(member, __VA_ARGS__)
#define BOTH_OPTIONAL(member) RESAMPLE(member, OPTION_NUMBER, .given = AT(options.has_##member)), \
                              FILTER(member, OPTION_NUMBER, .given = AT(filter.has_##member))

/* The table is searched in order, so the options of the usual call come first. */
static const option job_options[] = {
    RESAMPLE(interp, OPTION_CHOICE, VW_ENUM_INTERP, 3),
    BOTH(boundary, OPTION_CHOICE, VW_ENUM_BOUNDARY, 3),
    BOTH(values, OPTION_CHOICE, VW_ENUM_VALUE_KIND),
    BOTH(nodata_is_stated, OPTION_FLAG),
    RESAMPLE(antialias, OPTION_FLAG, .given = AT(has_antialias)),
    BOTH_OPTIONAL(fill),
    BOTH_OPTIONAL(nodata),
    BOTH_OPTIONAL(min_weight),
    BOTH(precision, OPTION_CHOICE, VW_ENUM_PRECISION),
    BOTH(rounding, OPTION_CHOICE, VW_ENUM_ROUNDING),
    BOTH(is_color, OPTION_FLAG),
    BOTH(has_alpha, OPTION_FLAG),
    {"ties", AT(options.label_rule), .kind = OPTION_CHOICE, VW_ENUM_LABEL_RULE},
    {"ties", AT(filter.label_rule), .kind = OPTION_CHOICE, VW_ENUM_LABEL_RULE},

    RESAMPLE(domain, OPTION_CHOICE, VW_ENUM_DOMAIN, 3),
    RESAMPLE(no_prefilter, OPTION_FLAG),
    RESAMPLE(kernel_radius, OPTION_COUNT),
    RESAMPLE(kernel_sigma, OPTION_POSITIVE, .length = 3),
    RESAMPLE(kernel_alpha, OPTION_POSITIVE),
    RESAMPLE(kernel_a, OPTION_NEGATIVE),
    RESAMPLE(unnormalized, OPTION_FLAG),
    RESAMPLE(extrapolate, OPTION_FLAG),
    RESAMPLE(clip, OPTION_FLAG),
    RESAMPLE(argmax, OPTION_FLAG),
    RESAMPLE(score_type, OPTION_CHOICE, VW_ENUM_TYPE),
    {"rank", AT(reorientation.rank), .kind = OPTION_COUNT},
    {"component", AT(reorientation.component), .kind = OPTION_COUNT, .length = 9},
    {"input_axes", AT(input_axes), .kind = OPTION_NUMBER, .length = 9,
     .pointer = AT(reorientation.input_axes)},
    {"output_axes", AT(output_axes), .kind = OPTION_NUMBER, .length = 9,
     .pointer = AT(reorientation.output_axes)},

    FILTER(stencil, OPTION_CHOICE, VW_ENUM_GRADIENT_STENCIL),
    FILTER(output, OPTION_CHOICE, VW_ENUM_GRADIENT_OUTPUT),
    FILTER(physical, OPTION_FLAG),
    {"vector_axes", AT(vector_axes), .kind = OPTION_COUNT, .length = 3,
     .pointer = AT(filter.vector_axes)},
    FILTER(window, OPTION_SIZE, .length = 3),
    FILTER(sigma, OPTION_NUMBER, .length = 3),
    FILTER(radius, OPTION_SIZE, .length = 3),
    FILTER(reduce, OPTION_CHOICE, VW_ENUM_REDUCTION, .given = AT(has_reduce)),
    FILTER(keep_remainder, OPTION_FLAG),

    RUN(device, OPTION_TEXT),
    RUN(threads, OPTION_COUNT),
    RUN(max_memory, OPTION_BYTES),
    RUN(max_device_memory, OPTION_BYTES),
    RUN(count_saturated, OPTION_FLAG),
    {0},
};
/* clang-format on */

PyObject *native_job_options(PyObject *module, PyObject *nothing)
{
    (void)module, (void)nothing;
    return options_to_dict(job_options);
}

bool start_job(PyObject *settings, job *work)
{
    *work = (job){.options = {.struct_size = sizeof work->options},
                  .reorientation = {.struct_size = sizeof work->reorientation},
                  .filter = {.struct_size = sizeof work->filter},
                  .run = {.struct_size = sizeof work->run, .report = &work->report},
                  .report = {.struct_size = sizeof work->report}};
    PyObject *dict = PyObject_GenericGetDict(settings, NULL);
    const bool done = dict && read_options(dict, job_options, work);
    Py_XDECREF(dict);
    work->options.reorientation = work->reorientation.rank ? &work->reorientation : NULL;
    /* These defaults wait until now, since the kind of a lazy image's values is known late. */
    const bool is_labels = work->options.values == VW_VALUES_LABELS;
    if (work->has_antialias && !work->options.interp[0] && !is_labels)
        work->options.interp[0] = VW_LINEAR;
    if (!work->has_reduce && is_labels)
        work->filter.reduce = VW_REDUCE_MODE;
    return done;
}

bool read_job(PyObject *tuple, job *work)
{
    work->transform = NULL;
    PyObject *source, *mask, *settings, *steps;
    vw_error err;
    if (!PyArg_ParseTuple(tuple, "OOOO", &source, &mask, &settings, &steps) ||
        !start_job(settings, work) || !read_operand(source, &work->source) ||
        (mask != Py_None && !read_operand(mask, &work->mask)) ||
        !read_transform(steps, work->source.info.grid.ndim, &work->transform))
        return false;
    work->options.mask = work->filter.mask = mask == Py_None ? NULL : &work->mask;
    work->options.transform = work->transform;
    return succeeded(vw_refuse_unused_options(&work->options, &err), &err);
}

void give_frame_matrices(const char *bytes, Py_ssize_t length, int ndim,
                         vw_resample_options *options)
{
    /* The content of a bytes object is aligned for doubles. */
    options->frame_matrices = (const void *)bytes;
    options->frame_matrix_count = length / (Py_ssize_t)sizeof(double) / ndim / (ndim + 1);
}

bool read_grid_job(PyObject *tuple, job *work, vw_image *target)
{
    PyObject *job_tuple, *target_tuple, *index_tuple;
    const char *operation, *frame_matrices;
    Py_ssize_t frame_bytes;
    work->transform = NULL;
    if (!PyArg_ParseTuple(tuple, "sOOOz#", &operation, &job_tuple, &target_tuple, &index_tuple,
                          &frame_matrices, &frame_bytes) ||
        !read_job(job_tuple, work) || !read_operand(target_tuple, target))
        return false;
    work->makes_coefficients = strcmp(operation, "spline_coefficients") == 0;
    for (int kind = 1; vw_enum_name(VW_ENUM_FILTER_KIND, kind); kind++)
        if (strcmp(operation, vw_enum_name(VW_ENUM_FILTER_KIND, kind)) == 0)
            work->filter.kind = (vw_filter_kind)kind;
    const int ndim = work->source.info.grid.ndim;
    work->options.index_matrix = index_tuple == Py_None ? NULL : work->index_matrix;
    give_frame_matrices(frame_matrices, frame_bytes, ndim, &work->options);
    return read_doubles(index_tuple, work->index_matrix, 12);
}

static bool read_grid_call(call *self)
{
    PyObject *job_tuple;
    job *work = &self->work;
    int wait;
    if (!PyArg_ParseTuple(self->arguments, "Op", &job_tuple, &wait) ||
        !read_grid_job(job_tuple, work, &self->target))
        return false;
    /* A field may be freed as soon as the call returns, so no queued work may still need it. */
    work->run.wait = wait || (work->transform && !vw_transform_matrix(work->transform, NULL));
    return true;
}

static vw_status run_grid_call(const call *self, vw_error *err)
{
    const job *work = &self->work;
    const vw_image *target = &self->target;
    if (work->filter.kind)
        return vw_filter(&work->source, target, &work->filter, &work->run, err);
    if (work->makes_coefficients)
        return vw_spline_coefficients(&work->source, target, &work->options, &work->run, err);
    return vw_resample(&work->source, target, &work->options, &work->run, err);
}

PyObject *native_grid_call(PyObject *module, PyObject *arguments)
{
    (void)module;
    return new_call(arguments, read_grid_call, run_grid_call);
}
