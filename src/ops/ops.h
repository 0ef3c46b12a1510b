/* What the operations share: validating their images and options into a plan. */
#ifndef VW_OPS_OPS_H
#define VW_OPS_OPS_H

#include "plan/plan.h"

/* Starts a plan with all but its mapping, and reads the caller's options into `options`. A `type`
 * of 0 keeps the input's. */
vw_status vw_describe_job(vw_plan *plan, const vw_image_info *input, const vw_grid *grid,
                          vw_type type, const vw_resample_options *given,
                          vw_resample_options *options, vw_error *err);

/* Starts the plan that gives a link's vectors on a grid, as float64, with all but its mapping. Of
 * a table or an inverted field it only finds the positions. */
vw_status vw_describe_field_job(vw_plan *plan, const vw_link *link, const vw_grid *grid,
                                vw_error *err);

/* Fails if the plan's colours are too wide for a vote. */
vw_status vw_check_colour_vote(const vw_plan *plan, vw_error *err);

vw_precision vw_usual_precision(vw_type type);

/* Fails if the options ask for what only sampling at points offers. */
vw_status vw_refuse_point_options(const vw_resample_options *options, vw_error *err);

/* Fails unless both images are valid. */
vw_status vw_check_images(const vw_image *input, const vw_image *output, vw_error *err);

/* Fails unless an image has the size, components and frames of what a plan makes. */
vw_status vw_check_output(const vw_plan *plan, const vw_image *output, vw_error *err);

/* These plan each operation in the caller's memory. A resampling's needs vw_plan_release. */
vw_status vw_plan_resampling(vw_plan *plan, const vw_image_info *input, const vw_grid *grid,
                             vw_type type, const vw_resample_options *given, vw_error *err);

vw_status vw_plan_sampling(vw_plan *plan, const vw_image_info *input, const vw_image_info *points,
                           vw_type type, const vw_resample_options *given, vw_error *err);

/* Adds the axis table to a sampling plan on a rectilinear grid. vw_plan_release frees it. */
vw_status vw_plan_add_axes(vw_plan *plan, const vw_resample_options *given, vw_error *err);

vw_status vw_plan_coefficients(vw_plan *plan, const vw_image_info *input, vw_type type,
                               const vw_resample_options *given, vw_error *err);

vw_status vw_plan_filtering(vw_plan *plan, const vw_image_info *input, vw_type type,
                            const vw_filter_options *given, vw_error *err);

vw_status vw_plan_field(vw_plan *plan, const vw_transform *transform, vw_field_quantity quantity,
                        const vw_grid *grid, vw_type type, vw_error *err);

/* ANTs marks where a field has no vector with FLT_MAX. What comes of those is at least this. */
#define VW_LEAST_GAP_MARK 1e20

/* Replaces the columns of `world_from_index` with the transform's typical step between neighbouring
 * voxels of the grid, whose unit the fields are converted to. A column stays if the grid has one
 * voxel along it, or if no step is finite. The offset becomes the typical one too. */
vw_status vw_fit_matrix(const vw_transform *transform, const vw_grid *grid,
                        vw_affine *world_from_index, vw_error *err);

#endif
