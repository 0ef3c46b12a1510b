/* Options by name: a dict goes into a struct, as a table of that struct's members says. */
#include "native.h"

#include <string.h>

static bool read_text(PyObject *value, const char *name, const char **text)
{
    if (!PyUnicode_Check(value)) {
        PyErr_Format(PyExc_TypeError, "%s must be text, not %R", name, value);
        return false;
    }
    return PyArg_Parse(value, "s", text);
}

static bool read_int(PyObject *value, const char *name, int *number)
{
    const long wide = PyLong_AsLong(value);
    *number = (int)wide;
    if (*number != wide)
        PyErr_Format(PyExc_ValueError, "%s must be smaller, not %ld", name, wide);
    return !PyErr_Occurred();
}

/* Reads entry `i` of a member that is an array, or with an `i` of 0 any other member. */
static bool read_entry(const option *row, PyObject *value, void *member, Py_ssize_t i)
{
    switch (row->kind) {
    case OPTION_FLAG: ((bool *)member)[i] = PyObject_IsTrue(value); break;
    case OPTION_CHOICE:
    case OPTION_COUNT: return read_int(value, row->name, (int *)member + i);
    case OPTION_SIZE:
    case OPTION_BYTES: ((int64_t *)member)[i] = PyLong_AsLongLong(value); break;
    case OPTION_NUMBER:
    case OPTION_POSITIVE:
    case OPTION_NEGATIVE: ((double *)member)[i] = PyFloat_AsDouble(value); break;
    case OPTION_TEXT: return read_text(value, row->name, member);
    case OPTION_GRID: return read_grid(value, member);
    }
    return !PyErr_Occurred();
}

static bool read_option(const option *row, PyObject *value, char *target)
{
    void *member = target + row->offset;
    if (row->given)
        *(bool *)(target + row->given) = true;
    if (row->pointer)
        memcpy(target + row->pointer, (const void *)&member, sizeof member);
    if (!row->length)
        return read_entry(row, value, member, 0);
    const Py_ssize_t count = count_items(value, row->length);
    for (Py_ssize_t i = 0; i < count; i++)
        if (!read_entry(row, PyTuple_GetItem(value, i), member, i))
            return false;
    return count >= 0;
}

static bool is_named(const option *row, const char *name)
{
    return row->name && *row->name == *name && strcmp(row->name, name) == 0;
}

bool read_options(PyObject *dict, const option *table, void *target)
{
    PyObject *key, *value;
    for (Py_ssize_t position = 0; PyDict_Next(dict, &position, &key, &value);) {
        const char *name = PyUnicode_AsUTF8AndSize(key, NULL);
        if (!name)
            return false;
        const option *row = table;
        while (row->name && !is_named(row, name))
            row++;
        if (!row->name) {
            PyErr_Format(PyExc_TypeError, "the library has no option %R", key);
            return false;
        }
        for (; value != Py_None && is_named(row, name); row++)
            if (!read_option(row, value, target))
                return false;
    }
    return true;
}

PyObject *options_to_dict(const option *table)
{
    static const char *const kinds[] = {
        [OPTION_FLAG] = "flag",         [OPTION_CHOICE] = "choice",     [OPTION_COUNT] = "count",
        [OPTION_SIZE] = "count",        [OPTION_BYTES] = "bytes",       [OPTION_NUMBER] = "number",
        [OPTION_POSITIVE] = "positive", [OPTION_NEGATIVE] = "negative", [OPTION_TEXT] = "text",
        [OPTION_GRID] = "grid"};
    PyObject *dict = PyDict_New();
    for (const option *row = table; dict && row->name; row++)
        put_item(&dict, row->name,
                 Py_BuildValue("szi", kinds[row->kind], vw_enum_name(VW_ENUM_ENUM, (int)row->names),
                               row->length));
    return dict;
}
