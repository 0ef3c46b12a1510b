#include "plan/batch/warping.h"

#include "core/view.h"
#include "math/batch/voxel.h"
#include "plan/kernels.h"

/* ---- Axes ------------------------------------------------------------------------------------ */

static vw_warp_axis warp_axis_of(const vw_axis *axis, int boundary, int padding)
{
    const int64_t length = axis->whole.length + 2 * padding;
    vw_warp_axis made = {axis->kernel, .length = (int)length, .end = (float)length,
                         .padding = (float)padding};
    vw_split_in_floats(axis->half_width, made.half_width);
    vw_split_in_floats(axis->rate, made.weighing.rate);
    vw_split_in_floats(axis->parameter, made.weighing.parameter);
    if (boundary == VW_CLAMP || boundary == VW_CONSTANT) {
        made.lowest = (float)(-1 - ceil(axis->half_width));
        made.highest = (float)((double)length + 2 * ceil(axis->half_width / 2));
        return made;
    }
    const int64_t period = boundary == VW_WRAP ? length : vw_fold_period(length, boundary);
    made.cycle = (float)(period * vw_max(VW_MAX_TENSOR_LENGTH / period, 1));
    made.lowest = -made.cycle;
    made.highest = made.cycle;
    return made;
}

/* PyTorch folds the position of a linear or nearest sample, and each tap of a cubic one. */
static int grid_boundary_of(const vw_batch_form *form, const vw_plan *plan)
{
    const int boundary = (int)plan->axis[VW_X].whole.boundary;
    bool folds = vw_has_grid(form) && boundary != VW_CONSTANT && boundary != VW_WRAP;
    for (int a = 0; a < form->axes; a++)
        folds &= plan->axis[a].taps <= 2 && plan->axis[a].whole.boundary == boundary &&
                 !plan->axis[a].domain;
    return folds ? boundary : 0;
}

void vw_describe_warp_axes(vw_warping *warping, const vw_plan *plan, vw_type real)
{
    vw_batch_form *form = &warping->stage.form;
    warping->prefilter = vw_prefilter_of(plan, real);
    warping->fill = plan->fill;
    form->grid_boundary = grid_boundary_of(form, plan);
    form->label_rule = plan->kind == VW_OP_VOTE ? plan->label_rule : 0;
    form->rounding = vw_is_integer(plan->output.type) ? plan->rounding : 0;
    for (int a = 0; a < 3; a++) {
        const vw_axis *axis = &plan->axis[a];
        int boundary =
            form->grid_boundary && a < form->axes ? VW_CONSTANT : (int)axis->whole.boundary;
        /* One tap never blends with the constant, which can then be copied like the fill. */
        form->bounded[a] = axis->domain || (axis->taps == 1 && boundary == VW_CONSTANT);
        boundary = form->bounded[a] && boundary == VW_CONSTANT ? VW_CLAMP : boundary;
        form->boundary[a] = boundary;
        form->taps[a] = axis->taps;
        form->shape[a] = axis->kernel.shape;
        form->has_fill |= boundary == VW_CONSTANT && plan->fill != 0;
        warping->stage.job.axis[a] =
            warp_axis_of(axis, boundary, warping->prefilter.recipe[a].padding);
    }
}

/* ---- What the three jobs share --------------------------------------------------------------- */

/* Enlarges a coarse field along all axes but the last, which the warp interpolates as it goes. */
static void add_field(vw_batch_builder *b, vw_resizing *enlarging, bool with_transposes,
                      vw_batch_stage *stage)
{
    if (!vw_resizes(enlarging))
        return;
    vw_add_tables(b, enlarging, with_transposes);
    vw_resizing across = *enlarging;
    const int last = across.axes - 1;
    if (last > VW_X) {
        stage->job.table[last] = across.recipe[last].table;
        stage->form.field_taps = across.recipe[last].table.width;
        across.recipe[last].table = (vw_table){0};
    }
    const int roles[] = {VW_FIELD, VW_FIELD_TANGENT};
    for (int i = 0; i < 2 && vw_resizes(&across); i++) {
        const vw_tensor coarse = stage->tensor[roles[i]];
        if (!coarse.type)
            continue;
        stage->tensor[roles[i]] = vw_take_resized(b, &across, &coarse, false);
        vw_add_resizing(b, &across, &coarse, &stage->tensor[roles[i]]);
    }
}

/* ---- The warp -------------------------------------------------------------------------------- */

void vw_list_warp(vw_batch_builder *b, const void *plan)
{
    const vw_warping *warping = plan;
    vw_batch_stage stage = warping->stage;
    vw_resizing enlarging = warping->enlarging;
    if (!vw_tensor_count(&stage.tensor[VW_VALUES]))
        return;
    add_field(b, &enlarging, false, &stage);
    stage.tensor[VW_IMAGE] = vw_add_prefilter(b, &warping->prefilter, &stage.tensor[VW_IMAGE]);
    vw_set_fill(&stage, b->real, warping->fill);
    vw_add_batch_stage(b, &stage, VW_BATCH_WARP);
}

/* ---- Its transpose --------------------------------------------------------------------------- */

static void add_clearing(vw_batch_builder *b, const vw_tensor *tensor)
{
    vw_batch_stage stage = {.tensor[VW_IMAGE] = *tensor};
    vw_add_batch_stage(b, &stage, VW_BATCH_CLEAR);
}

/* The bits that a sum can give the largest value, when every value may land on one voxel. */
static int bits_for_a_value(const vw_batch_stage *stage)
{
    /* A voxel's weights, or their derivatives, sum to less than 2^5 in magnitude. */
    enum { SIGN_AND_FLAGS = 3, GAIN_BITS = 5 };
    double gain = (double)vw_voxels_of_item(&stage->tensor[VW_VALUES]), steepness = 1;
    for (int a = 0; a < 3; a++)
        steepness = fmax(steepness, stage->job.axis[a].weighing.rate[0]);
    return 64 - SIGN_AND_FLAGS - GAIN_BITS - (ilogb(gain * steepness) + 1);
}

/* Integer sums have no order, so they are the same from run to run. */
static void add_splat_in_integers(vw_batch_builder *b, vw_batch_stage *stage, const vw_tensor *to)
{
    const int64_t *size = to->size, words = b->real == VW_FLOAT64 ? 2 : 1, used = b->used;
    const int64_t layers[5] = {1, 1, 1, size[VW_FRAME], size[VW_COMPONENT]};
    const int64_t in_words[5] = {words * size[VW_X], size[VW_Y], size[VW_Z], size[VW_FRAME],
                                 size[VW_COMPONENT]};
    const vw_tensor exponents = vw_take_tensor(b, VW_INT32, layers, false);
    vw_tensor sums = vw_take_tensor(b, VW_INT64, in_words, false);
    add_clearing(b, &exponents);
    add_clearing(b, &sums);
    sums.size[VW_X] /= words;
    sums.stride[VW_X] *= words;
    stage->form.sum_words = (int)words;
    stage->job.sum_bits = bits_for_a_value(stage);
    stage->tensor[VW_IMAGE] = sums;
    stage->tensor[VW_PARTIALS] = exponents;
    vw_add_batch_stage(b, stage, VW_BATCH_FIND_EXPONENTS);
    vw_add_batch_stage(b, stage, VW_BATCH_SPLAT);
    vw_batch_stage conversion = {
        .form.sum_words = (int)words,
        .tensor = {[VW_IMAGE] = sums, [VW_VALUES] = *to, [VW_PARTIALS] = exponents},
        .job.sum_bits = stage->job.sum_bits};
    vw_add_batch_stage(b, &conversion, VW_BATCH_CONVERT_SUMS);
    b->used = used;
}

static void add_splat(vw_batch_builder *b, vw_batch_stage *stage, const vw_tensor *to)
{
    if (b->sums_in_integers) {
        add_splat_in_integers(b, stage, to);
        return;
    }
    const bool in_place = to->type == b->real && vw_is_packed(to);
    const vw_tensor sums = in_place ? *to : vw_take_tensor(b, b->real, to->size, false);
    if (b->on_gpu)
        add_clearing(b, &sums);
    stage->tensor[VW_IMAGE] = sums;
    vw_add_batch_stage(b, stage, VW_BATCH_SPLAT);
    if (!in_place)
        vw_add_conversion(b, &sums, to);
}

void vw_list_splat(vw_batch_builder *b, const void *plan)
{
    const vw_warping *warping = plan;
    const vw_tensor *image = &warping->stage.tensor[VW_IMAGE];
    vw_batch_stage stage = warping->stage;
    vw_resizing enlarging = warping->enlarging, prefilter = warping->prefilter;
    if (!vw_tensor_count(&stage.tensor[VW_VALUES])) {
        vw_add_zeros(b, image);
        return;
    }
    add_field(b, &enlarging, false, &stage);
    if (!vw_resizes(&prefilter)) {
        add_splat(b, &stage, image);
        return;
    }
    vw_add_tables(b, &prefilter, true);
    const vw_tensor by_coefficients = vw_take_resized(b, &prefilter, image, false);
    add_splat(b, &stage, &by_coefficients);
    vw_add_transposed_resizing(b, &prefilter, &by_coefficients, image);
}

/* ---- Its gradients by the mapping ------------------------------------------------------------ */

static void take_partials(vw_batch_builder *b, vw_batch_stage *stage)
{
    enum { VOXELS_OF_A_SUM = 2048, MOST_SUMS = 2048 };
    const vw_tensor *values = &stage->tensor[VW_VALUES];
    const int64_t items = values->size[VW_FRAME];
    const int64_t count =
        vw_min(vw_ceil_div(vw_voxels_of_item(values), VOXELS_OF_A_SUM), MOST_SUMS);
    stage->job.partial_count = (int)count;
    stage->tensor[VW_PARTIALS] =
        vw_take_tensor(b, b->real, (int64_t[]){count, 1, 1, items, VW_MATRIX_ENTRIES}, false);
}

void vw_list_mapping_gradient(vw_batch_builder *b, const void *plan)
{
    const vw_warping *warping = plan;
    vw_batch_stage stage = warping->stage;
    vw_resizing enlarging = warping->enlarging;
    if (!vw_tensor_count(&stage.tensor[VW_VALUES])) {
        vw_add_zeros(b, &warping->by_matrix);
        vw_add_zeros(b, &warping->by_field);
        return;
    }
    const bool is_coarse = warping->by_field.type && vw_resizes(&enlarging);
    add_field(b, &enlarging, is_coarse, &stage);
    stage.tensor[VW_FIELD_GRADIENT] =
        is_coarse ? vw_take_resized(b, &enlarging, &warping->by_field, false) : warping->by_field;
    if (warping->by_matrix.type)
        take_partials(b, &stage);
    stage.tensor[VW_IMAGE] = vw_add_prefilter(b, &warping->prefilter, &stage.tensor[VW_IMAGE]);
    vw_set_fill(&stage, b->real, warping->fill);
    vw_add_batch_stage(b, &stage, VW_BATCH_DIFFERENTIATE);
    if (is_coarse)
        vw_add_transposed_resizing(b, &enlarging, &stage.tensor[VW_FIELD_GRADIENT],
                                   &warping->by_field);
    if (!warping->by_matrix.type)
        return;
    vw_batch_stage sum = {
        .form = {stage.form.axes, .z_first = stage.form.z_first},
        .tensor = {[VW_MATRIX] = warping->by_matrix, [VW_PARTIALS] = stage.tensor[VW_PARTIALS]},
        .job.partial_count = stage.job.partial_count};
    vw_add_batch_stage(b, &sum, VW_BATCH_SUM_PARTIALS);
}
