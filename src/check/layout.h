/* Host images for vw_check, in awkward layouts and with guards around their values. */
#ifndef VW_CHECK_LAYOUT_H
#define VW_CHECK_LAYOUT_H

#include "check/random.h"
#include "core/view.h"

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

#endif
