/* Grids: making one from another, and comparing two. */
#include "native.h"

typedef struct grid_changes {
    vw_grid_options options;
    vw_grid like;
    double direction[9], origin[3];
} grid_changes;

#define AT(member) offsetof(grid_changes, member)
static const option grid_options[] = {
    {"size", AT(options.size), .kind = OPTION_SIZE, .length = 3},
    {"align", AT(options.align), .kind = OPTION_CHOICE, VW_ENUM_ALIGN},
    {"spacing", AT(options.spacing), .kind = OPTION_NUMBER, .length = 3},
    {"margin", AT(options.margin), .kind = OPTION_NUMBER, .length = 3},
    {"pad", AT(options.pad), .kind = OPTION_SIZE, .length = 3},
    {"scale", AT(options.scale), .kind = OPTION_POSITIVE, .length = 3},
    {"fit", AT(options.fit), .kind = OPTION_FLAG},
    {"orient", AT(options.orient), .kind = OPTION_TEXT},
    {"reorder", AT(options.reorder), .kind = OPTION_TEXT},
    {"like", AT(like), .kind = OPTION_GRID, .pointer = AT(options.like)},
    {"direction", AT(direction), .kind = OPTION_NUMBER, .length = 9,
     .pointer = AT(options.direction)},
    {"origin", AT(origin), .kind = OPTION_NUMBER, .length = 3, .pointer = AT(options.origin)},
    {0},
};

PyObject *native_derive_grid(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *input_tuple, *dict, *steps = Py_None, *mask_tuple = Py_None;
    vw_image mask;
    grid_changes changes = {.options.struct_size = sizeof changes.options};
    vw_grid input, output;
    vw_transform *transform = NULL;
    vw_error err;
    bool done = PyArg_ParseTuple(arguments, "OO!|OO", &input_tuple, &PyDict_Type, &dict, &steps,
                                 &mask_tuple) &&
                (mask_tuple == Py_None || read_operand(mask_tuple, &mask)) &&
                read_grid(input_tuple, &input) && read_options(dict, grid_options, &changes) &&
                read_transform(steps, input.ndim, &transform);
    changes.options.transform = transform;
    /* The cap keeps the pieces in which the mask is searched small. */
    const vw_run_options run = {.struct_size = sizeof run, .max_memory = 16 << 20};
    changes.options.crop_to = mask_tuple == Py_None ? NULL : &mask;
    changes.options.run = &run;
    if (done) {
        const vw_status status = vw_grid_derive(&input, &changes.options, &output, &err);
        /* An empty mask is a wrong value here, and no fault of a file. */
        done = succeeded(status == VW_EFORMAT ? VW_EINVAL : status, &err);
    }
    vw_transform_free(transform);
    return done ? grid_to_tuple(&output) : NULL;
}

PyObject *native_shrunk_grid(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *grid_tuple, *factors;
    int keep_remainder;
    vw_image_info input = {.type = VW_FLOAT32};
    vw_filter_options options = {.struct_size = sizeof options, .kind = VW_FILTER_SHRINK};
    if (!PyArg_ParseTuple(arguments, "OOp", &grid_tuple, &factors, &keep_remainder) ||
        !read_grid(grid_tuple, &input.grid) || !read_integers(factors, options.window, 3))
        return NULL;
    options.keep_remainder = keep_remainder;
    vw_plan *plan;
    vw_error err;
    if (!succeeded(vw_plan_filter(&input, 0, &options, &plan, &err), &err))
        return NULL;
    PyObject *grid = grid_to_tuple(&vw_plan_output(plan)->grid);
    vw_plan_free(plan);
    return grid;
}

PyObject *native_grids_match(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *tuple, *other_tuple;
    vw_grid grid, other;
    if (!PyArg_ParseTuple(arguments, "OO", &tuple, &other_tuple) || !read_grid(tuple, &grid) ||
        !read_grid(other_tuple, &other))
        return NULL;
    return PyBool_FromLong(vw_grids_match(&grid, &other));
}
