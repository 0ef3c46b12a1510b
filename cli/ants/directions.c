#include "ants/directions.h"

#include "ants/tensors.h"
#include "messages.h"

#include <math.h>
#include <string.h>

static void copy_axes(const vw_grid *grid, double rows[9])
{
    for (int i = 0; i < grid->ndim * grid->ndim; i++)
        rows[i] = grid->direction[i / grid->ndim][i % grid->ndim];
}

static vw_status choose_tensors(const ants_input *input, ants_directions *directions, vw_error *err)
{
    static const int itk_component[9] = {0, 1, 2, 1, 3, 4, 2, 4, 5};
    if (!vw_metadata_tensors(vw_reader_metadata(input->reader), directions->stored_component))
        memcpy(directions->stored_component, itk_component, sizeof itk_component);
    directions->reorientation.rank = 2;
    directions->reorientation.rule = VW_BY_PRINCIPAL_DIRECTION;
    memcpy(directions->reorientation.component, tensor_component, sizeof tensor_component);
    directions->fill = fmax(directions->fill, 0);
    /* This is NIfTI's mark for that order along the image's axes, which any format takes. */
    return vw_metadata_from_text("components=6 :intent_code=1005 :intent_p1=3", &directions->header,
                                 err);
}

vw_status ants_directions_choose(const ants_input *input, const vw_grid *output,
                                 vw_resample_options *options, ants_directions *directions,
                                 vw_error *err)
{
    if (!ants_kind_turns(input->kind))
        return VW_OK;
    directions->reorientation =
        (vw_reorientation){sizeof(vw_reorientation), .rank = 1, .component = {VW_X, VW_Y, VW_Z}};
    directions->fill = options->fill;
    if (input->kind != ANTS_PHYSICAL_VECTOR) {
        copy_axes(&input->info.grid, directions->input_axes);
        copy_axes(output, directions->output_axes);
        directions->reorientation.input_axes = directions->input_axes;
        directions->reorientation.output_axes = directions->output_axes;
    }
    if (input->kind == ANTS_TENSOR)
        TRY(choose_tensors(input, directions, err));
    options->reorientation = &directions->reorientation;
    /* The engine turns no fill value but these two. NaN marks the voxels that get another. */
    options->fill = directions->fill == 0 ? 0 : NAN;
    return VW_OK;
}

typedef void (*voxel_fn)(const ants_directions *directions, double *values);

static void change_voxel(const ants_directions *directions, voxel_fn change, char *voxel,
                         int64_t stride, const vw_image_info *info)
{
    double values[TENSOR_COMPONENTS] = {0};
    const bool is_single = info->type == VW_FLOAT32;
    for (int64_t c = 0; c < info->components; c++) {
        const void *stored = voxel + c * stride;
        values[c] = is_single ? *(const float *)stored : *(const double *)stored;
    }
    change(directions, values);
    for (int64_t c = 0; c < info->components; c++) {
        void *stored = voxel + c * stride;
        if (is_single)
            *(float *)stored = (float)values[c];
        else
            *(double *)stored = values[c];
    }
}

static void change_part(const ants_directions *directions, voxel_fn change, const vw_part *part,
                        const vw_image_info *info)
{
    const int64_t *size = part->box.size, *stride = part->buffer.stride;
    char *first = (char *)part->buffer.data + part->buffer.offset;
    for (int64_t z = 0; z < size[VW_Z]; z++)
        for (int64_t y = 0; y < size[VW_Y]; y++)
            for (int64_t x = 0; x < size[VW_X]; x++)
                change_voxel(directions, change,
                             first + z * stride[VW_Z] + y * stride[VW_Y] + x * stride[VW_X],
                             stride[VW_COMPONENT], info);
}

static void prepare_tensor(const ants_directions *directions, double *values)
{
    double stored[TENSOR_COMPONENTS];
    memcpy(stored, values, sizeof stored);
    for (int i = 0; i < 9; i++)
        values[tensor_component[i]] = stored[directions->stored_component[i]];
    tensor_logarithm(values, directions->fill);
}

static void finish_tensor(const ants_directions *directions, double *values)
{
    tensor_exponential(values, directions->fill);
}

static void finish_vector(const ants_directions *directions, double *values)
{
    if (isnan(values[VW_X]))
        values[VW_X] = values[VW_Y] = values[VW_Z] = directions->fill;
}

void ants_directions_prepare(const ants_directions *directions, const vw_part *part,
                             const vw_image_info *input)
{
    if (directions->reorientation.rank == 2)
        change_part(directions, prepare_tensor, part, input);
}

void ants_directions_finish(const ants_directions *directions, const vw_part *part,
                            const vw_image_info *output)
{
    if (directions->reorientation.rank == 2)
        change_part(directions, finish_tensor, part, output);
    else if (directions->fill != 0)
        change_part(directions, finish_vector, part, output);
}
