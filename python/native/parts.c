/* A plan, and one part of its output: what that needs, and making it. */
#include "native.h"

#include <stdlib.h>

static const char capsule_name[] = "voxwarp.plan";

/* This points into itself, so it must not be copied. */
typedef struct planned {
    job work;
    double input_range[2];
    vw_plan *plan;
    PyObject *arguments; /* which `work` points into */
} planned;

static void free_planned(planned *self)
{
    vw_plan_free(self->plan);
    vw_transform_free(self->work.transform);
    Py_XDECREF(self->arguments);
    free(self);
}

static void free_capsule(PyObject *capsule)
{
    free_planned(PyCapsule_GetPointer(capsule, capsule_name));
}

static bool read_planned(planned *out)
{
    PyObject *job_tuple, *range_tuple;
    job *work = &out->work;
    vw_image target;
    vw_error err;
    if (!PyArg_ParseTuple(out->arguments, "OO", &job_tuple, &range_tuple) ||
        !read_grid_job(job_tuple, work, &target) || !read_doubles(range_tuple, out->input_range, 2))
        return false;
    if (range_tuple != Py_None)
        work->options.input_range = work->filter.input_range = out->input_range;
    const vw_image_info *input = &work->source.info, *output = &target.info;
    unlocked stretch = unlock(); /* planning a warp scans its field */
    const vw_status status =
        work->filter.kind ? vw_plan_filter(input, output->type, &work->filter, &out->plan, &err)
                          : vw_plan_resample(input, &output->grid, output->type, &work->options,
                                             &out->plan, &err);
    relock(&stretch);
    return succeeded(status, &err);
}

PyObject *native_plan(PyObject *module, PyObject *arguments)
{
    (void)module;
    planned *self = calloc(1, sizeof *self);
    if (!self)
        return PyErr_NoMemory();
    self->arguments = Py_NewRef(arguments);
    PyObject *capsule = read_planned(self) ? PyCapsule_New(self, capsule_name, free_capsule) : NULL;
    if (!capsule)
        free_planned(self);
    return capsule;
}

/* ---- Needs ----------------------------------------------------------------------------------- */

/* A row that Python reads as int64. */
typedef struct needed_box {
    int64_t owner; /* the number of the output box that needs it */
    vw_box box;
} needed_box;

/* Lists the input boxes that the wanted ones need, or only counts them if `found` is NULL. */
static vw_status list_needs(const vw_plan *plan, const vw_box *wanted, int64_t wanted_count,
                            needed_box *found, int64_t *found_count, vw_error *err)
{
    *found_count = 0;
    for (int64_t i = 0; i < wanted_count; i++) {
        vw_box inputs[VW_MAX_BOXES];
        int count;
        const vw_status status = vw_plan_input_boxes(plan, &wanted[i], inputs, &count, err);
        if (status != VW_OK)
            return status;
        for (int b = 0; found && b < count; b++)
            found[*found_count + b] = (needed_box){i, inputs[b]};
        *found_count += count;
    }
    return VW_OK;
}

/* The content of a bytes object is aligned for int64. */
static PyObject *needs_to_bytes(const vw_plan *plan, const void *wanted, Py_ssize_t wanted_bytes)
{
    const int64_t wanted_count = wanted_bytes / (Py_ssize_t)sizeof(vw_box);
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
    PyObject *capsule;
    const char *wanted;
    Py_ssize_t wanted_bytes;
    if (!PyArg_ParseTuple(arguments, "Oy#", &capsule, &wanted, &wanted_bytes))
        return NULL;
    const planned *whole = PyCapsule_GetPointer(capsule, capsule_name);
    return whole ? needs_to_bytes(whole->plan, wanted, wanted_bytes) : NULL;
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
    return read_integers(start, part->box.start, 4);
}

static bool run_part(const planned *whole, PyObject *input_tuples, PyObject *output_tuple,
                     vw_report *report)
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
        vw_run_options run = whole->work.run; /* a copy, since threads share the plan */
        run.report = report;
        run.wait = true; /* the next task may be on another thread, and so on another stream */
        unlock_for_run(&stretch, &run);
        const vw_status status =
            vw_plan_run_part(whole->plan, inputs, (int)count, &output, &run, &err);
        relock_after_run(&stretch, &run);
        done = succeeded(status, &err);
    }
    PyMem_Free(inputs);
    return done;
}

PyObject *native_run_part(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *capsule, *input_tuples, *output_tuple;
    if (!PyArg_ParseTuple(arguments, "OO!O", &capsule, &PyTuple_Type, &input_tuples, &output_tuple))
        return NULL;
    const planned *whole = PyCapsule_GetPointer(capsule, capsule_name);
    vw_report report = {.struct_size = sizeof report};
    if (!whole || !run_part(whole, input_tuples, output_tuple, &report))
        return NULL;
    return Py_BuildValue("zL", fallback_note(&report), (long long)report.saturated);
}
