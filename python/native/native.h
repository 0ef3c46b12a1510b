/* voxwarp._native: the public C API for the package's Python code, which checks what users pass.
 * _native.pyi describes each function. A function here that returns a bool has set an exception
 * when it returns false. */
#ifndef VW_PYTHON_NATIVE_H
#define VW_PYTHON_NATIVE_H

#define Py_LIMITED_API 0x030B0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <voxwarp/fields.h>
#include <voxwarp/io.h>

#include <stddef.h>

/* ---- convert.c ------------------------------------------------------------------------------- */

/* Raises the exception that suits a failure, unless one is pending. True for VW_OK. */
bool succeeded(vw_status status, const vw_error *err);

/* Why a run gave up a GPU, or NULL if it did not. */
const char *fallback_note(const vw_report *report);

/* The library may warn while the GIL is released, so its warnings are kept here. */
typedef struct warnings {
    char text[4096];
} warnings;

void keep_warning(void *kept, const char *message); /* a vw_warning_fn */
PyObject *warnings_to_text(const warnings *kept);

/* Puts a new reference, which may be NULL, into a dict. A failure releases and clears the dict. */
void put_item(PyObject **dict, const char *key, PyObject *value);

/* These take a tuple of at most `room` numbers, and None as an empty one. A failed count is -1. */
Py_ssize_t count_items(PyObject *tuple, int room);
bool read_doubles(PyObject *tuple, double *numbers, int room);
bool read_integers(PyObject *tuple, int64_t *numbers, int room);
PyObject *doubles_to_tuple(const double *numbers, int count);

bool read_grid(PyObject *tuple, vw_grid *grid);
PyObject *grid_to_tuple(const vw_grid *grid);

/* Describes an array as an image. The caller keeps the array alive. */
bool read_operand(PyObject *tuple, vw_image *image);

/* ---- options.c ------------------------------------------------------------------------------- */

/* The type of a member, and the check that Python makes of a user's value for it. */
typedef enum option_kind {
    OPTION_FLAG,     /* bool */
    OPTION_CHOICE,   /* an enum */
    OPTION_COUNT,    /* int */
    OPTION_SIZE,     /* int64_t */
    OPTION_BYTES,    /* int64_t, which users may give as "512M" */
    OPTION_NUMBER,   /* double */
    OPTION_POSITIVE, /* double */
    OPTION_NEGATIVE, /* double */
    OPTION_TEXT,     /* const char *, which points into the dict's str */
    OPTION_GRID      /* vw_grid */
} option_kind;

/* A row of a struct's table, which ends with a NULL name. Neighbouring rows may share a name. */
typedef struct option {
    const char *name;
    size_t offset;
    option_kind kind;
    vw_enum names; /* of an OPTION_CHOICE */
    int length;    /* of a member that is an array, which takes a tuple; else 0 */
    /* Unless they are 0, these are the offsets of a bool to set, and of a pointer to aim at the
     * member, when the option is given. */
    size_t given, pointer;
} option;

/* Sets the members of `target` that the dict names. A value of None leaves its member as it is. */
bool read_options(PyObject *dict, const option *table, void *target);
PyObject *options_to_dict(const option *table);

/* ---- files.c --------------------------------------------------------------------------------- */

/* The options of a read, and its warnings. This points into itself, so it must not be copied. */
typedef struct reading {
    vw_read_options options;
    vw_image_info raw;
    warnings kept;
} reading;

bool start_reading(PyObject *dict, reading *how);
PyObject *metadata_to_text(const vw_metadata *metadata);

/* ---- transforms.c ---------------------------------------------------------------------------- */

/* Gives NULL for None. Release the transform with vw_transform_free, after a failure too. */
bool read_transform(PyObject *steps, int ndim, vw_transform **transform);

/* ---- job.c ----------------------------------------------------------------------------------- */

/* A job points into itself, so it must not be copied. */
typedef struct job {
    vw_image source, mask;
    vw_transform *transform;
    double index_matrix[12];
    int vector_axes[3];
    vw_reorientation reorientation;
    double input_axes[9], output_axes[9];
    bool has_antialias, has_reduce, makes_coefficients;
    vw_resample_options options;
    vw_filter_options filter; /* its kind is 0 unless the job is a filter */
    vw_run_options run;
    vw_report report;
} job;

/* Makes a job that has only its Settings. */
bool start_job(PyObject *settings, job *work);

/* Gives the options the content of a bytes object, or NULL, as their frame matrices. */
void give_frame_matrices(const char *bytes, Py_ssize_t length, int ndim,
                         vw_resample_options *options);

/* These read an Input and a GridJob. Free the job's transform afterwards, after a failure too. */
bool read_job(PyObject *tuple, job *work);
bool read_grid_job(PyObject *tuple, job *work, vw_image *target);

/* ---- call.c ---------------------------------------------------------------------------------- */

typedef struct call call;
typedef vw_status (*call_fn)(const call *self, vw_error *err);

struct call {
    call_fn run;         /* it is called without the GIL */
    PyObject *arguments; /* which the other members point into */
    job work;
    vw_image points, target;
    const vw_sampler *sampler;
    vw_field_quantity quantity;
};

/* Gives a handle to a call, which `read` fills in from its `arguments`. */
PyObject *new_call(PyObject *arguments, bool (*read)(call *self), call_fn run);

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

/* These do the same around a run, and make watch_for_signals its progress function. */
void unlock_for_run(unlocked *work, vw_run_options *run);
void relock_after_run(unlocked *work, vw_run_options *run);

/* ---- The module's functions ------------------------------------------------------------------ */

PyObject *native_run(PyObject *module, PyObject *arguments);
PyObject *native_grid_call(PyObject *module, PyObject *arguments);
PyObject *native_batch_options(PyObject *module, PyObject *settings);
PyObject *native_batch_runner(PyObject *module, PyObject *functions);
PyObject *native_job_options(PyObject *module, PyObject *nothing);
PyObject *native_shrunk_grid(PyObject *module, PyObject *arguments);
PyObject *native_grids_match(PyObject *module, PyObject *arguments);
PyObject *native_plan(PyObject *module, PyObject *arguments);
PyObject *native_input_boxes(PyObject *module, PyObject *arguments);
PyObject *native_run_part(PyObject *module, PyObject *arguments);
PyObject *native_points_call(PyObject *module, PyObject *arguments);
PyObject *native_create_sampler(PyObject *module, PyObject *arguments);
PyObject *native_sampler_call(PyObject *module, PyObject *arguments);
PyObject *native_classify(PyObject *module, PyObject *arguments);
PyObject *native_find_range(PyObject *module, PyObject *job_tuple);
PyObject *native_derive_grid(PyObject *module, PyObject *arguments);
PyObject *native_tiff_describe(PyObject *module, PyObject *arguments);
PyObject *native_external_format(PyObject *module, PyObject *arguments);
PyObject *native_url_without_secrets(PyObject *module, PyObject *arguments);
PyObject *native_read(PyObject *module, PyObject *arguments);
PyObject *native_arrange_slices(PyObject *module, PyObject *names);
PyObject *native_blank_metadata(PyObject *module, PyObject *arguments);
PyObject *native_stated(PyObject *module, PyObject *arguments);
PyObject *native_check_same_crs(PyObject *module, PyObject *arguments);
PyObject *native_states_directions(PyObject *module, PyObject *arguments);
PyObject *native_frames_per_value(PyObject *module, PyObject *arguments);
PyObject *native_choose_turning(PyObject *module, PyObject *arguments);
PyObject *native_write(PyObject *module, PyObject *arguments);
PyObject *native_fold(PyObject *module, PyObject *arguments);
PyObject *native_map_points(PyObject *module, PyObject *arguments);
PyObject *native_field_call(PyObject *module, PyObject *arguments);
PyObject *native_write_transform(PyObject *module, PyObject *arguments);
PyObject *native_parse_transform_file(PyObject *module, PyObject *arguments);
PyObject *native_read_transform(PyObject *module, PyObject *arguments);
PyObject *native_read_frame_matrices(PyObject *module, PyObject *arguments);

#endif
