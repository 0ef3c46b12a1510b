/* The module itself, and its few questions about the library. */
#include "native.h"

#include <voxwarp/threads.h>

#include <sys/mman.h>
#include <unistd.h>

static PyObject *version(PyObject *module, PyObject *nothing)
{
    (void)module;
    (void)nothing;
    return PyUnicode_FromString(vw_version());
}

static PyObject *type_size(PyObject *module, PyObject *code)
{
    (void)module;
    const long type = PyLong_AsLong(code);
    return PyErr_Occurred() ? NULL : PyLong_FromSize_t(vw_type_size((vw_type)type));
}

static PyObject *enumeration_to_dict(vw_enum enumeration)
{
    PyObject *dict = PyDict_New();
    for (int value = !vw_enum_name(enumeration, 0); dict && vw_enum_name(enumeration, value);
         value++)
        put_item(&dict, vw_enum_name(enumeration, value), PyLong_FromLong(value));
    return dict;
}

static PyObject *enumerations(PyObject *module, PyObject *nothing)
{
    (void)module, (void)nothing;
    PyObject *dict = PyDict_New();
    for (int each = 1; dict && vw_enum_name(VW_ENUM_ENUM, each); each++)
        put_item(&dict, vw_enum_name(VW_ENUM_ENUM, each), enumeration_to_dict((vw_enum)each));
    return dict;
}

static PyObject *interp_traits(PyObject *module, PyObject *code)
{
    (void)module;
    const unsigned traits = vw_interp_traits((vw_interp)PyLong_AsLong(code));
    return PyErr_Occurred() ? NULL
                            : Py_BuildValue("NN", PyBool_FromLong(traits & VW_INTERP_BLENDS),
                                            PyBool_FromLong(traits & VW_INTERP_VOTES));
}

static PyObject *unit_sizes(PyObject *module, PyObject *arguments)
{
    (void)module;
    const char *name;
    if (!PyArg_ParseTuple(arguments, "s", &name))
        return NULL;
    return Py_BuildValue("dd", vw_unit_in_mm(name), vw_unit_in_seconds(name));
}

static PyObject *unit_name(PyObject *module, PyObject *arguments)
{
    (void)module;
    double unit_mm;
    int style;
    if (!PyArg_ParseTuple(arguments, "di", &unit_mm, &style))
        return NULL;
    return Py_BuildValue("z", vw_unit_name(unit_mm, (vw_unit_style)style));
}

static PyObject *describe_device(PyObject *module, PyObject *arguments)
{
    (void)module;
    int index;
    if (!PyArg_ParseTuple(arguments, "i", &index))
        return NULL;
    vw_device_info info = {.struct_size = sizeof info};
    unlocked stretch = unlock();
    const bool listed = vw_device_describe(index, &info);
    relock(&stretch);
    if (!listed)
        Py_RETURN_NONE;
    return Py_BuildValue("ssNNLs", info.id, info.name, PyBool_FromLong(info.is_gpu),
                         PyBool_FromLong(info.has_double), (long long)info.memory, info.absent);
}

static PyObject *release_memory(PyObject *module, PyObject *nothing)
{
    (void)module;
    (void)nothing;
    unlocked stretch = unlock();
    vw_device_release_memory();
    relock(&stretch);
    Py_RETURN_NONE;
}

static PyObject *get_num_threads(PyObject *module, PyObject *nothing)
{
    (void)module, (void)nothing;
    int threads;
    vw_error err;
    return succeeded(vw_get_num_threads(&threads, &err), &err) ? PyLong_FromLong(threads) : NULL;
}

static PyObject *set_num_threads(PyObject *module, PyObject *arguments)
{
    (void)module;
    int threads;
    vw_error err;
    if (!PyArg_ParseTuple(arguments, "i", &threads) ||
        !succeeded(vw_set_num_threads(threads, &err), &err))
        return NULL;
    Py_RETURN_NONE;
}

static PyObject *address_of(PyObject *module, PyObject *array)
{
    (void)module;
    Py_buffer exported;
    if (PyObject_GetBuffer(array, &exported, PyBUF_STRIDES) != 0)
        return NULL;
    PyObject *address = PyLong_FromVoidPtr(exported.buf);
    PyBuffer_Release(&exported);
    return address;
}

/* The start of DLPack's DLManagedTensor. */
typedef struct dlpack_tensor {
    char *data;
    int32_t device[2], ndim;
    uint8_t type[4];
    const int64_t *shape, *strides;
    uint64_t byte_offset;
} dlpack_tensor;

static PyObject *dlpack_layout(PyObject *module, PyObject *capsule)
{
    (void)module;
    const dlpack_tensor *tensor = PyCapsule_GetPointer(capsule, "dltensor");
    PyObject *strides = tensor ? PyTuple_New(tensor->ndim) : NULL;
    int64_t packed = 1;
    for (int i = strides ? tensor->ndim - 1 : -1; i >= 0; packed *= tensor->shape[i--]) {
        PyObject *stride = PyLong_FromLongLong(tensor->strides ? tensor->strides[i] : packed);
        if (!stride || PyTuple_SetItem(strides, i, stride) != 0) {
            Py_DECREF(strides);
            return NULL;
        }
    }
    return strides ? Py_BuildValue("NN", PyLong_FromVoidPtr(tensor->data + tensor->byte_offset),
                                   strides)
                   : NULL;
}

static PyObject *advise_huge_pages(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *address;
    Py_ssize_t bytes;
    if (!PyArg_ParseTuple(arguments, "On", &address, &bytes))
        return NULL;
    char *start = PyLong_AsVoidPtr(address);
    if (PyErr_Occurred())
        return NULL;
    const size_t into_page = (uintptr_t)start % (size_t)sysconf(_SC_PAGESIZE);
    madvise(start - into_page, (size_t)bytes + into_page, MADV_HUGEPAGE);
    Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
    {"address_of", address_of, METH_O, NULL},
    {"advise_huge_pages", advise_huge_pages, METH_VARARGS, NULL},
    {"arrange_slices", native_arrange_slices, METH_O, NULL},
    {"batch_options", native_batch_options, METH_O, NULL},
    {"batch_runner", native_batch_runner, METH_VARARGS, NULL},
    {"blank_metadata", native_blank_metadata, METH_VARARGS, NULL},
    {"check_same_crs", native_check_same_crs, METH_VARARGS, NULL},
    {"classify", native_classify, METH_VARARGS, NULL},
    {"create_sampler", native_create_sampler, METH_VARARGS, NULL},
    {"derive_grid", native_derive_grid, METH_VARARGS, NULL},
    {"describe_device", describe_device, METH_VARARGS, NULL},
    {"dlpack_layout", dlpack_layout, METH_O, NULL},
    {"enumerations", enumerations, METH_NOARGS, NULL},
    {"external_format", native_external_format, METH_VARARGS, NULL},
    {"field_call", native_field_call, METH_VARARGS, NULL},
    {"find_range", native_find_range, METH_O, NULL},
    {"fold", native_fold, METH_VARARGS, NULL},
    {"get_num_threads", get_num_threads, METH_NOARGS, NULL},
    {"grid_call", native_grid_call, METH_VARARGS, NULL},
    {"grids_match", native_grids_match, METH_VARARGS, NULL},
    {"input_boxes", native_input_boxes, METH_VARARGS, NULL},
    {"interp_traits", interp_traits, METH_O, NULL},
    {"job_options", native_job_options, METH_NOARGS, NULL},
    {"map_points", native_map_points, METH_VARARGS, NULL},
    {"plan", native_plan, METH_VARARGS, NULL},
    {"points_call", native_points_call, METH_VARARGS, NULL},
    {"read", native_read, METH_VARARGS, NULL},
    {"read_frame_matrices", native_read_frame_matrices, METH_VARARGS, NULL},
    {"parse_transform_file", native_parse_transform_file, METH_VARARGS, NULL},
    {"read_transform", native_read_transform, METH_VARARGS, NULL},
    {"release_memory", release_memory, METH_NOARGS, NULL},
    {"run", native_run, METH_VARARGS, NULL},
    {"run_part", native_run_part, METH_VARARGS, NULL},
    {"sampler_call", native_sampler_call, METH_VARARGS, NULL},
    {"set_num_threads", set_num_threads, METH_VARARGS, NULL},
    {"shrunk_grid", native_shrunk_grid, METH_VARARGS, NULL},
    {"states_directions", native_states_directions, METH_VARARGS, NULL},
    {"frames_per_value", native_frames_per_value, METH_VARARGS, NULL},
    {"choose_turning", native_choose_turning, METH_VARARGS, NULL},
    {"stated", native_stated, METH_VARARGS, NULL},
    {"tiff_describe", native_tiff_describe, METH_VARARGS, NULL},
    {"type_size", type_size, METH_O, NULL},
    {"unit_name", unit_name, METH_VARARGS, NULL},
    {"unit_sizes", unit_sizes, METH_VARARGS, NULL},
    {"url_without_secrets", native_url_without_secrets, METH_VARARGS, NULL},
    {"version", version, METH_NOARGS, NULL},
    {"write", native_write, METH_VARARGS, NULL},
    {"write_transform", native_write_transform, METH_VARARGS, NULL},
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "voxwarp._native",
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__native(void);
PyMODINIT_FUNC PyInit__native(void)
{
    return PyModuleDef_Init(&definition);
}
