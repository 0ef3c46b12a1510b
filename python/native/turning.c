/* What turns with an image. */
#include "native.h"

#include <voxwarp/diffusion.h>

static bool read_said(PyObject *tuple, vw_turning_options *said)
{
    int vectors = false;
    *said = (vw_turning_options){.struct_size = sizeof *said};
    const bool done = PyArg_ParseTuple(tuple, "zpz", &said->tensors, &vectors, &said->vector_axes);
    said->vectors = vectors;
    return done;
}

static bool read_info(PyObject *tuple, vw_image_info *info)
{
    PyObject *grid;
    int type = 0;
    const bool done =
        PyArg_ParseTuple(tuple, "OiLL", &grid, &type, &info->components, &info->frames) &&
        read_grid(grid, &info->grid);
    info->type = (vw_type)type;
    return done;
}

PyObject *native_states_directions(PyObject *module, PyObject *arguments)
{
    (void)module;
    const char *text;
    vw_metadata *header;
    vw_error err;
    if (!PyArg_ParseTuple(arguments, "s", &text) ||
        !succeeded(vw_metadata_from_text(text, &header, &err), &err))
        return NULL;
    const bool states = vw_metadata_tensors(header, NULL) || vw_metadata_has_gradients(header) ||
                        vw_metadata_key(header, "nrrd_measurement_frame");
    vw_metadata_free(header);
    return PyBool_FromLong(states);
}

PyObject *native_frames_per_value(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *input_tuple, *said_tuple;
    vw_image_info input = {0};
    vw_turning_options said;
    vw_error err;
    int count;
    const bool done = PyArg_ParseTuple(arguments, "OO", &input_tuple, &said_tuple) &&
                      read_info(input_tuple, &input) && read_said(said_tuple, &said) &&
                      succeeded(vw_frames_per_value(&input, &said, &count, &err), &err);
    return done ? PyLong_FromLong(count) : NULL;
}

/* As the settings of a job, by the names in its table. */
static PyObject *reorientation_to_dict(const vw_reorientation *how, int ndim)
{
    if (!how)
        return PyDict_New();
    const int *c = how->component;
    return Py_BuildValue("{si s(iiiiiiiii) sN sN}", "rank", how->rank, "component", c[0], c[1],
                         c[2], c[3], c[4], c[5], c[6], c[7], c[8], "input_axes",
                         doubles_to_tuple(how->input_axes, ndim * ndim), "output_axes",
                         doubles_to_tuple(how->output_axes, ndim * ndim));
}

PyObject *native_choose_turning(PyObject *module, PyObject *arguments)
{
    (void)module;
    const char *text, *frame_matrices;
    Py_ssize_t frame_bytes;
    PyObject *input_tuple, *said_tuple, *output_tuple, *steps;
    vw_image_info input = {0};
    vw_turning_options said;
    vw_grid output;
    if (!PyArg_ParseTuple(arguments, "sOOOOz#", &text, &input_tuple, &said_tuple, &output_tuple,
                          &steps, &frame_matrices, &frame_bytes) ||
        !read_info(input_tuple, &input) || !read_said(said_tuple, &said) ||
        !read_grid(output_tuple, &output))
        return NULL;
    vw_transform *transform = NULL;
    vw_metadata *header = NULL;
    vw_turning *turning = NULL;
    vw_error err;
    bool done = read_transform(steps, output.ndim, &transform) &&
                succeeded(vw_metadata_from_text(text, &header, &err), &err);
    vw_resample_options resampling = {sizeof resampling, .transform = transform};
    give_frame_matrices(frame_matrices, frame_bytes, output.ndim, &resampling);
    done = done &&
           succeeded(vw_turning_choose(header, &input, &output, &resampling, &said, &turning, &err),
                     &err);
    PyObject *chosen =
        done ? Py_BuildValue(
                   "NNi", reorientation_to_dict(vw_turning_reorientation(turning), output.ndim),
                   metadata_to_text(vw_turning_header(turning)), (int)vw_turning_type(turning))
             : NULL;
    vw_turning_free(turning);
    vw_metadata_free(header);
    vw_transform_free(transform);
    return chosen;
}
