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
    bool half_open;
    void (*release)(void *context);
    void *release_context;
    atomic_int users;
} vw_shared_field;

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

/* Fails unless the transform, if there is one, suits an image of `ndim` axes. */
vw_status vw_transform_check_ndim(const vw_transform *transform, int ndim, vw_error *err);

#endif
