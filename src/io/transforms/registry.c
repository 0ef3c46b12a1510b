/* The table of the formats of transform files, and choosing among them. */
#include "io/transforms/registry.h"

#include "io/fs/atomic_file.h"
#include "io/fs/path.h"
#include "io/registry.h"
#include "io/transforms/text_matrix.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const vw_transform_format vw_transform_format_afni_matrices;
extern const vw_transform_format vw_transform_format_afni_warp;
extern const vw_transform_format vw_transform_format_elastix;
extern const vw_transform_format vw_transform_format_flirt;
extern const vw_transform_format vw_transform_format_fnirt;
extern const vw_transform_format vw_transform_format_itk_hdf5;
extern const vw_transform_format vw_transform_format_itk_matlab;
extern const vw_transform_format vw_transform_format_itk_text;
extern const vw_transform_format vw_transform_format_lta;
extern const vw_transform_format vw_transform_format_mgh_warp;
extern const vw_transform_format vw_transform_format_mrtrix_full_warp;
extern const vw_transform_format vw_transform_format_mrtrix_linear;
extern const vw_transform_format vw_transform_format_niftyreg;
extern const vw_transform_format vw_transform_format_positions;
extern const vw_transform_format vw_transform_format_ras;
extern const vw_transform_format vw_transform_format_spm;

/* A text format gets the file as UTF-8, and so do all after it. */
static const vw_transform_format *const formats[] = {
    &vw_transform_format_itk_matlab,
    &vw_transform_format_itk_hdf5,
    &vw_transform_format_afni_warp,
    &vw_transform_format_positions,
    &vw_transform_format_spm,
    &vw_transform_format_niftyreg,
    &vw_transform_format_mrtrix_full_warp,
    &vw_transform_format_itk_text,
    &vw_transform_format_elastix,
    &vw_transform_format_flirt,
    &vw_transform_format_fnirt,
    &vw_transform_format_lta,
    &vw_transform_format_mgh_warp,
    &vw_transform_format_afni_matrices,
    &vw_transform_format_ras,
    &vw_transform_format_mrtrix_linear,
};

/* ---- Prefixes -------------------------------------------------------------------------------- */

static const char *prefix_of(const vw_transform_format *format, const char *name, size_t length)
{
    for (int p = 0; p < VW_MOST_PREFIXES && format->prefixes[p].name; p++) {
        const char *prefix = format->prefixes[p].name;
        if (strlen(prefix) == length && strncmp(prefix, name, length) == 0)
            return prefix;
    }
    return NULL;
}

const char *vw_transform_prefix_named(const char *name, size_t length)
{
    const char *prefix = NULL;
    for (int i = 0; i < VW_COUNT(formats) && !prefix; i++)
        prefix = prefix_of(formats[i], name, length);
    return prefix;
}

vw_word_list vw_list_prefixes(bool of_images)
{
    vw_word_list list = {0};
    for (int i = 0; i < VW_COUNT(formats); i++) {
        const vw_transform_prefix *prefixes = formats[i]->prefixes;
        for (int p = 0; p < VW_MOST_PREFIXES && prefixes[p].name; p++) {
            if (formats[i]->is_image != of_images || !prefixes[p].meaning)
                continue;
            char entry[100];
            snprintf(entry, sizeof entry, "%s: (%s)", prefixes[p].name, prefixes[p].meaning);
            vw_word_list_add(&list, &(const char *){entry}, 1);
        }
    }
    return list;
}

/* ---- Formats that voxwarp does not read ------------------------------------------------------ */

/* Each kind is recognised by words that come early in the file. */
static const struct {
    const char *words, *what, *advice;
} kinds[] = {
    {"MNI Transform File", "an MNI .xfm transform",
     "convert it with lta_convert --inmni FILE --src MOVING --trg FIXED --outlta out.lta"},
    {"mrtrix image", "an image of MRtrix", "convert it to NIfTI with mrconvert"},
    {"MAT-file", "a MATLAB 5 or later file",
     "ITK's .mat files are version 4: save them with -v4, or format=\"4\" in SciPy"},
    {"version https://git-lfs", "a Git LFS pointer", "fetch the file with git lfs pull"},
};

static vw_status refuse_by_name(const char *head, int64_t count, vw_error *err)
{
    if (count == 0)
        return vw_fail(err, VW_EFORMAT, "the file is empty; copy or download it again");
    const vw_head_text start = vw_head_as_text(head, count);
    for (int i = 0; i < VW_COUNT(kinds); i++)
        if (strstr(start.text, kinds[i].words))
            return vw_refuse_transform(kinds[i].what, kinds[i].advice, err);
    return VW_OK;
}

static vw_status refuse_unknown(const char *path, const char *head, int64_t count, vw_error *err)
{
    if (vw_path_ends_with(path, ".m3z")) /* its content has no mark */
        return vw_refuse_transform("a morph of FreeSurfer's",
                                   "make an ITK field of it with mri_warp_convert --outlps", err);
    if (vw_is_text_matrix(head, count))
        return vw_fail(err, VW_EFORMAT,
                       "a bare matrix does not say whose it is; put a prefix before its name: %s",
                       vw_list_prefixes(false).text);
    return vw_fail(err, VW_EFORMAT,
                   "this is no transform that voxwarp reads; name a file of ITK, ANTs, elastix or "
                   "FreeSurfer, a field, or a matrix with its prefix");
}

/* ---- Choosing a format ----------------------------------------------------------------------- */

static bool has_prefix(const vw_transform_format *format, const char *prefix)
{
    return prefix_of(format, prefix, strlen(prefix)) != NULL;
}

static vw_status format_of_folder(const char *prefix, const vw_transform_format **format,
                                  vw_error *err)
{
    for (int i = 0; i < VW_COUNT(formats); i++) {
        *format = formats[i];
        if (prefix && formats[i]->reads_folders && has_prefix(formats[i], prefix))
            return VW_OK;
    }
    return vw_fail(err, VW_EIO,
                   "this is a folder; name a file, or put fsl: before a folder of mcflirt's");
}

static vw_status format_of_prefix(const char *prefix, bool is_image,
                                  const vw_transform_format **format, vw_error *err)
{
    for (int i = 0; i < VW_COUNT(formats); i++) {
        *format = formats[i];
        if (formats[i]->is_image == is_image && has_prefix(formats[i], prefix))
            return VW_OK;
    }
    return vw_fail(err, VW_EFORMAT, "the prefix %s: is not for %s, which takes %s", prefix,
                   is_image ? "an image" : "a matrix", vw_list_prefixes(is_image).text);
}

static bool is_recognised(const vw_transform_format *format, const vw_nifti_header *nifti,
                          const char *head, int64_t count)
{
    if (nifti && !(format->recognises_nifti && format->recognises_nifti(nifti)))
        return false;
    return format->recognises ? format->recognises(head, count) : nifti != NULL;
}

static vw_status format_of_content(vw_transform_reading *reading, const char *head, int64_t count,
                                   const vw_transform_format **format, vw_error *err)
{
    const char *prefix = reading->prefix;
    for (int i = 0; i < VW_COUNT(formats); i++) {
        const vw_transform_format *each = *format = formats[i];
        if (each->is_text)
            VW_TRY(vw_stream_to_text(&reading->stream, &head, &count, err));
        if (!is_recognised(each, reading->nifti, head, count))
            continue;
        if (prefix && !has_prefix(each, prefix))
            return vw_fail(err, VW_EFORMAT, "the file says that it is %s; leave %s: out",
                           each->name, prefix);
        return VW_OK;
    }
    const bool is_image = vw_format_of_content(head, count) != NULL;
    if (!is_image)
        VW_TRY(refuse_by_name(head, count, err));
    if (prefix)
        return format_of_prefix(prefix, is_image, format, err);
    *format = &vw_transform_format_image;
    return is_image ? VW_OK : refuse_unknown(reading->path, head, count, err);
}

static vw_status format_of_file(const char *path, vw_transform_reading *reading,
                                vw_nifti_header *nifti, const vw_transform_format **format,
                                vw_error *err)
{
    const char *head;
    int64_t count;
    VW_TRY(vw_stream_open_unpacked(path, &reading->stream, &head, &count, err));
    if (vw_nifti_version(head, count)) {
        VW_TRY(vw_nifti_header_read(reading->stream, nifti, err));
        reading->nifti = nifti;
        reading->stream->position = 0;
        VW_TRY(vw_stream_peek(reading->stream, VW_STREAM_WINDOW, &head, &count, err));
    }
    VW_TRY(format_of_content(reading, head, count, format, err));
    if (((*format)->is_image || (*format)->reopens_path) && !vw_stream_can_restart(reading->stream))
        return vw_fail(err, VW_EIO, "this kind of transform cannot come from a pipe; use a file");
    return VW_OK;
}

vw_status vw_transform_format_find(vw_transform_reading *reading, vw_nifti_header *nifti,
                                   const vw_transform_format **format, vw_error *err)
{
    *format = &vw_transform_format_image;
    if (reading->options->raw)
        return reading->prefix ? format_of_prefix(reading->prefix, true, format, err) : VW_OK;
    if (vw_is_folder(reading->path))
        return format_of_folder(reading->prefix, format, err);
    char *header_path;
    VW_TRY(vw_nifti_header_of_data(reading->path, &header_path, err));
    const vw_status status =
        format_of_file(header_path ? header_path : reading->path, reading, nifti, format, err);
    free(header_path);
    return status;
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
    vw_status status = print_linear(path, transform, &bytes, err);
    if (status == VW_OK)
        status = vw_atomic_write_text(path, &bytes, err);
    free(bytes.bytes);
    return vw_name_file("", path, status, err);
}
