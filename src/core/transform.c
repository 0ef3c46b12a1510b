#include "core/transform.h"

#include "core/error.h"

#include <math.h>
#include <stdlib.h>

/* Linear members are folded as they arrive. */
struct vw_transform {
    int ndim;
    vw_affine input_from_output;
};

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
    **transform = (vw_transform){ndim, vw_affine_identity()};
    return VW_OK;
}

void vw_transform_free(vw_transform *transform)
{
    free(transform);
}

static vw_status append(vw_transform *transform, const vw_affine *member, const char *problem,
                        vw_error *err)
{
    vw_affine unused;
    if (!vw_affine_invert(member, &unused))
        return vw_fail(err, VW_EINVAL, "%s", problem);
    transform->input_from_output = vw_affine_compose(member, &transform->input_from_output);
    return VW_OK;
}

vw_status vw_transform_append_matrix(vw_transform *transform, const double *rows, vw_error *err)
{
    if (!transform || !rows)
        return vw_fail(err, VW_EINVAL, "the transform or the matrix is NULL");
    const int n = transform->ndim;
    vw_affine member = vw_affine_identity();
    for (int r = 0; r < n; r++) {
        for (int c = 0; c < n; c++)
            member.matrix[r][c] = rows[r * (n + 1) + c];
        member.offset[r] = rows[r * (n + 1) + n];
    }
    return append(transform, &member,
                  "the matrix is singular or not finite; its rows must be independent", err);
}

/* Right-handed. Whole quarter turns are taken out first, so that they are exact. */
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

vw_status vw_transform_fold(const vw_transform *transform, int ndim, vw_affine *input_from_output,
                            vw_error *err)
{
    if (transform && transform->ndim != ndim)
        return vw_fail(err, VW_EINVAL, "the transform is %dD but the image is %dD", transform->ndim,
                       ndim);
    *input_from_output = transform ? transform->input_from_output : vw_affine_identity();
    return VW_OK;
}
