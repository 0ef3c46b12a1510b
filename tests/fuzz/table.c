/* Points in every kind of file, and tables of an axis's nodes. */
#include "harness.h"

#include <voxwarp/elastix.h>

static void write_points(vw_points *points)
{
    static const char *const names[] = {"value", "dx", "dy"};
    static const char *const paths[] = {"out.csv", "out.txt", "out.npy", "out.fcsv", "out.json"};
    const vw_image *coordinates = vw_points_coordinates(points);
    require(vw_points_write("out.csv", points, coordinates, names, NULL) == VW_OK);
    for (size_t i = 0; i < sizeof paths / sizeof *paths; i++) {
        vw_error err;
        fuzz_succeeded(
            vw_points_write_moved(paths[i], points, coordinates->buffer.data, NULL, NULL, &err),
            paths[i], &err);
    }
    vw_points_free(points);
}

static void read_points(int ndim)
{
    vw_points *points;
    vw_error err;
    if (fuzz_succeeded(vw_points_read("in", ndim, NULL, &points, &err), "in", &err))
        write_points(points);
    if (fuzz_succeeded(vw_points_read_elastix("in", ndim, &points, &err), "in", &err))
        write_points(points);
}

static void move_mesh(void)
{
    vw_transform *identity;
    vw_error err;
    require(vw_transform_create(3, &identity, NULL) == VW_OK);
    if (fuzz_succeeded(vw_mesh_transform("in", "out.vtk", identity, NULL, &err), "in", &err))
        require(vw_mesh_transform("out.vtk", "again.vtk", identity, NULL, NULL) == VW_OK);
    vw_transform_free(identity);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_save("in", data, size);
    for (int ndim = 1; ndim <= 3; ndim++)
        read_points(ndim);
    move_mesh();
    vw_image nodes;
    vw_error err;
    if (fuzz_succeeded(vw_axis_read("in", VW_Y, NULL, &nodes, &err), "in", &err))
        vw_image_free(&nodes);
    return 0;
}
