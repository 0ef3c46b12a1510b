/* The functions of <voxwarp/batch.h>, for PyTorch's tensors of the shape (items, channels, ..., x).
 */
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

/* ---- Calls ----------------------------------------------------------------------------------- */

/* The items of the tuple to which a runner is bound: the arguments of batch_runner in
 * _native.pyi, and then the names of a tensor's attributes. */
enum {
    TYPE_CODE,
    LIBRARY_OPTIONS,
    OTHER_DEVICE,
    NEW_SCRATCH,
    CURRENT_STREAM,
    THREAD_COUNT,
    IS_DETERMINISTIC,
    SHAPE,
    STRIDE,
    DTYPE,
    DATA_PTR,
    GET_DEVICE
};

/* In the order of BatchFunction in _native.pyi. */
typedef enum function { WARP, SPLAT, MAPPING_GRADIENT, RESIZE, RESIZE_GRADIENT } function;

/* A call points into itself, so it must not be copied. */
typedef struct batch_call {
    PyObject *helpers;
    PyObject *source, *scratch; /* the first tensor, and one that the call owns or NULL */
    int64_t device;             /* the number of the source's GPU, or -1 */
    int ndim;
    function function;
    vw_tensor first, second; /* the two that every function takes, in its own order */
    vw_tensor by_matrix, by_field;
    vw_mapping mapping;
    vw_scaling scaling;
    double index_matrix[12];
    vw_resample_options options;
    vw_batch_run run;
    unlocked stretch;
} batch_call;

/* Either argument may be NULL, and then ends the list. */
static PyObject *call_helper(const batch_call *work, int helper, PyObject *one, PyObject *other)
{
    return PyObject_CallFunctionObjArgs(PyTuple_GetItem(work->helpers, helper), one, other, NULL);
}

static PyObject *attribute(const batch_call *work, PyObject *tensor, int name)
{
    return PyObject_GetAttr(tensor, PyTuple_GetItem(work->helpers, name));
}

static PyObject *call_method(const batch_call *work, PyObject *tensor, int name)
{
    return PyObject_CallMethodObjArgs(tensor, PyTuple_GetItem(work->helpers, name), NULL);
}

/* These three release `made`, which is a new reference or the NULL of a failure. */
static bool take_integer(PyObject *made, int64_t *value)
{
    *value = made ? PyLong_AsLongLong(made) : -1;
    Py_XDECREF(made);
    return *value != -1 || !PyErr_Occurred();
}

static bool take_address(PyObject *made, void **address)
{
    *address = made ? PyLong_AsVoidPtr(made) : NULL;
    Py_XDECREF(made);
    return *address || !PyErr_Occurred();
}

/* Gives the number of axes, or -1. */
static int take_axes(PyObject *made, int64_t values[MAX_AXES])
{
    const int count = made && read_integers(made, values, MAX_AXES) ? (int)PyTuple_Size(made) : -1;
    Py_XDECREF(made);
    return count;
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

static bool check_device(batch_call *work, PyObject *given)
{
    int64_t device;
    if (!take_integer(call_method(work, given, GET_DEVICE), &device))
        return false;
    if (given == work->source)
        work->device = device;
    if (device == work->device)
        return true;
    PyObject *error = call_helper(work, OTHER_DEVICE, given, work->source);
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    return false;
}

static bool read_type(const batch_call *work, PyObject *given, int64_t *type)
{
    PyObject *dtype = attribute(work, given, DTYPE);
    const bool done = dtype && take_integer(call_helper(work, TYPE_CODE, dtype, NULL), type);
    Py_XDECREF(dtype);
    return done;
}

/* None is an absent tensor. The source comes first, and sets the device and the number of axes. */
static bool read_tensor(batch_call *work, PyObject *given, layout order, vw_tensor *tensor)
{
    if (given == Py_None)
        return true;
    int64_t type, shape[MAX_AXES] = {0}, strides[MAX_AXES] = {0};
    const int count = take_axes(attribute(work, given, SHAPE), shape);
    if (count < 0 || take_axes(call_method(work, given, STRIDE), strides) < 0 ||
        !check_device(work, given) || !read_type(work, given, &type))
        return false;
    if (tensor == &work->first)
        work->ndim = count - 2;
    if (count < 3 || count != (order == MATRICES ? 3 : work->ndim + 2)) {
        PyErr_Format(PyExc_ValueError, "a tensor of %d axes does not suit the operator", count);
        return false;
    }
    *tensor = (vw_tensor){.type = (vw_type)type, .size = {1, 1, 1, 1, 1}};
    const int64_t value_bytes = (int64_t)vw_type_size(tensor->type);
    for (int axis = 0; axis < count; axis++) {
        const int role = role_of_axis(order, axis, count);
        tensor->size[role] = shape[axis];
        tensor->stride[role] = strides[axis] * value_bytes;
    }
    return take_address(call_method(work, given, DATA_PTR), &tensor->data);
}

/* ---- The other arguments --------------------------------------------------------------------- */

/* Reads a FieldForm, an index matrix and up to six tensors. */
static bool read_mapping(batch_call *work, PyObject *const *given, Py_ssize_t count)
{
    vw_mapping *mapping = &work->mapping;
    vw_tensor *const tensors[] = {&mapping->matrix,         &mapping->field,
                                  &mapping->matrix_tangent, &mapping->field_tangent,
                                  &work->by_matrix,         &work->by_field};
    int64_t form[4] = {0};
    if (!read_integers(given[0], form, 4) || !read_doubles(given[1], work->index_matrix, 12))
        return false;
    *mapping = (vw_mapping){sizeof *mapping, work->ndim, .field_kind = (vw_field_kind)form[0],
                            .field_interp = (vw_interp)form[1], .z_first = form[2]};
    work->options.index_matrix = given[1] == Py_None ? NULL : work->index_matrix;
    const layout of_fields = form[3] ? CHANNELS_LAST : CHANNELS_FIRST;
    for (int i = 0; i < 6 && i + 2 < count; i++)
        if (!read_tensor(work, given[i + 2], i % 2 ? of_fields : MATRICES, tensors[i]))
            return false;
    return true;
}

/* Reads a ScalingForm and the factors. */
static bool read_scaling(batch_call *work, PyObject *const *given)
{
    int64_t form[2] = {0};
    if (!read_integers(given[0], form, 2))
        return false;
    work->scaling = (vw_scaling){sizeof work->scaling, work->ndim, .align = (vw_align)form[0],
                                 .as_pytorch = form[1]};
    return read_doubles(given[1], work->scaling.factor, 3);
}

static bool read_sampling(batch_call *work, PyObject *sampling)
{
    PyObject *ndim = PyLong_FromLong(work->ndim);
    PyObject *capsule = ndim ? call_helper(work, LIBRARY_OPTIONS, sampling, ndim) : NULL;
    const vw_resample_options *options =
        capsule ? PyCapsule_GetPointer(capsule, capsule_name) : NULL;
    if (options)
        work->options = *options;
    Py_XDECREF(capsule);
    Py_XDECREF(ndim);
    return options;
}

/* PyTorch's allocator reuses this memory only for work that is queued later on the same stream. */
static void *get_scratch(void *context, int64_t bytes)
{
    batch_call *work = context;
    void *address = NULL;
    relock(&work->stretch);
    PyObject *size = PyLong_FromLongLong(bytes);
    work->scratch = size ? call_helper(work, NEW_SCRATCH, work->source, size) : NULL;
    if (work->scratch)
        take_address(call_method(work, work->scratch, DATA_PTR), &address);
    Py_XDECREF(size);
    work->stretch = unlock();
    return address;
}

static bool describe_run(batch_call *work)
{
    vw_batch_run *run = &work->run;
    int64_t answer = 0;
    if (work->device < 0) {
        const bool done = take_integer(call_helper(work, THREAD_COUNT, NULL, NULL), &answer);
        *run = (vw_batch_run){sizeof *run, VW_MEMORY_HOST, .threads = (int)answer};
        return done;
    }
    if (!take_integer(call_helper(work, IS_DETERMINISTIC, NULL, NULL), &answer))
        return false;
    *run = (vw_batch_run){sizeof *run, VW_MEMORY_CUDA, .deterministic = answer,
                          .get_scratch = get_scratch, .scratch_context = work};
    PyObject *device = PyLong_FromLongLong(work->device);
    const bool done =
        device && take_address(call_helper(work, CURRENT_STREAM, device, NULL), &run->queue);
    Py_XDECREF(device);
    return done;
}

static bool read_call(batch_call *work, PyObject *const *given, Py_ssize_t count)
{
    if (count < 6) {
        PyErr_SetString(PyExc_TypeError, "a BatchRunner takes at least six arguments");
        return false;
    }
    work->function = (function)PyLong_AsLong(given[0]);
    work->source = given[2];
    return !PyErr_Occurred() && read_tensor(work, given[2], CHANNELS_FIRST, &work->first) &&
           read_tensor(work, given[3], CHANNELS_FIRST, &work->second) &&
           read_sampling(work, given[1]) &&
           (work->function < RESIZE ? read_mapping(work, given + 4, count - 4)
                                    : read_scaling(work, given + 4)) &&
           describe_run(work);
}

/* ---- Running --------------------------------------------------------------------------------- */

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

static PyObject *run_batch(PyObject *helpers, PyObject *const *given, Py_ssize_t count)
{
    batch_call work = {.helpers = helpers};
    if (!read_call(&work, given, count))
        return NULL;
    vw_error err;
    work.stretch = unlock();
    const vw_status status = make_call(&work, &err);
    relock(&work.stretch);
    Py_XDECREF(work.scratch);
    return succeeded(status, &err) ? Py_NewRef(Py_None) : NULL;
}

PyObject *native_batch_runner(PyObject *module, PyObject *functions)
{
    (void)module;
    static PyMethodDef method = {"run_batch", (PyCFunction)(void (*)(void))run_batch, METH_FASTCALL,
                                 NULL};
    if (PyTuple_Size(functions) != SHAPE)
        return PyErr_Format(PyExc_TypeError, "batch_runner takes %d functions", SHAPE);
    PyObject *names = Py_BuildValue(
        "NNNNN", PyUnicode_InternFromString("shape"), PyUnicode_InternFromString("stride"),
        PyUnicode_InternFromString("dtype"), PyUnicode_InternFromString("data_ptr"),
        PyUnicode_InternFromString("get_device"));
    PyObject *helpers = names ? PySequence_Concat(functions, names) : NULL;
    PyObject *runner = helpers ? PyCFunction_NewEx(&method, helpers, NULL) : NULL;
    Py_XDECREF(names);
    Py_XDECREF(helpers);
    return runner;
}
