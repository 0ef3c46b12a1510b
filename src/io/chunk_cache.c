#include "io/chunk_cache.h"

#include "core/slices.h"
#include "core/system.h"

#include <stdlib.h>

/* A box is decoded in memory, so its size is limited. The count of boxes bounds a lookup's time. */
enum { MOST_BOXES = 1024, USUAL_BOX_BYTES = 4 << 20, MOST_CHUNK_BYTES = 64 << 20 };
enum { MOST_BYTES = 1 << 30 };

typedef struct vw_cached_box {
    vw_box box;
    int64_t offset; /* where the box's packed voxels start in `voxels` */
} vw_cached_box;

typedef struct request {
    vw_chunk_cache *cache;
    const vw_reading *file;
    vw_part whole; /* the requested part, with its strides filled in */
    bool grows;
} request;

static vw_part part_of(const request *self, const vw_box *box)
{
    vw_part part = {*box, self->whole.buffer};
    for (int a = 0; a < VW_BOX_AXES; a++)
        part.buffer.offset += (box->start[a] - self->whole.box.start[a]) * part.buffer.stride[a];
    return part;
}

static vw_status decode(const vw_reading *file, const vw_part *part, vw_error *err)
{
    vw_error cause = {.message = "the voxels cannot be decoded"};
    const vw_part complete = vw_part_with_strides(part, &file->info);
    const vw_status status = file->decoder.read(file->decoder.context, &complete, &cause);
    return status == VW_OK ? VW_OK : vw_fail(err, status, "%s", cause.message);
}

/* ---- Growing --------------------------------------------------------------------------------- */

/* The box of whole chunks that must be decoded for an uncached box. Also sets `chunk`. */
static vw_box decoded_for(const request *self, const vw_box *box, int64_t chunk[3])
{
    const vw_decoder *decoder = &self->file->decoder;
    const vw_box image = vw_box_of_image(&self->file->info);
    vw_box wide = *box;
    for (int a = 0; a < 3; a++) {
        chunk[a] = decoder->goes_by_rows && a == VW_Y ? 1 : vw_max(decoder->chunk[a], 1);
        chunk[a] = vw_min(chunk[a], image.size[a]);
        const int64_t end = vw_round_up(box->start[a] + box->size[a], chunk[a]);
        wide.start[a] -= box->start[a] % chunk[a];
        wide.size[a] = vw_min(end, image.size[a]) - wide.start[a];
    }
    if (decoder->goes_by_rows) {
        const vw_chunk_cache *cache = self->cache;
        const vw_box *last = cache->count ? &cache->boxes[cache->count - 1].box : &(vw_box){0};
        wide.start[VW_Y] = last->start[VW_Y] + last->size[VW_Y];
        wide.size[VW_Y] = box->start[VW_Y] + box->size[VW_Y] - wide.start[VW_Y];
    }
    return wide;
}

/* The cache only saves time, so a lack of memory or of scratch space just ends its growth. */
static vw_status add_box(const request *self, const vw_box *box, vw_error *err)
{
    vw_chunk_cache *cache = self->cache;
    const int64_t bytes = vw_box_count(box) * vw_bytes_per_voxel(&self->file->info);
    const vw_cached_box added = {*box, cache->voxels.length};
    if (!cache->boxes)
        cache->boxes = calloc(MOST_BOXES, sizeof *cache->boxes);
    const bool has_room = cache->boxes && cache->count < MOST_BOXES &&
                          added.offset + bytes <= MOST_BYTES && bytes <= MOST_CHUNK_BYTES;
    char *voxels = has_room ? vw_alloc(bytes) : NULL;
    const vw_status status =
        voxels ? decode(self->file, &(vw_part){*box, {.data = voxels}}, err) : VW_OK;
    if (voxels && status == VW_OK && vw_spill_append(&cache->voxels, voxels, bytes, NULL) == VW_OK)
        cache->boxes[cache->count++] = added;
    else
        cache->is_full = true;
    free(voxels);
    return status;
}

static vw_status grow(const request *self, const vw_box *box, vw_error *err)
{
    int64_t chunk[3];
    const vw_box wide = decoded_for(self, box, chunk);
    const int64_t voxels = vw_max(USUAL_BOX_BYTES / vw_bytes_per_voxel(&self->file->info),
                                  chunk[VW_X] * chunk[VW_Y] * chunk[VW_Z]);
    const vw_slices slices = vw_slices_in_chunks(&wide, chunk, voxels);
    for (int64_t i = 0; i < slices.count && !self->cache->is_full; i++)
        VW_TRY(add_box(self, (vw_box[]){vw_slice(&slices, i)}, err));
    return VW_OK;
}

/* ---- Reading --------------------------------------------------------------------------------- */

typedef struct cached_bytes {
    vw_spill_buffer *buffer;
    int64_t start;
} cached_bytes;

static vw_status read_bytes(void *context, int64_t offset, char *bytes, int64_t count,
                            vw_error *err)
{
    const cached_bytes *from = context;
    return vw_spill_read(from->buffer, from->start + offset, bytes, count, err);
}

/* The cached box is read as a raw image of its own. */
static vw_status copy_out(const request *self, const vw_cached_box *cached, const vw_box *box,
                          vw_error *err)
{
    vw_image_info info = self->file->info;
    info.grid = vw_grid_of_size(3, cached->box.size);
    info.frames = cached->box.size[VW_FRAME];
    vw_part part = part_of(self, box);
    for (int a = 0; a < VW_BOX_AXES; a++)
        part.box.start[a] -= cached->box.start[a];
    const vw_storage storage = vw_storage_packed(info.type);
    cached_bytes from = {&self->cache->voxels, cached->offset};
    const vw_transfer transfer = {
        .storage = &storage, .info = &info, .mover = {read_bytes, &from, 1}};
    return vw_transfer_part(&transfer, &part, err);
}

static const vw_cached_box *first_overlap(const vw_chunk_cache *cache, const vw_box *box,
                                          vw_box *shared)
{
    for (int i = 0; i < cache->count; i++)
        if (vw_box_intersect(&cache->boxes[i].box, box, shared))
            return &cache->boxes[i];
    return NULL;
}

/* Splits the box at the faces of the cached boxes, slowest axis first, so that the decoder gets few
 * and large requests in the file's order. */
static vw_status read_box(const request *self, vw_box box, vw_error *err)
{
    for (;;) {
        vw_box shared;
        const vw_cached_box *cached = first_overlap(self->cache, &box, &shared);
        if (!cached && self->grows && !self->cache->is_full) {
            VW_TRY(grow(self, &box, err));
            continue;
        }
        if (!cached)
            return decode(self->file, (vw_part[]){part_of(self, &box)}, err);
        if (vw_box_contains(&shared, &box))
            return copy_out(self, cached, &box, err);
        int axis = VW_FRAME;
        while (shared.size[axis] == box.size[axis])
            axis--;
        vw_box before = box;
        const int64_t gap = shared.start[axis] - box.start[axis];
        before.size[axis] = gap ? gap : shared.size[axis];
        VW_TRY(read_box(self, before, err));
        box.start[axis] += before.size[axis];
        box.size[axis] -= before.size[axis];
    }
}

vw_status vw_chunk_cache_read(vw_chunk_cache *cache, const vw_reading *file, const vw_part *part,
                              bool grows, vw_error *err)
{
    const request self = {cache, file, vw_part_with_strides(part, &file->info),
                          grows && !file->decoder.rereads_freely};
    return read_box(&self, part->box, err);
}

void vw_chunk_cache_release(vw_chunk_cache *cache)
{
    free(cache->boxes);
    vw_spill_release(&cache->voxels);
}
