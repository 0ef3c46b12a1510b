/* voxwarp._native: the public C API for the package's Python code, which checks what users pass.
 * _native.pyi describes each function. A function here that returns a bool has set an exception
 * when it returns false. */
#ifndef VW_PYTHON_NATIVE_H
#define VW_PYTHON_NATIVE_H

#define Py_LIMITED_API 0x030B0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <voxwarp/io.h>

/* ---- convert.c ------------------------------------------------------------------------------- */

/* Raises the exception that suits a failure, unless one is pending. True for VW_OK. */
bool succeeded(vw_status status, const vw_error *err);

/* The library may warn while the GIL is released, so its words wait here. */
typedef struct warnings {
    char text[4096];
} warnings;

void keep_warning(void *kept, const char *message); /* a vw_warning_fn */
PyObject *warnings_to_text(const warnings *kept);

/* Reads a tuple of at most `room` numbers. None counts as an empty one. */
bool read_doubles(PyObject *tuple, double *numbers, int room);
bool read_integers(PyObject *tuple, int64_t *numbers, int room);
PyObject *doubles_to_tuple(const double *numbers, int count);

bool read_grid(PyObject *tuple, vw_grid *grid);
PyObject *grid_to_tuple(const vw_grid *grid);

/* An array as an image. Its caller keeps the array alive. */
bool read_operand(PyObject *tuple, vw_image *image);

/* ---- transforms.c ---------------------------------------------------------------------------- */

/* Gives NULL for None. Release the transform with vw_transform_free, after a failure too. */
bool read_transform(PyObject *steps, int ndim, vw_transform **transform);

/* ---- job.c ----------------------------------------------------------------------------------- */

/* It points into itself, so it must not be copied. */
typedef struct job {
    vw_image source, mask;
    vw_transform *transform;
    double index_matrix[12];
    vw_resample_options options;
    vw_run_options run;
    vw_report report;
} job;

/* Release the job's transform with vw_transform_free, after a failure too. */
bool read_job(PyObject *tuple, job *work);

/* Adds an index matrix or None, and the frames' matrices or NULL, to a job that has been read. */
bool read_matrices(PyObject *index_tuple, const char *frame_matrices, Py_ssize_t frame_bytes,
                   job *work);

/* Why a run gave up a GPU, or NULL if it did not. */
const char *fallback_note(const vw_report *report);

/* ---- filters.c ------------------------------------------------------------------------------- */

/* It points into itself, so it must not be copied. */
typedef struct filter {
    vw_filter_options options;
    int vector_axes[3];
} filter;

/* With the options that filters share with resampling taken from the job. */
bool read_filter_of_job(PyObject *tuple, const job *work, filter *out);

/* ---- unlocked.c ------------------------------------------------------------------------------ */

/* A stretch of work without the GIL. */
typedef struct unlocked {
    PyThreadState *thread;
    double next_look;
} unlocked;

unlocked unlock(void);
void relock(unlocked *work);

/* A vw_progress_fn whose context is the stretch. It cancels when a signal handler raises. */
bool watch_for_signals(void *work, double done);

/* A stretch around a run, which is given that function. */
void unlock_for_run(unlocked *work, vw_run_options *run);
void relock_after_run(unlocked *work, vw_run_options *run);

/* ---- The module's functions ------------------------------------------------------------------ */

PyObject *native_run(PyObject *module, PyObject *arguments);
PyObject *native_filter(PyObject *module, PyObject *arguments);
PyObject *native_filtered_grid(PyObject *module, PyObject *arguments);
PyObject *native_plan(PyObject *module, PyObject *arguments);
PyObject *native_input_boxes(PyObject *module, PyObject *arguments);
PyObject *native_run_part(PyObject *module, PyObject *arguments);
PyObject *native_sample(PyObject *module, PyObject *arguments);
PyObject *native_create_sampler(PyObject *module, PyObject *arguments);
PyObject *native_ask_sampler(PyObject *module, PyObject *arguments);
PyObject *native_classify(PyObject *module, PyObject *arguments);
PyObject *native_find_range(PyObject *module, PyObject *job_tuple);
PyObject *native_derive_grid(PyObject *module, PyObject *arguments);
PyObject *native_tiff_describe(PyObject *module, PyObject *arguments);
PyObject *native_external_format(PyObject *module, PyObject *arguments);
PyObject *native_url_without_secrets(PyObject *module, PyObject *arguments);
PyObject *native_read(PyObject *module, PyObject *arguments);
PyObject *native_stated(PyObject *module, PyObject *arguments);
PyObject *native_check_same_crs(PyObject *module, PyObject *arguments);
PyObject *native_write(PyObject *module, PyObject *arguments);
PyObject *native_fold(PyObject *module, PyObject *arguments);
PyObject *native_map_points(PyObject *module, PyObject *arguments);
PyObject *native_read_transform(PyObject *module, PyObject *arguments);
PyObject *native_read_frame_matrices(PyObject *module, PyObject *arguments);

#endif
