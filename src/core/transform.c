#include "core/transform.h"

#include "core/error.h"
#include "core/grid.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

vw_status vw_transform_create(int ndim, vw_transform **transform, vw_error *err)
{
    if (!transform)
        return vw_fail(err, VW_EINVAL, "the place for the transform is NULL");
    *transform = NULL;
    if (ndim < 1 || ndim > 3)
        return vw_fail(err, VW_EINVAL, "a transform has 1 to 3 dimensions, not %d", ndim);
    *transform = malloc(sizeof **transform);
    if (!*transform)
        return vw_fail(err, VW_ENOMEM, "out of memory for a transform");
    (*transform)->ndim = ndim;
    (*transform)->link_count = 0;
    (*transform)->last = vw_affine_identity();
    return VW_OK;
}

vw_shared_field *vw_field_share(vw_shared_field *field)
{
    field->users++;
    return field;
}

void vw_field_leave(vw_shared_field *field)
{
    if (--field->users > 0)
        return;
    if (field->release)
        field->release(field->release_context);
    free(field);
}

void vw_transform_free(vw_transform *transform)
{
    for (int i = 0; transform && i < transform->link_count; i++)
        vw_field_leave(transform->links[i].field);
    free(transform);
}

static vw_status append(vw_transform *transform, const vw_affine *member, const char *problem,
                        vw_error *err)
{
    vw_affine unused;
    if (!vw_affine_invert(member, &unused))
        return vw_fail(err, VW_EINVAL, "%s", problem);
    transform->last = vw_affine_compose(member, &transform->last);
    return VW_OK;
}

vw_status vw_transform_append_matrix(vw_transform *transform, const double *rows, vw_error *err)
{
    if (!transform || !rows)
        return vw_fail(err, VW_EINVAL, "the transform or the matrix is NULL");
    const vw_affine member = vw_affine_of_rows(transform->ndim, rows);
    return append(transform, &member,
                  "the matrix is singular or not finite; its rows must be independent", err);
}

/* A right-handed rotation. Whole quarter turns are taken out first, so that they are exact. */
static vw_affine rotation_about(int axis, double degrees)
{
    int quarters = 0;
    const double radians = remquo(degrees, 90, &quarters) * (M_PI / 180);
    double sine = sin(radians), cosine = cos(radians);
    for (int i = 0; i < (quarters & 3); i++) {
        const double turned = -sine;
        sine = cosine;
        cosine = turned;
    }
    const int u = (axis + 1) % 3, v = (axis + 2) % 3;
    vw_affine rotation = vw_affine_identity();
    rotation.matrix[u][u] = rotation.matrix[v][v] = cosine;
    rotation.matrix[u][v] = -sine;
    rotation.matrix[v][u] = sine;
    return rotation;
}

vw_status vw_transform_append_rotation(vw_transform *transform, const double *degrees,
                                       const double *centre, vw_error *err)
{
    if (!transform || !degrees || !centre)
        return vw_fail(err, VW_EINVAL, "the transform, the angles or the centre is NULL");
    if (transform->ndim == 1)
        return vw_fail(err, VW_EINVAL, "an image with one axis cannot be rotated");
    /* An output point finds its source by undoing the turns, the last one first. */
    vw_affine member = rotation_about(VW_Z, -degrees[transform->ndim == 2 ? 0 : VW_Z]);
    for (int axis = VW_Y; transform->ndim == 3 && axis >= VW_X; axis--) {
        const vw_affine undo = rotation_about(axis, -degrees[axis]);
        member = vw_affine_compose(&undo, &member);
    }
    double fixed[3] = {0}, moved[3];
    for (int a = 0; a < transform->ndim; a++)
        fixed[a] = centre[a];
    vw_affine_apply(&member, fixed, moved);
    for (int a = 0; a < 3; a++)
        member.offset[a] = fixed[a] - moved[a];
    return append(transform, &member, "a rotation's angles and centre must be finite", err);
}

vw_status vw_transform_append_translation(vw_transform *transform, const double *shift,
                                          vw_error *err)
{
    if (!transform || !shift)
        return vw_fail(err, VW_EINVAL, "the transform or the shift is NULL");
    vw_affine member = vw_affine_identity();
    for (int a = 0; a < transform->ndim; a++)
        member.offset[a] = -shift[a];
    return append(transform, &member, "a translation must be finite", err);
}

vw_status vw_transform_check_room(const vw_transform *transform, int ndim, int fields,
                                  vw_error *err)
{
    if (ndim != transform->ndim)
        return vw_fail(err, VW_EINVAL, "a %dD transform cannot be applied in %dD", ndim,
                       transform->ndim);
    if (transform->link_count + fields > VW_MAX_FIELDS)
        return vw_fail(err, VW_EINVAL, "a chain holds at most %d fields and B-spline transforms",
                       VW_MAX_FIELDS);
    return VW_OK;
}

void vw_transform_push_link(vw_transform *transform, const vw_link *link)
{
    vw_link *own = &transform->links[transform->link_count++];
    *own = *link;
    own->before = vw_affine_compose(&link->before, &transform->last);
    vw_field_share(own->field);
    transform->last = vw_affine_identity();
}

/* `start` is what has become of the chain's first point by the time that the link's sum begins. */
static void push_added_link(vw_transform *transform, const vw_link *link, const vw_affine *start)
{
    vw_link *own = &transform->links[transform->link_count++];
    *own = *link;
    own->before = vw_affine_compose(&link->before, start);
    own->carried = vw_affine_compose(&link->carried, &transform->last);
    vw_field_share(own->field);
    transform->last = vw_affine_identity();
}

vw_status vw_transform_append_link(vw_transform *transform, const vw_affine *before,
                                   const vw_affine *bulk, const vw_shared_field *field,
                                   vw_error *err)
{
    VW_TRY(vw_transform_check_room(transform, vw_field_grid(field)->ndim, 1, err));
    const vw_link link = {*before, *bulk, vw_affine_identity(),
                          .field = malloc(sizeof *link.field)};
    if (!link.field)
        return vw_fail(err, VW_ENOMEM, "out of memory for a transform");
    *link.field = *field;
    vw_transform_push_link(transform, &link);
    return VW_OK;
}

vw_status vw_transform_append(vw_transform *transform, const vw_transform *other, vw_error *err)
{
    if (!transform || !other)
        return vw_fail(err, VW_EINVAL, "a transform is NULL");
    const int count = other->link_count; /* the two may be the same */
    const vw_affine start = transform->last, last = other->last;
    VW_TRY(vw_transform_check_room(transform, other->ndim, count, err));
    for (int i = 0; i < count; i++)
        if (other->links[i].added && transform->link_count)
            return vw_fail(err, VW_EINVAL,
                           "a sum of warps cannot come after another warp; compose it into one "
                           "field first");
    for (int i = 0; i < count; i++) {
        if (other->links[i].added)
            push_added_link(transform, &other->links[i], &start);
        else
            vw_transform_push_link(transform, &other->links[i]);
    }
    transform->last = vw_affine_compose(&last, &transform->last);
    return VW_OK;
}

/* Adds a link to a chain's result. A linear chain only changes the link's bulk, and so it stays
 * an ordinary link. `link->bulk` is still in terms of the chain's first point. */
static vw_status add_link(vw_transform *transform, vw_link link, vw_error *err)
{
    vw_affine undo_before, unused;
    if (!vw_affine_invert(&link.before, &undo_before) || !vw_affine_invert(&link.vectors, &unused))
        return vw_fail(err, VW_EINVAL, "a transform to add is too close to singular");
    const vw_affine identity = vw_affine_identity();
    link.added = transform->link_count > 0;
    link.carried = identity;
    if (!link.added) {
        link.bulk = vw_affine_plus(&link.bulk, 1, &transform->last);
        transform->last = identity;
    }
    link.bulk = vw_affine_compose(&link.bulk, &undo_before);
    if (link.added)
        push_added_link(transform, &link, &identity);
    else
        vw_transform_push_link(transform, &link);
    return VW_OK;
}

/* Only a link can reach back to the chain's first point, so a matrix gets a field of zeros. */
static vw_status add_matrix(vw_transform *transform, const vw_affine *term, vw_error *err)
{
    static const float zeros[3];
    if (!transform->link_count) {
        transform->last = vw_affine_plus(&transform->last, 1, term);
        return VW_OK;
    }
    const vw_affine identity = vw_affine_identity();
    const vw_link link = {identity, *term, identity, .field = malloc(sizeof *link.field)};
    if (!link.field)
        return vw_fail(err, VW_ENOMEM, "out of memory for a transform");
    const vw_image_info info = {vw_grid_of_size(transform->ndim, (int64_t[]){1, 1, 1}), VW_FLOAT32,
                                transform->ndim, .frames = 1};
    *link.field = (vw_shared_field){
        .image = {info, vw_buffer_packed((void *)zeros, &info)}, .interp = VW_NEAREST, .users = 1};
    const vw_status status = add_link(transform, link, err);
    vw_field_leave(link.field);
    return status;
}

vw_status vw_transform_add(vw_transform *transform, const vw_transform *other, double weight,
                           vw_error *err)
{
    if (!transform || !other || !isfinite(weight))
        return vw_fail(err, VW_EINVAL, "a transform to add is NULL, or its weight is not finite");
    VW_TRY(vw_transform_check_room(transform, other->ndim, 1, err));
    const vw_link *link = other->link_count ? other->links : NULL;
    if (other->link_count > 1 || (link && link->inverted))
        return vw_fail(err, VW_EINVAL,
                       "a transform that is added holds at most one warp, and no warp's inverse; "
                       "compose it into one field first");
    if (weight == 0)
        return VW_OK;
    const vw_affine identity = vw_affine_identity(), zero = {0};
    vw_affine term = link ? vw_affine_compose(&link->bulk, &link->before) : identity;
    term = vw_affine_compose(&other->last, &term);
    term = vw_affine_plus(&term, -1, &identity);
    term = vw_affine_plus(&zero, weight, &term);
    if (!link)
        return add_matrix(transform, &term, err);
    vw_affine vectors = vw_affine_compose(&other->last, &link->vectors);
    vectors = vw_affine_linear_part(&vectors, weight);
    return add_link(transform, (vw_link){link->before, term, vectors, .field = link->field}, err);
}

static vw_status check_field(const vw_image *field, vw_interp interp, bool stacked, vw_error *err)
{
    VW_TRY(vw_check_info(&field->info, err));
    const vw_image_info info = vw_info_completed(&field->info);
    if (info.components != info.grid.ndim || info.frames != 1)
        return vw_fail(err, VW_EINVAL,
                       "a %dD displacement field has %d components and one frame, not %" PRId64
                       " and %" PRId64,
                       info.grid.ndim, info.grid.ndim, info.components, info.frames);
    if (!field->buffer.data)
        return vw_fail(err, VW_EINVAL, "the field's buffer is NULL");
    if (interp == VW_LINEAR || interp == VW_NEAREST)
        return VW_OK;
    if (interp < VW_BSPLINE1 || interp > VW_BSPLINE3)
        return vw_fail(err, VW_EINVAL,
                       "a field is linear or nearest, or a B-spline of order 1 to 3");
    const int order = (int)(interp - VW_BSPLINE0);
    for (int a = 0; a < info.grid.ndim - stacked; a++)
        if (info.grid.size[a] <= order)
            return vw_fail(err, VW_EINVAL,
                           "a B-spline of order %d needs %d control points along %c, not %" PRId64,
                           order, order + 1, 'x' + a, info.grid.size[a]);
    return VW_OK;
}

vw_status vw_transform_append_field(vw_transform *transform, const vw_image *field,
                                    const vw_field_options *options, vw_error *err)
{
    vw_field_options given;
    VW_TRY(vw_options_read(&given, sizeof given, options, "vw_field_options", err));
    if (!transform || !field)
        return vw_fail(err, VW_EINVAL, "the transform or the field is NULL");
    const vw_interp interp = given.interp == VW_CUBIC ? VW_BSPLINE3
                             : given.interp           ? given.interp
                                                      : VW_LINEAR;
    VW_TRY(check_field(field, interp, given.stacked, err));
    if ((unsigned)given.outside > VW_FIELD_UNDEFINED)
        return vw_fail(err, VW_EINVAL, "%d is no vw_field_outside", (int)given.outside);
    VW_TRY(vw_transform_check_room(transform, field->info.grid.ndim, 0, err));
    const vw_affine identity = vw_affine_identity(),
                    bulk = given.bulk ? vw_affine_of_rows(transform->ndim, given.bulk) : identity;
    if (!vw_affine_is_finite(&bulk))
        return vw_fail(err, VW_EINVAL, "the bulk transform is not finite");
    const vw_shared_field shared = {.image = {vw_info_completed(&field->info), field->buffer},
                                    .interp = interp,
                                    .half_open = given.half_open,
                                    .stacked = given.stacked,
                                    .outside = given.outside,
                                    .release = given.release,
                                    .release_context = given.release_context};
    return vw_transform_append_link(transform, &identity, &bulk, &shared, err);
}

int vw_transform_ndim(const vw_transform *transform)
{
    return transform->ndim;
}

bool vw_transform_matrix(const vw_transform *transform, double *rows)
{
    const int ndim = transform->ndim;
    for (int r = 0; rows && !transform->link_count && r < ndim; r++, rows += ndim + 1) {
        for (int c = 0; c < ndim; c++)
            rows[c] = transform->last.matrix[r][c];
        rows[ndim] = transform->last.offset[r];
    }
    return !transform->link_count;
}

vw_status vw_transform_check_ndim(const vw_transform *transform, int ndim, vw_error *err)
{
    if (transform && transform->ndim != ndim)
        return vw_fail(err, VW_EINVAL, "the transform is %dD but the image is %dD", transform->ndim,
                       ndim);
    return VW_OK;
}
