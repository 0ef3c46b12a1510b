/* FreeSurfer's linear transform array: matrices from a source to a destination, each with the grids
 * of those two volumes. */
#include "core/grid.h"
#include "io/formats/mgh/geometry.h"
#include "io/text/text_header.h"
#include "io/transforms/spaces.h"
#include "io/transforms/text_matrix.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { VOXEL_TO_VOXEL = 0, RAS_TO_RAS = 1, SURFACE_TO_SURFACE = 3 };
enum { SOURCE, DESTINATION, SIDES };
enum { MOST_MATRICES = 1 << 14, MATRIX_ROWS = 4 };

static const char *const side_names[SIDES] = {"src", "dst"};

/* The keys of a volume that have three numbers. */
enum { SIZE, VOXEL_SIZE, FIRST_AXIS, CENTRE = FIRST_AXIS + 3, VECTORS };
static const char *const vector_names[VECTORS] = {"volume", "voxelsize", "xras",
                                                  "yras",   "zras",      "cras"};

typedef struct volume {
    bool is_valid, has[VECTORS];
    double vector[VECTORS][3];
} volume;

typedef struct member {
    double matrix[MATRIX_ROWS][4];
    volume volumes[SIDES];
} member;

/* FreeSurfer lists all matrices before the volumes, and nitransforms each with its own. */
typedef struct array {
    int64_t type, count; /* -1 until they have been read */
    member *members;
    int64_t matrices, volumes[SIDES]; /* how many have begun */
    int rows_left;                    /* of the last matrix */
    volume *current;                  /* the last volume, or NULL */
} array;

/* ---- Parsing --------------------------------------------------------------------------------- */

static vw_status take_whole(const char *key, const char *value, int64_t *number, vw_error *err)
{
    if (*number >= 0)
        return vw_fail(err, VW_EFORMAT, "%s is given twice", key);
    if (!vw_scan_integer(&value, number) || *value || *number < 0)
        return vw_fail(err, VW_EFORMAT, "%s must be a whole number", key);
    return VW_OK;
}

static vw_status take_count(const char *value, array *file, vw_error *err)
{
    VW_TRY(take_whole("nxforms", value, &file->count, err));
    if (file->count < 1 || file->count > MOST_MATRICES)
        return vw_fail(err, VW_EFORMAT, "nxforms must be from 1 to %d", MOST_MATRICES);
    file->members = calloc((size_t)file->count, sizeof *file->members);
    return file->members ? VW_OK : vw_fail_memory(err);
}

static vw_status take_key(const char *key, const char *value, array *file, vw_error *err)
{
    if (vw_name_is(key, "type"))
        return take_whole("type", value, &file->type, err);
    if (vw_name_is(key, "nxforms"))
        return take_count(value, file, err);
    if (file->current && vw_name_is(key, "valid"))
        file->current->is_valid = strcmp(value, "0") != 0;
    for (int v = 0; file->current && v < VECTORS; v++) {
        if (!vw_name_is(key, vector_names[v]))
            continue;
        if (file->current->has[v])
            return vw_fail(err, VW_EFORMAT, "%s is given twice", vector_names[v]);
        file->current->has[v] = true;
        if (!vw_parse_numbers(value, 3, file->current->vector[v]) && file->current->is_valid)
            return vw_fail(err, VW_EFORMAT, "%s must be three numbers", vector_names[v]);
    }
    return VW_OK;
}

static vw_status count_one_more(const array *file, int64_t *begun, vw_error *err)
{
    if (!file->members || *begun == file->count)
        return vw_fail(err, VW_EFORMAT, "there are more transforms than nxforms says");
    ++*begun;
    return VW_OK;
}

static vw_status take_line(char *line, array *file, vw_error *err)
{
    line[strcspn(line, "#")] = '\0';
    line = vw_trim(line);
    if (!*line)
        return VW_OK;
    if (file->rows_left > 0) {
        double *row = file->members[file->matrices - 1].matrix[MATRIX_ROWS - file->rows_left--];
        return vw_parse_numbers(line, 4, row)
                   ? VW_OK
                   : vw_fail(err, VW_EFORMAT, "a row of the matrix must be four finite numbers");
    }
    char *equals = strchr(line, '=');
    if (equals) {
        *equals = '\0';
        return take_key(vw_trim(line), vw_trim(equals + 1), file, err);
    }
    double shape[3];
    if (vw_parse_numbers(line, 3, shape)) {
        if (shape[0] != 1 || shape[1] != 4 || shape[2] != 4)
            return vw_fail(err, VW_EFORMAT, "a matrix must begin with 1 4 4");
        VW_TRY(count_one_more(file, &file->matrices, err));
        file->rows_left = MATRIX_ROWS;
    } else if (vw_name_is(line, "src volume info|dst volume info")) {
        const int side = vw_starts_with(line, "src") ? SOURCE : DESTINATION;
        VW_TRY(count_one_more(file, &file->volumes[side], err));
        file->current = &file->members[file->volumes[side] - 1].volumes[side];
    }
    return VW_OK;
}

static vw_status parse(vw_stream *stream, vw_text *line, array *file, vw_error *err)
{
    VW_TRY(vw_find_line_ends(stream, err));
    for (int64_t number = 1;; number++) {
        bool found;
        VW_TRY(vw_stream_line(stream, line, &found, err));
        if (!found)
            break;
        const vw_status status = line->length ? take_line(line->bytes, file, err) : VW_OK;
        if (status == VW_EFORMAT)
            return vw_fail(err, status, "line %" PRId64 ": %s", number, err ? err->message : "");
        VW_TRY(status);
    }
    if (file->type < 0 || !file->members)
        return vw_fail(err, VW_EFORMAT, "the line with %s is missing",
                       file->type < 0 ? "the type" : "nxforms");
    if (file->matrices < file->count || file->rows_left > 0)
        return vw_fail(err, VW_EFORMAT, "the file is truncated: it ends before its matrices do");
    return VW_OK;
}

/* ---- The maps -------------------------------------------------------------------------------- */

static vw_status take_geometry(const volume *stated, int side, vw_volume_geometry *geometry,
                               vw_error *err)
{
    for (int v = 0; v < VECTORS; v++)
        if (!stated->has[v])
            return vw_fail(err, VW_EFORMAT, "the %s volume lacks its %s; is the file truncated?",
                           side_names[side], vector_names[v]);
    for (int a = 0; a < 3; a++) {
        const double size = stated->vector[SIZE][a];
        geometry->size[a] = size >= 1 && size <= INT32_MAX && size == floor(size) ? (int)size : 0;
    }
    memcpy(geometry->voxel_size, stated->vector[VOXEL_SIZE], sizeof geometry->voxel_size);
    memcpy(geometry->axis, &stated->vector[FIRST_AXIS], sizeof geometry->axis);
    memcpy(geometry->centre, stated->vector[CENTRE], sizeof geometry->centre);
    const vw_grid grid = vw_grid_of_geometry(geometry);
    vw_error cause;
    if (vw_grid_validate(&grid, &cause) != VW_OK)
        return vw_fail(err, VW_EFORMAT, "the %s volume is damaged: %s", side_names[side],
                       cause.message);
    return VW_OK;
}

/* Gives one side's grid, if it has one, and the map from the matrix's coordinates there to LPS. */
static vw_status take_side(int64_t type, const volume *stated, int side, vw_grid *grid,
                           vw_affine *to_world, vw_error *err)
{
    *to_world = vw_lps_from_ras;
    if (!stated->is_valid && type == RAS_TO_RAS)
        return VW_OK;
    if (!stated->is_valid)
        return vw_fail(err, VW_EFORMAT,
                       "the %s volume is missing or not valid, and this type of matrix needs it; "
                       "add it with lta_convert --src MOVING --trg REFERENCE",
                       side_names[side]);
    vw_volume_geometry geometry;
    VW_TRY(take_geometry(stated, side, &geometry, err));
    *grid = vw_grid_of_geometry(&geometry);
    if (type == RAS_TO_RAS)
        return VW_OK;
    *to_world = vw_grid_world_from_index(grid);
    if (type == VOXEL_TO_VOXEL)
        return VW_OK;
    const vw_volume_geometry coronal = vw_coronal_geometry(geometry.size, geometry.voxel_size);
    const vw_grid surface = vw_grid_of_geometry(&coronal);
    vw_affine index_from_surface = vw_grid_world_from_index(&surface);
    VW_TRY(vw_invert_stated(&index_from_surface, &index_from_surface, err));
    *to_world = vw_affine_product(to_world, &index_from_surface, &vw_lps_from_ras);
    return VW_OK;
}

static vw_status take_member(const array *file, int64_t index, const vw_program_spaces *spaces,
                             vw_transform_reading *reading, vw_error *err)
{
    const member *each = &file->members[index];
    vw_grid grids[SIDES] = {0};
    vw_affine to_world[SIDES], matrix, from_world;
    for (int side = 0; side < SIDES; side++)
        VW_TRY(
            take_side(file->type, &each->volumes[side], side, &grids[side], &to_world[side], err));
    if (file->count == 1) {
        reading->moving_grid = grids[SOURCE];
        reading->reference_grid = grids[DESTINATION];
    }
    double values[MATRIX_ROWS * 4];
    memcpy(values, each->matrix, sizeof values);
    VW_TRY(vw_affine_of_homogeneous(3, values, &matrix, err));
    VW_TRY(vw_invert_stated(&matrix, &matrix, err));
    VW_TRY(vw_invert_stated(&to_world[DESTINATION], &from_world, err));
    vw_affine map = vw_affine_product(&to_world[SOURCE], &matrix, &from_world);
    map = vw_affine_product(&spaces->input_from_program, &map, &spaces->program_from_output);
    return vw_frame_set(reading, index, &map, err);
}

static vw_status take_members(const array *file, vw_transform_reading *reading, vw_error *err)
{
    if (file->type != VOXEL_TO_VOXEL && file->type != RAS_TO_RAS &&
        file->type != SURFACE_TO_SURFACE)
        return vw_fail(err, VW_EFORMAT,
                       "voxwarp does not apply an LTA of type %" PRId64
                       "; convert it with lta_convert --inlta FILE --outlta ras.lta",
                       file->type);
    vw_program_spaces spaces;
    VW_TRY(vw_program_spaces_of(reading, NULL, &spaces, err));
    VW_TRY(vw_frames_alloc(reading, 3, file->count, err));
    for (int64_t i = 0; i < file->count; i++)
        VW_TRY(take_member(file, i, &spaces, reading, err));
    vw_warn_if_reversed(reading);
    return VW_OK;
}

/* ---- The format ------------------------------------------------------------------------------ */

static bool recognises(const char *head, int64_t count)
{
    const vw_head_text start = vw_head_as_text(head, count);
    for (const char *line = start.text; *(line = vw_skip_spaces(line));
         line += strcspn(line, "\r\n"))
        if (*line != '#')
            return vw_starts_with(line, "type") && strstr(line, "nxforms");
    return false;
}

static vw_status read_array(vw_transform_reading *reading, vw_error *err)
{
    array file = {.type = -1, .count = -1};
    vw_text line = {0};
    vw_status status = parse(reading->stream, &line, &file, err);
    if (status == VW_OK)
        status = take_members(&file, reading, err);
    free(line.bytes);
    free(file.members);
    return status;
}

const vw_transform_format vw_transform_format_lta = {.name = "an LTA of FreeSurfer's",
                                                     .is_text = true,
                                                     .takes_images = true,
                                                     .holds_frames = true,
                                                     .recognises = recognises,
                                                     .read = read_array};
