#include "preview/panels.h"

#include "messages.h"

#include <math.h>

enum { LONGEST_SIDE_PIXELS = 512 };

typedef struct vector {
    double x, y, z;
} vector;

/* How a slice faces the viewer: two unit vectors at right angles, in LPS space. */
typedef struct view {
    vector right, down;
} view;

/* Axial, coronal and sagittal, as radiologists hang them. */
static const view standard_views[MAX_PANELS] = {
    {{1, 0, 0}, {0, 1, 0}},
    {{1, 0, 0}, {0, 0, -1}},
    {{0, 1, 0}, {0, 0, -1}},
};

static double dot(vector a, vector b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static vector cross(vector a, vector b)
{
    return (vector){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

static vector normalised(vector a)
{
    const double length = hypot(hypot(a.x, a.y), a.z);
    return (vector){a.x / length, a.y / length, a.z / length};
}

/* The unit vector nearest to `a` that is at right angles to the unit vector `normal`. */
static vector flattened(vector a, vector normal)
{
    return normalised(cross(normal, cross(a, normal)));
}

static vector axis_of(const vw_grid *grid, int axis)
{
    return (vector){grid->direction[0][axis], grid->direction[1][axis], grid->direction[2][axis]};
}

static void set_axis(vw_grid *grid, int axis, vector along)
{
    grid->direction[0][axis] = along.x;
    grid->direction[1][axis] = along.y;
    grid->direction[2][axis] = along.z;
}

vw_grid grid_as_volume(const vw_grid *grid)
{
    vw_grid volume = *grid;
    volume.ndim = 3;
    for (int a = grid->ndim; a < 3; a++) {
        volume.size[a] = 1;
        volume.spacing[a] = grid->spacing[VW_X];
        volume.origin[a] = 0;
        for (int other = 0; other < 3; other++)
            volume.direction[a][other] = volume.direction[other][a] = other == a;
    }
    return volume;
}

bool is_map(const vw_reader *reader)
{
    return vw_metadata_key(vw_reader_metadata(reader), "GTRasterTypeGeoKey") != NULL;
}

void turn_north_up(vw_grid *grid)
{
    grid->origin[VW_Y] = -grid->origin[VW_Y];
    for (int a = 0; a < grid->ndim; a++)
        grid->direction[VW_Y][a] = -grid->direction[VW_Y][a];
}

/* The standard view that a single slice most nearly faces, tilted into the slice's own plane. */
static view view_of_slice(const vw_grid *volume, int thin_axis)
{
    const vector normal = normalised(
        cross(axis_of(volume, (thin_axis + 1) % 3), axis_of(volume, (thin_axis + 2) % 3)));
    view nearest = standard_views[0];
    for (const view *other = standard_views; other < standard_views + MAX_PANELS; other++)
        if (fabs(dot(normal, cross(other->right, other->down))) >
            fabs(dot(normal, cross(nearest.right, nearest.down))))
            nearest = *other;
    const vector right = flattened(nearest.right, normal);
    return (view){right, flattened(flattened(nearest.down, normal), right)};
}

/* How far the volume reaches along a unit vector, from face to face. */
static double extent_along(const vw_grid *volume, vector along)
{
    double extent = 0;
    for (int a = 0; a < 3; a++)
        extent +=
            fabs(dot(along, axis_of(volume, a))) * volume->spacing[a] * (double)volume->size[a];
    return extent;
}

static int64_t pixels_along(const vw_grid *volume, vector along, double pixel)
{
    return (int64_t)fmax(1, round(extent_along(volume, along) / pixel));
}

static vw_grid panel_of(const vw_grid *volume, view facing, double pixel)
{
    const int64_t size[3] = {pixels_along(volume, facing.right, pixel),
                             pixels_along(volume, facing.down, pixel), 1};
    vw_grid panel = vw_grid_of_size(3, size);
    set_axis(&panel, VW_X, facing.right);
    set_axis(&panel, VW_Y, facing.down);
    set_axis(&panel, VW_Z, cross(facing.right, facing.down));
    for (int a = 0; a < 3; a++)
        panel.spacing[a] = pixel;

    /* Framed on the volume's centre, but at the depth of its middle voxel: halfway between two
     * thick slices there would be a double image. */
    double volume_centre[3], panel_centre[3], index[3], middle[3];
    vw_grid_center(volume, volume_centre);
    vw_grid_center(&panel, panel_centre);
    for (int a = 0; a < 3; a++)
        index[a] = floor(0.5 * (double)volume->size[a]);
    vw_grid_point(volume, index, middle);
    double depth = 0;
    for (int a = 0; a < 3; a++)
        depth += (middle[a] - volume_centre[a]) * panel.direction[a][VW_Z];
    for (int a = 0; a < 3; a++)
        panel.origin[a] = volume_centre[a] - panel_centre[a] + depth * panel.direction[a][VW_Z];
    return panel;
}

int plan_panels(const vw_grid *volume, vw_grid panels[MAX_PANELS])
{
    const view *views = standard_views;
    int count = MAX_PANELS;
    view single;
    for (int a = 0; a < 3; a++)
        if (volume->size[a] == 1) {
            single = view_of_slice(volume, a);
            views = &single;
            count = 1;
        }

    double longest = 0;
    for (int i = 0; i < count; i++)
        longest = fmax(longest, fmax(extent_along(volume, views[i].right),
                                     extent_along(volume, views[i].down)));
    for (int i = 0; i < count; i++)
        panels[i] = panel_of(volume, views[i], longest / LONGEST_SIDE_PIXELS);
    return count;
}

vw_status sample_on_grid(const vw_image *volume, const vw_grid *grid, vw_interp interp,
                         const vw_run_options *run, vw_image *samples, vw_error *err)
{
    const vw_image_info info = {
        .grid = *grid, .type = VW_FLOAT64, .components = volume->info.components};
    const vw_resample_options options = {
        .struct_size = sizeof options, .interp = {interp}, .fill = NAN, .values = VW_VALUES_PLAIN};
    TRY(vw_image_alloc(&info, samples, err));
    const vw_status status = vw_resample(volume, samples, &options, run, err);
    if (status != VW_OK)
        vw_image_free(samples);
    return status;
}
