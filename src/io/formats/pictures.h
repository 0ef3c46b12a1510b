/* PNG and TIFF, whose voxels pass through their libraries, and folders of them. */
#ifndef VW_IO_FORMATS_PICTURES_H
#define VW_IO_FORMATS_PICTURES_H

#include "io/format.h"

/* In a build without the library, these say what to install. */
vw_status vw_png_read_header(vw_reading *reading, vw_error *err);
vw_status vw_png_make_header(vw_writing *writing, vw_error *err);
vw_status vw_tiff_read_header(vw_reading *reading, vw_error *err);
vw_status vw_tiff_make_header(vw_writing *writing, vw_error *err);

/* Whether a file that starts so is a TIFF, or the companion of some, that only Python reads. */
bool vw_is_tiff_dialect(const char *path, const char *head, int64_t count);

/* Have two pictures the same size, type and components? */
bool vw_same_pixels(const vw_image_info *a, const vw_image_info *b);

/* For messages: vw_pixels_text(info).text is "64 x 48 uint8 (3 components)". */
typedef struct vw_pixels_words {
    char text[100];
} vw_pixels_words;
vw_pixels_words vw_pixels_text(const vw_image_info *info);

/* Reads a part by calling `read` for each of its slices. */
vw_status vw_read_by_slices(const vw_part *part, vw_box_fn read, void *context, vw_error *err);

/* The first thing that went wrong inside a library, which cannot hand a status through. */
void vw_keep_first_error(vw_error *kept, vw_status status, const char *message);

/* Describes a library's complaint about a file that it reads, and keeps that. */
void vw_keep_complaint(vw_error *kept, const char *library, const char *complaint);

/* Fails with what was kept, and forgets it. */
vw_status vw_fail_as_kept(vw_error *kept, vw_error *err);

#endif
