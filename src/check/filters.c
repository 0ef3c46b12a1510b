/* The filters among vw_check's jobs. */
#include "check/job.h"

#include "core/error.h"
#include "math/gradient.h"
#include "ops/ops.h"

typedef enum family { GRADIENT, SMALL_MEAN, GAUSSIAN, BLOCK_MEAN, ANY_MEAN, EXTREME, MODE } family;

static const family cycle[] = {GRADIENT, SMALL_MEAN, GAUSSIAN, BLOCK_MEAN,
                               ANY_MEAN, EXTREME,    MODE,     ANY_MEAN};

void vw_check_filter_choose(vw_check_job *job, vw_random *random, int turn)
{
    const family own = cycle[turn % VW_COUNT(cycle)];
    vw_filter_options *filter = &job->filter;
    job->operation = VW_CHECK_FILTER;
    filter->struct_size = sizeof *filter;
    filter->kind = own == GRADIENT                        ? VW_FILTER_GRADIENT
                   : own == GAUSSIAN                      ? VW_FILTER_GAUSSIAN
                   : own == SMALL_MEAN || own == ANY_MEAN ? VW_FILTER_MEAN
                                                          : VW_FILTER_SHRINK;
    filter->stencil = vw_random_int(random, VW_SOBEL, VW_CENTRAL);
    filter->output = vw_random_int(random, VW_OUTPUT_VECTOR, VW_OUTPUT_BOTH);
    filter->reduce = own == MODE      ? VW_REDUCE_MODE
                     : own == EXTREME ? vw_random_int(random, VW_REDUCE_MIN, VW_REDUCE_MAX)
                                      : VW_REDUCE_MEAN;
    const int lap = turn / VW_COUNT(cycle);
    const bool is_long = lap % 2 == 1;
    /* A GPU compiles for each size of a short kernel, so a family keeps to one. */
    for (int a = 0; a < 3; a++) {
        if (own == SMALL_MEAN)
            filter->window[a] = vw_random_int(random, 1, 6);
        if (own == GAUSSIAN && !vw_random_one_in(random, 5))
            filter->sigma[a] = vw_random_real(random, 0.1, is_long ? 0.6 : 1.6);
    }
    if (own == GAUSSIAN && is_long)
        filter->sigma[lap / 2 % 3] = vw_random_real(random, 7, 10);
}

static void choose_windows(vw_check_job *job)
{
    vw_random *random = &job->random;
    int64_t *window = job->filter.window;
    const bool shrinks = job->filter.kind == VW_FILTER_SHRINK;
    const int usual = vw_random_one_in(random, 2) ? 4 : 12;
    for (int a = 0; a < 3; a++)
        window[a] = vw_random_int(random, 1, usual);
    if (!shrinks || vw_random_one_in(random, 3))
        window[vw_random_int(random, 0, job->input.grid.ndim - 1)] =
            vw_random_one_in(random, 6) ? vw_random_int(random, 500, 1500)
                                        : vw_random_int(random, 26, 70);
    job->filter.keep_remainder = vw_random_one_in(random, 2);
    for (int a = 0; a < job->input.grid.ndim; a++)
        job->filter.keep_remainder |= window[a] > job->input.grid.size[a];
}

/* Shrinks the input of a wide filter, since the reference visits every tap. */
static void spare_reference(vw_check_job *job)
{
    const vw_filter_options *filter = &job->filter;
    vw_grid *grid = &job->input.grid;
    double work = (double)job->input.components;
    for (int a = 0; a < grid->ndim; a++)
        work *= (double)grid->size[a] * (filter->kind == VW_FILTER_MEAN ? (double)filter->window[a]
                                                                        : 8 * filter->sigma[a] + 1);
    while (work > 3e6 && grid->size[0] * grid->size[1] * grid->size[2] > 1) {
        int64_t *size = &grid->size[vw_random_int(&job->random, 0, grid->ndim - 1)];
        const int64_t smaller = vw_max(*size * 3 / 4, 1);
        work *= (double)smaller / (double)*size;
        *size = smaller;
    }
}

void vw_check_filter_fit(vw_check_job *job)
{
    static const int backwards[] = {VW_Z, VW_Y, VW_X};
    vw_random *random = &job->random;
    vw_filter_options *filter = &job->filter;
    const bool derives = filter->kind == VW_FILTER_GRADIENT;
    if (!derives && filter->kind != VW_FILTER_GAUSSIAN && !filter->window[0])
        choose_windows(job);
    spare_reference(job);
    const bool as_usual = filter->kind == VW_FILTER_SHRINK || vw_random_one_in(random, 3);
    for (int a = 0; a < 3; a++)
        job->options.boundary[a] =
            as_usual ? 0 : vw_random_int(random, VW_CLAMP, derives ? VW_WRAP : VW_CROP);
    vw_grid *grid = &job->input.grid;
    filter->vector_axes = vw_random_one_in(random, 3) ? backwards + 3 - grid->ndim : NULL;
    filter->physical = derives && vw_random_one_in(random, 2);
    if (filter->physical) {
        grid->spacing[grid->ndim - 1] = 2.5;
        grid->direction[0][grid->ndim - 1] += 0.3;
    }
    job->grid = *grid;
}

vw_status vw_check_filter_plan(const vw_check_job *job, vw_plan *plan, vw_error *err)
{
    const vw_resample_options *shared = &job->options;
    vw_filter_options options = job->filter;
    for (int a = 0; a < 3; a++)
        options.boundary[a] = shared->boundary[a];
    options.fill = shared->fill;
    options.precision = shared->precision;
    options.rounding = shared->rounding;
    options.has_nodata = shared->has_nodata;
    options.nodata = shared->nodata;
    options.nodata_is_stated = shared->nodata_is_stated;
    options.has_min_weight = shared->has_min_weight;
    options.min_weight = shared->min_weight;
    options.mask = shared->mask;
    options.label_rule = shared->label_rule;
    options.is_color = shared->is_color;
    options.has_alpha = shared->has_alpha;
    return vw_plan_filtering(plan, &job->input, job->type, &options, err);
}

double vw_check_filter_gain(const vw_plan *plan)
{
    if (plan->kind != VW_OP_GRADIENT)
        return 1;
    double most = 0;
    for (int row = 0; row < 3; row++) {
        const double *turn = plan->gradient.turn[row];
        most = fmax(most, fabs(turn[0]) + fabs(turn[1]) + fabs(turn[2]));
    }
    return most * vw_stencil_gain(plan->gradient.stencil);
}
