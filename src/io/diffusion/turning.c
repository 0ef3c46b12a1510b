/* The one choice, for every front end, of what turns with an image and along which axes. */
#include "io/diffusion/axes.h"
#include "io/diffusion/keys.h"
#include "io/diffusion/tensors.h"

#include <voxwarp/diffusion.h>

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct vw_turning {
    vw_reorientation reorientation; /* its rank is 0 if no value changes */
    double input_axes[3 * 3], output_axes[3 * 3];
    vw_metadata *header;
    vw_type type;
};

typedef struct turning_job {
    const vw_image_info *input;
    const vw_grid *output;
    vw_resample_options resampling;
} turning_job;

/* ---- What the user says ---------------------------------------------------------------------- */

typedef enum axes_kind { AXES_OF_HEADER, AXES_LPS, AXES_RAS, AXES_OF_IMAGE, AXES_OF_FSL } axes_kind;

typedef struct convention {
    const char *name;
    axes_kind axes;
    vw_tensor_order order;
} convention;

static const convention tensor_conventions[] = {{"fsl", AXES_OF_FSL, VW_UPPER_TRIANGLE},
                                                {"mrtrix", AXES_RAS, VW_DIAGONAL_FIRST},
                                                {"itk", AXES_OF_IMAGE, VW_UPPER_TRIANGLE},
                                                {"nifti", AXES_OF_IMAGE, VW_LOWER_TRIANGLE},
                                                {0}};
static const convention vector_conventions[] = {{"lps", .axes = AXES_LPS},
                                                {"ras", .axes = AXES_RAS},
                                                {"image", .axes = AXES_OF_IMAGE},
                                                {"fsl", .axes = AXES_OF_FSL},
                                                {0}};

typedef struct turning_values {
    int rank; /* 0 if they do not turn */
    axes_kind axes;
    vw_tensor_layout layout; /* of a vector, only `ndim` */
    bool are_plain;          /* by the user's word, whatever the header says */
} turning_values;

static int components_of(const turning_values *values)
{
    return values->rank == 2 ? vw_tensor_components(&values->layout) : values->layout.ndim;
}

static const char *name_of(const turning_values *values)
{
    return values->rank == 2 ? "tensors" : "vectors";
}

static bool take_convention(const convention *known, const char *name, turning_values *values)
{
    while (known->name && strcmp(known->name, name) != 0)
        known++;
    values->axes = known->axes;
    values->layout.order = known->order;
    return known->name != NULL;
}

static vw_status read_options(const vw_turning_options *options, int ndim, turning_values *values,
                              vw_error *err)
{
    vw_turning_options ours;
    VW_TRY(vw_options_read(&ours, sizeof ours, options, "vw_turning_options", err));
    static const char zeros[sizeof ours.reserved_bytes];
    if (memcmp(ours.reserved_bytes, zeros, sizeof zeros) != 0)
        return vw_fail_newer_option(err, "vw_turning_options");
    *values = (turning_values){.layout.ndim = ndim,
                               .are_plain = ours.tensors && strcmp(ours.tensors, "none") == 0};
    const bool are_tensors = ours.tensors && !values->are_plain;
    const bool are_vectors = ours.vectors || ours.vector_axes;
    if (are_tensors && are_vectors)
        return vw_fail(err, VW_EINVAL,
                       "`tensors` and `vectors` contradict each other; give only one");
    if (are_tensors && !take_convention(tensor_conventions, ours.tensors, values))
        return vw_fail(err, VW_EINVAL,
                       "`tensors` must be fsl, mrtrix, itk, nifti or none, not %.40s",
                       ours.tensors);
    if (ours.vector_axes && !take_convention(vector_conventions, ours.vector_axes, values))
        return vw_fail(err, VW_EINVAL, "`vector_axes` must be lps, ras, image or fsl, not %.40s",
                       ours.vector_axes);
    values->rank = are_tensors ? 2 : are_vectors;
    if (values->rank && ndim < 2)
        return vw_fail(err, VW_EINVAL, "`%s` needs an image of 2 or 3 dimensions", name_of(values));
    return VW_OK;
}

static vw_status refuse_count(const turning_values *values, const vw_image_info *input,
                              vw_error *err)
{
    const bool has_components = input->components > 1;
    return vw_fail(err, VW_EINVAL,
                   "`%s` needs %d components or volumes in a %dD image, and this one has %" PRId64
                   " %s",
                   name_of(values), components_of(values), input->grid.ndim,
                   has_components ? input->components : vw_max(input->frames, 1),
                   has_components ? "components" : "along its fourth axis");
}

vw_status vw_frames_per_value(const vw_image_info *input, const vw_turning_options *options,
                              int *count, vw_error *err)
{
    if (!input || !count)
        return vw_fail(err, VW_EINVAL, "the input or the count is NULL");
    turning_values values;
    *count = 1;
    VW_TRY(read_options(options, input->grid.ndim, &values, err));
    if (!values.rank || input->components > 1)
        return VW_OK;
    /* MRtrix keeps several peaks in one image, but a series of 12 volumes is hardly two tensors. */
    const int64_t frames = vw_max(input->frames, 1), needed = components_of(&values);
    if (values.rank == 2 ? frames != needed : frames % needed != 0)
        return refuse_count(&values, input, err);
    if (values.axes == AXES_OF_HEADER)
        return vw_fail(err, VW_EINVAL,
                       "volumes do not say along which axes their vectors are measured; give "
                       "`vector_axes` fsl for FSL's, ras for MRtrix's, or else lps or image");
    *count = components_of(&values);
    return VW_OK;
}

/* ---- Tensors and vectors --------------------------------------------------------------------- */

static vw_status find_values(const vw_metadata *header, const vw_image_info *input,
                             const vw_turning_options *options, turning_values *values,
                             vw_error *err)
{
    VW_TRY(read_options(options, input->grid.ndim, values, err));
    vw_tensor_layout stated;
    if (values->are_plain || !vw_tensors_stated(&header->header_fields, input->components, &stated))
        return values->rank && input->components != components_of(values)
                   ? refuse_count(values, input, err)
                   : VW_OK;
    const bool agrees =
        values->rank == 2 && values->axes == AXES_OF_IMAGE && values->layout.order == stated.order;
    if (values->rank && !agrees)
        return vw_fail(err, VW_EINVAL,
                       "the header says that these are tensors, and how they are stored; leave "
                       "`%s` out",
                       name_of(values));
    *values = (turning_values){2, stated.is_along_image ? AXES_OF_IMAGE : AXES_OF_HEADER,
                               .layout = stated};
    return VW_OK;
}

static vw_status find_frame(const vw_metadata *header, int ndim, vw_affine *frame, vw_error *err)
{
    const char *field = vw_metadata_key(header, VW_FRAME_KEY);
    if (vw_axes_parse(field ? field : vw_metadata_key(header, VW_SPACE_AXES_KEY), ndim, frame))
        return VW_OK;
    return vw_fail(err, VW_EFORMAT, "the measurement frame is damaged: its axes do not span %dD",
                   ndim);
}

static vw_status find_axes(const vw_metadata *header, axes_kind kind, const vw_grid *grid,
                           vw_affine *axes, vw_error *err)
{
    *axes = vw_affine_identity();
    switch (kind) {
    case AXES_OF_HEADER: return find_frame(header, grid->ndim, axes, err);
    case AXES_LPS: break;
    case AXES_RAS: axes->matrix[VW_X][VW_X] = axes->matrix[VW_Y][VW_Y] = -1; break;
    case AXES_OF_IMAGE: *axes = vw_image_axes(grid); break;
    case AXES_OF_FSL: *axes = vw_fsl_axes(grid); break;
    }
    return VW_OK;
}

static vw_status find_rotation(const vw_transform *transform, const vw_grid *grid,
                               vw_affine *rotation, vw_error *err)
{
    double rows[3 * 3];
    VW_TRY(vw_transform_rotation(transform, grid, rows, err));
    *rotation = vw_affine_identity();
    for (int i = 0; i < grid->ndim * grid->ndim; i++)
        rotation->matrix[i / grid->ndim][i % grid->ndim] = rows[i];
    return VW_OK;
}

/* A job that only shifts or scales keeps its types, its speed and its exact values. */
static vw_status changes_entries(const turning_job *job, const vw_affine *from, const vw_affine *to,
                                 bool *changes, vw_error *err)
{
    const vw_transform *transform = job->resampling.transform;
    *changes =
        job->resampling.frame_matrices || (transform && !vw_transform_matrix(transform, NULL));
    if (*changes)
        return VW_OK;
    vw_affine rotation;
    VW_TRY(find_rotation(transform, job->output, &rotation, err));
    vw_affine change = vw_change_of_axes(from, &rotation, to);
    *changes = !vw_snap_to_permutation(&change);
    for (int a = 0; a < 3; a++)
        *changes |= change.matrix[a][a] != 1;
    return VW_OK;
}

static void describe(vw_turning *turning, const turning_values *values, const vw_affine *from,
                     const vw_affine *to)
{
    const int n = values->layout.ndim;
    turning->reorientation = (vw_reorientation){.struct_size = sizeof(vw_reorientation),
                                                .rank = values->rank,
                                                .component = {VW_X, VW_Y, VW_Z},
                                                .input_axes = turning->input_axes,
                                                .output_axes = turning->output_axes};
    for (int i = 0; i < n * n; i++) {
        turning->input_axes[i] = from->matrix[i / n][i % n];
        turning->output_axes[i] = to->matrix[i / n][i % n];
        if (values->rank == 2)
            turning->reorientation.component[i] =
                vw_tensor_component_of(&values->layout, i / n, i % n);
    }
    turning->type = turning->type == VW_FLOAT64 ? VW_FLOAT64 : VW_FLOAT32;
}

static vw_status turn_values(vw_turning *turning, const turning_job *job,
                             const turning_values *values, vw_error *err)
{
    vw_metadata *header = turning->header;
    const int ndim = job->output->ndim;
    vw_affine from, to;
    VW_TRY(find_axes(header, values->axes, &job->input->grid, &from, err));
    VW_TRY(find_axes(header, values->axes, job->output, &to, err));
    bool changes;
    VW_TRY(changes_entries(job, &from, &to, &changes, err));
    if (changes && values->layout.ndim != ndim)
        return vw_fail(err, VW_EFORMAT,
                       "%dD tensors cannot turn with a %dD image; give `tensors` none to leave "
                       "them as they are",
                       values->layout.ndim, ndim);
    if (changes)
        describe(turning, values, &from, &to);
    /* An output is in LPS, so vectors along the axes of another space need a frame to say so. */
    if (values->axes == AXES_OF_HEADER && vw_metadata_key(header, VW_SPACE_AXES_KEY))
        vw_frame_add(&header->header_fields, &to, ndim);
    /* A header can state components along the image's axes, though not FSL's or MRtrix's ways. */
    const bool can_be_stated = values->rank == 2 && values->axes == AXES_OF_IMAGE &&
                               header->components == job->input->components;
    if (can_be_stated && !vw_metadata_tensors(header, NULL))
        vw_tensors_state(&values->layout, job->output, &header->header_fields);
    header->values = VW_VALUES_PLAIN;
    return VW_OK;
}

/* ---- Gradients ------------------------------------------------------------------------------- */

bool vw_metadata_has_gradients(const vw_metadata *header)
{
    return header && (vw_has_bvec(&header->bvec) || vw_metadata_key(header, VW_B_VALUE_KEY));
}

static vw_status rotation_of_frame(const turning_job *job, const vw_affine *of_chain, int64_t frame,
                                   vw_affine *rotation, vw_error *err)
{
    *rotation = *of_chain;
    if (!job->resampling.frame_matrices)
        return VW_OK;
    if (frame >= job->resampling.frame_matrix_count)
        return vw_fail(err, VW_EFORMAT, "diffusion gradient %" PRId64 " has no frame's transform",
                       frame);
    const int ndim = job->output->ndim;
    vw_transform *chain;
    VW_TRY(vw_transform_create(ndim, &chain, err));
    vw_status status = VW_OK;
    if (job->resampling.transform)
        status = vw_transform_append(chain, job->resampling.transform, err);
    if (status == VW_OK)
        status = vw_transform_append_matrix(
            chain, job->resampling.frame_matrices + frame * ndim * (ndim + 1), err);
    if (status == VW_OK)
        status = find_rotation(chain, job->output, rotation, err);
    vw_transform_free(chain);
    return status;
}

static vw_status turn_bvec(const turning_job *job, const vw_affine *of_chain, vw_bvec *bvec,
                           vw_error *err)
{
    double(*directions)[3] = (void *)bvec->directions.bytes;
    for (size_t i = 0; i < bvec->directions.length / sizeof *directions; i++) {
        vw_affine rotation;
        VW_TRY(rotation_of_frame(job, of_chain, (int64_t)i, &rotation, err));
        vw_affine_apply(&rotation, directions[i], directions[i]);
    }
    return VW_OK;
}

/* A B-matrix is the upper triangle of a tensor, and no entry of it is doubled. */
static void turn_b_matrix(const vw_affine *change, const double *given, double *turned)
{
    const vw_tensor_layout triangle = {3, .order = VW_UPPER_TRIANGLE};
    for (int row = 0; row < 3; row++)
        for (int column = row; column < 3; column++, turned++)
            for (int term = 0; term < 3 * 3; term++)
                *turned += change->matrix[row][term / 3] * change->matrix[column][term % 3] *
                           given[vw_tensor_component_of(&triangle, term / 3, term % 3)];
}

static vw_status turn_key(const turning_job *job, const vw_affine *of_chain, const vw_affine *frame,
                          const vw_pair *key, vw_text *keys, vw_error *err)
{
    if (job->resampling.frame_matrices && vw_volume_of_key(key->name, VW_REPEATS_KEY) >= 0)
        return vw_fail(err, VW_EFORMAT,
                       "%.40s lets volumes share a gradient, which their own transforms would turn "
                       "apart; list a gradient for each",
                       key->name);
    const int64_t of_b_matrix = vw_volume_of_key(key->name, VW_B_MATRIX_KEY);
    const int64_t volume = vw_max(of_b_matrix, vw_volume_of_key(key->name, VW_GRADIENT_KEY));
    if (volume < 0) {
        vw_pairs_add(keys, key->name, key->value);
        return VW_OK;
    }
    const int count = of_b_matrix >= 0 ? VW_TRIANGLE_COMPONENTS : 3;
    double given[VW_TRIANGLE_COMPONENTS], turned[VW_TRIANGLE_COMPONENTS] = {0};
    if (!vw_parse_numbers(key->value, count, given))
        return vw_fail(err, VW_EFORMAT,
                       "%.40s must be %d numbers, or it cannot turn with the image", key->name,
                       count);
    vw_affine rotation;
    VW_TRY(rotation_of_frame(job, of_chain, volume, &rotation, err));
    vw_affine change = vw_change_of_axes(frame, &rotation, frame);
    vw_snap_to_permutation(&change);
    if (of_b_matrix >= 0)
        turn_b_matrix(&change, given, turned);
    else
        vw_affine_apply(&change, given, turned);
    vw_text value = {0};
    for (int i = 0; i < count; i++)
        vw_text_number(&value, i ? " " : "", turned[i]);
    vw_pairs_add_built(keys, key->name, &value);
    return VW_OK;
}

static vw_status turn_keys(const turning_job *job, const vw_affine *of_chain, vw_metadata *header,
                           vw_error *err)
{
    vw_affine frame;
    VW_TRY(find_frame(header, job->output->ndim, &frame, err));
    vw_text given = header->header_fields;
    header->header_fields = (vw_text){.out_of_memory = given.out_of_memory};
    vw_status status = VW_OK;
    for (vw_pair key = {0}; status == VW_OK && vw_pairs_next(&given, &key);)
        status = turn_key(job, of_chain, &frame, &key, &header->header_fields, err);
    free(given.bytes);
    return status;
}

static vw_status turn_gradients(const turning_job *job, vw_metadata *header, vw_error *err)
{
    const vw_transform *transform = job->resampling.transform;
    const vw_affine world = vw_affine_identity();
    bool moves;
    VW_TRY(changes_entries(job, &world, &world, &moves, err));
    if (!moves)
        return VW_OK;
    if (header->bvec.fault.length)
        return vw_fail(err, VW_EFORMAT, "its gradients cannot turn with it: %s",
                       header->bvec.fault.bytes);
    vw_affine of_chain;
    VW_TRY(find_rotation(transform, job->output, &of_chain, err));
    return vw_has_bvec(&header->bvec) ? turn_bvec(job, &of_chain, &header->bvec, err)
                                      : turn_keys(job, &of_chain, header, err);
}

/* ---- The choice ------------------------------------------------------------------------------ */

static vw_status copy_header(const vw_metadata *header, vw_metadata **copy, vw_error *err)
{
    const size_t room = vw_metadata_to_text(header, NULL, 0) + 1;
    char *text = malloc(room);
    if (!text)
        return vw_fail_memory(err);
    vw_metadata_to_text(header, text, room);
    const vw_status status = vw_metadata_from_text(text, copy, err);
    free(text);
    return status;
}

static vw_status choose(vw_turning *turning, const vw_metadata *given, const turning_job *job,
                        const vw_turning_options *options, vw_error *err)
{
    VW_TRY(copy_header(given, &turning->header, err));
    vw_metadata *header = turning->header;
    turning_values values;
    turning->type = job->input->type;
    VW_TRY(find_values(header, job->input, options, &values, err));
    if (values.rank)
        VW_TRY(turn_values(turning, job, &values, err));
    if (vw_metadata_has_gradients(header))
        VW_TRY(turn_gradients(job, header, err));
    header->is_turned = values.rank || vw_metadata_has_gradients(header);
    header->has_plain_tensors = values.are_plain;
    return vw_metadata_is_whole(header) ? VW_OK : vw_fail_memory(err);
}

vw_status vw_turning_choose(const vw_metadata *header, const vw_image_info *input,
                            const vw_grid *output, const vw_resample_options *resampling,
                            const vw_turning_options *options, vw_turning **turning, vw_error *err)
{
    if (!input || !output || !turning)
        return vw_fail(err, VW_EINVAL, "the input, the output or the turning is NULL");
    *turning = NULL;
    turning_job job = {input, output, {0}};
    VW_TRY(vw_options_read(&job.resampling, sizeof job.resampling, resampling,
                           "vw_resample_options", err));
    VW_TRY(vw_grid_validate(&input->grid, err));
    VW_TRY(vw_grid_validate(output, err));
    if (input->grid.ndim != output->ndim)
        return vw_fail(err, VW_EINVAL, "the input is %dD, but the output is %dD", input->grid.ndim,
                       output->ndim);
    vw_turning *made = calloc(1, sizeof *made);
    const vw_status status = made ? choose(made, header, &job, options, err) : vw_fail_memory(err);
    if (status == VW_OK)
        *turning = made;
    else
        vw_turning_free(made);
    return status;
}

void vw_turning_free(vw_turning *turning)
{
    if (turning)
        vw_metadata_free(turning->header);
    free(turning);
}

const vw_reorientation *vw_turning_reorientation(const vw_turning *turning)
{
    return turning && turning->reorientation.rank ? &turning->reorientation : NULL;
}

const vw_metadata *vw_turning_header(const vw_turning *turning)
{
    return turning ? turning->header : NULL;
}

vw_type vw_turning_type(const vw_turning *turning)
{
    return turning ? turning->type : 0;
}
