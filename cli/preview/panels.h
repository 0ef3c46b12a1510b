/* Where the slices of a preview lie. */
#ifndef CLI_PREVIEW_PANELS_H
#define CLI_PREVIEW_PANELS_H

#include <voxwarp/io.h>

enum { MAX_PANELS = 3 };

/* The same voxels on a grid of three axes. */
vw_grid grid_as_volume(const vw_grid *grid);

bool is_map(const vw_reader *reader);

/* A map's y runs north, which belongs at the top. That of any other picture runs down. A second
 * call undoes the first. */
void turn_north_up(vw_grid *grid);

/* The slices through a volume's centre, as grids one voxel thick whose x runs right and whose y
 * runs down. All have the same square pixels. Returns how many there are. */
int plan_panels(const vw_grid *volume, vw_grid panels[MAX_PANELS]);

/* A new, packed float64 image of the volume's values on `grid`, with NaN outside. An `interp` of
 * 0 is the library's choice. Release it with vw_image_free. */
vw_status sample_on_grid(const vw_image *volume, const vw_grid *grid, vw_interp interp,
                         const vw_run_options *run, vw_image *samples, vw_error *err);

#endif
