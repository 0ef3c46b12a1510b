/* Turns an image about its z axis, with cubic interpolation:  rotate IN OUT DEGREES */
#include <voxwarp/io.h>

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    char *rest = NULL;
    const double angle = argc == 4 ? strtod(argv[3], &rest) : 0;
    if (!rest || *rest) {
        fprintf(stderr, "usage: rotate IN OUT DEGREES\n");
        return 2;
    }
    vw_image input = {0}, output = {0};
    vw_transform *turn = NULL;
    vw_error err = {0};
    if (vw_read(argv[1], NULL, &input, &err) || vw_image_alloc(&input.info, &output, &err))
        goto done;

    const vw_grid *grid = &input.info.grid;
    double centre[3], degrees[3] = {0};
    vw_grid_center(grid, centre);
    degrees[grid->ndim == 3 ? VW_Z : 0] = angle; /* 2D has only one angle */
    if (vw_transform_create(grid->ndim, &turn, &err) ||
        vw_transform_append_rotation(turn, degrees, centre, &err))
        goto done;

    const vw_resample_options options = {
        .struct_size = sizeof options, .transform = turn, .interp = {VW_CUBIC}};
    if (vw_resample(&input, &output, &options, NULL, &err) == VW_OK)
        vw_write(argv[2], &output, NULL, &err);

done:
    if (err.status != VW_OK)
        fprintf(stderr, "rotate: %s\n", err.message);
    vw_transform_free(turn);
    vw_image_free(&output);
    vw_image_free(&input);
    return err.status != VW_OK;
}
