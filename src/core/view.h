/* Views: typed, strided blocks of memory, and the boxes that cut them. */
#ifndef VW_CORE_VIEW_H
#define VW_CORE_VIEW_H

#include "core/pool.h"

enum { VW_BOX_AXES = 4, VW_VIEW_AXES = 5 };

/* Axes are VW_X ... VW_COMPONENT. `base` may be a GPU's handle, so only `offset` ever moves. */
typedef struct vw_view {
    void *base;
    int64_t offset;
    vw_type type;
    int64_t size[VW_VIEW_AXES];
    int64_t stride[VW_VIEW_AXES]; /* bytes */
} vw_view;

static inline int64_t vw_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t vw_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* For a >= 0 and b > 0. */
static inline int64_t vw_ceil_div(int64_t a, int64_t b)
{
    return (a + b - 1) / b;
}

static inline int64_t vw_round_up(int64_t a, int64_t multiple)
{
    return vw_ceil_div(a, multiple) * multiple;
}

/* The first value of a view of host memory. */
static inline char *vw_view_data(const vw_view *view)
{
    return (char *)view->base + view->offset;
}

/* Voxels times frames. */
int64_t vw_box_count(const vw_box *box);
bool vw_box_contains(const vw_box *outer, const vw_box *inner);

static inline int64_t vw_bytes_per_voxel(const vw_image_info *info)
{
    return vw_max(info->components, 1) * (int64_t)vw_type_size(info->type);
}

static inline int64_t vw_box_bytes(const vw_box *box, const vw_image_info *info)
{
    return vw_box_count(box) * vw_bytes_per_voxel(info);
}

/* Makes a box, which may be empty, the least that holds another too. */
void vw_box_extend(vw_box *box, const vw_box *other);

/* What two boxes share. Returns false if that is nothing. */
bool vw_box_intersect(const vw_box *a, const vw_box *b, vw_box *shared);

/* A part of the image that `info` describes. Strides that are all zero stand for packed ones. */
vw_view vw_view_of_part(const vw_part *part, const vw_image_info *info);

/* The same part, with all-zero strides replaced by packed ones. */
vw_part vw_part_with_strides(const vw_part *part, const vw_image_info *info);

/* Memory without gaps for a box of that image: components fastest, then x, y, z and frames. */
vw_view vw_view_packed(void *base, const vw_box *box, const vw_image_info *info);

/* Narrows one axis to [first, first + size). */
void vw_view_narrow(vw_view *view, int axis, int64_t first, int64_t size);

/* The piece `inner` of a view that holds the box `outer`. */
vw_view vw_view_crop(const vw_view *view, const vw_box *outer, const vw_box *inner);

/* Values in the view, and the bytes that they take when packed. */
int64_t vw_view_count(const vw_view *view);
int64_t vw_view_bytes(const vw_view *view);

/* The bytes that the view reaches, as [*low, *high) from `base`. */
void vw_view_span(const vw_view *view, int64_t *low, int64_t *high);

/* Copies between host views of one type and size. */
void vw_view_copy(const vw_view *to, const vw_view *from, int threads);

/* Faults in the pages of a large host view that is about to be overwritten. All threads at once do
 * that faster than a copy that meets them a few at a time. */
void vw_view_touch(const vw_view *view, int threads);

#endif
