/* The mask is streamed as floats, into a sink that looks for the two ends of each row. Under an
 * affine map, no voxel between those can lie further out. */
#include "ops/mask_bounds.h"

#include "core/error.h"
#include "core/grid.h"
#include "core/view.h"

#include <math.h>
#include <string.h>

typedef struct search {
    const vw_image *mask;
    const vw_affine *map;
    vw_plan *copy; /* of a mask in memory, into the parts that the stream asks for */
    vw_image_info floats;
    vw_bounds *bounds;
} search;

static bool is_marked(const vw_view *part, const char *voxel)
{
    for (int64_t c = 0; c < part->size[VW_COMPONENT]; c++) {
        float value;
        memcpy(&value, voxel + c * part->stride[VW_COMPONENT], sizeof value);
        if (fabsf(value) > 0)
            return true;
    }
    return false;
}

static void include_voxel(const search *self, int64_t x, int64_t y, int64_t z)
{
    double point[3] = {(double)x, (double)y, (double)z};
    vw_affine_apply(self->map, point, point);
    for (int a = 0; a < 3; a++) {
        self->bounds->low[a] = fmin(self->bounds->low[a], point[a]);
        self->bounds->high[a] = fmax(self->bounds->high[a], point[a]);
    }
}

static vw_status search_part(void *context, const vw_part *part, vw_error *err)
{
    (void)err;
    const search *self = context;
    const vw_view view = vw_view_of_part(part, &self->floats);
    const int64_t *start = part->box.start, *size = view.size, *stride = view.stride;
    for (int64_t i = 0; i < size[VW_Y] * size[VW_Z] * size[VW_FRAME]; i++) {
        const int64_t y = i % size[VW_Y], z = i / size[VW_Y] % size[VW_Z];
        const char *row = vw_view_data(&view) + y * stride[VW_Y] + z * stride[VW_Z] +
                          i / size[VW_Y] / size[VW_Z] * stride[VW_FRAME];
        int64_t first = 0, last = size[VW_X] - 1;
        while (first <= last && !is_marked(&view, row + first * stride[VW_X]))
            first++;
        if (first > last)
            continue;
        while (!is_marked(&view, row + last * stride[VW_X]))
            last--;
        include_voxel(self, start[VW_X] + first, start[VW_Y] + y, start[VW_Z] + z);
        include_voxel(self, start[VW_X] + last, start[VW_Y] + y, start[VW_Z] + z);
    }
    return VW_OK;
}

static vw_status read_from_memory(void *context, const vw_part *part, vw_error *err)
{
    const search *self = context;
    const vw_part whole = {vw_box_of_image(&self->mask->info), self->mask->buffer};
    const vw_run_options run = {.struct_size = sizeof run, .device = "auto", .threads = 1};
    return vw_plan_run_part(self->copy, &whole, 1, part, &run, err);
}

vw_status vw_find_mask_bounds(const vw_image *mask, const vw_affine *map, const vw_run_options *run,
                              vw_bounds *bounds, vw_error *err)
{
    vw_run_options on_cpu;
    VW_TRY(vw_options_read(&on_cpu, sizeof on_cpu, run, "vw_run_options", err));
    on_cpu.device = "cpu"; /* no GPU repays the transfers of a mere copy */
    on_cpu.count_saturated = false;
    *bounds = (vw_bounds){{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};
    search self = {mask, map, .floats = vw_info_completed(&mask->info), .bounds = bounds};
    self.floats.type = VW_FLOAT32;

    const bool is_source = mask->buffer.memory == VW_MEMORY_SOURCE;
    const vw_source memory = {sizeof memory, .read = read_from_memory, .context = &self};
    const vw_sink sink = {sizeof sink, .write = search_part, .context = &self};
    const vw_resample_options nearest = {sizeof nearest, .interp = {VW_NEAREST}};
    const vw_image_info *info = &mask->info;
    vw_plan *to_floats;
    VW_TRY(vw_plan_resample(info, &info->grid, VW_FLOAT32, &nearest, &to_floats, err));
    vw_status status =
        is_source ? VW_OK : vw_plan_resample(info, &info->grid, 0, &nearest, &self.copy, err);
    if (status == VW_OK)
        status =
            vw_plan_stream(to_floats, is_source ? mask->buffer.data : &memory, &sink, &on_cpu, err);
    vw_plan_free(self.copy);
    vw_plan_free(to_floats);
    return status;
}
