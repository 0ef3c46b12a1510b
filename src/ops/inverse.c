/* The inverse of a chain. Each field is only checked and marked here; math/inverse.h solves. */
#include "core/error.h"
#include "core/grid.h"
#include "core/view.h"
#include "ops/ops.h"
#include "plan/aux_inputs.h"
#include "plan/fields.h"
#include "run/displacement_bounds.h"

#include <voxwarp/threads.h>

#include <float.h>
#include <stdio.h>

/* The least and the greatest determinant on a lattice, and where the least is. */
typedef struct extremes {
    float least, greatest;
    double index[3];
} extremes;

static vw_status note_extremes(void *context, const vw_part *part, vw_error *err)
{
    (void)err;
    extremes *found = context;
    const int64_t *start = part->box.start, *size = part->box.size;
    const float *row = (const float *)((const char *)part->buffer.data + part->buffer.offset);
    for (int64_t line = 0; line < size[VW_Y] * size[VW_Z]; line++, row += size[VW_X]) {
        const int64_t y = start[VW_Y] + line % size[VW_Y], z = start[VW_Z] + line / size[VW_Y];
        int exceeds = 0;
        for (int64_t x = 0; x < size[VW_X]; x++)
            exceeds |= (row[x] < found->least) | (row[x] > found->greatest);
        for (int64_t x = 0; exceeds && x < size[VW_X]; x++) {
            if (!(fabsf(row[x]) < VW_LEAST_GAP_MARK))
                continue;
            found->greatest = fmaxf(found->greatest, row[x]);
            if (row[x] < found->least)
                *found = (extremes){
                    row[x], found->greatest, {(double)(start[VW_X] + x), (double)y, (double)z}};
        }
    }
    return VW_OK;
}

/* Where to look for folds: in the middle of each cell of a displacement field, a few times in each
 * of a B-spline, and around a spline kernel's landmarks. */
static vw_grid lattice_of(const vw_shared_field *field)
{
    enum { AMPLE_POINTS = 1 << 21, MOST_IN_CELL = 4, ACROSS_LANDMARKS = 48 };
    const vw_grid *own = vw_field_grid(field);
    const bool has_landmarks = field->content == VW_HOLDS_LANDMARKS,
               is_spline = field->interp >= VW_BSPLINE1;
    const int axes = own->ndim - field->stacked;
    const double nodes =
        (double)own->size[VW_X] * (double)own->size[VW_Y] * (double)own->size[VW_Z];
    const double density = has_landmarks ? ACROSS_LANDMARKS
                           : is_spline
                               ? fmin(ceil(pow(AMPLE_POINTS / nodes, 1.0 / axes)), MOST_IN_CELL)
                               : 1;
    vw_grid lattice = *own;
    double first[3] = {0};
    for (int a = 0; a < axes; a++) {
        const double last = (double)own->size[a] - 1;
        const double cells =
            has_landmarks ? 1 : fmax(last - (is_spline ? field->interp - VW_BSPLINE1 : 0), 1);
        lattice.size[a] = (int64_t)(cells * density);
        lattice.spacing[a] /= density;
        first[a] = (last - cells + 1 / density) / 2;
    }
    vw_grid_point(own, first, lattice.origin);
    return lattice;
}

static vw_status find_extremes(const vw_transform *alone, const vw_grid *lattice, extremes *found,
                               vw_error *err)
{
    *found = (extremes){.least = INFINITY, .greatest = -INFINITY};
    vw_plan plan;
    VW_TRY(vw_plan_field(&plan, alone, VW_JACOBIAN_DETERMINANT, lattice, VW_FLOAT32, err));
    const vw_sink sink = {sizeof sink, .write = note_extremes, .context = found};
    /* No cap is known yet, so a field that is in a file is read in small boxes. */
    const bool is_in_file = vw_aux_is_streamed(&plan, 0);
    const vw_run_options run = {sizeof run, "auto", .threads = is_in_file ? 1 : 0,
                                .max_memory = is_in_file ? 8 << 20 : 0};
    const vw_status status = vw_plan_stream(&plan, NULL, &sink, &run, err);
    vw_plan_release(&plan);
    return status;
}

/* A mirroring field has an inverse too, so it folds only where its determinant changes sign. */
static vw_status refuse_folds(const vw_link *link, const vw_transform *alone,
                              const vw_grid *lattice, vw_error *err)
{
    const int ndim = alone->ndim;
    extremes found;
    VW_TRY(find_extremes(alone, lattice, &found, err));
    if (found.least > 0 || found.greatest < 0)
        return VW_OK;
    double point[3];
    vw_grid_point(lattice, found.index, point);
    vw_affine undo_before;
    if (vw_affine_invert(&link->before, &undo_before))
        vw_affine_apply(&undo_before, point, point);
    char place[128] = "";
    for (int a = 0, used = 0; a < ndim; a++)
        used +=
            snprintf(place + used, sizeof place - (size_t)used, "%s%.6g", a ? ", " : "", point[a]);
    return vw_fail(err, VW_EINVAL,
                   "the warp folds at the point (%s) in LPS, where its Jacobian determinant is "
                   "%.3g, and so has no inverse; use the inverse warp that the registration wrote, "
                   "or register more smoothly",
                   place, found.least * vw_mat3_determinant(vw_mat3_of_affine(&link->bulk)));
}

static vw_status widen_on_gpu(const vw_image *field, vw_limits own[3], vw_error *err)
{
    const vw_part whole = vw_whole_part(field);
    const vw_view all = vw_view_of_part(&whole, &field->info);
    vw_image component = *field;
    component.info.components = 1;
    memcpy(component.buffer.stride, all.stride, sizeof all.stride);
    for (int c = 0; c < field->info.components; c++) {
        double range[2];
        VW_TRY(vw_find_range(&component, NULL, NULL, range, err));
        own[c] = vw_limits_joined(own[c], (vw_limits){range[0], range[1]});
        component.buffer.offset += all.stride[VW_COMPONENT];
    }
    return VW_OK;
}

static vw_status find_largest(const vw_shared_field *field, double largest[3], vw_error *err)
{
    const vw_memory memory = field->image.buffer.memory;
    vw_limits own[3] = {{0, 0}};
    int threads;
    VW_TRY(vw_get_num_threads(&threads, err));
    if (field->content == VW_HOLDS_LANDMARKS)
        own[0].greatest = own[1].greatest = own[2].greatest = FLT_MAX;
    else if (memory == VW_MEMORY_HOST || memory == VW_MEMORY_SOURCE)
        VW_TRY(vw_widen_by_field(&field->image, threads, own, err));
    else
        VW_TRY(widen_on_gpu(&field->image, own, err));
    for (int c = 0; c < 3; c++)
        largest[c] = fmax(-own[c].least, own[c].greatest);
    return VW_OK;
}

static vw_status invert_matrix(const vw_affine *map, vw_affine *inverse, vw_error *err)
{
    return vw_affine_invert(map, inverse)
               ? VW_OK
               : vw_fail(err, VW_EINVAL, "the transform is too close to singular to be inverted");
}

/* The inverse of the matrix that a warp resembles, from and to the indices of its field. */
static vw_status guess_inverse(const vw_transform *alone, const vw_grid *lattice, vw_affine *guess,
                               vw_error *err)
{
    const vw_affine world_from_lattice = vw_grid_world_from_index(lattice),
                    world_from_index = vw_grid_world_from_index(vw_field_grid(alone->links->field));
    vw_affine fitted = world_from_lattice, index_from_world;
    VW_TRY(vw_fit_matrix(alone, lattice, &fitted, err));
    VW_TRY(invert_matrix(&world_from_index, &index_from_world, err));
    VW_TRY(invert_matrix(&fitted, &fitted, err));
    *guess = vw_affine_compose(&fitted, &world_from_index);
    *guess = vw_affine_compose(&world_from_lattice, guess);
    *guess = vw_affine_compose(&index_from_world, guess);
    return VW_OK;
}

/* Finds what the search for an inverse must know of the whole field. */
static vw_status examine_field(const vw_link *link, int ndim, vw_link *inverted, vw_error *err)
{
    const vw_affine identity = vw_affine_identity(),
                    vectors = vw_affine_linear_part(&inverted->vectors, -1);
    const vw_transform alone = {
        ndim, 1, {{identity, identity, vectors, .field = link->field}}, identity};
    const vw_grid lattice = lattice_of(link->field);
    VW_TRY(refuse_folds(link, &alone, &lattice, err));
    /* A wild vector folds a displacement field at its neighbours, where `jacobian` shows it. */
    if (link->field->content == VW_HOLDS_VECTORS && link->field->interp < VW_BSPLINE1)
        VW_TRY(refuse_folds(link, &alone, vw_field_grid(link->field), err));
    VW_TRY(guess_inverse(&alone, &lattice, &inverted->guess, err));
    return find_largest(link->field, inverted->largest, err);
}

/* x = bulk(q) + vectors f(q) becomes q = y - inverse(bulk) vectors f(q), for y = inverse(bulk)(x).
 */
static vw_status append_inverted_link(vw_transform *inverse, const vw_link *link, vw_error *err)
{
    if (link->added || vw_field_is_rectilinear(link->field))
        return vw_fail(err, VW_EINVAL, "%s cannot be inverted; compose it into one field first",
                       link->added ? "a sum of warps" : "the step to unevenly spaced voxels");
    vw_link own = {.bulk = vw_affine_identity(), .field = link->field, .inverted = !link->inverted};
    vw_affine undo_before;
    VW_TRY(invert_matrix(&link->bulk, &own.before, err));
    VW_TRY(invert_matrix(&link->before, &undo_before, err));
    own.vectors = vw_affine_compose(&own.before, &link->vectors);
    own.vectors = vw_affine_linear_part(&own.vectors, -1);
    if (own.inverted)
        VW_TRY(examine_field(link, inverse->ndim, &own, err));
    vw_transform_push_link(inverse, &own);
    inverse->last = undo_before;
    return VW_OK;
}

vw_status vw_transform_append_inverse(vw_transform *transform, const vw_transform *other,
                                      vw_error *err)
{
    if (!transform || !other)
        return vw_fail(err, VW_EINVAL, "a transform is NULL");
    VW_TRY(vw_transform_check_room(transform, other->ndim, other->link_count, err));
    vw_transform *inverse;
    VW_TRY(vw_transform_create(other->ndim, &inverse, err));
    vw_status status = invert_matrix(&other->last, &inverse->last, err);
    for (int i = other->link_count - 1; i >= 0 && status == VW_OK; i--)
        status = append_inverted_link(inverse, &other->links[i], err);
    if (status == VW_OK)
        status = vw_transform_append(transform, inverse, err);
    vw_transform_free(inverse);
    return status;
}
