#include "check/grids.h"

#include "core/error.h"

#include <math.h>

/* Mostly odd sizes of a few kernel tiles, with some very short axes and some long ones. */
static void choose_sizes(vw_random *random, int ndim, int64_t size[3])
{
    static const int longest[] = {0, 3000, 200, 50};
    for (int a = 0; a < ndim; a++)
        size[a] = vw_random_one_in(random, 8) ? vw_random_int(random, 1, 3)
                                              : vw_random_int(random, 4, longest[ndim]);
    if (ndim > 1 && vw_random_one_in(random, 6)) {
        for (int a = 0; a < ndim; a++)
            size[a] = size[a] / 4 + 1;
        size[vw_random_int(random, 0, ndim - 1)] = vw_random_int(random, 130, 1100);
    }
}

static void turn(vw_grid *grid, int a, int b, double cosine, double sine)
{
    for (int row = 0; row < grid->ndim && b < grid->ndim; row++) {
        const double along_a = grid->direction[row][a], along_b = grid->direction[row][b];
        grid->direction[row][a] = cosine * along_a + sine * along_b;
        grid->direction[row][b] = cosine * along_b - sine * along_a;
    }
}

static void choose_direction(vw_random *random, int kind, vw_grid *grid)
{
    static const int planes[3][2] = {{VW_X, VW_Y}, {VW_X, VW_Z}, {VW_Y, VW_Z}};
    for (int p = 0; p < (kind == VW_TURNED_IN_PLANE ? 1 : 3); p++) {
        const double angle = vw_random_real(random, -M_PI, M_PI);
        if (kind == VW_OBLIQUE || kind == VW_TURNED_IN_PLANE)
            turn(grid, planes[p][0], planes[p][1], cos(angle), sin(angle));
        else if (kind == VW_TURNED_SQUARELY && angle > 0)
            turn(grid, planes[p][0], planes[p][1], 0, 1);
    }
    for (int a = 0; a < grid->ndim; a++)
        if (vw_random_one_in(random, 4))
            for (int row = 0; row < grid->ndim; row++)
                grid->direction[row][a] = -grid->direction[row][a];
}

/* The reference visits every tap, so a general kernel gets a smaller output. */
static void spare_reference(const vw_check_job *job, vw_grid *grid)
{
    const vw_resample_options *options = &job->options;
    const int radius = options->kernel_radius ? options->kernel_radius : 3;
    double work = (double)job->input.components;
    for (int a = 0; a < grid->ndim; a++) {
        const unsigned traits = vw_interp_traits(options->interp[a]);
        const double taps = traits & VW_INTERP_TAKES_SIGMA    ? 8
                            : traits & VW_INTERP_TAKES_RADIUS ? 2 * radius
                                                              : 3;
        work *= (double)grid->size[a] * taps * (options->antialias ? fmax(grid->spacing[a], 1) : 1);
    }
    for (int a = grid->ndim - 1; work > 6e6 && grid->size[0] * grid->size[1] * grid->size[2] > 1;
         a = (a + 1) % grid->ndim) {
        const int64_t smaller = vw_max(grid->size[a] * 3 / 4, 1);
        work *= (double)smaller / (double)grid->size[a];
        grid->size[a] = smaller;
    }
}

/* Simple ratios and half steps put many positions on ties and on whole indices. */
void vw_check_grids_choose(vw_check_job *job)
{
    static const double simple[] = {0.5, 1, 2, 0.25, 1.5, 3};
    vw_random *random = &job->random;
    const int ndim = job->input.grid.ndim;
    int64_t size[3];
    choose_sizes(random, ndim, size);
    job->input.grid = vw_grid_of_size(ndim, size);
    choose_sizes(random, ndim, size);
    vw_grid *grid = &job->grid;
    *grid = vw_grid_of_size(ndim, size);
    choose_direction(random, job->geometry, grid);
    const bool on_ties = vw_random_one_in(random, 3);
    const double widest = vw_random_one_in(random, 5) ? 7 : 1.5;
    for (int a = 0; a < ndim; a++)
        grid->spacing[a] = on_ties ? simple[vw_random_int(random, 0, VW_COUNT(simple) - 1)]
                                   : vw_random_real(random, 0.3, widest);
    spare_reference(job, grid);
    double input_centre[3], centre[3];
    vw_grid_center(&job->input.grid, input_centre);
    vw_grid_center(grid, centre);
    const double displacement = vw_random_one_in(random, 8) ? 3 : 0.5;
    for (int a = 0; a < ndim; a++) {
        const double origin =
            input_centre[a] * (1 + vw_random_real(random, -displacement, displacement)) -
            centre[a] + vw_random_real(random, -0.4, 0.4);
        grid->origin[a] = on_ties ? round(2 * origin) / 2 : origin;
    }
}
