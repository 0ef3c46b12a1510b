/* Reading and writing files, a slab at a time so that Ctrl-C is answered. */
#include "native.h"

#include <stdlib.h>

enum { SLAB_BYTES = 32 << 20 };

/* clang-format off */
#define READ(member, ...) {#member, offsetof(reading, options.member), .kind = __VA_ARGS__}
#define WRITE(member, ...) {#member, offsetof(writing, options.member), .kind = __VA_ARGS__}
/* clang-format on */

static const option reading_options[] = {
    READ(layout, OPTION_TEXT),
    READ(nifti_form, OPTION_CHOICE, VW_ENUM_NIFTI_FORM),
    READ(allow_outside_data, OPTION_FLAG),
    READ(apply_palette, OPTION_FLAG),
    READ(threads, OPTION_COUNT),
    READ(tiff_series, OPTION_TEXT),
    {"raw_size", offsetof(reading, raw.grid.size), .kind = OPTION_SIZE, .length = 3},
    {"raw_type", offsetof(reading, raw.type), .kind = OPTION_CHOICE, VW_ENUM_TYPE},
    {"raw_components", offsetof(reading, raw.components), .kind = OPTION_SIZE},
    {0},
};

/* The options of a write. The two texts are the metadata of the values' file, and of the grid's. */
typedef struct writing {
    vw_write_options options;
    vw_image image;
    double nodata;
    const char *of_values, *of_grid;
} writing;

static const option writing_options[] = {
    WRITE(compress, OPTION_FLAG),
    WRITE(threads, OPTION_COUNT),
    WRITE(layout, OPTION_TEXT),
    WRITE(format, OPTION_TEXT),
    WRITE(change, OPTION_CHOICE, VW_ENUM_CHANGE),
    WRITE(keep_dicom_tags, OPTION_FLAG),
    WRITE(values, OPTION_CHOICE, VW_ENUM_VALUE_KIND),
    WRITE(alpha, OPTION_CHOICE, VW_ENUM_ALPHA),
    {"nodata", offsetof(writing, nodata), .kind = OPTION_NUMBER,
     .pointer = offsetof(writing, options.nodata)},
    {"time_step", offsetof(writing, image.info.time_step), .kind = OPTION_NUMBER},
    {"time_origin", offsetof(writing, image.info.time_origin), .kind = OPTION_NUMBER},
    {"of_values", offsetof(writing, of_values), .kind = OPTION_TEXT},
    {"of_grid", offsetof(writing, of_grid), .kind = OPTION_TEXT},
    {0},
};

bool start_reading(PyObject *dict, reading *how)
{
    *how = (reading){
        .options = {sizeof how->options, .warn = keep_warning, .warn_context = &how->kept}};
    if (!read_options(dict, reading_options, how))
        return false;
    const int64_t *size = how->raw.grid.size;
    if (size[VW_X]) {
        how->raw.grid = vw_grid_of_size(1 + (size[VW_Y] > 0) + (size[VW_Z] > 0), size);
        how->options.raw = &how->raw;
    }
    return true;
}

/* Some formats store components and frames apart, and are slow or unable to take those in slabs. */
static vw_status read_in_slabs(vw_reader *reader, const vw_image *image, unlocked *stretch,
                               vw_error *err)
{
    const vw_part whole = {vw_box_of_image(&image->info), image->buffer};
    int axis = VW_FRAME;
    while (axis > VW_X && whole.box.size[axis] == 1)
        axis--;
    int64_t bytes;
    vw_status status = vw_image_bytes(&image->info, &bytes, err);
    const int64_t length = whole.box.size[axis];
    const int64_t step =
        status != VW_OK || image->info.components > 1 ? length : SLAB_BYTES / (bytes / length) + 1;
    for (int64_t first = 0; first < length && status == VW_OK; first += step) {
        vw_part slab = whole;
        slab.box.start[axis] = first;
        slab.box.size[axis] = step < length - first ? step : length - first;
        slab.buffer.offset += first * whole.buffer.stride[axis];
        status = watch_for_signals(stretch, 0) ? vw_reader_read(reader, &slab, err) : VW_ECANCELLED;
    }
    return status;
}

PyObject *metadata_to_text(const vw_metadata *metadata)
{
    const size_t room = vw_metadata_to_text(metadata, NULL, 0) + 1;
    char *text = malloc(room);
    if (!text)
        return PyErr_NoMemory();
    vw_metadata_to_text(metadata, text, room);
    PyObject *result = PyUnicode_FromString(text);
    free(text);
    return result;
}

static PyObject *header_to_tuple(const vw_reader *reader)
{
    const vw_image_info *info = vw_reader_info(reader);
    return Py_BuildValue("NiLLddN", grid_to_tuple(&info->grid), (int)info->type,
                         (long long)info->components, (long long)info->frames, info->time_step,
                         info->time_origin, metadata_to_text(vw_reader_metadata(reader)));
}

/* `allocate` is given the header, and returns the operand to read into, or None. */
static bool read_voxels(vw_reader *reader, PyObject *allocate)
{
    PyObject *header = header_to_tuple(reader);
    PyObject *tuple = header ? PyObject_CallFunctionObjArgs(allocate, header, NULL) : NULL;
    vw_image target = {0};
    bool done = tuple == Py_None;
    if (tuple && !done && read_operand(tuple, &target)) {
        vw_error err;
        unlocked stretch = unlock();
        const vw_status status = read_in_slabs(reader, &target, &stretch, &err);
        relock(&stretch);
        done = succeeded(status, &err);
    }
    Py_XDECREF(tuple);
    Py_XDECREF(header);
    return done;
}

PyObject *native_external_format(PyObject *module, PyObject *arguments)
{
    (void)module;
    const char *path, *named_format = NULL;
    int is_output = false;
    if (!PyArg_ParseTuple(arguments, "y|pz", &path, &is_output, &named_format))
        return NULL;
    if (is_output)
        return Py_BuildValue("z", vw_external_output_format(path, named_format));
    unlocked stretch = unlock();
    const char *format = vw_external_format(path);
    relock(&stretch);
    return Py_BuildValue("z", format);
}

PyObject *native_url_without_secrets(PyObject *module, PyObject *arguments)
{
    (void)module;
    const char *path;
    char url[sizeof(vw_error)];
    if (!PyArg_ParseTuple(arguments, "y", &path))
        return NULL;
    return Py_BuildValue("y", vw_url_without_secrets(path, url, sizeof url) ? url : NULL);
}

PyObject *native_read(PyObject *module, PyObject *arguments)
{
    (void)module;
    const char *path;
    PyObject *dict, *allocate;
    reading how;
    if (!PyArg_ParseTuple(arguments, "yO!O", &path, &PyDict_Type, &dict, &allocate) ||
        !start_reading(dict, &how))
        return NULL;
    vw_reader *reader = NULL;
    vw_error err;
    unlocked stretch = unlock();
    const vw_status status = vw_reader_open(path, &how.options, &reader, &err);
    relock(&stretch);
    const bool done = succeeded(status, &err) && read_voxels(reader, allocate);
    vw_reader_close(reader);
    return done ? warnings_to_text(&how.kept) : NULL;
}

PyObject *native_tiff_describe(PyObject *module, PyObject *arguments)
{
    (void)module;
    const char *description;
    double pixel[2], unit_mm;
    PyObject *sizes;
    int64_t size[3] = {0};
    warnings kept = {""};
    const vw_read_options options = {sizeof options, .warn = keep_warning, .warn_context = &kept};
    if (!PyArg_ParseTuple(arguments, "y(dd)dO!", &description, &pixel[0], &pixel[1], &unit_mm,
                          &PyTuple_Type, &sizes) ||
        !read_integers(sizes, size, 3))
        return NULL;
    vw_image_info info = {.grid = vw_grid_of_size((int)PyTuple_Size(sizes), size), .frames = 2};
    vw_metadata *metadata;
    vw_error err;
    if (!succeeded(vw_tiff_describe(description, pixel, unit_mm, &options, &info, &metadata, &err),
                   &err))
        return NULL;
    PyObject *said =
        Py_BuildValue("NddNN", grid_to_tuple(&info.grid), info.time_step, info.time_origin,
                      metadata_to_text(metadata), warnings_to_text(&kept));
    vw_metadata_free(metadata);
    return said;
}

PyObject *native_arrange_slices(PyObject *module, PyObject *names)
{
    (void)module;
    const Py_ssize_t count = PyList_Size(names);
    char **paths = (char **)PyMem_Calloc((size_t)count + 1, sizeof *paths);
    if (!paths)
        return PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < count && !PyErr_Occurred(); i++)
        paths[i] = PyBytes_AsString(PyList_GetItem(names, i));
    vw_slice_counts counts = {0};
    warnings kept = {""};
    vw_error err;
    const bool done =
        !PyErr_Occurred() &&
        succeeded(vw_arrange_slices("", paths, count, keep_warning, &kept, &counts, &err), &err);
    PyObject *sorted = done ? PyList_New(count) : NULL;
    for (Py_ssize_t i = 0; sorted && i < count; i++) {
        PyObject *path = PyUnicode_DecodeFSDefault(paths[i]);
        if (!path || PyList_SetItem(sorted, i, path) != 0)
            Py_CLEAR(sorted);
    }
    PyMem_Free((void *)paths);
    if (!sorted)
        return NULL;
    return Py_BuildValue("N(LLL)N", sorted, (long long)counts.frames, (long long)counts.slices,
                         (long long)counts.channels, warnings_to_text(&kept));
}

PyObject *native_stated(PyObject *module, PyObject *arguments)
{
    (void)module;
    const char *text;
    vw_metadata *metadata;
    vw_error err;
    if (!PyArg_ParseTuple(arguments, "s", &text) ||
        !succeeded(vw_metadata_from_text(text, &metadata, &err), &err))
        return NULL;
    uint8_t rgba[256][4];
    const Py_ssize_t palette_bytes = vw_metadata_palette(metadata, rgba) * (Py_ssize_t)sizeof *rgba;
    double nodata;
    const bool has_nodata = vw_metadata_nodata(metadata, &nodata);
    PyObject *stated =
        Py_BuildValue("iNNy#N", (int)vw_metadata_value_kind(metadata),
                      PyBool_FromLong(vw_metadata_is_color(metadata)),
                      PyBool_FromLong(vw_metadata_has_alpha(metadata)), (const char *)rgba,
                      palette_bytes, has_nodata ? PyFloat_FromDouble(nodata) : Py_NewRef(Py_None));
    vw_metadata_free(metadata);
    return stated;
}

PyObject *native_check_same_crs(PyObject *module, PyObject *arguments)
{
    (void)module;
    const char *input_text, *like_text;
    vw_metadata *input = NULL, *like = NULL;
    vw_error err;
    const bool agree = PyArg_ParseTuple(arguments, "ss", &input_text, &like_text) &&
                       succeeded(vw_metadata_from_text(input_text, &input, &err), &err) &&
                       succeeded(vw_metadata_from_text(like_text, &like, &err), &err) &&
                       succeeded(vw_metadata_check_same_crs(input, like, &err), &err);
    vw_metadata_free(like);
    vw_metadata_free(input);
    return agree ? Py_NewRef(Py_None) : NULL;
}

static bool write_file(const char *path, const vw_image *image, vw_write_options options)
{
    vw_error err;
    unlocked stretch = unlock();
    options.progress = watch_for_signals;
    options.progress_context = &stretch;
    const vw_status status = vw_write(path, image, &options, &err);
    relock(&stretch);
    return succeeded(status, &err);
}

static vw_status take_metadata(void *text, vw_external_start *start, vw_error *err)
{
    (void)err;
    *(PyObject **)text = metadata_to_text(start->metadata);
    return VW_OK;
}

static vw_status refuse_voxels(void *context, const vw_part *part, vw_error *err)
{
    (void)context, (void)part, (void)err;
    return VW_EINVAL;
}

PyObject *native_blank_metadata(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *grid;
    vw_external_image image = {
        .struct_size = sizeof image, .format = "", .info.type = VW_UINT8, .read = refuse_voxels};
    if (!PyArg_ParseTuple(arguments, "OL", &grid, &image.info.frames) ||
        !read_grid(grid, &image.info.grid))
        return NULL;
    vw_reader *reader;
    vw_error err;
    if (!succeeded(vw_reader_open_external("the grid", &image, &reader, &err), &err))
        return NULL;
    PyObject *text = metadata_to_text(vw_reader_metadata(reader));
    vw_reader_close(reader);
    return text;
}

/* The package writes an external format itself, once the library has judged the header. */
static bool check_external(const char *path, const vw_image_info *info,
                           const vw_write_options *options, PyObject *told)
{
    PyObject *text = NULL;
    const vw_external_output output = {.struct_size = sizeof output,
                                       .start = take_metadata,
                                       .write = refuse_voxels,
                                       .context = (void *)&text,
                                       .keeps_keys = true};
    vw_writer *writer;
    vw_error err;
    if (!succeeded(vw_writer_open_external(path, info, options, &output, &writer, &err), &err))
        return false;
    vw_writer_close(writer);
    PyObject *result = text ? PyObject_CallFunctionObjArgs(told, text, NULL) : NULL;
    Py_XDECREF(text);
    Py_XDECREF(result);
    return result != NULL;
}

PyObject *native_write(PyObject *module, PyObject *arguments)
{
    (void)module;
    const char *path;
    PyObject *tuple, *dict, *external = NULL;
    warnings kept = {""};
    writing how = {.options = {sizeof how.options, .warn = keep_warning, .warn_context = &kept},
                   .of_values = "",
                   .of_grid = ""};
    vw_metadata *of_values = NULL, *of_grid = NULL;
    vw_error err;
    bool done =
        PyArg_ParseTuple(arguments, "yOO!|O", &path, &tuple, &PyDict_Type, &dict, &external) &&
        read_operand(tuple, &how.image) && read_options(dict, writing_options, &how) &&
        succeeded(vw_metadata_from_text(how.of_values, &of_values, &err), &err) &&
        succeeded(vw_metadata_from_text(how.of_grid, &of_grid, &err), &err);
    how.options.source = of_values;
    how.options.like = of_grid;
    done = done && (external ? check_external(path, &how.image.info, &how.options, external)
                             : write_file(path, &how.image, how.options));
    vw_metadata_free(of_grid);
    vw_metadata_free(of_values);
    return done ? warnings_to_text(&kept) : NULL;
}
