/* Prints the macros of one kernel variant, so that the linter can read the kernels. */
#include "gpu/compile/variant.h"
#include "math/normalize.h"
#include "plan/plan.h"

#include <string.h>

/* Takes the kernel's file name. */
int main(int argc, char **argv)
{
    const bool textured = argc > 1 && strstr(argv[1], "texture.cl");
    const bool in_pairs = argc > 1 && (strstr(argv[1], "field") || strstr(argv[1], "compose.cl"));
    const bool on_batches = argc > 1 && strstr(argv[1], "/batch/");
    const vw_batch_form form = {3, .type = {VW_INT16, VW_FLOAT32, VW_FLOAT32, VW_FLOAT32},
                                .taps = {2, 3, 4}, .shape = {VW_BSPLINE1, VW_BSPLINE2, VW_BSPLINE3},
                                .boundary = {VW_CLAMP, VW_WRAP, VW_CONSTANT}};
    const vw_variant variant = {
        .source_type = VW_INT16,
        .texture_axes = textured ? 3 : 0,
        .target_type = in_pairs ? VW_FLOAT_PAIR : VW_FLOAT32,
        .in_pairs = in_pairs,
        .taps = {on_batches ? 2 : 4, on_batches ? 3 : 4, 4},
        .threads = {16, 2, 5},
        .run = 8,
        .run_rows = 2,
        .run_axis = VW_Z,
        .row_order = 3,
        .run_order = 5,
        .shape = {VW_LANCZOS, VW_GAUSSIAN, VW_BSPLINE3},
        .points_type = VW_FLOAT32,
        .point_axes = 3,
        .displacements = true,
        .locates = in_pairs ? VW_IN_WORLD : VW_ON_AXES,
        .voxel_type = VW_INT16,
        .sum_type = VW_INT32,
        .parts = 2,
        .mode = VW_NORMALIZE_MISSING,
        .clips = true,
        .components = true,
        .has_border = true,
        .cells = 4096,
        .sums_matrix = true,
        .field_form = {3, .spline_order = 3, .inverted = true, .has_earlier = true},
        .reorient_form = {2, VW_BY_PRINCIPAL_DIRECTION, .component = {0, 1, 2, 1, 3, 4, 2, 4, 5}},
        .form = form};
    vw_variant_define(&variant, stdout);
    return 0;
}
