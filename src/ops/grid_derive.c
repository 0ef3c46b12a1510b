/* Deriving an output grid from the input's: reorienting, cropping, resizing, fitting and padding
 * it.
 *
 * Grids here are completed, so that an absent axis is one voxel of the identity. */
#include "core/error.h"
#include "core/grid.h"
#include "core/transform.h"
#include "ops/mask_bounds.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

/* Headers hold float32, so a direction this close to the world's axes is meant to lie on them. */
static const double DIRECTION_NOISE = 1e-6;
/* An overhang of this share of a voxel is not worth another voxel. */
static const double OVERHANG_NOISE = 1e-3;
/* A mask that vw_grids_match takes for the grid's own must not reach into a further voxel. */
static const double MASK_NOISE = 1e-2;
/* A spacing that was typed from its first six digits is still the grid's own. */
static const double SPACING_NOISE = 1e-5;

/* ---- Checking the options -------------------------------------------------------------------- */

static vw_status check_amount(const char *name, int axis, double amount, vw_error *err)
{
    if (!(amount >= 0) || isinf(amount))
        return vw_fail(err, VW_EINVAL, "the %s along %c is %g; it must be finite, and 0 or more",
                       name, 'x' + axis, amount);
    return VW_OK;
}

static vw_status check_options(const vw_grid_options *options, int ndim, vw_error *err)
{
    if (options->like) {
        VW_TRY(vw_grid_validate(options->like, err));
        if (options->like->ndim != ndim)
            return vw_fail(err, VW_EINVAL, "the grid to be like is %dD but the input is %dD",
                           options->like->ndim, ndim);
    }
    if (!!options->orient + !!options->reorder + !!options->direction > 1)
        return vw_fail(err, VW_EINVAL,
                       "orient, reorder and direction each set the axes; give only one");
    if (options->fit && options->origin)
        return vw_fail(err, VW_EINVAL, "fit and origin both place the grid; give only one");
    if (options->crop_to && (options->fit || options->origin))
        return vw_fail(err, VW_EINVAL, "`crop_to` and `%s` both place the grid; give only one",
                       options->fit ? "fit" : "origin");
    VW_TRY(vw_check_enum(options->align, VW_ALIGN_ORIGIN, "vw_align", err));
    for (int a = 0; a < ndim; a++) {
        VW_TRY(check_amount("spacing", a, options->spacing[a], err));
        VW_TRY(check_amount("size", a, (double)options->size[a], err));
        VW_TRY(check_amount("scale", a, options->scale[a], err));
        VW_TRY(check_amount("margin", a, options->margin[a], err));
        VW_TRY(check_amount("padding", a, (double)options->pad[a], err));
        if (options->margin[a] != 0 && !options->crop_to)
            return vw_fail(err, VW_EINVAL,
                           "`margin` needs `crop_to`; `pad` adds voxels around the whole grid");
        if (options->scale[a] != 0 && (options->size[a] != 0 || options->spacing[a] != 0))
            return vw_fail(err, VW_EINVAL,
                           "scale sets both size and spacing; give it without either");
    }
    return VW_OK;
}

/* ---- Covering -------------------------------------------------------------------------------- */

/* Turns a whole number of voxels into a size of at least 1. */
static vw_status size_of_count(double count, int axis, int64_t *size, vw_error *err)
{
    if (!(count <= 0x1p53))
        return vw_fail(err, VW_ENOMEM, "a grid of %.3g voxels along %c is too large to hold", count,
                       'x' + axis);
    *size = count < 1 ? 1 : (int64_t)count;
    return VW_OK;
}

/* Moves the first voxel to what is now the continuous index `index`. */
static void move_origin(vw_grid *grid, const double index[3])
{
    double origin[3];
    vw_grid_point(grid, index, origin);
    memcpy(grid->origin, origin, sizeof origin);
}

/* Centres `grid` on `content`, with the fewest voxels that reach its outer faces. */
static vw_status cover(vw_grid *grid, const vw_grid *content, const vw_affine *content_from_world,
                       vw_error *err)
{
    const vw_affine world_from_index = vw_grid_world_from_index(grid);
    vw_affine index_from_content = vw_affine_compose(content_from_world, &world_from_index);
    if (!vw_affine_invert(&index_from_content, &index_from_content))
        return vw_fail(err, VW_EINVAL, "the transform is singular, so no grid can fit the input");
    const vw_affine content_from_voxel = vw_grid_world_from_index(content);
    const vw_affine index_from_voxel = vw_affine_compose(&index_from_content, &content_from_voxel);

    double first[3];
    vw_grid_center(content, first);
    vw_affine_apply(&index_from_content, first, first);
    for (int a = 0; a < grid->ndim; a++) {
        double extent = 0;
        for (int c = 0; c < grid->ndim; c++)
            extent += fabs(index_from_voxel.matrix[a][c]) * (double)content->size[c];
        VW_TRY(size_of_count(ceil(extent - OVERHANG_NOISE), a, &grid->size[a], err));
        first[a] -= 0.5 * (double)(grid->size[a] - 1);
    }
    move_origin(grid, first);
    return VW_OK;
}

static vw_status fit(vw_grid *grid, const vw_grid *input, const vw_transform *transform,
                     vw_error *err)
{
    VW_TRY(vw_transform_check_ndim(transform, grid->ndim, err));
    if (transform && transform->link_count)
        return vw_fail(err, VW_EINVAL,
                       "fit needs a linear transform, and this one holds a warp; give the grid, "
                       "such as that of the registration's fixed image");
    const vw_affine input_from_output = transform ? transform->last : vw_affine_identity();
    /* The transform works in the input's unit, and the grid may have another. */
    vw_grid fitted = vw_grid_in_unit(grid, input->unit_mm);
    VW_TRY(cover(&fitted, input, &input_from_output, err));
    fitted = vw_grid_in_unit(&fitted, grid->unit_mm);
    memcpy(grid->size, fitted.size, sizeof grid->size);
    memcpy(grid->origin, fitted.origin, sizeof grid->origin);
    return VW_OK;
}

/* ---- Orienting ------------------------------------------------------------------------------- */

/* Where an axis points: along a world axis, or against it. */
typedef struct heading {
    int world_axis;
    double sign;
} heading;

static vw_status read_headings(const char *letters, int ndim, heading headings[3], vw_error *err)
{
    static const char sides[] = "LRPASI";
    for (int a = 0; a < 3; a++)
        headings[a] = (heading){a, 1};
    static const char *const advice[] = {"L or R", "one of L/R and one of P/A, such as LP or RA",
                                         "one each of L/R, P/A and S/I, such as LPS or RAS"};
    unsigned seen = 0;
    const bool right_length = strlen(letters) == (size_t)ndim;
    for (int a = 0; right_length && a < ndim; a++) {
        const char *side = strchr(sides, toupper((unsigned char)letters[a]));
        if (!side)
            break;
        headings[a] = (heading){(int)(side - sides) / 2, (side - sides) % 2 ? -1 : 1};
        seen |= 1U << headings[a].world_axis;
    }
    if (seen != (1U << ndim) - 1)
        return vw_fail(err, VW_EINVAL, "'%s' is no orientation of a %dD image; give %s", letters,
                       ndim, advice[ndim - 1]);
    return VW_OK;
}

static double axis_length(const vw_grid *grid, int axis)
{
    return hypot(hypot(grid->direction[0][axis], grid->direction[1][axis]),
                 grid->direction[2][axis]);
}

/* The cosine of the angle between one of the grid's axes and a heading. */
static double agreement(const vw_grid *grid, int axis, heading towards)
{
    return towards.sign * grid->direction[towards.world_axis][axis] / axis_length(grid, axis);
}

/* The order of the grid's axes that lies closest to the headings. */
static const int *closest_order(const vw_grid *grid, const heading headings[3])
{
    /* The first 1, 2 and 6 of these are the orders of 1, 2 and 3 axes. */
    static const int orders[][3] = {{0, 1, 2}, {1, 0, 2}, {0, 2, 1},
                                    {2, 0, 1}, {1, 2, 0}, {2, 1, 0}};
    const int count = grid->ndim == 3 ? VW_COUNT(orders) : grid->ndim;
    const int *closest = orders[0];
    double best = 0;
    for (int i = 0; i < count; i++) {
        double score = 0;
        for (int a = 0; a < 3; a++)
            score += fabs(agreement(grid, orders[i][a], headings[a]));
        if (score > best) {
            best = score;
            closest = orders[i];
        }
    }
    return closest;
}

/* The same voxels, with the axes swapped and flipped to follow the headings as well as they can. */
static vw_grid permuted(const vw_grid *grid, const heading headings[3])
{
    const int *order = closest_order(grid, headings);
    vw_grid result = *grid;
    double first[3] = {0};
    for (int a = 0; a < 3; a++) {
        const int from = order[a];
        const bool flip = agreement(grid, from, headings[a]) < 0;
        result.size[a] = grid->size[from];
        result.spacing[a] = grid->spacing[from];
        for (int r = 0; r < 3; r++) /* 0 - x, since -x would put negative zeros in headers */
            result.direction[r][a] = flip ? 0 - grid->direction[r][from] : grid->direction[r][from];
        first[from] = flip ? (double)(grid->size[from] - 1) : 0;
    }
    vw_grid_point(grid, first, result.origin);
    return result;
}

static vw_status reorder(vw_grid *grid, const char *letters, vw_error *err)
{
    heading headings[3];
    VW_TRY(read_headings(letters, grid->ndim, headings, err));
    *grid = permuted(grid, headings);
    return VW_OK;
}

static vw_status orient(vw_grid *grid, const char *letters, vw_error *err)
{
    heading headings[3];
    VW_TRY(read_headings(letters, grid->ndim, headings, err));
    const vw_grid closest = permuted(grid, headings);

    vw_grid upright = closest;
    double tilt = 0;
    for (int a = 0; a < 3; a++) {
        upright.spacing[a] *= axis_length(&closest, a);
        for (int r = 0; r < 3; r++) {
            upright.direction[r][a] = r == headings[a].world_axis ? headings[a].sign : 0;
            tilt = fmax(tilt, fabs(upright.direction[r][a] - closest.direction[r][a]));
        }
    }
    if (tilt <= DIRECTION_NOISE) {
        *grid = closest;
        return VW_OK;
    }
    *grid = upright;
    const vw_affine identity = vw_affine_identity();
    return cover(grid, &closest, &identity, err);
}

static vw_status set_direction(vw_grid *grid, const double *rows, vw_error *err)
{
    for (int r = 0; r < grid->ndim; r++)
        for (int c = 0; c < grid->ndim; c++)
            grid->direction[r][c] = rows[r * grid->ndim + c];
    return vw_grid_validate(grid, err);
}

/* ---- Cropping and padding -------------------------------------------------------------------- */

static bool is_identity(const vw_affine *map)
{
    bool is_same = true;
    for (int r = 0; r < 3; r++)
        for (int c = 0; c < 3; c++)
            is_same &= map->matrix[r][c] == (r == c) && map->offset[r] == 0;
    return is_same;
}

/* From the points of the grid that is being cropped to the mask's, both in the input's unit. */
static vw_status place_mask(const vw_grid *input, const vw_grid_options *options,
                            vw_affine *mask_from_output, vw_error *err)
{
    const vw_transform *transform = options->transform;
    const vw_grid *mask = &options->crop_to->info.grid;
    VW_TRY(vw_check_info(&options->crop_to->info, err));
    VW_TRY(vw_transform_check_ndim(transform, input->ndim, err));
    if (mask->ndim != input->ndim)
        return vw_fail(err, VW_EINVAL, "the mask of `crop_to` is %dD but the input is %dD",
                       mask->ndim, input->ndim);
    *mask_from_output = vw_affine_identity();
    if (!transform || (!transform->link_count && is_identity(&transform->last)))
        return VW_OK;
    if (options->like && vw_grids_match(mask, input) && !vw_grids_match(mask, options->like))
        return vw_fail(err, VW_EINVAL,
                       "the mask of `crop_to` has the input's grid, but must be in the space of "
                       "`like`; resample it with the same transforms first");
    if (options->like)
        return VW_OK;
    if (transform->link_count)
        return vw_fail(err, VW_EINVAL,
                       "the mask of `crop_to` cannot follow a warp; give `like`, and a mask in "
                       "that image's space");
    *mask_from_output = transform->last;
    return VW_OK;
}

static vw_status crop(vw_grid *grid, const vw_grid *input, const vw_grid_options *options,
                      vw_error *err)
{
    vw_affine mask_from_output, index_from_mask;
    VW_TRY(place_mask(input, options, &mask_from_output, err));
    const double unit_mm = input->unit_mm != 0 ? input->unit_mm : grid->unit_mm;
    const vw_grid ours = vw_grid_in_unit(grid, unit_mm);
    const vw_grid theirs = vw_grid_in_unit(&options->crop_to->info.grid, unit_mm);
    const vw_affine output_from_index = vw_grid_world_from_index(&ours);
    const vw_affine mask_from_voxel = vw_grid_world_from_index(&theirs);
    const vw_affine mask_from_index = vw_affine_compose(&mask_from_output, &output_from_index);
    if (!vw_affine_invert(&mask_from_index, &index_from_mask))
        return vw_fail(err, VW_EINVAL, "the transform is singular, so no mask can follow it");
    const vw_affine index_from_voxel = vw_affine_compose(&index_from_mask, &mask_from_voxel);

    vw_bounds centres;
    VW_TRY(vw_find_mask_bounds(options->crop_to, &index_from_voxel, options->run, &centres, err));
    if (centres.low[0] > centres.high[0])
        return vw_fail(err, VW_EFORMAT, "the mask of `crop_to` is empty: all of it is 0 or NaN");

    double first[3] = {0};
    for (int a = 0; a < grid->ndim; a++) {
        /* A voxel of the mask reaches to its corners, and one of the grid to its faces. */
        double reach = options->margin[a] / (grid->spacing[a] * axis_length(grid, a));
        for (int c = 0; c < grid->ndim; c++)
            reach += 0.5 * fabs(index_from_voxel.matrix[a][c]);
        reach -= fmin(MASK_NOISE, reach / 2);
        first[a] = fmax(floor(centres.low[a] - reach + 0.5), 0);
        const double last = fmin(floor(centres.high[a] + reach + 0.5), (double)grid->size[a] - 1);
        if (last < first[a])
            return vw_fail(err, VW_EFORMAT,
                           "the mask of `crop_to` lies outside the grid along %c; check its origin "
                           "and its unit",
                           'x' + a);
        grid->size[a] = (int64_t)(last - first[a]) + 1;
    }
    move_origin(grid, first);
    return VW_OK;
}

static vw_status pad_axis(vw_grid *grid, int axis, int64_t count, vw_error *err)
{
    if (count == 0)
        return VW_OK;
    double first[3] = {0};
    first[axis] = -(double)count;
    move_origin(grid, first);
    return size_of_count((double)grid->size[axis] + 2 * (double)count, axis, &grid->size[axis],
                         err);
}

/* ---- Resizing -------------------------------------------------------------------------------- */

static vw_status resize_axis(vw_grid *grid, int axis, const vw_grid_options *options, vw_error *err)
{
    const double old_size = (double)grid->size[axis], old_spacing = grid->spacing[axis];
    int64_t size = options->size[axis];
    double spacing = options->spacing[axis];
    if (options->scale[axis] != 0)
        VW_TRY(size_of_count(floor(old_size * options->scale[axis] + 0.5), axis, &size, err));
    if (spacing == 0 && (size == 0 || size == grid->size[axis]))
        return VW_OK;
    const bool keeps_lattice = fabs(spacing / old_spacing - 1) <= SPACING_NOISE;
    spacing = keeps_lattice ? old_spacing : spacing;

    /* Between the faces lie n spacings, and between the end centres one fewer. A single voxel has
     * no two ends, so it keeps its faces. */
    const bool between_centres = options->align == VW_ALIGN_CENTERS && old_size > 1 && size != 1;
    const double fewer = between_centres ? 1 : 0;
    const double length = (old_size - fewer) * old_spacing;
    const bool origin_stays =
        options->align == VW_ALIGN_ORIGIN || (between_centres && spacing == 0);
    if (size == 0)
        VW_TRY(size_of_count(floor(length / spacing + 0.5) + fewer, axis, &size, err));
    if (spacing == 0)
        spacing = length / ((double)size - fewer);

    if (!origin_stays) {
        double first[3] = {0};
        first[axis] = 0.5 * (old_size - 1 - (double)(size - 1) * (spacing / old_spacing));
        /* An odd voxel comes or goes at the far end, so that cropping undoes padding. */
        first[axis] = keeps_lattice ? trunc(first[axis]) : first[axis];
        move_origin(grid, first);
    }
    grid->size[axis] = size;
    grid->spacing[axis] = spacing;
    return VW_OK;
}

/* ---- All the steps, in order ----------------------------------------------------------------- */

vw_status vw_grid_derive(const vw_grid *input, const vw_grid_options *options, vw_grid *output,
                         vw_error *err)
{
    vw_grid_options changes;
    VW_TRY(vw_options_read(&changes, sizeof changes, options, "vw_grid_options", err));
    VW_TRY(vw_grid_validate(input, err));
    VW_TRY(check_options(&changes, input->ndim, err));
    if (!output)
        return vw_fail(err, VW_EINVAL, "the place for the output grid is NULL");

    vw_grid grid = vw_grid_completed(changes.like ? changes.like : input);
    if (grid.unit_mm == 0) /* its lengths will be read as the input's */
        grid.unit_mm = input->unit_mm;
    if (changes.orient)
        VW_TRY(orient(&grid, changes.orient, err));
    if (changes.reorder)
        VW_TRY(reorder(&grid, changes.reorder, err));
    if (changes.direction)
        VW_TRY(set_direction(&grid, changes.direction, err));
    if (changes.crop_to)
        VW_TRY(crop(&grid, input, &changes, err));
    for (int a = 0; a < grid.ndim; a++)
        VW_TRY(resize_axis(&grid, a, &changes, err));
    if (changes.fit)
        VW_TRY(fit(&grid, input, changes.transform, err));
    for (int a = 0; a < grid.ndim; a++)
        VW_TRY(pad_axis(&grid, a, changes.pad[a], err));
    for (int a = 0; changes.origin && a < grid.ndim; a++)
        grid.origin[a] = changes.origin[a];

    VW_TRY(vw_grid_validate(&grid, err));
    *output = grid;
    return VW_OK;
}
