/* Splines through landmarks: solving for their weights and their affine part. */
#include "math/landmarks.h"
#include "core/error.h"
#include "core/transform.h"

#include <inttypes.h>
#include <stdlib.h>

/* The landmarks span the middle voxel of a grid that is this long, so that their indices differ by
 * about 1 and positions far beyond them still fit. */
enum { GRID_LENGTH = 1025 };

/* The equations of Davis and others (1997), for the weights and then the affine part. An elastic
 * kernel couples the axes, and so has an unknown for each. Otherwise each axis is a right-hand
 * side. */
typedef struct equations {
    int ndim, coupled;
    int64_t count, unknowns, width;
    double *rows;
} equations;

static double *entry(const equations *system, int64_t row, int64_t column)
{
    return system->rows + row * system->width + column;
}

/* The right-hand side, or the solution, of one axis of a landmark or of an affine term. */
static double *side(const equations *system, int64_t term, int axis)
{
    return entry(system, term * system->coupled + axis % system->coupled,
                 system->unknowns + axis / system->coupled);
}

static vw_grid grid_around(int ndim, const double *points, int64_t count)
{
    vw_grid grid = vw_grid_of_size(ndim, (int64_t[]){GRID_LENGTH, GRID_LENGTH, GRID_LENGTH});
    double extent = 0;
    for (int a = 0; a < ndim; a++) {
        double least = INFINITY, greatest = -INFINITY;
        for (int64_t i = 0; i < count; i++) {
            least = fmin(least, points[i * ndim + a]);
            greatest = fmax(greatest, points[i * ndim + a]);
        }
        extent = fmax(extent, greatest - least);
        grid.origin[a] = (least + greatest) / 2;
    }
    for (int a = 0; a < ndim; a++) {
        grid.spacing[a] = extent;
        grid.origin[a] -= extent * (GRID_LENGTH - 1) / 2;
    }
    return grid;
}

/* A landmark's index, counted from the grid's middle. */
static vw_vec3 centred_index(const vw_grid *grid, const double *point)
{
    vw_vec3 index = {{0}};
    for (int a = 0; a < grid->ndim; a++)
        index.at[a] = (point[a] - grid->origin[a]) / grid->spacing[a] - (GRID_LENGTH - 1) / 2.0;
    return index;
}

/* The kernel is in the grid's voxels, which scales it, and so the stiffness, by a power of those.
 */
static void fill_equations(const equations *system, const vw_grid *grid, const double *sources,
                           const double *targets, const vw_landmark_options *options)
{
    static const int degrees[] = {[VW_THIN_PLATE] = 1,
                                  [VW_THIN_PLATE_R2LOGR] = 2,
                                  [VW_VOLUME_SPLINE] = 3,
                                  [VW_ELASTIC_BODY] = 3,
                                  [VW_ELASTIC_BODY_RECIPROCAL] = 1};
    const int ndim = system->ndim, coupled = system->coupled;
    const double stiffness = options->stiffness / pow(grid->spacing[0], degrees[options->kernel]);
    for (int64_t i = 0; i < system->count; i++) {
        const vw_vec3 own = centred_index(grid, sources + i * ndim);
        for (int c = 0; c < coupled; c++) {
            const int64_t column = i * coupled + c;
            for (int64_t j = 0; j < system->count; j++) {
                const vw_vec3 offset =
                    vw_vec3_plus(centred_index(grid, sources + j * ndim), -1, own);
                const vw_vec3 effect =
                    vw_plus_landmark(vw_constant_sample(0), (int)options->kernel, options->alpha,
                                     offset, vw_mat3_row(vw_mat3_diagonal(1), c))
                        .vector;
                for (int r = 0; r < coupled; r++)
                    *entry(system, j * coupled + r, column) = effect.at[r];
            }
            *entry(system, column, column) = stiffness;
            for (int term = 0; term <= ndim; term++) {
                const int64_t other = (system->count + term) * coupled + c;
                *entry(system, column, other) = *entry(system, other, column) =
                    term < ndim ? own.at[term] : 1;
            }
        }
        for (int a = 0; a < ndim; a++)
            *side(system, i, a) = targets[i * ndim + a] - sources[i * ndim + a];
    }
}

static void subtract_row(double *restrict row, const double *restrict pivot, double factor,
                         int64_t count)
{
    for (int64_t i = 0; factor != 0 && i < count; i++)
        row[i] -= factor * pivot[i];
}

/* Gaussian elimination with partial pivoting. Returns false if the equations are singular. */
static bool solve(const equations *system)
{
    const int64_t size = system->unknowns, width = system->width;
    for (int64_t k = 0; k < size; k++) {
        int64_t best = k;
        for (int64_t r = k + 1; r < size; r++)
            best = fabs(*entry(system, r, k)) > fabs(*entry(system, best, k)) ? r : best;
        const double pivot = *entry(system, best, k);
        if (!(fabs(pivot) > 1e-12))
            return false;
        for (int64_t c = k; c < width; c++) {
            const double scaled = *entry(system, best, c) / pivot;
            *entry(system, best, c) = *entry(system, k, c);
            *entry(system, k, c) = scaled;
        }
        for (int64_t r = k + 1; r < size; r++)
            subtract_row(entry(system, r, k), entry(system, k, k), *entry(system, r, k), width - k);
    }
    for (int64_t k = size - 1; k > 0; k--)
        for (int64_t r = 0; r < k; r++)
            subtract_row(entry(system, r, size), entry(system, k, size), *entry(system, r, k),
                         width - size);
    return true;
}

static vw_status append_solution(vw_transform *transform, const equations *system,
                                 const vw_grid *grid, const double *sources,
                                 const vw_landmark_options *options, vw_error *err)
{
    const int ndim = system->ndim;
    vw_shared_field field = {VW_HOLDS_LANDMARKS,    .table_grid = *grid,
                             .interp = VW_LINEAR,   .outside = VW_FIELD_NEAREST,
                             .landmarks = *options, .release = free};
    const vw_image_info info = {vw_grid_of_size(1, &system->count), VW_FLOAT64, 6, .frames = 1};
    double(*table)[6] = field.release_context = calloc((size_t)system->count, sizeof *table);
    if (!table)
        return vw_fail(err, VW_ENOMEM, "out of memory for a transform");
    field.image = (vw_image){info, vw_buffer_packed(table, &info)};
    double centre[3];
    vw_grid_center(grid, centre);
    const vw_affine identity = vw_affine_identity();
    vw_affine bulk = identity;
    for (int a = 0; a < ndim; a++) {
        for (int64_t i = 0; i < system->count; i++) {
            table[i][a] = (sources[i * ndim + a] - grid->origin[a]) / grid->spacing[a];
            table[i][3 + a] = *side(system, i, a);
        }
        bulk.offset[a] = *side(system, system->count + ndim, a);
        for (int c = 0; c < ndim; c++) {
            const double slope = *side(system, system->count + c, a) / grid->spacing[c];
            bulk.matrix[a][c] += slope;
            bulk.offset[a] -= slope * centre[c];
        }
    }
    const vw_status status = vw_transform_append_link(transform, &identity, &bulk, &field, err);
    if (status != VW_OK)
        free(table);
    return status;
}

vw_status vw_transform_append_landmarks(vw_transform *transform, const double *sources,
                                        const double *targets, int64_t count,
                                        const vw_landmark_options *options, vw_error *err)
{
    vw_landmark_options given;
    VW_TRY(vw_options_read(&given, sizeof given, options, "vw_landmark_options", err));
    VW_TRY(vw_check_enum(given.kernel, VW_ELASTIC_BODY_RECIPROCAL, "vw_spline_kernel", err));
    if (!transform || !sources || !targets)
        return vw_fail(err, VW_EINVAL, "the transform or its landmarks are NULL");
    const int ndim = transform->ndim, coupled = vw_kernel_is_elastic((int)given.kernel) ? ndim : 1;
    if (count <= ndim || count > VW_MAX_LANDMARKS)
        return vw_fail(err, VW_EINVAL, "a %dD spline takes %d to %d landmarks, not %" PRId64, ndim,
                       ndim + 1, VW_MAX_LANDMARKS, count);
    bool is_finite = isfinite(given.alpha) && isfinite(given.stiffness);
    for (int64_t i = 0; i < count * ndim; i++)
        is_finite &= isfinite(targets[i] - sources[i]) != 0;
    if (!is_finite)
        return vw_fail(err, VW_EINVAL, "a spline's landmarks and options must be finite");

    equations system = {ndim, coupled, count, .unknowns = (count + ndim + 1) * coupled};
    system.width = system.unknowns + ndim / coupled;
    system.rows = calloc((size_t)(system.unknowns * system.width), sizeof *system.rows);
    if (!system.rows)
        return vw_fail(err, VW_ENOMEM, "out of memory for a spline's equations");
    const vw_grid grid = grid_around(ndim, sources, count);
    fill_equations(&system, &grid, sources, targets, &given);
    const vw_status status =
        solve(&system) ? append_solution(transform, &system, &grid, sources, &given, err)
                       : vw_fail(err, VW_EINVAL,
                                 "the landmarks fix no spline: two are the same, or all lie %s",
                                 ndim == 3 ? "in a plane" : "on a line");
    free(system.rows);
    return status;
}
