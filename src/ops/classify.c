/* Deciding the kind of an image's values: which patches are looked at, and how they are fetched. */
#include "core/error.h"
#include "core/grid.h"
#include "core/slices.h"
#include "core/system.h"
#include "ops/evidence.h"
#include "run/endpoints.h"
#include "run/parts.h"

#include <stdlib.h>

typedef struct look {
    vw_image image; /* completed */
    vw_endpoint source;
    vw_block whole; /* unless it is a source */
    vw_block held;  /* on the host */
    vw_reusable memory;
    vw_evidence evidence;
} look;

static vw_status download(const look *self, const vw_block *to, vw_error *err)
{
    const vw_block block = vw_block_crop(&self->whole, &to->box);
    vw_image from = self->image;
    from.info.grid = vw_grid_of_size(from.info.grid.ndim, to->box.size);
    from.info.frames = to->box.size[VW_FRAME];
    from.buffer = vw_part_with_strides(&(vw_part){self->whole.box, from.buffer}, &from.info).buffer;
    from.buffer.offset = block.view.offset;
    const vw_resample_options copy = {sizeof copy, .interp = {VW_NEAREST}};
    const vw_run_options run = {sizeof run, .threads = 1};
    return vw_resample(&from, &(vw_image){from.info, {.data = to->view.base}}, &copy, &run, err);
}

/* Makes `held` hold the box. Each call to a GPU takes as long as a small plane does to come. */
static vw_status fetch(look *self, vw_box box, vw_error *err)
{
    enum { SMALL_PLANE_BYTES = 1 << 20 };
    if (vw_box_contains(&self->held.box, &box))
        return VW_OK;
    vw_box plane = box;
    for (int a = VW_X; a <= VW_Y; a++) {
        plane.start[a] = 0;
        plane.size[a] = self->whole.box.size[a];
    }
    if (!self->source.pass && vw_box_bytes(&plane, &self->image.info) <= SMALL_PLANE_BYTES)
        box = plane;
    VW_TRY(vw_reserve(&self->memory, vw_box_bytes(&box, &self->image.info), err));
    self->held = vw_block_packed(self->memory.data, &box, &self->image.info);
    return self->source.pass ? vw_endpoint_transfer(&self->source, &self->held, &(double){0}, err)
                             : download(self, &self->held, err);
}

/* Adds the patches of a box, until the kind is sure. */
static vw_status look_at(look *self, const vw_box *box, vw_error *err)
{
    VW_TRY(fetch(self, *box, err));
    const int64_t patch_size[] = {VW_PATCH_WIDTH, VW_PATCH_HEIGHT, 1, 1};
    int64_t along[VW_BOX_AXES], count = 1;
    for (int a = 0; a < VW_BOX_AXES; a++)
        count *= along[a] = vw_ceil_div(box->size[a], patch_size[a]);
    for (int64_t i = 0; i < count && !vw_evidence_is_sure(&self->evidence); i++) {
        vw_box patch;
        for (int64_t a = 0, rest = i; a < VW_BOX_AXES; rest /= along[a++]) {
            const int64_t first = rest % along[a] * patch_size[a];
            patch.start[a] = box->start[a] + first;
            patch.size[a] = vw_min(patch_size[a], box->size[a] - first);
        }
        const vw_block block = vw_block_crop(&self->held, &patch);
        vw_evidence_add(&self->evidence, &block.view, patch.start[VW_Z]);
    }
    return VW_OK;
}

/* Patches from all over the first frame, in the order of a file. A grey image gives itself away in
 * the first that is not blank, so the planes start at 0 and lie close together. */
static vw_status look_here_and_there(look *self, vw_error *err)
{
    enum { PLANES = 64, PATCHES_IN_PLANE = 8, LEAST_PATCHES = 64 };
    const int64_t *size = self->whole.box.size;
    const int64_t step = self->evidence.plane_step = vw_ceil_div(size[VW_Z], PLANES);
    const int64_t bands = vw_min(vw_max(PATCHES_IN_PLANE, LEAST_PATCHES / size[VW_Z]),
                                 vw_max(size[VW_Y] / VW_PATCH_HEIGHT, 1));
    const int64_t columns = vw_ceil_div(size[VW_X], VW_PATCH_WIDTH);
    vw_box patch = {
        .size = {vw_min(size[VW_X], VW_PATCH_WIDTH), vw_min(size[VW_Y], VW_PATCH_HEIGHT), 1, 1}};
    for (int64_t i = 0; i / bands * step < size[VW_Z] && !vw_evidence_is_sure(&self->evidence);
         i++) {
        /* Steps of the golden ratio spread the patches over a wide image, from its middle on. */
        const double across = fmod(0.5 + 0.6180339887498949 * (double)i, 1);
        patch.start[VW_X] =
            columns > 1 ? (int64_t)(across * (double)(size[VW_X] - VW_PATCH_WIDTH)) : 0;
        patch.start[VW_Y] = (2 * (i % bands) + 1) * size[VW_Y] / (2 * bands) - patch.size[VW_Y] / 2;
        patch.start[VW_Z] = i / bands * step;
        VW_TRY(look_at(self, &patch, err));
    }
    return VW_OK;
}

/* For an image that is nearly all blank, as the mask of a small lesion is. */
static vw_status look_everywhere(look *self, vw_error *err)
{
    enum { SLICE_BYTES = 1 << 20 };
    const vw_image_info *info = &self->image.info;
    self->evidence = (vw_evidence){info, .plane_step = 1};
    const int64_t *chunk = self->source.chunk;
    const int64_t rows[3] = {
        chunk[VW_X] > 1 ? chunk[VW_X] : VW_PATCH_WIDTH,
        vw_round_up(chunk[VW_Y], self->source.sequential ? 1 : VW_PATCH_HEIGHT), chunk[VW_Z]};
    const int64_t voxels =
        vw_max(SLICE_BYTES / vw_bytes_per_voxel(info), rows[0] * rows[1] * rows[2]);
    const vw_slices slices = vw_slices_in_chunks(&self->whole.box, rows, voxels);
    for (int64_t i = 0; i < slices.count && !vw_evidence_is_sure(&self->evidence); i++) {
        const vw_box box = vw_slice(&slices, i);
        VW_TRY(look_at(self, &box, err));
    }
    return VW_OK;
}

static vw_status gather_evidence(look *self, vw_error *err)
{
    const vw_buffer *buffer = &self->image.buffer;
    self->evidence.image = &self->image.info;
    self->whole.box = vw_box_of_image(&self->image.info);
    if (buffer->memory == VW_MEMORY_SOURCE) {
        VW_TRY(vw_endpoint_of_source(buffer->data, &self->image.info, &self->source, err));
    } else {
        VW_TRY(vw_endpoint_of_image(&self->image, &self->source, err));
        VW_TRY(vw_check_part(&(vw_part){self->whole.box, *buffer}, &self->image.info, "input",
                             &self->whole, err));
    }
    if (buffer->memory == VW_MEMORY_HOST)
        self->held = self->whole;
    VW_TRY(look_here_and_there(self, err));
    return vw_evidence_suffices(&self->evidence) ? VW_OK : look_everywhere(self, err);
}

vw_status vw_classify_values(const vw_image *image, vw_value_kind stated, vw_value_kind *kind,
                             vw_error *err)
{
    int64_t bytes;
    if (!image || !kind || (stated && !vw_value_kind_name(stated)))
        return vw_fail(err, VW_EINVAL, "vw_classify_values was given NULL, or no vw_value_kind");
    VW_TRY(vw_image_bytes(&image->info, &bytes, err));
    /* A map of probabilities often has the header of the labels that it was made from. */
    const bool is_doubtful = stated == VW_VALUES_LABELS && !vw_is_integer(image->info.type);
    *kind = stated;
    if (stated && !is_doubtful)
        return VW_OK;
    look self = {.image = {vw_info_completed(&image->info), image->buffer}};
    const vw_status status = gather_evidence(&self, err);
    free(self.memory.data);
    const vw_evidence *found = &self.evidence;
    if (!stated || (found->has_fractions && found->distinct > 2))
        *kind = vw_evidence_verdict(found);
    return status;
}
