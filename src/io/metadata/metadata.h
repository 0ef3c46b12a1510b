/* What a header says beyond vw_image_info. */
#ifndef VW_IO_METADATA_H
#define VW_IO_METADATA_H

#include "io/fs/files.h"
#include "io/text/text.h"

#include <voxwarp/io.h>

/* The diffusion gradients that lay beside an image, in FSL's .bvec and .bval. */
typedef struct vw_bvec {
    vw_text directions; /* three doubles for each frame, in LPS */
    vw_text b_values;   /* one double for each frame, or none */
    vw_text fault;      /* if the files could not be read, why not */
    vw_file_stamp stamp, image_stamp;
} vw_bvec;

/* Starts zeroed. */
struct vw_metadata {
    int qform_code, sform_code; /* NIfTI's names for the world space; 0 if absent */
    bool is_anatomical;         /* the header says that the axes of that space are a body's */
    bool is_color;              /* the components are RGB or RGBA */
    vw_alpha alpha;
    vw_value_kind values;

    /* Pairs: the keys of NRRD and MetaImage, NIfTI's fields under the standard's names (which ITK
     * uses as keys too), and NRRD's own fields as "nrrd_content" and so on. */
    vw_text header_fields;
    vw_text extensions; /* NIfTI's extensions, each a vw_extension and its contents */

    vw_text nodes[3]; /* doubles, for each axis that is uneven */

    vw_bvec bvec;
    bool is_turned;         /* the gradients and the measurement frame hold after the transform */
    bool has_plain_tensors; /* the user wants the components left as they are */

    /* These identify the image that the metadata describe. */
    uint64_t grid_stamp;
    int64_t components;
    vw_file_stamp header_stamp, data_stamp; /* set if the data are detached */
};

/* The key that holds the no-data value. */
#define VW_NODATA_KEY "nodata_value"

/* The key that every NRRD with diffusion gradients has. */
#define VW_B_VALUE_KEY "DWMRI_b-value"

static inline bool vw_has_bvec(const vw_bvec *bvec)
{
    return bvec->directions.length || bvec->fault.length;
}

void vw_bvec_release(vw_bvec *bvec);

/* Whether ITK has filled this header of another format from NIfTI's. */
bool vw_is_itk_copy_of_nifti(const vw_metadata *metadata);

/* The head of a NIfTI extension, both in a file and in memory. */
typedef struct vw_extension {
    int32_t bytes; /* the length, including this head */
    int32_t code;
} vw_extension;

/* Copies the head of the extension at `offset`, or returns false if there is no whole one. */
bool vw_extension_at(const vw_text *extensions, size_t offset, vw_extension *extension);

/* A hash of the grid and the count of frames. */
uint64_t vw_grid_stamp(const vw_image_info *info);

/* Fails unless both are values of their enumerations. */
vw_status vw_check_stated(vw_value_kind values, vw_alpha alpha, vw_error *err);

/* Fits the alpha to the components: a scalar has none, and RGBA's is straight by default. */
void vw_metadata_fit_alpha(vw_metadata *metadata);

/* Adds what `from` states of an image on this grid. */
vw_status vw_metadata_adopt(vw_metadata *metadata, const vw_metadata *from, const vw_grid *grid,
                            vw_error *err);

/* Returns false if memory ran out while the metadata were built. */
bool vw_metadata_is_whole(const vw_metadata *metadata);

/* A header field as a whole number from 1 to 32767, as NIfTI's codes are; else 0. */
int vw_metadata_code(const vw_metadata *metadata, const char *name);

void vw_metadata_release(vw_metadata *metadata);

typedef struct vw_header_field {
    const char *name, *value;
    bool is_lost; /* is true until the format has written the field */
} vw_header_field;

/* The header fields of an output. Starts zeroed. */
typedef struct vw_header_fields {
    vw_header_field *items; /* each name once */
    size_t count;
    vw_text pairs;      /* holds the strings of `items` */
    vw_text extensions; /* a format that writes them sets the length to 0 */
} vw_header_fields;

/* The header field of this name, or NULL. */
vw_header_field *vw_find_field(const vw_header_fields *fields, const char *name);
/* The header field "channel3_name" for channel 3 and the property "name", or NULL. */
vw_header_field *vw_find_channel_field(const vw_header_fields *fields, int64_t channel,
                                       const char *property);

#endif
