/* The functions of <voxwarp/batch.h>, for tensors of the shape (items, channels, ..., x). */
#include "native.h"

#include <voxwarp/batch.h>

#include <stdlib.h>

enum { MAX_AXES = 5 };

static const char capsule_name[] = "voxwarp.batch_options";

/* ---- Options, which are read once for many calls --------------------------------------------- */

static void free_options(PyObject *capsule)
{
    free(PyCapsule_GetPointer(capsule, capsule_name));
}

PyObject *native_batch_options(PyObject *module, PyObject *settings)
{
    (void)module;
    job work;
    vw_error err;
    if (!start_job(settings, &work) ||
        !succeeded(vw_refuse_unused_options(&work.options, &err), &err))
        return NULL;
    vw_resample_options *options = malloc(sizeof *options);
    if (!options)
        return PyErr_NoMemory();
    *options = work.options;
    PyObject *capsule = PyCapsule_New(options, capsule_name, free_options);
    if (!capsule)
        free(options);
    return capsule;
}

/* ---- Tensors --------------------------------------------------------------------------------- */

/* The order of a tensor's axes. The spatial ones always end with x. */
typedef enum layout {
    CHANNELS_FIRST, /* items, channels, spatial axes */
    CHANNELS_LAST,  /* items, spatial axes, channels */
    MATRICES        /* items, rows, columns */
} layout;

static int role_of_axis(layout order, int axis, int count)
{
    if (axis == 0)
        return VW_FRAME;
    if (order == CHANNELS_LAST)
        return axis == count - 1 ? VW_COMPONENT : count - 2 - axis;
    return order == CHANNELS_FIRST && axis == 1 ? VW_COMPONENT : count - 1 - axis;
}

/* Reads a Tensor of _native.pyi, which must have `ndim` spatial axes. None is an absent one. */
static bool read_tensor(PyObject *tuple, layout order, int ndim, vw_tensor *tensor)
{
    *tensor = (vw_tensor){0};
    if (tuple == Py_None)
        return true;
    PyObject *address, *shape_tuple, *strides_tuple;
    int type;
    int64_t shape[MAX_AXES] = {0}, strides[MAX_AXES] = {0};
    if (!PyArg_ParseTuple(tuple, "OiOO", &address, &type, &shape_tuple, &strides_tuple) ||
        !read_integers(shape_tuple, shape, MAX_AXES) ||
        !read_integers(strides_tuple, strides, MAX_AXES))
        return false;
    const int count = order == MATRICES ? 3 : ndim + 2;
    if (PyTuple_Size(shape_tuple) != count) {
        PyErr_Format(PyExc_ValueError, "a tensor of the shape %R must have %d axes", shape_tuple,
                     count);
        return false;
    }
    *tensor = (vw_tensor){PyLong_AsVoidPtr(address), .type = type, .size = {1, 1, 1, 1, 1}};
    for (int axis = 0; axis < count; axis++) {
        const int role = role_of_axis(order, axis, count);
        tensor->size[role] = shape[axis];
        tensor->stride[role] = strides[axis] * (int64_t)vw_type_size(tensor->type);
    }
    return !PyErr_Occurred();
}

/* ---- Calls ----------------------------------------------------------------------------------- */

/* In the order of BatchFunction in _native.pyi. */
typedef enum function { WARP, SPLAT, MAPPING_GRADIENT, RESIZE, RESIZE_GRADIENT } function;

/* A call points into itself, so it must not be copied. */
typedef struct batch_call {
    function function;
    vw_tensor first, second; /* the two that every function takes, in its own order */
    vw_tensor by_matrix, by_field;
    vw_mapping mapping;
    vw_scaling scaling;
    double index_matrix[12];
    vw_resample_options options;
    vw_batch_run run;
} batch_call;

static bool read_mapping(PyObject *tuple, int ndim, batch_call *work)
{
    vw_mapping *mapping = &work->mapping;
    PyObject *rows, *matrix, *field, *matrix_tangent, *field_tangent, *by_matrix, *by_field;
    int kind, interp, z_first, vectors_last;
    if (!PyArg_ParseTuple(tuple, "(iipp)OOOOOOO", &kind, &interp, &z_first, &vectors_last, &rows,
                          &matrix, &field, &matrix_tangent, &field_tangent, &by_matrix, &by_field))
        return false;
    *mapping = (vw_mapping){sizeof *mapping, ndim, .field_kind = kind, .field_interp = interp,
                            .z_first = z_first};
    work->options.index_matrix = rows == Py_None ? NULL : work->index_matrix;
    const layout order = vectors_last ? CHANNELS_LAST : CHANNELS_FIRST;
    return read_doubles(rows, work->index_matrix, 12) &&
           read_tensor(matrix, MATRICES, ndim, &mapping->matrix) &&
           read_tensor(field, order, ndim, &mapping->field) &&
           read_tensor(matrix_tangent, MATRICES, ndim, &mapping->matrix_tangent) &&
           read_tensor(field_tangent, order, ndim, &mapping->field_tangent) &&
           read_tensor(by_matrix, MATRICES, ndim, &work->by_matrix) &&
           read_tensor(by_field, order, ndim, &work->by_field);
}

static bool read_scaling(PyObject *tuple, int ndim, vw_scaling *scaling)
{
    PyObject *factors;
    int align, as_pytorch;
    if (!PyArg_ParseTuple(tuple, "ipO", &align, &as_pytorch, &factors))
        return false;
    *scaling = (vw_scaling){sizeof *scaling, ndim, .align = align, .as_pytorch = as_pytorch};
    return read_doubles(factors, scaling->factor, 3);
}

static bool read_call(PyObject *arguments, batch_call *work)
{
    PyObject *first, *second, *geometry, *capsule, *queue, *scratch;
    int which, ndim, is_cuda, threads, deterministic;
    long long scratch_bytes;
    if (!PyArg_ParseTuple(arguments, "iiOOOOpOipOL", &which, &ndim, &first, &second, &geometry,
                          &capsule, &is_cuda, &queue, &threads, &deterministic, &scratch,
                          &scratch_bytes))
        return false;
    if (ndim < 1 || ndim > 3) {
        PyErr_Format(PyExc_ValueError, "a tensor must have 1 to 3 spatial axes, not %d", ndim);
        return false;
    }
    const vw_resample_options *options = PyCapsule_GetPointer(capsule, capsule_name);
    if (!options)
        return false;
    work->function = which;
    work->options = *options;
    work->run = (vw_batch_run){sizeof work->run,
                               .memory = is_cuda ? VW_MEMORY_CUDA : VW_MEMORY_HOST,
                               .queue = PyLong_AsVoidPtr(queue),
                               .threads = threads,
                               .deterministic = deterministic,
                               .scratch = PyLong_AsVoidPtr(scratch),
                               .scratch_bytes = scratch_bytes};
    return read_tensor(first, CHANNELS_FIRST, ndim, &work->first) &&
           read_tensor(second, CHANNELS_FIRST, ndim, &work->second) &&
           (work->function < RESIZE ? read_mapping(geometry, ndim, work)
                                    : read_scaling(geometry, ndim, &work->scaling));
}

static const vw_tensor *if_present(const vw_tensor *tensor)
{
    return tensor->type ? tensor : NULL;
}

static vw_status make_call(const batch_call *work, vw_error *err)
{
    const vw_tensor *first = &work->first, *second = &work->second;
    const vw_resample_options *options = &work->options;
    switch (work->function) {
    case WARP: return vw_warp_batch(first, &work->mapping, second, options, &work->run, err);
    case SPLAT: return vw_splat_batch(first, &work->mapping, second, options, &work->run, err);
    case MAPPING_GRADIENT:
        return vw_mapping_gradient(first, &work->mapping, second, if_present(&work->by_matrix),
                                   if_present(&work->by_field), options, &work->run, err);
    case RESIZE: return vw_resize_batch(first, &work->scaling, second, options, &work->run, err);
    case RESIZE_GRADIENT: break;
    }
    return vw_resize_gradient(first, &work->scaling, second, options, &work->run, err);
}

PyObject *native_run_batch(PyObject *module, PyObject *arguments)
{
    (void)module;
    batch_call work;
    if (!read_call(arguments, &work))
        return NULL;
    vw_error err;
    vw_status status = VW_OK;
    int64_t needed = 0;
    unlocked stretch = unlock();
    if (work.run.memory == VW_MEMORY_CUDA && !work.run.scratch) {
        work.run.scratch_needed = &needed;
        status = make_call(&work, &err);
        work.run.scratch_needed = NULL;
    }
    if (status == VW_OK && !needed)
        status = make_call(&work, &err);
    relock(&stretch);
    return succeeded(status, &err) ? PyLong_FromLongLong(needed) : NULL;
}
