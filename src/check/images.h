/* vw_check's images: in awkward layouts, with guards around their values, and mirrored on a GPU. */
#ifndef VW_CHECK_IMAGES_H
#define VW_CHECK_IMAGES_H

#include "check/random.h"
#include "core/view.h"
#include "gpu/drivers/registry.h"

#include <voxwarp/batch.h>

typedef struct vw_guarded {
    vw_view view;
    int64_t bytes; /* from `view.base`, which is released with free */
} vw_guarded;

/* Every byte starts as a guard. With `scrambled`, the axes lie in any order and direction. */
vw_status vw_guarded_alloc(const vw_image_info *info, bool scrambled, vw_random *random,
                           vw_guarded *image, vw_error *err);

typedef enum vw_layout { VW_PLANAR, VW_INTERLEAVED, VW_SCRAMBLED } vw_layout;

/* The same for a tensor's type and size, which may be empty. Only a scrambled one needs `random`.
 */
vw_status vw_guarded_alloc_tensor(const vw_tensor *like, vw_layout layout, vw_random *random,
                                  vw_guarded *image, vw_error *err);

/* Value number `index` of the view, counted with x fastest and components slowest. */
uint64_t vw_guarded_get(const vw_guarded *image, int64_t index);
void vw_guarded_set(const vw_guarded *image, int64_t index, uint64_t bits);

/* The same as numbers. */
double vw_guarded_value(const vw_guarded *image, int64_t index);
void vw_guarded_set_value(const vw_guarded *image, int64_t index, double value);

/* Turns noise into a few labels, or a few dozen, in runs that are short or very long. */
void vw_guarded_make_labels(const vw_guarded *image, vw_random *random);

/* Whether nothing but the values was written. Overwrites those. */
bool vw_guarded_is_intact(const vw_guarded *image);

/* Whether nothing was written from that byte of the allocation on. */
bool vw_guarded_is_intact_from(const vw_guarded *image, int64_t first);

vw_buffer vw_buffer_of_view(const vw_view *view);
vw_tensor vw_tensor_of_view(const vw_view *view);

typedef struct vw_mirror {
    vw_gpu *gpu; /* NULL: the image stays on the host */
    const vw_guarded *image;
    void *memory, *queue;
    bool borrows_queue; /* from a mirror that is released later */
} vw_mirror;

/* The upload is only queued, so a run that ignores the buffer's queue goes wrong. */
vw_status vw_mirror_upload(vw_mirror *mirror, vw_error *err);
vw_status vw_mirror_download(const vw_mirror *mirror, vw_error *err);
void vw_mirror_release(const vw_mirror *mirror);

/* The buffer for a view of the host image. */
vw_buffer vw_mirror_buffer(const vw_mirror *mirror, const vw_view *view);

#endif
