/* How the pages of a TIFF make up an image, as the description of its first page says. Nothing here
 * needs libtiff. */
#ifndef VW_IO_FORMATS_TIFF_STACK_H
#define VW_IO_FORMATS_TIFF_STACK_H

#include "io/format.h"
#include "io/formats/tiff/calibration.h"

/* ---- Stacks ---------------------------------------------------------------------------------- */

enum { VW_MOST_PAGES = 1 << 20 };

/* What the tags of the first page say, and which image is wanted. */
typedef struct vw_pages {
    int64_t count;        /* up to VW_MOST_PAGES. With 0, the stack gets no table of pages */
    int64_t size[2];      /* in pixels; at least 1 */
    int64_t samples;      /* in a pixel; at least 1 */
    bool is_planar;       /* the samples are stored apart */
    double pixel[2];      /* a pixel's positive width and height, in the resolution's unit */
    double unit_mm;       /* the resolution's unit, or 0 if the tags name none */
    bool more_may_follow; /* the only page is uncompressed, and unlisted bytes come after it */
    const char *series;   /* as `tiff_series` in vw_read_options */
} vw_pages;

/* The axes along which planes follow each other, in ImageJ's order. */
enum { VW_CHANNELS, VW_SLICES, VW_TIMES, VW_STACK_AXES };

typedef struct vw_stack {
    const char *format_name;
    bool is_measured; /* microscopy software wrote it, so a palette is only for display */
    bool has_palette; /* the description will say that the palette belongs to the values */
    bool is_volume;   /* the image is 3D, even if it has one slice */
    int64_t size[VW_STACK_AXES];
    int64_t *page; /* owned; the page of each plane, channels fastest, or NULL if in order */
    double spacing[3], origin[3], unit_mm, time_step;

    /* Only reading uses the rest. In reading, a negative spacing means a reversed axis. */
    double time_origin;
    vw_calibration calibration;
    vw_metadata metadata;    /* the channels' names and colours, and uneven axes */
    int64_t page_size[2];    /* what the description expects, or 0 */
    int64_t described_pages; /* the pages that tifffile's description covers, or 0 */
    bool has_chosen;         /* the parser has applied `series` */
    const char *dialect;     /* what the file is, if only the Python package reads it */
    const char *unread;      /* as in vw_reading */
} vw_stack;

/* Arranges the pages by a description, or as slices if it is of no known kind. The stack has more
 * planes than pages only if `more_may_follow`. Release it after a failure too. */
vw_status vw_stack_of_description(const char *text, const vw_pages *pages,
                                  const vw_listener *listener, vw_stack *stack, vw_error *err);
void vw_stack_release(vw_stack *stack);

/* Gives an image, whose grid has its sizes, the stack's geometry and times. */
void vw_stack_place(const vw_stack *stack, vw_image_info *info);

/* The planes of a stack, or INT64_MAX if they overflow. */
int64_t vw_stack_planes(const int64_t size[VW_STACK_AXES]);

/* ImageJ's description of a stack whose pages are in its order. */
void vw_imagej_describe(const vw_stack *stack, vw_text *text);

/* Takes the names and colours of channels from ImageJ's own two tags: `length` bytes, which are
 * `count` parts of the given lengths. Whatever is damaged is left out, as ImageJ does. */
void vw_imagej_read_channels(const uint8_t *bytes, int64_t length, const uint32_t *lengths,
                             int64_t count, vw_stack *stack);

bool vw_is_imagej(const char *text);
bool vw_is_ome(const char *text);

/* Each parser changes a stack of slices to what its description says. */

vw_status vw_imagej_parse(const char *text, const vw_pages *pages, const vw_listener *listener,
                          vw_stack *stack, vw_error *err);
vw_status vw_ome_parse(const char *text, const vw_pages *pages, const vw_listener *listener,
                       vw_stack *stack, vw_error *err);
vw_status vw_tifffile_parse(const char *text, const vw_pages *pages, const vw_listener *listener,
                            vw_stack *stack, vw_error *err);

/* Makes the table of pages, with -1 for each plane. */
vw_status vw_stack_clear_pages(vw_stack *stack, vw_error *err);

/* Gives `count` planes the pages from `page` on. They start at `first`, and follow each other in
 * `order`, fastest axis first. Those beyond the stack's end are left out. */
void vw_stack_assign(vw_stack *stack, const int order[VW_STACK_AXES],
                     const int64_t first[VW_STACK_AXES], int64_t page, int64_t count);

/* Sets the unit of x, and gives the factor that turns lengths along each axis into it. */
void vw_stack_set_units(vw_stack *stack, const char *const names[3], const vw_listener *listener,
                        double factor[3]);

/* Sets the time step, which stays unknown if its unit is. */
void vw_stack_set_time_step(vw_stack *stack, double step, const char *unit,
                            const vw_listener *listener);

/* An empty name is left out. */
void vw_stack_name_channel(vw_stack *stack, int64_t channel, const char *name);
void vw_stack_colour_channel(vw_stack *stack, int64_t channel, uint32_t rgb);

/* ---- Writing OME's description --------------------------------------------------------------- */

/* OME's name for a type, or NULL if it lacks the type. */
const char *vw_ome_type_name(vw_type type);

/* Appends the Channel elements for pages of `samples` samples, and marks their header fields as
 * written. OME's description follows the schema of June 2016. */
void vw_ome_describe_channels(vw_writing *writing, int64_t samples, vw_text *xml);

/* Describes a stack whose pages are in ImageJ's order. `stored` has a type that OME knows. */
void vw_ome_describe(const vw_image_info *stored, const vw_stack *stack, const vw_text *channels,
                     vw_text *xml);

#endif
