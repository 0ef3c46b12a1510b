/* What a transform is: matrices, with fields between them. */
#ifndef VW_CORE_TRANSFORM_H
#define VW_CORE_TRANSFORM_H

#include "core/affine.h"

#include <stdatomic.h>
#include <voxwarp/fields.h>

typedef enum vw_field_content {
    VW_HOLDS_VECTORS,  /* displacements, or a B-spline's control points */
    VW_HOLDS_NODES,    /* the table of a rectilinear grid; see math/axis.h */
    VW_HOLDS_LANDMARKS /* a list of their indices and weights; see math/field.h */
} vw_field_content;

/* What displaces points, shared by transforms and plans. */
typedef struct vw_shared_field {
    vw_field_content content;
    vw_image image; /* completed */
    /* The grid whose indices a table refers to. In that of nodes, an evenly spaced axis has just
     * one. */
    vw_grid table_grid;
    vw_interp interp;
    bool half_open, stacked;
    vw_field_outside outside;
    vw_landmark_options landmarks;
    void (*release)(void *context);
    void *release_context;
    atomic_int users;
} vw_shared_field;

static inline bool vw_field_is_rectilinear(const vw_shared_field *field)
{
    return field->content == VW_HOLDS_NODES;
}

static inline const vw_grid *vw_field_grid(const vw_shared_field *field)
{
    return field->content == VW_HOLDS_VECTORS ? &field->image.info.grid : &field->table_grid;
}

vw_shared_field *vw_field_share(vw_shared_field *field);
void vw_field_leave(vw_shared_field *field);

/* p -> bulk(q) + vectors * field(q), where q = before(p). */
typedef struct vw_link {
    vw_affine before, bulk;
    vw_affine vectors; /* an invertible matrix */
    vw_shared_field *field;

    /* The link is the inverse of one with the opposite `vectors`: it takes the field's vector at
     * its own result, and not at q. Its `bulk` is the identity. */
    bool inverted;
    double largest[3]; /* then the greatest magnitude of each of the field's components */
    vw_affine guess;   /* and a map that resembles the inverse, between the field's indices */

    /* q is `before` of the point with which the chain started, and `carried(p)` is added. */
    bool added;
    vw_affine carried;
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

/* Appends a link that is not added, and shares its field. There must be room. */
void vw_transform_push_link(vw_transform *transform, const vw_link *link);

/* Fails unless the transform has `ndim` dimensions, and room for more fields. */
vw_status vw_transform_check_room(const vw_transform *transform, int ndim, int fields,
                                  vw_error *err);

/* Fails unless the transform, if there is one, suits an image of `ndim` axes. */
vw_status vw_transform_check_ndim(const vw_transform *transform, int ndim, vw_error *err);

#endif
