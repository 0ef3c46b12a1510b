/* Writing a linear transform as ITK's AffineTransform about the origin. */
#include "io/format.h"
#include "io/fs/atomic_file.h"
#include "io/fs/path.h"
#include "io/transforms/itk/itk.h"

#include <stdlib.h>

static vw_status print_affine(const char *path, const vw_transform *transform, vw_text *bytes,
                              vw_error *err)
{
    const int ndim = vw_transform_ndim(transform);
    double rows[VW_MOST_ROW_VALUES], parameters[VW_MOST_ROW_VALUES], centre[3] = {0};
    if (!vw_transform_matrix(transform, rows))
        return vw_fail(err, VW_EINVAL,
                       "only a linear transform can be written so, and this one holds a warp; "
                       "write it as a displacement field");
    if (ndim == 1)
        return vw_fail(err, VW_EINVAL, "ITK's transform files have 2 or 3 dimensions, not 1");
    for (int r = 0; r < ndim; r++) {
        for (int c = 0; c < ndim; c++)
            parameters[r * ndim + c] = rows[r * (ndim + 1) + c];
        parameters[ndim * ndim + r] = rows[r * (ndim + 1) + ndim];
    }
    const vw_entry entry = {.class_name = "AffineTransform",
                            .ndim = ndim,
                            .parameters = {parameters, VW_FLOAT64, ndim * (ndim + 1)},
                            .fixed = {centre, VW_FLOAT64, ndim}};
    if (vw_path_ends_with(path, ".mat"))
        vw_matlab_print(&entry, bytes);
    else if (vw_path_ends_with(path, ".tfm") || vw_path_ends_with(path, ".txt"))
        vw_itk_text_print(&entry, bytes);
    else
        return vw_fail(err, VW_EINVAL,
                       "the extension names no format that voxwarp writes transforms in; use "
                       ".mat, .tfm or .txt");
    return bytes->out_of_memory ? vw_fail_memory(err) : VW_OK;
}

vw_status vw_transform_write(const char *path, const vw_transform *transform, vw_error *err)
{
    if (!path || !transform)
        return vw_fail(err, VW_EINVAL, "the path or the transform is NULL");
    vw_text bytes = {0};
    vw_staged_file *file = NULL;
    vw_status status = print_affine(path, transform, &bytes, err);
    if (status == VW_OK)
        status = vw_staged_open(path, &file, err);
    if (status == VW_OK)
        status = vw_staged_write(file, 0, bytes.bytes, (int64_t)bytes.length, err);
    if (status == VW_OK)
        status = vw_staged_publish(file, err);
    vw_staged_close(file);
    free(bytes.bytes);
    return vw_blame("", path, status, err);
}
