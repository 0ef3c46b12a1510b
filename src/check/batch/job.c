#include "check/batch/job.h"

#include "core/error.h"
#include "ops/ops.h"

#include <string.h>

#define ONE_OF(random, list) ((list)[vw_random_int(random, 0, VW_COUNT(list) - 1)])

/* How many times the job differentiates by the position. */
static int order_of(const vw_check_batch *job)
{
    return (job->function == VW_MAPPING_GRADIENT) + vw_check_batch_has_tangent(job);
}

static bool prefilters_along(const vw_check_batch *job, int a)
{
    return vw_interpolator_of(job->options.interp[a])->prefilter && !job->options.no_prefilter;
}

static bool prefilters(const vw_check_batch *job)
{
    bool any = false;
    for (int a = 0; a < job->ndim; a++)
        any |= prefilters_along(job, a);
    return any;
}

bool vw_check_batch_is_double(const vw_check_batch *job)
{
    bool is_double = false;
    for (int role = 0; role < VW_BATCH_INPUTS; role++)
        is_double |=
            job->tensor[role].type && vw_usual_precision(job->tensor[role].type) == VW_DOUBLE;
    return job->options.precision ? job->options.precision == VW_DOUBLE : is_double;
}

bool vw_check_batch_copies(const vw_check_batch *job)
{
    bool copies = order_of(job) == 0 && !vw_check_batch_transposes(job);
    for (int a = 0; a < job->ndim; a++)
        copies &= !(vw_interp_traits(job->options.interp[a]) & VW_INTERP_BLENDS);
    return copies;
}

bool vw_check_batch_compiles_quickly(const vw_check_batch *job)
{
    bool has_bases = true;
    for (int a = 0; a < job->ndim; a++)
        has_bases &= vw_interpolator_of(job->options.interp[a])->has_basis;
    return (has_bases || vw_check_batch_resizes(job)) && !prefilters(job);
}

vw_tensor vw_check_batch_result(const vw_check_batch *job, vw_batch_function function, int number)
{
    if (function == VW_MAPPING_GRADIENT) {
        vw_tensor gradient = job->tensor[number ? VW_FIELD : VW_MATRIX];
        gradient.size[VW_FRAME] = job->tensor[VW_VALUES].size[VW_FRAME];
        return (number ? job->by_field : job->by_matrix) ? gradient : (vw_tensor){0};
    }
    const bool makes_values = function == VW_WARP_BATCH || function == VW_RESIZE_BATCH;
    return number ? (vw_tensor){0} : job->tensor[makes_values ? VW_VALUES : VW_IMAGE];
}

/* ---- What a family shares -------------------------------------------------------------------- */

static vw_interp any_interp(vw_random *random, bool may_vote)
{
    int count = 1;
    while (vw_enum_name(VW_ENUM_INTERP, count + 1))
        count++;
    vw_interp interp;
    do
        interp = vw_random_int(random, 1, count);
    while (vw_check_votes(interp) && !may_vote);
    return interp;
}

static void choose_kernels(vw_check_batch *job, vw_random *random)
{
    static const vw_interp common[] = {VW_LINEAR, VW_LINEAR,  VW_LINEAR, VW_CUBIC,
                                       VW_KEYS,   VW_NEAREST, VW_LABEL,  VW_LABEL};
    vw_resample_options *options = &job->options;
    const bool may_vote = job->function == VW_WARP_BATCH && !vw_check_batch_has_tangent(job);
    vw_interp own = vw_random_one_in(random, 2) ? ONE_OF(random, common) : any_interp(random, true);
    own = vw_check_votes(own) && !may_vote ? VW_LINEAR : own;
    const bool mixed = !vw_check_votes(own) && vw_random_one_in(random, 6);
    for (int a = 0; a < job->ndim; a++) {
        options->interp[a] = mixed ? any_interp(random, false) : own;
        options->kernel_sigma[a] =
            vw_random_one_in(random, 2) ? 0 : vw_random_real(random, 0.2, 1.5);
    }
    options->kernel_radius = vw_random_one_in(random, 2) ? 0 : vw_random_int(random, 1, 5);
    options->kernel_alpha = vw_random_one_in(random, 2) ? 0 : vw_random_int(random, 1, 3);
    options->kernel_a = vw_random_one_in(random, 2) ? 0 : vw_random_real(random, -1, -0.3);
    options->no_prefilter = vw_random_one_in(random, 4);
    options->unnormalized = !mixed && options->fill == 0 && vw_random_one_in(random, 3);
    if (vw_check_votes(own))
        options->label_rule = vw_random_int(
            random, own == VW_LABEL ? VW_HALF_OR_ZERO : VW_TIES_TO_NEAREST, VW_TIES_TO_SMALLEST);
}

static void choose_boundaries(vw_check_batch *job, vw_random *random)
{
    const bool mixed = vw_random_one_in(random, 5);
    const vw_boundary shared = vw_random_int(random, VW_FILL, VW_CONSTANT);
    for (int a = 0; a < job->ndim; a++)
        job->options.boundary[a] =
            mixed ? (vw_boundary)vw_random_int(random, VW_FILL, VW_CONSTANT) : shared;
    if (!vw_check_batch_transposes(job) && vw_random_one_in(random, 2))
        job->options.fill = vw_random_int(random, 1, 100);
}

static vw_type any_float(vw_random *random)
{
    static const vw_type floats[] = {VW_FLOAT32, VW_FLOAT32, VW_FLOAT32,
                                     VW_FLOAT64, VW_FLOAT16, VW_BFLOAT16};
    return ONE_OF(random, floats);
}

static void choose_mapping(vw_check_batch *job, vw_random *random)
{
    static const vw_field_kind kinds[] = {VW_DISPLACEMENTS_FIELD, VW_DISPLACEMENTS_FIELD,
                                          VW_DISPLACEMENTS_FIELD, VW_POINTS_FIELD,
                                          VW_GRID_TO_FACES,       VW_GRID_TO_CENTERS};
    vw_mapping *mapping = &job->mapping;
    vw_tensor *tensor = job->tensor;
    const vw_type type = vw_random_one_in(random, 3) ? any_float(random) : VW_FLOAT32;
    const bool has_field = !vw_random_one_in(random, 4);
    mapping->field_kind = has_field ? ONE_OF(random, kinds) : VW_DISPLACEMENTS_FIELD;
    mapping->z_first = vw_random_one_in(random, 2);
    const bool has_matrix =
        !has_field || (!vw_check_batch_has_grid(job) && vw_random_one_in(random, 2));
    job->has_index_matrix = has_matrix && (has_field || job->function != VW_MAPPING_GRADIENT) &&
                            vw_random_one_in(random, 4);
    tensor[VW_FIELD].type = has_field ? type : 0;
    tensor[VW_MATRIX].type = has_matrix && !job->has_index_matrix ? type : 0;
    job->is_coarse =
        has_field && mapping->field_kind == VW_DISPLACEMENTS_FIELD && vw_random_one_in(random, 2);
    if (job->is_coarse)
        mapping->field_interp = vw_random_one_in(random, 2) ? VW_BSPLINE3 : VW_LINEAR;
    if (vw_random_one_in(random, 5)) {
        const int which = vw_random_int(random, 1, 3);
        tensor[VW_MATRIX_TANGENT].type = which & 1 ? tensor[VW_MATRIX].type : 0;
        tensor[VW_FIELD_TANGENT].type = which & 2 ? tensor[VW_FIELD].type : 0;
    }
    if (job->function == VW_MAPPING_GRADIENT) {
        job->by_matrix = tensor[VW_MATRIX].type && !(has_field && vw_random_one_in(random, 4));
        job->by_field = has_field && !(job->by_matrix && vw_random_one_in(random, 3));
    }
    job->deterministic = job->function == VW_SPLAT_BATCH && vw_random_one_in(random, 2);
}

static void choose_scaling(vw_check_batch *job, vw_random *random)
{
    static const vw_interp of_pytorch[] = {VW_NEAREST, VW_LINEAR, VW_LINEAR,
                                           VW_KEYS,    VW_AREA,   VW_LANCZOS};
    vw_resample_options *options = &job->options;
    job->scaling.align = vw_random_int(random, VW_ALIGN_FACES, VW_ALIGN_ORIGIN);
    job->scaling.as_pytorch = vw_random_one_in(random, 2);
    options->antialias = vw_random_one_in(random, 3);
    if (!job->scaling.as_pytorch)
        return;
    const vw_interp interp = ONE_OF(random, of_pytorch);
    *options = (vw_resample_options){
        sizeof *options, .interp = {interp, interp, interp},
        .antialias = interp == VW_LANCZOS ||
                     (options->antialias && interp != VW_NEAREST && interp != VW_AREA)};
}

static void choose_types(vw_check_batch *job, vw_random *random)
{
    vw_type *image = &job->tensor[VW_IMAGE].type, *values = &job->tensor[VW_VALUES].type;
    const bool takes_integers = !vw_check_batch_transposes(job) &&
                                vw_random_one_in(random, vw_check_batch_copies(job) ? 2 : 4);
    *image =
        takes_integers ? (vw_type)vw_random_int(random, VW_UINT8, VW_INT64) : any_float(random);
    *values = (vw_is_integer(*image) && order_of(job)) || vw_random_one_in(random, 5)
                  ? any_float(random)
                  : *image;
    job->options.rounding = vw_random_one_in(random, 3) ? VW_ROUND_HALF_AWAY : 0;
    /* PyTorch's positions have the precision that the types call for. */
    if (job->scaling.as_pytorch && vw_usual_precision(*image) != vw_usual_precision(*values))
        *values = *image;
    if (!job->scaling.as_pytorch && !vw_check_batch_has_grid(job) && vw_random_one_in(random, 6))
        job->options.precision = vw_random_int(random, VW_SINGLE, VW_DOUBLE);
}

static void choose_channels(vw_check_batch *job, vw_random *random)
{
    static const int counts[] = {1, 1, 1, 2, 3, 3, 4, 5, 8, 32};
    static const vw_layout layouts[] = {VW_PLANAR, VW_PLANAR, VW_INTERLEAVED, VW_INTERLEAVED,
                                        VW_SCRAMBLED};
    const int channels = ONE_OF(random, counts);
    /* The reference's prefilter works far beyond a volume, in each channel. */
    job->tensor[VW_IMAGE].size[VW_COMPONENT] = job->tensor[VW_VALUES].size[VW_COMPONENT] =
        job->ndim == 3 && prefilters(job) ? vw_min(channels, 4) : channels;
    job->layout = ONE_OF(random, layouts);
    job->field_layout = ONE_OF(random, layouts);
}

static void choose_family(vw_check_batch *job, vw_random *random, int family)
{
    static const vw_batch_function turns[] = {
        VW_WARP_BATCH, VW_SPLAT_BATCH,     VW_MAPPING_GRADIENT, VW_RESIZE_BATCH,
        VW_WARP_BATCH, VW_RESIZE_GRADIENT, VW_MAPPING_GRADIENT, VW_SPLAT_BATCH,
        VW_WARP_BATCH, VW_RESIZE_BATCH};
    job->function = turns[family % VW_COUNT(turns)];
    job->ndim = vw_random_one_in(random, 2) ? 3 : vw_random_one_in(random, 4) ? 1 : 2;
    job->mapping.ndim = job->scaling.ndim = job->ndim;
    if (!vw_check_batch_resizes(job))
        choose_mapping(job, random);
    choose_boundaries(job, random);
    choose_kernels(job, random);
    if (vw_check_batch_resizes(job))
        choose_scaling(job, random);
    if (vw_check_votes(job->options.interp[0])) /* that one has no exact weights */
        job->mapping.field_interp = 0;
    choose_types(job, random);
    choose_channels(job, random);
}

static void spare_double(vw_check_batch *job)
{
    job->options.precision = 0;
    for (int a = 0; a < job->ndim && !job->scaling.as_pytorch; a++) /* a narrow one needs it */
        if (job->options.interp[a] == VW_AREA)
            job->options.interp[a] = VW_LINEAR;
    for (vw_tensor *tensor = job->tensor; tensor < job->tensor + VW_BATCH_INPUTS; tensor++)
        if (tensor->type && vw_usual_precision(tensor->type) == VW_DOUBLE)
            tensor->type = vw_is_integer(tensor->type) ? VW_INT16 : VW_FLOAT32;
}

/* ---- Sizes ----------------------------------------------------------------------------------- */

/* The taps that the reference visits, with each voxel's own work counted as some more. */
static double work_of_reference(const vw_check_batch *job)
{
    enum { TAPS_FOR_A_POSITION = 30, TAPS_FOR_A_VOXEL = 8, HALO = 24 };
    const vw_resample_options *options = &job->options;
    const vw_tensor *image = &job->tensor[VW_IMAGE], *values = &job->tensor[VW_VALUES];
    double taps = pow(3, order_of(job)), coefficients = 1, of_coefficient = TAPS_FOR_A_VOXEL;
    for (int a = 0; a < job->ndim; a++) {
        const vw_interpolator *chosen = vw_interpolator_of(options->interp[a]);
        const bool is_padded = prefilters_along(job, a) && (options->boundary[a] == VW_CLAMP ||
                                                            options->boundary[a] == VW_CONSTANT);
        taps *= chosen->has_basis ? 2 * chosen->half_width : 8;
        coefficients *= (double)image->size[a] + 2 * HALO * is_padded;
        of_coefficient += prefilters_along(job, a) ? fmin((double)image->size[a], 2 * HALO) : 0;
    }
    taps *= vw_check_votes(options->interp[0]) ? 3 : 1;
    const double channels = (double)image->size[VW_COMPONENT];
    const double voxels = vw_check_batch_resizes(job)
                              ? fmax((double)vw_voxels_of_item(values), coefficients)
                              : (double)vw_voxels_of_item(values);
    return (double)image->size[VW_FRAME] *
           (voxels * (TAPS_FOR_A_POSITION + channels * (TAPS_FOR_A_VOXEL + taps)) +
            channels * coefficients * of_coefficient / 2);
}

static void spare_reference(vw_check_batch *job, double most_work)
{
    enum { MOST_STEPS = 40 };
    for (int step = 0; step < MOST_STEPS && work_of_reference(job) > most_work; step++)
        for (int role = VW_IMAGE; role <= VW_VALUES; role++) {
            int64_t *size = job->tensor[role].size;
            const int a = step % 8 == 7 ? VW_FRAME : job->ndim - 1 - step % job->ndim;
            size[a] = vw_max(size[a] * 3 / 4, 1);
        }
}

static void make_large(vw_check_batch *job)
{
    enum { SHORT_AXIS = 60, VALUES = 4500000, MOST_ITEMS = 70000 };
    vw_tensor *image = &job->tensor[VW_IMAGE], *values = &job->tensor[VW_VALUES];
    for (int a = 0; a < job->ndim; a++) {
        const int factor = vw_max(image->size[a], values->size[a]) < SHORT_AXIS ? 2 : 1;
        image->size[a] *= factor;
        values->size[a] *= factor;
    }
    const int64_t of_item =
        vw_max(vw_voxels_of_item(image), vw_voxels_of_item(values)) * image->size[VW_COMPONENT];
    image->size[VW_FRAME] = values->size[VW_FRAME] =
        vw_min(vw_ceil_div(VALUES, of_item), MOST_ITEMS);
}

/* A sum of over a thousand taps needs double precision. */
static void spare_long_sums(vw_check_batch *job)
{
    enum { MOST_SHRINKING = 30 };
    int64_t *image = job->tensor[VW_IMAGE].size;
    for (int a = 0; a < job->ndim; a++)
        image[a] = vw_min(image[a], MOST_SHRINKING * job->tensor[VW_VALUES].size[a]);
}

static void choose_image_sizes(vw_check_batch *job, bool is_large)
{
    static const double simple[] = {0.25, 0.5, 1, 1, 1.5, 2, 3, 4};
    vw_random *random = &job->random;
    int64_t *image = job->tensor[VW_IMAGE].size, *values = job->tensor[VW_VALUES].size;
    vw_check_choose_sizes(random, job->ndim, image);
    vw_check_choose_sizes(random, job->ndim, values);
    const int style = vw_random_int(random, 0, 3);
    if (job->ndim == 1 && vw_random_one_in(random, 3))
        image[VW_X] *= 8;
    for (int a = 0; a < 3; a++) {
        const double ratio = style == 0 ? ONE_OF(random, simple) : vw_random_real(random, 0.8, 1.3);
        image[a] = a < job->ndim ? image[a] : 1;
        values[a] = a >= job->ndim ? 1
                    : style < 2    ? vw_max((int64_t)((double)image[a] * ratio), 1)
                                   : values[a];
    }
    image[VW_FRAME] = values[VW_FRAME] = vw_random_int(random, 1, 3);
    if (is_large)
        make_large(job);
    spare_reference(job, is_large ? 1.5e8 : 3e6);
}

/* A coarse field's weights are exact if it has every second voxel of the values, or only one. */
static void choose_field_size(vw_check_batch *job)
{
    vw_random *random = &job->random;
    int64_t *field = job->tensor[VW_FIELD].size, *values = job->tensor[VW_VALUES].size;
    memcpy(field, values, sizeof job->tensor->size);
    field[VW_COMPONENT] = job->ndim;
    for (int a = 0; job->is_coarse && a < job->ndim; a++) {
        values[a] |= job->on_lattice;
        field[a] = vw_random_one_in(random, 8)   ? 1
                   : job->on_lattice             ? values[a] / 2 + 1
                   : vw_random_one_in(random, 4) ? vw_random_int(random, 1, (int)values[a] + 2)
                                                 : vw_random_int(random, 2, 9);
    }
}

static void choose_mapping_sizes(vw_check_batch *job)
{
    vw_tensor *tensor = job->tensor;
    const int64_t matrix[5] = {job->ndim + 1, job->ndim, 1, tensor[VW_VALUES].size[VW_FRAME], 1};
    memcpy(tensor[VW_MATRIX].size, matrix, sizeof matrix);
    choose_field_size(job);
    memcpy(tensor[VW_MATRIX_TANGENT].size, matrix, sizeof matrix);
    memcpy(tensor[VW_FIELD_TANGENT].size, tensor[VW_FIELD].size, sizeof tensor->size);
    for (int role = VW_MATRIX; role < VW_BATCH_INPUTS; role++)
        if (vw_random_one_in(&job->random, 4))
            tensor[role].size[VW_FRAME] = 1;
}

/* Shortens the longer of each pair of axes until the step between them is a power of two. */
static void put_steps_on_lattice(vw_check_batch *job)
{
    const int64_t end = job->scaling.align == VW_ALIGN_CENTERS;
    for (int a = 0; a < job->ndim; a++) {
        int64_t *image = &job->tensor[VW_IMAGE].size[a], *values = &job->tensor[VW_VALUES].size[a];
        const int64_t shorter = vw_min(*image, *values);
        int64_t *longer = *image > *values ? image : values;
        *longer = ((shorter - end) << vw_min(ilogb((double)*longer / (double)shorter), 4)) + end;
    }
}

/* PyTorch's output has the input's length times the factor, rounded down. */
static void choose_factors(vw_check_batch *job)
{
    for (int a = 0; a < job->ndim; a++)
        job->scaling.factor[a] =
            ((double)job->tensor[VW_VALUES].size[a] + vw_random_real(&job->random, 0.01, 0.99)) /
            (double)job->tensor[VW_IMAGE].size[a];
}

static void make_empty(vw_check_batch *job)
{
    static const int axes[] = {VW_X, VW_FRAME, VW_COMPONENT};
    const int a = ONE_OF(&job->random, axes);
    job->tensor[VW_VALUES].size[a] = 0;
    job->tensor[VW_IMAGE].size[a] *= a == VW_X;
    job->on_lattice = false;
}

/* ---- The rest -------------------------------------------------------------------------------- */

/* Rounding must not decide whether a NaN is among a voxel's taps. It would where a widened kernel
 * or a general kernel's derivative crosses 0, and a prefilter's reach depends on the precision. */
static bool takes_non_finite(const vw_check_batch *job)
{
    bool takes = job->on_lattice && !prefilters(job) && !job->options.antialias;
    for (int a = 0; a < job->ndim; a++) {
        const vw_interpolator *chosen = vw_interpolator_of(job->options.interp[a]);
        takes &= (chosen->has_basis || order_of(job) == 0) && !chosen->averages;
    }
    return takes;
}

static void choose_oddities(vw_check_batch *job)
{
    vw_random *random = &job->random;
    job->non_finite = takes_non_finite(job) && vw_random_one_in(random, 2);
    job->odd_positions = !vw_check_batch_resizes(job) && vw_random_one_in(random, 4);
    if (job->non_finite && job->options.fill != 0 && !vw_is_integer(job->tensor[VW_VALUES].type) &&
        !vw_check_votes(job->options.interp[0]) && vw_random_one_in(random, 3))
        job->options.fill = NAN;
    job->broadcast = vw_random_one_in(random, 4) ? vw_random_int(random, VW_IMAGE, VW_FIELD) : -1;
}

vw_check_batch vw_check_batch_make(uint64_t seed, int index, const vw_gpu_info *gpu)
{
    vw_check_batch job = {.mapping.struct_size = sizeof job.mapping,
                          .scaling.struct_size = sizeof job.scaling,
                          .options.struct_size = sizeof job.options,
                          .random = vw_random_start(~seed, 2 * (uint64_t)index)};
    const int family = index / VW_CHECK_FAMILY_SIZE;
    vw_random shared = vw_random_start(~seed, 2 * (uint64_t)family + 1), *random = &job.random;
    choose_family(&job, &shared, family + (int)(seed % 1000));
    if (gpu && !gpu->has_double)
        spare_double(&job);
    job.on_lattice = vw_check_votes(job.options.interp[0]) ||
                     (job.mapping.field_interp != VW_BSPLINE3 && vw_random_one_in(random, 3));
    job.is_smooth = !vw_random_one_in(random, 3);
    job.is_singular = vw_random_one_in(random, 8);
    job.gives_scratch = vw_random_one_in(random, 2);
    choose_image_sizes(&job, gpu && index % VW_CHECK_FAMILY_SIZE == VW_CHECK_FAMILY_SIZE - 1);
    if (gpu && !gpu->has_double)
        spare_long_sums(&job);
    if (job.on_lattice && vw_check_batch_resizes(&job))
        put_steps_on_lattice(&job);
    else if (job.scaling.as_pytorch && vw_random_one_in(random, 3))
        choose_factors(&job);
    if (vw_random_one_in(random, 40))
        make_empty(&job);
    choose_mapping_sizes(&job);
    choose_oddities(&job);
    return job;
}
