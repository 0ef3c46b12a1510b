/* Sampling at points, once or through a sampler. */
#include "native.h"

#include <stdlib.h>

static const char capsule_name[] = "voxwarp.sampler";

typedef struct held_sampler {
    vw_sampler *sampler;
    vw_run_options limits; /* on threads and memory, for each call */
} held_sampler;

/* The points and the values of one call. */
typedef struct query {
    vw_image points, values;
    int gradient, wait;
} query;

static bool read_query(PyObject *tuple, query *asked)
{
    PyObject *points, *values;
    return PyArg_ParseTuple(tuple, "OOpp", &points, &values, &asked->gradient, &asked->wait) &&
           read_operand(points, &asked->points) && read_operand(values, &asked->values);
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

PyObject *native_sample(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *job_tuple, *coordinates, *query_tuple;
    if (!PyArg_ParseTuple(arguments, "OOO", &job_tuple, &coordinates, &query_tuple))
        return NULL;
    job work;
    query asked;
    bool done = read_job(job_tuple, &work) && read_coordinates(coordinates, &work) &&
                read_query(query_tuple, &asked);
    if (done) {
        work.options.gradient = asked.gradient;
        work.run.wait = asked.wait;
        vw_error err;
        unlocked stretch;
        unlock_for_run(&stretch, &work.run);
        const vw_status status =
            vw_sample(&work.source, &asked.points, &asked.values, &work.options, &work.run, &err);
        relock_after_run(&stretch, &work.run);
        done = succeeded(status, &err);
    }
    vw_transform_free(work.transform);
    return done ? Py_BuildValue("z", fallback_note(&work.report)) : NULL;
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

PyObject *native_ask_sampler(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *capsule, *query_tuple;
    query asked;
    if (!PyArg_ParseTuple(arguments, "OO", &capsule, &query_tuple) ||
        !read_query(query_tuple, &asked))
        return NULL;
    /* `arguments` keeps the capsule alive, even if another thread closes its Sampler. */
    const held_sampler *held = PyCapsule_GetPointer(capsule, capsule_name);
    if (!held)
        return NULL;
    vw_run_options run = held->limits;
    run.wait = asked.wait;
    vw_error err;
    unlocked stretch;
    unlock_for_run(&stretch, &run);
    const vw_status status =
        vw_sampler_sample(held->sampler, &asked.points, &asked.values, asked.gradient, &run, &err);
    relock_after_run(&stretch, &run);
    return succeeded(status, &err) ? Py_NewRef(Py_None) : NULL;
}
