/* What a transform is: matrices, with fields between them. */
#ifndef VW_CORE_TRANSFORM_H
#define VW_CORE_TRANSFORM_H

#include "core/affine.h"

#include <stdatomic.h>
#include <voxwarp/voxwarp.h>

/* A displacement field or a B-spline's control points, shared by transforms and plans. */
typedef struct vw_shared_field {
    vw_image image; /* completed */
    vw_interp interp;
    bool half_open, stacked;
    vw_field_outside outside;
    /* If the field stands for a rectilinear grid, the grid of its nodes; else `ndim` is 0. `image`
     * is then the table of the nodes (see math/axis.h), where an evenly spaced axis has just
     * one. */
    vw_grid nodes_grid;
    void (*release)(void *context);
    void *release_context;
    atomic_int users;
} vw_shared_field;

static inline bool vw_field_is_rectilinear(const vw_shared_field *field)
{
    return field->nodes_grid.ndim != 0;
}

static inline const vw_grid *vw_field_grid(const vw_shared_field *field)
{
    return vw_field_is_rectilinear(field) ? &field->nodes_grid : &field->image.info.grid;
}

vw_shared_field *vw_field_share(vw_shared_field *field);
void vw_field_leave(vw_shared_field *field);

/* p -> bulk(q) + field(q), where q = before(p). */
typedef struct vw_link {
    vw_affine before, bulk;
    vw_shared_field *field;
} vw_link;

struct vw_transform {
    int ndim, link_count;
    vw_link links[VW_MAX_FIELDS];
    vw_affine last;
};

/* Appends a link with a copy of `field`, which is released only if this succeeds. */
vw_status vw_transform_append_link(vw_transform *transform, const vw_affine *before,
                                   const vw_affine *bulk, const vw_shared_field *field,
                                   vw_error *err);

/* Fails unless the transform, if there is one, suits an image of `ndim` axes. */
vw_status vw_transform_check_ndim(const vw_transform *transform, int ndim, vw_error *err);

#endif
