/* FreeSurfer's intent and tags. They are kept as the extension in which FreeSurfer itself stores
 * them in NIfTI, so they pass between that format and MGH. All its numbers are big-endian. */
#ifndef VW_IO_METADATA_FREESURFER_H
#define VW_IO_METADATA_FREESURFER_H

#include "io/metadata/metadata.h"

enum { VW_FREESURFER_EXTENSION = 14 }; /* the code in NIfTI */

enum { VW_FREESURFER_LABELS = 1, VW_FREESURFER_WARP = 3, VW_FREESURFER_INVERSE_WARP = 4 };

enum {
    VW_TAG_COLOUR_TABLE = 1,
    VW_TAG_COMMAND_LINE = 3,
    VW_TAG_DEGREES_OF_FREEDOM = 7,
    VW_TAG_RAS_TRANSFORM = 8,
    VW_TAG_WARP_GEOMETRY = 10,
    VW_TAG_WARP_FORMAT = 13,
    VW_TAG_SHEARED_WARP_GEOMETRY = 15,
    VW_TAG_OLD_TALAIRACH_FILE = 30,
    VW_TAG_TALAIRACH_FILE = 31,
    VW_TAG_PHASE_DIRECTION = 41,
    VW_TAG_FIELD_STRENGTH = 43,
    VW_TAG_SCAN_PARAMETERS = 45
};

/* The bytes of a warp's geometry before the name of its file: a flag, the size and 15 floats, and
 * then three shears, if the tag has them. */
static inline int vw_warp_geometry_bytes(int32_t tag)
{
    return 4 * (1 + 3 + 15 + (tag == VW_TAG_SHEARED_WARP_GEOMETRY ? 3 : 0));
}

typedef struct vw_tag {
    int32_t id;
    const char *bytes;
    int64_t length;
} vw_tag;

/* An extension's intent, and its tags that have not been taken yet. */
typedef struct vw_tags {
    int intent;
    const char *next;
    int64_t left;
} vw_tags;

/* `bytes` start with the extension's head. Both give no tags, and false, if they find none. */
bool vw_tags_of_extension(const vw_extension *head, const char *bytes, vw_tags *tags);
bool vw_find_tags(const vw_text *extensions, vw_tags *tags);

bool vw_tags_next(vw_tags *tags, vw_tag *tag);

/* Appends a tag to the `body` of an extension, and that as an extension, unless it says nothing. */
void vw_tag_append(vw_text *body, const vw_tag *tag);
void vw_tags_append_extension(vw_text *extensions, int intent, const vw_text *body);

/* Appends an extension of what still holds on another grid, where the content may have moved. */
void vw_tags_append_regridded(vw_text *extensions, vw_tags tags, bool has_moved);

/* Big-endian numbers. */
int32_t vw_big_int32(const char *bytes);
double vw_big_float(const char *bytes);
void vw_append_big(vw_text *text, uint64_t bits, int count);
void vw_append_big_float(vw_text *text, double number);

#endif
