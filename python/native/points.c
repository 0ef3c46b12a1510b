/* Sampling at points, once or through a sampler. */
#include "native.h"

#include <stdlib.h>

static const char capsule_name[] = "voxwarp.sampler";

typedef struct held_sampler {
    vw_sampler *sampler;
    vw_run_options limits; /* on threads and memory, for each call */
} held_sampler;

static bool read_query(PyObject *tuple, call *self)
{
    PyObject *points, *values;
    int gradient, wait;
    if (!PyArg_ParseTuple(tuple, "OOpp", &points, &values, &gradient, &wait))
        return false;
    self->work.options.gradient = gradient;
    self->work.run.wait = wait;
    return read_operand(points, &self->points) && read_operand(values, &self->target);
}

static bool read_coordinates(PyObject *tuple, job *work)
{
    const char *nodes[3] = {0};
    Py_ssize_t bytes[3] = {0};
    int world;
    if (!PyArg_ParseTuple(tuple, "p|y#y#y#", &world, &nodes[0], &bytes[0], &nodes[1], &bytes[1],
                          &nodes[2], &bytes[2]))
        return false;
    work->options.world = world;
    for (int a = 0; a < 3 && nodes[a]; a++) {
        if (bytes[a] / (Py_ssize_t)sizeof(double) != work->source.info.grid.size[a]) {
            PyErr_SetString(PyExc_ValueError, "an axis must have a node for each voxel");
            return false;
        }
        work->options.axes[a] = (const void *)nodes[a]; /* bytes are aligned for doubles */
    }
    return true;
}

static bool read_points_call(call *self)
{
    PyObject *job_tuple, *coordinates, *query;
    return PyArg_ParseTuple(self->arguments, "OOO", &job_tuple, &coordinates, &query) &&
           read_job(job_tuple, &self->work) && read_coordinates(coordinates, &self->work) &&
           read_query(query, self);
}

static vw_status run_points_call(const call *self, vw_error *err)
{
    const job *work = &self->work;
    return vw_sample(&work->source, &self->points, &self->target, &work->options, &work->run, err);
}

PyObject *native_points_call(PyObject *module, PyObject *arguments)
{
    (void)module;
    return new_call(arguments, read_points_call, run_points_call);
}

static void free_held(held_sampler *held)
{
    vw_sampler_free(held->sampler);
    free(held);
}

static void free_capsule(PyObject *capsule)
{
    free_held(PyCapsule_GetPointer(capsule, capsule_name));
}

static PyObject *create_capsule(job *work)
{
    held_sampler *held = calloc(1, sizeof *held);
    if (!held)
        return PyErr_NoMemory();
    held->limits = (vw_run_options){.struct_size = sizeof held->limits,
                                    .threads = work->run.threads,
                                    .max_memory = work->run.max_memory,
                                    .max_device_memory = work->run.max_device_memory};
    work->run.wait = true; /* the input may go on return, and calls may come on other streams */
    vw_error err;
    unlocked stretch;
    unlock_for_run(&stretch, &work->run);
    const vw_status status =
        vw_sampler_create(&work->source, &work->options, &work->run, &held->sampler, &err);
    relock_after_run(&stretch, &work->run);
    PyObject *capsule =
        succeeded(status, &err) ? PyCapsule_New(held, capsule_name, free_capsule) : NULL;
    if (!capsule)
        free_held(held);
    return capsule;
}

PyObject *native_create_sampler(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *job_tuple, *coordinates, *capsule = NULL;
    if (!PyArg_ParseTuple(arguments, "OO", &job_tuple, &coordinates))
        return NULL;
    job work;
    if (read_job(job_tuple, &work) && read_coordinates(coordinates, &work))
        capsule = create_capsule(&work);
    vw_transform_free(work.transform);
    if (!capsule)
        return NULL;
    return Py_BuildValue("Nsz", capsule, work.report.device, fallback_note(&work.report));
}

/* The call's arguments keep the sampler alive, even if another thread closes its Sampler. */
static bool read_sampler_call(call *self)
{
    PyObject *capsule, *query;
    if (!PyArg_ParseTuple(self->arguments, "OO", &capsule, &query))
        return false;
    const held_sampler *held = PyCapsule_GetPointer(capsule, capsule_name);
    if (!held)
        return false;
    self->sampler = held->sampler;
    self->work.run = held->limits;
    return read_query(query, self);
}

static vw_status run_sampler_call(const call *self, vw_error *err)
{
    return vw_sampler_sample(self->sampler, &self->points, &self->target,
                             self->work.options.gradient, &self->work.run, err);
}

PyObject *native_sampler_call(PyObject *module, PyObject *arguments)
{
    (void)module;
    return new_call(arguments, read_sampler_call, run_sampler_call);
}
