/* Tables of points and of an axis's nodes. */
#include "harness.h"

static void read_points(int ndim)
{
    static const char *const names[] = {"value", "dx", "dy"};
    vw_points *points;
    vw_error err;
    if (!fuzz_succeeded(vw_points_read("in", ndim, NULL, &points, &err), "in", &err))
        return;
    require(vw_points_write("out.csv", points, vw_points_coordinates(points), names, NULL) ==
            VW_OK);
    vw_points_free(points);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_save("in", data, size);
    for (int ndim = 1; ndim <= 3; ndim++)
        read_points(ndim);
    vw_image nodes;
    vw_error err;
    if (fuzz_succeeded(vw_axis_read("in", VW_Y, NULL, &nodes, &err), "in", &err))
        vw_image_free(&nodes);
    return 0;
}
