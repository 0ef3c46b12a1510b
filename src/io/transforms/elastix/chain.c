/* The table of elastix's classes, and how a tree of files becomes one transform. */
#include "io/transforms/elastix/elastix.h"
#include "io/transforms/field_file.h"

#include <voxwarp/fields.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* ---- Spline kernels -------------------------------------------------------------------------- */

static vw_status read_kernel(const vw_keys *keys, int ndim, vw_landmark_options *options,
                             vw_error *err)
{
    static const struct {
        const char *name;
        vw_spline_kernel kernel;
        double factor; /* alpha is factor (1 - Poisson's ratio) - 1 */
    } kernels[] = {{"ThinPlateSpline", VW_THIN_PLATE, 0},
                   {"VolumeSpline", VW_VOLUME_SPLINE, 0},
                   {"ElasticBodySpline", VW_ELASTIC_BODY, 12},
                   {"ElasticBodyReciprocalSpline", VW_ELASTIC_BODY_RECIPROCAL, 8}};
    const char *name = "";
    double poisson_ratio = 0.3;
    *options = (vw_landmark_options){sizeof *options, .kernel = VW_THIN_PLATE_R2LOGR};
    VW_TRY(vw_keys_require(keys, "SplineKernelType", err));
    VW_TRY(vw_keys_word(keys, "SplineKernelType", &name, err));
    VW_TRY(vw_keys_numbers(keys, "SplineRelaxationFactor", 1, &options->stiffness, err));
    VW_TRY(vw_keys_numbers(keys, "SplinePoissonRatio", 1, &poisson_ratio, err));
    if (ndim == 2) /* elastix has one kernel there, whichever is named */
        return VW_OK;
    for (int i = 0; i < VW_COUNT(kernels); i++) {
        if (strcmp(name, kernels[i].name) == 0) {
            options->kernel = kernels[i].kernel;
            options->alpha = kernels[i].factor ? kernels[i].factor * (1 - poisson_ratio) - 1 : 0;
            return VW_OK;
        }
    }
    return vw_fail(err, VW_EFORMAT, "\"%.60s\" is no SplineKernelType of elastix in 3D", name);
}

static vw_status append_kernel(const vw_elastix_member *member, vw_transform *transform,
                               vw_error *err)
{
    static const char key[] = "FixedImageLandmarks";
    const vw_elastix_file *file = member->file;
    const int64_t values = vw_keys_count(&file->keys, key);
    vw_landmark_options options;
    VW_TRY(read_kernel(&file->keys, member->ndim, &options, err));
    VW_TRY(vw_keys_require(&file->keys, key, err));
    VW_TRY(vw_elastix_check_count(file, (double)values, err));
    if (values % member->ndim)
        return vw_fail(err, VW_EFORMAT, "%s does not hold whole %dD points", key, member->ndim);
    double *sources = calloc((size_t)values, sizeof *sources);
    vw_status status =
        sources ? vw_keys_numbers(&file->keys, key, values, sources, err) : vw_fail_memory(err);
    if (status == VW_OK)
        status = vw_transform_append_landmarks(transform, sources, file->parameters,
                                               values / member->ndim, &options, err);
    free(sources);
    return status;
}

/* ---- Classes that name a file ---------------------------------------------------------------- */

/* Such a file may lie anywhere, since it has to be a transform by its own header. */

static vw_status fit_field(const vw_elastix_member *member, vw_field_file *field, vw_error *err)
{
    const vw_image_info *info = vw_reader_info(vw_field_file_reader(field));
    vw_grid *grid = vw_field_file_grid(field);
    if (info->type != VW_FLOAT32 && info->type != VW_FLOAT64)
        return vw_fail(err, VW_EFORMAT, "this is an image of %s, and no field of floats",
                       vw_type_name(info->type));
    if (!member->elastix->uses_directions)
        memcpy(grid->direction, vw_affine_identity().matrix, sizeof grid->direction);
    return VW_OK;
}

static vw_status append_field_file(const vw_elastix_member *member, const char *path,
                                   vw_transform *transform, vw_error *err)
{
    const vw_read_options *options = &member->elastix->options;
    int order = 0;
    vw_reader *reader;
    vw_field_file *field;
    VW_TRY(vw_keys_integers(&member->file->keys, "DeformationFieldInterpolationOrder", 1, 0, 1,
                            &order, err));
    VW_TRY(vw_reader_open(path, options, &reader, err));
    VW_TRY(vw_field_file_of_reader(reader, options, &field, err));
    const vw_status status = vw_name_file("", path, fit_field(member, field, err), err);
    if (status != VW_OK) {
        vw_field_file_close(field);
        return status;
    }
    const vw_field_options how = {.interp = order ? VW_LINEAR : VW_NEAREST};
    return vw_field_file_append(field, NULL, how, transform, err);
}

static vw_status append_field(const vw_elastix_member *member, vw_transform *transform,
                              vw_error *err)
{
    char *path;
    vw_status status =
        vw_elastix_find(member->elastix, member->file, "DeformationFieldFileName", &path, err);
    if (status == VW_OK)
        status = append_field_file(member, path, transform, err);
    free(path);
    return status;
}

extern const vw_transform_format vw_transform_format_itk_hdf5, vw_transform_format_itk_matlab,
    vw_transform_format_itk_text;

/* Only ITK's formats are tried, so that the file cannot lead on to others. */
static vw_status read_itk_file(vw_transform_reading *reading, vw_error *err)
{
    const vw_transform_format *const formats[] = {&vw_transform_format_itk_matlab,
                                                  &vw_transform_format_itk_hdf5,
                                                  &vw_transform_format_itk_text};
    const char *head;
    int64_t count;
    VW_TRY(vw_stream_open_unpacked(reading->path, &reading->stream, &head, &count, err));
    for (int i = 0; i < VW_COUNT(formats); i++) {
        if (formats[i]->is_text)
            VW_TRY(vw_stream_to_text(&reading->stream, &head, &count, err));
        if (formats[i]->recognises(head, count))
            return formats[i]->read(reading, err);
    }
    return vw_fail(err, VW_EFORMAT, "this is no transform file of ITK");
}

static vw_status append_itk_file(const vw_elastix_member *member, vw_transform *transform,
                                 vw_error *err)
{
    const vw_read_options *options = &member->elastix->options;
    char *path;
    vw_status status =
        vw_elastix_find(member->elastix, member->file, "TransformFileName", &path, err);
    vw_transform_reading reading = {
        .path = path, .options = options, .listener = {options->warn, options->warn_context, path}};
    if (status == VW_OK)
        status = vw_name_file("", path, read_itk_file(&reading, err), err);
    if (status == VW_OK)
        status = vw_transform_append(transform, reading.transform, err);
    vw_transform_free(reading.transform);
    vw_stream_close(reading.stream);
    free(path);
    return status;
}

/* ---- The table ------------------------------------------------------------------------------- */

typedef struct elastix_class {
    const char *name;
    /* NULL for a matrix of the kind `linear`, or a stack of them. */
    vw_status (*append)(const vw_elastix_member *member, vw_transform *transform, vw_error *err);
    vw_elastix_linear linear;
    bool is_stack;
} elastix_class;

static const elastix_class classes[] = {
    {"TranslationTransform", .linear = VW_ELASTIX_TRANSLATION},
    {"EulerTransform", .linear = VW_ELASTIX_EULER},
    {"SimilarityTransform", .linear = VW_ELASTIX_SIMILARITY},
    {"AffineTransform", .linear = VW_ELASTIX_AFFINE},
    {"AffineLogTransform", .linear = VW_ELASTIX_AFFINE_LOG},
    {"AffineDTITransform", .linear = VW_ELASTIX_AFFINE_DTI},
    {"TranslationStackTransform", .linear = VW_ELASTIX_TRANSLATION, .is_stack = true},
    {"EulerStackTransform", .linear = VW_ELASTIX_EULER, .is_stack = true},
    {"AffineLogStackTransform", .linear = VW_ELASTIX_AFFINE_LOG, .is_stack = true},
    {"BSplineStackTransform", .append = vw_elastix_append_spline_stack, .is_stack = true},
    {"BSplineTransform", .append = vw_elastix_append_spline},
    {"RecursiveBSplineTransform", .append = vw_elastix_append_spline},
    {"SplineKernelTransform", .append = append_kernel},
    {"DeformationFieldTransform", .append = append_field},
    {"File", .append = append_itk_file},
};

static vw_status append_of_class(const vw_elastix_member *member, const elastix_class *kind,
                                 vw_transform *transform, vw_error *err)
{
    const vw_elastix_file *file = member->file;
    const int ndim = member->elastix->ndim;
    if (kind->is_stack && ndim == 2)
        return vw_fail(err, VW_EFORMAT, "voxwarp applies a %s in 3D or 4D, but not in 2D",
                       kind->name);
    if (kind->is_stack && file->has_itk_parameters)
        return vw_fail(err, VW_EFORMAT, "voxwarp does not apply a %s in ITKTransformParameters",
                       kind->name);
    if (member->ndim < ndim && !kind->is_stack && kind->append != vw_elastix_append_spline)
        return vw_fail(err, VW_EFORMAT,
                       "a %dD %s has no transform for each frame; only stacks and B-splines do",
                       ndim, kind->name);
    if (kind->append)
        return kind->append(member, transform, err);
    if (kind->is_stack)
        return vw_elastix_append_linear_stack(member, kind->linear, transform, err);
    double rows[VW_MOST_ROW_VALUES];
    VW_TRY(vw_elastix_check_count(file, vw_elastix_linear_count(kind->linear, ndim), err));
    VW_TRY(vw_elastix_linear_rows(file, kind->linear, ndim, file->parameters, rows, err));
    return vw_transform_append_matrix(transform, rows, err);
}

static vw_status append_member(const vw_elastix_member *member, vw_transform *transform,
                               vw_error *err)
{
    const char *name = member->file->class_name;
    for (int i = 0; i < VW_COUNT(classes); i++)
        if (strcmp(name, classes[i].name) == 0)
            return append_of_class(member, &classes[i], transform, err);
    return vw_fail(err, VW_EFORMAT,
                   "voxwarp does not apply the class \"%.60s\"; make a displacement field of it "
                   "with elastix's own transformix -def all",
                   name);
}

/* ---- Chains and sums ------------------------------------------------------------------------- */

static vw_status blame(const vw_elastix_member *member, vw_status status, vw_error *err)
{
    return vw_elastix_blame(member->elastix, member->file->path, status, err);
}

/* These make a new transform, which is to be released after a failure too. */
static vw_status make_chain(const vw_elastix_member *member, vw_transform **made, vw_error *err);

static vw_status find_divisor(const vw_elastix_file *file, double *divisor, vw_error *err)
{
    bool normalizes = false;
    VW_TRY(vw_keys_flag(&file->keys, "NormalizeCombinationWeights", &normalizes, err));
    *divisor = normalizes ? 0 : 1;
    for (int i = 0; normalizes && i < file->member_count; i++)
        *divisor += file->parameters[i];
    if (*divisor == 0 || !isfinite(*divisor))
        return vw_fail(err, VW_EFORMAT, "the weights sum to %g, so they cannot be normalized",
                       *divisor);
    return VW_OK;
}

static vw_status make_own(const vw_elastix_member *member, vw_transform **made, vw_error *err)
{
    const vw_elastix_file *file = member->file;
    VW_TRY(blame(member, vw_transform_create(member->ndim, made, err), err));
    if (!file->members)
        return blame(member, append_member(member, *made, err), err);
    double divisor = 1;
    vw_status status = blame(member, find_divisor(file, &divisor, err), err);
    for (int i = 0; i < file->member_count && status == VW_OK; i++) {
        vw_elastix_member term = *member;
        term.file = file->members[i];
        vw_transform *other = NULL;
        status = make_chain(&term, &other, err);
        if (status == VW_OK)
            status = blame(member,
                           vw_transform_add(*made, other, file->parameters[i] / divisor, err), err);
        vw_transform_free(other);
    }
    return status;
}

/* elastix adds under any word but "Compose", so a slip there would give a plausible picture. */
static vw_status combine(const vw_keys *keys, vw_transform *initial, const vw_transform *own,
                         vw_error *err)
{
    const char *how = "Compose";
    VW_TRY(vw_keys_word(keys, "HowToCombineTransforms", &how, err));
    if (strcmp(how, "Compose") == 0)
        return vw_transform_append(initial, own, err);
    if (strcmp(how, "Add") == 0)
        return vw_transform_add(initial, own, 1, err);
    return vw_fail(err, VW_EFORMAT, "HowToCombineTransforms is \"%.40s\"; make it Compose or Add",
                   how);
}

static vw_status make_chain(const vw_elastix_member *member, vw_transform **made, vw_error *err)
{
    if (!member->file->initial)
        return make_own(member, made, err);
    vw_elastix_member initial = *member;
    initial.file = member->file->initial;
    VW_TRY(make_chain(&initial, made, err));
    vw_transform *own = NULL;
    vw_status status = make_own(member, &own, err);
    if (status == VW_OK)
        status = blame(member, combine(&member->file->keys, *made, own, err), err);
    vw_transform_free(own);
    return status;
}

vw_status vw_elastix_chain(const vw_elastix *elastix, int ndim, double time,
                           vw_transform **transform, vw_error *err)
{
    *transform = NULL;
    const vw_status status =
        make_chain(&(vw_elastix_member){elastix, elastix->last, ndim, time}, transform, err);
    if (status != VW_OK) {
        vw_transform_free(*transform);
        *transform = NULL;
    }
    return status;
}
