/* The random transforms of vw_check's jobs. */
#include "check/job.h"

#include "core/error.h"
#include "math/convert.h"

#include <stdlib.h>

void vw_check_chain_choose(vw_check_chain *chain, int link_count, vw_random *random)
{
    static const vw_interp interps[] = {VW_LINEAR,   VW_LINEAR,   VW_LINEAR,   VW_NEAREST,
                                        VW_BSPLINE3, VW_BSPLINE3, VW_BSPLINE2, VW_BSPLINE1};
    static const vw_type types[] = {VW_FLOAT32, VW_FLOAT32, VW_FLOAT64, VW_FLOAT64, VW_FLOAT16};
    chain->link_count = link_count;
    for (int i = 0; i < link_count; i++) {
        vw_check_link *link = &chain->links[i];
        link->interp = interps[vw_random_int(random, 0, VW_COUNT(interps) - 1)];
        link->type = types[vw_random_int(random, 0, VW_COUNT(types) - 1)];
        link->grid = vw_random_int(random, link->interp >= VW_BSPLINE1, VW_ON_TILTED_GRID);
        link->has_bulk = vw_random_one_in(random, 4);
        link->follows_matrix = link->grid != VW_ON_OUTPUT_GRID && vw_random_one_in(random, 3);
        link->is_rectilinear = i == link_count - 1 && vw_random_one_in(random, 6);
    }
}

/* A matrix near the identity, which moves `centre` by a few voxels at most. */
static void choose_matrix(int ndim, const double centre[3], double tilt, vw_random *random,
                          double *rows)
{
    for (int r = 0; r < ndim; r++, rows += ndim + 1) {
        rows[ndim] = vw_random_one_in(random, 2) ? vw_random_int(random, -3, 3)
                                                 : vw_random_real(random, -3, 3);
        for (int c = 0; c < ndim; c++) {
            const double change = vw_random_real(random, -tilt, tilt);
            rows[c] = (r == c) + change;
            rows[ndim] -= change * centre[c];
        }
    }
}

/* A field's grid covers a little more or less than the output. */
static vw_grid choose_grid(const vw_check_link *link, const vw_grid *output, vw_random *random)
{
    vw_grid grid = *output;
    double first[3] = {0}, centre[3], own_centre[3];
    if (link->grid == VW_ON_OUTPUT_GRID) {
        for (int a = 0; a < grid.ndim && vw_random_one_in(random, 3); a++) {
            first[a] = vw_random_int(random, -2, 1);
            grid.size[a] += vw_random_int(random, 0, 4);
        }
        vw_grid_point(output, first, grid.origin);
        return grid;
    }
    for (int a = 0; a < grid.ndim; a++) {
        const double coarseness = vw_random_real(random, 0.9, 6);
        grid.spacing[a] *= coarseness;
        grid.size[a] =
            (int64_t)((double)grid.size[a] / coarseness * vw_random_real(random, 0.8, 1.2)) +
            (link->interp >= VW_BSPLINE1 ? 4 : 1);
        for (int r = 0; link->grid == VW_ON_TILTED_GRID && r < grid.ndim; r++)
            grid.direction[r][a] += vw_random_real(random, -0.15, 0.15);
    }
    vw_grid_center(output, centre);
    vw_grid_center(&grid, own_centre);
    for (int a = 0; a < grid.ndim; a++)
        grid.origin[a] += centre[a] - own_centre[a] + vw_random_real(random, -0.3, 0.3);
    return grid;
}

/* The vectors are gentle waves, like a registration's, since a steep field magnifies rounding. */
static void make_vectors(const vw_guarded *field, const vw_grid *grid, bool non_finite,
                         vw_random *random)
{
    static const double oddities[] = {NAN, INFINITY};
    const int64_t count = vw_view_count(&field->view), *size = field->view.size;
    const double amplitude = vw_random_one_in(random, 3) ? 12 : 2;
    const double phase = vw_random_real(random, 0, 2 * M_PI);
    for (int64_t i = 0; i < count; i++) {
        const int64_t index[3] = {i % size[0], i / size[0] % size[1],
                                  i / size[0] / size[1] % size[2]};
        const int64_t component = i * size[VW_COMPONENT] / count;
        double angle = phase + (double)component;
        for (int a = 0; a < 3; a++)
            angle += (double)index[a] * fmin(grid->spacing[a], 1) * (a == component ? 0.3 : -0.2) /
                     amplitude;
        const double value = non_finite && vw_random_one_in(random, 400)
                                 ? oddities[vw_random_int(random, 0, VW_COUNT(oddities) - 1)]
                                 : amplitude * sin(angle);
        vw_guarded_set(field, i, vw_encode(value, field->view.type, 0, 0));
    }
}

/* Appends a rectilinear grid with runs of thin and of thick slices along some of its axes. */
static vw_status append_nodes(vw_transform *transform, const vw_grid *grid, vw_random *random,
                              vw_error *err)
{
    double *all = malloc((size_t)(grid->size[0] + grid->size[1] + grid->size[2]) * sizeof *all);
    if (!all)
        return vw_fail(err, VW_ENOMEM, "out of memory for a transform");
    const double *nodes[3] = {0};
    double *next = all;
    for (int a = 0; a < grid->ndim; next += grid->size[a++]) {
        double gap = 1;
        for (int64_t i = 0; i < grid->size[a]; i++) {
            gap = vw_random_one_in(random, 4) ? vw_random_real(random, 0.5, 1.5) : gap;
            next[i] = i ? next[i - 1] + gap * grid->spacing[a] : 0;
        }
        nodes[a] = vw_random_one_in(random, 3) ? NULL : next;
    }
    const vw_status status = vw_transform_append_rectilinear(transform, grid, nodes, err);
    free(all);
    return status;
}

/* A gentle spline through points that are spread over a grid and a little beyond. */
static vw_status append_landmarks(vw_transform *transform, const vw_grid *grid, vw_random *random,
                                  vw_error *err)
{
    enum { MOST = 27 };
    const int ndim = grid->ndim, count = ndim == 1 ? 3 : ndim == 2 ? 9 : MOST;
    double sources[3 * MOST], targets[3 * MOST], centre[3], extent = 4;
    vw_grid_center(grid, centre);
    for (int a = 0; a < ndim; a++)
        extent = fmax(extent, (double)grid->size[a] * grid->spacing[a]);
    for (int i = 0; i < count; i++) {
        for (int a = 0, rest = i; a < ndim; a++, rest /= 3) {
            sources[i * ndim + a] =
                centre[a] + extent * (rest % 3 - 1 + vw_random_real(random, -0.2, 0.2)) / 2;
            targets[i * ndim + a] =
                sources[i * ndim + a] + extent * vw_random_real(random, -0.02, 0.02);
        }
    }
    /* With fewer axes, the elastic kernels' equations can be nearly singular. */
    const vw_spline_kernel kernel = vw_random_int(
        random, VW_THIN_PLATE, ndim == 3 ? VW_ELASTIC_BODY_RECIPROCAL : VW_VOLUME_SPLINE);
    const vw_landmark_options options = {sizeof options, kernel, .alpha = 6};
    return vw_transform_append_landmarks(transform, sources, targets, count, &options, err);
}

static vw_status append_field(vw_transform *transform, vw_check_chain *chain, int index,
                              const vw_grid *output, bool scrambled, vw_random *random,
                              vw_error *err)
{
    const vw_check_link *link = &chain->links[index];
    vw_guarded *vectors = &chain->fields[index];
    vw_image field = {.info = {.grid = choose_grid(link, output, random),
                               .type = link->type,
                               .components = output->ndim,
                               .frames = 1}};
    if (link->is_rectilinear)
        return append_nodes(transform, &field.info.grid, random, err);
    if (link->has_landmarks)
        return append_landmarks(transform, &field.info.grid, random, err);
    VW_TRY(vw_guarded_alloc(&field.info, scrambled, random, vectors, err));
    /* Whether the search for an inverse meets a NaN on its way depends on rounding. */
    make_vectors(vectors, &field.info.grid, chain->non_finite && !link->inverted, random);
    field.buffer = vw_buffer_of_view(&vectors->view);
    double centre[3], rows[12];
    vw_grid_center(output, centre);
    choose_matrix(output->ndim, centre, link->inverted ? 0.03 : 0.15, random, rows);
    const vw_field_options options = {sizeof options, link->interp,
                                      .bulk = link->has_bulk ? rows : NULL,
                                      .outside = link->outside, .stacked = link->stacked};
    return vw_transform_append_field(transform, &field, &options, err);
}

static vw_status append_link(vw_check_chain *chain, int index, const vw_grid *output,
                             bool scrambled, vw_random *random, vw_error *err)
{
    const vw_check_link *link = &chain->links[index];
    double centre[3], rows[12];
    vw_grid_center(output, centre);
    choose_matrix(output->ndim, centre, 0.15, random, rows);
    if (link->follows_matrix)
        VW_TRY(vw_transform_append_matrix(chain->transform, rows, err));
    vw_transform *own;
    VW_TRY(vw_transform_create(output->ndim, &own, err));
    vw_status status = append_field(own, chain, index, output, scrambled, random, err);
    if (status == VW_OK)
        status = link->inverted ? vw_transform_append_inverse(chain->transform, own, err)
                 : link->added  ? vw_transform_add(chain->transform, own, -0.4, err)
                                : vw_transform_append(chain->transform, own, err);
    vw_transform_free(own);
    return status;
}

vw_status vw_check_chain_make(vw_check_chain *chain, const vw_grid *output, int64_t frames,
                              bool scrambled, vw_random *random, vw_resample_options *options,
                              vw_error *err)
{
    VW_TRY(vw_transform_create(output->ndim, &chain->transform, err));
    for (int i = 0; i < chain->link_count; i++)
        VW_TRY(append_link(chain, i, output, scrambled, random, err));
    options->transform = chain->transform;
    if (!chain->moves_frames)
        return VW_OK;
    double centre[3];
    vw_grid_center(output, centre);
    for (int64_t f = 0; f < frames; f++)
        choose_matrix(output->ndim, centre,
                      options->antialias || vw_random_one_in(random, 3) ? 0 : 0.1, random,
                      chain->frame_matrices + f * output->ndim * (output->ndim + 1));
    options->frame_matrices = chain->frame_matrices;
    options->frame_matrix_count = frames;
    return VW_OK;
}

void vw_check_chain_release(vw_check_chain *chain)
{
    vw_transform_free(chain->transform);
    for (int i = 0; i < chain->link_count; i++)
        free(chain->fields[i].view.base);
}
