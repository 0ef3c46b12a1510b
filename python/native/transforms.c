/* Transforms: building one from its steps, its files, and taking points through it. */
#include "native.h"

#include <string.h>

static const char capsule_name[] = "voxwarp.transform";

static bool append_field(vw_transform *transform, PyObject *operand, PyObject *interp)
{
    vw_image field = {0};
    vw_error err;
    const vw_field_options options = {sizeof options, .interp = (vw_interp)PyLong_AsLong(interp)};
    return !PyErr_Occurred() && read_operand(operand, &field) &&
           succeeded(vw_transform_append_field(transform, &field, &options, &err), &err);
}

/* `nodes` has, for x, y and z, the bytes of doubles or None. */
static bool append_rectilinear(vw_transform *transform, PyObject *nodes, PyObject *grid_tuple)
{
    const char *bytes[3];
    Py_ssize_t length;
    vw_grid grid;
    vw_error err;
    if (!PyArg_ParseTuple(nodes, "z#z#z#", &bytes[0], &length, &bytes[1], &length, &bytes[2],
                          &length) ||
        !read_grid(grid_tuple, &grid))
        return false;
    const double *const axes[3] = {(const void *)bytes[0], (const void *)bytes[1],
                                   (const void *)bytes[2]};
    return succeeded(vw_transform_append_rectilinear(transform, &grid, axes, &err), &err);
}

static bool append_forward_step(vw_transform *transform, PyObject *step)
{
    const char *kind;
    PyObject *given, *detail = Py_None;
    double numbers[12] = {0};
    vw_grid grid;
    vw_error err;
    if (!PyArg_ParseTuple(step, "sO|O", &kind, &given, &detail))
        return false;
    if (strcmp(kind, "field") == 0)
        return append_field(transform, given, detail);
    if (strcmp(kind, "rectilinear") == 0)
        return append_rectilinear(transform, given, detail);
    if (strcmp(kind, "file") == 0) {
        const vw_transform *other = PyCapsule_GetPointer(given, capsule_name);
        return other && succeeded(vw_transform_append(transform, other, &err), &err);
    }
    if (!read_doubles(given, numbers, 12))
        return false;
    if (strcmp(kind, "matrix") == 0)
        return succeeded(vw_transform_append_matrix(transform, numbers, &err), &err);
    if (strcmp(kind, "translate") == 0)
        return succeeded(vw_transform_append_translation(transform, numbers, &err), &err);
    if (!read_grid(detail, &grid))
        return false;
    const int count = (int)PyTuple_Size(given);
    if (vw_transform_append_grid_rotation(transform, &grid, numbers, count, &err) == VW_OK)
        return true;
    PyErr_Format(err.status == VW_ENOMEM ? PyExc_MemoryError : PyExc_ValueError, "rotate: %s",
                 err.message);
    return false;
}

static bool append_inverse(vw_transform *transform, PyObject *step)
{
    vw_transform *forward = NULL;
    vw_error err;
    bool done =
        succeeded(vw_transform_create(vw_transform_ndim(transform), &forward, &err), &err) &&
        append_forward_step(forward, step);
    if (done) {
        unlocked stretch = unlock(); /* the library looks through a warp for folds */
        const vw_status status = vw_transform_append_inverse(transform, forward, &err);
        relock(&stretch);
        done = succeeded(status, &err);
    }
    vw_transform_free(forward);
    return done;
}

static bool append_step(vw_transform *transform, PyObject *step)
{
    const char *kind;
    PyObject *given, *detail;
    if (!PyArg_ParseTuple(step, "sO|O", &kind, &given, &detail))
        return false;
    return strcmp(kind, "inverse") == 0 ? append_inverse(transform, given)
                                        : append_forward_step(transform, step);
}

bool read_transform(PyObject *steps, int ndim, vw_transform **transform)
{
    vw_error err;
    *transform = NULL;
    if (steps == Py_None)
        return true;
    bool read = succeeded(vw_transform_create(ndim, transform, &err), &err);
    for (Py_ssize_t i = 0; read && i < PyTuple_Size(steps); i++)
        read = append_step(*transform, PyTuple_GetItem(steps, i));
    return read && !PyErr_Occurred();
}

/* The rows of [M | t], or None for a warp. */
static PyObject *rows_to_tuple(const vw_transform *transform)
{
    const int ndim = vw_transform_ndim(transform);
    double rows[12];
    if (!vw_transform_matrix(transform, rows))
        Py_RETURN_NONE;
    return doubles_to_tuple(rows, ndim * (ndim + 1));
}

PyObject *native_fold(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *steps, *rows = NULL;
    int ndim;
    vw_transform *transform = NULL;
    if (PyArg_ParseTuple(arguments, "O!i", &PyTuple_Type, &steps, &ndim) &&
        read_transform(steps, ndim, &transform))
        rows = rows_to_tuple(transform);
    vw_transform_free(transform);
    return rows;
}

PyObject *native_map_points(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *steps;
    int ndim;
    Py_buffer points;
    if (!PyArg_ParseTuple(arguments, "O!iw*", &PyTuple_Type, &steps, &ndim, &points))
        return NULL;
    vw_transform *transform;
    bool done = read_transform(steps, ndim, &transform);
    if (done) {
        const int64_t count = points.len / (Py_ssize_t)sizeof(double) / ndim;
        vw_error err;
        unlocked stretch = unlock();
        const vw_status status =
            vw_transform_points(transform, points.buf, points.buf, count, NULL, &err);
        relock(&stretch);
        done = succeeded(status, &err);
    }
    vw_transform_free(transform);
    PyBuffer_Release(&points);
    return done ? Py_NewRef(Py_None) : NULL;
}

PyObject *native_write_transform(PyObject *module, PyObject *arguments)
{
    (void)module;
    const char *path;
    PyObject *steps;
    int ndim;
    if (!PyArg_ParseTuple(arguments, "yO!i", &path, &PyTuple_Type, &steps, &ndim))
        return NULL;
    vw_transform *transform;
    bool done = read_transform(steps, ndim, &transform);
    if (done) {
        vw_error err;
        unlocked stretch = unlock();
        const vw_status status = vw_transform_write(path, transform, &err);
        relock(&stretch);
        done = succeeded(status, &err);
    }
    vw_transform_free(transform);
    return done ? Py_NewRef(Py_None) : NULL;
}

static void free_capsule(PyObject *capsule)
{
    vw_transform_free(PyCapsule_GetPointer(capsule, capsule_name));
}

PyObject *native_parse_transform_file(PyObject *module, PyObject *arguments)
{
    (void)module;
    const char *text;
    vw_transform_file *file;
    vw_error err;
    if (!PyArg_ParseTuple(arguments, "y", &text) ||
        !succeeded(vw_transform_file_parse(text, &file, &err), &err))
        return NULL;
    PyObject *parts =
        Py_BuildValue("yzNyy", file->path, file->format,
                      file->frame ? PyLong_FromLongLong(*file->frame) : Py_NewRef(Py_None),
                      file->moving.path, file->reference.path);
    vw_transform_file_free(file);
    return parts;
}

enum { IMAGES_OF_FILE = 4 };

/* A TransformFile and its options. It starts zeroed, and points into itself. */
typedef struct request {
    vw_transform_file file;
    int64_t frame;
    vw_grid grids[IMAGES_OF_FILE];
    vw_metadata *metadata[IMAGES_OF_FILE];
    reading how;
} request;

/* Release the request after a failure too. */
static bool read_request(PyObject *arguments, request *self)
{
    vw_transform_file *file = &self->file;
    vw_image_header *headers[] = {&file->moving, &file->reference, &file->input, &file->output};
    PyObject *frame, *images[IMAGES_OF_FILE], *dict;
    int inverse;
    if (!PyArg_ParseTuple(arguments, "(yzOOOOOp)O!", &file->path, &file->format, &frame, &images[0],
                          &images[1], &images[2], &images[3], &inverse, &PyDict_Type, &dict))
        return false;
    file->struct_size = sizeof *file;
    file->inverse = inverse;
    if (frame != Py_None) {
        self->frame = PyLong_AsLongLong(frame);
        file->frame = &self->frame;
    }
    for (int i = 0; i < IMAGES_OF_FILE && !PyErr_Occurred(); i++) {
        PyObject *grid;
        const char *text;
        vw_error err;
        if (images[i] != Py_None && PyArg_ParseTuple(images[i], "Os", &grid, &text) &&
            read_grid(grid, &self->grids[i]) &&
            (!*text || succeeded(vw_metadata_from_text(text, &self->metadata[i], &err), &err)))
            *headers[i] = (vw_image_header){.grid = &self->grids[i], .metadata = self->metadata[i]};
    }
    return !PyErr_Occurred() && start_reading(dict, &self->how);
}

static void release_request(request *self)
{
    for (int i = 0; i < IMAGES_OF_FILE; i++)
        vw_metadata_free(self->metadata[i]);
}

static PyObject *grid_or_none(const vw_grid *grid)
{
    return grid->ndim ? grid_to_tuple(grid) : Py_NewRef(Py_None);
}

PyObject *native_read_transform(PyObject *module, PyObject *arguments)
{
    (void)module;
    request asked = {0};
    vw_transform *transform = NULL;
    vw_grid output, input;
    PyObject *capsule = NULL;
    if (read_request(arguments, &asked)) {
        vw_error err;
        unlocked stretch = unlock();
        const vw_status status = vw_transform_file_read(&asked.file, &asked.how.options, &transform,
                                                        &output, &input, &err);
        relock(&stretch);
        if (succeeded(status, &err))
            capsule = PyCapsule_New(transform, capsule_name, free_capsule);
    }
    release_request(&asked);
    if (!capsule) {
        vw_transform_free(transform);
        return NULL;
    }
    return Py_BuildValue("NiNNN", capsule, vw_transform_ndim(transform), grid_or_none(&output),
                         grid_or_none(&input), warnings_to_text(&asked.how.kept));
}

PyObject *native_read_frame_matrices(PyObject *module, PyObject *arguments)
{
    (void)module;
    request asked = {0};
    if (!read_request(arguments, &asked)) {
        release_request(&asked);
        return NULL;
    }
    int ndim = 0;
    int64_t count = 0;
    double *rows = NULL;
    vw_error err;
    unlocked stretch = unlock();
    const vw_status status =
        vw_transform_file_read_frames(&asked.file, &asked.how.options, &ndim, &count, &rows, &err);
    relock(&stretch);
    release_request(&asked);
    const Py_ssize_t bytes = count * ndim * (ndim + 1) * (Py_ssize_t)sizeof *rows;
    PyObject *result = succeeded(status, &err)
                           ? Py_BuildValue("iy#N", ndim, (const char *)rows, bytes,
                                           warnings_to_text(&asked.how.kept))
                           : NULL;
    vw_frame_matrices_free(rows);
    return result;
}
