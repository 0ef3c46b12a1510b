/* vw_check's images: in awkward layouts, with guards around their values, and mirrored on a GPU. */
#ifndef VW_CHECK_IMAGES_H
#define VW_CHECK_IMAGES_H

#include "check/random.h"
#include "core/view.h"
#include "gpu/drivers/registry.h"

typedef struct vw_guarded {
    vw_view view;
    int64_t bytes; /* from `view.base`, which is released with free */
} vw_guarded;

/* Every byte starts as a guard. With `scrambled`, the axes lie in any order and direction. */
vw_status vw_guarded_alloc(const vw_image_info *info, bool scrambled, vw_random *random,
                           vw_guarded *image, vw_error *err);

/* Value number `index` of the view, counted with x fastest and components slowest. */
uint64_t vw_guarded_get(const vw_guarded *image, int64_t index);
void vw_guarded_set(const vw_guarded *image, int64_t index, uint64_t bits);

/* Whether nothing but the values was written. Overwrites those. */
bool vw_guarded_is_intact(const vw_guarded *image);

vw_buffer vw_buffer_of_view(const vw_view *view);

typedef struct vw_mirror {
    vw_gpu *gpu; /* NULL: the image stays on the host */
    const vw_guarded *image;
    void *memory, *queue;
} vw_mirror;

/* The upload is only queued, so a run that ignores the buffer's queue goes wrong. */
vw_status vw_mirror_upload(vw_mirror *mirror, vw_error *err);
vw_status vw_mirror_download(const vw_mirror *mirror, vw_error *err);
void vw_mirror_release(const vw_mirror *mirror);

/* The buffer for a view of the host image. */
vw_buffer vw_mirror_buffer(const vw_mirror *mirror, const vw_view *view);

#endif
