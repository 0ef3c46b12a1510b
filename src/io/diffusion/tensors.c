#include "io/diffusion/tensors.h"
#include "io/diffusion/axes.h"
#include "io/storage.h"
#include "math/convert.h"

#include <voxwarp/diffusion.h>

enum { SYMMETRIC_MATRIX_INTENT = 1005 };

/* ---- Layouts --------------------------------------------------------------------------------- */

static const struct {
    const char *name;
    vw_tensor_layout layout;
} kinds[] = {
    {"2D-symmetric-matrix", {2, VW_UPPER_TRIANGLE, .is_masked = false}},
    {"3D-symmetric-matrix", {3, VW_UPPER_TRIANGLE, .is_masked = false}},
    {"2D-masked-symmetric-matrix", {2, VW_UPPER_TRIANGLE, .is_masked = true}},
    {"3D-masked-symmetric-matrix", {3, VW_UPPER_TRIANGLE, .is_masked = true}},
    {"2D-matrix", {2, VW_FULL_MATRIX, .is_masked = false}},
    {"3D-matrix", {3, VW_FULL_MATRIX, .is_masked = false}},
    {"2D-masked-matrix", {2, VW_FULL_MATRIX, .is_masked = true}},
    {"3D-masked-matrix", {3, VW_FULL_MATRIX, .is_masked = true}},
};

static const char *symmetric_kind(int ndim)
{
    return kinds[ndim - 2].name;
}

int vw_tensor_components(const vw_tensor_layout *layout)
{
    const int n = layout->ndim;
    return layout->is_masked + (layout->order == VW_FULL_MATRIX ? n * n : n * (n + 1) / 2);
}

int vw_tensor_component_of(const vw_tensor_layout *layout, int row, int column)
{
    const int n = layout->ndim, low = row < column ? row : column, high = row + column - low;
    int place = 0;
    switch (layout->order) {
    case VW_UPPER_TRIANGLE: place = low * n - low * (low + 1) / 2 + high; break;
    case VW_LOWER_TRIANGLE: place = high * (high + 1) / 2 + low; break;
    case VW_DIAGONAL_FIRST: place = low == high ? low : n + low + high - 1; break;
    case VW_FULL_MATRIX: place = row * n + column; break;
    }
    return layout->is_masked + place;
}

/* A kind outranks the intent code, which ITK leaves among a NRRD's keys. */
bool vw_tensors_stated(const vw_text *fields, int64_t components, vw_tensor_layout *layout)
{
    const char *kind = vw_pairs_find(fields, "nrrd_kind");
    for (int i = 0; kind && i < VW_COUNT(kinds); i++) {
        *layout = kinds[i].layout;
        if (vw_name_is(kind, kinds[i].name))
            return components == vw_tensor_components(layout);
    }
    const char *intent = vw_pairs_find(fields, "intent_code");
    double code;
    *layout =
        (vw_tensor_layout){components == 3 ? 2 : 3, VW_LOWER_TRIANGLE, .is_along_image = true};
    return intent && vw_parse_numbers(intent, 1, &code) && code == SYMMETRIC_MATRIX_INTENT &&
           components == vw_tensor_components(layout);
}

bool vw_metadata_tensors(const vw_metadata *header, int component[9])
{
    vw_tensor_layout layout;
    if (!header || !vw_tensors_stated(&header->header_fields, header->components, &layout))
        return false;
    for (int i = 0; component && i < layout.ndim * layout.ndim; i++)
        component[i] = vw_tensor_component_of(&layout, i / layout.ndim, i % layout.ndim);
    return true;
}

static bool marks_tensors(const char *name)
{
    return vw_name_is(name, "intent_code|intent_p1|nrrd_kind|" VW_FRAME_KEY);
}

void vw_tensors_state(const vw_tensor_layout *layout, const vw_grid *grid, vw_text *fields)
{
    vw_pairs_remove(fields, marks_tensors);
    if (layout->order == VW_LOWER_TRIANGLE) {
        vw_pairs_add_number(fields, "intent_code", SYMMETRIC_MATRIX_INTENT);
        vw_pairs_add_number(fields, "intent_p1", layout->ndim);
    } else {
        const vw_affine axes = vw_image_axes(grid);
        vw_pairs_add(fields, "nrrd_kind", symmetric_kind(layout->ndim));
        vw_frame_add(fields, &axes, grid->ndim);
    }
}

void vw_tensors_complete(vw_metadata *metadata, const vw_image_info *info)
{
    vw_tensor_layout layout;
    if (!vw_tensors_stated(&metadata->header_fields, metadata->components, &layout))
        return;
    metadata->values = VW_VALUES_PLAIN;
    /* ITK writes NIfTI's tensors to other formats in its own order, and states no axes for them. */
    if (vw_is_itk_copy_of_nifti(metadata) && !vw_metadata_key(metadata, VW_FRAME_KEY) &&
        vw_metadata_code(metadata, "intent_code") == SYMMETRIC_MATRIX_INTENT &&
        layout.order != VW_FULL_MATRIX && !layout.is_masked) {
        layout.order = VW_UPPER_TRIANGLE;
        vw_tensors_state(&layout, &info->grid, &metadata->header_fields);
    }
}

/* ---- Writing --------------------------------------------------------------------------------- */

/* A stored tensor is C T C^T. Of a full matrix that takes the symmetric part. */
static void find_weights(const vw_tensor_layout *given, const vw_tensor_layout *stored,
                         const vw_affine *change, vw_tensor_conversion *conversion)
{
    const int n = stored->ndim;
    conversion->components = vw_tensor_components(stored);
    for (int entry = 0; entry < n * n; entry++) {
        const int row = entry / n, column = entry % n;
        double *weight = conversion->weight[vw_tensor_component_of(stored, row, column)];
        for (int term = 0; term < n * n; term++)
            weight[vw_tensor_component_of(given, term / n, term % n)] +=
                change->matrix[row][term / n] * change->matrix[column][term % n] /
                (row == column ? 1 : 2);
    }
}

static bool only_copies(const vw_tensor_conversion *conversion)
{
    for (int c = 0; c < conversion->components; c++)
        for (int term = 0; term < VW_MOST_TENSOR_COMPONENTS; term++)
            if (conversion->weight[c][term] != 0 && conversion->weight[c][term] != 1)
                return false;
    return true;
}

static void restate_for_nrrd(const vw_tensor_layout *given, vw_text *fields, const vw_grid *grid,
                             vw_tensor_conversion *conversion)
{
    const vw_affine same = vw_affine_identity();
    const vw_tensor_layout stored = {given->ndim, .order = VW_UPPER_TRIANGLE};
    find_weights(given, &stored, &same, conversion);
    vw_tensors_state(&stored, grid, fields);
}

/* Tensors whose axes cannot be told keep their header fields, and NIfTI warns that it lacks those.
 */
static void restate_for_nifti(const vw_tensor_layout *given, vw_text *fields, vw_image_info *info,
                              vw_tensor_conversion *conversion)
{
    const int ndim = given->ndim;
    vw_affine frame;
    if (ndim != info->grid.ndim ||
        !vw_axes_parse(vw_pairs_find(fields, VW_FRAME_KEY), ndim, &frame))
        return;
    const vw_affine axes = vw_image_axes(&info->grid);
    vw_affine change = vw_change_of_axes(&frame, NULL, &axes);
    vw_snap_to_permutation(&change);
    const vw_tensor_layout stored = {ndim, .order = VW_LOWER_TRIANGLE};
    find_weights(given, &stored, &change, conversion);
    if (given->order == VW_FULL_MATRIX)
        conversion->loss = given->is_masked ? "the mask, and any asymmetry" : "any asymmetry";
    else if (given->is_masked)
        conversion->loss = "the mask";
    info->components = conversion->components;
    if (!only_copies(conversion) && info->type != VW_FLOAT64)
        info->type = VW_FLOAT32;
    vw_tensors_state(&stored, &info->grid, fields);
}

void vw_tensors_restate(vw_tensor_storage storage, vw_text *fields, vw_image_info *info,
                        vw_tensor_conversion *conversion)
{
    vw_tensor_layout given;
    if (!vw_tensors_stated(fields, info->components, &given))
        return;
    if (storage == VW_TENSORS_AS_NRRD && given.is_along_image)
        restate_for_nrrd(&given, fields, &info->grid, conversion);
    if (storage == VW_TENSORS_AS_NIFTI && !given.is_along_image)
        restate_for_nifti(&given, fields, info, conversion);
}

static char *voxel_at(const vw_view *view, int64_t number)
{
    char *voxel = vw_view_data(view);
    for (int a = 0; a < VW_BOX_AXES; a++) {
        voxel += number % view->size[a] * view->stride[a];
        number /= view->size[a];
    }
    return voxel;
}

void vw_tensors_convert(const vw_tensor_conversion *conversion, const vw_view *given,
                        const vw_view *stored)
{
    const int64_t terms = given->size[VW_COMPONENT], voxels = vw_view_count(given) / terms;
    for (int64_t i = 0; i < voxels; i++) {
        const char *from = voxel_at(given, i);
        char *to = voxel_at(stored, i);
        double value[VW_MOST_TENSOR_COMPONENTS];
        for (int64_t term = 0; term < terms; term++, from += given->stride[VW_COMPONENT])
            value[term] = vw_decode(vw_value_bits(from, given->type), given->type);
        for (int c = 0; c < conversion->components; c++, to += stored->stride[VW_COMPONENT]) {
            double sum = 0;
            for (int64_t term = 0; term < terms; term++)
                if (conversion->weight[c][term] != 0) /* so that a NaN stays in its own entry */
                    sum += conversion->weight[c][term] * value[term];
            vw_values_convert(to, stored->type, (const char *)&sum, VW_FLOAT64, 1);
        }
    }
}
