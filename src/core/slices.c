#include "core/slices.h"

static const int64_t one_voxel[3] = {1, 1, 1};

vw_box vw_chunks_of(const vw_box *box, const int64_t chunk[3])
{
    vw_box chunks = *box;
    for (int a = 0; a < 3; a++) {
        chunks.start[a] = box->start[a] / chunk[a];
        chunks.size[a] = vw_ceil_div(box->start[a] + box->size[a], chunk[a]) - chunks.start[a];
    }
    return chunks;
}

vw_slices vw_slices_in_chunks(const vw_box *box, const int64_t chunk[3], int64_t voxels)
{
    int64_t in_chunk = 1;
    for (int a = 0; a < 3; a++)
        in_chunk *= vw_min(chunk[a], box->size[a]);
    if (in_chunk > voxels)
        return vw_slices_of(box, voxels);
    vw_slices slices = {.box = *box, .chunk = {chunk[VW_X], chunk[VW_Y], chunk[VW_Z]}};
    const vw_box chunks = vw_chunks_of(box, chunk);
    int64_t room = vw_box_count(box) <= voxels ? vw_box_count(&chunks) : voxels / in_chunk;
    for (; slices.axis < VW_FRAME && room >= chunks.size[slices.axis]; slices.axis++)
        room /= chunks.size[slices.axis];
    slices.count = vw_ceil_div(chunks.size[slices.axis], room);
    slices.thickness = vw_ceil_div(chunks.size[slices.axis], slices.count);
    for (int a = slices.axis + 1; a < VW_BOX_AXES; a++)
        slices.count *= chunks.size[a];
    return slices;
}

vw_slices vw_slices_of(const vw_box *box, int64_t voxels)
{
    return vw_slices_in_chunks(box, one_voxel, voxels);
}

vw_box vw_slice(const vw_slices *slices, int64_t index)
{
    const vw_box chunks = vw_chunks_of(&slices->box, slices->chunk);
    vw_box slice = slices->box;
    for (int a = slices->axis; a < VW_BOX_AXES; a++) {
        const int64_t chunk = a < 3 ? slices->chunk[a] : 1;
        const int64_t thickness = a == slices->axis ? slices->thickness : 1;
        const int64_t across = vw_ceil_div(chunks.size[a], thickness);
        const int64_t first = chunks.start[a] + index % across * thickness;
        const int64_t end = vw_min((first + thickness) * chunk, slice.start[a] + slice.size[a]);
        index /= across;
        slice.start[a] = vw_max(first * chunk, slice.start[a]);
        slice.size[a] = end - slice.start[a];
    }
    return slice;
}

vw_box vw_stretch_around(const vw_box *box, const vw_box *image)
{
    vw_box stretch = *box;
    bool spans_slower_axis = false;
    for (int a = VW_FRAME; a >= VW_X; a--) {
        if (spans_slower_axis || box->start[a] + box->size[a] > image->size[a]) {
            stretch.start[a] = 0;
            stretch.size[a] = image->size[a];
        }
        spans_slower_axis |= stretch.size[a] > 1;
    }
    return stretch;
}

vw_box vw_stretch_from(int64_t first, int64_t voxels, const vw_box *image)
{
    vw_box stretch;
    for (int a = 0; a < VW_BOX_AXES; a++) {
        stretch.start[a] = first % image->size[a];
        stretch.size[a] = vw_min(image->size[a] - stretch.start[a], voxels);
        first /= image->size[a];
        voxels = stretch.size[a] == image->size[a] ? voxels / image->size[a] : 1;
    }
    return stretch;
}

int64_t vw_voxels_before(const vw_box *box, const vw_box *image)
{
    int64_t count = 0;
    for (int a = VW_FRAME; a >= VW_X; a--)
        count = count * image->size[a] + box->start[a];
    return count;
}
