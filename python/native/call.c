/* A call of the library whose arguments have been read. It can run again on other arrays. */
#include "native.h"

#include <stdlib.h>

static const char capsule_name[] = "voxwarp.call";

static void free_call(call *self)
{
    vw_transform_free(self->work.transform);
    Py_DECREF(self->arguments);
    free(self);
}

static void free_capsule(PyObject *capsule)
{
    free_call(PyCapsule_GetPointer(capsule, capsule_name));
}

PyObject *new_call(PyObject *arguments, bool (*read)(call *self), call_fn run)
{
    call *self = malloc(sizeof *self);
    if (!self)
        return PyErr_NoMemory();
    *self = (call){.run = run, .arguments = Py_NewRef(arguments)};
    PyObject *capsule = read(self) ? PyCapsule_New(self, capsule_name, free_capsule) : NULL;
    if (!capsule)
        free_call(self);
    return capsule;
}

/* Threads share a call, so each run changes a copy of its own. */
static void copy_call(call *copy, const call *original)
{
    *copy = *original;
    job *work = &copy->work;
    if (work->options.mask)
        work->options.mask = work->filter.mask = &work->mask;
    if (work->options.index_matrix)
        work->options.index_matrix = work->index_matrix;
    if (work->run.report)
        work->run.report = &work->report;
}

static bool read_places(PyObject *places, call *self)
{
    enum { OPERANDS = 4 };
    vw_image *const images[OPERANDS] = {&self->work.source, &self->work.mask, &self->points,
                                        &self->target};
    for (int i = 0; places != Py_None && i < OPERANDS; i++) {
        PyObject *place = PyTuple_GetItem(places, i);
        if (place == Py_None)
            continue;
        if (!place || count_items(place, 2) != 2)
            return false;
        images[i]->buffer.data = PyLong_AsVoidPtr(PyTuple_GetItem(place, 0));
        images[i]->buffer.queue = PyLong_AsVoidPtr(PyTuple_GetItem(place, 1));
    }
    return !PyErr_Occurred();
}

static bool run_unlocked(call *self)
{
    vw_error err;
    unlocked stretch;
    unlock_for_run(&stretch, &self->work.run);
    const vw_status status = self->run(self, &err);
    relock_after_run(&stretch, &self->work.run);
    return succeeded(status, &err);
}

PyObject *native_run(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *capsule, *places = Py_None, *index_matrix = Py_None, *steps = Py_None;
    if (!PyArg_UnpackTuple(arguments, "run", 1, 4, &capsule, &places, &index_matrix, &steps))
        return NULL;
    const call *original = PyCapsule_GetPointer(capsule, capsule_name);
    if (!original)
        return NULL;
    call self;
    copy_call(&self, original);
    job *work = &self.work;
    vw_transform *transform = NULL;
    bool done = read_places(places, &self) && read_doubles(index_matrix, work->index_matrix, 12) &&
                read_transform(steps, work->source.info.grid.ndim, &transform);
    if (transform)
        work->options.transform = transform;
    done = done && run_unlocked(&self);
    vw_transform_free(transform);
    if (!done)
        return NULL;
    return Py_BuildValue("Oz", work->report.misses_input ? Py_True : Py_False,
                         fallback_note(&work->report));
}
