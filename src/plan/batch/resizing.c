#include "plan/batch/resizing.h"

#include "core/view.h"

#include <string.h>

/* ---- Recipes --------------------------------------------------------------------------------- */

void vw_size_tables(vw_table_recipe *recipe, int64_t columns, int64_t rows, int taps,
                    int64_t transposed_taps)
{
    const bool wraps = recipe->boundary == VW_WRAP && taps < columns;
    if (recipe->boundary == VW_WRAP && !wraps)
        transposed_taps = rows;
    recipe->table = (vw_table){0, (int)rows, (int)columns, (int)vw_min(taps, columns), wraps};
    recipe->transposed = (vw_table){0, (int)columns, (int)rows, (int)vw_min(transposed_taps, rows),
                                    wraps && transposed_taps < rows};
}

vw_resizing vw_prefilter_of(const vw_plan *plan, vw_type real)
{
    vw_resizing prefilter = {plan->input.grid.ndim, .fill = plan->constant};
    for (int a = 0; a < prefilter.axes; a++) {
        const vw_axis *axis = &plan->axis[a];
        const int boundary = (int)axis->whole.boundary;
        const int halo = VW_HALO_OF(axis->prefilter, real == VW_FLOAT64);
        if (!axis->prefilter)
            continue;
        /* Under these two boundaries, the coefficients vary for some way beyond the image. */
        const int padding = boundary == VW_CLAMP || boundary == VW_CONSTANT ? halo : 0;
        vw_table_recipe *recipe = &prefilter.recipe[a];
        *recipe = (vw_table_recipe){.weighing.normalizes = true,
                                    .rule = VW_TABLE_OF_PREFILTER,
                                    .boundary = boundary,
                                    .order = axis->prefilter,
                                    .padding = padding,
                                    .halo = halo};
        vw_size_tables(recipe, axis->whole.length, axis->whole.length + 2 * padding, 2 * halo + 1,
                       2 * halo + 1);
    }
    return prefilter;
}

/* The most output voxels from the first to the last that read one input voxel. */
static int64_t readers_of_a_voxel(const vw_axis *axis, double step, double first, int64_t rows)
{
    const double length = (double)axis->whole.length, reach = axis->half_width;
    const double past_end = first + step * (double)(rows - 1) - (length - 1);
    const double beyond = fmax(0, fmax(-first, past_end));
    const int boundary = (int)axis->whole.boundary;
    const bool folds = boundary == VW_MIRROR || boundary == VW_REFLECT;
    if (step <= 0 || (folds && length - 1 < 2 * (reach + beyond))) /* both ends may read one */
        return rows;
    const double extent = boundary == VW_CONSTANT ? 2 * reach
                          : boundary == VW_CLAMP  ? reach + fmax(reach, beyond)
                          : boundary == VW_WRAP   ? axis->taps + 1 + 2 * step
                                                  : 2 * (reach + beyond);
    /* A step of few bits gives exact positions even in floats. Any other may be rounded. */
    const double scaled = ldexp(step, 21 - ilogb(length));
    const double rounding = fmax(0x1p-14, length * 0x1p-20);
    /* A tie goes up, so the readers of the last voxels may lie at both ends of their extent. */
    const bool is_closed = axis->taps == 1 && past_end >= reach;
    return (int64_t)fmin(scaled == floor(scaled) && !is_closed
                             ? ceil(extent / step)
                             : floor((extent + rounding) / step) + 1,
                         (double)rows);
}

vw_resizing vw_resizing_of(const vw_plan *plan, const vw_resizing *prefilter)
{
    const vw_affine *matrix = &plan->positions.input_from_output;
    const vw_position_map *map = &plan->positions.map;
    vw_resizing resizing = {plan->input.grid.ndim, .fill = plan->fill, .rounding = plan->rounding,
                            .copies = vw_plan_is_nearest(plan)};
    for (int a = 0; a < resizing.axes; a++) {
        const vw_axis *axis = &plan->axis[a];
        const int64_t length = axis->whole.length, rows = plan->output.grid.size[a];
        const double step = matrix->matrix[a][a];
        if (axis->taps == 1 && !axis->prefilter && rows == length && matrix->offset[a] == 0 &&
            (step == 1 || rows == 1))
            continue;
        vw_table_recipe *recipe = &resizing.recipe[a];
        *recipe = (vw_table_recipe){.weighing = axis->kernel,
                                    .origin = map->origin[a],
                                    .step = map->step[a][a],
                                    .bits = map->bits,
                                    .spare_bits = map->spare_bits,
                                    .lowest = axis->whole.lowest,
                                    .highest = axis->whole.highest,
                                    .rule = VW_TABLE_OF_MAP,
                                    .boundary = (int)axis->whole.boundary,
                                    .padding = prefilter->recipe[a].padding};
        vw_size_tables(recipe, length + 2 * recipe->padding, rows, axis->taps,
                       readers_of_a_voxel(axis, step, matrix->offset[a], rows));
    }
    return resizing;
}

/* ---- Stages ---------------------------------------------------------------------------------- */

static void take_table(vw_batch_builder *b, vw_table *table)
{
    const int64_t size[5] = {table->rows, VW_WEIGHT_COLUMN + table->width, 1, 1, 1};
    table->offset = vw_take_tensor(b, b->real, size, false).offset / vw_size_of(b->real);
}

void vw_add_tables(vw_batch_builder *b, vw_resizing *resizing, bool with_transposes)
{
    if (!vw_resizes(resizing))
        return;
    for (int a = 0; a < resizing->axes; a++) {
        take_table(b, &resizing->recipe[a].table);
        if (with_transposes)
            take_table(b, &resizing->recipe[a].transposed);
    }
    vw_batch_stage stage = {0};
    memcpy(stage.tables.recipe, resizing->recipe, sizeof resizing->recipe);
    vw_add_batch_stage(b, &stage, VW_BATCH_TABULATE);
    if (with_transposes)
        vw_add_batch_stage(b, &stage, VW_BATCH_TRANSPOSE);
}

/* The axes that one stage resizes, as bits, and by how much that multiplies the voxels. */
typedef struct pass {
    unsigned axes;
    double growth;
} pass;

/* One stage takes all the axes with narrow tables, and each other axis has its own. Those that
 * shrink the most go first. Returns their number. */
static int plan_passes(const vw_batch_builder *b, int axes, const vw_table table[3], pass passes[3])
{
    /* A GPU's thread keeps the weights in registers, and unrolls a plane's taps. The reference
     * visits every tap of a stage's block. */
    enum { WIDEST_ON_CPU = 64, MOST_TAPS_OF_PLANE = 36 };
    pass narrow = {0, 1};
    int count = 0;
    for (int a = axes - 1; a >= 0; a--) {
        if (!table[a].rows)
            continue;
        const int plane = a == VW_Y && axes == 3 && table[VW_X].width <= VW_WIDEST_FUSED_TABLE
                              ? table[VW_X].width * table[VW_Y].width
                              : 0;
        const bool is_wide =
            b->on_gpu || b->on_reference
                ? table[a].width > VW_WIDEST_FUSED_TABLE || plane > MOST_TAPS_OF_PLANE
                : table[a].width > WIDEST_ON_CPU;
        const double growth = (double)table[a].rows / table[a].columns;
        if (is_wide)
            passes[count++] = (pass){1U << a, growth};
        else
            narrow = (pass){narrow.axes | 1U << a, narrow.growth * growth};
    }
    if (narrow.axes || !count)
        passes[count++] = narrow;
    for (int i = 1; i < count; i++)
        for (int j = i; j > 0 && passes[j].growth < passes[j - 1].growth; j--) {
            const pass earlier = passes[j - 1];
            passes[j - 1] = passes[j];
            passes[j] = earlier;
        }
    return count;
}

static bool takes_fill(const vw_table_recipe *recipe)
{
    return recipe->boundary == VW_CONSTANT ||
           (recipe->rule == VW_TABLE_OF_MAP && recipe->lowest > -VW_ENDLESS);
}

static void add_passes(vw_batch_builder *b, const vw_resizing *resizing, bool transposes,
                       const vw_tensor *from, const vw_tensor *to)
{
    vw_table table[3];
    for (int a = 0; a < 3; a++)
        table[a] = transposes ? resizing->recipe[a].transposed : resizing->recipe[a].table;
    pass passes[3];
    const int count = plan_passes(b, resizing->axes, table, passes);
    const int64_t used = b->used;
    const double fill = transposes ? 0 : resizing->fill;
    vw_tensor source = *from;
    for (int i = 0; i < count; i++) {
        const bool is_last = i == count - 1;
        vw_batch_stage stage = {
            .form = {resizing->axes, .copies = resizing->copies && !transposes,
                     .rounding = is_last && vw_is_integer(to->type) ? resizing->rounding : 0},
            .tensor[VW_IMAGE] = source};
        for (int a = 0; a < 3; a++) {
            if (!(passes[i].axes >> a & 1))
                continue;
            stage.job.table[a] = table[a];
            stage.form.taps[a] = table[a].width;
            stage.form.boundary[a] = table[a].wraps ? VW_WRAP : 0;
            stage.form.has_fill |=
                (fill != 0 || stage.form.copies) && takes_fill(&resizing->recipe[a]);
            source.size[a] = table[a].rows;
        }
        source = is_last ? *to : vw_take_tensor(b, b->real, source.size, vw_is_interleaved(to));
        stage.tensor[VW_VALUES] = source;
        vw_set_fill(&stage, b->real, fill);
        vw_add_batch_stage(b, &stage, VW_BATCH_RESIZE);
    }
    b->used = used;
}

void vw_add_resizing(vw_batch_builder *b, const vw_resizing *resizing, const vw_tensor *from,
                     const vw_tensor *to)
{
    add_passes(b, resizing, false, from, to);
}

void vw_add_transposed_resizing(vw_batch_builder *b, const vw_resizing *resizing,
                                const vw_tensor *from, const vw_tensor *to)
{
    add_passes(b, resizing, true, from, to);
}

vw_tensor vw_take_resized(vw_batch_builder *b, const vw_resizing *resizing, const vw_tensor *from,
                          bool interleaved)
{
    vw_tensor resized = *from;
    for (int a = 0; a < 3; a++)
        if (resizing->recipe[a].table.rows)
            resized.size[a] = resizing->recipe[a].table.rows;
    return vw_take_tensor(b, b->real, resized.size, interleaved);
}

/* The recursion is several times as fast as the tables, but has no transpose. */
static void add_recursion(vw_batch_builder *b, const vw_resizing *prefilter, int first_axis,
                          int end_axis, const vw_tensor *from, const vw_tensor *to)
{
    vw_batch_stage stage = {.tensor = {[VW_IMAGE] = *from, [VW_VALUES] = *to}};
    for (int a = first_axis; a < end_axis; a++) {
        stage.form.taps[a] = prefilter->recipe[a].order;
        stage.form.boundary[a] = prefilter->recipe[a].boundary;
    }
    vw_set_fill(&stage, b->real, prefilter->fill);
    vw_add_batch_stage(b, &stage, VW_BATCH_PREFILTER);
}

vw_tensor vw_add_prefilter(vw_batch_builder *b, const vw_resizing *prefilter,
                           const vw_tensor *image)
{
    if (!vw_resizes(prefilter))
        return *image;
    const vw_tensor coefficients =
        vw_take_resized(b, prefilter, image, !b->on_gpu && vw_is_interleaved(image));
    const int64_t used = b->used;
    vw_resizing planes = *prefilter;
    planes.recipe[VW_Z].table.rows = 0;
    if (!b->on_gpu) {
        vw_resizing tabulated = *prefilter;
        vw_add_tables(b, &tabulated, false);
        vw_add_resizing(b, &tabulated, image, &coefficients);
    } else if (vw_resizes(&planes) && prefilter->recipe[VW_Z].order) {
        const vw_tensor halfway = vw_take_resized(b, &planes, image, false);
        add_recursion(b, prefilter, VW_X, VW_Z, image, &halfway);
        add_recursion(b, prefilter, VW_Z, 3, &halfway, &coefficients);
    } else {
        add_recursion(b, prefilter, VW_X, 3, image, &coefficients);
    }
    b->used = used;
    return coefficients;
}

void vw_add_conversion(vw_batch_builder *b, const vw_tensor *from, const vw_tensor *to)
{
    const vw_resizing nothing = {.axes = to->size[VW_Z] > 1 ? 3 : 2};
    vw_add_resizing(b, &nothing, from, to);
}

void vw_add_zeros(vw_batch_builder *b, const vw_tensor *to)
{
    if (!vw_tensor_count(to))
        return;
    vw_batch_stage stage = {.tensor[VW_IMAGE] =
                                vw_take_tensor(b, b->real, (int64_t[]){1, 1, 1, 1, 1}, false)};
    vw_add_batch_stage(b, &stage, VW_BATCH_CLEAR);
    vw_tensor zeros = {b->scratch, stage.tensor[VW_IMAGE].offset, .type = b->real};
    memcpy(zeros.size, to->size, sizeof zeros.size);
    vw_add_conversion(b, &zeros, to);
}
