/* The filters. */
#include "native.h"

static bool read_filter(PyObject *tuple, int ndim, vw_value_kind values, filter *out)
{
    int kind, stencil, output, physical, x_last, reduce, keep_remainder;
    PyObject *window, *sigma;
    if (!PyArg_ParseTuple(tuple, "iiippOOip", &kind, &stencil, &output, &physical, &x_last, &window,
                          &sigma, &reduce, &keep_remainder))
        return false;
    if (reduce < 0) /* the user has named none */
        reduce = values == VW_VALUES_LABELS ? VW_REDUCE_MODE : VW_REDUCE_MEAN;
    for (int a = 0; a < ndim; a++)
        out->vector_axes[a] = x_last ? ndim - 1 - a : a;
    out->options = (vw_filter_options){.struct_size = sizeof out->options,
                                       .kind = (vw_filter_kind)kind,
                                       .stencil = (vw_gradient_stencil)stencil,
                                       .output = (vw_gradient_output)output,
                                       .physical = physical,
                                       .vector_axes = out->vector_axes,
                                       .reduce = (vw_reduction)reduce,
                                       .keep_remainder = keep_remainder};
    return read_integers(window, out->options.window, 3) &&
           read_doubles(sigma, out->options.sigma, 3);
}

bool read_filter_of_job(PyObject *tuple, const job *work, filter *out)
{
    if (!read_filter(tuple, work->source.info.grid.ndim, work->options.values, out))
        return false;
    const vw_resample_options *shared = &work->options;
    vw_filter_options *options = &out->options;
    for (int a = 0; a < 3; a++)
        options->boundary[a] = shared->boundary[a];
    options->fill = shared->fill;
    options->precision = shared->precision;
    options->rounding = shared->rounding;
    options->has_nodata = shared->has_nodata;
    options->nodata = shared->nodata;
    options->nodata_is_stated = shared->nodata_is_stated;
    options->has_min_weight = shared->has_min_weight;
    options->min_weight = shared->min_weight;
    options->mask = shared->mask;
    options->label_rule = shared->label_rule;
    options->values = shared->values;
    options->has_fill = shared->has_fill;
    options->is_color = shared->is_color;
    options->has_alpha = shared->has_alpha;
    return true;
}

PyObject *native_filter(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *filter_tuple, *job_tuple, *target_tuple;
    int wait;
    if (!PyArg_ParseTuple(arguments, "OOOp", &filter_tuple, &job_tuple, &target_tuple, &wait))
        return NULL;
    job work;
    filter chosen;
    vw_image target;
    bool done = read_job(job_tuple, &work) && read_operand(target_tuple, &target) &&
                read_filter_of_job(filter_tuple, &work, &chosen);
    if (done) {
        vw_error err;
        unlocked stretch;
        work.run.wait = wait;
        unlock_for_run(&stretch, &work.run);
        const vw_status status = vw_filter(&work.source, &target, &chosen.options, &work.run, &err);
        relock_after_run(&stretch, &work.run);
        done = succeeded(status, &err);
    }
    vw_transform_free(work.transform);
    return done ? Py_BuildValue("z", fallback_note(&work.report)) : NULL;
}

PyObject *native_filtered_grid(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *filter_tuple, *grid_tuple;
    vw_image_info input = {.type = VW_FLOAT32, .components = 1, .frames = 1};
    filter chosen;
    vw_plan *plan;
    vw_error err;
    if (!PyArg_ParseTuple(arguments, "OO", &filter_tuple, &grid_tuple) ||
        !read_grid(grid_tuple, &input.grid) ||
        !read_filter(filter_tuple, input.grid.ndim, VW_VALUES_PLAIN, &chosen) ||
        !succeeded(vw_plan_filter(&input, 0, &chosen.options, &plan, &err), &err))
        return NULL;
    PyObject *grid = grid_to_tuple(&vw_plan_output(plan)->grid);
    vw_plan_free(plan);
    return grid;
}
