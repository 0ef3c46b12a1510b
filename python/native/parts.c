/* One part of a larger job: what it needs, and making it. Planning takes microseconds, so each call
 * does its own and nothing is kept between them. */
#include "native.h"

#include <string.h>

/* It points into itself, so it must not be copied. */
typedef struct planned {
    job work;
    vw_plan *plan;
} planned;

/* Release it with release_planned, after a failure too. */
static bool read_planned(PyObject *tuple, planned *out)
{
    PyObject *filter_tuple, *job_tuple, *target_tuple, *matrix_tuple, *range_tuple;
    job *work = &out->work;
    vw_image target;
    double index_matrix[12], range[2];
    vw_error err;
    *out = (planned){0};
    if (!PyArg_ParseTuple(tuple, "OOOOO", &filter_tuple, &job_tuple, &target_tuple, &matrix_tuple,
                          &range_tuple) ||
        !read_job(job_tuple, work) || !read_operand(target_tuple, &target) ||
        !read_doubles(matrix_tuple, index_matrix, 12) || !read_doubles(range_tuple, range, 2))
        return false;
    if (filter_tuple != Py_None) {
        filter chosen;
        return read_filter_of_job(filter_tuple, work, &chosen) &&
               succeeded(vw_plan_filter(&work->source.info, target.info.type, &chosen.options,
                                        &out->plan, &err),
                         &err);
    }
    vw_resample_options options = work->options;
    options.index_matrix = matrix_tuple == Py_None ? NULL : index_matrix;
    options.input_range = range_tuple == Py_None ? NULL : range;
    return succeeded(vw_plan_resample(&work->source.info, &target.info.grid, target.info.type,
                                      &options, &out->plan, &err),
                     &err);
}

static void release_planned(planned *self)
{
    vw_plan_free(self->plan);
    vw_transform_free(self->work.transform);
}

/* ---- Needs ----------------------------------------------------------------------------------- */

/* The rows that Python reads and writes as int64. */
typedef struct spatial_box {
    int64_t start[3], size[3];
} spatial_box;

typedef struct needed_box {
    int64_t owner; /* the number of the output box that needs it */
    spatial_box box;
} needed_box;

/* With `found` NULL, it only counts. */
static vw_status list_needs(const vw_plan *plan, const spatial_box *wanted, int64_t wanted_count,
                            needed_box *found, int64_t *found_count, vw_error *err)
{
    *found_count = 0;
    for (int64_t i = 0; i < wanted_count; i++) {
        vw_box output = {.size[VW_FRAME] = 1}, inputs[VW_MAX_BOXES];
        int count;
        memcpy(output.start, wanted[i].start, sizeof wanted[i].start);
        memcpy(output.size, wanted[i].size, sizeof wanted[i].size);
        const vw_status status = vw_plan_input_boxes(plan, &output, inputs, &count, err);
        if (status != VW_OK)
            return status;
        for (int b = 0; found && b < count; b++) {
            needed_box *row = &found[*found_count + b];
            row->owner = i;
            memcpy(row->box.start, inputs[b].start, sizeof row->box.start);
            memcpy(row->box.size, inputs[b].size, sizeof row->box.size);
        }
        *found_count += count;
    }
    return VW_OK;
}

/* The content of a bytes object is aligned for int64. */
static PyObject *needs_to_bytes(const vw_plan *plan, const void *wanted, Py_ssize_t wanted_bytes)
{
    const int64_t wanted_count = wanted_bytes / (Py_ssize_t)sizeof(spatial_box);
    int64_t count;
    vw_error err;
    if (!succeeded(list_needs(plan, wanted, wanted_count, NULL, &count, &err), &err))
        return NULL;
    PyObject *rows = PyBytes_FromStringAndSize(NULL, count * (Py_ssize_t)sizeof(needed_box));
    if (rows && !succeeded(list_needs(plan, wanted, wanted_count, (void *)PyBytes_AsString(rows),
                                      &count, &err),
                           &err))
        Py_CLEAR(rows);
    return rows;
}

PyObject *native_input_boxes(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *whole_tuple, *result = NULL;
    const char *wanted;
    Py_ssize_t wanted_bytes;
    if (!PyArg_ParseTuple(arguments, "Oy#", &whole_tuple, &wanted, &wanted_bytes))
        return NULL;
    planned whole;
    if (read_planned(whole_tuple, &whole))
        result = needs_to_bytes(whole.plan, wanted, wanted_bytes);
    release_planned(&whole);
    return result;
}

/* ---- Running --------------------------------------------------------------------------------- */

/* The library takes a part's type and components on trust, so they are checked here. */
static bool read_part(PyObject *tuple, const vw_image_info *whole, vw_part *part)
{
    PyObject *operand, *start;
    vw_image image;
    if (!PyArg_ParseTuple(tuple, "OO", &operand, &start) || !read_operand(operand, &image))
        return false;
    if (image.info.type != whole->type || image.info.components != whole->components) {
        PyErr_SetString(PyExc_ValueError, "a chunk's type or channels are not those of its array");
        return false;
    }
    *part = (vw_part){vw_box_of_image(&image.info), image.buffer};
    return read_integers(start, part->box.start, 3);
}

static bool run_part(planned *whole, PyObject *input_tuples, PyObject *output_tuple)
{
    const Py_ssize_t count = PyTuple_Size(input_tuples);
    vw_part output, *inputs = PyMem_Calloc((size_t)count + 1, sizeof *inputs);
    if (!inputs) {
        PyErr_NoMemory();
        return false;
    }
    bool done = read_part(output_tuple, vw_plan_output(whole->plan), &output);
    for (Py_ssize_t i = 0; done && i < count; i++)
        done = read_part(PyTuple_GetItem(input_tuples, i), &whole->work.source.info, &inputs[i]);
    if (done) {
        vw_error err;
        unlocked stretch;
        vw_run_options *run = &whole->work.run;
        run->wait = true; /* the next task may be on another thread, and so on another stream */
        unlock_for_run(&stretch, run);
        const vw_status status =
            vw_plan_run_part(whole->plan, inputs, (int)count, &output, run, &err);
        relock_after_run(&stretch, run);
        done = succeeded(status, &err);
    }
    PyMem_Free(inputs);
    return done;
}

PyObject *native_run_part(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *whole_tuple, *input_tuples, *output_tuple;
    if (!PyArg_ParseTuple(arguments, "OO!O", &whole_tuple, &PyTuple_Type, &input_tuples,
                          &output_tuple))
        return NULL;
    planned whole;
    const bool done =
        read_planned(whole_tuple, &whole) && run_part(&whole, input_tuples, output_tuple);
    release_planned(&whole);
    return done ? Py_BuildValue("z", fallback_note(&whole.work.report)) : NULL;
}
