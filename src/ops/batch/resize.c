/* Resizing batches, and its transpose. */
#include "core/error.h"
#include "core/view.h"
#include "ops/batch/checks.h"
#include "plan/batch/resizing.h"
#include "run/batch.h"

#include <string.h>

typedef struct resize_plan {
    vw_resizing prefilter, resizing;
    vw_tensor input, output;
    vw_type real;
} resize_plan;

/* The diagonal of [M | t], whose rows have `ndim + 1` entries. */
static void set_row(double *rows, int ndim, int a, double step, double offset)
{
    rows[a * (ndim + 1) + a] = step;
    rows[a * (ndim + 1) + ndim] = offset;
}

/* ---- PyTorch's rules ------------------------------------------------------------------------- */

/* PyTorch's step along an axis, in the precision that it has there. */
static double pytorch_step(const vw_scaling *scaling, int a, double from, double to, bool in_single)
{
    const double factor = scaling->factor[a];
    const double step = scaling->align == VW_ALIGN_CENTERS ? (to > 1 ? (from - 1) / (to - 1) : 0)
                        : factor > 0                       ? 1 / factor
                                                           : from / to;
    return in_single ? (float)step : step;
}

static bool rounds_in_single(const vw_resample_options *options, vw_type type)
{
    return options->interp[0] == VW_NEAREST || vw_usual_precision(type) == VW_SINGLE;
}

static void map_as_pytorch(const vw_scaling *scaling, const vw_image_info *input,
                           const vw_grid *grid, vw_resample_options *options, double *rows)
{
    const bool is_antialiased = options->antialias;
    for (int a = 0; a < scaling->ndim; a++) {
        const double from = (double)input->grid.size[a], to = (double)grid->size[a];
        const bool copies =
            from == to &&
            (is_antialiased || (options->interp[0] != VW_KEYS && options->interp[0] != VW_NEAREST));
        const double step =
            copies ? 1 : pytorch_step(scaling, a, from, to, rounds_in_single(options, input->type));
        const bool from_faces = scaling->align == VW_ALIGN_FACES || is_antialiased;
        /* VW_NEAREST rounds to the nearest voxel, where PyTorch takes the one below. */
        const double below =
            options->interp[0] == VW_NEAREST && !from_faces && step != floor(step) ? 0.5 : 0;
        /* Pooling has tables of its own, and the plan of a narrow area would call for doubles. */
        const double least = options->interp[0] == VW_AREA ? 0.25 : 0;
        set_row(rows, scaling->ndim, a, fmax(step, least), from_faces ? (step - 1) / 2 : -below);
        options->boundary[a] = VW_CLAMP;
    }
}

static void pool_as_pytorch(vw_table_recipe *recipe, int64_t from, int64_t to)
{
    const bool divides = from % to == 0 || to % from == 0;
    *recipe = (vw_table_recipe){
        .weighing.normalizes = true, .rule = VW_TABLE_OF_POOLING, .boundary = VW_CLAMP};
    if (from != to)
        vw_size_tables(recipe, from, to, (int)vw_ceil_div(from, to) + !divides,
                       vw_ceil_div(to, from) + !divides);
}

/* Replaces the plan's exact positions with those that PyTorch computes in floats. */
static void round_as_pytorch(resize_plan *made, const vw_plan *plan, const vw_scaling *scaling,
                             const vw_resample_options *options)
{
    const bool in_single = rounds_in_single(options, made->input.type);
    const bool is_nearest = options->interp[0] == VW_NEAREST;
    const bool from_faces = scaling->align == VW_ALIGN_FACES || options->antialias;
    for (int a = 0; a < scaling->ndim; a++) {
        vw_table_recipe *recipe = &made->resizing.recipe[a];
        const int64_t from = plan->input.grid.size[a], to = plan->output.grid.size[a];
        if (options->interp[0] == VW_AREA)
            pool_as_pytorch(recipe, from, to);
        if (options->interp[0] == VW_AREA || (plan->axis[a].taps == 1 && !is_nearest))
            continue;
        recipe->rule = is_nearest           ? VW_TABLE_OF_FLOOR
                       : options->antialias ? VW_TABLE_OF_SCALE_UNFUSED
                                            : VW_TABLE_OF_SCALE;
        recipe->scale = vw_encode(pytorch_step(scaling, a, (double)from, (double)to, in_single),
                                  made->real, 0, 0);
        recipe->before = from_faces ? 0.5F : 0;
        recipe->after = is_nearest ? 0 : recipe->before;
        recipe->in_single = in_single;
        recipe->weighing.crops = options->antialias;
    }
    made->resizing.copies &= options->interp[0] != VW_AREA;
}

/* ---- Planning -------------------------------------------------------------------------------- */

static vw_status map_exactly(const vw_scaling *scaling, const vw_grid *from, const vw_grid *to,
                             double *rows, vw_error *err)
{
    vw_grid_options wanted = {sizeof wanted, .align = scaling->align};
    memcpy(wanted.size, to->size, (size_t)scaling->ndim * sizeof *wanted.size);
    vw_grid grid;
    VW_TRY(vw_grid_derive(from, &wanted, &grid, err));
    for (int a = 0; a < scaling->ndim; a++)
        set_row(rows, scaling->ndim, a, grid.spacing[a], grid.origin[a]);
    return VW_OK;
}

static vw_status check_scaling(const vw_scaling *scaling, const vw_resample_options *options,
                               vw_error *err)
{
    if (memchr(scaling->reserved, true, sizeof scaling->reserved))
        return vw_fail_newer_option(err, "vw_scaling");
    VW_TRY(vw_check_enum(scaling->align, VW_ALIGN_ORIGIN, "vw_align", err));
    if (options->index_matrix)
        return vw_fail(err, VW_EINVAL, "resizing takes no index matrix");
    const vw_interp interp = options->interp[0];
    bool suits = interp == VW_NEAREST || interp == VW_LINEAR || interp == VW_KEYS ||
                 interp == VW_AREA || interp == VW_LANCZOS || !interp;
    for (int a = 0; a < scaling->ndim; a++) {
        const double factor = scaling->factor[a];
        suits &= !options->interp[a] || options->interp[a] == interp;
        if (factor != 0 && !(scaling->as_pytorch && factor > 0 && isfinite(factor)))
            return vw_fail(err, VW_EINVAL, "a factor is for PyTorch's rules, and must be positive");
    }
    if (scaling->as_pytorch && (!suits || options->values))
        return vw_fail(
            err, VW_EINVAL,
            "PyTorch's rules are for nearest, linear, keys, area or lanczos, on all axes alike");
    return VW_OK;
}

static vw_status plan_resize(resize_plan *made, const vw_scaling *given_scaling,
                             const vw_resample_options *given, bool transposes,
                             const vw_batch_run *run, vw_error *err)
{
    vw_scaling scaling;
    vw_resample_options options;
    VW_TRY(vw_options_read(&scaling, sizeof scaling, given_scaling, "vw_scaling", err));
    VW_TRY(vw_read_batch_options(&options, given, err));
    VW_TRY(vw_check_pair(&made->input, &made->output, scaling.ndim, err));
    VW_TRY(check_scaling(&scaling, &options, err));
    if (transposes) {
        VW_TRY(vw_check_float_tensor(&made->input, "gradient by the input", scaling.ndim, err));
        VW_TRY(vw_check_float_tensor(&made->output, "gradient by the output", scaling.ndim, err));
    }
    const vw_image_info input = vw_info_of_channel(&made->input, scaling.ndim);
    const vw_grid grid = vw_info_of_channel(&made->output, scaling.ndim).grid;
    double rows[12] = {0};
    options.index_matrix = rows;
    options.precision = run->reference ? VW_DOUBLE : options.precision;
    if (scaling.as_pytorch)
        map_as_pytorch(&scaling, &input, &grid, &options, rows);
    else
        VW_TRY(map_exactly(&scaling, &input.grid, &grid, rows, err));
    vw_plan plan;
    VW_TRY(vw_plan_resampling(&plan, &input, &grid, made->output.type, &options, err));
    if (plan.kind == VW_OP_VOTE)
        return vw_fail(err, VW_EINVAL,
                       "resizing a batch, or with gradients, takes no vote on labels");
    /* The plan of a copy has no precision of its own, but the transpose of a copy sums. */
    const bool is_double = options.precision
                               ? options.precision == VW_DOUBLE
                               : input.type == VW_FLOAT64 || made->output.type == VW_FLOAT64;
    made->real = is_double ? VW_FLOAT64 : plan.real;
    made->prefilter = vw_prefilter_of(&plan, made->real);
    made->resizing = vw_resizing_of(&plan, &made->prefilter);
    if (scaling.as_pytorch)
        round_as_pytorch(made, &plan, &scaling, &options);
    return VW_OK;
}

/* ---- Stages ---------------------------------------------------------------------------------- */

static void list_resize(vw_batch_builder *b, const void *context)
{
    resize_plan plan = *(const resize_plan *)context;
    if (!vw_tensor_count(&plan.output))
        return;
    vw_add_tables(b, &plan.resizing, false);
    const vw_tensor source = vw_add_prefilter(b, &plan.prefilter, &plan.input);
    vw_add_resizing(b, &plan.resizing, &source, &plan.output);
}

static void list_transpose(vw_batch_builder *b, const void *context)
{
    resize_plan plan = *(const resize_plan *)context;
    if (!vw_tensor_count(&plan.output)) {
        vw_add_zeros(b, &plan.input);
        return;
    }
    vw_add_tables(b, &plan.resizing, true);
    if (!vw_resizes(&plan.prefilter)) {
        vw_add_transposed_resizing(b, &plan.resizing, &plan.output, &plan.input);
        return;
    }
    vw_add_tables(b, &plan.prefilter, true);
    const vw_tensor by_coefficients =
        vw_take_resized(b, &plan.prefilter, &plan.input, vw_is_interleaved(&plan.input));
    vw_add_transposed_resizing(b, &plan.resizing, &plan.output, &by_coefficients);
    vw_add_transposed_resizing(b, &plan.prefilter, &by_coefficients, &plan.input);
}

static vw_status resize(const vw_tensor *input, const vw_scaling *scaling, const vw_tensor *output,
                        bool transposes, const vw_resample_options *options,
                        const vw_batch_run *given, vw_error *err)
{
    if (!input || !output)
        return vw_fail(err, VW_EINVAL, "a tensor is NULL");
    vw_batch_run run;
    resize_plan plan = {.input = *input, .output = *output};
    VW_TRY(vw_read_batch_run(&run, given, err));
    VW_TRY(plan_resize(&plan, scaling, options, transposes, &run, err));
    return vw_run_batch(transposes ? list_transpose : list_resize, &plan, plan.real,
                        (vw_tensor[]){*input, *output}, 2, &run, err);
}

vw_status vw_resize_batch(const vw_tensor *input, const vw_scaling *scaling,
                          const vw_tensor *output, const vw_resample_options *options,
                          const vw_batch_run *run, vw_error *err)
{
    return resize(input, scaling, output, false, options, run, err);
}

vw_status vw_resize_gradient(const vw_tensor *by_output, const vw_scaling *scaling,
                             const vw_tensor *by_input, const vw_resample_options *options,
                             const vw_batch_run *run, vw_error *err)
{
    return resize(by_input, scaling, by_output, true, options, run, err);
}
