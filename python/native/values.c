/* What an image's values are: their kind, and their range. */
#include "native.h"

/* The context of a vw_source that asks a Python callable for each box. */
typedef struct fetcher {
    PyObject *fetch;
    const vw_image_info *info;
} fetcher;

static vw_status fetch_part(void *context, const vw_part *part, vw_error *err)
{
    const fetcher *self = context;
    const int64_t *start = part->box.start, *size = part->box.size;
    PyObject *held =
        PyObject_CallFunction(self->fetch, "(LLLL)(LLLL)", (long long)start[0], (long long)start[1],
                              (long long)start[2], (long long)start[3], (long long)size[0],
                              (long long)size[1], (long long)size[2], (long long)size[3]);
    PyObject *array, *operand;
    vw_image from, to;
    vw_status status = VW_ECANCELLED; /* for the exception that is pending */
    if (held && PyArg_ParseTuple(held, "OO", &array, &operand) && read_operand(operand, &from)) {
        to = (vw_image){*self->info, part->buffer};
        to.info.grid = vw_grid_of_size(self->info->grid.ndim, size);
        to.info.frames = size[VW_FRAME];
        const vw_resample_options copy = {sizeof copy, .interp = {VW_NEAREST}};
        const vw_run_options run = {sizeof run, "auto", .threads = 1};
        status = vw_resample(&from, &to, &copy, &run, err);
    }
    Py_XDECREF(held);
    return status;
}

PyObject *native_classify(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *operand, *fetch = NULL, *chunk = Py_None;
    int stated;
    vw_image image;
    vw_source source = {.struct_size = sizeof source, .read = fetch_part};
    if (!PyArg_ParseTuple(arguments, "Oi|OO", &operand, &stated, &fetch, &chunk) ||
        !read_operand(operand, &image) || !read_integers(chunk, source.chunk, 3))
        return NULL;
    vw_value_kind kind;
    vw_error err;
    vw_status status;
    if (fetch) {
        source.context = &(fetcher){fetch, &image.info};
        image.buffer = (vw_buffer){.memory = VW_MEMORY_SOURCE, .data = &source};
        status = vw_classify_values(&image, (vw_value_kind)stated, &kind, &err);
    } else {
        unlocked stretch = unlock();
        status = vw_classify_values(&image, (vw_value_kind)stated, &kind, &err);
        relock(&stretch);
    }
    return succeeded(status, &err) ? PyLong_FromLong(kind) : NULL;
}

PyObject *native_find_range(PyObject *module, PyObject *job_tuple)
{
    (void)module;
    job work;
    double range[2];
    bool done = read_job(job_tuple, &work);
    if (done) {
        vw_error err;
        unlocked stretch;
        unlock_for_run(&stretch, &work.run);
        const vw_status status = vw_find_range(&work.source, &work.options, &work.run, range, &err);
        relock_after_run(&stretch, &work.run);
        done = succeeded(status, &err);
    }
    vw_transform_free(work.transform);
    return done ? doubles_to_tuple(range, 2) : NULL;
}
