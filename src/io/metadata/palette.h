/* The palette of an image of indices. It is a header field, so NRRD and MetaImage keep it too. */
#ifndef VW_IO_METADATA_PALETTE_H
#define VW_IO_METADATA_PALETTE_H

#include "io/format.h"

/* The field's value has a word of eight hexadecimal digits, rrggbbaa, for each entry. */
#define VW_PALETTE_KEY "palette_rgba"

/* The colours of a Zarr store's labels, in the same form. Only PNG and TIFF take them as a palette.
 */
#define VW_STORE_PALETTE_KEY "zarr_palette"

enum { VW_PALETTE_ENTRIES = 256 };

typedef struct vw_palette {
    int count;                           /* 0 if there is none */
    uint8_t rgba[VW_PALETTE_ENTRIES][4]; /* those past the count are opaque black */
} vw_palette;

/* Gives the palette `count` entries, all opaque black. */
void vw_palette_reset(vw_palette *palette, int count);

/* Parses the value of either field. The palette is empty if the value is NULL or malformed. */
bool vw_palette_parse(const char *value, vw_palette *palette);

/* Adds the palette's header field, unless it is empty. */
void vw_palette_add_field(const vw_palette *palette, vw_metadata *metadata);

bool vw_palette_is_grey(const vw_palette *palette);
bool vw_palette_is_opaque(const vw_palette *palette);

/* Whether the image has one component, of integers that can name every entry. */
bool vw_can_index(const vw_image_info *info, const vw_palette *palette);

/* If the two agree in all the entries that both have, makes `palette` the longer one. An absent
 * palette agrees with none. */
bool vw_palette_merge(vw_palette *palette, const vw_palette *other);

/* Fills one row after another of `colours`, uint8 RGB or RGBA, from as many packed indices. */
void vw_palette_apply(const vw_palette *palette, const char *indices, vw_type type,
                      const vw_view *colours);

/* For a format that holds a palette for uint8: gives the one to write, if any. */
void vw_writing_take_palette(vw_writing *writing, const char *format_name, vw_palette *palette);

#endif
