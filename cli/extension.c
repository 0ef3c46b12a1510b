/* voxwarp._command: the command as a Python module, in which the package handles the external
 * formats. voxwarp/_io/_callbacks.py is the other side, and is imported only when one is met.
 *
 * The command runs without the GIL, and takes it for each callback. */
#define Py_LIMITED_API 0x030B0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "commands/command.h"
#include "interrupt.h"
#include "messages.h"
#include "program.h"
#include "progress.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* ---- Conversions ----------------------------------------------------------------------------- */

/* A vw_image_info as a tuple, which _command.pyi calls Info. INFO_MEMBERS(info) lists the values
 * to build it from, and INFO_MEMBERS(&info) the addresses to parse it into. */
#define INFO_FORMAT "(i(LLL)(ddd)(ddd)(ddddddddd)diLLdd)"
/* NOLINTBEGIN(bugprone-macro-parentheses): a leading & must apply to the member. */
#define THREE(array) array[0], array[1], array[2]
#define INFO_MEMBERS(info)                                                                         \
    info.grid.ndim, THREE(info.grid.size), THREE(info.grid.spacing), THREE(info.grid.origin),      \
        THREE(info.grid.direction[0]), THREE(info.grid.direction[1]),                              \
        THREE(info.grid.direction[2]), info.grid.unit_mm, info.type, info.components, info.frames, \
        info.time_step, info.time_origin
/* NOLINTEND(bugprone-macro-parentheses) */

/* Its info, and its metadata as text. */
static PyObject *header_to_tuple(const vw_image_info *info, const vw_metadata *metadata)
{
    const size_t room = vw_metadata_to_text(metadata, NULL, 0) + 1;
    char *text = malloc(room);
    if (!text)
        return PyErr_NoMemory();
    vw_metadata_to_text(metadata, text, room);
    PyObject *header = Py_BuildValue(INFO_FORMAT "s", INFO_MEMBERS((*info)), text);
    free(text);
    return header;
}

/* Its box, the address of its first voxel, and its strides. */
static PyObject *part_to_tuple(const vw_part *part)
{
    const int64_t *start = part->box.start, *size = part->box.size, *stride = part->buffer.stride;
    return Py_BuildValue("(LLLLLLLL)N(LLLLL)", THREE(start), start[VW_FRAME], THREE(size),
                         size[VW_FRAME],
                         PyLong_FromVoidPtr((char *)part->buffer.data + part->buffer.offset),
                         THREE(stride), stride[VW_FRAME], stride[VW_COMPONENT]);
}

/* A converter for Py_BuildValue's "O&". NULL gives None. */
static PyObject *os_string(const void *text)
{
    return text ? PyUnicode_DecodeFSDefault(text) : Py_NewRef(Py_None);
}

/* Each flag's name and text, in the order typed. */
static PyObject *flags_to_list(const arguments *args)
{
    PyObject *flags = PyList_New(args->setting_count);
    for (int i = 0; flags && i < args->setting_count; i++) {
        const setting *given = &args->settings[i];
        PyObject *flag =
            Py_BuildValue("sO&", setting_name(given), os_string, with_url_secrets(given->text));
        if (!flag || PyList_SetItem(flags, i, flag) != 0)
            Py_CLEAR(flags);
    }
    return flags;
}

/* ---- Calling Python -------------------------------------------------------------------------- */

static const struct {
    PyObject *const *type;
    vw_status status;
} expected_exceptions[] = {{&PyExc_OSError, VW_EFORMAT},
                           {&PyExc_ValueError, VW_EINVAL},
                           {&PyExc_MemoryError, VW_ENOMEM},
                           {&PyExc_KeyboardInterrupt, VW_ECANCELLED}};

/* Turns the pending exception, if there is one, into a failure. */
static vw_status take_exception(vw_error *err)
{
    if (!PyErr_Occurred())
        return VW_OK;
    for (int i = 0; i < COUNT(expected_exceptions); i++) {
        if (!PyErr_ExceptionMatches(*expected_exceptions[i].type))
            continue;
        PyObject *type, *exception, *traceback;
        PyErr_Fetch(&type, &exception, &traceback);
        PyErr_NormalizeException(&type, &exception, &traceback);
        PyObject *text = PyObject_Str(exception);
        PyObject *bytes = text ? PyUnicode_EncodeFSDefault(text) : NULL;
        const vw_status status = expected_exceptions[i].status;
        set_error(err, status, "%s",
                  bytes && status != VW_ENOMEM ? PyBytes_AsString(bytes) : "out of memory");
        PyObject *const owned[] = {bytes, text, traceback, exception, type};
        for (int k = 0; k < COUNT(owned); k++)
            Py_XDECREF(owned[k]);
        PyErr_Clear();
        return status;
    }
    PyErr_Print();
    return fail(err, VW_EIO, "Python failed, as its traceback shows");
}

/* Ends a callback: releases the result of its last call, and the GIL. */
static vw_status leave_python(PyGILState_STATE gil, PyObject *result, vw_error *err)
{
    const vw_status status = take_exception(err);
    Py_XDECREF(result);
    PyGILState_Release(gil);
    return status;
}

static vw_status call_method(PyObject *object, const char *name, vw_error *err)
{
    const PyGILState_STATE gil = PyGILState_Ensure();
    const vw_status status = leave_python(gil, PyObject_CallMethod(object, name, NULL), err);
    progress_end();
    return status;
}

/* The `_callbacks.Session` of this input, made at its first use. NULL with an exception set. */
static PyObject *session_for(const arguments *args)
{
    static PyObject *session;
    static int inputs_left;
    if (inputs_left != args->inputs_left)
        Py_CLEAR(session);
    inputs_left = args->inputs_left;
    PyObject *module = session ? NULL : PyImport_ImportModule("voxwarp._io._callbacks");
    if (module)
        session =
            PyObject_CallMethod(module, "Session", "sNiL", args->command->name, flags_to_list(args),
                                arg_int(args, OPT_THREADS), arg_whole(args, OPT_MAX_MEMORY));
    Py_XDECREF(module);
    return session;
}

/* ---- What readers and writers share ---------------------------------------------------------- */

typedef struct python_file {
    PyObject *object; /* a Reader or a Writer of _callbacks.py */
    int64_t reserved_bytes;
    char format[16];       /* of a reader */
    const arguments *args; /* of a writer, as is the request */
    write_request request;
} python_file;

static int64_t reserved_by_all;

static int64_t reserved_bytes(void)
{
    return reserved_by_all;
}

static void reserve(python_file *self, int64_t bytes)
{
    reserved_by_all += bytes - self->reserved_bytes;
    self->reserved_bytes = bytes;
}

/* Python works on the library's own buffer, which it fills or encodes before it returns. */
static vw_status transfer_part(void *context, const vw_part *part, vw_error *err)
{
    const python_file *self = context;
    const PyGILState_STATE gil = PyGILState_Ensure();
    return leave_python(
        gil, PyObject_CallMethod(self->object, "transfer", "(N)", part_to_tuple(part)), err);
}

static void close_file(void *context)
{
    python_file *self = context;
    vw_error ignored;
    reserve(self, 0);
    if (self->object) {
        call_method(self->object, "close", &ignored);
        leave_python(PyGILState_Ensure(), self->object, &ignored);
    }
    free(self);
}

/* ---- Reading --------------------------------------------------------------------------------- */

static PyObject *read_options_to_tuple(const vw_read_options *options)
{
    return Py_BuildValue("O&O&iiiN", os_string, options->layout, os_string, options->tiff_series,
                         options->allow_outside_data, options->apply_palette, options->nifti_form,
                         options->raw ? Py_BuildValue(INFO_FORMAT, INFO_MEMBERS((*options->raw)))
                                      : Py_NewRef(Py_None));
}

/* Leaves `self->object` NULL for a file that the library reads. */
static vw_status open_in_python(const arguments *args, const read_request *request,
                                python_file *self, vw_external_image *image, vw_metadata **metadata,
                                vw_error *err)
{
    const PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *session = session_for(args), *object;
    PyObject *opened =
        session ? PyObject_CallMethod(session, "open", "O&O&izO&iN", os_string,
                                      with_url_secrets(request->path), os_string, request->path,
                                      request->role, request->format, os_string, request->labels,
                                      args->command->takes_uneven,
                                      read_options_to_tuple(&request->options))
                : NULL;
    const char *text, *format;
    int64_t bytes;
    vw_status status = VW_OK;
    if (opened && request->format &&
        PyArg_ParseTuple(opened, "O(" INFO_FORMAT "s)s(LLL)L", &object, INFO_MEMBERS(&image->info),
                         &text, &format, THREE(&image->chunk), &bytes)) {
        self->object = Py_NewRef(object);
        reserve(self, bytes);
        append(self->format, sizeof self->format, "%s", format);
        status = vw_metadata_from_text(text, metadata, err);
    }
    TRY(leave_python(gil, opened, err));
    return status;
}

static vw_status open_reader(const arguments *args, const read_request *request, vw_reader **reader,
                             vw_error *err)
{
    *reader = NULL;
    python_file *self = calloc(1, sizeof *self);
    if (!self)
        return fail(err, VW_ENOMEM, "%s: out of memory", request->path);
    vw_external_image image = {.struct_size = sizeof image,
                               .format = self->format,
                               .read = transfer_part,
                               .close = close_file,
                               .context = self};
    vw_metadata *metadata = NULL;
    vw_status status = open_in_python(args, request, self, &image, &metadata, err);
    if (blame(request->path, status, err) != VW_OK || !self->object) {
        close_file(self);
        TRY(status);
        return vw_reader_open(request->path, &request->options, reader, err);
    }
    image.metadata = metadata;
    status = vw_reader_open_external(request->path, &image, reader, err);
    vw_metadata_free(metadata);
    return status;
}

/* ---- Writing --------------------------------------------------------------------------------- */

static vw_status start_output(void *context, vw_external_start *start, vw_error *err)
{
    python_file *self = context;
    const write_request *request = &self->request;
    value chunk[3], shard[3];
    TRY(setting_by_axis(arg_find(self->args, OPT_CHUNKS), start->info.grid.ndim, chunk, err));
    TRY(setting_by_axis(arg_find(self->args, OPT_SHARDS), start->info.grid.ndim, shard, err));

    const PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *session = session_for(self->args), *created = NULL, *object;
    if (request->store)
        created = PyObject_CallMethod(request->store, "add_labels", "(N)",
                                      header_to_tuple(&start->info, start->metadata));
    else if (session)
        created = PyObject_CallMethod(session, "create", "O&N(LLL)(LLL)ii", os_string,
                                      request->path, header_to_tuple(&start->info, start->metadata),
                                      chunk[0].whole, chunk[1].whole, chunk[2].whole,
                                      shard[0].whole, shard[1].whole, shard[2].whole,
                                      request->options.source != NULL, request->job != NULL);
    int64_t bytes;
    if (created && PyArg_ParseTuple(created, "O(LLL)L", &object, THREE(&start->chunk), &bytes)) {
        self->object = Py_NewRef(object);
        reserve(self, bytes);
    }
    return leave_python(gil, created, err);
}

/* The name is empty after the last. */
static vw_status next_labels(const python_file *self, char name[PATH_MAX], vw_error *err)
{
    const PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *bytes = PyObject_CallMethod(self->object, "next_labels", NULL);
    snprintf(name, PATH_MAX, "%s", bytes ? PyBytes_AsString(bytes) : "");
    return leave_python(gil, bytes, err);
}

static vw_status write_all_labels(const python_file *self, vw_error *err)
{
    const store_job *job = self->request.job;
    for (;;) {
        char name[PATH_MAX];
        TRY(next_labels(self, name, err));
        if (!*name)
            return VW_OK;
        TRY(job->write_labels(job, name, self->object, err));
    }
}

static vw_status fill_on_cluster(const python_file *self, vw_error *err)
{
    const PyGILState_STATE gil = PyGILState_Ensure();
    const vw_status status = leave_python(
        gil,
        PyObject_CallMethod(self->object, "fill_on_cluster", "i", self->request.job->input_kind),
        err);
    progress_end();
    return status;
}

static vw_status commit_output(void *context, vw_error *err)
{
    python_file *self = context;
    if (arg_find(self->args, OPT_SCHEDULER)) {
        TRY(fill_on_cluster(self, err));
    } else {
        TRY(call_method(self->object, "finish", err));
        reserve(self, 0);
        if (self->request.job)
            TRY(write_all_labels(self, err));
    }
    return self->request.store ? VW_OK : call_method(self->object, "commit", err);
}

static vw_status create_writer(const arguments *args, const write_request *request,
                               const vw_image_info *info, vw_writer **writer, vw_error *err)
{
    *writer = NULL;
    python_file *self = malloc(sizeof *self);
    if (!self)
        return fail(err, VW_ENOMEM, "%s: out of memory", request->path);
    *self = (python_file){.args = args, .request = *request};
    const vw_external_output output = {.struct_size = sizeof output,
                                       .start = start_output,
                                       .write = transfer_part,
                                       .commit = commit_output,
                                       .close = close_file,
                                       .context = self,
                                       .keeps_keys = true};
    return vw_writer_open_external(request->path, info, &request->options, &output, writer, err);
}

/* ---- The module's functions, which _command.pyi describes ------------------------------------ */

static PyObject *module_run(PyObject *module, PyObject *words)
{
    static const external_formats formats = {open_reader, create_writer, reserved_bytes};
    (void)module;
    const Py_ssize_t count = PyList_Size(words);
    char **argv = (char **)PyMem_Calloc((size_t)count + 1, sizeof *argv);
    if (!argv)
        return PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < count && !PyErr_Occurred(); i++)
        argv[i] = PyBytes_AsString(PyList_GetItem(words, i));
    PyObject *result = NULL;
    if (!PyErr_Occurred()) {
        PyThreadState *thread = PyEval_SaveThread();
        const int status = run_program((int)count, argv, &formats);
        fflush(stdout);
        PyEval_RestoreThread(thread);
        result = PyLong_FromLong(status);
    }
    PyMem_Free((void *)argv);
    return result;
}

static PyObject *module_warn(PyObject *module, PyObject *bytes)
{
    (void)module;
    const char *text = PyBytes_AsString(bytes);
    if (!text)
        return NULL;
    print_warning("%s", text);
    Py_RETURN_NONE;
}

static PyObject *module_interrupted(PyObject *module, PyObject *nothing)
{
    (void)module, (void)nothing;
    return PyBool_FromLong(interrupted());
}

static PyObject *module_show_progress(PyObject *module, PyObject *tuple)
{
    static progress_bar bar;
    (void)module;
    const char *label;
    double done;
    if (!PyArg_ParseTuple(tuple, "sd", &label, &done))
        return NULL;
    if (done == 0)
        bar = progress_start(label);
    bar.label = label;
    progress_update(&bar, done);
    Py_RETURN_NONE;
}

static vw_status read_packed_box(vw_reader *reader, const vw_box *box, const Py_buffer *values,
                                 vw_error *err)
{
    vw_image_info info = *vw_reader_info(reader);
    memcpy(info.grid.size, box->size, sizeof info.grid.size);
    info.frames = box->size[VW_FRAME];
    int64_t bytes;
    TRY(vw_image_bytes(&info, &bytes, err));
    if (bytes != values->len)
        return fail(err, VW_EIO, "a file holds another image here than where the job was started");
    TRY(vw_reader_read(reader, &(vw_part){*box, vw_buffer_packed(values->buf, &info)}, err));
    return vw_reader_verify(reader, err);
}

static PyObject *module_read_file(PyObject *module, PyObject *tuple)
{
    (void)module;
    const char *path;
    int allows_outside_data, applies_palette;
    PyObject *raw_tuple;
    vw_image_info raw;
    vw_read_options options = {.struct_size = sizeof options, .threads = 1};
    vw_box box;
    Py_buffer values = {0};
    if (!PyArg_ParseTuple(tuple, "y(zzppiO)|(LLLLLLLL)w*", &path, &options.layout,
                          &options.tiff_series, &allows_outside_data, &applies_palette,
                          &options.nifti_form, &raw_tuple, THREE(&box.start), &box.start[VW_FRAME],
                          THREE(&box.size), &box.size[VW_FRAME], &values))
        return NULL;
    options.allow_outside_data = allows_outside_data;
    options.apply_palette = applies_palette;
    options.raw = raw_tuple == Py_None ? NULL : &raw;
    PyObject *header = NULL;
    if (!options.raw || PyArg_Parse(raw_tuple, INFO_FORMAT, INFO_MEMBERS(&raw))) {
        vw_reader *reader;
        vw_error err;
        PyThreadState *thread = PyEval_SaveThread();
        vw_status status = vw_reader_open(path, &options, &reader, &err);
        if (status == VW_OK && values.buf)
            status = read_packed_box(reader, &box, &values, &err);
        PyEval_RestoreThread(thread);
        header = status == VW_OK
                     ? header_to_tuple(vw_reader_info(reader), vw_reader_metadata(reader))
                     : PyErr_Format(PyExc_OSError, "%s", err.message);
        vw_reader_close(reader);
    }
    PyBuffer_Release(&values);
    return header;
}

static PyMethodDef functions[] = {
    {"interrupted", module_interrupted, METH_NOARGS, NULL},
    {"read_file", module_read_file, METH_VARARGS, NULL},
    {"run", module_run, METH_O, NULL},
    {"show_progress", module_show_progress, METH_VARARGS, NULL},
    {"warn", module_warn, METH_O, NULL},
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "voxwarp._command",
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__command(void);
PyMODINIT_FUNC PyInit__command(void)
{
    return PyModuleDef_Init(&definition);
}
