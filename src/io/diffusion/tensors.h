/* What a header says of tensors, and storing them in each format's own order and axes. A reader
 * gives the components as the file has them, so only the writer ever changes them. */
#ifndef VW_IO_DIFFUSION_TENSORS_H
#define VW_IO_DIFFUSION_TENSORS_H

#include "core/view.h"
#include "io/metadata/metadata.h"

enum { VW_MOST_TENSOR_COMPONENTS = 10, VW_TRIANGLE_COMPONENTS = 6 };

typedef enum vw_tensor_order {
    VW_UPPER_TRIANGLE, /* xx xy xz yy yz zz, as in NRRD, ITK and FSL */
    VW_LOWER_TRIANGLE, /* xx xy yy xz yz zz, as in NIfTI */
    VW_DIAGONAL_FIRST, /* xx yy zz xy xz yz, as in MRtrix */
    VW_FULL_MATRIX
} vw_tensor_order;

typedef struct vw_tensor_layout {
    int ndim;
    vw_tensor_order order;
    bool is_masked;      /* the first component is a confidence, and the tensor follows */
    bool is_along_image; /* the axes are the image's, and not a measurement frame */
} vw_tensor_layout;

int vw_tensor_components(const vw_tensor_layout *layout);
int vw_tensor_component_of(const vw_tensor_layout *layout, int row, int column);

/* Whether the header fields say that an image of so many components holds tensors, and how. */
bool vw_tensors_stated(const vw_text *fields, int64_t components, vw_tensor_layout *layout);

/* Makes the header fields state tensors of that layout, which is a triangle along the grid's axes.
 */
void vw_tensors_state(const vw_tensor_layout *layout, const vw_grid *grid, vw_text *fields);

/* Completes the metadata of an image that has been read. */
void vw_tensors_complete(vw_metadata *metadata, const vw_image_info *info);

/* How a format stores tensors. */
typedef enum vw_tensor_storage {
    VW_TENSORS_AS_GIVEN = 0,
    VW_TENSORS_AS_NRRD, /* in NRRD's orders, along a measurement frame */
    VW_TENSORS_AS_NIFTI /* as the lower triangle, along the image's axes */
} vw_tensor_storage;

/* Each stored component as a weighted sum of those that the writer is given. */
typedef struct vw_tensor_conversion {
    int components; /* that are stored, or 0 if they are stored as they are given */
    double weight[VW_TRIANGLE_COMPONENTS][VW_MOST_TENSOR_COMPONENTS];
    const char *loss; /* what the stored components leave out, or NULL */
} vw_tensor_conversion;

/* If an output's header fields state tensors, makes those and `info` describe them as the format
 * stores them. `conversion` starts zeroed. */
void vw_tensors_restate(vw_tensor_storage storage, vw_text *fields, vw_image_info *info,
                        vw_tensor_conversion *conversion);

/* Both views are of one box. */
void vw_tensors_convert(const vw_tensor_conversion *conversion, const vw_view *given,
                        const vw_view *stored);

#endif
