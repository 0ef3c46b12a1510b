/* FreeSurfer's warps in MGZ: three frames on the target's grid, which lead to the source. Tags hold
 * the two grids, and say what the values are. */
#include "core/grid.h"
#include "io/formats/mgh/geometry.h"
#include "io/formats/mgh/mgh.h"
#include "io/transforms/spaces.h"

#include <string.h>

typedef enum warp_format { INDICES, INDEX_DISPLACEMENTS, POSITIONS, DISPLACEMENTS } warp_format;

typedef struct description {
    bool has_format, has_grids;
    int32_t format, node_spacing;
    vw_grid source, target; /* `ndim` is 0 for one that is not valid */
} description;

/* surfa's shears act on the index, before the voxel sizes. */
static void apply_shears(const char *bytes, vw_volume_geometry *geometry)
{
    const double xy = vw_big_float(bytes), xz = vw_big_float(bytes + 4);
    const double yz = vw_big_float(bytes + 8), *size = geometry->voxel_size;
    for (int r = 0; r < 3; r++) {
        const double x = geometry->axis[VW_X][r] * size[VW_X];
        const double y = geometry->axis[VW_Y][r] * size[VW_Y];
        geometry->axis[VW_Y][r] += xy * x / size[VW_Y];
        geometry->axis[VW_Z][r] += (xz * x + yz * y) / size[VW_Z];
    }
}

static vw_grid grid_of_bytes(int32_t id, const char *bytes)
{
    enum { SIZES = 4, FLOATS = 16 }; /* offsets */
    int64_t size[3];
    for (int a = 0; a < 3; a++)
        size[a] = vw_big_int32(bytes + SIZES + a * sizeof(int32_t));
    vw_volume_geometry geometry = vw_geometry_of_floats(size, bytes + FLOATS);
    if (id == VW_TAG_SHEARED_WARP_GEOMETRY)
        apply_shears(bytes + vw_warp_geometry_bytes(VW_TAG_WARP_GEOMETRY), &geometry);
    const vw_grid grid = vw_grid_of_geometry(&geometry);
    return vw_big_int32(bytes) && vw_grid_validate(&grid, NULL) == VW_OK ? grid : (vw_grid){0};
}

/* Each grid is followed by the length of a name, and that name. */
static bool take_grids(const vw_tag *tag, description *warp)
{
    const int64_t numbers = vw_warp_geometry_bytes(tag->id);
    if (tag->length < numbers + 4)
        return false;
    const int64_t second = numbers + 4 + (uint32_t)vw_big_int32(tag->bytes + numbers);
    if (tag->length < second + numbers)
        return false;
    warp->source = grid_of_bytes(tag->id, tag->bytes);
    warp->target = grid_of_bytes(tag->id, tag->bytes + second);
    return true;
}

/* The sheared grids come after the others, and so replace them. */
static description describe(vw_tags tags)
{
    description warp = {0};
    for (vw_tag tag; vw_tags_next(&tags, &tag);) {
        if (tag.id == VW_TAG_WARP_FORMAT && tag.length >= 8) {
            warp.has_format = true;
            warp.format = vw_big_int32(tag.bytes);
            warp.node_spacing = vw_big_int32(tag.bytes + 4);
        } else if (tag.id == VW_TAG_WARP_GEOMETRY || tag.id == VW_TAG_SHEARED_WARP_GEOMETRY) {
            warp.has_grids = take_grids(&tag, &warp);
        }
    }
    return warp;
}

static vw_status check(const description *warp, int intent, const vw_grid *stored, vw_error *err)
{
    static const char convert[] = "make an ITK field of it with mri_warp_convert --outlps";
    if (intent == VW_FREESURFER_INVERSE_WARP)
        return vw_refuse_transform("an inverse warp of FreeSurfer's",
                                   "give the forward warp to `inverse`", err);
    if (!warp->has_format || !warp->has_grids)
        return vw_fail(err, VW_EFORMAT,
                       "the warp lacks the tag with its %s, as if it were truncated or another "
                       "program had saved it",
                       warp->has_format ? "grids" : "format");
    if (warp->format < INDICES || warp->format > DISPLACEMENTS)
        return vw_refuse_transform("a warp of FreeSurfer's in a newer format", convert, err);
    if (!warp->target.ndim || (!warp->source.ndim && warp->format < POSITIONS))
        return vw_fail(err, VW_EFORMAT, "the grid of the warp's %s is not valid",
                       warp->target.ndim ? "source" : "target");
    if (warp->node_spacing != 1 ||
        memcmp(stored->size, warp->target.size, sizeof stored->size) != 0)
        return vw_refuse_transform("a warp of FreeSurfer's without a node on every voxel", convert,
                                   err);
    return VW_OK;
}

/* What must be added to a value, in the world, for it to be a position. */
static vw_status own_position(const description *warp, vw_affine *from_point, vw_error *err)
{
    *from_point = warp->format == DISPLACEMENTS ? vw_affine_identity() : (vw_affine){0};
    if (warp->format != INDEX_DISPLACEMENTS)
        return VW_OK;
    vw_affine source = vw_grid_world_from_index(&warp->source);
    vw_affine target = vw_grid_world_from_index(&warp->target);
    memset(source.offset, 0, sizeof source.offset);
    VW_TRY(vw_invert_stated(&target, &target, err));
    *from_point = vw_affine_compose(&source, &target);
    return VW_OK;
}

static vw_status read_warp(vw_transform_reading *reading, vw_error *err)
{
    vw_program_spaces spaces;
    vw_field_file *field;
    VW_TRY(vw_name_file("", reading->path, vw_program_spaces_of(reading, NULL, &spaces, err), err));
    VW_TRY(vw_field_file_open(reading->path, reading->options, &field, err));
    vw_tags tags;
    vw_find_tags(&vw_reader_metadata(vw_field_file_reader(field))->extensions, &tags);
    const description warp = describe(tags);
    vw_affine from_point;
    vw_status status = check(&warp, tags.intent, vw_field_file_grid(field), err);
    if (status == VW_OK)
        status = own_position(&warp, &from_point, err);
    if (status == VW_OK)
        status = vw_reading_append(reading, &spaces.program_from_output, err);
    if (status != VW_OK) {
        vw_field_file_close(field);
        return vw_name_file("", reading->path, status, err);
    }
    reading->moving_grid = warp.source;
    reading->reference_grid = *vw_field_file_grid(field) = warp.target;
    vw_warn_if_reversed(reading);
    const vw_affine from_value =
        warp.format < POSITIONS ? vw_grid_world_from_index(&warp.source) : vw_lps_from_ras;
    VW_TRY(vw_field_file_append_positions(field, &from_value, &from_point,
                                          (vw_field_options){.outside = VW_FIELD_NEAREST},
                                          reading->transform, err));
    return vw_append_stated(reading, &spaces.input_from_program, reading->transform, err);
}

static bool recognises(const char *head, int64_t count)
{
    const int intent = vw_mgh_intent(head, count);
    return intent == VW_FREESURFER_WARP || intent == VW_FREESURFER_INVERSE_WARP;
}

const vw_transform_format vw_transform_format_mgh_warp = {.name = "a warp of FreeSurfer's",
                                                          .is_image = true,
                                                          .takes_images = true,
                                                          .names_path = true,
                                                          .recognises = recognises,
                                                          .read = read_warp};
