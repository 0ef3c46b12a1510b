/* The table of the formats of transform files, and reading and writing through it. */
#include "io/formats/nifti/nifti.h"
#include "io/fs/atomic_file.h"
#include "io/fs/path.h"
#include "io/transforms/format.h"

#include <stdlib.h>
#include <string.h>

extern const vw_transform_format vw_transform_format_image, vw_transform_format_itk_hdf5,
    vw_transform_format_itk_matlab, vw_transform_format_itk_text;

/* The first format that recognises a file reads it, so the one that takes any image is last. */
static const vw_transform_format *const formats[] = {
    &vw_transform_format_itk_matlab, &vw_transform_format_itk_hdf5, &vw_transform_format_itk_text,
    &vw_transform_format_image};

/* ---- Formats that voxwarp does not read ------------------------------------------------------ */

static const char from_elastix[] =
    "make a displacement field of it with transformix -def all -tp FILE -out FOLDER";
static const char from_freesurfer[] = "convert it with lta_convert --inlta FILE --outitk itk.txt";
static const char from_afni[] = "give its 12 numbers as a `matrix`; for a series, save them as "
                                "n x 4 x 4 in .npy for `frame_transforms`";

/* Each kind is recognised by words that come early in the file. */
static const struct {
    const char *words, *what, *advice;
} kinds[] = {
    {"(Transform ", "an elastix parameter file", from_elastix},
    {"(TransformParameters ", "an elastix parameter file", from_elastix},
    {"(NumberOfParameters ", "an elastix parameter file", from_elastix},
    {"TransformParameters = [", "an elastix parameter file", from_elastix},
    {"nxforms", "a FreeSurfer .lta transform", from_freesurfer},
    {"MNI Transform File", "an MNI .xfm transform",
     "convert it with lta_convert --inmni FILE --src MOVING --trg FIXED --outitk itk.txt"},
    {"3dAllineate", "an AFNI .1D matrix", from_afni},
    {"3dvolreg", "an AFNI .1D matrix", from_afni},
    {"MAT-file", "a MATLAB 5 or later file",
     "ITK's .mat files are version 4: save them with -v4, or format=\"4\" in SciPy"},
    {"version https://git-lfs", "a Git LFS pointer", "fetch the file with git lfs pull"},
};

/* How many numbers a text holds beside its comments, or 0 if it holds anything else. */
static int count_numbers(const char *text)
{
    int count = 0;
    for (double number; *(text = vw_skip_spaces(text));) {
        if (*text == '#')
            text += strcspn(text, "\r\n");
        else if (vw_scan_number(&text, &number))
            count++;
        else
            return 0;
    }
    return count;
}

static vw_status refuse_unknown(const char *head, int64_t count, vw_error *err)
{
    if (count == 0)
        return vw_fail(err, VW_EFORMAT, "the file is empty; copy or download it again");
    const vw_head_text start = vw_head_as_text(head, count);
    for (int i = 0; i < VW_COUNT(kinds); i++)
        if (strstr(start.text, kinds[i].words))
            return vw_refuse_transform(kinds[i].what, kinds[i].advice, err);
    const int numbers = count_numbers(start.text);
    if (numbers == 4 * 4)
        return vw_refuse_transform(
            "an FSL FLIRT matrix or another bare 4 x 4 matrix",
            "convert FSL's with c3d_affine_tool -ref FIXED -src MOVING FILE -fsl2ras "
            "-oitk itk.txt, or give one that maps output to input in LPS as a `matrix`",
            err);
    if (numbers == 3 * 4)
        return vw_refuse_transform(
            "an AFNI .1D matrix or another bare 3 x 4 matrix",
            "if it maps output to input in LPS, as AFNI's do, give it as a `matrix`", err);
    vw_word_list known = {0};
    for (int i = 0; i < VW_COUNT(formats); i++)
        vw_word_list_add(&known, &formats[i]->name, 1);
    return vw_fail(err, VW_EFORMAT, "this is no transform that voxwarp reads; name %s", known.text);
}

/* ---- Reading --------------------------------------------------------------------------------- */

static vw_status find_format(const char *path, vw_stream **stream,
                             const vw_transform_format **format, vw_error *err)
{
    const char *head;
    int64_t count;
    VW_TRY(vw_stream_open_unpacked(path, stream, &head, &count, err));
    for (int i = 0; i < VW_COUNT(formats); i++) {
        *format = formats[i];
        if (formats[i]->is_text)
            VW_TRY(vw_stream_to_text(stream, &head, &count, err));
        if (!formats[i]->recognises(head, count))
            continue;
        if (formats[i]->reopens_path && !vw_stream_can_restart(*stream))
            return vw_fail(err, VW_EIO,
                           "this kind of transform cannot come from a pipe; use a file");
        return VW_OK;
    }
    return refuse_unknown(head, count, err);
}

static vw_status read_file(vw_transform_reading *reading, vw_error *err)
{
    const char *path = reading->path;
    const vw_transform_format *format = &vw_transform_format_image;
    char *header_path = NULL;
    vw_status status = vw_nifti_header_of_data(path, &header_path, err);
    if (status == VW_OK && !reading->options->raw)
        status = find_format(header_path ? header_path : path, &reading->stream, &format, err);
    free(header_path);
    if (status == VW_OK && reading->per_frame && !format->holds_frames)
        status =
            vw_fail(err, VW_EFORMAT, "this is %s, which holds no list of transforms", format->name);
    if (vw_name_file("", path, status, err) == VW_OK)
        status =
            vw_name_file("", format->names_path ? NULL : path, format->read(reading, err), err);
    vw_stream_close(reading->stream);
    if (status != VW_OK) {
        vw_transform_free(reading->transform);
        free(reading->rows);
        *reading = (vw_transform_reading){0};
    }
    return status;
}

vw_status vw_transform_read(const char *path, const vw_read_options *options,
                            vw_transform **transform, vw_error *err)
{
    if (!path || !transform)
        return vw_fail(err, VW_EINVAL, "the path or the place for the transform is NULL");
    *transform = NULL;
    vw_read_options ours;
    VW_TRY(vw_options_read(&ours, sizeof ours, options, "vw_read_options", err));
    ours.struct_size = sizeof ours; /* a field's reader gets them too */
    vw_transform_reading reading = {path, &ours, .listener = {ours.warn, ours.warn_context, path}};
    const vw_status status = read_file(&reading, err);
    *transform = reading.transform;
    return status;
}

vw_status vw_frame_matrices_read(const char *path, int *ndim, int64_t *count, double **rows,
                                 vw_error *err)
{
    if (!path || !ndim || !count || !rows)
        return vw_fail(err, VW_EINVAL, "vw_frame_matrices_read was given NULL");
    vw_transform_reading reading = {path, &(vw_read_options){0}, .per_frame = true};
    const vw_status status = read_file(&reading, err);
    *ndim = reading.ndim;
    *count = reading.frames;
    *rows = reading.rows;
    return status;
}

void vw_frame_matrices_free(double *rows)
{
    free(rows);
}

/* ---- Writing --------------------------------------------------------------------------------- */

static vw_status print_linear(const char *path, const vw_transform *transform, vw_text *bytes,
                              vw_error *err)
{
    const int ndim = vw_transform_ndim(transform);
    double rows[VW_MOST_ROW_VALUES];
    if (!vw_transform_matrix(transform, rows))
        return vw_fail(err, VW_EINVAL,
                       "only a linear transform can be written so, and this one holds a warp; "
                       "write it as a displacement field");
    if (ndim == 1)
        return vw_fail(err, VW_EINVAL, "transform files have 2 or 3 dimensions, not 1");
    vw_word_list known = {0};
    for (int i = 0; i < VW_COUNT(formats); i++) {
        for (int s = 0; s < VW_MOST_SUFFIXES && formats[i]->suffixes[s]; s++) {
            if (vw_path_ends_with(path, formats[i]->suffixes[s])) {
                formats[i]->print(ndim, rows, bytes);
                return bytes->out_of_memory ? vw_fail_memory(err) : VW_OK;
            }
        }
        vw_word_list_add(&known, formats[i]->suffixes, VW_MOST_SUFFIXES);
    }
    return vw_fail(err, VW_EINVAL,
                   "the extension names no format that voxwarp writes transforms in; use %s",
                   known.text);
}

vw_status vw_transform_write(const char *path, const vw_transform *transform, vw_error *err)
{
    if (!path || !transform)
        return vw_fail(err, VW_EINVAL, "the path or the transform is NULL");
    vw_text bytes = {0};
    vw_atomic_file *file = NULL;
    vw_status status = print_linear(path, transform, &bytes, err);
    if (status == VW_OK)
        status = vw_atomic_open(path, &file, err);
    if (status == VW_OK)
        status = vw_atomic_write(file, 0, bytes.bytes, (int64_t)bytes.length, err);
    if (status == VW_OK)
        status = vw_atomic_commit(file, err);
    vw_atomic_close(file);
    free(bytes.bytes);
    return vw_name_file("", path, status, err);
}
