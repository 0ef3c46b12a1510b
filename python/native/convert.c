/* Between Python's objects and the library's structs. */
#include "native.h"

#include <stdio.h>
#include <string.h>

enum { MAX_ARRAY_AXES = 64 };

bool succeeded(vw_status status, const vw_error *err)
{
    if (status == VW_OK || PyErr_Occurred())
        return !PyErr_Occurred();
    PyObject *kind = status == VW_EINVAL                        ? PyExc_ValueError
                     : status == VW_ENOMEM                      ? PyExc_MemoryError
                     : status == VW_EIO || status == VW_EFORMAT ? PyExc_OSError
                                                                : PyExc_RuntimeError;
    PyErr_Format(kind, "%s", err->message);
    return false;
}

const char *fallback_note(const vw_report *report)
{
    return report->fell_back ? report->note : NULL;
}

void keep_warning(void *kept, const char *message)
{
    char *text = ((warnings *)kept)->text;
    snprintf(text + strlen(text), sizeof(warnings) - strlen(text), "%s\n", message);
}

PyObject *warnings_to_text(const warnings *kept)
{
    return PyUnicode_DecodeUTF8(kept->text, (Py_ssize_t)strlen(kept->text), "replace");
}

void put_item(PyObject **dict, const char *key, PyObject *value)
{
    if (!value || PyDict_SetItemString(*dict, key, value) != 0)
        Py_CLEAR(*dict);
    Py_XDECREF(value);
}

Py_ssize_t count_items(PyObject *tuple, int room)
{
    const Py_ssize_t count = tuple == Py_None ? 0 : PyTuple_Size(tuple);
    if (count <= room)
        return count;
    PyErr_Format(PyExc_ValueError, "%zd numbers were given where %d fit", count, room);
    return -1;
}

bool read_doubles(PyObject *tuple, double *numbers, int room)
{
    const Py_ssize_t count = count_items(tuple, room);
    for (Py_ssize_t i = 0; i < count; i++)
        if ((numbers[i] = PyFloat_AsDouble(PyTuple_GetItem(tuple, i))) == -1 && PyErr_Occurred())
            return false;
    return count >= 0;
}

bool read_integers(PyObject *tuple, int64_t *numbers, int room)
{
    const Py_ssize_t count = count_items(tuple, room);
    for (Py_ssize_t i = 0; i < count; i++)
        if ((numbers[i] = PyLong_AsLongLong(PyTuple_GetItem(tuple, i))) == -1 && PyErr_Occurred())
            return false;
    return count >= 0;
}

bool read_grid(PyObject *tuple, vw_grid *grid)
{
    PyObject *size, *spacing, *origin, *direction;
    double flat[9] = {0};
    *grid = (vw_grid){0};
    if (!PyArg_ParseTuple(tuple, "OOOOd", &size, &spacing, &origin, &direction, &grid->unit_mm) ||
        !read_integers(size, grid->size, 3) || !read_doubles(spacing, grid->spacing, 3) ||
        !read_doubles(origin, grid->origin, 3) || !read_doubles(direction, flat, 9))
        return false;
    grid->ndim = (int)count_items(size, 3);
    for (int i = 0; i < grid->ndim * grid->ndim; i++)
        grid->direction[i / grid->ndim][i % grid->ndim] = flat[i];
    return true;
}

PyObject *doubles_to_tuple(const double *numbers, int count)
{
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        PyObject *number = PyFloat_FromDouble(numbers[i]);
        if (!number || PyTuple_SetItem(tuple, i, number) != 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

PyObject *grid_to_tuple(const vw_grid *grid)
{
    static const char *const sizes[] = {"()", "(L)", "(LL)", "(LLL)"};
    const int ndim = grid->ndim;
    double flat[9] = {0};
    for (int i = 0; i < ndim * ndim; i++)
        flat[i] = grid->direction[i / ndim][i % ndim];
    return Py_BuildValue("NNNNd",
                         Py_BuildValue(sizes[ndim], (long long)grid->size[0],
                                       (long long)grid->size[1], (long long)grid->size[2]),
                         doubles_to_tuple(grid->spacing, ndim),
                         doubles_to_tuple(grid->origin, ndim), doubles_to_tuple(flat, ndim * ndim),
                         grid->unit_mm);
}

bool read_operand(PyObject *tuple, vw_image *image)
{
    PyObject *data, *shape_tuple, *strides_tuple, *queue, *axes_tuple, *grid;
    int type, memory;
    long long offset;
    int64_t shape[MAX_ARRAY_AXES] = {0}, strides[MAX_ARRAY_AXES] = {0}, axes[5] = {0}, size[5];
    if (!PyArg_ParseTuple(tuple, "(OiOOiO)OLO", &data, &type, &shape_tuple, &strides_tuple, &memory,
                          &queue, &axes_tuple, &offset, &grid) ||
        !read_integers(shape_tuple, shape, MAX_ARRAY_AXES) ||
        !read_integers(strides_tuple, strides, MAX_ARRAY_AXES) ||
        !read_integers(axes_tuple, axes, 5))
        return false;
    image->buffer.data = PyLong_AsVoidPtr(data);
    image->buffer.memory = (vw_memory)memory;
    image->buffer.offset = offset;
    image->buffer.queue = PyLong_AsVoidPtr(queue);
    for (int a = 0; a < 5; a++) {
        const bool present = axes[a] >= 0 && axes[a] < MAX_ARRAY_AXES;
        size[a] = present ? shape[axes[a]] : 1;
        /* Strides that were all 0 would stand for packed ones, and not for a broadcast value. */
        image->buffer.stride[a] = size[a] > 1 ? strides[axes[a]] : 1;
    }
    image->info =
        (vw_image_info){.grid = vw_grid_of_size(1 + (axes[VW_Y] >= 0) + (axes[VW_Z] >= 0), size),
                        .type = (vw_type)type,
                        .components = size[VW_COMPONENT],
                        .frames = size[VW_FRAME]};
    if (grid != Py_None && !read_grid(grid, &image->info.grid))
        return false;
    /* The array's own shape is the one that keeps every access in bounds. */
    memcpy(image->info.grid.size, size, sizeof image->info.grid.size);
    return !PyErr_Occurred();
}
